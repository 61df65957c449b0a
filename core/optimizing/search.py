"""Finding the cheapest setup of a scene that keeps its picture."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

from ..arrays import Floats
from ..progress import Job
from ..verdict import Verdict
from .costs import Cost

_FINEST = 4  # times finer than the scene's own error


@dataclass(frozen=True, order=True)
class Setup:
    """The settings that Optimize Shot may change."""

    cull: bool
    reduce: bool
    error: float
    spared: tuple[str, ...] = ()  # the objects that it marks Never Cull


@dataclass(frozen=True)
class Check:
    verdict: Verdict
    sheet: Floats  # the worst frame without Octant, with it, and their difference
    pictures: list[bytes]  # the same three, as PNG files
    lacking: tuple[str, ...]  # the culled objects that are to blame, and can be marked


class Trials(Protocol):
    def time(self, setup: Setup | None) -> Job[Cost | None]:
        """What the frame costs, or None if it stops Blender. No setup has both steps off."""

    def verify(self, setup: Setup, blames: bool) -> Job[Check]: ...


@dataclass
class Search:
    """It only adds to `own`, the user's settings."""

    trials: Trials
    own: Setup
    can_reduce: bool
    costs: dict[Setup | None, Cost | None] = field(default_factory=dict)
    checks: dict[Setup, Check] = field(default_factory=dict)

    @property
    def before(self) -> Cost | None:
        return self.costs[None]

    @property
    def plain(self) -> list[Setup]:
        """Both steps together, then each alone."""
        switches = [(True, True), (True, False), (False, True)]
        return [
            Setup(cull, reduce, self.own.error)
            for cull, reduce in switches
            if self.can_reduce or not reduce
        ]

    def run(self) -> Job[Setup | None]:
        """Gives the setup to use, or None if none both pays and keeps the picture."""
        # The plain frame comes last, so that it gains most from the system's caches.
        for each in (*self.plain, None):
            self.costs[each] = yield from self.trials.time(each)
        yield from self._time_close_calls_again()
        pool = yield from self._paying(self.plain)
        while pool:
            pool.remove(setup := self._best(pool))
            if not self.before or (yield from self._passes(setup)):  # or nothing can be compared
                return setup
            pool = yield from self._after_failure(setup, pool)
        if self.before and (self.own.cull or self.own.reduce) and not self.checks:
            yield from self._passes(self.own)  # the user should hear if theirs spoil the picture
        return None

    def time_again(self, setup: Setup | None) -> Job[Cost | None]:
        """The better of two runs counts."""
        if (again := (yield from self.trials.time(setup))) and (first := self.costs[setup]):
            self.costs[setup] = first.best(again)
        return self.costs[setup]

    def _after_failure(self, setup: Setup, pool: list[Setup]) -> Job[list[Setup]]:
        """What is left to try. Detail is suspected first, as culling is seldom at fault."""
        culling = replace(setup, reduce=False, error=self.own.error)
        is_first = setup.reduce and setup.error == self.own.error
        if setup.cull and not is_first and not (yield from self._passes(culling)):
            spoilt = {replace(setup, error=self.own.error), culling, *pool}
            if not setup.spared and (lacking := self.checks[culling].lacking):
                mended = [replace(each, spared=lacking) for each in spoilt if each.cull]
            else:
                mended = [replace(each, cull=False, spared=()) for each in spoilt if each.reduce]
            return (yield from self._paying(set(mended)))
        others = [each for each in pool if not (setup.reduce and each.reduce)]
        if setup.reduce and setup.error * _FINEST > self.own.error:
            others += yield from self._paying([replace(setup, error=setup.error / 2)])
        return others

    def _time_close_calls_again(self) -> Job[None]:
        before = self.before
        close = [
            each
            for each in self.plain
            if before and (cost := self.costs[each])
            # An early trial that seems slower may have been compiling kernels.
            if cost.may_differ_by_chance_from(before) or before.is_faster_than(cost)
        ]
        for each in (*close, None) if close else ():
            yield from self.time_again(each)

    def _keeps_own(self, setup: Setup) -> bool:
        return setup.cull >= self.own.cull and setup.reduce >= (self.own.reduce and self.can_reduce)

    def _pays(self, setup: Setup) -> bool:
        return bool((cost := self.costs[setup]) and cost.pays_against(self.before))

    def _paying(self, setups: Iterable[Setup]) -> Job[list[Setup]]:
        listed = sorted(filter(self._keeps_own, setups))
        for each in listed:
            if each not in self.costs:
                self.costs[each] = yield from self.trials.time(each)
        return list(filter(self._pays, listed))

    def _best(self, pool: list[Setup]) -> Setup:
        """A setup must pay against a safer one: culling is safest, and both steps least so."""
        best, *riskier = sorted(pool, key=lambda each: (each.reduce, each.cull))
        for each in riskier:
            if (cost := self.costs[each]) and cost.pays_against(self.costs[best]):
                best = each
        return best

    def _passes(self, setup: Setup) -> Job[bool]:
        if setup not in self.checks:
            # Too little detail is mended by a smaller error, which needs no culprit.
            blames = not (setup.reduce or setup.spared)
            self.checks[setup] = yield from self.trials.verify(setup, blames)
        return self.checks[setup].verdict.passed
