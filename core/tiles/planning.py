"""Keeping tiles within the memory budget: which to load, in what order, and which to evict."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum

from .selection import Survey
from .tile import State, Tile

VIEW_SHARE = 0.8  # of the budget; the rest lets a view move without evicting all that it leaves
LOW_WATERMARK = 0.9
LINK_GRACE = 120.0  # seconds. A link is small, and what is known of the tiles below goes with it.


class Urgency(IntEnum):
    IN_VIEW = 0
    AROUND = 1  # casts shadows, and is there when the view turns
    AHEAD = 2


@dataclass
class Plan:
    found: Survey = field(default_factory=dict)
    ahead: Survey = field(default_factory=dict)  # from where the views are heading
    wanted: dict[Tile, Urgency] = field(default_factory=dict)
    needed: set[Tile] = field(default_factory=set)  # those of the wanted that may be shown
    coarsening: float = 1.0  # how many times the budget raised the threshold

    def priority(self, tile: Tile) -> tuple[int, float, int]:
        """A sort key for loading: the lowest goes first."""
        urgency = self.wanted[tile]
        sighting = (self.ahead if urgency is Urgency.AHEAD else self.found)[tile]
        weight = sighting.need * (1 + sighting.central)
        if tile in self.ahead and self.ahead[tile].in_view:
            weight *= 1.5
        if tile.parent and tile.parent.state is State.VISIBLE and tile.has_fallback:
            # The last child of a family releases all of its siblings.
            family = tile.parent.children
            if len(family) <= 8:
                weight *= 1 + sum(each.is_resident for each in family) / 2
        return urgency, -weight, tile.depth


def plan(found: Survey, ahead: Survey, budget: float) -> Plan:
    """Choose the tiles that fit the budget, counting those never loaded as free.

    Estimates then only grow, so one view always ends with the same tiles, whatever came before.
    """
    made, counted = Plan(found, ahead), dict[Hashable, int]()

    def add(survey: Survey, urgency: Urgency, share: float) -> float:
        tiles = [
            tile
            for tile, sighting in survey.items()
            if sighting.allowed and sighting.in_view == (urgency is not Urgency.AROUND)
            if tile not in made.wanted
        ]
        fitting, cutoff = _fitting(tiles, survey, counted, share * budget, urgency)
        for tile in fitting:
            if not tile.parent or tile.parent in made.wanted:
                made.wanted[tile] = urgency
                counted.update(tile.costs)
        return cutoff

    made.coarsening = add(found, Urgency.IN_VIEW, VIEW_SHARE)
    add(found, Urgency.AROUND, LOW_WATERMARK)
    made.needed = set(made.wanted)
    add(ahead, Urgency.AHEAD, LOW_WATERMARK)
    return made


def _fitting(
    tiles: list[Tile], survey: Survey, counted: dict[Hashable, int], limit: float, urgency: Urgency
) -> tuple[list[Tile], float]:
    """The most needed tiles that fit, parents first, and the need of the first that does not."""
    total = sum(counted.values())
    if total + sum(tile.bytes for tile in tiles) <= limit:
        return tiles, 1.0
    tiles = sorted(tiles, key=lambda tile: (-survey[tile].need, -survey[tile].scale))
    keys = set(counted)
    for place, tile in enumerate(tiles):
        total += sum(size for key, size in tile.costs.items() if key not in keys)
        keys.update(tile.costs)
        if total > limit and keys != tile.costs.keys():  # the coarsest stays, whatever it costs
            kept, cutoff = tiles[:place], survey[tile].need
            if urgency is Urgency.IN_VIEW:  # part of a family could never replace its parent
                kept = [t for t in kept if not (t.has_fallback and survey[t].need == cutoff)]
            return kept, cutoff if cutoff < math.inf else 1e9
    return tiles, 1.0


class Memory:
    def __init__(self) -> None:
        self.bytes = 0
        self.tiles: dict[Tile, float | None] = {}  # when each was last wanted; None while it is
        self._uses: Counter[Hashable] = Counter()

    def add(self, tile: Tile) -> None:
        self.tiles[tile] = None
        for key, size in tile.costs.items():
            self._uses[key] += 1
            self.bytes += size * (self._uses[key] == 1)

    def remove(self, tile: Tile) -> None:
        del self.tiles[tile]
        for key, size in tile.costs.items():
            self._uses[key] -= 1
            if not self._uses[key]:
                del self._uses[key]
                self.bytes -= size

    def note(self, tiles: Iterable[Tile], unwanted_since: float | None) -> None:
        self.tiles.update((tile, unwanted_since) for tile in tiles if tile in self.tiles)

    def trim(self, budget: float, now: float, grace: float) -> tuple[list[Tile], bool]:
        """Fit the budget. Returns the tiles removed, and whether more can go after their grace.

        A parent is wanted for as long as any tile below it, so it goes after them all.
        """
        if self.bytes <= budget:
            return [], False
        unwanted = [(since, tile) for tile, since in self.tiles.items() if since is not None]
        removed: list[Tile] = []
        for since, tile in sorted(unwanted, key=lambda pair: (pair[0], -pair[1].depth)):
            if self.bytes <= LOW_WATERMARK * budget:
                break
            if now - since < grace:
                return removed, self.bytes > budget
            if tile.draws or now - since > LINK_GRACE:
                self.remove(tile)
                removed.append(tile)
        return removed, False
