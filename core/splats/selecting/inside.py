"""Which points a mesh encloses, from the triangles that a line through each point crosses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask, batches, components, ranges
from ...progress import Job, part
from ..covariance import rotation_matrices

# The lines run along these axes, which no modelled edge or row of points follows.
_TURN = np.array([np.pi, np.e / 2, np.log(2), np.sqrt(0.9)])
_AXES = rotation_matrices(_TURN / np.linalg.norm(_TURN))
_STRIP = 32768  # points
_PAIRS = 1 << 17  # of a point and a triangle, tested at once
_PROBES = 256  # vertices of a part, which tell whether it lies within another


def of_mesh(points: Floats, corners: Floats) -> Job[Mask]:
    """Which of (3, n) points are inside the mesh of (t, 3, 3) triangles.

    Parts that overlap are united. One that lies within another and faces the other way is a hollow.
    """
    inside = np.zeros(points.shape[1], bool)
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    if not len(corners):
        return inside
    mesh = _Mesh.of(corners)
    low, high = mesh.vertices.min(axis=1)[:, None], mesh.vertices.max(axis=1)[:, None]
    near = np.flatnonzero(((points >= low) & (points <= high)).all(axis=0))
    if not len(near):
        return inside
    yield 0.1
    worth = np.where((yield from part(_hollows(mesh), 0.1, 0.2)), -1, 1)

    # Each half of a line has a vote, so that those which leave by an opening are outvoted.
    lines = 1 if mesh.closed else 3
    votes, done = np.zeros(len(near), np.int8), 0
    points = points[:, near]
    for axis in range(lines):
        for rows, point, within, halves in _enclosures(points, mesh, axis):
            for half in halves:
                votes[rows] += np.bincount(point, half * worth[within], len(rows)) > 0
            done += len(rows)
            yield 0.2 + 0.8 * done / (lines * len(near))
    inside[near] = votes > lines
    return inside


def _edges(triangles: Ints) -> tuple[Ints, Ints, Floats]:
    """For each edge: a vertex, its number of triangles, and how many more run one way than back."""
    start = triangles.astype(np.int64).ravel()
    end = np.roll(triangles, 1, axis=1).ravel()
    keys = np.minimum(start, end) << 32 | np.maximum(start, end).astype(np.int64) << 1
    keys = np.sort((keys | (start < end))[start != end])
    first = np.flatnonzero(np.diff(keys >> 1, prepend=-1))
    uses = np.diff(first, append=len(keys))
    return keys[first] >> 32, uses, 2 * np.add.reduceat(keys & 1, first) - uses


@dataclass(eq=False)
class _Mesh:
    vertices: Floats  # (3, v), each place once
    triangles: Ints  # (3, t)
    part: Ints  # of each vertex
    wound: Mask  # the parts whose triangles agree on which side is out
    closed: bool

    @classmethod
    def of(cls, corners: Floats) -> "_Mesh":
        places = corners.reshape(-1, 3).T
        order = np.lexsort(places)
        places = places[:, order]
        new = np.append(True, (places[:, 1:] != places[:, :-1]).any(axis=0))
        numbers = np.empty(len(order), np.int32)
        numbers[order] = np.cumsum(new) - 1
        triangles = numbers.reshape(-1, 3)
        parts = components(triangles[:, :2].ravel(), triangles[:, 1:].ravel(), int(new.sum()))
        vertex, uses, excess = _edges(triangles)
        wound = np.bincount(parts[vertex[np.abs(excess) > 1]], minlength=parts.max() + 1) == 0
        vertices = places[:, new].astype(np.float64)
        return cls(vertices, triangles.T.copy(), parts, wound, not (uses % 2).any())

    def volumes(self) -> Floats:
        """Of each part; negative if it faces inwards."""
        middle = np.array([np.bincount(self.part, along) for along in self.vertices])
        centred = self.vertices - (middle / np.bincount(self.part))[:, self.part]
        a, b, c = (centred[:, corner] for corner in self.triangles)
        return np.bincount(self.part[self.triangles[0]], (a * np.cross(b, c, axis=0)).sum(axis=0))


def _hollows(mesh: _Mesh) -> Job[Mask]:
    """The parts that are hollows in others. Where normals cannot tell, every second layer is."""
    count = len(mesh.wound)
    hollow = np.zeros(count, bool)
    if count == 1:
        return hollow
    volumes = mesh.volumes()
    if mesh.wound.all() and len(np.unique(volumes > 0)) == 1:
        return hollow
    chance = _PROBES / np.bincount(mesh.part)[mesh.part]
    probes = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
    owner, found = mesh.part[probes], []
    for rows, point, within, halves in _enclosures(mesh.vertices[:, probes], mesh, 0):
        found.append((owner[rows[point]] * count + within)[halves.any(axis=0)])
        yield 0.5
    pairs, held = np.unique(np.concatenate(found), return_counts=True)
    inner, outer = np.divmod(pairs, count)
    nested = (inner != outer) & (held == np.bincount(owner)[inner])
    inner, outer = inner[nested], outer[nested]
    order = np.argsort(-np.abs(volumes[outer]))
    inner, largest, layers = np.unique(inner[order], return_index=True, return_counts=True)
    outer = outer[order][largest]
    opposed = volumes[inner] * volumes[outer] < 0
    hollow[inner] = np.where(mesh.wound[inner] & mesh.wound[outer], opposed, layers % 2 == 1)
    return hollow


def _enclosures(points: Floats, mesh: _Mesh, axis: int) -> Iterator[tuple[Ints, Ints, Ints, Mask]]:
    """Strip by strip: its rows of `points`; pairs of one of those and a part that its line meets;
    and for each half of that line, whether it finds the point within the part.
    """
    turn, origin = np.roll(_AXES, axis, axis=0), mesh.vertices[:, :1]
    vertices = turn @ (mesh.vertices - origin)
    heights = vertices[1][mesh.triangles]
    bottom, top = heights.min(axis=0), heights.max(axis=0)
    order = np.argsort(sum(turn[1, k] * (points[k] - origin[k]) for k in range(3)))
    row_length, count = int(np.sqrt(len(order))), len(mesh.wound)

    def enclose(rows: Ints) -> tuple[Ints, Ints, Ints, Mask]:
        places = np.einsum("ij,jn->in", turn, points[:, rows] - origin)
        triangles = mesh.triangles[:, (top >= places[1].min()) & (bottom <= places[1].max())]
        point, triangle, facing, ahead = _crossings(places, vertices[:, triangles], row_length)
        pairs = point * count + mesh.part[triangles[0, triangle]]
        pairs, which = np.unique(pairs, return_inverse=True)
        point, within = np.divmod(pairs, count)
        turns = np.bincount(2 * which + ahead, facing, 2 * len(pairs)).astype(int).reshape(-1, 2).T
        return rows, point, within, np.where(mesh.wound[within], turns, turns & 1) != 0

    return parallel.mapped(
        enclose, (order[at : at + _STRIP] for at in range(0, len(order), _STRIP))
    )


def _crossings(places: Floats, corners: Floats, row_length: int) -> list[Ints]:
    """Where lines along Z meet (axis, corner, t) triangles: the point, the triangle, which way it
    faces as 1 or -1, and whether it is ahead. The points come in the order of Y.
    """
    found = [np.zeros((4, 0), np.int32)]
    for point, triangle in _candidates(places, corners, row_length):
        x, y = (corners[k].take(triangle, axis=1) - places[k, point] for k in (0, 1))
        # Two triangles compute exactly opposite values for the edge that they share.
        weights = np.array([x[i] * y[j] - x[j] * y[i] for i, j in ((1, 2), (2, 0), (0, 1))])
        hit = np.flatnonzero((weights > 0).all(axis=0) | (weights < 0).all(axis=0))
        point, triangle, weights = point[hit], triangle[hit], weights.take(hit, axis=1)
        facing = np.sign(weights[0])
        depth = (weights * (corners[2].take(triangle, axis=1) - places[2, point])).sum(axis=0)
        found.append(np.array([point, triangle, facing, depth * facing > 0], np.int32))
    point, *others = np.concatenate(found, axis=1)
    return [point.astype(np.int64), *others]


def _candidates(places: Floats, corners: Floats, row_length: int) -> Iterator[tuple[Ints, Ints]]:
    """Pairs of a point and a triangle that may cover it, from rows of equally many points."""
    count = places.shape[1]
    starts = np.arange(0, count, row_length)
    floor, ceiling = np.minimum.reduceat(places[1], starts), np.maximum.reduceat(places[1], starts)
    left, width = places[0].min(), np.ptp(places[0]) or 1.0
    keys = np.arange(count) // row_length * 2 + (places[0] - left) / width
    order = np.argsort(keys)
    keys = keys[order]

    first = np.searchsorted(ceiling, corners[1].min(axis=0))
    last = np.maximum(np.searchsorted(floor, corners[1].max(axis=0), "right"), first)
    for some in batches(last - first, _PAIRS):
        row = ranges(first[some], last[some])
        triangle = np.arange(some.start, some.stop).repeat((last - first)[some])
        span = _span(corners[:2].take(triangle, axis=2), floor[row], ceiling[row])
        low, high = ((span - left) / width).clip(-0.25, 1.25) + 2 * row
        begin = np.searchsorted(keys, low - 1e-9)
        end = np.maximum(np.searchsorted(keys, high + 1e-9), begin)
        for runs in batches(end - begin, _PAIRS):
            yield order[ranges(begin[runs], end[runs])], triangle[runs].repeat((end - begin)[runs])


def _span(corners: Floats, floor: Floats, ceiling: Floats) -> Floats:
    """The least and the greatest X of triangles between two values of Y."""
    x, y = corners
    run, next_y = np.roll(x, 1, axis=0) - x, np.roll(y, 1, axis=0)
    slope = run / np.where(next_y == y, 1, next_y - y)
    meets = (np.minimum(y, next_y) <= ceiling) & (np.maximum(y, next_y) >= floor)
    a, b = (x + (end.clip(floor, ceiling) - y) * slope for end in (y, next_y))
    low, high = (
        np.where(meets, np.minimum(a, b), np.inf),
        np.where(meets, np.maximum(a, b), -np.inf),
    )
    return np.array([low.min(axis=0), high.max(axis=0)])
