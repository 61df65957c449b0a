"""From the coordinates of a capture's file to Blender's world, and back."""

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ....core.splats import origins
from ....core.splats.axes import upright
from ....core.splats.origins import Point
from ...geometry.splats import file_record, storage
from ...geometry.splats.node_group import SPLATS
from . import orientation


def to_world(obj: bpy.types.Object) -> Floats:
    """The 4x4 float64 matrix from the file that a splat object was imported from to the world.

    Keep it in doubles until it has been applied: a far-off file's translation is in the millions.
    It uses `matrix_world`, so update the view layer first if the object has just been moved.
    """
    return np.array(obj.matrix_world, float) @ storage.from_file(obj)


def place(obj: bpy.types.Object, origin: Point, radius: float) -> str:
    """Place a new object whose splats are relative to `origin`. Returns a note or "".

    It lines up with a neighbour that was brought in from afar, or else stays where its file has
    it, or else, where Blender could not draw it, comes to the world's origin.
    """
    if not any(origin):
        return ""
    bpy.context.view_layer.update()
    up_axis = orientation.up_axis(obj)
    for other in SPLATS.users_in(bpy.context.scene):
        site = file_record.site(other.data)
        alike = any(site) and orientation.up_axis(other) == up_axis
        if alike and origins.is_drawable(np.subtract(origin, site), radius) and storage.info(other):
            obj.matrix_world = Matrix(to_world(other) @ origins.translation(origin))
            obj.data[file_record.KEY]["site"] = site
            return f'it is far from its origin, and was lined up with "{other.name}"'
    if origins.is_drawable(origin, radius):
        obj.location = upright(up_axis)[:3, :3] @ origin
        obj.data[file_record.KEY]["site"] = origins.ZERO
        return ""
    obj.data[file_record.KEY]["site"] = origin
    return f"it is far off, so its point {origins.spelled(origin)} was put at the world's origin"


def to_site(objects: list[bpy.types.Object]) -> Floats:
    """The 4x4 matrix that takes the world back to where the first far-off capture came from."""
    for obj in objects:
        if any(site := file_record.site(obj.data)):
            return origins.translation(upright(orientation.up_axis(obj))[:3, :3] @ site)
    return np.eye(4)
