"""A splat modifier's settings as the core's plain data."""

import bpy
import numpy as np

from ....core.arrays import Floats, Ints
from ....core.splats import grading
from ....core.splats.crops import Crop, Shape
from ....core.splats.detail.cut import Detail
from ....core.splats.edits import Edits
from ...base import bulk
from ...geometry.splats import controls, modifiers, storage
from ...geometry.splats.controls import CropSlot
from . import registry

_NOTHING_INSIDE = np.array([[0, 0, 0, 2.0]] * 3 + [[0, 0, 0, 1]])


def viewport_detail(modifier: bpy.types.NodesModifier) -> Detail:
    inputs = controls.PIXEL_ERROR, controls.VIEWPORT_BUDGET, controls.MARGIN, controls.OUTSIDE
    return Detail(*(control.get(modifier) for control in inputs))


def edits(modifier: bpy.types.NodesModifier, to_world: Floats | None = None) -> Edits:
    """The modifier's edits, for splats that `to_world` places (by default, the object's own)."""
    to_world = registry.to_world(modifier.id_data) if to_world is None else to_world
    shapes = (_shape(modifier, *each, to_world) for each in modifiers.crops(modifier).items())
    grade = grading.grade(*(control.get(modifier) for control in controls.GRADE))
    return Edits(
        crop=Crop(found) if (found := tuple(shapes)) else None,
        min_opacity=controls.MIN_OPACITY.get(modifier),
        max_size=controls.MAX_SIZE.get(modifier),
        sh_degree=controls.SH_DEGREE.get(modifier),
        scale=controls.SCALE.get(modifier),
        opacity=controls.OPACITY.get(modifier),
        grade_cells=tuple(grade.ravel().tolist()),
        by_level=bool(controls.SHOW_LEVELS.get(modifier)),
    )


def edits_of(obj: bpy.types.Object) -> Edits:
    """An object's edits, for its splats in their own frame."""
    return edits(modifier) if (modifier := storage.modifier_of(obj)) else Edits()


def shape_matrix(shape: bpy.types.Object) -> Floats:
    """The matrix from a box that spans -1 to 1, to the crop shape in the world."""
    return shape_to_world(shape) @ _box_of(shape)


def shape_to_world(shape: bpy.types.Object) -> Floats:
    """A crop shape's world matrix, even if Octant has just placed it and it is not evaluated."""
    parent = shape.parent
    if storage.modifier_of(parent) and shape.parent_type == "OBJECT" and not shape.constraints:
        return np.array(parent.matrix_world @ shape.matrix_parent_inverse @ shape.matrix_basis)
    return np.array(shape.matrix_world)


def triangles_of(obj: bpy.types.Object) -> tuple[Floats, Ints]:
    """The vertices and triangles of an object as the viewport has it, in its own space."""
    if obj.type in {"MESH", "CURVE", "SURFACE", "FONT", "META"}:
        depsgraph = (
            bpy.context.view_layer and bpy.context.view_layer.depsgraph
        )  # none while loading
        with storage.temporary_mesh(obj.evaluated_get(depsgraph) if depsgraph else obj) as mesh:
            if mesh:
                vertices = bulk.floats(mesh.vertices, "co", 3)
                return vertices, bulk.ints(mesh.loop_triangles, "vertices", 3)
    return np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32)


def _box_of(shape: bpy.types.Object) -> Floats:
    corners, box = np.array(shape.bound_box), np.eye(4)
    if np.ptp(corners, axis=0).any():
        box[:3] = np.column_stack([np.diag(np.ptp(corners, axis=0) / 2), corners.mean(axis=0)])
    return box


def _shape(
    modifier: bpy.types.NodesModifier, slot: CropSlot, shape: bpy.types.Object, to_world: Floats
) -> Shape:
    sphere, inverted, by_mesh = (bool(control.get(modifier)) for control in slot[1:])
    if not np.linalg.det(placed := shape_matrix(shape)):
        return Shape(tuple(_NOTHING_INSIDE.ravel()), sphere, inverted)
    corners = b""
    if by_mesh and not sphere:
        box, (vertices, triangles) = _box_of(shape), triangles_of(shape)
        corners = ((vertices - box[:3, 3]) / np.diag(box)[:3]).astype("f4")[triangles].tobytes()
    return Shape(tuple((np.linalg.inv(placed) @ to_world).ravel()), sphere, inverted, corners)
