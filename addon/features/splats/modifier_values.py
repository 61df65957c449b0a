"""A splat modifier's settings as the core's plain data."""

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.splats.detail.cut import Detail
from ....core.splats.edits import GAMMA, Crop, Edits
from ...geometry.splats import controls, storage
from . import registry

_NOTHING_INSIDE = np.array([[0, 0, 0, 2.0]] * 3 + [[0, 0, 0, 1]])


def viewport_detail(modifier: bpy.types.NodesModifier) -> Detail:
    inputs = controls.PIXEL_ERROR, controls.VIEWPORT_BUDGET, controls.MARGIN, controls.OUTSIDE
    return Detail(*(control.get(modifier) for control in inputs))


def edits(modifier: bpy.types.NodesModifier, to_world: Floats | None = None) -> Edits:
    """The modifier's edits, for splats that `to_world` places (by default, the object's own)."""
    to_world = registry.to_world(modifier.id_data) if to_world is None else to_world
    light = np.array(controls.TINT.get(modifier))[:3] * 2 ** controls.EXPOSURE.get(modifier)
    return Edits(
        crop=_crop(modifier, to_world),
        min_opacity=controls.MIN_OPACITY.get(modifier),
        max_size=controls.MAX_SIZE.get(modifier),
        sh_degree=controls.SH_DEGREE.get(modifier),
        scale=controls.SCALE.get(modifier),
        gain=tuple(np.maximum(light, 0) ** (1 / GAMMA)),
        by_level=bool(controls.SHOW_LEVELS.get(modifier)),
    )


def shape_matrix(shape: bpy.types.Object) -> Floats:
    """The matrix from a box that spans -1 to 1, to the crop shape in the world."""
    corners, box = np.array(shape.bound_box), np.eye(4)
    if np.ptp(corners, axis=0).any():
        box[:3] = np.column_stack([np.diag(np.ptp(corners, axis=0) / 2), corners.mean(axis=0)])
    return shape_to_world(shape) @ box


def shape_to_world(shape: bpy.types.Object) -> Floats:
    """A crop shape's world matrix, even if Octant has just placed it and it is not evaluated."""
    parent = shape.parent
    if storage.modifier_of(parent) and shape.parent_type == "OBJECT" and not shape.constraints:
        return np.array(parent.matrix_world @ shape.matrix_parent_inverse @ shape.matrix_basis)
    return np.array(shape.matrix_world)


def _crop(modifier: bpy.types.NodesModifier, to_world: Floats) -> Crop | None:
    if not (shape := controls.CROP.get(modifier)):
        return None
    box = shape_matrix(shape)
    to_unit = np.linalg.inv(box) @ to_world if np.linalg.det(box) else _NOTHING_INSIDE
    sphere, inverted = controls.CROP_SPHERE.get(modifier), controls.CROP_INVERT.get(modifier)
    return Crop(tuple(to_unit.ravel()), bool(sphere), bool(inverted))
