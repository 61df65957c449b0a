"""Finding the pieces of ground, or of anything, whose open borders meet."""

import numpy as np

from ..arrays import Floats, Ints

_TOLERANCE = 1e-3  # of a piece's size
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def groups(borders: list[Floats], owners: Ints, count: int) -> Ints:
    """A label for each of `count` owners, equal for those that share a point of their borders."""
    labels = np.arange(count)
    if not borders:
        return labels
    points, owners = np.concatenate(borders), np.repeat(owners, list(map(len, borders)))
    widths = np.array([np.ptp(border, axis=0).max() for border in borders])
    scales = np.floor(np.log2(np.maximum(widths * _TOLERANCE, 1e-9)) / 3) * 3
    of_point, pairs = np.repeat(scales, list(map(len, borders))), []
    for scale in np.unique(scales):
        rows = np.flatnonzero(of_point >= scale)  # two pieces meet at the smaller one's tolerance
        for shift in (0.13, 0.38, 0.63, 0.88):  # two close points share a cell of one such grid
            cells = np.floor(points[rows] / 2 ** (scale + 2) + shift).astype(np.int64)
            keys = cells.view(np.uint64) @ _MIXERS
            _, first, which = np.unique(keys, return_index=True, return_inverse=True)
            pairs.append(np.unique(owners[rows] * count + owners[rows[first[which]]]))
    a, b = np.divmod(np.concatenate(pairs), count)
    while (labels[a] != labels[b]).any():
        lowest = np.minimum(labels[a], labels[b])
        np.minimum.at(labels, np.concatenate([labels[a], labels[b]]), np.tile(lowest, 2))
        while (labels[labels] != labels).any():
            labels = labels[labels]
    return labels
