"""Ways to choose a capture's splats. Each gives a mask of rows, for `apply`."""

from collections.abc import Callable

import bpy
import numpy as np

from .....core.arrays import Floats, Mask
from .....core.errors import OctantError
from .....core.parallel import in_background
from .....core.progress import Job, finish, part
from .....core.splats import anchors
from .....core.splats.crops import stretch_of
from .....core.splats.model import Splats
from .....core.splats.selecting import floaters, front, inside, islands, strokes, visibility
from ....scene import cameras, evaluation, render_views
from .. import cropping
from .target import Target

Screen = tuple[Floats, tuple[int, int]]  # the matrix from the world to clip space, and the pixels
_SHOT_MARGIN = 0.05  # of the frame, for motion blur, depth of field and the pixel filter


def apply(target: Target, chosen: Mask, mode: str) -> int:
    """Combine shown splats with the selection, by Blender's modes. Gives how many are selected."""
    if mode != "SET":
        before = target.selected()
        chosen = {"ADD": np.logical_or, "SUB": np.greater, "AND": np.logical_and}[mode](
            before, chosen
        )
    target.select(chosen)
    return int(np.count_nonzero(chosen))


def everything(target: Target, action: str) -> Mask:
    selected = target.selected()
    if action == "DESELECT" or (action == "TOGGLE" and selected.any()):
        return np.zeros_like(selected)
    return target.shown(~selected if action == "INVERT" else None)


def screen_of(context: bpy.types.Context) -> Screen:
    """The viewport that an operator was called in, or else the scene's camera."""
    if (region := context.region) and context.region_data and not bpy.app.background:
        return np.array(context.region_data.perspective_matrix), (region.width, region.height)
    cameras.require_camera(context.scene)
    return _through(context.scene.camera, context.scene, context.evaluated_depsgraph_get())


def under_stroke(target: Target, screen: Screen, covered: Mask) -> Mask:
    return target.shown(strokes.under(covered, target.centres, screen[0] @ target.to_world))


def in_sphere(target: Target, centre: Floats, radius: float) -> Mask:
    matrix = target.to_world[:3].copy()
    matrix[:, 3] -= centre
    steps = target.centres @ matrix[:, :3].T.astype(np.float32)
    steps += matrix[:, 3].astype(np.float32)
    return target.shown(np.einsum("ij,ij->i", steps, steps) <= radius**2)


def on_surface(target: Target, screen: Screen, chosen: Mask) -> Mask:
    """Those of the chosen that nothing hides."""
    to_clip, size = screen
    rows, chosen = np.flatnonzero(chosen), chosen.copy()
    centres = target.centres.take(rows, axis=0)
    chosen[rows] = strokes.under(np.ones((1, 1), bool), centres, to_clip @ target.to_world)
    if not chosen.any():
        return chosen
    reach = target.reach()
    near = strokes.around(target.centres, reach, np.flatnonzero(chosen), to_clip @ target.to_world)
    rows = np.flatnonzero(target.shown(near))
    splats = finish(target.splats(rows))
    chosen[rows] = front.on_surface(splats, to_clip @ target.own_to_world, size, chosen[rows])
    return chosen


def by_colour(target: Target, colour: Floats, tolerance: float) -> Job[Mask]:
    wanted = colour.astype(np.float32)[:, None]
    return _where(target, lambda s: np.abs(s.colour.clip(0, 1) - wanted).max(axis=0) <= tolerance)


def by_size(target: Target, least: float, most: float) -> Job[Mask]:
    """By the largest radius, in the world. A `most` of 0 is no limit."""

    def test(splats: Splats) -> Mask:
        size = np.exp(splats.log_scale.max(axis=0)) * stretch_of(target.own_to_world)
        return (size >= least) & (size <= (most or np.inf))

    return _where(target, test)


def by_opacity(target: Target, least: float, most: float) -> Job[Mask]:
    return _where(target, lambda splats: (splats.opacity >= least) & (splats.opacity <= most))


def inside_of(target: Target, shapes: list[bpy.types.Object]) -> Job[Mask]:
    if not shapes:
        raise OctantError("No mesh is selected; select a closed mesh, and then the capture.")
    found = np.zeros(len(target.table), bool)
    for shape in shapes:
        matrix = np.linalg.solve(target.to_world, np.array(shape.matrix_world))
        corners = cropping.closed_triangles(shape) @ matrix[:3, :3].T + matrix[:3, 3]
        found |= yield from in_background(inside.of_mesh(target.centres.T, corners))
    return target.shown(found)


def linked(target: Target, reach: float) -> Job[Mask]:
    seeds = target.required_selection()[target.shown()]
    return _found(target, lambda splats: islands.connected(splats, seeds, reach))


def floating(target: Target, sensitivity: float) -> Job[Mask]:
    return _found(target, lambda splats: floaters.find(splats, sensitivity))


def unseen(target: Target, scene: bpy.types.Scene, frames: list[int]) -> Job[Mask]:
    """The splats that the scene's cameras show on none of the frames."""
    cameras.require_camera(scene)
    by_frame = {f: render_views.cameras_with(cameras.camera_at(scene, f), scene) for f in frames}
    used, views = {each for its in by_frame.values() for each in its}, []
    if not used:
        raise OctantError("The frame range is empty; set its end at or after its start.")
    applied, wider = anchors.widened(target.table.applied), 1 + 2 * _SHOT_MARGIN
    with evaluation.at_other_frames([*used, target.obj], scene) as at:
        for frame, its in by_frame.items():
            to_world = np.array(target.obj.evaluated_get(depsgraph := at(frame)).matrix_world)
            for to_clip, (width, height) in (_through(each, scene, depsgraph) for each in its):
                to_clip[:2] /= wider
                views.append(
                    (to_clip @ to_world @ applied, (int(width * wider), int(height * wider)))
                )
    seen = yield from _found(target, lambda splats: visibility.ever_seen(splats, views))
    return target.shown(~seen)


def _through(
    camera: bpy.types.Object, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph
) -> Screen:
    if cameras.is_panoramic(camera):
        raise OctantError(
            f'"{camera.name}" is panoramic; use a perspective or orthographic camera.'
        )
    view = cameras.camera_view(camera, scene, depsgraph)
    return cameras.window_matrix(camera, scene, depsgraph) @ np.linalg.inv(view.to_world), view.size


def _where(target: Target, test: Callable[[Splats], Mask]) -> Job[Mask]:
    chosen = target.shown()
    chosen[chosen] = test((yield from target.splats(np.flatnonzero(chosen))))
    return chosen


def _found(target: Target, find: Callable[[Splats], Job[Mask]]) -> Job[Mask]:
    chosen = target.shown()
    splats = yield from part(target.splats(np.flatnonzero(chosen)), 0, 0.15)
    chosen[chosen] = yield from part(in_background(find(splats)), 0.15, 1)
    return chosen
