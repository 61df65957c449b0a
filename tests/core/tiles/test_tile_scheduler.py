"""The scheduler, with a clock and a loader that the test controls."""

import json
from concurrent.futures import Future
from functools import cache

import cities
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tile_views import Shelf, viewer

from octant import OctantError
from octant.core.tiles import selection, tileset
from octant.core.tiles.scheduler import Decoded, Limits, Scheduler
from octant.core.tiles.selection import Rules
from octant.core.tiles.tile import File, TileState

LEVELS, TILE_BYTES = 5, 1000
LOW = viewer((-300, -300, 30), (0, 0, 0))
HIGH = viewer((0, -10, 9000), (0, 0, 0))
OPPOSITE = viewer((330, 330, 30), (512, 512, 0))


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    @cache
    def make(refine="REPLACE"):
        path = cities.city(tmp_path_factory.mktemp("city"), LEVELS, refine=refine, files=False)
        return json.loads(path.read_text())

    return make


class Rig(Shelf):
    """The loader, the store and the clock."""

    def __init__(self, document, **limits):
        super().__init__()
        self.now, self.commit_seconds, self.limits = 0.0, 0.0, Limits(**{"replan": 0} | limits)
        self.running, self.fetched, self.evicted, self.current = [], [], [], {}
        self.root = tileset.root_of(File("file:///city/tileset.json", b""), document)
        self.scheduler = Scheduler(self.root, self, self, lambda: self.now)

    def load(self, tile, cancelled):
        assert tile not in self.held, "requested again while it is loaded"
        assert tile not in self.current or self.current[tile].is_set(), "requested twice"
        self.fetched.append(tile)
        self.current[tile] = cancelled
        self.running.append((future := Future(), tile, cancelled))
        assert sum(not each[0].running() for each in self.running) <= self.limits.fetches
        assert len(self.running) <= 2 * self.limits.fetches
        return future

    def receive(self, _seconds):
        pass

    def commit(self, tile, decoded):
        request = decoded.parts[0]
        assert request is self.current.pop(tile) and not request.is_set(), "a stale commit"
        assert tile in self.scheduler.plan.wanted
        super().commit(tile, decoded)
        self.now += self.commit_seconds

    def evict(self, tiles):
        super().evict(tiles)
        self.evicted += tiles

    def complete(self, index=0, fails=False):
        """Take a request one step on: to fetched, and then to decoded."""
        future, tile, cancelled = self.running.pop(index % len(self.running))
        if fails:
            if self.current.get(tile) is cancelled:
                del self.current[tile]
            future.set_exception(OctantError(f"{tile.name} is gone."))
        elif future.running():
            future.set_result(Decoded([cancelled], costs={tile: TILE_BYTES}))
        else:
            future.set_running_or_notify_cancel()
            self.running.append((future, tile, cancelled))

    def tick(self, *viewers, rules=None, ahead=()):
        self.scheduler.tick(viewers, rules or Rules(), self.limits, ahead)
        assert self.visible == set(self.scheduler.shown)
        assert all((t.state is TileState.VISIBLE) == (t in self.visible) for t in self.held)

    def settle(self, *viewers, failing=(), **options):
        for _ in range(2000):
            self.tick(*viewers, **options)
            if self.scheduler.is_idle:
                return sorted(tile.name for tile in self.visible)
            while self.running:
                self.complete(fails=self.running[0][1].name in failing)
            self.now += 0.1
        raise TimeoutError

    def coverage(self):
        return cities.coverage([tile.name for tile in self.visible], LEVELS)


def cells_in_view(seer):
    """Brute force: the finest cells whose middle projects into the frame."""
    view, count = seer._view, 2 ** (LEVELS - 1)
    middles = (np.moveaxis(np.indices((count, count)), 0, -1) + 0.5) / count - 0.5
    points = np.dstack([middles * cities.SIDE, np.zeros((count, count))])
    local = (points - view.eye) @ view.to_world[:3, :3]
    return (np.abs(local[..., :2]) < -local[..., 2:] * view.high).all(axis=-1)


places = st.tuples(st.integers(-600, 600), st.integers(-600, 600))
viewers = st.builds(
    lambda eye, height, target: viewer((*eye, height), (target[0] + 0.5, target[1], 0)),
    places,
    st.sampled_from([5, 60, 400, 3000]),
    places,
)
steps = st.one_of(
    st.tuples(st.just("look"), st.lists(viewers, min_size=1, max_size=2)),
    st.tuples(st.just("run"), st.integers(0, 2**16)),
    st.tuples(st.just("run"), st.integers(0, 2**16)),
    st.tuples(st.sampled_from(["fail", "wait", "retry", "settle"]), st.integers(0, 8)),
)


@settings(max_examples=40)
@given(
    st.lists(steps, min_size=8, max_size=25),
    st.sampled_from([30, 90, 1000]),
    st.sampled_from([0, 0.05]),
)
def test_random_paths_leave_no_hole_and_no_double(document, script, room, replan):
    rig, seers, ahead = Rig(document(), memory=room * TILE_BYTES, replan=replan), [LOW], []
    rig.settle(HIGH)

    def check():
        rig.tick(*seers, ahead=ahead)
        rig.now += replan / 3
        covered = rig.coverage()
        assert covered.max() <= 1
        assert all(covered[cells_in_view(seer)].all() for seer in seers)

    for kind, value in script:
        if kind == "look":
            seers, ahead, rig.now = value, seers[:1], rig.now + 2 * replan
        elif kind == "run":
            for index in np.random.default_rng(value).integers(99, size=value % 30):
                if rig.running:
                    rig.complete(index)
                check()
        elif kind == "fail" and rig.running:
            rig.complete(value, fails=True)
        elif kind == "retry":
            rig.scheduler.retry(rig.scheduler.failed)
        elif kind == "settle":
            rig.settle(*seers)
        rig.now += value if kind == "wait" else 0.01
        check()
    for _ in range(2):
        rig.now += rig.limits.grace
        rig.settle(*seers)
    assert rig.scheduler.memory.bytes == len(rig.held) * TILE_BYTES <= room * TILE_BYTES


def test_slow_swaps_are_spread_over_ticks_with_no_hole_and_no_double(document):
    rig = Rig(document(), replan=0.05)
    detail = rig.settle(LOW)
    rig.settle(HIGH)
    rig.show_seconds, sizes = rig.limits.seconds, []
    rig.settle(OPPOSITE)
    while not sizes or not rig.scheduler.is_settled:
        rig.now += 0.1
        rig.tick(LOW)
        sizes.append(len(rig.visible))
        assert rig.coverage().max() == 1 and rig.coverage()[cells_in_view(LOW)].all()
    assert len(set(sizes)) > 2 and set(detail) >= {t.name for t in rig.visible if t.depth == 4}


def test_a_view_that_moves_in_every_slow_frame_still_gets_its_tiles(document):
    rig = Rig(document(), replan=0.05)
    for step in range(40):
        rig.now += 0.2
        rig.tick(viewer((-300 + step, -300, 30), (0, 0, 0)), ahead=[OPPOSITE])
        while rig.running:
            rig.complete()
    assert max(tile.depth for tile in rig.visible) == LEVELS - 1


def test_a_parent_stays_until_its_children_are_ready(document):
    rig, near = Rig(document()), viewer((0, -10, 1400), (0, 0, 0))
    assert rig.settle(HIGH) == ["0-0-0.glb"]
    while len(rig.held) < 5:
        assert rig.visible == {rig.root}
        if rig.running:
            rig.complete()
        rig.tick(near)
    assert rig.visible == set(rig.root.children)


def test_detail_stays_while_an_ancestor_loads(document):
    rig = Rig(document())
    rig.settle(viewer((0, -10, 1400), (0, 0, 0)))
    del rig.held[rig.root]
    rig.scheduler.lose([rig.root])
    rig.tick(HIGH)
    assert rig.visible == set(rig.root.children)
    assert rig.settle(HIGH) == ["0-0-0.glb"]


def test_added_tiles_show_with_their_parents(document):
    rig = Rig(document("ADD"))
    rig.settle(LOW)
    assert rig.coverage().max() == LEVELS
    assert all(tile.parent in rig.visible for tile in rig.visible - {rig.root})


def test_a_failed_tile_is_covered_by_its_parent_until_a_retry(document):
    rig = Rig(document())
    assert "1-0-0.glb" in rig.settle(LOW, failing=["2-1-1.glb", "3-2-2.glb", "4-4-4.glb"])
    assert rig.scheduler.counts()[TileState.FAILED] == 3
    rig.scheduler.retry(rig.scheduler.failed)
    assert rig.settle(LOW) == Rig(document()).settle(LOW)


def test_requests_are_cancelled_when_the_view_leaves(document):
    rig = Rig(document())
    rig.tick(LOW)
    assert rig.scheduler.counts()[TileState.QUEUED] > 20
    assert rig.settle(HIGH) == ["0-0-0.glb"]
    assert len(rig.fetched) == rig.limits.fetches and list(rig.held) == [rig.root]


def test_a_camera_that_wobbles_at_a_threshold_loads_nothing(document):
    def changes(rules):
        rig, seen = Rig(document(), memory=7 * TILE_BYTES, grace=0), set()
        height = 32 * 900 / 18 + cities.TALLEST
        for step in range(10):
            wobbling = viewer((0, -1, height + (-20, 20)[step % 2]), (0, 0, 0))
            seen.add(tuple(rig.settle(wobbling, rules=rules)))
        return len(seen) - 1, len(rig.fetched)

    assert changes(Rules()) == (0, 5)
    assert changes(Rules(18, 18))[0] == 1


def test_the_strictest_of_several_views_wins(document):
    both = Rig(document())
    shown = set(both.settle(LOW, HIGH, OPPOSITE))
    for seer in (LOW, OPPOSITE):
        finest = {name for name in Rig(document()).settle(seer) if name.startswith("4")}
        assert finest and finest <= shown
    assert len(both.fetched) == len(set(both.fetched))


def test_the_middle_of_the_view_loads_first(document):
    rig = Rig(document(), fetches=1)
    rig.settle(viewer((100, 99, 150), (100, 100, 0)))
    cells = [cities.cell_of(tile.name) for tile in rig.fetched]
    assert [level for level, _, _ in cells[:2]] == [0, 1]
    assert next(cell for cell in cells if cell[0] == 4) == (4, 9, 9)


def test_prefetching_waits_for_the_view_and_gives_way_to_it(document):
    rig = Rig(document())
    needed = Rig(document())
    needed.settle(LOW)
    rig.settle(LOW, ahead=[OPPOSITE])
    names = [tile.name for tile in rig.fetched]
    assert set(names[: len(needed.fetched)]) == {tile.name for tile in needed.fetched}
    rig.tick(OPPOSITE)
    assert rig.coverage()[cells_in_view(OPPOSITE)].all()
    assert (
        rig.scheduler.plan.found.keys()
        > rig.visible
        > {t for t in rig.held if t.name == "4-15-15.glb"}
        != set()
    )

    rig = Rig(document())
    rig.settle(HIGH)
    rig.tick(HIGH, ahead=[OPPOSITE])
    assert 0 < len(rig.running) <= rig.limits.fetches / 4


def test_a_tick_stops_at_its_time_and_its_count(document):
    for seconds, most in ((0.0025, 3), (0, 5)):
        rig = Rig(document(), commits=5)
        rig.commit_seconds = seconds
        for _ in range(2):
            rig.tick(LOW)
            while rig.running:
                rig.complete()
        assert len(rig.held) == most


def test_eviction_waits_then_takes_the_longest_unseen(document):
    first, second, third = (
        viewer((x, y - 1, 90), (x, y, 0)) for x, y in 350 * np.array([(-1, -1), (1, -1), (1, 1)])
    )
    roomy = Rig(document())
    sizes = [roomy.settle(seer) and len(roomy.held) for seer in (first, second, third)]
    rig = Rig(document(), memory=(sizes[2] - 1) * TILE_BYTES, grace=50)
    rig.settle(first)
    oldest = set(rig.held)
    rig.settle(second)
    rig.settle(third)
    assert not rig.evicted
    rig.now += 100
    rig.settle(third)
    assert rig.evicted and set(rig.evicted) < oldest
    assert all(tile.parent in rig.held for tile in rig.held if tile.parent)
    assert 0.85 < rig.scheduler.memory.bytes / rig.limits.memory <= 0.9


def test_a_view_over_the_budget_gets_coarser_evenly(document):
    rig = Rig(document(), memory=60 * TILE_BYTES, grace=0)
    rules = Rules(2, 2)
    shown = rig.settle(LOW, rules=rules)
    raised = 2 * rig.scheduler.plan.coarsening * 1.0001
    assert raised > 4 and len(rig.held) <= 60
    same = Rig(document())
    same.settle(LOW, rules=Rules(raised, raised))
    seen = cells_in_view(LOW)
    in_view = [name for name in shown if cities.coverage([name], LEVELS)[seen].any()]
    assert set(in_view) <= {tile.name for tile in same.visible}


def test_selection_makes_only_the_tiles_that_it_visits(document):
    def made(tile):
        return 1 + sum(map(made, tile.children))

    root = Rig(document()).root
    found = selection.survey(root, [OPPOSITE], Rules())
    assert made(root) == len(found) < 50


def test_orthographic_error_depends_on_the_frame_alone(document):
    for half_height, level in ((700, 0), (600, 1), (100, 3)):
        for height in (50, 5000):
            rig = Rig(document())
            shown = rig.settle(viewer((0, -0.01, height), (0, 0, 0), orthographic=half_height))
            assert max(cities.cell_of(name)[0] for name in shown) == level
