"""Rendering small frames with and without culling, to prove that the picture is the same."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import bpy
import numpy as np

from ...core import pictures
from ...core.arrays import Floats
from ...core.errors import OctantError
from ...core.progress import Job
from ..base.render_result import result_image, save_render
from ..base.temporary import overridden, returning_to_frame
from ..features.culling import bake_guard, bake_record, bake_watch, cullers, results
from ..features.instancing import rules
from ..scene import cameras

PASSING_DB = 40
IMAGE = "Octant Verify"
_SAMPLES = 16


def verify(scene: bpy.types.Scene, frame_count: int = 5, width: int = 320) -> Job[dict[int, float]]:
    """The PSNR by frame. The worst frame is left in an image: unculled, culled, difference."""
    cameras.require_camera(scene)
    frames = np.unique(np.linspace(scene.frame_start, scene.frame_end, frame_count).round())
    layers = [layer for layer in scene.view_layers if layer.use]
    if not layers:
        raise OctantError(f'Scene "{scene.name}" renders no view layer; tick Use for Rendering.')
    # A bake is checked as a farm would render it, unless render culling is on as well.
    live = scene.octant.cull_render or not bake_record.of(scene)
    decibels: dict[int, float] = {}
    worst, sheet = math.inf, None
    with cullers.PAUSED, bake_watch.TRUSTED, returning_to_frame(scene):
        for frame in map(int, frames):
            scene.frame_set(frame)
            for layer in layers:
                with bake_guard.lifted([scene]), rules.showing_all():
                    full = _render(scene, layer, width, culling=False)
                culled = _render(scene, layer, width, culling=live)
                psnr = pictures.psnr(full, culled)
                decibels[frame] = min(psnr, decibels.get(frame, math.inf))
                if psnr < worst:
                    worst, sheet = psnr, pictures.comparison(full, culled)
            yield len(decibels) / len(frames)
    if sheet is not None:
        _store(sheet)
    results.of(scene).verified_db = decibels
    return decibels


def verdict(decibels: dict[int, float]) -> tuple[bool, str]:
    frame = min(decibels, key=decibels.__getitem__)
    worst = f"{decibels[frame]:.1f} dB at frame {frame}"
    if decibels[frame] >= PASSING_DB:
        return True, f"The picture is the same: at worst {worst}"
    return (
        False,
        f"Culling changes the picture, {worst}; keep more, or set Never Cull on what is missed",
    )


def _render(
    scene: bpy.types.Scene, layer: bpy.types.ViewLayer, width: int, culling: bool
) -> Floats:
    render = scene.render
    percentage = max(round(100 * width / render.resolution_x), 1)
    min_pixels = scene.octant.min_pixels * percentage / render.resolution_percentage
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for override in (
            overridden(scene.octant, cull_render=culling, min_pixels=min_pixels),
            overridden(render, resolution_percentage=percentage, use_border=False, use_stamp=False),
            overridden(render, use_compositing=False, use_sequencer=False, dither_intensity=0),
            overridden(render, use_single_layer=False),
            overridden(
                scene.eevee, taa_render_samples=min(scene.eevee.taa_render_samples, _SAMPLES)
            ),
            *(overridden(other, use=other == layer) for other in scene.view_layers),
            *_cycles_overrides(scene),
            _own_render_slot(),
        ):
            stack.enter_context(override)
        try:
            bpy.ops.render.render(scene=scene.name)
        except RuntimeError as error:
            cause = str(error).strip().removeprefix("Error: ")
            raise OctantError(
                f'Scene "{scene.name}" did not render ({cause}); mend that first.'
            ) from None
        save_render(scene, folder / "frame.png")
        # A stereo render is two files. Halving averages out the noise of so few samples.
        return np.concatenate([pictures.halved(_pixels(path)) for path in sorted(folder.iterdir())])


def _cycles_overrides(scene: bpy.types.Scene) -> list[AbstractContextManager[None]]:
    if scene.render.engine != "CYCLES":
        return []
    samples = min(scene.cycles.samples, _SAMPLES)
    return [
        overridden(
            scene.cycles,
            samples=samples,
            use_denoising=False,
            use_adaptive_sampling=False,
            time_limit=0,
        )
    ]


@contextmanager
def _own_render_slot() -> Iterator[None]:
    """Render into a slot of our own, so that the user's last render is kept."""
    result = result_image()
    if result is None or bpy.app.background:
        yield
        return
    slots = result.render_slots
    if IMAGE not in [slot.name for slot in slots]:
        slots.new(name=IMAGE)
    with overridden(slots, active_index=[slot.name for slot in slots].index(IMAGE)):
        yield


def _pixels(path: Path) -> Floats:
    image = bpy.data.images.load(str(path))
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(image)
    return pixels[..., :3] * pixels[..., 3:]


def _store(sheet: Floats) -> None:
    height, width = sheet.shape[:2]
    image = bpy.data.images.get(IMAGE) or bpy.data.images.new(IMAGE, width, height)
    image.scale(width, height)
    image.pixels.foreach_set(
        np.dstack([sheet, np.ones((height, width))]).astype(np.float32).ravel()
    )
    image.pack()  # or Blender would ask to save it
