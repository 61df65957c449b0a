"""Naming the objects or detail that a faulty part of the picture lacks, by putting them back."""

from contextlib import ExitStack

import bpy
import numpy as np

from ...core import bisection
from ...core.arrays import Floats
from ...core.differences import Region
from ...core.progress import Job
from ...core.reasons import is_culled
from ...core.verdict import DETAIL
from ..base import feature, visibility
from ..features.culling import bake_guard, results
from ..features.detail import trials
from ..geometry.hidden_cells import CULLERS, RENDER
from . import small_renders

_MOST_TRIALS = 20  # renders; enough to single out one of a million objects
_LEAST_CHANGE = 0.001  # of white; where all suspects together change less, none is to blame


def hidden_in_last_render(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The objects that the bake or render culling kept out of the frame just rendered."""
    baked = (each for each in bake_guard.baked_in(scene) if "hide_render" in each.flags)
    uids = {each.obj.session_uid for each in baked if each.is_hidden_at(scene.frame_float)}
    if scene.octant.cull_render and (last := results.of(scene).render):
        uids.update(last.uids[is_culled(last.reasons)].tolist())
    return [obj for obj in bpy.data.objects if obj.session_uid in uids]


def blame(
    layer: bpy.types.ViewLayer,
    region: Region,
    hidden: list[bpy.types.Object],
    reduced: list[bpy.types.ID],
) -> Job[list[str]]:
    """What the region lacks, worst first. It may be seen directly, or by its effect on light."""
    scene = layer.id_data
    scatters = [obj for obj in layer.objects if CULLERS.on(obj) and RENDER.get(CULLERS.on(obj))]
    names = [f'{DETAIL} "{each.name}"' for each in reduced]
    names += [f'culled instances of "{obj.name}"' for obj in scatters]
    names += [f'"{obj.name}"' for obj in hidden]
    if not names:
        return []

    def colour(put_back: int) -> Floats:
        with ExitStack() as undo:
            if put_back < len(reduced) + len(scatters):
                # Only culling itself can leave out a scatter's instances.
                undo.enter_context(trials.in_full(reduced[:put_back]))
                for obj in scatters[: max(put_back - len(reduced), 0)]:
                    undo.enter_context(RENDER.overridden(CULLERS.on(obj), False))
            else:
                undo.enter_context(feature.entered(lambda each: each.unculled()))
                undo.enter_context(small_renders.only(region, layer))
                still_out = hidden[put_back - len(reduced) - len(scatters) :]
                undo.callback(visibility.set_recorded, "hide_render", [], still_out)
                visibility.set_recorded("hide_render", still_out, [])
            return region.colour_in(small_renders.render(scene))

    faulty = colour(0)
    yield 0
    fault = colour(len(names)) - faulty
    yield 0
    if np.abs(fault).max() < _LEAST_CHANGE:
        return []

    def mended(put_back: int) -> float:
        return float((colour(put_back) - faulty) @ fault / (fault @ fault))

    found = yield from bisection.culprits(len(names), mended, _MOST_TRIALS)
    if not found and reduced and mended(len(reduced)) > 0.5:
        return [f"{DETAIL} many things"]
    return [names[each] for each in found]
