"""Grouping splats into a compressed PLY's chunks, whose precision is a share of their extent."""

import heapq

import numpy as np

from ...arrays import Floats, Ints, Mask
from .. import origins, precision
from ..detail.curves import curve_order

CHUNK = 256
_STEPS = np.array([2047, 1023, 2047])
_SPARE_CHUNKS, _SPARE_SHARE = 16, 0.03
_ALONE = 64  # sizes from its neighbours, at which a splat is part of no shape
_SCRAMBLED = 8  # splats of a chunk that may leave their own place before it is worth cutting


def arrange(centres: Floats, log_scale: Floats, typical: float) -> tuple[Ints, Mask, list[str]]:
    """The row for each place in the file, which places are only padding, and notes.

    Splats follow a curve, with outliers apart, shell by shell. Every chunk but the last must be
    full, so one that spans a wide gap is cut there, and its parts are padded with repeats.
    """
    middle, radius = origins.bulk(centres[precision.subject(centres, log_scale)])
    shell = np.log2(np.maximum(np.abs(centres - middle).max(axis=1) / radius, 1)).astype(np.int16)
    # One curve through them all would have no precision left for a subject inside a vast sky.
    shells = (np.flatnonzero(shell == each) for each in np.unique(shell))
    order = np.concatenate([rows[curve_order(centres[rows].T)] for rows in shells])
    centres = centres[order]
    allowed = precision.tolerance(log_scale, typical)[order]
    allowed /= precision.VISIBLE  # padding is not worth a smaller error
    gaps = np.pad(np.abs(np.diff(centres, axis=0)).max(axis=1), 1, constant_values=np.inf)
    alone = np.minimum(gaps[1:], gaps[:-1]) > _ALONE * allowed
    starts = _cut(centres, np.where(alone, np.inf, allowed))
    lengths = np.diff([*starts, len(order)])
    harmed = int((_errors(centres, starts).repeat(lengths) > allowed).sum())
    places = np.arange((len(starts) - 1) * CHUNK + lengths[-1])
    chunk, within = np.divmod(places, CHUNK)
    padding = within >= lengths[chunk]
    notes = [f"{padding.sum():,} invisible splats were added, to keep distant ones apart"]
    notes *= bool(padding.any())
    if harmed > _SCRAMBLED + 0.001 * len(order):
        notes.append(f"up to {harmed:,} scattered splats moved by their own size; a PLY keeps them")
    return order[starts[chunk] + np.where(padding, 0, within)], padding, notes


def _errors(centres: Floats, starts: Ints) -> Floats:
    """The most that a splat can move in each chunk."""
    extents = np.maximum.reduceat(centres, starts) - np.minimum.reduceat(centres, starts)
    return (extents / _STEPS).max(axis=1) / 2


def _cut(centres: Floats, allowed: Floats) -> Ints:
    """Where chunks start, once those in which most splats move too far have been cut."""

    def harm(start: int, stop: int) -> tuple[int, int, int]:
        error = (np.ptp(centres[start:stop], axis=0) / _STEPS).max() / 2
        return -int((allowed[start:stop] < error).sum()), start, stop

    count = len(centres)
    starts = np.arange(0, count, CHUNK)
    coarse = _errors(centres, starts) > np.minimum.reduceat(allowed, starts)
    worst = sorted(harm(start, min(start + CHUNK, count)) for start in starts[coarse].tolist())
    cuts: list[int] = []
    spare = _SPARE_CHUNKS + _SPARE_SHARE * len(starts)
    while worst and -worst[0][0] > _SCRAMBLED and len(cuts) < spare:
        _, start, stop = heapq.heappop(worst)
        inside, limits = centres[start:stop], allowed[start:stop]
        before, after = _lost_bits(inside, limits), _lost_bits(inside[::-1], limits[::-1])
        cuts.append(start + 1 + int((before[:-1] + after[-2::-1]).argmin()))
        for half in (harm(start, cuts[-1]), harm(cuts[-1], stop)):
            heapq.heappush(worst, half)
    return np.sort(np.concatenate([starts, np.array(cuts, int)]))


def _lost_bits(centres: Floats, allowed: Floats) -> Floats:
    """For a chunk of each leading run of these splats, the bits that they lack in all."""
    extents = np.maximum.accumulate(centres) - np.minimum.accumulate(centres)
    excess = (extents / _STEPS).max(axis=1) / 2 / allowed.min()
    return np.isfinite(allowed).cumsum() * np.log2(1 + excess)
