"""The work of loading an implicit tileset grows as its subtrees do."""

import json
from concurrent.futures import Future

import cities
from tile_views import Shelf, viewer

from octant.core.tiles import implicit, selection, tileset
from octant.core.tiles.scheduler import Decoded, Limits, Scheduler
from octant.core.tiles.selection import Rules
from octant.core.tiles.tile import File

FULL = {"tileAvailability": {"constant": 1}, "childSubtreeAvailability": {"constant": 1}}
SUBTREE = File("file:///full.json", json.dumps(FULL).encode())


class Counted(Shelf):
    """A loader with no threads, and a clock that counts loads and visits to tiles."""

    now = 0.0

    def load(self, tile, _cancelled):
        self.now += 50
        children = tile.make_subtree(tile, implicit.read_subtree(SUBTREE, None))
        (future := Future()).set_result(Decoded(children=children))
        return future

    def receive(self, _seconds):
        pass


def work_for_each_subtree(levels, monkeypatch):
    def survey(*arguments):
        found = plain(*arguments)
        rig.now += len(found)
        return found

    tiling = {"subdivisionScheme": "OCTREE", "subtreeLevels": 1, "availableLevels": levels}
    root = {"boundingVolume": cities.box(), "geometricError": 1e6}
    root["implicitTiling"] = tiling | {"subtrees": {"uri": "full.json"}}
    rig, plain = Counted(), selection.survey
    scheduler = Scheduler(tileset.root_of(SUBTREE, {"root": root}), rig, rig, lambda: rig.now)
    views = [viewer((0, -5, 0), (0, 0, 0))]
    with monkeypatch.context() as patch:
        patch.setattr(selection, "survey", survey)
        while not scheduler.is_settled:
            scheduler.tick(views, Rules(), Limits(replan=0, seconds=1e9))
    assert len(scheduler.memory.tiles) == (8**levels - 1) // 7
    return rig.now / len(scheduler.memory.tiles)


def test_eight_times_the_subtrees_are_eight_times_the_work(monkeypatch):
    assert work_for_each_subtree(4, monkeypatch) < 1.25 * work_for_each_subtree(3, monkeypatch)
