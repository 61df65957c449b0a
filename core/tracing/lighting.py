"""Lamps and the sky, and choosing a point on a lamp for each lit point."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from .shapes import dots, lengths, unit

_CANDIDATES = 6  # lamps weighed for each shadow ray
_HOT_SPOTS = 6
_MOST_COPIES = 20_000


class Lamp(NamedTuple):
    intensity: float  # irradiance at unit distance; for a sun, anywhere
    position: tuple[float, ...] = (0, 0, 0)
    axis: tuple[float, ...] = (0, 0, -1)  # the way that it shines
    radius: float = 0.0  # for a sun, the tangent of its angular radius
    sun: bool = False
    flat: bool = False
    cone: float = -1.0  # the cosine of the widest angle from the axis that gets light
    shadows: bool = True
    linked: bool = False  # it lights, or is blocked by, only some objects
    unsure: bool = False  # it may be far brighter
    unit: int = -1


LAMP = np.dtype(
    [(name, *(("f4", 3) if name in {"position", "axis"} else (kind,)))
     for name, kind in Lamp.__annotations__.items()]
)  # fmt: skip


def placed(
    lamps: NDArray[Any], matrices: Floats, units: Ints, keep_units: bool = False
) -> NDArray[Any]:
    """A copy of the lamps for each matrix. Of very many, a few brighter ones stand for the rest.

    Each belongs to its matrix's unit or, with `keep_units`, to its own counted on from that.
    """
    stride = len(lamps) * len(matrices) // _MOST_COPIES + 1
    rows = np.arange(0, len(matrices), stride)
    which, lamp = np.repeat(rows, len(lamps)), np.tile(np.arange(len(lamps)), len(rows))
    found, linear = lamps[lamp], matrices[which, :3, :3]
    found["position"] = dots(linear, found["position"][:, None]) + matrices[which, :3, 3]
    found["axis"] = unit(dots(linear, found["axis"][:, None]))
    scales = np.linalg.norm(linear, axis=1)
    largest, least = scales.max(axis=1, initial=0), scales.min(axis=1, initial=np.inf)
    found["radius"] *= np.where(found["sun"], 1, largest)
    found["cone"][(largest > 1.01 * least) & ~found["flat"]] = -1  # scaling reshapes a spot's cone
    found["intensity"] *= stride
    found["unit"] = units[which] + found["unit"] * keep_units
    return found


@dataclass(eq=False)
class Sky:
    radiance: float = 0.0
    suns: list[Lamp] = field(default_factory=list)  # its hot spots, which cast sharp shadows
    foggy: bool = False
    has_lost_sun: bool = False  # a hot spot whose direction is not known

    @classmethod
    def of_panorama(cls, pixels: Floats, to_world: Floats) -> "Sky":
        """From equirectangular grey pixels, bottom row first, as Blender maps them."""
        height, width = pixels.shape
        up, around = np.meshgrid(
            ((np.arange(height) + 0.5) / height - 0.5) * np.pi,
            (0.5 - (np.arange(width) + 0.5) / width) * 2 * np.pi,
            indexing="ij",
        )
        ring = np.cos(up).ravel()
        directions = np.column_stack(
            [ring * np.cos(around).ravel(), ring * np.sin(around).ravel(), np.sin(up).ravel()]
        )
        values = np.nan_to_num(pixels.ravel(), posinf=0).clip(0)
        power = values * ring * 2 * np.pi**2 / pixels.size
        total, suns = power.sum(), []
        for _ in range(_HOT_SPOTS):
            spot = directions @ directions[np.argmax(values)] > math.cos(0.12)
            if not power[spot].sum() > 0.02 * total:
                break
            middle = unit(power[spot] @ directions[spot])
            cosine = np.average(directions[spot] @ middle, weights=power[spot])
            radius = math.acos(min(cosine, 1)) * 1.5 + np.pi / height
            axis = tuple(unit(-to_world @ middle))
            suns.append(Lamp(float(power[spot].sum()), axis=axis, radius=radius, sun=True))
            values[spot] = power[spot] = 0
        return cls(float(power.sum() / (4 * np.pi)), suns)


class Shadows(NamedTuple):
    """Rays from lit points to lamps."""

    points: Ints
    lamps: Ints
    directions: Floats
    reach: Floats
    light: Floats  # the radiance of a white surface there, were nothing in the way


def towards_lamps(
    lamps: NDArray[Any], positions: Floats, normals: Floats, rng: np.random.Generator
) -> list[Shadows]:
    """A ray from each point to a sun, to a lamp, and to one of each whose brightness is unsure.

    A zero normal faces every way.
    """
    kinds = np.where(lamps["intensity"] > 0, ~lamps["sun"] + 2 * lamps["unsure"], -1)
    groups = (np.flatnonzero(kinds == kind) for kind in range(4))
    return [_choose(lamps, rows, positions, normals, rng) for rows in groups if len(rows)]


def _choose(
    lamps: NDArray[Any], rows: Ints, positions: Floats, normals: Floats, rng: np.random.Generator
) -> Shadows:
    """Weigh a few lamps for each point, and take one in proportion to its light there."""
    count, sun = len(positions), bool(lamps["sun"][rows[0]])
    place, axis, radius, flat, cone, intensity = (
        lamps[name][rows] for name in ("position", "axis", "radius", "flat", "cone", "intensity")
    )
    # Positions are about the eye, and most lit points are near it.
    odds = intensity / (1 if sun else dots(place, place) + radius**2 + 1)
    odds = 0.7 * odds / odds.sum() + 0.3 / len(rows)
    tries, running = min(len(rows), _CANDIDATES), np.cumsum(odds)
    chosen, total = np.zeros(count, int), np.zeros(count)
    offsets, jitter = np.zeros((count, 3), np.float32), in_ball(count, rng)
    for attempt in range(tries):
        if tries == len(rows):
            lamp, scale = np.full(count, attempt), 1.0
        else:
            lamp = np.searchsorted(running, (attempt + rng.random(count)) / tries * running[-1])
            scale = 1 / (odds[lamp] * tries)
        facing, aside = axis[lamp], jitter * radius[lamp, None]
        aside -= facing * (dots(aside, facing) * flat[lamp])[:, None]
        offset = aside - facing if sun else place[lamp] + aside - positions
        distance = np.maximum(lengths(offset), 1e-9)
        cosine = dots(offset, normals) / distance + 0.5 * (dots(normals, normals) == 0)
        light = intensity[lamp] * cosine.clip(0) * scale / np.pi
        if not sun:
            off_axis = -dots(offset, facing) / distance
            light *= (off_axis >= cone[lamp]) * np.where(flat[lamp], np.abs(off_axis), 1)
            light /= distance**2 + radius[lamp] ** 2 + 1e-4
        total += light
        taken = rng.random(count) * total < light
        chosen[taken], offsets[taken] = lamp[taken], offset[taken]
    lit = np.flatnonzero(total > 0)
    reach = np.full(len(lit), np.inf) if sun else lengths(offsets[lit]) * 0.999
    return Shadows(lit, rows[chosen[lit]], unit(offsets[lit]), reach, total[lit])


def on_sphere(count: int, rng: np.random.Generator) -> Floats:
    return unit(rng.standard_normal((count, 3), np.float32))


def in_ball(count: int, rng: np.random.Generator) -> Floats:
    return on_sphere(count, rng) * np.cbrt(rng.random((count, 1), np.float32))
