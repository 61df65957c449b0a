"""Making Blender's 3D cursor and navigation land on splats.

Blender finds a surface in a depth pass of its own, which runs no draw handler and takes every quad
for opaque. So Octant sees the event first, prepares the view, and leaves the rest to Blender's
operator. A timer finishes before the next redraw.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import bpy
import numpy as np
from mathutils import Vector

from ....core import boxes
from ....core.arrays import Floats
from ...base.handlers import run_timer
from ...base.session import State
from ...geometry import capture_proxies
from ...geometry.splats import storage
from ...geometry.splats.output_nodes import has_native_splats
from . import picking, registry, statistics
from .sorted import drawing

_SLICE = 1e-3  # of the surface's distance: how much of the scene the depth pass is left to see
_WIRE = 3  # pixels: no line of an overlay is twice as wide
_MOST_PASSED = 200  # faces that hide nothing, on one ray
_FRAME_MARGIN = 1.4  # as Blender's own
_SENSOR = 72  # millimetres, along a viewport's longer side


@dataclass
class _Afterwards(State):
    steps: list[Callable[[], None]] = field(default_factory=list)
    is_sliced: bool = False

    def close(self) -> None:
        steps, self.steps, self.is_sliced = self.steps, [], False
        for step in reversed(steps):
            step()


def finish() -> None:
    """Do what waits for Blender's operator to have run."""
    _Afterwards.get().close()


def place_cursor(context: bpy.types.Context, x: int, y: int) -> None:
    """Have the 3D cursor end on the splats at a pixel of the window, if there are any."""
    if (point := surface_at(context, x, y)) is not None:
        _afterwards(partial(setattr, context.scene.cursor, "location", point))


def pivot_on_surface(context: bpy.types.Context, x: int, y: int) -> None:
    """Have the operator that runs next find the splats at a pixel, without changing the picture.

    Where Blender finds no surface it takes the depth of the view's centre, so that is moved there.
    """
    space, view = context.space_data, context.region_data
    if _Afterwards.get().is_sliced or space.lock_object or space.lock_cursor:
        return
    if (point := surface_at(context, x, y)) is None:
        return
    back = view.view_matrix.inverted_safe().col[2].xyz.normalized()
    # Not from the matrices, which are those of the last redraw.
    nearer = (point - view.view_location).dot(back)
    view.view_location += back * nearer
    if view.view_perspective == "CAMERA":  # whose distance Blender works out, and whose clip holds
        return
    near, far = space.clip_start, space.clip_end
    _afterwards(partial(_clip, space, near, far))
    _Afterwards.get().is_sliced = True
    if view.is_perspective:
        view.view_distance -= nearer
        _clip(space, view.view_distance * (1 - _SLICE), view.view_distance * (1 + _SLICE))
    else:
        _clip(space, near, view.view_distance * _SLICE)


def frame_selected(context: bpy.types.Context) -> bool:
    """Frame the selection, unless Blender can: a capture's geometry has its sky in its bounds."""
    selected = context.selected_objects
    unsorted = [o for o in registry.objects() if o.select_get() and not o.octant.drawn_sorted]
    unsorted = [obj for obj in unsorted if picking.is_pickable(obj) and obj in selected]
    if not unsorted or context.mode != "OBJECT":
        return False
    corners = []
    for obj in selected:
        own = statistics.subject_corners(obj) if obj in unsorted else None
        matrix = np.array(obj.matrix_world)
        corners.append((obj.bound_box if own is None else own) @ matrix[:3, :3].T + matrix[:3, 3])
    return frame(context, np.vstack(corners))


def frame(context: bpy.types.Context, points: Floats) -> bool:
    """Frame (n, 3) points of the world. False if there are none, or the view is locked."""
    space, view = context.space_data, context.region_data
    if not len(points) or space.lock_object or space.lock_cursor or space.lock_camera:
        return False
    low, high = boxes.around(points).reshape(2, 3)
    sides = context.region.width, context.region.height
    span = (high - low).max() * _FRAME_MARGIN * max(sides) / min(sides)
    if view.view_perspective == "CAMERA":
        view.view_perspective = "PERSP"
    view.view_location = (low + high) / 2
    view.view_distance = max(span * space.lens / _SENSOR, 1.5 * space.clip_start)
    return True


def surface_at(context: bpy.types.Context, x: int, y: int) -> Vector | None:
    """The point of the splats at a pixel of the window, unless something else is before them."""
    space, region = context.space_data, context.region
    shown = [obj for obj in registry.objects() if _is_seen_through(obj, space)]
    ray = picking.pixel_ray(region, x, y)
    clear_until, depth = 0.0, drawing.scene_depth(region)
    # The viewport's depth spares a cast into the scene, except at an edge, a wire or the grid.
    if depth is not None and all(obj.octant.drawn_sorted for obj in shown):
        row, column = np.clip(
            (y - region.y, x - region.x), _WIRE, np.subtract(depth.shape, _WIRE + 1)
        )
        around = depth[row - _WIRE : row + _WIRE + 1, column - _WIRE : column + _WIRE + 1]
        clear_until, end = (
            ray.t_of(picking.pixel_point(region, x, y, float(each)))
            for each in (around.min(), around.max())
        )
        ray = replace(ray, end=end)
    point = picking.surface_on(shown, ray)
    if point is None or ray.t_of(np.array(point)) < clear_until:
        return point
    return None if _is_hidden(context, Vector(ray.origin), point) else point


def _is_seen_through(obj: bpy.types.Object, space: bpy.types.SpaceView3D) -> bool:
    """Whether a capture is on show as anything but chips, which are a surface as they are."""
    settings = obj.octant
    is_native = settings.output == "NATIVE" and has_native_splats()
    is_chips = settings.drawn_solid and not (settings.drawn_sorted or is_native)
    return obj.visible_get(viewport=space) and not is_chips and obj.display_type != "BOUNDS"


def _is_hidden(context: bpy.types.Context, start: Vector, point: Vector) -> bool:
    """Whether an ordinary surface lies between two points."""
    depsgraph, step = context.evaluated_depsgraph_get(), (point - start) * 1e-5
    for _ in range(_MOST_PASSED):
        left = (point - start).dot(step.normalized())
        found, place, _, _, obj, _ = context.scene.ray_cast(depsgraph, start, step, distance=left)
        if not found or left <= 0:
            break
        is_capture = storage.info(obj) or capture_proxies.capture_of(obj)
        is_elsewhere = obj.visible_get() and not obj.visible_get(viewport=context.space_data)
        if not (is_capture or is_elsewhere or obj.display_type in {"WIRE", "BOUNDS"}):
            return True
        start = place + step
    return False


def _clip(space: bpy.types.SpaceView3D, near: float, far: float) -> None:
    space.clip_start, space.clip_end = near, far


def _afterwards(step: Callable[[], None]) -> None:
    _Afterwards.get().steps.append(step)
    run_timer(finish)
