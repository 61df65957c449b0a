"""Rendering small frames with and without Octant, to prove that the picture is the same."""

import math
from collections.abc import MutableMapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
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

_Key = tuple[int, str, int]  # a frame, a view layer, and the first or the second seed
References = MutableMapping[_Key, tuple[Floats, Floats]]  # as light, and as displayed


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


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    sheet: Floats  # the worst frame: unculled, culled, difference
    hidden: list[bpy.types.Object]  # in that frame


def verify(scene: bpy.types.Scene, frame_count: int = 5, width: int = 320) -> Job[Verdict]:
    """Judge some frames with culling on, and leave the worst in an image."""
    with overridden(scene.octant, cull_render=culls_live(scene)):
        judged = yield from judge(scene, spread(scene, frame_count), width)
    found = results.of(scene)
    found.verdict, found.sheet = judged.verdict, judged.sheet
    as_image(IMAGE, judged.sheet).pack()  # or Blender would ask to save it
    return judged.verdict


def judge(
    scene: bpy.types.Scene,
    frames: list[int],
    width: int,
    references: References | None = None,
    blames: bool = True,
) -> Job[Judged]:
    """Judge frames as the scene's settings are. Without `blames`, the first failure ends it."""
    cameras.require_camera(scene)
    shots = list(product(frames, rendered_layers(scene)))
    decibels: dict[int, float] = {}
    kept: list[_Comparison] = []
    with feature.suspended(), returning_to_frame(scene), bake_watch.TRUSTED:
        for number, (frame, layer) in enumerate(shots):
            start, end = (_COMPARING * each / len(shots) for each in (number, number + 1))
            found = yield from part(_compare(frame, layer, width, references), start, end)
            decibels[frame] = min(found.decibels, decibels.get(frame, math.inf))
            kept = [max([*kept, found], key=lambda each: each.rank)]
            if found.difference.severity > 1 and not blames:
                break
        (worst,) = kept
        blamed = (yield from part(_blame(worst, width), _COMPARING, 1)) if blames else []
    verdict = Verdict(decibels, worst.frame, worst.difference, blamed)
    return Judged(verdict, worst.sheet, worst.hidden)


def render_references(
    scene: bpy.types.Scene, frames: list[int], width: int, references: References
) -> Job[None]:
    """Render ahead the unculled frames that `judge` may ask for, preparing the scene only once."""
    seeds = range(2 if small_renders.has_seed(scene) else 1)
    keys = list(product(rendered_layers(scene), frames, seeds))
    with overridden(scene.render, use_persistent_data=True), returning_to_frame(scene):
        for number, (layer, frame, seed) in enumerate(keys):
            scene.frame_set(frame)
            seeded = small_renders.another_seed(scene) if seed else nullcontext()
            with small_renders.set_up(layer, width), seeded:
                references[frame, layer.name, seed] = _unculled(scene)
            yield (number + 1) / len(keys)


def spread(scene: bpy.types.Scene, count: int) -> list[int]:
    frames = np.unique(np.linspace(scene.frame_start, scene.frame_end, count).round())
    return list(map(int, frames))


def rendered_layers(scene: bpy.types.Scene) -> list[bpy.types.ViewLayer]:
    layers = [each for each in scene.view_layers if each.use and stamps.SHADOW_LAYER not in each]
    if not layers:
        raise OctantError(f'Scene "{scene.name}" renders no view layer; tick Use for Rendering.')
    return layers


def culls_live(scene: bpy.types.Scene) -> bool:
    """A bake is checked as a farm would render it, unless render culling is on as well."""
    return scene.octant.cull_render or not bake_record.of(scene)


def _compare(
    frame: int, layer: bpy.types.ViewLayer, width: int, references: References | None
) -> Job[_Comparison]:
    scene = layer.id_data
    scene.frame_set(frame)
    look_at = partial(_look, scene, {} if references is None else references)
    with small_renders.set_up(layer, width):
        look, (full, culled) = yield from part(look_at((frame, layer.name, 0)), 0, 0.5)
        hidden, difference = blame.hidden_in_last_render(scene), differences.of([look])
        reduced = trials.reduced_in_last_render(scene)
        if difference.severity > 1 and small_renders.has_seed(scene):
            with small_renders.another_seed(scene):
                second, _ = yield from part(look_at((frame, layer.name, 1)), 0.5, 1)
            difference = differences.of([look, second])
    sheet = pictures.comparison(full, culled)
    decibels = pictures.psnr(pictures.halved(full), pictures.halved(culled))
    return _Comparison(frame, layer, difference, decibels, sheet, hidden, reduced)


def _look(scene: bpy.types.Scene, references: References, key: _Key) -> Job[tuple[Look, Look]]:
    """The frame without culling and with it: as light, and as displayed."""
    if key not in references:
        references[key] = _unculled(scene)
    full, full_displayed = references[key]
    yield 0.5
    culled, culled_displayed = small_renders.render(scene), small_renders.as_displayed(scene)
    yield 1
    return (full, culled), (full_displayed, culled_displayed)


def _unculled(scene: bpy.types.Scene) -> tuple[Floats, Floats]:
    with feature.entered(lambda each: each.unculled()):
        return small_renders.render(scene), small_renders.as_displayed(scene)


def _blame(worst: _Comparison, width: int) -> Job[list[str]]:
    if worst.difference.severity <= 1:
        return []
    worst.layer.id_data.frame_set(worst.frame)
    region = worst.difference.region if worst.difference.block_fails else Region()
    with small_renders.set_up(worst.layer, width):
        return (yield from blame.blame(worst.layer, region, worst.hidden, worst.reduced))


def as_image(name: str, picture: Floats) -> bpy.types.Image:
    height, width = picture.shape[:2]
    image = bpy.data.images.get((name, None)) or bpy.data.images.new(name, width, height)
    image.scale(width, height)
    image.pixels.foreach_set(
        np.dstack([picture, np.ones((height, width))]).astype(np.float32).ravel()
    )
    return image
