"""Writing each frame's detail into the file, for a farm that has no Octant."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np

from ....core.detail.sizes import Sizes
from ....core.progress import Job
from ...base import stamps
from ...base.feature import FarmPlan
from ...base.session import State
from ...scene import bounds, links, method
from . import applying
from .plan import Plan, Purpose, Steps
from .planning import Choice, Planner
from .subjects import never_reduce, nodes_of
from .values import BEFORE_ALL

RECORD = "octant_detail_v4"  # on a prepared scene: the settings that it was prepared for


@dataclass
class _Lifted(State):
    plan: Plan | None = None  # an undo brings it back into the file, and drops this


@contextmanager
def lifted() -> Iterator[None]:
    """The file with its own detail, as before Prepare."""
    if (state := _Lifted.get()).plan is not None:
        yield
        return
    state.plan = applying.in_file(Purpose.FARM)
    applying.change(state.plan, Plan(), Purpose.FARM)
    try:
        yield
    finally:
        plan, _Lifted.get().plan = _Lifted.get().plan, None
        applying.change(Plan(), plan or Plan(), Purpose.FARM)


def outdated_by(scene: bpy.types.Scene) -> str:
    """Why a farm would get other detail than the scene now asks for. The bake tells the rest."""
    if RECORD not in scene or scene[RECORD] == _settings(scene):
        return ""
    return "The resolution or a detail setting has changed since Prepare"


def _settings(scene: bpy.types.Scene) -> str:
    render, own = scene.render, scene.octant
    exempt = [sum(map(never_reduce, each)) for each in (bpy.data.objects, bpy.data.collections)]
    size = render.resolution_x, render.resolution_y, render.resolution_percentage
    return json.dumps([*size, own.reduce_detail, own.detail_error, *exempt])


def clear(scene: bpy.types.Scene) -> None:
    scene.pop(RECORD, None)
    remove_strays()


def remove_strays() -> None:
    """Remove what no prepared scene shows, such as came with an appended or a linked object."""
    with lifted():
        _drop_strays()
    applying.remove_parts(Purpose.FARM)


def _drop_strays() -> None:
    if (plan := _Lifted.get().plan) and (blocks := plan.blocks()):
        kept = _shown_by(each for each in bpy.data.scenes if RECORD in each)
        strays = {b for b in blocks if b.library or b.override_library or b not in kept}
        _Lifted.get().plan = plan.without(strays)


def _shown_by(scenes: Iterable[bpy.types.Scene]) -> set[bpy.types.ID]:
    """Their objects, with the data and images of those, and their worlds."""
    scenes = list(scenes)
    objects = links.with_members(obj for scene in scenes for obj in scene.objects)
    materials = {material for obj in objects for material in bounds.slot_materials(obj)}
    images = {getattr(node, "image", None) for each in materials for node in nodes_of(each)}
    images |= {each.get(stamps.ORIGINAL_IMAGE) for each in images if each}
    return {*objects, *(o.data for o in objects), *images, *(s.world for s in scenes)} - {None}


def prepare(plan: FarmPlan) -> Job[None] | None:
    plan.cleanup.callback(applying.remove_parts, Purpose.FARM)
    plan.cleanup.enter_context(lifted())
    plan.commits += _drop_strays, lambda: plan.scene.pop(RECORD, None)
    if not plan.scene.octant.reduce_detail:
        return None
    if not method.is_measured(plan.scene):
        plan.notes.append("Detail was not reduced, as that needs the Measured method.")
        return None
    survey = _Survey(plan)
    plan.followers.append(survey.follow)
    return survey.finish()


class _Survey:
    def __init__(self, farm: FarmPlan) -> None:
        self._farm, self._needs = farm, Choice()
        self._planner, self._unknown = Planner(farm.scene, Purpose.FARM), False
        self._values: dict[tuple[bpy.types.ID, str], dict[int, int]] = defaultdict(dict)
        self._levels: dict[bpy.types.Object, dict[int, int]] = defaultdict(dict)

    def follow(self, sizes: Sizes | None, depsgraph: bpy.types.Depsgraph) -> Job[None]:
        if not sizes:
            self._unknown = True
            return
        frame, needs = depsgraph.scene.frame_current, self._needs
        self._planner.forget(self._planner.changing)
        choice = yield from self._planner.choose(sizes, depsgraph)
        needs.own |= choice.own
        for key, value in choice.values.items():
            both = value, self._values[key].get(frame, value)
            self._values[key][frame] = needs.own[key] if needs.own[key] in both else max(both)
        for obj, level in choice.levels.items():
            self._levels[obj][frame] = max(level, self._levels[obj].get(frame, 0))
        for obj, allowed in choice.allowed.items():
            needs.allowed[obj] = np.minimum(allowed, needs.allowed.get(obj, np.inf))
        for image, width in choice.widths.items():
            needs.widths[image] = max(width, needs.widths.get(image, 0))

    def finish(self) -> Job[None]:
        farm, needs = self._farm, self._needs
        if self._unknown:
            farm.notes.append(
                "Detail was not reduced, as lines are drawn or a frame has no camera."
            )
            return
        if not self._is_whole() and (needs.allowed or needs.widths):
            farm.notes.append("Scatters and images are reduced only for the scene's whole range.")
            needs.allowed, needs.widths = {}, {}
        left = self._not_ours(
            {block for block, _ in self._values} | {*self._levels, *needs.allowed}
        )
        needs.allowed = {obj: each for obj, each in needs.allowed.items() if obj not in left}
        values = {
            k: self._steps(v, needs.own[k]) for k, v in self._values.items() if k[0] not in left
        }
        levels = {
            obj: self._steps(each, self._planner.top(obj))
            for obj, each in self._levels.items()
            if obj not in left
        }
        plan = yield from self._planner.plan(values, levels, needs)

        def commit() -> None:
            applying.change(Plan(), plan, Purpose.FARM)
            farm.scene[RECORD] = _settings(farm.scene)
            counts = ", ".join(f"{count:,} {kind}" for kind, count in plan.counts().items())
            farm.done.append(f"reduced {counts or 'nothing'}")
            if left:
                names = f'"{min(each.name for each in left)}"' + f" and {len(left) - 1:,} more" * (
                    len(left) > 1
                )
                farm.notes.append(
                    f"Full detail stays in {names}: linked, an asset, or in another scene."
                )

        farm.commits.insert(0, commit)  # last, or a bake would take its drivers for the user's

    def _not_ours(self, blocks: set[bpy.types.ID]) -> set[bpy.types.ID]:
        """Those that a farm's file cannot change, or that another shot shows too."""
        assets = set(links.in_assets().tolist())
        shared = links.with_members(obj for obj in bpy.data.objects if obj.session_uid in assets)
        shared |= {obj.data for obj in shared}
        shared |= _shown_by(each for each in bpy.data.scenes if each != self._farm.scene)
        return {each for each in blocks if each.library or each.override_library or each in shared}

    def _is_whole(self) -> bool:
        frames, scene = self._farm.frames, self._farm.scene
        return frames.start <= scene.frame_start and frames.stop > scene.frame_end

    def _steps(self, by_frame: dict[int, int], own: int) -> Steps:
        """On a frame that does not need a thing, any value will do. Outside the range, its own."""
        frames, scene = self._farm.frames, self._farm.scene
        whole = self._is_whole()
        if scene.render.use_motion_blur and scene.render.motion_blur_shutter >= 1:
            # The shutters of two frames meet, so nothing may change between them.
            most = own if own in by_frame.values() or not whole else max(by_frame.values())
            return ((BEFORE_ALL, most),)
        steps = [(BEFORE_ALL if whole else frames.start, next(iter(by_frame.values())))]
        for frame, value in [*by_frame.items(), *[(frames.stop, own)] * (not whole)]:
            if value != steps[-1][1]:
                steps.append((frame, value))
        return tuple(steps)
