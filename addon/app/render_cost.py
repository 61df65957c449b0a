"""What a frame costs to prepare: its time and peak memory at one sample, in a second Blender."""

import time
from contextlib import nullcontext

import bpy

from ...core import process_memory
from ...core.progress import Job, in_turn
from ..base import feature
from . import scene_copy, second_blender, small_renders, verify
from .scene_copy import SceneCopy

# The system's file and shader caches outlive a process, so each side counts its better run.
_CULLING = (True, False, False, True)


def compare(scene: bpy.types.Scene) -> Job[tuple[tuple[float, float], tuple[int, int]]]:
    """The seconds and the peak bytes, each with culling off and then on."""
    live = verify.culls_live(scene)
    with scene_copy.of(scene) as copy:
        runs = yield from in_turn(
            [second_blender.call(_of_copy, copy, each, each and live) for each in _CULLING]
        )
    off, on = (tuple(map(min, *each)) for each in (runs[1:3], runs[::3]))
    return (off[0], on[0]), (int(off[1]), int(on[1]))


def of_frame(scene: bpy.types.Scene, with_octant: bool) -> tuple[float, int]:
    """Render the present frame of a copy, whose settings this does not put back."""
    render = scene.render
    render.use_compositing = render.use_sequencer = False  # a compositor may write files
    scene.eevee.taa_render_samples = 1
    if render.engine == "CYCLES":
        scene.cycles.samples, scene.cycles.use_denoising = 1, False
    for layer in scene.view_layers:
        layer.samples = 0
    with nullcontext() if with_octant else feature.entered(lambda each: each.unculled()):
        start = time.perf_counter()
        small_renders.run(scene)
        return time.perf_counter() - start, process_memory.peak_bytes()


def _of_copy(copy: SceneCopy, with_octant: bool, live: bool) -> tuple[float, int]:
    scene = copy.open()
    scene.octant.cull_render = live
    return of_frame(scene, with_octant)
