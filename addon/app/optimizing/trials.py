"""The trials of Optimize Shot. Each opens the copy in a second Blender."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import bpy
import diskcache
import numpy as np

from ....core.arrays import Floats
from ....core.errors import OctantError
from ....core.optimizing.costs import Cost
from ....core.optimizing.search import Check, Setup
from ....core.progress import Job
from ...features.culling import bake, bake_record
from ...features.detail import cache
from .. import render_cost, scene_copy, verify
from ..scene_copy import SceneCopy
from . import offers, record, survey

# Cycles has several of these, such as "System is out of GPU and shared host memory".
_LACK_OF_MEMORY = re.compile(r"did not render \(.*out of [\w ]*memory", re.IGNORECASE)


def surveyed(copy: SceneCopy) -> Job[survey.Survey]:
    with _opened(copy) as scene:
        return (yield from survey.survey(scene))


def timed(copy: SceneCopy, setup: Setup | None) -> tuple[Cost, bool]:
    """The cost, and whether it includes filling the detail cache, which happens only once."""
    with _opened(copy, setup) as scene:
        entries = cache.count() if scene.octant.reduce_detail else None
        cost = Cost(*render_cost.of_frame(scene, with_octant=True))
        return cost, entries is not None and cache.count() != entries


def referenced(copy: SceneCopy, frames: list[int], width: int) -> Job[None]:
    with _opened(copy) as scene, _references(copy) as references:
        yield from verify.render_references(scene, frames, width, references)


def verified(
    copy: SceneCopy, setup: Setup, frames: list[int], width: int, blames: bool
) -> Job[Check]:
    with _opened(copy, setup) as scene, _references(copy) as references:
        found = yield from verify.judge(scene, frames, width, references, blames)
        hidden = filter(record.can_mark, found.hidden)
        lacking = tuple(obj.name for obj in hidden if f'"{obj.name}"' in found.verdict.blamed)
    pictures = [
        _png(each, copy.path.with_suffix(".png")) for each in np.split(found.sheet, 3, axis=1)
    ]
    return Check(found.verdict, found.sheet, pictures, lacking)


def restructured(
    copy: SceneCopy, setup: Setup, kind: record.Mark
) -> Job[tuple[SceneCopy, offers.Taken] | None]:
    """Another copy, in which an offer is taken."""
    with _opened(copy, setup) as scene:
        if not (taken := (yield from offers.take(scene, kind))):
            return None
        scene_copy.save(path := copy.path.with_name("restructured.blend"))
    return replace(copy, path=path), taken


@contextmanager
def _opened(copy: SceneCopy, setup: Setup | None = None) -> Iterator[bpy.types.Scene]:
    scene = copy.open()
    is_active = bpy.context.scene == scene
    layer = bpy.context.view_layer if is_active else scene.view_layers[0]
    with bpy.context.temp_override(scene=scene, view_layer=layer):
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        if bake_record.of(scene):  # it would cull in every trial
            bake.clear(scene)
        record.apply(scene, setup or Setup(False, False, scene.octant.detail_error))
        try:
            yield scene
        except OctantError as error:
            if _LACK_OF_MEMORY.search(str(error)):
                raise MemoryError from None
            raise


def _references(copy: SceneCopy) -> diskcache.Cache:
    """The frames without Octant, which are the slow ones, for every later trial."""
    return diskcache.Cache(copy.path.with_name("references"), eviction_policy="none")


def _png(picture: Floats, path: Path) -> bytes:
    verify.as_image("Octant Picture", picture).save(filepath=str(path))
    return path.read_bytes()
