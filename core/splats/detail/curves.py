"""Putting (3, n) points in the order of a Morton curve, along which neighbours are near."""

from functools import cache

import numpy as np

from ... import parallel
from ...arrays import MORTON_BITS, Floats, Ints, morton, take

_CHUNK = 65536
_GRID_BITS = 15  # for each axis
_SEAMS = np.array([[0.8191725], [0.6710436], [0.5497005]])


def curve_order(positions: Floats, turn: int = 0) -> Ints:
    """The order of points along a Morton curve. Each `turn` puts its seams elsewhere."""
    return np.argsort(_codes(positions, turn))


def in_blocks(positions: Floats, most: int) -> list[Ints]:
    """The numbers of the points, in equal blocks of no more than `most` that lie together."""
    codes = _codes(positions, 0)
    order, crowded = _sorted(codes & -(2 ** len(codes).bit_length()), len(codes), most // 8 + 1)
    return np.array_split(np.argsort(codes) if crowded else order, -(-len(codes) // most))


def block_order(positions: Floats, turn: int, without: Ints) -> Ints:
    """A faster `curve_order` for fewer than 2**18 points that lie together, `without` some."""
    low = positions.min(axis=1, keepdims=True)
    extent = max(float((positions.max(axis=1, keepdims=True) - low).max()), 1e-20)
    place = positions - low
    place *= 0.66 * 2**_GRID_BITS / extent
    place += (_SEAMS * turn % 1 * 0.33 * 2**_GRID_BITS).astype(place.dtype)
    bits = take(_spread_bits(), place.astype(np.intp))
    codes = bits[turn % 3]
    for axis in (1, 2):
        codes <<= 1
        codes |= bits[(turn + axis) % 3]
    codes[without] = 2**63 - 1
    order, crowded = _sorted(codes, len(codes) - len(without), 4)
    return order[curve_order(take(positions, order), turn)] if crowded > 1 / 16 else order


def _sorted(codes: Ints, count: int, crowd: int) -> tuple[Ints, float]:
    """The places of the `count` least codes, and the share that equal the one `crowd` places on.

    The codes' lowest bits must be free for their places: so sorted, they take a third of the time.
    """
    bits = len(codes).bit_length()
    codes |= np.arange(len(codes), dtype=np.int32)
    codes.sort()
    order = codes[:count]
    same = order[crowd::64] >> bits == order[:-crowd:64] >> bits
    order &= 2**bits - 1
    return order, np.count_nonzero(same) / max(len(same), 1)


def _codes(positions: Floats, turn: int) -> Ints:
    sample = positions[:, :: positions.shape[1] // 256 + 1].astype(np.float64)
    middle = np.median(sample, axis=1, keepdims=True)
    size = float(np.median(np.abs(sample - middle).max(axis=0))) * 8 or 1.0
    codes = np.empty(positions.shape[1], np.int64)

    def fill(start: int) -> None:
        place = np.subtract(positions[:, start : start + _CHUNK], middle, order="C")
        # Far things are drawn in, so that a sky shell does not use up the grid's precision.
        place /= size + np.abs(place).max(axis=0)
        cells = (np.roll(place, turn, axis=0) + 1 + _SEAMS * turn % 1) * (2**MORTON_BITS / 3.0001)
        codes[start : start + _CHUNK] = morton(cells.T)

    starts = range(0, len(codes), _CHUNK)
    list(parallel.mapped(fill, starts) if len(starts) > 2 else map(fill, starts))
    return codes


@cache
def _spread_bits() -> Ints:
    """Each cell's part of a Morton code that fills the top of an int64."""
    return morton(np.arange(2**_GRID_BITS)[:, None] * [1, 0, 0]) << 63 - 3 * _GRID_BITS
