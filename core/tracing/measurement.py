"""Tracing a frame, and crediting each unit with what its rays bring to the picture."""

import math
from dataclasses import replace

import numpy as np

from .. import boxes as box
from ..arrays import Floats, Ints, Mask
from ..view import Projection
from .caster import MakeCaster, Ray
from .contribution import Contribution
from .lighting import LAMP, on_sphere
from .paths import Hits, Tracer
from .rays import Rays, Route, from_camera, leaving
from .shadows import Crossings, crossings, glows, pierce, shadow_rays
from .shapes import BOX_TRIANGLES, dots, lengths, unit
from .soup import Soup, flattened
from .stage import Stage

FEWEST_PATHS, MOST_PATHS, PIXELS_A_PATH = 8_000, 130_000, 4
_FULL_CONTRAST, _SOFT_CONTRAST = 3.5, 0.25  # a perfect mirror splits a ray in three
_TRIANGLES, _BLOCKERS, _MOST_FOGS = 250_000, 40_000, 16


def measure(stage: Stage, kept: Mask, counted: Mask, make_caster: MakeCaster) -> Contribution:
    return _Measurement(stage, kept, counted, make_caster).found


class _Measurement:
    def __init__(self, stage: Stage, kept: Mask, counted: Mask, make_caster: MakeCaster) -> None:
        self._stage, self._make_caster = stage, make_caster
        self._rng = rng = np.random.default_rng(0)  # so that a frame always gets one answer
        self.found = found = Contribution(kept, counted)
        view = stage.lenses[len(stage.lenses) // 2].view
        self._boxes = stage.boxes - np.tile(view.eye, 2)
        self._pixel_count = view.size[0] * view.size[1]
        paths = int(np.clip(self._pixel_count / PIXELS_A_PATH, FEWEST_PATHS, MOST_PATHS))
        if view.projection is Projection.PANORAMIC:
            self._pixel_count *= 4  # the picture may be a small part of the sphere that is traced
        self._paths = paths
        self._view, self._spacing = view, math.sqrt(self._pixel_count / paths)  # of rays, in pixels

        soup = flattened(
            stage.model.shapes, stage.model.copies, self._importance(view.eye), _TRIANGLES, view.eye
        )
        self._tracer = Tracer(soup, stage.finishes, make_caster(soup.triangles, soup.rays), rng)
        first = self._first_rays(paths, view.eye)
        rays, hits, ends = self._tracer.follow(first, *self._fogs(soup))
        lamps = np.concatenate([stage.model.lamps, np.array(stage.sky.suns, LAMP)])
        lamps["position"] -= view.eye
        lamps = np.concatenate([lamps, glows(soup, stage.finishes)])
        found.glows[lamps["unit"][lamps["unit"] >= 0]] = True
        lamps["linked"] |= stage.all_linked
        shadows, lamp = shadow_rays(lamps, rays, hits, rng)
        blocked, passed = pierce(self._tracer, shadows, lamps[["shadows", "linked"]][lamp])
        # A linked lamp may light little of the picture, so it must not make the rest seem dim.
        arrived = shadows.weights * passed
        light = self._gathered(rays, hits, ends, shadows.parents, arrived * ~lamps["linked"][lamp])
        self._brightness = self._level(light[: ends[1]], len(first))
        # A lamp of unknown strength is taken to be as bright as all the rest, wherever it shines.
        unsure = lamps["unsure"][lamp]
        full = rays.weights[hits.rays[shadows.parents]] * self._brightness
        shadows.weights = np.where(unsure, np.maximum(shadows.weights, full), shadows.weights)
        arrived = shadows.weights * passed
        found.credit(lamps["unit"][lamp], Route.EMITTER, arrived / self._brightness, shadows.via)
        self._credit_hits(rays, hits, light)
        self.found.keep_large()
        self._credit_blockers(rays, hits, shadows, blocked, lamps["linked"][lamp])
        self.found.keep_large()
        self.found.keep_within_budget(*self._neighbourhoods())

    def _neighbourhoods(self) -> tuple[Ints, Floats, Ints]:
        """Groups of like units that lie together as seen from the eye, for `keep_within_budget`."""
        boxes, units = np.nan_to_num(self._boxes), self._stage.model.units
        centres = box.centres(boxes)
        level = np.floor(np.log2(lengths(centres).clip(1e-3, 1e9)))
        level += units.cells >= 0  # a quarter of a ring, as rays seldom meet the far ones
        places = np.floor(centres / 2 ** level[:, None]).clip(-4, 3) + 4
        sizes = _surface(box.extents(boxes))
        kinds = np.where(units.cells < 0, np.floor(np.log2(sizes) / 3), units.owners + 64)
        keys = (kinds * 64 + level) * 512 + places @ (64, 8, 1)
        # A cell is surely like its neighbours. Objects may be on two sides of a wall.
        return np.unique(keys, return_inverse=True)[1], sizes, np.where(units.cells < 0, 4, 1)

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

    def _level(self, light: Floats, paths: int) -> float:
        """The typical radiance of the surfaces in the picture, against which a change is judged."""
        lit = light[light > 0]
        if not len(lit):
            return 1e-9
        mean = float(np.minimum(lit, np.quantile(lit, 0.95)).sum()) * paths / len(light)
        return min(mean, self._stage.white)

    def _credit_hits(self, rays: Rays, hits: Hits, light: Floats) -> None:
        routes, weights, via = rays.routes[hits.rays], rays.weights[hits.rays], rays.via[hits.rays]
        # A dark thing matters too, as it stands in the way of what is behind it.
        lit = (
            np.maximum(weights, np.maximum(light, weights * hits.emission) / self._brightness)
            * hits.boost
        )
        widths = rays.width[hits.rays] + rays.spread[hits.rays] * hits.distances
        bent = (routes == Route.MIRRORED) & (rays.kinds[hits.rays] == Ray.TRANSMISSION)
        self.found.refracted += np.bincount(hits.units + 1, lit * bent, len(self._boxes) + 1)[1:]
        for route in (Route.SEEN, Route.MIRRORED, Route.BOUNCE):
            rows = np.flatnonzero(routes == route)
            shares = (weights if route is Route.SEEN else lit)[rows]
            sharp = np.full(len(rows), route is not Route.BOUNCE)
            self._credit_sized(hits.units[rows], route, shares, via[rows], sharp, widths[rows])

    def _credit_blockers(
        self, rays: Rays, hits: Hits, shadows: Rays, blocked: Crossings, linked: Mask
    ) -> None:
        """Credit what keeps light away, unless something that stays would do so without it."""
        found, soup = self.found, self._tracer.soup
        rows = np.flatnonzero(found.needed[soup.units] & (self._tracer.unshading == 0))
        if len(rows) > _BLOCKERS:
            rows = rows[np.argpartition(soup.areas[rows], -_BLOCKERS)[-_BLOCKERS:]]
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
        # Towards a lamp, a pixel's cone narrows and the lamp's own width takes over.
        widths = of.width * (1 - blocked.distances / of.reach) + of.spread * blocked.distances
        self._credit_sized(units, Route.SHADOW, shares, of.via, sharp[blocked.rays], widths)

        if self._stage.sky.radiance > 0:
            own = hits[(rays.routes[hits.rays] == Route.BOUNCE) & (hits.units >= 0)]
            of = rays[own.rays]
            of.reach = np.full(len(of), np.inf)
            shares = of.weights * own.boost * self._stage.sky.radiance / self._brightness
            # What stays is not in its own way: its rays go on from the far side of its box.
            stays = np.flatnonzero(found.needed[own.units])
            past = _exits(np.nan_to_num(self._boxes[own.units[stays]]), of[stays]) * 1.001
            of.origins[stays] += of.directions[stays] * past[:, None]
            shares *= is_open(of)
            found.credit(own.units, Route.SKY, shares, of.via)

        self.found.keep_large()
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
        soup, starts = self._tracer.soup, np.vstack([rays.origins for rays in by_route.values()])
        if not len(starts):
            return
        units = np.flatnonzero(~self.found.needed & np.isfinite(self._boxes[:, 0]))
        centres, extents = box.centres(self._boxes[units]), box.extents(self._boxes[units])
        # What is mirrored, or casts a shadow, is farther along its ray than it is from the eye.
        along = lengths(centres) + 2 * np.quantile(lengths(starts), 0.75)
        gaps = 1.5 * self._spacing / self._view.pixels_per_unit(along)
        # A wire has far less surface than its box. A sheet has two sides.
        drawn = 2 * np.bincount(soup.units, soup.areas * soup.boost, len(self._boxes))[units]
        area = np.minimum(_surface(extents), np.where(drawn > 0, drawn, np.inf))
        # Rays have had their chance to hit the rest.
        small = area < _surface(np.tile(gaps[:, None], 3))
        wide = np.maximum(extents, gaps[:, None])[small]
        units, centres, filled = units[small], centres[small], area[small] / _surface(wide)
        corners = box.corners(np.hstack([centres - wide, centres + wide]))
        triangles = corners[:, BOX_TRIANGLES].reshape(-1, 3, 3)
        caster = self._make_caster(triangles, np.full(len(triangles), Ray.ANY, np.uint8))
        for route, rays in by_route.items():
            met, _ = crossings(caster, rays, lambda rows, _: np.full(len(rows), 0.75))
            which, of = met.triangles // len(BOX_TRIANGLES), rays[met.rays]
            pixels = of.weights * filled[which] * self._pixel_count / 2  # in, then out
            self.found.sharp[:, route] += np.bincount(units[which], pixels, len(self._boxes))
            unnamed = self.found.via[units[which], route] < 0
            self.found.via[units[which][unnamed], route] = of.via[unnamed]

    def _credit_sized(
        self, units: Ints, route: Route, shares: Floats, via: Ints, sharp: Mask, widths: Floats
    ) -> None:
        """`widths` are those of a pixel's cone, where each ray meets its unit."""
        self.found.credit(units, route, shares, via, shares * sharp * self._pixel_count)
        rows = np.flatnonzero((units >= 0) & (shares > 0))
        sizes = 2 * np.nan_to_num(box.radii(self._boxes))[units[rows]] / widths[rows].clip(1e-9)
        np.maximum.at(self.found.pixels, units[rows], sizes)
        units, shares, sharp, fine = (
            units[rows],
            shares[rows],
            sharp[rows],
            1 / widths[rows].clip(1e-9),
        )
        # A faint image shows a fault faintly. Soft light shows none, but for the unit's mean size.
        contrast = np.sqrt(np.minimum(shares * self._paths * _FULL_CONTRAST, 1))
        resolution, count = self.found.resolution, len(self._boxes)
        np.maximum.at(resolution, units[sharp], (fine * contrast)[sharp])
        soft = shares * ~sharp
        total = np.bincount(units, soft, count)
        mean = np.bincount(units, soft * fine, count) / total.clip(1e-30)
        np.maximum(resolution, mean * _SOFT_CONTRAST, out=resolution)


def _exits(boxes: Floats, rays: Rays) -> Floats:
    """How far each ray goes before it leaves its box."""
    sides = np.where(rays.directions > 0, boxes[:, 3:], boxes[:, :3]) - rays.origins
    return (np.abs(sides) / np.abs(rays.directions).clip(1e-9)).min(axis=1)


def _surface(extents: Floats) -> Floats:
    return 8 * dots(extents, np.roll(extents, 1, axis=1)) + 1e-30
