"""Each splat's nearest neighbours, found among those beside it along a few space-filling curves."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats, Ints
from ...parallel import each_block
from ...progress import Job, part
from ..detail.curves import curve_order

COUNT = 8
_CURVES = 4
_WINDOW = 6  # on each side
_BLOCK = 4096


def distinct(position: Floats) -> tuple[Ints, Ints]:
    """A row for each place, in the order of a curve, and for each row the number of its place."""
    if not position.shape[1]:
        return np.zeros(0, np.int32), np.zeros(0, np.int32)
    order = curve_order(position).astype(np.int32)
    new = np.zeros(len(order), bool)
    new[0] = True
    for along in position:
        ordered = along[order]
        new[1:] |= ordered[1:] != ordered[:-1]
    place = np.empty_like(order)
    place[order] = np.cumsum(new, dtype=np.int32) - 1
    return order[new], place


def nearest(points: Floats) -> Job[Ints]:
    """(COUNT, n) neighbours, nearest first, of more than COUNT points in the order of `distinct`.

    About nine in ten are the true ones, and the rest are nearly as close.
    """
    count = points.shape[1]
    window = min(2 * _WINDOW + 1, count)
    curves = []
    for turn in range(1, _CURVES):
        order = curve_order(points, turn).astype(np.int32)
        rank = np.empty_like(order)
        rank[order] = np.arange(count, dtype=np.int32)
        curves.append((sliding_window_view(order, window), rank))
        yield 0.3 * turn / _CURVES
    found = np.empty((COUNT, count), np.int32)

    def search(rows: slice) -> None:
        own = np.arange(rows.start, rows.stop)
        beside = [(own - _WINDOW).clip(0, count - window)[:, None] + np.arange(window)]
        beside += [runs[(rank[rows] - _WINDOW).clip(0, count - window)] for runs, rank in curves]
        others = np.concatenate(beside, axis=1)
        squared = sum(np.square(along.take(others) - along[rows, None]) for along in points)
        keys = np.asarray(squared, np.float32).view(np.int32).astype(np.int64) << 32 | others
        keys.sort(axis=1)
        # A point comes once from each curve at most.
        keys = keys[:, : _CURVES * (COUNT + 1)]
        new = keys[:, 1:] != keys[:, :-1]
        wanted = new & (new.cumsum(axis=1, dtype=np.int8) <= COUNT)
        found[:, rows] = keys[:, 1:][wanted].reshape(-1, COUNT).T

    yield from part(each_block(count, search, _BLOCK), 0.3, 1)
    return found
