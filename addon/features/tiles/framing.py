"""Looking at a tileset, and moving its origin."""

import bpy
import numpy as np

from ....core.errors import OctantError
from ....core.progress import finish
from ....core.tiles import geodesy
from . import origin, registry
from .stream import Stream


def _stream_of(root: bpy.types.Object, scene: bpy.types.Scene) -> Stream:
    registry.refresh_if_edited()
    if not (tileset := registry.of(root)):
        raise OctantError(f'"{root.name}" is frozen; unfreeze it first.')
    return finish(tileset.opened(scene))


def show_in_viewport(
    root: bpy.types.Object, scene: bpy.types.Scene, space: bpy.types.SpaceView3D
) -> None:
    centre, radius = _stream_of(root, scene).bounds()
    view = space.region_3d
    view.view_location, view.view_distance = centre, 2.5 * radius
    if view.view_perspective == "CAMERA":
        view.view_perspective = "PERSP"
    space.clip_end = max(space.clip_end, 8 * radius)
    space.clip_start = max(space.clip_start, space.clip_end / 1e5)  # or surfaces would flicker


def move_origin_to_cursor(root: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Make the place under the 3D cursor the origin. The cursor moves with that place."""
    stream = _stream_of(root, scene)
    if not stream.is_on_earth or not root.matrix_world.determinant():
        raise OctantError(f'"{root.name}" has no place on Earth; move its root object instead.')
    place = geodesy.moved(np.array(scene.cursor.location), np.linalg.inv(stream.to_world(root)))
    origin.store(scene, geodesy.Origin.at(place))
    scene.cursor.location = root.matrix_world.translation
