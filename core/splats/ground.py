"""Finding the plane that a capture stands on, whichever way it is turned.

Walls and ceilings are planes too. The ground is the large one that has the capture on one side,
with things standing on it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Columns, Floats, Ints, Mask, components
from ..progress import Job, part
from .assembling import Piece
from .detail.curves import curve_order
from .model import MIN_OPACITY, Splats

_MOST_READ = 200_000
_MOST_POINTS = 8000  # that trial planes are scored on
_TRIALS = 1200
_MOST_PLANES = 20
# Lengths are in radii of the capture.
_FARTHEST = 6  # what lies beyond is background
_CELL = 0.05
_COLUMN = 0.1
_SLAB = 0.02  # how far from a plane its splats may be
_THICK_SLAB = 0.05  # the same for a plain or glossy ground, which only what lies on it marks
_LEAST_SHARE = 0.01  # of the capture's area, for a plane
_PLAIN_SHARE = 0.06  # of a plane that is beyond doubt
# The smaller a plane's share, the more of the capture must be above it for it to be the ground.
_LEAST_ABOVE = (0.04, 0.08, 0.25, 0.35), (0.98, 0.85, 0.75, 0.3)
_RIVAL = 0.55  # of the best score: a corridor's floor can get as little as 0.6 of its wall's
_NEARLY_UP = 0.7  # a cosine


@dataclass(frozen=True, eq=False)
class Plane:
    point: Floats
    normal: Floats  # of unit length, towards the upper side

    def heights(self, points: Floats) -> Floats:
        return (points - self.point) @ self.normal

    def flipped(self) -> "Plane":
        return Plane(self.point, -self.normal)

    def facing(self, direction: Floats) -> "Plane":
        return self if self.normal @ direction >= 0 else self.flipped()

    def moved(self, matrix: Floats) -> "Plane":
        normal = np.linalg.solve(matrix[:3, :3].T, self.normal)
        return Plane(matrix[:3, :3] @ self.point + matrix[:3, 3], normal / np.linalg.norm(normal))

    def across(self, points: Floats) -> Floats:
        """(n, 2) coordinates within the plane."""
        return (points - self.point) @ np.linalg.svd(self.normal[None])[2][1:].T


@dataclass(frozen=True, eq=False)
class Ground:
    plane: Plane
    is_sure: bool = True  # or else a wall or the ceiling is nearly as much like a ground


@dataclass(eq=False)
class _Cloud(Columns):
    """Centres about the capture's middle, in radii, with two weights that each sum to 1."""

    points: Floats
    area: Floats  # a plain floor has few splats, and must count as much as a detailed subject
    mass: Floats  # the reverse: floaters, reflections and the sky must count for little


@dataclass(frozen=True, eq=False)
class _Flat:
    """A flat part of the capture, with one of its two sides taken as the upper."""

    plane: Plane
    slab: float
    share: float  # of the area, beyond what any cut would hold


def find_ground(piece: Piece, up: Floats) -> Job[Ground | None]:
    """The ground of the shown splats, in their own frame, with its point under their middle.

    `up` decides between planes that are nearly as good, such as an empty room's.
    """
    rows = yield from part(piece.kept_rows(), 0, 0.5)
    if len(rows) > _MOST_READ:
        rows = rows[np.unique(np.random.default_rng(0).integers(len(rows), size=_MOST_READ))]
    splats = piece.splats(rows)
    splats = splats[splats.is_valid() & (splats.opacity >= MIN_OPACITY)]
    # Beside a dense subject, a floor of very few splats shows only from farther off.
    for widening, start in ((1, 0.5), (4, 0.75)) if len(splats) >= 16 else ():
        whole, to_own = _cloud_of(splats, widening)
        if ground := (yield from part(_ground_of(whole, up, widening == 1), start, start + 0.25)):
            normal = ground.plane.normal
            under_middle = normal * (normal @ ground.plane.point)
            return replace(ground, plane=Plane(under_middle, normal).moved(to_own))
    return None


def _ground_of(whole: _Cloud, up: Floats, may_be_faint: bool) -> Job[Ground | None]:
    cloud = _thinned(whole)
    flats = yield from part(_flats(cloud, _SLAB), 0, 0.5)
    if terrain := _terrain(cloud, flats, up):
        return Ground(terrain)
    if not may_be_faint:
        flats = [flat for flat in flats if flat.share > 2 * _PLAIN_SHARE]
    elif not any(flat.share > 2 * _PLAIN_SHARE for flat in flats):
        flats += yield from part(_flats(cloud, _THICK_SLAB), 0.5, 1)
    if not (likely := _stood_on(cloud, flats, up)):
        return None
    nearest = max(likely, key=lambda flat: flat.plane.normal @ up)
    best = nearest if nearest.plane.normal @ up > _NEARLY_UP else likely[0]
    return Ground(_fitted(whole, best.plane, best.slab), is_sure=len(likely) == 1)


def _cloud_of(splats: Splats, widening: float) -> tuple[_Cloud, Floats]:
    """The splats as a cloud, and the matrix from it to their own frame."""
    points, width = splats.position.T.astype(float), np.median(splats.log_scale, axis=0).clip(-80)
    # A sky is made of splats much wider than the subject's.
    fineness = np.exp(2 * np.minimum(np.percentile(width, 30) + 1.5 * widening - width, 0))
    mass = splats.opacity * fineness + 1e-12
    middle = np.array([_quantile(values, mass, 0.5) for values in points.T])
    distance = np.linalg.norm(points - middle, axis=1)
    radius = min(_quantile(distance, mass, 0.9), 3 * _quantile(distance, mass, 0.6)) * widening or 1
    near = distance < _FARTHEST * radius
    points, opacity, fineness = (
        (points[near] - middle) / radius,
        splats.opacity[near],
        fineness[near],
    )
    cell, block = _cells(points, _CELL), _cells(points, 5 * _CELL)
    cover = np.bincount(cell, opacity)[cell]
    company = np.minimum((np.bincount(block)[block] - 0.5) / 5, 1) ** 2  # floaters have none
    area = company * opacity / (cover + 1) * np.sqrt(fineness) + 1e-12
    mass = area * np.sqrt(cover * fineness + 1e-12) / (1 + (distance[near] / radius / 1.5) ** 4)
    to_own = np.diag([radius, radius, radius, 1.0])
    to_own[:3, 3] = middle
    return _Cloud(points, area / area.sum(), mass / mass.sum()), to_own


def _thinned(cloud: _Cloud) -> _Cloud:
    """Fewer points that weigh the same, in their order along a space-filling curve."""
    chance = np.minimum((cloud.area + cloud.mass) / 2 * _MOST_POINTS, 1)
    chance = chance if len(cloud) > _MOST_POINTS else np.ones(len(cloud))
    kept = np.random.default_rng(0).random(len(cloud)) < chance
    cloud = _Cloud(cloud.points, cloud.area / chance, cloud.mass / chance)[kept]
    return cloud[curve_order(cloud.points.T)]


def _trials(cloud: _Cloud) -> tuple[Floats, Floats]:
    """Planes that may be flat parts, as (n, 3) points and normals."""
    rng, count = np.random.default_rng(0), len(cloud)
    # Three points near one another on the curve are likely to be on one surface.
    steps = rng.uniform(-1, 1, (3, _TRIALS)) * count ** rng.uniform(0.4, 1, _TRIALS)
    a, b, c = cloud.points[(rng.integers(count, size=_TRIALS) + steps.astype(int)) % count]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    a, normals = a[lengths > 1e-9], normals[lengths > 1e-9] / lengths[lengths > 1e-9, None]
    # Chance would miss a small foot, so more planes are laid against the capture from all sides.
    points = rng.choice(cloud.points, 2000, p=cloud.mass / cloud.mass.sum())
    inwards = rng.normal(size=(_TRIALS // 4, 3))
    for _ in range(3):
        outer = points[np.argpartition(inwards @ points.T, 60, axis=1)[:, :60]]
        feet = np.median(outer, axis=1)
        offsets = outer - feet[:, None]
        offsets /= np.sqrt(np.linalg.norm(offsets, axis=2, keepdims=True) + _SLAB)
        across = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)[1][..., 0]
        inwards = across * np.copysign(1, (across * inwards).sum(axis=1, keepdims=True))
    return np.vstack([a, feet]), np.vstack([normals, inwards])


def _flats(cloud: _Cloud, slab: float) -> Job[list[_Flat]]:
    """The capture's flat parts, outer ones first, each once for either side."""
    a, normals = _trials(cloud)
    heights = normals.astype("f4") @ cloud.points.T.astype("f4")
    heights -= (a * normals).sum(axis=1, dtype="f4")[:, None]
    # A plane through the middle of the capture is not its ground, so it is tried late.
    lesser_side = np.minimum(
        *(side @ cloud.mass.astype("f4") for side in (heights > 2 * slab, heights < -2 * slab))
    )
    heights = np.abs(heights)
    votes = (heights < slab) * np.float32(1.5) - (heights < 3 * slab) * np.float32(0.5)
    found, free, untried = [], cloud, (1 - 2 * lesser_side) ** 4
    for number in range(_MOST_PLANES):
        best = np.argmax(votes @ free.area.astype("f4") * untried)
        plane = _fitted(free, Plane(a[best], normals[best]), 1.5 * slab)
        if share := _flat_share(cloud, free, plane, slab):
            found += [_Flat(side, slab, share) for side in (plane, plane.flipped())]
            free = replace(free, area=free.area * (np.abs(plane.heights(free.points)) > 1.5 * slab))
        else:
            on = (np.abs(plane.heights(a)) < 2 * slab) & (np.abs(normals @ plane.normal) > 0.97)
            untried[on] = 0
        untried[best] = 0
        yield number / _MOST_PLANES
    return found


def _flat_share(cloud: _Cloud, free: _Cloud, plane: Plane, slab: float) -> float:
    """The area that a plane holds beyond what any cut would, or 0 if it is no flat surface."""
    heights = plane.heights(cloud.points) / slab
    on = (np.abs(heights) < 1) & (free.area > 0)
    beside = max(
        (np.abs(heights - side) < 1 for side in (-2.5, 2.5)), key=lambda cut: cloud.area @ cut
    )
    share, usual = cloud.area[on].sum(), cloud.area[beside].sum()
    by_chance = 4 * np.sqrt(np.square(cloud.area[on]).sum())
    least = _LEAST_SHARE if slab == _SLAB else 2 * _PLAIN_SHARE
    if share - usual < max(least, by_chance, usual / 2):
        return 0.0
    centre, spreads, axes = _spreads(cloud.points[on], cloud.mass[on])
    if spreads[1] < 1.5 * slab:
        return 0.0
    # Where a plane only grazes something round, the cut beside it is much wider.
    if share < 6 * usual and share - usual < 2 * _PLAIN_SHARE:
        for reach in np.abs(axes[1:] @ (cloud.points - centre).T):
            cuts = np.abs(heights) < 1, beside
            own, next_one = (_quantile(reach[cut], cloud.mass[cut], 0.9) for cut in cuts)
            if next_one > 1.3 * own:
                return 0.0
    return float(share - usual)


def _stood_on(cloud: _Cloud, flats: list[_Flat], up: Floats) -> list[_Flat]:
    """The flat part that is most like a ground, then a room's other sides that are nearly so."""
    plain = [flat for flat in flats if flat.share > _PLAIN_SHARE and flat.slab == _SLAB]
    # However few its splats, a floor is no floater: it shows that a box's side is no wall.
    on_plain = _is_near(cloud, plain, 1.5)
    mass = np.where(on_plain, np.maximum(cloud.mass, cloud.area), cloud.mass)
    mass[~on_plain] *= np.where(_things(cloud[~on_plain]) < 0, 0.1, 1)
    cloud = replace(cloud, mass=mass / mass.sum())
    above = {flat: _share_above(cloud, flat) for flat in flats}
    flats = [flat for flat in flats if above[flat] > np.interp(flat.share, *_LEAST_ABOVE)]
    outer = max(above.values(), default=0) - 0.04
    shell = [flat for flat in flats if above[flat] > outer]
    shell = shell if len(set(plain) & set(shell)) > 1 else []  # only a room or a corner has one
    things = cloud[~_is_near(cloud, shell, 1.5)]
    thing = _things(things)
    things, thing = things[thing >= 0], thing[thing >= 0]

    # A table that touches only the floor says as much as a large cupboard does.
    each_thing = things.mass / np.sqrt(np.bincount(thing, things.mass)[thing] / 0.1).clip(0.5)

    def score(flat: _Flat) -> float:
        heights = flat.plane.heights(things.points)
        top = max(_quantile(flat.plane.heights(cloud.points), cloud.mass, 0.98), _SLAB)
        weights = each_thing * (heights > 1.5 * flat.slab)
        touching = np.isin(thing, thing[np.abs(heights) < flat.slab + 2 * _SLAB])
        standing = _share(weights, touching)
        low = min(_share(weights, (1 - heights / top).clip(0, 1)), 0.85)
        # Furniture beside a floor must not make it seem smaller than the ceiling.
        share = cloud.area[_is_near(cloud, [flat], 1)].sum() if shell else flat.share
        size = share / (share + 0.1)
        outermost = above[flat] ** (4 + 16 * (1 - size))  # a large floor may have reflections
        signs = (0.15 + standing) ** 2 * (low / (1 - low)) ** 0.5 if shell else 1
        return float(size * _steadiness(cloud, flat) * outermost * signs)

    def with_up(flat: _Flat) -> float:
        facing = float(flat.plane.normal @ up)
        return scores[flat] * (1 + 0.1 * max(facing, 0) ** 2 + 0.01 * facing)

    if not (scores := {flat: score(flat) for flat in flats}):
        return []
    best = max(flats, key=with_up)
    rivals = (flat for flat in shell if scores[flat] > _RIVAL * scores[best])
    return [best, *(flat for flat in rivals if _is_another_side(cloud, best, flat))]


def _is_another_side(cloud: _Cloud, flat: _Flat, other: _Flat) -> bool:
    """Whether two flat parts bound one room. A floor runs on past the side of a box on it."""
    on = cloud[_is_near(cloud, [flat], 1)]
    past = on.area @ (other.plane.heights(on.points) < -3 * other.slab)
    return bool(flat.plane.normal @ other.plane.normal < _NEARLY_UP and past < 0.1 * on.area.sum())


def _is_near(cloud: _Cloud, flats: list[_Flat], slabs: float) -> Mask:
    near = [np.abs(flat.plane.heights(cloud.points)) < slabs * flat.slab for flat in flats]
    return np.reshape(near, (-1, len(cloud))).any(axis=0)


def _share_above(cloud: _Cloud, flat: _Flat) -> float:
    """How much of what is off the flat part is above it. A half, if there is next to nothing."""
    heights = flat.plane.heights(cloud.points) / (2 * flat.slab)
    return _share(cloud.mass * (np.abs(heights) > 1), heights > 0)


def _share(weights: Floats, values: Floats | Mask) -> float:
    """A weighted mean, or a half if the weights are next to nothing, as in an empty room."""
    return float((weights @ values + 0.003) / (weights.sum() + 0.006))


def _steadiness(cloud: _Cloud, flat: _Flat) -> float:
    """How well it would carry the capture: by being wide, with little that overhangs it."""
    on = _is_near(cloud, [flat], 1)
    centre, spreads, axes = _spreads(cloud.points[on], np.sqrt(cloud.mass * cloud.area)[on])
    out = np.linalg.norm((cloud.points - centre) @ axes[1:].T / (spreads[1:] + 1e-9), axis=1)
    extent = spreads[1] * spreads[2]
    return float(cloud.mass @ (out < 3) * extent / (extent + 0.1))


def _things(things: _Cloud) -> Ints:
    """A number for the connected thing that each point is of, or -1 for a floater."""
    # Points are joined if they share a cell of any of several shifted grids.
    cells = [_cells(things.points + shift * _CELL, 2 * _CELL) for shift in (0, 2 / 3, 4 / 3)]
    firsts = [np.unique(cell, return_index=True)[1][cell] for cell in cells]
    thing = components(np.tile(np.arange(len(things)), 3), np.concatenate(firsts), len(things))
    return np.where(np.bincount(thing)[thing] >= 8, thing, -1)


def _terrain(cloud: _Cloud, flats: list[_Flat], up: Floats) -> Plane | None:
    """The mean plane of a capture that is one uneven sheet. Its smoother side is underneath."""
    whole = cloud
    for _ in range(3):  # without its strays
        centre, spreads, axes = _spreads(cloud.points, cloud.mass)
        offsets = np.abs((cloud.points - centre) @ axes.T)
        cloud = cloud[(offsets < 3.5 * spreads + _SLAB).all(axis=1)]
    if spreads[0] > spreads[1] / 3:
        return None
    as_it_is = Plane(centre, axes[0]).facing(up)
    sheets = [_Sheet.under(cloud, side) for side in (as_it_is, as_it_is.flipped())]
    sheet = sheets[sheets[1].roughness < 0.75 * sheets[0].roughness - _SLAB / 20]
    columns = 12 * spreads[1] * spreads[2] / _COLUMN**2  # in a rectangle of those spreads
    if sheet.roughness > _SLAB or len(sheet.points) < max(0.6 * columns, 30):
        return None
    for flat in flats:
        if np.mean(np.abs(flat.plane.heights(sheet.points)) < 1.5 * _SLAB) > 0.6:
            # With nothing on it, a hollow must not pass for a thing that hangs from it.
            is_bare = _Sheet.under(whole, as_it_is).is_bare
            return _fitted(cloud, flat.plane, _SLAB).facing(up) if is_bare else None
    centre, _, axes = _spreads(sheet.points, np.ones(len(sheet.points)))
    return Plane(centre, axes[0]).facing(sheet.normal)


@dataclass(frozen=True, eq=False)
class _Sheet:
    """A low point of each column over a plane."""

    normal: Floats
    points: Floats
    roughness: float
    is_bare: bool

    @classmethod
    def under(cls, cloud: _Cloud, plane: Plane) -> "_Sheet":
        heights, side = plane.heights(cloud.points), round(4 * _FARTHEST / _COLUMN)
        column = np.floor(plane.across(cloud.points) / _COLUMN + side / 2).astype(int) @ [side, 1]
        order, counts = np.lexsort((heights, column)), np.bincount(column, minlength=side**2)
        full = counts > np.median(counts[column]) / 4
        lowest = order[(np.cumsum(counts) - counts + counts // 8)[full]]
        grid = np.full((side, side), np.nan)
        grid.flat[full] = heights[lowest]
        bends = np.abs(np.concatenate([np.diff(grid, 2, axis).ravel() for axis in (0, 1)])) / 2
        bends = bends[~np.isnan(bends)].clip(max=5 * _SLAB)
        is_bare = cloud.mass @ (np.abs(heights - grid.flat[column]) > 2 * _SLAB) < 0.003
        roughness = float(bends.mean()) if len(bends) else np.inf
        return cls(plane.normal, cloud.points[lowest], roughness, is_bare)


def _fitted(cloud: _Cloud, plane: Plane, reach: float) -> Plane:
    """Fit a plane again and again to the points within reach of it, the nearest most."""
    for _ in range(4):
        weights = cloud.area * (1 - np.square(plane.heights(cloud.points) / reach)).clip(0) ** 2
        if np.count_nonzero(near := weights > 0) >= 3:
            centre, _, axes = _spreads(cloud.points[near], weights[near])
            plane = Plane(centre, axes[0]).facing(plane.normal)
    return plane


def _spreads(points: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean of points, their standard deviations from the least up, and the axis of each."""
    weights = (weights + 1e-30) / (weights + 1e-30).sum()
    centre = weights @ points
    variances, axes = np.linalg.eigh((points - centre).T * weights @ (points - centre))
    return centre, np.sqrt(variances.clip(0)), axes.T


def _cells(points: Floats, size: float) -> Ints:
    """Number the occupied cells of a grid, and give each point's."""
    keys = np.floor(points / size).astype(np.int64) @ 4096 ** np.arange(points.shape[1])
    return np.unique(keys, return_inverse=True)[1]


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)
    total = np.cumsum(weights[order], dtype=float)
    return float(values[order[np.searchsorted(total, share * total[-1])]])
