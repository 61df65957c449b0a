"""The render that `render_cost` starts in another Blender, which may change its copy at will."""

import json
import os
import time
from contextlib import nullcontext
from pathlib import Path

import bpy

from ...core import process_memory
from ..base import feature
from ..features.tiles import renders, roots


def main(
    *,
    copy: str,
    answer: str,
    scene_name: str,
    folder: str,
    scripts: bool,
    online: bool,
    culling: bool,
    live: bool,
) -> None:
    """Write the seconds and peak bytes to `answer`, or else why the frame did not render."""
    found: object
    try:
        if not bpy.app.online_access_override:
            bpy.context.preferences.system.use_online_access = online
        bpy.ops.wm.open_mainfile(filepath=copy, load_ui=False, use_scripts=scripts)
        scene = bpy.data.scenes[scene_name]
        _set_up(scene, folder)
        scene.octant.cull_render = live
        with nullcontext() if culling else feature.entered(lambda each: each.unculled()):
            start = time.perf_counter()
            renders.render_frame(scene)
            found = time.perf_counter() - start, process_memory.peak_bytes()
    except Exception as error:
        found = str(error).strip().removeprefix("Error: ").partition("\n")[0]
    Path(answer).write_text(json.dumps(found))
    os._exit(0)  # freeing a large scene takes long


def _set_up(scene: bpy.types.Scene, folder: str) -> None:
    render = scene.render
    render.use_compositing = render.use_sequencer = False  # a compositor may write files
    scene.eevee.taa_render_samples = 1
    if render.engine == "CYCLES":
        scene.cycles.samples, scene.cycles.use_denoising = 1, False
    for layer in scene.view_layers:
        layer.samples = 0
    # Saving the copy elsewhere has mended all relative paths but these.
    for root in roots.in_scene(scene):
        if not root.library and (source := roots.source_of(root)).startswith("//"):
            roots.set_source(root, bpy.path.abspath(source, start=folder))
