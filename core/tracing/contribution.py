"""What each unit gives the picture, by which route, and whether that is enough to keep it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import boxes as box
from ..arrays import Columns, Floats, Ints, Mask
from ..view import Projection
from .caster import Caster, MakeCaster, Ray
from .lighting import LAMP, on_sphere, towards_lamps
from .paths import Hits, Tracer, clearance
from .rays import Rays, Route, from_camera, leaving
from .shapes import BOX_TRIANGLES, areas, dots, lengths, unit
from .soup import Soup, flattened
from .stage import Stage

SHARP_PIXELS = 0.25  # a reflection or a shadow that changes more than this many pixels is kept
SOFT_SHARE = 1e-4  # and so is what gives more than this share of the picture's light
LOST_SHARE = 1.5e-3  # the most that all hidden units may give together
FEWEST_PATHS, MOST_PATHS, PIXELS_A_PATH = 8_000, 130_000, 4
_TRIANGLES, _BLOCKERS, _GLOWS = 250_000, 40_000, 512
_MOST_LAYERS, _MOST_FOGS = 6, 16
_SOFT = [Route.SHADOW, Route.SKY, Route.BOUNCE, Route.MIRRORED]


class Contribution:
    """A row for each unit."""

    def __init__(self, count: int) -> None:
        self.shares = np.zeros((count, len(Route)))  # of the picture's light
        self.sharp = np.zeros((count, len(Route)))  # in pixels, where it shows as a shape
        self.via = np.full((count, len(Route)), -1)  # the unit in the frame that shows most of it
        self.pixels = np.zeros(count)  # its width, by the route that shows it largest
        self.needed = np.zeros(count, bool)
        self.in_sight = np.zeros(count, bool)  # of the eye, were it to turn

    def routes(self, counted: Mask) -> Ints:
        """The route that matters most for each, of those that count."""
        return np.argmax((self.shares + 1e-6 * np.minimum(self.sharp, 1)) * counted, axis=1)


def measure(stage: Stage, kept: Mask, counted: Mask, make_caster: MakeCaster) -> Contribution:
    """Trace the frame. `kept` units stay anyway; `counted` gives each the routes that may keep it."""
    return _Measurement(stage, kept, counted, make_caster).found


class _Measurement:
    def __init__(self, stage: Stage, kept: Mask, counted: Mask, make_caster: MakeCaster) -> None:
        self._stage, self._counted, self._make_caster = stage, counted, make_caster
        self._rng = rng = np.random.default_rng(0)  # so that a frame always gets one answer
        self.found = found = Contribution(len(kept))
        found.needed |= kept
        view = stage.lenses[len(stage.lenses) // 2].view
        self._boxes = stage.boxes - np.tile(view.eye, 2)
        self._pixel_count = view.size[0] * view.size[1]
        paths = int(np.clip(self._pixel_count / PIXELS_A_PATH, FEWEST_PATHS, MOST_PATHS))
        if view.projection is Projection.PANORAMIC:
            self._pixel_count *= 4  # the picture may be a small part of the sphere that is traced
        distances = lengths(box.centres(self._boxes)) + box.radii(self._boxes)
        self._gaps = math.sqrt(self._pixel_count / paths) / view.pixels_per_unit(distances)

        soup = flattened(
            stage.model.shapes, stage.model.copies, self._importance(view.eye), _TRIANGLES, view.eye
        )
        self._tracer = Tracer(soup, stage.finishes, make_caster(soup.triangles, soup.rays), rng)
        first = self._first_rays(paths, view.eye)
        rays, hits, ends = self._tracer.follow(first, *self._fogs(soup))
        lamps = np.concatenate([stage.model.lamps, np.array(stage.sky.suns, LAMP)])
        lamps["position"] -= view.eye
        lamps = np.concatenate([lamps, _glows(soup, stage.finishes)])
        shadows, lamp = self._shadow_rays(lamps, rays, hits)
        blocked, passed = self._pierce(shadows, lamps[["shadows", "linked"]][lamp])
        # A linked lamp may light little of the picture, so it must not make the rest seem dim.
        arrived = shadows.weights * passed
        light = self._gathered(rays, hits, ends, shadows.parents, arrived * ~lamps["linked"][lamp])
        self._brightness = self._level(light[: ends[1]], len(first), rays)
        self._credit(lamps["unit"][lamp], Route.EMITTER, arrived / self._brightness, shadows.via)
        self._credit_hits(rays, hits, light)
        self._keep_large()
        self._credit_blockers(rays, hits, shadows, blocked, lamps["linked"][lamp])
        self._keep_large()
        self._keep_within_budget()

    def _importance(self, eye: Floats) -> Floats:
        low, high = self._stage.copy_boxes[:3], self._stage.copy_boxes[3:]
        size, away = high - low, (low + high) / 2 - eye.astype(np.float32)[:, None]
        squared = (size * size).sum(axis=0)
        angle = np.nan_to_num(squared / ((away * away).sum(axis=0) + squared + 1e-12))
        return (
            angle
            * np.where(self.found.needed, 4, 1).astype(np.float32)[self._stage.model.copies.units]
        )

    def _first_rays(self, count: int, eye: Floats) -> Rays:
        lenses, probes, rng = self._stage.lenses, self._stage.probes, self._rng
        parts = [from_camera(lens, count // len(lenses), eye, rng) for lens in lenses]
        for part in parts:
            part.weights /= len(lenses)
        if len(probes):
            origins = probes[np.arange(count // 2) % len(probes)] - eye
            ways = on_sphere(len(origins), rng)
            parts.append(leaving(origins, ways, 0.25 / count, Route.MIRRORED, 0.005))
        return Rays.joined(parts)

    def _fogs(self, soup: Soup) -> tuple[Floats, Ints]:
        """The boxes in which light may scatter, with their units."""
        known = np.isfinite(self._boxes[:, 0])
        foggy = np.zeros(len(known), bool)
        foggy[soup.units[self._stage.finishes["foggy"][soup.finishes]]] = True
        units = np.flatnonzero(foggy & known & self.found.needed)
        fogs = self._boxes[units]
        if len(units) > _MOST_FOGS:
            fogs, units = box.union(fogs)[None], np.array([-1])
        if self._stage.sky.foggy:
            all_of_it = box.union(np.vstack([self._boxes[known], np.zeros(6)]))
            everywhere = box.grown(all_of_it, box.radii(all_of_it))
            fogs, units = np.vstack([fogs, everywhere]), np.append(units, -1)
        return fogs, units

    def _shadow_rays(self, lamps: NDArray[Any], rays: Rays, hits: Hits) -> tuple[Rays, Ints]:
        """Rays from the hits to lamps, each weighted by the light that it would bring."""
        parts, chosen = [rays[np.zeros(0, int)]], [np.zeros(0, int)]
        # A shadow shows on a mirror too, as a gap in a lamp's highlight.
        shown = rays.weights[hits.rays] * np.maximum(hits.diffuse, 0.05)
        for found in towards_lamps(lamps, hits.positions, hits.normals, self._rng):
            points, arriving = found.points, rays[hits.rays[found.points]]
            size = lamps["radius"][found.lamps] / np.where(np.isinf(found.reach), 1, found.reach)
            shadows = replace(
                arriving,
                origins=hits.positions[points],
                directions=found.directions,
                reach=found.reach,
                weights=shown[points] * found.light,
                kinds=np.full(len(points), Ray.SHADOW, np.uint8),
                via=np.where(arriving.routes == Route.SEEN, hits.units[points], arriving.via),
                parents=points,
                width=arriving.width + arriving.spread * hits.distances[points],
                spread=size,
            )
            parts.append(shadows)
            chosen.append(found.lamps)
        return Rays.joined(parts), np.concatenate(chosen)

    def _pierce(self, shadows: Rays, lamps: NDArray[Any]) -> tuple["_Crossings", Floats]:
        """What the shadow rays meet, and the share of each that gets through."""
        tracer, rows = self._tracer, np.flatnonzero(lamps["shadows"])

        def passing(rays: Ints, triangles: Ints) -> Floats:
            return np.where(lamps["linked"][rows[rays]], 1, tracer.unshading[triangles])

        found, left = _cross(tracer.caster, shadows[rows], passing)
        passed = np.ones(len(shadows))
        passed[rows], found.rays = left, rows[found.rays]
        return found, passed

    def _gathered(
        self, rays: Rays, hits: Hits, ends: list[int], points: Ints, direct: Floats
    ) -> Floats:
        """For each hit, the light that reaches the picture through it."""
        light = np.bincount(points, direct, len(hits)).astype(float)
        sharp = rays.routes[hits.rays] != Route.BOUNCE  # or a shadow ray has counted it
        light += rays.weights[hits.rays] * hits.emission * sharp
        escaped = np.isinf(rays.reach) & (rays.parents >= 0)
        sky = rays.weights[escaped] * self._stage.sky.radiance
        light += np.bincount(rays.parents[escaped], sky, len(hits))
        for start, end in zip(ends[-2:0:-1], ends[:1:-1], strict=True):
            light += np.bincount(rays.parents[hits.rays[start:end]], light[start:end], len(hits))
        return light

    def _level(self, light: Floats, paths: int, rays: Rays) -> float:
        """The typical radiance of the surfaces in the picture, against which a change is judged."""
        lit = light[light > 0]
        if not len(lit):
            return 1e-9
        mean = float(np.minimum(lit, np.quantile(lit, 0.95)).sum()) * paths / len(light)
        return min(mean, self._stage.white)

    def _credit_hits(self, rays: Rays, hits: Hits, light: Floats) -> None:
        routes, weights, via = (each[hits.rays] for each in (rays.routes, rays.weights, rays.via))
        # A dark thing matters too, as it stands in the way of what is behind it.
        lit = np.maximum(weights, light / self._brightness) * hits.boost
        widths = rays.width[hits.rays] + rays.spread[hits.rays] * hits.distances
        for route in (Route.SEEN, Route.MIRRORED, Route.BOUNCE):
            rows = np.flatnonzero(routes == route)
            shares = (weights if route is Route.SEEN else lit)[rows]
            sharp = np.full(len(rows), route is not Route.BOUNCE)
            self._credit(hits.units[rows], route, shares, via[rows], sharp, widths[rows])

    def _credit_blockers(
        self, rays: Rays, hits: Hits, shadows: Rays, blocked: "_Crossings", linked: Mask
    ) -> None:
        """Credit what keeps light away, unless something that stays would do so without it."""
        found, soup = self.found, self._tracer.soup
        rows = np.flatnonzero(found.needed[soup.units] & (self._tracer.unshading == 0))
        if len(rows) > _BLOCKERS:
            rows = rows[np.argpartition(areas(soup.triangles[rows]), -_BLOCKERS)[-_BLOCKERS:]]
        staying = self._make_caster(soup.triangles[rows], soup.rays[rows])

        def is_open(asked: Rays) -> Mask:
            return (
                staying.first_hits(asked.origins, asked.directions, asked.reach, asked.kinds)[1] < 0
            )

        units = soup.units[blocked.triangles]
        sharp = shadows.routes != Route.BOUNCE
        asked = sharp.copy()
        asked[blocked.rays[~found.needed[units]]] = True
        lights = ~asked | linked
        lights[asked] |= is_open(shadows[asked])
        of = shadows[blocked.rays]
        shares = of.weights * blocked.arriving * soup.boost[blocked.triangles] / self._brightness
        shares *= lights[blocked.rays] | found.needed[units]
        widths = of.width + of.spread * blocked.distances
        self._credit(units, Route.SHADOW, shares, of.via, sharp[blocked.rays], widths)

        if self._stage.sky.radiance > 0:
            own = hits[(rays.routes[hits.rays] == Route.BOUNCE) & (hits.units >= 0)]
            of = rays[own.rays]
            of.reach = np.full(len(of), np.inf)
            shares = of.weights * own.boost * self._stage.sky.radiance / self._brightness
            # What stays already is judged as if nothing else did, which only names its route.
            doubtful = ~found.needed[own.units]
            shares[doubtful] *= is_open(of[doubtful])
            shares[~doubtful] *= 0
            self._credit(own.units, Route.SKY, shares, of.via)

        self._keep_large()
        casting = shadows[sharp & lights]
        casting.weights = casting.weights / self._brightness
        self._catch_small(
            {Route.MIRRORED: rays[rays.routes == Route.MIRRORED], Route.SHADOW: casting}
        )
        rest = np.flatnonzero(~found.needed & np.isfinite(self._boxes[:, 0]))
        centres = box.centres(self._boxes[rest])
        sight = leaving(centres * 0, unit(centres), 0, Route.SEEN, 0)
        found.in_sight[rest] = is_open(replace(sight, reach=lengths(centres)))

    def _catch_small(self, by_route: dict[Route, Rays]) -> None:
        """Send the sharp rays at boxes too wide to slip between them, for what they have missed."""
        units = np.flatnonzero(~self.found.needed & np.isfinite(self._boxes[:, 0]))
        centres, extents = box.centres(self._boxes[units]), box.extents(self._boxes[units])
        # What is mirrored, or casts a shadow, is farther along its ray than it is from the eye.
        wide = np.maximum(extents, 2 * self._gaps[units, None])
        filled = _surface(extents) / _surface(wide)
        # A large box says little of what is in it, and rays have had their chance to hit that.
        units, centres, wide, filled = (each[filled < 1] for each in (units, centres, wide, filled))
        corners = box.corners(np.hstack([centres - wide, centres + wide]))
        triangles = corners[:, BOX_TRIANGLES].reshape(-1, 3, 3)
        caster = self._make_caster(triangles, np.full(len(triangles), Ray.ANY, np.uint8))
        for route, rays in by_route.items():
            met, _ = _cross(caster, rays, lambda rows, _: np.ones(len(rows)))
            which, of = met.triangles // len(BOX_TRIANGLES), rays[met.rays]
            pixels = of.weights * filled[which] * self._pixel_count / 2  # in, then out
            self.found.sharp[:, route] += np.bincount(units[which], pixels, len(self._boxes))
            unnamed = self.found.via[units[which], route] < 0
            self.found.via[units[which][unnamed], route] = of.via[unnamed]

    def _credit(
        self,
        units: Ints,
        route: Route,
        shares: Floats,
        via: Ints,
        sharp: Mask | None = None,
        widths: Floats | None = None,
    ) -> None:
        found, count = self.found, len(self._boxes)
        rows = np.flatnonzero((units >= 0) & (shares > 0))
        units, shares = units[rows], shares[rows]
        found.shares[:, route] += np.bincount(units, shares, count)
        if sharp is not None:
            found.sharp[:, route] += (
                np.bincount(units, shares * sharp[rows], count) * self._pixel_count
            )
        if widths is not None:
            sizes = 2 * np.nan_to_num(box.radii(self._boxes))[units] / widths[rows].clip(1e-9)
            np.maximum.at(found.pixels, units, sizes)
        pairs, inverse = np.unique(
            units.astype(np.int64) << 32 | via[rows] + 1, return_inverse=True
        )
        pairs = pairs[np.argsort(np.bincount(inverse, shares, len(pairs)), kind="stable")]
        found.via[pairs >> 32, route] = (pairs & 0xFFFFFFFF) - 1  # the last of each unit stands

    def _soft(self) -> Floats:
        return (self.found.shares * self._counted)[:, _SOFT].sum(axis=1)

    def _keep_large(self) -> None:
        sharp = (self.found.sharp * self._counted).sum(axis=1)
        self.found.needed |= (sharp > SHARP_PIXELS) | (self._soft() > SOFT_SHARE)

    def _keep_within_budget(self) -> None:
        """Many faint units add up, as the trees of a wood do."""
        shares = self._soft() * ~self.found.needed
        order = np.argsort(shares, kind="stable")
        self.found.needed[order[np.cumsum(shares[order]) > LOST_SHARE]] = True


@dataclass(eq=False)
class _Crossings(Columns):
    rays: Ints
    triangles: Ints
    distances: Floats
    arriving: Floats  # the share of the ray that is left


def _cross(
    caster: Caster, rays: Rays, passing: Callable[[Ints, Ints], Floats]
) -> tuple[_Crossings, Floats]:
    """The triangles that rays pass through in turn, and the share of each ray that is left."""
    rows, left, gone = np.arange(len(rays)), np.ones(len(rays)), np.zeros(len(rays), np.float32)
    layers = []
    for _ in range(_MOST_LAYERS):
        directions = rays.directions[rows]
        origins = rays.origins[rows] + directions * gone[rows, None]
        reach = rays.reach[rows] - gone[rows]
        distances, triangles = caster.first_hits(origins, directions, reach, rays.kinds[rows])
        hit = triangles >= 0
        rows, distances, triangles = rows[hit], distances[hit], triangles[hit]
        gone[rows] += distances + 3 * clearance(origins[hit], distances)
        layers.append(_Crossings(rows, triangles, gone[rows], left[rows]))
        left[rows] *= passing(rows, triangles)
        rows = rows[left[rows] > 0.02]
    return _Crossings.joined(layers), left


def _surface(extents: Floats) -> Floats:
    return dots(extents, np.roll(extents, 1, axis=1)) + 1e-30


def _glows(soup: Soup, finishes: NDArray[Any]) -> NDArray[Any]:
    """Lamps that stand for the emitting triangles, spaced evenly through their power."""
    rows = np.flatnonzero(finishes["emission"][soup.finishes] > 0)
    area = areas(soup.triangles[rows])
    running = np.cumsum(area * soup.boost[rows] * finishes["emission"][soup.finishes[rows]])
    if not (len(rows) and running[-1] > 0):
        return np.zeros(0, LAMP)
    chosen = np.searchsorted(running, (np.arange(_GLOWS) + 0.5) / _GLOWS * running[-1])
    triangles = soup.triangles[rows[chosen]]
    a, b, c = triangles.swapaxes(0, 1)
    lamps = np.zeros(_GLOWS, LAMP)
    shares = np.random.default_rng(0).dirichlet(np.ones(3), _GLOWS)
    lamps["position"], lamps["axis"] = (
        np.einsum("nk,nki->ni", shares, triangles),
        unit(np.cross(b - a, c - a)),
    )
    lamps["intensity"], lamps["unit"] = running[-1] / _GLOWS, soup.units[rows[chosen]]
    lamps["flat"], lamps["cone"], lamps["shadows"] = True, -1, True
    return lamps
