"""Axis-aligned boxes as (n, 6) float64 rows: the low corner, then the high corner."""

import numpy as np

from .arrays import Floats, Mask

# Corner i takes the high side of axis a where bit a of i is set.
CORNER_SIDES = (np.arange(8)[:, None] >> np.arange(3)) & 1
EDGES = np.array([(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit])


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :3] + boxes[..., 3:]) / 2


def extents(boxes: Floats) -> Floats:
    """Half the size along each axis."""
    return (boxes[..., 3:] - boxes[..., :3]) / 2


def radii(boxes: Floats) -> Floats:
    return np.linalg.norm(extents(boxes), axis=-1)


def corners(boxes: Floats) -> Floats:
    return np.where(CORNER_SIDES, boxes[..., None, 3:], boxes[..., None, :3])


def around(points: Floats) -> Floats:
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def union(boxes: Floats) -> Floats:
    return np.concatenate([boxes[:, :3].min(axis=0), boxes[:, 3:].max(axis=0)])


def merged(a: Floats, b: Floats) -> Floats:
    """The box around each pair."""
    low, high = np.minimum(a[..., :3], b[..., :3]), np.maximum(a[..., 3:], b[..., 3:])
    return np.concatenate([low, high], axis=-1)


def grown(boxes: Floats, distance: float | Floats) -> Floats:
    """Boxes padded on every side, by one distance or by one for each box."""
    return boxes + np.multiply.outer(distance, [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0])


def within(inner: Floats, outer: Floats) -> Mask:
    return ((inner[..., :3] >= outer[..., :3]) & (inner[..., 3:] <= outer[..., 3:])).all(axis=-1)


def distances(boxes: Floats, point: Floats) -> Floats:
    """From `point` to the nearest point of each box."""
    return np.linalg.norm(np.clip(point, boxes[:, :3], boxes[:, 3:]) - point, axis=1)


def transformed(boxes: Floats, matrices: Floats) -> Floats:
    """The boxes around `boxes` under affine 4x4 `matrices`; the two broadcast."""
    linear = matrices[..., :3, :3]
    centre = np.einsum("...ij,...j->...i", linear, centres(boxes)) + matrices[..., :3, 3]
    extent = np.einsum("...ij,...j->...i", np.abs(linear), extents(boxes))
    return np.concatenate([centre - extent, centre + extent], axis=-1)
