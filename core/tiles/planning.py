"""Keeping tiles within the memory budget: which to load, and in what order."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntEnum

from .selection import Survey
from .tile import Tile, TileState

VIEW_SHARE = 0.8  # of the budget; the rest lets a view move without evicting all that it leaves
LOW_WATERMARK = 0.9
_GUARD_NEED = 4  # its parent is two levels too coarse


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
        if urgency is Urgency.AROUND and tile.has_fallback and sighting.need > _GUARD_NEED:
            # Without it, a turn of the view would put its parent in the place of much detail.
            urgency, weight = Urgency.IN_VIEW, sighting.need / _GUARD_NEED
        if tile in self.ahead and self.ahead[tile].in_view:
            weight *= 1.5
        if tile.parent and tile.parent.state is TileState.VISIBLE and tile.has_fallback:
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
