"""A playblast: the scene's frames as the sorted viewport draws them, in its output format."""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import bpy

from ...core.errors import OctantError
from ...core.progress import Job, part
from ..base import feature, gpu_context
from ..base.stand_in_scene import stand_in_for
from ..base.temporary import returning_to_frame
from ..features.splats.sorted import switching
from ..features.splats.sorted.offscreen import Painter
from ..features.tiles import attribution, streaming
from ..scene import cameras, output
from ..scene.preview import preview_of


def playblast(
    view_layer: bpy.types.ViewLayer, area: bpy.types.Area | None, filepath: str
) -> Job[list[Path]]:
    """Write the frames, and return the file of each one that was written."""
    scene = view_layer.id_data
    paths = output.paths(scene, filepath)
    shots = {frame: _camera_at(scene, frame) for frame in paths}
    gpu_context.require()
    with ExitStack() as stack:
        enter = stack.enter_context
        stand_in = enter(stand_in_for(scene, gpu_context.only_in_renders()))
        stand_in.scene.camera = shots[scene.frame_start]
        credit, credits = enter(attribution.stamped(scene, stand_in.scene.render)), list[str]()
        files = output.Output(stand_in, paths, Path(enter(tempfile.TemporaryDirectory())))
        enter(feature.suspended())  # what is hidden or coarse for a viewport may be in the frame
        enter(switching.held())
        stack.callback(setattr, scene, "camera", scene.camera)  # markers change it
        enter(returning_to_frame(scene))
        preview = enter(preview_of(view_layer, area))
        painter, solid = Painter(preview), preview.space.shading.type == "SOLID"
        stack.callback(gpu_context.call, painter.close, stand_in)
        switching.switch_all(solid)
        for number, frame in enumerate(files.frames):
            yield (done := number / len(files.frames))
            scene.frame_set(frame)
            yield from part(streaming.load_for_render(scene), done, done)
            credits += attribution.rendered(scene)  # a movie is stamped only at the end
            credit(credits)
            captures = switching.switch_all(solid)  # tiles can be captures too
            view_layer.update()
            paint = partial(painter.paint, shots[frame], list(filter(preview.shows, captures)))
            stand_in.scene.camera = shots[frame]
            files.add(frame, gpu_context.call(paint, stand_in))
        yield 1
        files.finish()
    return [paths[frame] for frame in files.frames]


def _camera_at(scene: bpy.types.Scene, frame: int) -> bpy.types.Object:
    if not (camera := cameras.camera_at(scene, frame)):
        raise OctantError(f'Scene "{scene.name}" has no camera; add one and make it active.')
    if cameras.is_panoramic(camera):
        raise OctantError(
            f'A viewport cannot draw through "{camera.name}"; make it perspective or orthographic.'
        )
    return camera
