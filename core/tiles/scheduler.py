"""Moving tiles through their states. The network, Blender and the clock are passed in."""

import math
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Protocol

from . import planning, selection
from .memory import Memory
from .planning import Plan, Urgency
from .selection import Rules, Survey, Swap, Viewer
from .tile import Tile, TileState

_REST = 4  # times as long as a plan took, before arrivals alone bring on the next


@dataclass
class Decoded:
    parts: list[Any] = field(default_factory=list)
    children: list[Tile] = field(default_factory=list)  # from an external tileset or a subtree
    costs: dict[Hashable, int] = field(default_factory=dict)
    credits: frozenset[str] = frozenset()


class Loader(Protocol):
    def load(self, tile: Tile, cancelled: Event) -> Future[Decoded]:
        """Start on a tile. Its future is running once it is fetched."""

    def receive(self, seconds: float) -> None:
        """Finish the futures of what has arrived."""


class TileStore(Protocol):
    def commit(self, tile: Tile, decoded: Decoded) -> None: ...

    def seconds_to_show(self, tile: Tile) -> float: ...

    def show(self, coming: Sequence[Tile], going: Sequence[Tile]) -> None: ...

    def evict(self, tiles: Sequence[Tile]) -> None: ...


@dataclass(frozen=True)
class Limits:
    memory: float = 2**30  # bytes
    fetches: int = 8
    commits: int = 8  # for each tick, and half as many evictions
    seconds: float = 0.006  # for each tick
    replan: float = 0.08  # seconds between plans, or planning would leave no time to commit
    grace: float = 2.0  # seconds that an unwanted tile is safe from eviction


@dataclass
class _Request:
    tile: Tile
    future: Future[Decoded]
    cancelled: Event

    @property
    def is_fetched(self) -> bool:
        return self.future.running() or self.future.done()


class Scheduler:
    def __init__(
        self,
        root: Tile,
        loader: Loader,
        store: TileStore,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.root, self._loader, self._store, self._clock = root, loader, store, clock
        self.plan, self.memory = Plan(), Memory()
        self.shown: list[Tile] = []
        self.changes = 0  # grows whenever there is something new to tell
        self.failed: dict[Tile, None] = {}
        self._queued: list[Tile] = []  # most urgent first
        self._requests: list[_Request] = []  # a cancelled one keeps its thread until it ends
        self._evicting: dict[Tile, None] = {}
        self._swaps: list[Swap] = []  # those still to make, the most urgent first
        self._swaps_are_stale, self._swapped_for = False, self.plan
        self._ahead: Survey | None = None  # made for the next plan
        self._refined: set[Tile] = set()
        self._planned_for: object = None  # None once the plan is out of date
        self._planned_at = -math.inf
        self._last_wish: object = None
        self._rests_until = -math.inf

    @property
    def pending(self) -> int:
        """How many tiles the views still wait for."""
        queued = bisect_left(self._queued, Urgency.AHEAD, key=self.plan.wanted.__getitem__)
        started = (r.tile for r in self._requests if not r.cancelled.is_set())
        unshown = sum(len(swap.coming) for swap in self._swaps)
        return queued + unshown + sum(tile in self.plan.needed for tile in started)

    @property
    def is_settled(self) -> bool:
        has_work = self.pending or self._evicting or self._swaps or self._swaps_are_stale
        return self._planned_for is not None and not has_work

    @property
    def is_idle(self) -> bool:
        return self.is_settled and not (self._queued or self._requests)

    @property
    def lacking(self) -> list[Tile]:
        """The failed tiles that the present views need, and that finer ones do not replace."""
        found, needed = self.plan.found, self.plan.needed

        def is_replaced(tile: Tile) -> bool:
            finer = [child for child in tile.children if child in found]
            gives_way = tile.state is TileState.FAILED and not tile.additive
            return gives_way and bool(finer) and found[tile].refined and needed.issuperset(finer)

        return [tile for tile in self.failed if tile in needed and not is_replaced(tile)]

    @property
    def is_waiting(self) -> bool:
        """Whether nothing can be done before the loader delivers."""
        return bool(self._requests) and not any(r.future.done() for r in self._requests)

    def counts(self) -> Counter[TileState]:
        tiles = {*self._awaited(), *self.memory.tiles, *self._evicting, *self.failed}
        return Counter(t.state for t in tiles if t.draws or not t.is_resident)

    def tick(
        self, viewers: Sequence[Viewer], rules: Rules, limits: Limits, ahead: Sequence[Viewer] = ()
    ) -> None:
        """Take the steps that fit the time: surveying ahead, planning, committing, swapping."""
        start = self._clock()
        deadline = start + limits.seconds

        def has_time() -> bool:
            """Whether to begin another step. Each can take most of a tick."""
            return not (limits.replan and has_worked) or self._clock() < start + limits.seconds / 4

        wish = [v.key for v in viewers], [v.key for v in ahead], rules, limits.memory
        if wish != self._planned_for:
            self._planned_for = None
        # Planning and showing walk the whole tree. Doing so for each arrival takes quadratic time.
        rests = bool(self._queued) and start < self._rests_until and wish == self._last_wish
        is_due = self._swapped_for is self.plan and start >= self._planned_at + limits.replan
        has_worked = False
        if is_due and not (rests or self._planned_for):
            if has_worked := bool(ahead) and self._ahead is None:
                self._ahead = selection.survey(self.root, ahead, rules, self._refined)
            if has_time():
                self._replan(viewers, self._ahead if ahead and self._ahead else {}, rules, limits)
                self._planned_for, self._planned_at, self._last_wish = wish, self._clock(), wish
                self._rests_until = self._planned_at + _REST * (self._planned_at - start)
                self._ahead, self._swaps, self._swaps_are_stale = None, [], True
                has_worked = True
        if self._swaps and limits.replan and has_time():
            self._swap(deadline - self._clock())
            return
        if has_time():
            self._loader.receive(limits.seconds / 2)
            self._collect()
            self._evict(limits)
            self._commit(limits, deadline)
            if self._swaps_are_stale and not (rests and self._swapped_for is self.plan):
                self._plan_swaps()
            has_worked = True
        if has_time():
            self._swap(deadline - self._clock())
        if not self._trim(limits):
            self._start_fetches(limits)

    def forget_history(self) -> None:
        """Make the next plan depend on its views alone."""
        self._refined, self._planned_for = set(), None

    def retry(self, tiles: Iterable[Tile]) -> None:
        for tile in [tile for tile in tiles if tile.state is TileState.FAILED]:
            tile.state, tile.fault, self._planned_for = TileState.UNLOADED, "", None
            del self.failed[tile]

    def lose(self, tiles: Iterable[Tile]) -> None:
        """Mark tiles as unloaded, after the store has lost them."""
        for tile in tiles:
            if tile in self.memory.tiles:
                self.memory.remove(tile)
            self._evicting.pop(tile, None)
            tile.state = TileState.UNLOADED
        self.shown = [tile for tile in self.shown if tile.is_resident]
        self._planned_for, self._swaps, self._swaps_are_stale = None, [], True

    def reject(self, tile: Tile, error: Exception) -> None:
        """Fail a loaded tile that the store could not show."""
        self.lose([tile])
        self._store.evict([tile])
        self._fail(tile, error)

    def cancel_all(self) -> None:
        for request in self._requests:
            self._cancel(request)

    def _awaited(self) -> list[Tile]:
        return self._queued + [r.tile for r in self._requests if not r.cancelled.is_set()]

    def _replan(
        self, viewers: Sequence[Viewer], ahead: Survey, rules: Rules, limits: Limits
    ) -> None:
        showing_detail = _ancestors(self.shown) & self._refined
        found = selection.survey(self.root, viewers, rules, self._refined, showing_detail)
        before, self.plan = self.plan, planning.plan(found, ahead, limits.memory)
        wanted = self.plan.wanted
        self._refined = {tile.parent for tile in self.plan.needed if tile.parent}
        self.memory.note(before.wanted.keys() - wanted.keys(), self._clock())
        self.memory.note(wanted.keys() - before.wanted.keys(), None)
        self.failed.update((tile, None) for tile in found if tile.fault)

        for request in self._requests:
            if request.tile not in wanted:
                self._cancel(request)
        for tile in self._queued:
            tile.state = TileState.UNLOADED
        for tile in [tile for tile in self._evicting if tile in wanted]:
            del self._evicting[tile]
            tile.state = TileState.READY
            self.memory.add(tile)
        missing = [tile for tile in wanted if tile.uris and tile.state is TileState.UNLOADED]
        self._queued = sorted(missing, key=self.plan.priority)
        for tile in missing:
            tile.state = TileState.QUEUED

    def _cancel(self, request: _Request) -> None:
        if not request.cancelled.is_set():
            request.cancelled.set()
            request.tile.state = TileState.UNLOADED

    def _collect(self) -> None:
        for request in [request for request in self._requests if request.is_fetched]:
            if request.cancelled.is_set():
                if request.future.done():
                    self._requests.remove(request)
            elif error := request.future.done() and request.future.exception():
                self._requests.remove(request)
                self._fail(request.tile, error)
            else:
                request.tile.state = TileState.DECODING

    def _fail(self, tile: Tile, error: BaseException) -> None:
        tile.fault = str(tile.document.bugs.as_user_error(error, f"Loading {tile.name}"))
        tile.state, self.failed[tile], self._planned_for = TileState.FAILED, None, None
        self._swaps_are_stale = True

    def _finished(self) -> list[_Request]:
        done = [request for request in self._requests if request.future.done()]
        sound = [r for r in done if not (r.cancelled.is_set() or r.future.exception())]
        return sorted(sound, key=lambda request: self.plan.priority(request.tile))

    def _commit(self, limits: Limits, deadline: float) -> None:
        committed = False
        for request in self._finished()[: limits.commits]:
            if self._clock() >= deadline and (committed or self._evicting):
                break
            committed = True
            tile, decoded = request.tile, request.future.result()
            self._requests.remove(request)
            try:
                if decoded.parts or not decoded.children:
                    self._store.commit(tile, decoded)
            except ReferenceError:  # the user deleted data that it shares; the caller mends that
                self.lose([tile])
                raise
            except Exception as error:
                self._fail(tile, error)
                continue
            if decoded.children and not tile.linked:
                tile.link(decoded.children, draws=bool(decoded.parts))
            tile.costs, tile.bytes = decoded.costs, sum(decoded.costs.values())
            tile.state, tile.credits, self._planned_for = TileState.READY, decoded.credits, None
            self.memory.add(tile)
            self._swaps_are_stale = True

    def _plan_swaps(self) -> None:
        def order(swap: Swap) -> tuple[object, ...]:
            """What only goes makes room, and then holes are filled before detail is changed."""
            return bool(swap.coming), bool(swap.going), *map(self.plan.priority, swap.coming[:1])

        self.changes, self._swaps_are_stale, self._swapped_for = self.changes + 1, False, self.plan
        wanted = selection.shown(self.root, self.plan.found, self.plan.needed)
        self._swaps = sorted(selection.swaps(self.shown, wanted), key=order)

    def _swap(self, seconds: float) -> None:
        """Make the swaps that fit this time, and at least one that shows something."""
        coming, going = list[Tile](), list[Tile]()
        while self._swaps:
            seconds -= sum(map(self._store.seconds_to_show, self._swaps[0].coming))
            if seconds < 0 and any(map(self._store.seconds_to_show, coming)):
                break
            swap = self._swaps.pop(0)
            coming, going = coming + swap.coming, going + swap.going
        if not (coming or going):
            return
        for tile in going:
            tile.state = TileState.READY if tile.state is TileState.VISIBLE else tile.state
        for tile in coming:
            tile.state = TileState.VISIBLE
        gone, self.changes = set(going), self.changes + 1
        self.shown = [tile for tile in self.shown if tile not in gone] + coming
        self._store.show(coming, going)

    def _trim(self, limits: Limits) -> bool:
        removed, must_wait = self.memory.trim(limits.memory, self._clock(), limits.grace)
        if any(tile.state is TileState.VISIBLE for tile in removed):
            self._plan_swaps()
            self._swap(math.inf)
        for tile in removed:
            tile.state, self._evicting[tile] = TileState.EVICTING, None
        return must_wait

    def _evict(self, limits: Limits) -> None:
        tiles = list(self._evicting)[: max(limits.commits // 2, 1)]
        for tile in tiles:
            del self._evicting[tile]
            tile.state = TileState.UNLOADED
            if tile.is_link:
                tile.unlink()
                self.failed = {t: None for t in self.failed if tile not in _ancestors([t])}
        if tiles:
            self.changes += 1
            self._store.evict(tiles)

    def _start_fetches(self, limits: Limits) -> None:
        fetching = [request for request in self._requests if not request.is_fetched]
        # What is fetched waits in memory that the budget does not see.
        room = min(limits.fetches - len(fetching), 2 * limits.fetches - len(self._requests))
        while self._queued and room > 0:
            if self.plan.wanted[self._queued[0]] is Urgency.AHEAD and (
                self.pending or len(self._requests) >= limits.fetches / 4
            ):
                return
            tile, cancelled, room = self._queued.pop(0), Event(), room - 1
            tile.state = TileState.LOADING
            future = self._loader.load(tile, cancelled)
            self._requests.append(_Request(tile, future, cancelled))
        if self._queued and self.plan.wanted[self._queued[0]] is Urgency.IN_VIEW:
            for request in fetching:
                if request.cancelled.is_set():
                    continue
                if self.plan.wanted[request.tile] is Urgency.AHEAD:
                    self._cancel(request)
                    self._planned_for = None


def _ancestors(tiles: Iterable[Tile]) -> set[Tile]:
    found: set[Tile] = set()
    for tile in tiles:
        while tile.parent and tile.parent not in found:
            found.add(tile := tile.parent)
    return found
