"""What views need of a tileset, and what can be shown of that so far. Nothing here has state."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..view import View
from . import geodesy
from .tile import Tile
from .volumes import Volumes

MOST_VISITS = 50_000  # once this many tiles are in a survey, it goes no deeper
_INSIDE = 1e-4  # the distance that is rounding


@dataclass(frozen=True)
class Rules:
    refine: float = 18.0  # pixels
    collapse: float = 12.0
    surroundings: bool = False  # also want coarse tiles out of view, and not only beside detail


class Viewer:
    """A view, in a tileset's coordinates."""

    def __init__(self, view: View, to_world: Floats, margin: float = 0.0) -> None:
        self._view, self._to_world, self._margin = view, to_world, margin
        self.key = view.fingerprint(), to_world.tobytes(), margin

    # Most viewers are only compared with the last, so all else waits for a survey.
    @cached_property
    def eye(self) -> Floats:
        return geodesy.moved(self._view.eye, np.linalg.inv(self._to_world))

    @cached_property
    def _planes(self) -> Floats:
        planes = self._view.with_margin(self._margin).frustum().planes @ self._to_world
        return planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True)

    @cached_property
    def _forward(self) -> Floats:
        forward = np.linalg.solve(self._to_world[:3, :3], -self._view.to_world[:3, 2])
        return forward / (np.linalg.norm(forward) or 1)

    @cached_property
    def _stretches(self) -> Floats:
        return np.linalg.svd(self._to_world[:3, :3], compute_uv=False)

    def measure(self, volumes: Volumes) -> tuple[Mask, Floats, Floats]:
        """For each volume: whether it is in view, its pixels a unit, and how central, 0 to 1."""
        distances = np.maximum(volumes.distances(self.eye), _INSIDE)
        most, _, least = self._stretches
        scale = self._view.pixels_per_unit(distances * least) * most
        towards = volumes.centres - self.eye
        cosine = towards @ self._forward / np.maximum(np.linalg.norm(towards, axis=1), _INSIDE)
        return volumes.touch(self._planes), scale, np.maximum(cosine, 0) ** 4


@dataclass(slots=True)
class Sighting:
    in_view: bool
    scale: float  # pixels for a unit, at its nearest point
    central: float
    need: float  # it is needed until the threshold is this many times higher
    allowed: bool = True  # by its request volume
    refined: bool = False


Survey = dict[Tile, Sighting]  # parents come before their children


class Swap(NamedTuple):
    coming: list[Tile]
    going: list[Tile]


def survey(
    root: Tile,
    viewers: Sequence[Viewer],
    rules: Rules,
    was_refined: Collection[Tile] = (),
    showing_detail: Collection[Tile] = (),
) -> Survey:
    """The tiles that the viewers need. The viewer that sees a tile largest decides for it."""
    found: Survey = {}
    level = [(root, Sighting(True, math.inf, 1, math.inf), math.inf)] if viewers else []
    refine = max(rules.refine, 1e-9)
    collapse = min(max(rules.collapse, 1e-9), refine)
    while level:
        below, has_room = [], len(found) + len(level) < MOST_VISITS
        measures = _measure(Volumes([tile.volume for tile, _, _ in level]), viewers)
        for (tile, above, need), seen, scale, central in zip(level, *measures, strict=True):
            seen = seen and above.in_view
            if not (seen or rules.surroundings or tile.has_fallback):
                continue
            found[tile] = sighting = Sighting(seen, min(scale, above.scale), central, need)
            if tile.request_volume and not _is_requested(tile, viewers):
                sighting.allowed = False
                continue
            demand = tile.error * scale / (collapse if tile in was_refined else refine)
            if tile.draws and not seen:
                demand = 0
            if _must_refine(tile) or (tile in showing_detail and not tile.is_resident):
                demand = math.inf
            if demand > 1 and has_room and tile.expand():
                sighting.refined, need = True, min(need, demand)
                below += [(child, sighting, need) for child in tile.children]
        level = below
    return found


def shown(root: Tile, found: Survey, wanted: Collection[Tile]) -> list[Tile]:
    """The loaded tiles to show: no place is covered twice, or left empty needlessly."""

    def cover(tile: Tile) -> tuple[list[Tile], bool]:
        """The tiles to show, and whether they fill all of this tile that is in view."""
        own = [tile] if tile.draws and tile.is_resident else []
        if not found[tile].refined:
            just_linked = tile.is_link and bool(tile.children)
            return own, (tile.is_resident and not just_linked) or not tile.uris
        detail, whole = [], True
        for child in tile.children:
            if child in found:
                tiles, filled = cover(child) if child in wanted else ([], False)
                detail += tiles
                whole &= filled or not found[child].in_view
        if tile.additive:
            return own + detail, bool(own) if tile.draws else whole
        return (own, True) if own and not whole else (detail, whole)

    return cover(root)[0] if root in wanted else []


def swaps(before: Sequence[Tile], after: Sequence[Tile]) -> list[Swap]:
    """The steps from one set of shown tiles to another. Each leaves no hole and no double."""
    was, will_be = set(before), set(after)
    changed, steps = was ^ will_be, dict[Tile, Swap]()
    for tile in (tile for tile in (*before, *after) if tile in changed):
        top, above = tile, tile.parent
        while above:
            top, above = above if above in changed else top, above.parent
        step = steps.setdefault(top, Swap([], []))
        (step.going if tile in was else step.coming).append(tile)
    return list(steps.values())


def _measure(volumes: Volumes, viewers: Sequence[Viewer]) -> tuple[list[Any], ...]:
    seen, scales, central = map(np.array, zip(*(v.measure(volumes) for v in viewers), strict=True))
    in_any = seen.any(axis=0)
    counted = seen | ~in_any
    scales, central = ((each * counted).max(axis=0) for each in (scales, central))
    return in_any.tolist(), scales.tolist(), central.tolist()


def _is_requested(tile: Tile, viewers: Sequence[Viewer]) -> bool:
    volume = Volumes([tile.request_volume or tile.volume])
    return any(volume.distances(viewer.eye)[0] < _INSIDE for viewer in viewers)


def _must_refine(tile: Tile) -> bool:
    """Whether it has nothing to draw, and so cannot take the place of a tile that has."""
    return not tile.draws and (tile.is_link or tile.has_fallback or not tile.error)
