"""Which splats hang together, as Select Linked means it."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ...arrays import Floats, Ints, Mask, components
from ...progress import Job, part
from ..model import Splats
from . import neighbours

_FAINT = 0.2  # opacity, or the median of the capture's if that is lower
_SPACINGS = 2.0  # a gap of so many usual spacings connects any splats
_SIGMAS = 3.0  # and a wider one connects two that both reach across it
_LEVELS = 14
_BITS = 20  # of a cell's place along each axis
_CELL = 0.75  # of the gap
_SAMPLED = 200_000


def connected(splats: Splats, seeds: Mask, reach: float = 1.0) -> Job[Mask]:
    """The seeds and the splats connected to them. `reach` scales the gap that still connects.

    Faint splats go with what they touch, but connect nothing, unless the seeds touch nothing else.
    """
    if not seeds.any() or seeds.all() or reach <= 0:
        return seeds.copy()
    size, opacity = np.exp(splats.log_scale.max(axis=0)), splats.opacity
    firm = opacity >= min(_FAINT, float(np.median(opacity)))
    usual = yield from _usual_gap(splats.position, size, firm)
    level = np.round(np.log2(np.maximum(size * (_SIGMAS / usual), 1))).clip(0, _LEVELS - 1)
    space = _Space(splats.position, level.astype(np.int8), usual * reach)
    yield 0.1
    chosen = seeds.copy()
    if (seeds & ~firm).any():
        chosen |= space.touching(seeds & ~firm, firm)
    if not (chosen & firm).any():
        firm = ~firm
    island = yield from space.islands(firm)
    chosen = np.isin(island, island[chosen & firm])
    return seeds | chosen | space.touching(chosen, ~firm)


def _usual_gap(position: Floats, size: Floats, firm: Mask) -> Job[float]:
    """From the spacing of the firm splats, or from their size if they are few or in one place."""
    points = position.compress(firm, axis=1)
    rows = neighbours.distinct(points)[0]
    by_size = _SIGMAS * float(np.median(size[firm])) or 1e-9
    if len(rows) < 50:
        return by_size
    # Long stretches of the curve are patches of the capture at its full density.
    rows = rows[np.arange(len(rows)) // 2048 % (len(rows) // _SAMPLED + 1) == 0]
    points = points.take(rows, axis=1)
    near = yield from part(neighbours.nearest(points), 0, 0.1)
    spacing = np.linalg.norm(points.take(near[3], axis=1) - points, axis=0)
    return max(_SPACINGS * float(np.median(spacing)), by_size / 2)


class _Space:
    """Grids whose cells double from level to level. A splat is in those up to its own level."""

    def __init__(self, position: Floats, level: Ints, gap: float) -> None:
        self._position, self._level, self._gap = position, level, gap
        self._middle = np.median(position[:, :: len(level) // 1000 + 1], axis=1)

    def islands(self, among: Mask) -> Job[Ints]:
        """A number for the island of each splat that is `among` them, and -1 for the others."""
        island = np.full(len(among), -1, np.int32)
        count = 0
        for level, rows in self._levels(among):
            keys, cell, centres = self._cells(level, rows)
            if level == 0:
                island[rows], count = cell, len(keys)
            member = np.empty(len(keys), np.int32)
            member[cell] = island[rows]
            merged = components(member[cell], island[rows], count) if level else np.arange(count)
            for number, (a, b) in enumerate(self._adjacent(keys, centres, keys, centres, 13)):
                merged = components(merged[member[a]], merged[member[b]], count)[merged]
                yield 0.9 - 0.8 * 0.5 ** (level + number / 13)
            island[among] = merged[island[among]]
            count = int(merged.max()) + 1
        return island

    def touching(self, these: Mask, among: Mask) -> Mask:
        """Which of `among` are connected directly to one of `these`."""
        found = np.zeros(len(among), bool)
        for (level, rows), (_, others) in zip(
            self._levels(among), self._levels(these), strict=False
        ):
            keys, cell, centres = self._cells(level, rows)
            theirs, _, their_centres = self._cells(level, others)
            hit = np.zeros(len(keys), bool)
            for a, _ in self._adjacent(keys, centres, theirs, their_centres, 27):
                hit[a] = True
            found[rows[hit[cell]]] = True
        return found

    def _levels(self, among: Mask) -> Iterator[tuple[int, Ints]]:
        rows, level = np.flatnonzero(among).astype(np.int32), 0
        while len(rows):
            yield level, rows
            level += 1
            rows = rows[self._level[rows] >= level]

    def _cells(self, level: int, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """The keys of the occupied cells, the cell of each row, and the centres of their splats."""
        keys, places = np.zeros(len(rows), np.int64), []
        for along, middle in zip(self._position, self._middle, strict=True):
            place = (along[rows] - middle) / np.float32(self._gap * _CELL * 2**level)
            # Far cells share keys, and their centres tell them apart.
            keys = (
                keys << _BITS
                | np.floor(place.clip(-1e15, 1e15)).astype(np.int64) + (1 << _BITS - 1)
                & (1 << _BITS) - 1
            )
            places.append(place)
        keys, cell, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return keys, cell, np.array([np.bincount(cell, place) / counts for place in places], "f4")

    @staticmethod
    def _adjacent(
        keys: Ints, centres: Floats, theirs: Ints, their_centres: Floats, ways: int
    ) -> Iterator[tuple[Ints, Ints]]:
        for x, y, z in list(product((-1, 0, 1), repeat=3))[:ways]:
            wanted = keys + ((x << 2 * _BITS) + (y << _BITS) + z)
            b = np.searchsorted(theirs, wanted).clip(0, len(theirs) - 1)
            a = np.flatnonzero(theirs[b] == wanted)
            close = np.square(centres[:, a] - their_centres[:, b[a]]).sum(axis=0) <= 4
            yield a[close], b[a[close]]
