"""S2 cells: squares on the faces of a cube, projected onto the Earth."""

import math
import re

import numpy as np

from ..arrays import Floats
from ..reading import Damaged

EXTENSION = "3DTILES_bounding_volume_S2"
_LEVELS = 30
# For each orientation of the Hilbert curve, the quarters in the order that it visits them.
_QUARTERS = (0, 1, 3, 2), (0, 2, 3, 1), (3, 2, 0, 1), (3, 1, 0, 2)
_TURNS = 1, 0, 0, 3


def square_of(token: str) -> tuple[int, Floats, float]:
    """A cell's face, and its low corner and its side as shares of that face."""
    cell = int(token.ljust(16, "0"), 16) if re.fullmatch("[0-9a-fA-F]{1,16}", token) else 0
    face, unused = cell >> 61, (cell & -cell).bit_length() - 1
    if face > 5 or unused not in range(0, 2 * _LEVELS + 1, 2):
        raise Damaged("an S2 token names no cell")
    corner, side, orientation = np.zeros(2), 1.0, face & 1
    for shift in range(2 * _LEVELS - 1, unused, -2):
        step, side = cell >> shift & 3, side / 2
        corner += side * np.array(divmod(_QUARTERS[orientation][step], 2))
        orientation ^= _TURNS[step]
    return face, corner, side


def bounds(face: int, low: Floats, high: Floats) -> tuple[float, float, float, float]:
    """The west, south, east and north of a square on a face, in radians."""
    first, last = _on_cube(low), _on_cube(high)
    # The extremes lie at its corners, or where it crosses a middle line of the face.
    u, v = np.meshgrid(*np.column_stack([first, np.clip(0, first, last), last]))
    one = np.ones_like(u)
    faces = (one, u, v), (-u, one, v), (-u, -v, one), (-one, -v, -u), (v, -one, -u), (v, u, -one)
    x, y, z = faces[face]
    out = np.hypot(x, y)
    latitudes = np.arctan2(z, out)
    if face % 3 == 2 and (first < 0).all() and (last > 0).all():  # it surrounds a pole
        return -math.pi, latitudes.min(), math.pi, latitudes.max()
    middle = math.atan2(y.sum(), x.sum())
    turns = (np.arctan2(y, x)[out > 0] - middle + math.pi) % math.tau - math.pi
    return middle + turns.min(), latitudes.min(), middle + turns.max(), latitudes.max()


def _on_cube(shares: Floats) -> Floats:
    """S2 warps a face so that its cells come out about equal in area."""
    return np.sign(shares - 0.5) * (4 * np.maximum(shares, 1 - shares) ** 2 - 1) / 3
