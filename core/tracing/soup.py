"""Flattening placed shapes into a bounded number of triangles.

A copy that gets fewer triangles than it has is drawn as a sample of them, enlarged to keep its
area.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import boxes as box
from ..arrays import Floats, Ints, Mask, ranges
from .caster import Ray
from .shapes import Copies, Shape, areas, dots, stretches

_GOLDEN = (math.sqrt(5) - 1) / 2
_MERGED_TRIANGLES = 20_000


@dataclass(eq=False)
class Soup:
    """A row for each triangle."""

    triangles: Floats  # (n, 3, 3)
    finishes: Ints
    units: Ints
    rays: Ints
    faithful: Mask  # the rendered surface is close to it
    bend: Floats
    boost: Floats  # how many times its own area it stands for

    @cached_property
    def areas(self) -> Floats:
        return areas(self.triangles)


def flattened(
    shapes: list[Shape], copies: Copies, importance: Floats, budget: int, origin: Floats
) -> Soup:
    """About `budget` triangles, shared out by importance, in coordinates about `origin`."""
    sizes = np.array([len(shape.triangles) for shape in shapes], np.float32)[copies.shapes]
    wanted = np.minimum(importance * _rate(importance, sizes, budget), sizes)
    luck = np.arange(len(copies)) * _GOLDEN % 1
    counts = np.minimum(wanted + luck, sizes).astype(np.int64)
    chosen = np.flatnonzero(counts)
    copies, counts, wanted = copies[chosen], counts[chosen], wanted[chosen]
    used, which = np.unique(copies.shapes, return_inverse=True)
    table = _Table([shapes[each] for each in used])

    copy = np.repeat(np.arange(len(copies)), counts)
    shape = which[copy]
    rows = ranges(table.firsts[which], table.firsts[which] + counts)
    thinned = np.flatnonzero((counts < sizes[chosen])[copy])
    of, among = copy[thinned], shape[thinned]
    along = (rows[thinned] - table.firsts[among] + of * _GOLDEN % 1) / counts[of]
    rows[thinned] = table.by_area(among, along)

    local, boost = table.corners(rows), table.boost[shape]
    local[thinned], lost = _enlarged(local[thinned], table.area[among] / wanted[of], table, among)
    boost[thinned] *= lost
    faithful = copies.steady[copy] & np.isfinite(table.error[shape])
    faithful[thinned] = False
    shift = (copies.matrices[:, :3, 3] - origin).astype(np.float32)
    world = local @ copies.matrices[:, :3, :3].swapaxes(1, 2)[copy] + shift[copy, None]
    columns = table.finishes[rows], copies.units[copy], copies.rays[copy]
    return Soup(world, *columns, faithful, table.bends[rows], boost)


def merged(shapes: list[Shape], copies: Copies) -> Shape | None:
    """Copies as one shape, so that instances of instances need not be multiplied out."""
    if not len(copies):
        return None
    boxes = copies.boxes(shapes).T.astype(float)
    soup = flattened(
        shapes, copies, np.nan_to_num(box.radii(boxes), nan=1) ** 2, _MERGED_TRIANGLES, np.zeros(3)
    )
    area = soup.areas
    boost = float(dots(area, soup.boost) / area.sum()) if area.any() else 1.0
    corners = soup.triangles.reshape(-1, 3)
    indices = np.arange(len(corners)).reshape(-1, 3)
    whole = soup.faithful.all() and (soup.rays == Ray.ANY).all()
    error = max(shapes[each].error for each in np.unique(copies.shapes)) if whole else math.inf
    error *= float(stretches(copies.matrices).max()) if math.isfinite(error) else 1
    return Shape(corners, indices, soup.finishes, box.union(boxes), error, soup.bend, boost)


def _rate(importance: Floats, sizes: Floats, budget: int) -> float:
    """Triangles for each unit of importance, such that they add up to the budget."""
    if sizes.sum() <= budget:
        return 1e30
    # The most important are few and take most, so a sample must not be left to find them.
    stride = len(sizes) // 20_000 + 1
    top = np.quantile(importance[::stride], 1 - 1 / stride)
    few, rest = (
        np.flatnonzero(importance >= top),
        np.flatnonzero(importance[::stride] < top) * stride,
    )
    rows, times = np.concatenate([few, rest]), np.repeat([1, stride], [len(few), len(rest)])
    importance, sizes = importance[rows].astype(float), sizes[rows]
    low, high = -40.0, 90.0
    for _ in range(14):
        middle = (low + high) / 2
        over = dots(np.minimum(importance * 2**middle, sizes), times) > budget
        low, high = (low, middle) if over else (middle, high)
    return float(2**low)


def _enlarged(
    triangles: Floats, area: Floats, table: "_Table", shapes: Ints
) -> tuple[Floats, Floats]:
    """Triangles grown towards `area` but not past their shape, and how far they fall short."""
    middles = triangles.mean(axis=1, keepdims=True)
    spokes = triangles - middles
    needed = np.sqrt(area / np.maximum(areas(triangles), 1e-30))
    room = table.radius[shapes] / np.sqrt(np.maximum(dots(spokes, spokes).max(axis=1), 1e-30))
    scale = np.maximum(np.minimum(needed, room), 1)
    return middles + spokes * scale[:, None, None], np.maximum(needed / scale, 1) ** 2


class _Table:
    """The triangles of several shapes, end to end."""

    def __init__(self, shapes: list[Shape]) -> None:
        shapes = shapes or [Shape.of_box(np.zeros(6), 0)]
        self.firsts = np.cumsum([0] + [len(shape.triangles) for shape in shapes])
        self.finishes = np.concatenate([shape.finishes for shape in shapes])
        self.radius = np.nan_to_num(box.radii(np.array([s.bounds for s in shapes])), nan=np.inf)
        self.error, self.boost = np.array([(s.error, s.boost) for s in shapes], np.float32).T
        self.bends = np.zeros(len(self.finishes), np.float32)
        for shape, first in zip(shapes, self.firsts, strict=False):
            if shape.bends is not None:
                self.bends[first : first + len(shape.bends)] = shape.bends
        starts = np.cumsum([0] + [len(shape.vertices) for shape in shapes[:-1]])
        self._vertices = np.concatenate([shape.vertices for shape in shapes], dtype=np.float32)
        self._indices = np.concatenate([shape.triangles for shape in shapes], dtype=np.int32)
        self._indices += np.repeat(starts.astype(np.int32), np.diff(self.firsts))[:, None]
        each = areas(self._vertices.take(self._indices, axis=0))
        self._running = np.concatenate([[0], np.cumsum(np.nan_to_num(each, posinf=0), dtype=float)])
        self.area = np.diff(self._running[self.firsts])

    def corners(self, rows: Ints) -> Floats:
        return self._vertices.take(self._indices[rows], axis=0)

    def by_area(self, shapes: Ints, shares: Floats) -> Ints:
        """The triangle at each share of the way through its shape's area."""
        first, last = self.firsts[shapes], self.firsts[shapes + 1] - 1
        places = self._running[first] + shares * self.area[shapes]
        return (np.searchsorted(self._running, places, "right") - 1).clip(first, last)
