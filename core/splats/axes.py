"""Which axis of a file points up."""

from math import pi

import numpy as np

from ..arrays import Floats

# The Euler rotation that turns each axis to Blender's +Z.
UP_ROTATIONS = {
    "X": (0, -pi / 2, 0),
    "Y": (pi / 2, 0, 0),
    "Z": (0, 0, 0),
    "NEGATIVE_X": (0, pi / 2, 0),
    "NEGATIVE_Y": (-pi / 2, 0, 0),
    "NEGATIVE_Z": (pi, 0, 0),
}


def upright(axis: str) -> Floats:
    """The exact 4x4 matrix that turns an up axis to +Z."""
    (cx, cy, _), (sx, sy, _) = np.cos(UP_ROTATIONS[axis]), np.sin(UP_ROTATIONS[axis])
    rows = [[cy, 0, sy, 0], [0, cx, -sx, 0], [-sy, sx, cx * cy, 0], [0, 0, 0, 1]]
    return np.rint(rows)
