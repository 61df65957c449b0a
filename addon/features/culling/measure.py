"""Timing playback with culling off and on."""

import time

import bpy
import gpu

from ....core.progress import Job, part
from ...base.temporary import overridden, returning_to_frame
from ...scene import cameras
from . import results, viewport


def measure(scene: bpy.types.Scene, frame_count: int = 40) -> Job[tuple[float, float]]:
    """Time a frame with culling off and on, in milliseconds, with its drawing in a window."""
    span = scene.frame_end - scene.frame_start + 1
    first = scene.frame_current - scene.frame_start
    frames = [scene.frame_start + (first + step) % span for step in range(frame_count + 1)]
    if not scene.octant.cull_viewport:
        viewport.restore(scene)  # a single cull would flatter the time without culling
    with returning_to_frame(scene):
        with overridden(scene.octant, cull_viewport=False):
            off = yield from part(_play(scene, frames), 0, 0.5)
        scene.frame_set(frames[0])
        with overridden(scene.octant, cull_viewport=True):
            on = yield from part(_play(scene, frames), 0.5, 1)
    results.of(scene).playback_ms = off, on
    return off, on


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
