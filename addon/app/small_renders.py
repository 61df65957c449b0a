"""Rendering one view layer small and quickly into arrays, leaving the scene's settings alone."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.differences import Region
from ...core.errors import OctantError
from ..base.feature import Context
from ..base.render_result import result_image, save_render
from ..base.temporary import overridden
from ..features.tiles import renders

_SLOT = "Octant Verify"
_SAMPLES, _MOST_SAMPLES = 16, 256


@contextmanager
def set_up(layer: bpy.types.ViewLayer, width: int) -> Iterator[None]:
    scene = layer.id_data
    render, eevee = scene.render, scene.eevee
    percentage = max(round(100 * width / render.resolution_x), 1)
    shrunk = percentage / render.resolution_percentage  # so that it decides as for the real frame
    pixels = {name: getattr(scene.octant, name) * shrunk for name in ("min_pixels", "detail_error")}
    with ExitStack() as stack:
        for override in (
            overridden(scene.octant, **pixels),
            overridden(render, resolution_percentage=percentage, use_border=False, use_stamp=False),
            overridden(render, use_compositing=False, use_sequencer=False, dither_intensity=0),
            overridden(render, use_single_layer=False),
            overridden(eevee, taa_render_samples=min(eevee.taa_render_samples, _SAMPLES)),
            overridden(layer, samples=min(layer.samples, _SAMPLES)),
            *(overridden(other, use=other == layer) for other in scene.view_layers),
            *_cycles_overrides(scene),
            _own_render_slot(),
        ):
            stack.enter_context(override)
        yield


def has_seed(scene: bpy.types.Scene) -> bool:
    return scene.render.engine == "CYCLES"


def another_seed(scene: bpy.types.Scene) -> Context:
    # Unlike `seed`, this changes the noise even where a driver sets the seed.
    return overridden(scene.cycles, use_animated_seed=not scene.cycles.use_animated_seed)


@contextmanager
def only(region: Region, layer: bpy.types.ViewLayer) -> Iterator[None]:
    """Spend the samples on one region. EEVEE renders it all, as its effects read the screen."""
    scene = layer.id_data
    with ExitStack() as stack:
        if scene.render.engine == "CYCLES":
            margin = 0.01  # Blender rounds a border down to whole pixels
            border = {
                "border_min_x": max(region.left - margin, 0),
                "border_max_x": min(region.right + margin, 1),
                "border_min_y": max(region.bottom - margin, 0),
                "border_max_y": min(region.top + margin, 1),
            }
            samples = int(np.clip(1 / region.area, scene.cycles.samples, _MOST_SAMPLES))
            for override in (
                overridden(scene.render, use_border=True, use_crop_to_border=False, **border),
                overridden(scene.cycles, samples=samples),
                overridden(layer, samples=0),
            ):
                stack.enter_context(override)
        yield


def run(scene: bpy.types.Scene) -> None:
    try:
        renders.render_frame(scene)
    except RuntimeError as error:
        cause = str(error).strip().removeprefix("Error: ").partition("\n")[0]
        raise OctantError(
            f'Scene "{scene.name}" did not render ({cause}); mend that first.'
        ) from None


def render(scene: bpy.types.Scene) -> Floats:
    """The exposed linear light of the frame, as (views, height, width, 4)."""
    run(scene)
    # Blender 4.5 reads a view's EXR back as layers, which have no pixels for Python.
    kind = "hdr" if scene.render.use_multiview and bpy.app.version < (5, 0) else "exr"
    light = np.nan_to_num(_saved(scene, f"frame.{kind}"), posinf=0, neginf=0)
    light[..., :3] *= 2**scene.view_settings.exposure
    return light


def as_displayed(scene: bpy.types.Scene) -> Floats:
    """The last render through the view transform, as (height, width, 3), one view over another."""
    pixels = np.concatenate(_saved(scene, "frame.png"))
    return pixels[..., :3] * pixels[..., 3:]


def _cycles_overrides(scene: bpy.types.Scene) -> list[Context]:
    if scene.render.engine != "CYCLES":
        return []
    samples = min(scene.cycles.samples, _SAMPLES)
    return [
        overridden(scene.cycles, samples=samples, time_limit=0),
        overridden(scene.cycles, use_denoising=False, use_adaptive_sampling=False),
    ]


@contextmanager
def _own_render_slot() -> Iterator[None]:
    """Render into a slot of our own, so that the user's last render is kept."""
    result = result_image()
    if result is None or bpy.app.background:
        yield
        return
    slots = result.render_slots
    if _SLOT not in [slot.name for slot in slots]:
        slots.new(name=_SLOT)
    with overridden(slots, active_index=[slot.name for slot in slots].index(_SLOT)):
        yield


def _saved(scene: bpy.types.Scene, name: str) -> Floats:
    """Python can read a render only from files. A stereo render is two."""
    with tempfile.TemporaryDirectory() as folder:
        save_render(scene, Path(folder, name), exact=True)
        return np.stack([pixels_of(path) for path in sorted(Path(folder).iterdir())])


def pixels_of(path: Path) -> Floats:
    image = bpy.data.images.load(str(path))
    try:
        pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        return pixels
    finally:
        bpy.data.images.remove(image)
