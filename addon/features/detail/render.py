"""Reducing detail during a final render, frame by frame."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy

from ....core.detail.sizes import Sizes
from ....core.errors import log
from ....core.progress import Job, T
from ...base import animation
from ...base.session import Hold, State
from . import applying
from .plan import Plan, Purpose
from .planning import Planner

FULL_DETAIL = Hold()
_PATIENCE = 5  # seconds between reports of progress


@dataclass
class Results(State):
    """What the last rendered frame of each scene reduced, by session uid."""

    survives_undo = True
    counts: dict[int, dict[str, int]] = field(default_factory=dict)
    uids: dict[int, set[int]] = field(default_factory=dict)  # of the data-blocks
    exempt: set[bpy.types.ID] = field(default_factory=set)  # from the next, as a trial


@dataclass
class _Run(State):
    planner: Planner | None = None
    plan: Plan = field(default_factory=Plan)
    has_written: bool = False

    def follow(self, plan: Plan) -> None:
        applying.change(self.plan, plan, Purpose.RENDER)
        self.plan = plan


def give_back(objects: Collection[bpy.types.Object] | None = None) -> None:
    """Restore these objects, or everything."""
    run = _Run.get()
    if objects is not None and run.planner:
        objects = {*objects, *run.planner.deforming}
        run.follow(run.plan.without(objects))
        run.planner.forget(objects)
    elif run.has_written:
        run.planner, run.plan, run.has_written = None, Plan(), False
        applying.remove_all(Purpose.RENDER)


@contextmanager
def lifted() -> Iterator[None]:
    run = _Run.get()
    plan = run.plan
    run.follow(Plan())
    try:
        yield
    finally:
        run.follow(plan)


def follow_sizes(sizes: Sizes | None, depsgraph: bpy.types.Depsgraph) -> Job[None]:
    run, data = _Run.get(), bpy.data
    before = run.plan
    try:
        yield from _follow_sizes(sizes, depsgraph)
    finally:
        written = [
            *before.blocks(),
            *run.plan.blocks(),
            *(run.planner.dialled if run.planner else ()),
        ]
        if before.images != run.plan.images:
            written += [*data.materials, *data.worlds, *data.lights, *applying.shader_groups()]
        animation.replay(written)


def _follow_sizes(sizes: Sizes | None, depsgraph: bpy.types.Depsgraph) -> Job[None]:
    run, results, scene = _Run.get(), Results.get(), depsgraph.scene
    if not sizes or FULL_DETAIL:
        run.follow(Plan())
        return
    try:
        run.has_written = True
        planner = run.planner = run.planner or Planner(scene, Purpose.RENDER)
        choice = yield from _reported(planner.choose(sizes, depsgraph), "stand-ins")
        values = {key: ((0, value),) for key, value in choice.values.items()}
        levels = {obj: ((0, level),) for obj, level in choice.levels.items()}
        plan = yield from _reported(planner.plan(values, levels, choice), "smaller images")
        run.follow(plan.without(results.exempt))
    except Exception:
        give_back()  # a fault here must not cost the picture
        raise
    results.counts[scene.session_uid] = plan.counts()
    results.uids[scene.session_uid] = {each.session_uid for each in plan.blocks()}


def _reported(job: Job[T], what: str) -> Job[T]:
    """A render has no progress bar that a script can move, so a long job speaks in the log."""
    due = time.monotonic() + _PATIENCE
    try:
        while True:
            yield (done := next(job))
            if time.monotonic() > due:
                due = time.monotonic() + _PATIENCE
                log.warning("Octant: building %s, once: %.0f%%", what, 100 * done)
    except StopIteration as end:
        return end.value
    finally:
        job.close()
