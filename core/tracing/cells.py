"""Grouping a scatter's instances by octree cell, so that they are measured and hidden together."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints

MOST_CELLS = 4096
_FINEST = 128  # cells along the longest side


@dataclass(frozen=True, eq=False)
class Cells:
    """Cubes in an object's own space. An instance is in cell `floor(position / size)`."""

    size: float  # a power of two, so that nodes divide by it exactly as numpy does
    coordinates: Ints  # (n, 3)


def of(positions: Floats) -> tuple[Cells, Ints]:
    """The occupied cells of the deepest level that has few enough, and each position's cell."""
    columns = np.ascontiguousarray(np.nan_to_num(positions).T)
    low, high = columns.min(axis=1), columns.max(axis=1)
    # Far from the origin, a smaller cell's coordinates would not be whole in a 32-bit float.
    span = max(float((high - low).max()), float(np.abs([low, high]).max()) / 4096, 1e-3)
    size = 2.0 ** np.ceil(np.log2(span / _FINEST))
    whole = np.floor(columns / np.float32(size)).astype(np.int32)
    first = whole.min(axis=1)
    whole -= first[:, None]
    shape = tuple(whole.max(axis=1) + 1)
    keys = np.ravel_multi_index(tuple(whole), shape)
    occupied = np.flatnonzero(np.bincount(keys))
    finest = np.column_stack(np.unravel_index(occupied, shape)) + first
    level = 0
    while len((found := np.unique(finest >> level, axis=0, return_inverse=True))[0]) > MOST_CELLS:
        level += 1
    cell_of = np.zeros(occupied[-1] + 1, np.int32)
    cell_of[occupied] = found[1].ravel()
    return Cells(float(size * 2**level), found[0]), cell_of[keys]
