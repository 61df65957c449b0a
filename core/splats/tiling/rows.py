"""Splats as records of one size, which can be sorted into files and read back in any grouping."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from ..formats.spz import sh_codes
from ..model import Splats, sh_count

Rows = NDArray[Any]

_MOST_LOG = 60
_SCALE, _ROTATION, _OPACITY, _COLOUR = slice(0, 3), slice(3, 7), 7, slice(8, 11)


def record(sh_degree: int) -> np.dtype[Any]:
    """Each value is at least as precise as a tile's. `luck` picks samples, and breaks ties."""
    higher = 3 * sh_count(sh_degree) - 3
    place: list[Any] = [("position", "f8", (3,)), ("luck", "f4")]
    return np.dtype([*place, ("values", "f2", (11,)), ("sh", "u1", (higher,))], align=True)


def of(splats: Splats, kind: np.dtype[Any]) -> Rows:
    """Records with no `luck` yet."""
    rows, values = np.empty(len(splats), kind), np.empty((11, len(splats)), np.float32)
    values[_SCALE], values[_ROTATION] = splats.log_scale, splats.unit_rotation
    values[_OPACITY], values[_COLOUR] = splats.logit_opacity, splats.sh[0]
    rows["position"], rows["values"] = splats.position.T, values.clip(-_MOST_LOG, _MOST_LOG).T
    rows["sh"] = sh_codes(splats.sh[1:].reshape(3 * len(splats.sh) - 3, len(splats))).T
    return rows


def sh_values(codes: Ints) -> Floats:
    return (codes ^ 128).view(np.int8) * np.float32(1 / 128)


def splats_of(rows: Rows, origin: Floats) -> Splats:
    """The splats without their higher SH, with centres in doubles that are relative to `origin`."""
    values = rows["values"].T.astype(np.float32, order="C")
    position = np.subtract(rows["position"].T, origin[:, None], order="C")
    parts = values[_SCALE], values[_ROTATION], values[_OPACITY], values[None, _COLOUR]
    return Splats(position, *parts)


def sizes(rows: Rows) -> Floats:
    """The longest axis of each splat."""
    x, y, z = rows["values"][:, _SCALE].T.astype(np.float32, order="C")
    return np.exp(np.maximum(np.maximum(x, y), z))
