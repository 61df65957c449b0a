"""Starting each trial in a second Blender, and telling how far they all are."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ....core.optimizing.costs import Cost
from ....core.optimizing.search import Check, Setup
from ....core.progress import Job, part
from ...base.session import State
from ...scene import cameras
from .. import second_blender
from ..scene_copy import SceneCopy
from . import trials

_TOO_LARGE = second_blender.StoppedError, MemoryError


@dataclass
class Running(State):
    """The trial that is under way, for the sidebar."""

    stage: str = ""
    percent: int = 0

    def show(self, stage: str, percent: int) -> None:
        if (stage, percent) != (self.stage, self.percent):
            self.stage, self.percent = stage, percent
            # Redrawing the scene too would slow the trial that is being timed.
            for area in cameras.viewports():
                for region in area.regions:
                    if region.type == "UI":
                        region.tag_redraw()


@dataclass
class Pace:
    """Progress, where it is not known how many trials will follow."""

    say: Callable[[str], None]
    done: float = 0.0
    filling_seconds: float = 0.0  # what the first frames with detail spent on its cache

    def call(self, stage: str, share: float, *order: Any) -> Job[Any]:
        """Run a trial as a share of the work that is left."""
        self.say(stage)
        start, self.done = self.done, self.done + share * (1 - self.done)
        with closing(part(second_blender.call(*order), start, self.done)) as job:
            try:
                while True:
                    Running.get().show(stage, round(100 * (done := next(job))))
                    yield done
            except StopIteration as end:
                return end.value
            finally:
                Running.get().show("", 0)


@dataclass
class Runner:
    copy: SceneCopy
    frames: list[int]
    width: int
    pace: Pace
    has_references: bool = False
    offer: str = ""  # what was changed in the copy

    def time(self, setup: Setup | None) -> Job[Cost | None]:
        run = partial(
            self.pace.call,
            f"Timing {self.offer or _named(setup)}",
            0.09,
            trials.timed,
            self.copy,
            setup,
        )
        for _ in range(2):  # one crash proves nothing
            with suppress(*_TOO_LARGE):
                cost, filled_cache = yield from run()
                if filled_cache:
                    first, (cost, _) = cost, (yield from run())
                    self.pace.filling_seconds += max(first.seconds - cost.seconds, 0)
                return cost
        return None

    def verify(self, setup: Setup, blames: bool) -> Job[Check]:
        if not self.has_references:
            self.has_references, stage = True, "Rendering without Octant"
            with suppress(*_TOO_LARGE):  # it takes more memory so, and Verify can do without
                yield from self.pace.call(
                    stage, 0.35, trials.referenced, self.copy, self.frames, self.width
                )
        order = trials.verified, self.copy, setup, self.frames, self.width, blames
        return (yield from self.pace.call(f"Verifying {self.offer or _named(setup)}", 0.45, *order))


def _named(setup: Setup | None) -> str:
    if not setup:
        return "the frame as it is"
    used = ["culling"] * setup.cull + ["reduced detail"] * setup.reduce
    return " and ".join(used)
