"""Rays from lit points to lamps and glowing surfaces, and what stands in their way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Columns, Floats, Ints, ranges
from .caster import Caster, Ray
from .lighting import LAMP, towards_lamps
from .paths import Hits, Tracer, clearance
from .rays import Rays, Route
from .shapes import face_vectors, unit
from .soup import Soup

_MOST_LAYERS, _GLOWS, _FEWEST_GLOWS = 24, 512, 6


@dataclass(eq=False)
class Crossings(Columns):
    rays: Ints
    triangles: Ints
    distances: Floats
    arriving: Floats  # the share of the ray that is left


def crossings(
    caster: Caster, rays: Rays, passing: Callable[[Ints, Ints], Floats]
) -> tuple[Crossings, Floats]:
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
        layers.append(Crossings(rows, triangles, gone[rows], left[rows]))
        left[rows] *= passing(rows, triangles)
        if not len(rows := rows[left[rows] > 0.02]):
            break
    return Crossings.joined(layers), left


def shadow_rays(
    lamps: NDArray[Any], rays: Rays, hits: Hits, rng: np.random.Generator
) -> tuple[Rays, Ints]:
    """Rays from the hits to lamps, weighted by the light that they would bring, and their lamps."""
    parts, chosen = [rays[np.zeros(0, int)]], [np.zeros(0, int)]
    # A shadow shows on a mirror too, as a gap in a lamp's highlight.
    shown = rays.weights[hits.rays] * np.maximum(hits.diffuse, 0.05)
    for found in towards_lamps(lamps, hits.positions, hits.normals, rng):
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


def pierce(tracer: Tracer, shadows: Rays, lamps: NDArray[Any]) -> tuple[Crossings, Floats]:
    """What the shadow rays meet, and the share of each that gets through."""
    rows = np.flatnonzero(lamps["shadows"])

    def passing(rays: Ints, triangles: Ints) -> Floats:
        return np.where(lamps["linked"][rows[rays]], 1, tracer.unshading[triangles])

    found, left = crossings(tracer.caster, shadows[rows], passing)
    passed = np.ones(len(shadows))
    passed[rows], found.rays = left, rows[found.rays]
    return found, passed


def glows(soup: Soup, finishes: NDArray[Any]) -> NDArray[Any]:
    """Lamps that stand for the emitting triangles: some for each unit, and more by its power."""
    power = soup.areas * soup.boost * finishes["emission"][soup.finishes]
    rows = np.flatnonzero(power > 0)
    rows = rows[np.argsort(soup.units[rows], kind="stable")]
    units, which = np.unique(soup.units[rows], return_inverse=True)
    totals = np.bincount(which, power[rows])
    counts = np.maximum(_GLOWS * totals / (totals.sum() or 1), _FEWEST_GLOWS).astype(int)
    of, rng = np.repeat(np.arange(len(units)), counts), np.random.default_rng(0)
    # Each unit's triangles take up a length of one, so that a faint unit is not rounded away.
    running = np.cumsum(power[rows] / totals[which])
    places = of + (ranges(counts * 0, counts) + 0.5) / counts[of]
    chosen = rows[np.searchsorted(running, places)]
    triangles = soup.triangles[chosen]
    lamps = np.zeros(len(of), LAMP)
    lamps["position"] = np.einsum("nk,nki->ni", rng.dirichlet(np.ones(3), len(of)), triangles)
    lamps["axis"], lamps["unit"] = unit(face_vectors(triangles)), units[of]
    lamps["intensity"] = (totals / counts)[of]
    lamps["unsure"] = finishes["unsure"][soup.finishes[chosen]]
    lamps["flat"], lamps["cone"], lamps["shadows"] = True, -1, True
    return lamps
