"""Which splats hang together, as Select Linked means it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask, components
from ...progress import Job, part
from ..model import Splats
from . import neighbours
from .neighbourhoods import length, typical

_FAINT = 0.2  # opacity
_SPACINGS = 2.0  # a gap of so many usual spacings connects any splats
_SIGMAS = 3.0  # and a wider one connects two that both reach across it
_CRUMB = 30  # splats; a smaller island goes with a large one that it nearly touches
_LEVELS = 16
_BITS = 20  # of a cell's place along each axis
_CELL = 0.75  # of the gap
_STEPS = [(x << 2 * _BITS) + (y << _BITS) + z for x, y, z in product((-1, 0, 1), repeat=3)]
_SAMPLED = 100_000


def connected(splats: Splats, seeds: Mask, reach: float = 1.0) -> Job[Mask]:
    """The seeds and the splats connected to them. `reach` scales the gap that still connects.

    Faint splats go with what they touch, and connect nothing but haze to seeds that lie in it.
    """
    if not seeds.any() or seeds.all() or reach <= 0:
        return seeds.copy()
    size, firm = _size_and_firmness(splats)
    gap = yield from part(_usual_gap(splats.position, size, firm), 0, 0.1)
    level = np.rint(np.log2(np.clip(size * (_SIGMAS / gap), 1, 2 ** (_LEVELS - 1)))).astype(np.int8)
    del size
    space, wider = (_Space(splats.position, level, gap * reach * _CELL * k) for k in (1, 1.5))
    held = seeds & firm | (yield from part(space.touching(seeds & ~firm, firm), 0.1, 0.2))
    island = yield from part(space.islands(firm if held.any() else ~firm), 0.2, 0.8)
    if not held.any():
        return np.isin(island, island[seeds])
    chosen = np.isin(island, island[held])
    crumbs = np.bincount(island + 1) < min(_CRUMB, np.count_nonzero(chosen) / 100)
    loose = ~firm | crumbs[island + 1]
    return seeds | chosen | (yield from part(wider.touching(chosen, loose), 0.8, 1))


def _size_and_firmness(splats: Splats) -> tuple[Floats, Mask]:
    """A needle counts as shorter than it is, and a large ball must be more opaque than the rest."""
    a, b, c = splats.log_scale
    low, high = np.minimum(a, b), np.maximum(a, b)
    size = np.exp(np.minimum(np.maximum(high, c), np.maximum(low, np.minimum(high, c)) + np.log(6)))
    blob, opacity = np.exp(np.minimum(low, c)) > 2 * typical(size), splats.opacity
    faint = min(_FAINT, float(np.quantile(opacity, 0.9)) / 2)  # a capture may be faint all over
    return size, (opacity >= faint) & (~blob | (opacity >= 2 * faint))


def _usual_gap(position: Floats, size: Floats, firm: Mask) -> Job[float]:
    """From the spacing of the firm splats, or from their size if they are few or overlap much."""
    by_size = max(_SIGMAS * typical(size[firm]), 1e-12)
    points = position.compress(firm, axis=1)
    rows = neighbours.distinct(points)[0]
    if len(rows) <= 4 * neighbours.COUNT:
        return by_size
    # Long stretches of the curve are patches of the capture at its full density.
    rows = rows[np.arange(len(rows)) // 2048 % (len(rows) // _SAMPLED + 1) == 0]
    points = points.take(rows, axis=1)
    near = yield from neighbours.nearest(points)
    spacing = typical(length(points.take(near[3], axis=1) - points))
    return max(_SPACINGS * spacing, by_size / 2)


@dataclass(eq=False)
class _Cells:
    """The cells of a grid that hold splats."""

    keys: Ints  # in order
    centres: Floats  # (3, n) of their splats, in cells
    of_row: Ints

    def beside(self, others: "_Cells", steps: list[int]) -> Iterator[tuple[Ints, Ints]]:
        """For each step, these cells and the others that it leads to, if their splats are close."""

        def pairs(step: int) -> tuple[Ints, Ints]:
            b = np.searchsorted(others.keys[:-1], wanted := self.keys + step)
            a = np.flatnonzero(others.keys[b] == wanted)
            a = a[length(self.centres.take(a, axis=1) - others.centres.take(b[a], axis=1)) <= 2]
            return a, b[a]

        return parallel.mapped(pairs, steps)


class _Space:
    """Grids whose cells double from level to level. A splat is in those up to its own level."""

    def __init__(self, position: Floats, level: Ints, cell: float) -> None:
        self._position, self._level, self._cell = position, level, cell
        self._middle = [typical(along) for along in position]

    def islands(self, among: Mask) -> Job[Ints]:
        """A number for the island of each splat that is `among` them, and -1 for the others."""
        island, count = np.full(len(among), -1, np.int32), 0
        for level, rows in enumerate(self._levels(among)):
            cells = self._cells(level, rows)
            if level == 0:
                island[rows], count = cells.of_row, len(cells.keys)
            member = np.empty(len(cells.keys), np.int32)
            member[cells.of_row] = island[rows]
            merged = components(member[cells.of_row], island[rows], count) if level else member
            for number, (a, b) in enumerate(cells.beside(cells, _STEPS[:13])):
                a, b = merged[member[a]], merged[member[b]]
                merged = components(a[a != b], b[a != b], int(merged.max()) + 1)[merged]
                yield 1 - 0.3 ** (level + number / 13)
            island[among] = merged[island[among]]
            count = int(merged.max()) + 1
        return island

    def touching(self, these: Mask, among: Mask) -> Job[Mask]:
        """Which of `among` are connected directly to one of `these`."""
        found = np.zeros(len(among), bool)
        levels = zip(self._levels(these), self._levels(among), strict=False)
        for level, (others, rows) in enumerate(levels):
            rows = rows[~found[rows]]
            cells = self._cells(level, rows)
            hit = np.zeros(len(cells.keys), bool)
            for a, _ in cells.beside(self._cells(level, others), _STEPS):
                hit[a] = True
            found[rows[hit[cells.of_row]]] = True
            yield 1 - 0.3 ** (level + 1)
        return found

    def _levels(self, among: Mask) -> Iterator[Ints]:
        rows, level = np.flatnonzero(among).astype(np.int32), 0
        while len(rows):
            yield rows
            level += 1
            rows = rows[self._level[rows] >= level]

    def _cells(self, level: int, rows: Ints) -> _Cells:
        def places(axis: int) -> Floats:
            offset = self._position[axis, rows] - self._middle[axis]
            return (offset / (self._cell * 2**level)).clip(-1e9, 1e9)

        keys = np.zeros(len(rows), np.int64)
        for axis in range(3):
            keys <<= _BITS  # far outliers wrap around, and their centres tell them apart
            keys |= np.floor(places(axis)).astype(np.int32) + (1 << _BITS - 1) & (1 << _BITS) - 1
        order = np.argsort(keys)
        keys = keys[order]
        new = np.ones(len(rows), bool)
        new[1:] = keys[1:] != keys[:-1]
        keys, of_row = keys[new], np.empty(len(rows), np.int32)
        of_row[order] = np.cumsum(new, dtype=np.int32) - 1
        del order
        counts = np.bincount(of_row)
        centres = [(np.bincount(of_row, places(axis)) / counts).astype("f4") for axis in range(3)]
        return _Cells(keys, np.array(centres), of_row)
