"""Rendering small frames with and without Octant, to prove that the picture is the same."""

import math
from dataclasses import dataclass
from itertools import product

import bpy
import numpy as np

from ...core import differences, pictures
from ...core.arrays import Floats
from ...core.differences import Difference, Look, Region
from ...core.errors import OctantError
from ...core.progress import Job, part
from ...core.verdict import Verdict
from ..base import feature, stamps
from ..base.temporary import overridden, returning_to_frame
from ..features.culling import bake_record, bake_watch, results
from ..features.detail import trials
from ..scene import cameras
from . import blame, small_renders

IMAGE = "Octant Verify"
_COMPARING = 0.8  # of the work; the rest is for blaming


@dataclass
class _Comparison:
    frame: int
    layer: bpy.types.ViewLayer
    difference: Difference
    decibels: float
    sheet: Floats
    hidden: list[bpy.types.Object]
    reduced: list[bpy.types.ID]

    @property
    def rank(self) -> tuple[float, float]:
        return self.difference.severity, -self.decibels


def verify(scene: bpy.types.Scene, frame_count: int = 5, width: int = 320) -> Job[Verdict]:
    """Judge some frames. The worst is left in an image: unculled, culled, difference."""
    cameras.require_camera(scene)
    frames = np.unique(np.linspace(scene.frame_start, scene.frame_end, frame_count).round())
    layers = [
        layer for layer in scene.view_layers if layer.use and stamps.SHADOW_LAYER not in layer
    ]
    if not layers:
        raise OctantError(f'Scene "{scene.name}" renders no view layer; tick Use for Rendering.')
    shots = list(product(map(int, frames), layers))
    decibels: dict[int, float] = {}
    kept: list[_Comparison] = []
    with (
        feature.suspended(),
        returning_to_frame(scene),
        bake_watch.TRUSTED,
        overridden(scene.octant, cull_render=culls_live(scene)),
    ):
        for number, (frame, layer) in enumerate(shots):
            start, end = (_COMPARING * each / len(shots) for each in (number, number + 1))
            found = yield from part(_compare(frame, layer, width), start, end)
            decibels[frame] = min(found.decibels, decibels.get(frame, math.inf))
            kept = [max([*kept, found], key=lambda each: each.rank)]
        (worst,) = kept
        blamed = yield from part(_blame(worst, width), _COMPARING, 1)
    _store(worst.sheet)
    results.of(scene).verdict = verdict = Verdict(decibels, worst.frame, worst.difference, blamed)
    return verdict


def culls_live(scene: bpy.types.Scene) -> bool:
    """A bake is checked as a farm would render it, unless render culling is on as well."""
    return scene.octant.cull_render or not bake_record.of(scene)


def _compare(frame: int, layer: bpy.types.ViewLayer, width: int) -> Job[_Comparison]:
    scene = layer.id_data
    scene.frame_set(frame)
    with small_renders.set_up(layer, width):
        look, (full, culled) = yield from part(_look(scene), 0, 0.5)
        hidden, difference = blame.hidden_in_last_render(scene), differences.of([look])
        reduced = trials.reduced_in_last_render(scene)
        if difference.severity > 1 and small_renders.has_seed(scene):
            with small_renders.another_seed(scene):
                second, _ = yield from part(_look(scene), 0.5, 1)
            difference = differences.of([look, second])
    sheet = pictures.comparison(full, culled)
    decibels = pictures.psnr(pictures.halved(full), pictures.halved(culled))
    return _Comparison(frame, layer, difference, decibels, sheet, hidden, reduced)


def _look(scene: bpy.types.Scene) -> Job[tuple[Look, Look]]:
    """The frame without culling and with it: as light, and as displayed."""
    with feature.entered(lambda each: each.unculled()):
        full, full_displayed = small_renders.render(scene), small_renders.as_displayed(scene)
    yield 0.5
    culled, culled_displayed = small_renders.render(scene), small_renders.as_displayed(scene)
    yield 1
    return (full, culled), (full_displayed, culled_displayed)


def _blame(worst: _Comparison, width: int) -> Job[list[str]]:
    if worst.difference.severity <= 1:
        return []
    worst.layer.id_data.frame_set(worst.frame)
    region = worst.difference.region if worst.difference.block_fails else Region()
    with small_renders.set_up(worst.layer, width):
        return (yield from blame.blame(worst.layer, region, worst.hidden, worst.reduced))


def _store(sheet: Floats) -> None:
    height, width = sheet.shape[:2]
    image = bpy.data.images.get(IMAGE) or bpy.data.images.new(IMAGE, width, height)
    image.scale(width, height)
    image.pixels.foreach_set(
        np.dstack([sheet, np.ones((height, width))]).astype(np.float32).ravel()
    )
    image.pack()  # or Blender would ask to save it
