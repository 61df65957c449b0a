"""Levelling a capture and setting its scale, by the object's transform alone."""

from contextlib import suppress

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.arrays import Floats
from ....core.errors import OctantError
from ....core.parallel import in_background
from ....core.progress import Job
from ....core.splats.ground import Plane, find_ground
from ...base import animation, stamps
from ...geometry.splats import modifiers, storage
from . import exporting, registry, statistics

_UP = np.array([0, 0, 1.0])
_TRANSFORMS = "location", "rotation_", "scale", "delta_"  # how their data paths start
_SAVED = "location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"


def level(obj: bpy.types.Object) -> Job[tuple[float, bool]]:
    """Find the ground and put it at Z = 0. Gives the angle turned, and whether it is sure."""
    require_movable(obj)
    piece = exporting.piece_of(obj)
    to_world = np.array(obj.matrix_world) @ piece.matrix
    up = Plane(np.zeros(3), _UP).moved(np.linalg.inv(to_world)).normal
    if not (ground := (yield from in_background(find_ground(piece.without_harmonics(), up)))):
        raise OctantError(f'No ground was found in "{obj.name}"; use Level by Three Points.')
    return _stand(obj, ground.plane.moved(to_world)), ground.is_sure


def level_by_points(
    obj: bpy.types.Object, points: Floats, above: Floats | None = None, flip: bool = False
) -> float:
    """Put three points of the world at Z = 0, with the point `above`, or most splats, over them."""
    require_movable(obj)
    sides = points[1:] - points[0]
    normal = np.cross(*sides)
    if not np.linalg.norm(normal) > 1e-4 * np.square(sides).sum():
        raise OctantError("The three points are in a line; choose the corners of a wide triangle.")
    ground = Plane(points.mean(axis=0), normal / np.linalg.norm(normal)).facing(_UP)
    if above is None:
        matrix = np.array(obj.matrix_world)
        heights = ground.heights(
            statistics.sample_positions(obj).T @ matrix[:3, :3].T + matrix[:3, 3]
        )
        reach = np.linalg.norm(sides, axis=1).max()
        is_upside_down = np.sign(heights[np.abs(heights) > reach / 20]).sum() < 0
    else:
        is_upside_down = ground.heights(above) < 0
    return _stand(obj, ground.flipped() if is_upside_down != flip else ground)


def scale_by_points(obj: bpy.types.Object, points: Floats, length: float) -> float:
    """Scale so that two points of the world are `length` apart. Gives the factor."""
    require_movable(obj)
    if not (distance := float(np.linalg.norm(points[1] - points[0]))):
        raise OctantError("The two points are the same; choose the ends of a length that you know.")
    if not 1e-6 <= (factor := length / distance) <= 1e6:
        raise OctantError("The length must be within a million times the points' distance.")
    pivot = Vector((*points.mean(axis=0)[:2], 0))  # so that a level ground stays at Z = 0
    _move(obj, Matrix.Translation(pivot) @ Matrix.Scale(factor, 4) @ Matrix.Translation(-pivot))
    return factor


def require_movable(obj: bpy.types.Object) -> None:
    """Refuse an object whose new transform would not last."""
    bpy.context.view_layer.update()
    override = obj.override_library
    is_animated = any(path.startswith(_TRANSFORMS) for path in animation.paths(obj))
    faults = {
        "is a tile of a tileset; move the tileset instead": stamps.TILE in obj,
        "is linked; make it local, or make a library override of it": obj.library,
        "is an override that is not editable; make it so": override and override.is_system_override,
        "has keys or drivers on its transform; put them on a parent instead": is_animated,
        "has a scale of zero; give it a size": not np.linalg.det(np.array(obj.matrix_world)),
    }
    if fault := next((fault for fault, applies in faults.items() if applies), None):
        raise OctantError(f'"{obj.name}" {fault}.')


def _stand(obj: bpy.types.Object, ground: Plane) -> float:
    """Turn about the ground's point, which keeps its place as seen from above."""
    axis = np.cross(ground.normal, _UP)
    angle = float(np.arctan2(np.linalg.norm(axis), ground.normal[2]))
    turn = Matrix.Rotation(angle, 4, axis / np.linalg.norm(axis) if axis.any() else "X")
    _move(
        obj, Matrix.Translation((*ground.point[:2], 0)) @ turn @ Matrix.Translation(-ground.point)
    )
    return angle


def _move(obj: bpy.types.Object, change: Matrix) -> None:
    """Change the capture's place in the world, with the crops that are its alone."""
    crops = {shape: shape.matrix_world.copy() for shape in _own_crops(obj)}
    _place(obj, change @ obj.matrix_world)
    # Parents first, as one crop can be the child of another.
    for shape in sorted(crops, key=lambda shape: len(_ancestors(shape))):
        if not _is_at(shape, wanted := change @ crops[shape]):
            with suppress(OctantError):  # what is keyed or held belongs to the scene
                require_movable(shape)
                _place(shape, wanted)


def _own_crops(obj: bpy.types.Object) -> set[bpy.types.Object]:
    def crops(capture: bpy.types.Object) -> set[bpy.types.Object]:
        modifier = storage.modifier_of(capture)
        return set(modifiers.crops(modifier).values()) if modifier else set()

    others = (crops(each) for each in registry.objects() if each != obj)
    return crops(obj).difference(_ancestors(obj), *others)


def _ancestors(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return [obj.parent, *_ancestors(obj.parent)] if obj.parent else []


def _place(obj: bpy.types.Object, wanted: Matrix) -> None:
    """Give an object this world matrix, or else change nothing."""
    before = obj.matrix_world.copy()
    saved = {name: tuple(getattr(obj, name)) for name in _SAVED}
    inverse = obj.matrix_parent_inverse.copy()
    obj.matrix_world = wanted
    if _is_at(obj, wanted):
        return
    for name, value in saved.items():
        setattr(obj, name, value)
    if obj.parent:  # an unevenly scaled one needs a shear, which only the parent inverse can hold
        basis = obj.matrix_basis
        to_parent = inverse @ basis @ before.inverted_safe()
        obj.matrix_parent_inverse = to_parent @ wanted @ basis.inverted_safe()
        if _is_at(obj, wanted):
            return
        obj.matrix_parent_inverse = inverse
    bpy.context.view_layer.update()
    raise OctantError(f'"{obj.name}" is held in place by a constraint; apply or disable it.')


def _is_at(obj: bpy.types.Object, wanted: Matrix) -> bool:
    bpy.context.view_layer.update()
    goal = np.array(wanted)[:3]
    error, size = np.abs(np.array(obj.matrix_world)[:3] - goal), np.abs(goal[:, :3]).max()
    return bool(error[:, :3].max() <= 1e-4 * size and error.max() <= 1e-4 * np.abs(goal).max())
