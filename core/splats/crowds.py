"""Telling a capture's subject from its floaters and its sky, by how crowded its centres are."""

import numpy as np

from ..arrays import Floats, Mask

CELLS = 3  # in the median distance from the middle
THINNEST = 30  # times fewer centres in a cell than is usual


def crowded(centres: Floats) -> Mask:
    """Which of (3, n) centres share a cell with many more. At least half of them do."""
    offsets = centres - np.median(centres, axis=1, keepdims=True)
    cell = max(float(np.median(np.linalg.norm(offsets, axis=0))) / CELLS, 1e-12)
    keys = [1, np.pi * 1e3, np.e * 1e6] @ np.floor(offsets / cell)
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    usual = np.median(counts[which])
    return counts[which] > min(usual * 0.4, 1 + usual / THINNEST)
