"""Following light paths from the camera, a whole wave of rays at a time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Columns, Floats, Ints, Mask
from .caster import Caster, Ray
from .lighting import on_sphere
from .rays import Rays, Route
from .shapes import Finish, dots, face_vectors, unit
from .soup import Soup

_MOST_WAVES = 64
_LEAK = 0.4  # of the light that goes past a triangle which only roughly stands for a surface
_BOUNCE_SPREAD = 0.3
# A ray fainter than these shares of a camera ray is followed only now and then.
_FAINTEST_SHARP, _FAINTEST_SOFT = 0.06, 0.6
_MOST_SPLITS = 3


@dataclass(eq=False)
class Hits(Columns):
    rays: Ints
    units: Ints  # -1 in the world's fog
    distances: Floats
    positions: Floats  # just off the surface
    normals: Floats  # of the side that is lit; zero in fog
    diffuse: Floats
    emission: Floats
    boost: Floats


class Tracer:
    def __init__(
        self, soup: Soup, finishes: NDArray[Any], caster: Caster, rng: np.random.Generator
    ) -> None:
        self.soup, self.caster, self._rng = soup, caster, rng
        self._finishes = {name: finishes[name].astype(np.float32) for name in Finish._fields}
        clear = self._finishes["clear"][soup.finishes]
        self.clear = np.where(soup.faithful, clear, np.maximum(clear, np.float32(_LEAK)))
        # Light gets through glass by refraction in Cycles, and unbent in EEVEE.
        self.unshading = np.maximum(self.clear, self._finishes["refraction"][soup.finishes])

    def follow(self, wave: Rays, fogs: Floats, fog_units: Ints) -> tuple[Rays, Hits, list[int]]:
        """All rays of the paths that start with these, what they hit, and where each wave's end."""
        all_rays: list[Rays] = []
        all_hits: list[Hits] = []
        self._full, ends, ray_count = float(np.median(wave.weights)), [0], 0
        while len(wave) and len(ends) <= _MOST_WAVES:
            distances, triangles = self.caster.first_hits(
                wave.origins, wave.directions, wave.reach, wave.kinds
            )
            rows = np.flatnonzero(triangles >= 0)
            hits, children = self._scatter(wave[rows], distances[rows], triangles[rows], ends[-1])
            hits.rays = rows
            wave.reach = distances
            if len(fogs):
                hits = Hits.joined([hits, self._in_fog(wave, fogs, fog_units)])
            hits.rays = hits.rays + ray_count
            all_rays.append(wave)
            all_hits.append(hits)
            ends.append(ends[-1] + len(hits))
            ray_count, wave = ray_count + len(wave), children
        return Rays.joined(all_rays), Hits.joined(all_hits), ends

    def _scatter(
        self, rays: Rays, distances: Floats, triangles: Ints, first: int
    ) -> tuple[Hits, Rays]:
        soup, rng, count = self.soup, self._rng, len(rays)
        finish = soup.finishes[triangles]
        of = {name: column[finish] for name, column in self._finishes.items()}
        normals = unit(face_vectors(soup.triangles.take(triangles, axis=0)))
        entering = dots(normals, rays.directions) < 0
        normals[~entering] *= -1
        places = rays.origins + rays.directions * distances[:, None]
        lift = normals * clearance(places, distances)[:, None]
        units, clear = soup.units[triangles], self.clear[triangles]
        side = np.where(rng.random(count) < of["translucent"] / 2, -1, 1).astype(np.float32)[
            :, None
        ]
        hits = Hits(
            triangles, units, distances, places + lift * side, normals * side,
            of["diffuse"] * (1 - clear), of["emission"], soup.boost[triangles],
        )  # fmt: skip

        seen, soft = rays.routes == Route.SEEN, rays.routes == Route.BOUNCE
        onward = replace(
            rays,
            parents=np.arange(first, first + count, dtype=np.int32),
            width=rays.width + rays.spread * distances,
            reach=np.full(count, np.inf, np.float32),
            via=np.where(seen, units, rays.via),
        )
        faintest = np.where(soft, _FAINTEST_SOFT, _FAINTEST_SHARP).astype(np.float32)

        rows, through = self._survivors(onward, rays.weights * clear, np.maximum(faintest, 0.3))
        through.origins, through.via = (places - lift)[rows], rays.via[rows]
        through.reach = (rays.reach - distances)[rows]

        weights = rays.weights * hits.diffuse
        rows, bounced = self._survivors(onward, weights, _FAINTEST_SOFT)
        bounced.directions = unit(hits.normals[rows] + on_sphere(len(rows), rng))
        bounced.origins = _off(places[rows], lift[rows], bounced.directions)
        bounced.kinds[:], bounced.routes[:] = Ray.DIFFUSE, Route.BOUNCE
        bounced.spread[:] = _BOUNCE_SPREAD

        children = [through, bounced]
        if (of["gloss"] + of["refraction"]).any():
            onward.routes = np.where(soft, Route.BOUNCE, Route.MIRRORED).astype(np.uint8)
            stray = soup.bend[triangles] + of["bump"] + of["roughness"] ** 2
            grazing = (1 - np.abs(dots(normals, rays.directions)) * np.cos(stray.clip(0, 1))) ** 5
            reflected = (of["gloss"] + (1 - of["gloss"]) * grazing) * (of["gloss"] > 0)
            refracted = of["refraction"] * (1 - reflected)
            # A rough stand-in in the frame mirrors in full. Further on, that would breed rays.
            solid = rays.weights * np.where(seen, 1 - of["clear"] * 0.7, (1 - clear) * 0.95)
            ratio = np.where(entering, 1 / of["ior"], of["ior"])
            for kind, share in ((Ray.GLOSSY, reflected), (Ray.TRANSMISSION, refracted)):
                # A mirror in the frame shows small things, so it gets more rays.
                splits = np.where(seen & (share > 0.3), _MOST_SPLITS, 1)
                rows, sent = self._survivors(onward, solid * share, faintest, splits)
                # Much of a bevelled or bumped surface is flat, and shows small things sharply.
                tilt = stray[rows] * (1.5 * rng.random(len(rows), np.float32) - 0.5).clip(0)
                tilted = unit(normals[rows] + on_sphere(len(rows), rng) * tilt[:, None])
                sent.directions = (
                    _reflect(sent.directions, tilted)
                    if kind is Ray.GLOSSY
                    else _refract(sent.directions, tilted, ratio[rows], rng)
                )
                sent.origins = _off(places[rows], lift[rows], sent.directions)
                sent.kinds[:] = kind
                sent.spread += of["roughness"][rows] ** 2
                children.append(sent)
        return hits, Rays.joined(children)

    def _survivors(
        self, rays: Rays, weights: Floats, faintest: Floats | float, splits: Ints | int = 1
    ) -> tuple[Ints, Rays]:
        """Russian roulette: a faint ray mostly ends, and otherwise stands for those that did."""
        floor = np.float32(faintest) * np.float32(self._full)
        alive = self._rng.random(len(weights), np.float32) * floor < weights
        rows = np.repeat(np.arange(len(weights)), alive * splits)
        found = rays[rows]
        found.weights = (np.maximum(weights, floor) / np.float32(splits))[rows]
        return rows, found

    def _in_fog(self, rays: Rays, fogs: Floats, fog_units: Ints) -> Hits:
        """A lit point somewhere along each sharp ray that passes through a box of fog."""
        rows = np.flatnonzero(rays.routes != Route.BOUNCE)
        origins, directions = rays.origins[rows], rays.directions[rows]
        count, rng = len(rows), self._rng
        which, along, crossed = np.zeros(count, int), np.zeros(count, np.float32), np.zeros(count)
        inverse = 1 / np.where(directions != 0, directions, 1e-20)
        for index, fog in enumerate(fogs):
            near, far = np.sort((fog.reshape(2, 1, 3) - origins) * inverse, axis=0)
            enters, leaves = near.max(axis=1).clip(0), np.minimum(far.min(axis=1), rays.reach[rows])
            crossed += (inside := enters < leaves)
            taken = inside & (rng.random(count) * crossed < 1)
            # Near fog hides far fog, and shows shadows larger.
            along[taken] = (enters + (leaves - enters) * rng.random(count) ** 2)[taken]
            which[taken] = index
        lit: Mask = crossed > 0
        places = (origins + directions * along[:, None])[lit]
        none = np.zeros(len(places), np.float32)
        units = fog_units[which[lit]].astype(np.int32)
        return Hits(rows[lit], units, along[lit], places, places * 0, none + 0.5, none, none + 1)


def clearance(places: Floats, distances: Floats) -> Floats:
    """A step that takes a point clear of its surface, in spite of rounding."""
    return 4e-5 * (np.sqrt(dots(places, places)) + distances) + np.float32(1e-6)


def _off(places: Floats, lift: Floats, directions: Floats) -> Floats:
    return places + lift * np.sign(dots(lift, directions))[:, None]


def _reflect(directions: Floats, normals: Floats) -> Floats:
    return directions - 2 * dots(directions, normals)[:, None] * normals


def _refract(
    directions: Floats, normals: Floats, ratio: Floats, rng: np.random.Generator
) -> Floats:
    """Snell's law. Some rays go straight, as through a pane that is shaded as thin."""
    ratio = np.where(rng.random(len(ratio)) < 0.25, np.float32(1), ratio)
    cosine = np.abs(dots(directions, normals))
    squared = 1 - ratio**2 * (1 - cosine**2)
    bent = directions * ratio[:, None]
    bent += normals * (ratio * cosine - np.sqrt(squared.clip(0)))[:, None]
    return np.where(squared[:, None] > 0, unit(bent), _reflect(directions, normals))
