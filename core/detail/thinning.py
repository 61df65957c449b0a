"""Leaving out some of a scatter's sub-pixel instances, and enlarging the rest to cover as much."""

import math

import numpy as np

from ..arrays import Floats, Ints

_GOLDEN = (math.sqrt(5) - 1) / 2
_FEWEST = 1 / 64
_WIDTH, _GAP = 2, 4  # the most that an instance may grow to, and be from the next, in errors


def scales(widths: Floats, cell_of: Ints, cell_size: float, allowed: Floats) -> Floats:
    """Each instance's scale, which is 0 for one that goes. `allowed` is each cell's error.

    Instances go in a fixed order, so one that a farther view keeps is in every nearer view too.
    """
    counts = np.bincount(cell_of, minlength=len(allowed)).clip(1)
    allowed = allowed.clip(1e-30)
    # Specks that lie apart are seen one by one, and not as a tone.
    dense = (cell_size / (_GAP * allowed)).clip(max=1e9) ** 2 / counts
    small = (widths / (_WIDTH * allowed[cell_of])).clip(max=1) ** 2
    kept = np.maximum(small, dense[cell_of]).clip(_FEWEST, 1)
    stays = np.arange(len(widths)) * _GOLDEN % 1 < kept
    return np.where(stays, kept**-0.5, 0).astype(np.float32)
