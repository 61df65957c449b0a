"""Choosing which splats to merge: the nearby pairs whose merging changes the picture least."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats, Ints, Mask
from . import moments

# More neighbours and a smaller share give a better picture, and take longer.
REACH = 3  # neighbours on each side, along a space-filling curve
_CHEAPEST_SHARE = 0.6  # of the splats may merge in one round

_GAPS = range(1, REACH + 1)
_CHUNK = 32768
_STEPS_PER_OCTAVE = 32  # of costs that count as different
_TIE_BITS = 15
_NEVER = np.int32(2**31 - 1)


def cheapest_pairs(rows: Floats) -> Ints:
    """(2, n) columns of moments, given in curve order, that are each other's cheapest neighbour.

    The last REACH columns are only padding.
    """
    count, keys = rows.shape[1] - REACH, _keys(rows)
    best = _least_at_each(keys)
    sample = np.sort(best[:: count // 512 + 1])
    limit = sample[int(len(sample) * _CHEAPEST_SHARE)]
    chosen = _mutual(keys, best, limit)

    # Those whose choice was taken choose again, which saves a round in every seven.
    barred = ~_least_at_each(~chosen) * _NEVER
    keys |= barred
    for gap, row in zip(_GAPS, keys, strict=True):
        row[:-gap] |= barred[gap:]
    chosen |= _mutual(keys, _least_at_each(keys), limit)

    first = np.flatnonzero(chosen.any(axis=0))
    if len(first) <= count // 64:  # keeps the number of rounds logarithmic
        return np.arange(count // 2 * 2).reshape(-1, 2).T
    gaps = (chosen * np.array(_GAPS, np.int8)[:, None]).sum(axis=0, dtype=np.int8)
    return np.stack([first, first + gaps.take(first)])


def _keys(rows: Floats) -> Ints:
    """(gaps, n) numbers that rank the pair of each column and the one a gap after it, by cost."""
    count = rows.shape[1] - REACH
    keys, tiny = np.empty((REACH, count), np.int32), np.finfo(rows.dtype).tiny
    first, second = rows[:, None, :count], sliding_window_view(rows[:, 1:], count, axis=1)
    for start in range(0, count, _CHUNK):
        here = np.s_[..., start : start + _CHUNK]
        keys[here] = np.log2(moments.cost(first[here], second[here]) + tiny) * _STEPS_PER_OCTAVE
    keys += 2 ** (30 - _TIE_BITS)
    keys <<= _TIE_BITS
    keys |= _tie_breaks(2 ** (count - 1).bit_length())[:, :count]
    for gap, row in zip(_GAPS, keys, strict=True):
        row[-gap:] = _NEVER
    return keys


@cache
def _tie_breaks(count: int) -> Ints:
    """Bits that differ among the pairs of any one column.

    They are random, or among the equal costs of duplicates and grids few choices would be mutual.
    """
    noise = np.random.default_rng(0).integers(0, 2**_TIE_BITS, (REACH, count))
    return (noise & -16 | np.array(_GAPS)[:, None] * 4 | np.arange(count) % 4).astype(np.int16)


def _least_at_each(pairs: np.ndarray) -> np.ndarray:
    """The least value among the pairs that each column is in."""
    least = pairs.min(axis=0)
    for gap, row in zip(_GAPS, pairs, strict=True):
        np.minimum(least[gap:], row[:-gap], out=least[gap:])
    return least


def _mutual(keys: Ints, best: Ints, limit: int) -> Mask:
    mutual = (keys == best) & (best <= limit)
    for gap, row in zip(_GAPS, mutual, strict=True):
        row[:-gap] &= best[:-gap] == best[gap:]
    return mutual
