"""Proving that boxes in the frame are covered. No ray is sampled, so no gap is too thin to count.

A sheet is a patch of joined triangles that face one way. It covers a cell of a coarse grid if it
reaches into the cell and none of its outline does.

The one exception is a capture's proxy. It is too rough to have large sheets, and too approximate
for a proof, so it is sampled once in each cell, and every gap that is found grows by its error.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import boxes as box
from ..arrays import Floats, Ints, Mask, components, ranges
from ..view import Projection, View
from .shapes import dots, unit

CELLS = 256  # along the frame's longer side
_BORDER = 0.08  # of the frame: an outline just outside it may move in
_MOST_SHEETS = 160
_SMALLEST_SHEET = 40  # cells
_MOST_TESTS = 3_000_000  # of a triangle against a cell
_CLEAREST = 0.04  # the share of light that may pass a capture which covers
_CUBE_FACES = [
    np.roll(np.eye(3), turn, axis=0) * (1, sign, sign) for turn in range(3) for sign in (1, -1)
]


@dataclass(eq=False)
class Occluders:
    """Opaque triangles, in world space."""

    vertices: Floats
    triangles: Ints
    errors: Floats  # for each triangle, how far from it the rendered surface can be


@dataclass(eq=False)
class Proxy:
    """Triangles in world space that stand for a capture, and are within `error` of it."""

    vertices: Floats
    triangles: Ints
    opacities: Floats  # for each triangle, the least share of light that the splats there stop
    error: float


class Cover:
    """What the occluders hide in a view, from an eye up to `offset` from the view's."""

    def __init__(
        self, view: View, offset: float, occluders: Occluders, proxies: Sequence[Proxy] = ()
    ) -> None:
        self._grids: list[tuple[_Grid, float]] = []
        if view.projection is Projection.ORTHOGRAPHIC and offset:
            return  # its rays tilt, by an angle that is not given
        for face, slack in _perspectives(view):
            (grid := _Grid(face)).draw(occluders, offset + slack)
            for proxy in proxies:
                grid.sample(proxy, offset + slack)
            self._grids.append((grid, offset + slack))

    def may_show(self, boxes: Floats) -> Mask:
        """The boxes that are not shown to be covered."""
        seen = np.full(len(boxes), not self._grids)
        for grid, offset in self._grids:
            seen |= grid.shows(box.grown(boxes, offset))
        return seen


def _perspectives(view: View) -> Iterator[tuple[View, float]]:
    """Perspective views that together hold the view, each with how far off its rays are."""
    pose = view.to_world.copy()
    if view.projection is Projection.PANORAMIC:
        for axes in _CUBE_FACES:
            pose[:3, :3] = axes
            yield replace(view, to_world=pose.copy(), low=-np.ones(2), high=np.ones(2)), 0.0
    elif view.projection is Projection.ORTHOGRAPHIC:
        back = 1e4 * view.far
        pose[:3, 3] += pose[:3, 2] * back
        low, high, near = view.low / back, view.high / back, view.near + back
        slack = 2e-4 * float(np.abs([view.low, view.high]).max())
        yield replace(view, to_world=pose, low=low, high=high, near=near), slack
    else:
        yield view, 0.0


class _Grid:
    """For each cell, a depth beyond which nothing shows."""

    def __init__(self, view: View) -> None:
        wide = view.with_margin(_BORDER)
        self._cell = cell = float((view.high - view.low).max()) / CELLS
        self._size = np.ceil((wide.high - wide.low) / cell).astype(int)
        self._frame = (view.low - wide.low) / cell, (view.high - wide.low) / cell
        # To (x * depth, y * depth, depth), with x and y in cells.
        x, y = wide.low / cell
        camera = np.array([[1 / cell, 0, x], [0, 1 / cell, y], [0, 0, -1]])
        self._linear, self._eye = camera @ np.linalg.inv(view.to_world[:3, :3]), view.eye
        self._near = view.near
        # A step aside moves a point at the frame's corner farther than one in its middle.
        self._slant = math.hypot(1, *np.maximum(-wide.low, wide.high))
        self.depths = np.full(self._size, np.inf)

    def _project(self, points: Floats) -> Floats:
        return (points - self._eye) @ self._linear.T

    def _rectangles(self, corners: Floats) -> tuple[Floats, Floats]:
        """The lowest and highest cell of each set of points; all cells if it reaches the eye."""
        depth = corners[..., 2:]
        behind = (depth <= 0).any(axis=1)
        flat = corners[..., :2] / np.where(depth > 0, depth, 1)
        low, high = flat.min(axis=1), flat.max(axis=1)
        # What crosses the eye's plane runs off to infinity, but only on the sides that it reaches.
        first = np.where((corners[..., :2] > depth * self._size).all(axis=1), np.inf, -np.inf)
        last = np.where((corners[..., :2] < 0).all(axis=1), -np.inf, np.inf)
        last[(depth <= 0).all(axis=1)[:, 0]] = -np.inf
        return np.where(behind, first, low), np.where(behind, last, high)

    def draw(self, occluders: Occluders, offset: float) -> None:
        points = self._project(occluders.vertices)
        corners = points[occluders.triangles]
        lowest, highest = self._rectangles(corners)
        edges = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1))
        volume = dots(edges[:, 0], corners[:, 0])
        sound = np.abs(volume) > 1e-7 * np.abs(corners[..., 2]).max(axis=1, initial=0) ** 3
        rows = np.flatnonzero(
            sound & (highest >= 0).all(axis=1) & (lowest < self._size).all(axis=1)
        )
        if not len(rows):
            return
        sheets, outline = _sheets(occluders.triangles[rows], volume[rows] > 0)
        low, high = np.floor(np.clip([lowest[rows], highest[rows]], 0, self._size - 1)).astype(int)
        # Barycentric coordinates over depth, as linear functions of the cell.
        planes, corners = edges[rows] / volume[rows, None, None], corners[rows]
        tests = (high - low + 1).prod(axis=1)
        nearest = corners[..., 2].min(axis=1).clip(1e-9)
        area = np.minimum(np.abs(volume[rows]) / corners[..., 2].clip(1e-9).prod(axis=1) / 2, tests)
        areas = np.bincount(sheets, area)
        order = np.argsort(sheets, kind="stable")
        starts = np.searchsorted(sheets[order], np.arange(len(areas) + 1))
        largest = np.argsort(-areas, kind="stable")[: 4 * _MOST_SHEETS]
        drawn, tested = 0, 0
        for sheet in largest[areas[largest] >= _SMALLEST_SHEET]:
            own = order[starts[sheet] : starts[sheet + 1]]
            (left, bottom), (right, top) = low[own].min(axis=0), high[own].max(axis=0) + 1
            window = self.depths[left:right, bottom:top]
            if tested + tests[own].sum() > _MOST_TESTS or window.max() <= nearest[own].min():
                continue
            error = float(occluders.errors[rows[own]].max()) + offset
            parts = planes[own], outline[own], corners[own, :, 2], low[own], high[own]
            np.minimum(window, self._sheet_depths(*parts, error), out=window)
            drawn, tested = drawn + 1, tested + int(tests[own].sum())
            if drawn == _MOST_SHEETS:
                break

    def _sheet_depths(
        self, planes: Floats, outline: Mask, depths: Floats, low: Ints, high: Ints, error: float
    ) -> Floats:
        """How far a sheet reaches in each cell of its rectangle; infinite where it may be open."""
        triangle, x, y = _touched_cells(planes, low, high)
        corner = low.min(axis=0)
        size = high.max(axis=0) + 1 - corner
        cell = (x - corner[0]) * size[1] + y - corner[1]
        middle_x, middle_y = x + 0.5, y + 0.5

        def span(plane: Floats) -> tuple[Floats, Floats]:
            a, b, c = plane.T.take(triangle, axis=1)
            middle, half = a * middle_x + b * middle_y + c, (np.abs(a) + np.abs(b)) * 0.5001
            return middle - half, middle + half

        least, most = span(planes.sum(axis=1))  # of one over the depth
        far = np.minimum(1 / least.clip(1e-30), depths.max(axis=1)[triangle]) + error
        most = np.minimum(most, 1 / depths.min(axis=1).clip(1e-30)[triangle]).clip(1e-30)
        far[most * (self._near + error) > 1] = np.inf  # clipped away
        for side in np.flatnonzero(outline.any(axis=0)):
            far[outline[triangle, side] & (span(planes[:, side])[0] <= 0)] = np.inf
        found = np.zeros(size.prod())
        np.maximum.at(found, cell, far)
        # A triangle that passes the eye has no rectangle, and seems to touch cells beyond its tip.
        reached = (depths.min(axis=1) > 0)[triangle]
        if not reached.all():
            reached |= np.min([np.add(*span(planes[:, side])) for side in range(3)], axis=0) >= 0
        found = np.where(np.bincount(cell, reached, len(found)) > 0, found, np.inf).reshape(size)
        if not error:
            return found
        found[[0, -1]] = found[:, [0, -1]] = np.inf  # where the grid ends, so may the sheet
        shift = np.zeros(size.prod())
        np.maximum.at(shift, cell, error * self._slant / self._cell / (1 / most - error).clip(1e-9))
        return _spread(found, shift.reshape(size))

    def sample(self, proxy: Proxy, offset: float) -> None:
        error, corners = proxy.error + offset, self._project(proxy.vertices)[proxy.triangles]
        passed = 1 - proxy.opacities
        rows = np.flatnonzero(
            (passed**2 <= _CLEAREST) & (corners[..., 2].min(axis=1) > self._near + error)
        )
        triangle, cell, depth = _samples(corners[rows], self._size)
        a, b, c = proxy.vertices[proxy.triangles[rows]].swapaxes(0, 1)
        heights = np.abs(dots(unit(np.cross(b - a, c - a)), a - self._eye))
        head_on = heights[triangle] > depth * self._slant / 2

        def nearest_among(chosen: Mask) -> Floats:
            least = np.full(self.depths.size, np.inf)
            np.minimum.at(least, cell[chosen], depth[chosen])
            return least

        # Two fainter layers cover too, unless they may be the two sides of one.
        behind = depth > nearest_among(head_on)[cell] + 3 * proxy.error
        covering = (passed[rows] <= _CLEAREST)[triangle] | (head_on & behind)
        found = nearest_among(covering).reshape(self._size)
        farthest, nearest = _around(found), -_around(-found)
        # A step aside may part a near thing from a far one, with nothing behind it.
        reach = self._slant / self._cell
        farthest[offset * reach * (1 / nearest - 1 / farthest) > 1] = np.inf
        farthest[[0, -1]] = farthest[:, [0, -1]] = np.inf
        spread = _spread(farthest + error, error * reach / (nearest - error).clip(1e-9))
        np.minimum(self.depths, spread, out=self.depths)

    def shows(self, boxes: Floats) -> Mask:
        corners = self._project(box.corners(boxes))
        low, high = self._rectangles(corners)
        first, last = self._frame
        inside = (high >= first).all(axis=1) & (low <= last).all(axis=1)
        starts, ends = np.floor(np.clip([low, high], first, last)).astype(int)
        farthest = _largest_within(self.depths, starts, np.maximum(starts, ends))
        return inside & ~(corners[..., 2].min(axis=1) > farthest * (1 + 1e-9) + 1e-4)


def _touched_cells(planes: Floats, low: Ints, high: Ints) -> tuple[Ints, Ints, Ints]:
    """Each pair of a triangle and a cell that it reaches into, a column at a time."""
    triangle = np.repeat(np.arange(len(planes)), high[:, 0] - low[:, 0] + 1)
    x = ranges(low[:, 0], high[:, 0] + 1)
    a, b, c = planes[triangle].transpose(2, 1, 0)
    best = a * (x + 0.5) + c + np.abs(a) * 0.5001
    limit = -best / np.where(b != 0, b, 1e-200)
    bottom = np.where(b >= 0, limit, -np.inf).max(axis=0) - 1e-4
    top = np.where(b < 0, limit, np.inf).min(axis=0) + 1e-4
    first = np.floor(bottom.clip(low[triangle, 1], high[triangle, 1] + 1)).astype(int)
    ends = np.floor(top.clip(low[triangle, 1] - 1, high[triangle, 1])).astype(int) + 1
    ends = np.maximum(ends, first)
    return np.repeat(triangle, ends - first), np.repeat(x, ends - first), ranges(first, ends)


def _samples(corners: Floats, size: Ints) -> tuple[Ints, Ints, Floats]:
    """The triangle, the flat cell and the depth of each hit, by a ray through every cell."""
    flat = corners[..., :2] / corners[..., 2:]
    edges = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1))
    volume = dots(edges[:, 0], corners[:, 0])
    low, high = flat.min(axis=1), flat.max(axis=1)
    rows = np.flatnonzero((volume != 0) & (high >= 0).all(axis=1) & (low < size).all(axis=1))
    planes = edges[rows] / volume[rows, None, None]
    triangle, x, y = _touched_cells(
        planes, *np.clip([low[rows], high[rows]], 0, size - 1).astype(int)
    )
    # No two points of a row or a column line up, so a long slit cannot run between them.
    point = np.column_stack([x + (y * 0.618 + 0.5) % 1, y + (x * 0.618 + 0.5) % 1, np.ones(len(x))])
    shares = np.einsum("nij,nj->in", planes[triangle], point)
    hit = (shares >= 0).all(axis=0)
    return rows[triangle[hit]], (x * size[1] + y)[hit], 1 / shares[:, hit].sum(axis=0)


def _around(values: Floats) -> Floats:
    """The largest of each cell's value and its neighbours'."""
    wide = np.pad(values, 1, "edge")
    wide = np.maximum(np.maximum(wide[:-2], wide[2:]), wide[1:-1])
    return np.maximum(np.maximum(wide[:, :-2], wide[:, 2:]), wide[:, 1:-1])


def _sheets(triangles: Ints, facing: Mask) -> tuple[Ints, Mask]:
    """Each triangle's sheet, and whether the edge opposite each corner is part of its outline."""
    start, end = (np.roll(triangles, -k, axis=1).ravel().astype(np.int64) for k in (1, 2))
    keys = np.minimum(start, end) << 32 | np.maximum(start, end)
    side = (start < end) == np.repeat(facing, 3)
    order = np.argsort(keys * 2 + side)
    a, b = order[:-1], order[1:]
    joined = (keys[a] == keys[b]) & (side[a] != side[b])
    outline = np.ones(len(keys), bool)
    outline[a[joined]] = outline[b[joined]] = False
    return components(a[joined] // 3, b[joined] // 3, len(triangles)), outline.reshape(-1, 3)


def _spread(values: Floats, distances: Floats) -> Floats:
    """The largest of the values that reach each cell, when each spreads its own distance."""
    wanted = np.ceil(np.log2(distances.clip(1, CELLS * 2)))
    result = np.zeros_like(values)
    for level in range(int(wanted.max()), -1, -1):  # spreads 2 ** level in all
        result = np.where(wanted == level, np.maximum(result, values), result)
        step = 2 ** max(level - 1, 0)
        for view in (result, result.T):
            before = view.copy()
            np.maximum(view[step:], before[:-step], out=view[step:])
            np.maximum(view[:-step], before[step:], out=view[:-step])
    return result


def _largest_within(values: Floats, low: Ints, high: Ints) -> Floats:
    """The largest value in each rectangle, from four overlapping ones of power-of-two sides."""
    levels = np.log2(high - low + 1).astype(int)
    found, across = np.empty(len(low)), values
    for i in range(levels[:, 0].max(initial=-1) + 1):
        table, column = across, np.flatnonzero(levels[:, 0] == i)
        for j in range(levels[column, 1].max(initial=-1) + 1):
            rows = column[levels[column, 1] == j]
            (x0, y0), (x1, y1) = low[rows].T, (high[rows] + 1 - (2**i, 2**j)).T
            found[rows] = np.max([table[x0, y0], table[x1, y0], table[x0, y1], table[x1, y1]], 0)
            table = np.maximum(table[:, : -(2**j)], table[:, 2**j :])
        across = np.maximum(across[: -(2**i)], across[2**i :])
    return found
