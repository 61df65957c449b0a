"""Timing playback and a render with culling off and on."""

import time

import bpy
import gpu

from ...core.progress import Job, part
from ..base import feature
from ..base.temporary import overridden, returning_to_frame
from ..features.culling import results, viewport
from ..features.instancing.bypass import bypassed
from ..scene import cameras
from . import render_cost


def measure(scene: bpy.types.Scene, frame_count: int, render: bool) -> Job[results.Results]:
    """Time playback, with its drawing in a window, and then a render if that is asked for."""
    if render:
        cameras.require_camera(scene)
    playing = 0.3 if render else 1  # of the work
    span = scene.frame_end - scene.frame_start + 1
    first = scene.frame_current - scene.frame_start
    frames = [scene.frame_start + (first + step) % span for step in range(frame_count + 1)]
    if not scene.octant.cull_viewport:
        viewport.restore(scene)  # switching live culling off would end a single cull anyway
    with returning_to_frame(scene):
        with feature.entered(lambda each: each.unculled()), bypassed():
            off = yield from part(_play(scene, frames), 0, playing / 2)
        scene.frame_set(frames[0])
        with overridden(scene.octant, cull_viewport=True):
            on = yield from part(_play(scene, frames), playing / 2, playing)
    found = results.of(scene)
    found.playback_ms, found.render_seconds, found.render_bytes = (off, on), None, None
    if render:
        costs = yield from part(render_cost.compare(scene), playing, 1)
        found.render_seconds, found.render_bytes = costs
    return found


def _play(scene: bpy.types.Scene, frames: list[int]) -> Job[float]:
    seconds = []
    for frame in frames:
        start = time.perf_counter()
        scene.frame_set(frame)
        _draw(scene)
        seconds.append(time.perf_counter() - start)
        yield len(seconds) / len(frames)
    return 1000 * sum(seconds[1:]) / (len(frames) - 1)  # the first frame only warms up


def _draw(scene: bpy.types.Scene) -> None:
    view_layer = bpy.context.view_layer
    if area := next(cameras.viewports(view_layer), None):
        space, region = area.spaces.active, next(r for r in area.regions if r.type == "WINDOW")
        target = gpu.types.GPUOffScreen(region.width, region.height)
        view = region.data
        target.draw_view3d(scene, view_layer, space, region, view.view_matrix, view.window_matrix)
        with target.bind():
            gpu.state.active_framebuffer_get().read_color(
                0, 0, 1, 1, 4, 0, "UBYTE"
            )  # waits for the GPU
        target.free()
