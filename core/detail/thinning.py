"""Leaving out some of a scatter's sub-pixel instances, and enlarging the rest to cover as much."""

import numpy as np

from ..arrays import Floats, Ints
from ..tracing.cells import Cells

_FEWEST = 1 / 16  # larger instances in a cloud would shade one another less
_GAPS_ACROSS = 3  # the least width over which instances are counted
_WIDTH, _GAP = 1, 1  # the most that an instance may grow to, and be from the next, in errors


def scales(widths: Floats, ids: Ints, cell_of: Ints, grid: Cells, allowed: Floats) -> Floats:
    """Each instance's scale, which is 0 for one that goes. `allowed` is each cell's error.

    They go in an order that their ids fix, so what a far view keeps is in every nearer one too.
    """
    counts, allowed = np.bincount(cell_of, minlength=len(allowed)), allowed.clip(1e-30, 1e30)
    gaps = _GAP * allowed / grid.size
    doublings = np.ceil(np.log2(_GAPS_ACROSS * gaps)).clip(0, 30).astype(int)
    # Specks that lie apart are seen one by one, and not as a tone.
    dense = (2.0**doublings / gaps).clip(max=1e9) ** 2
    for each in np.unique(doublings).tolist():
        _, block = np.unique(grid.coordinates.astype(int) >> each, axis=0, return_inverse=True)
        around = np.bincount(block.ravel(), counts)[block.ravel()]
        dense /= np.where(doublings == each, around.clip(1), 1)
    small = (widths / (_WIDTH * allowed[cell_of])).clip(max=1) ** 2
    kept = np.maximum(small, dense[cell_of]).clip(_FEWEST, 1)
    stays = _chance(ids) < kept
    return np.where(stays, kept**-0.5, 0).astype(np.float32)


def _chance(ids: Ints) -> Floats:
    """From 0 to 1, with no pattern that ids in rows would show as stripes."""
    mixed = ids.astype(np.uint32)
    for _ in range(3):
        mixed = (mixed ^ mixed >> np.uint32(16)) * np.uint32(0x9E3779B1)
    return mixed / 2**32
