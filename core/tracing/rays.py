"""Batches of rays, and those that start at the camera."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ..arrays import Columns, Floats, Ints
from ..view import Projection, View
from .caster import Ray
from .shapes import lengths, unit


class Route(IntEnum):
    """How a unit reaches the picture."""

    SEEN = 0
    MIRRORED = 1  # or refracted
    SHADOW = 2
    SKY = 3  # it keeps the sky's light off something
    BOUNCE = 4
    EMITTER = 5


@dataclass(eq=False)
class Rays(Columns):
    origins: Floats
    directions: Floats
    reach: Floats
    weights: Floats  # the share of the picture that each stands for
    kinds: Ints
    routes: Ints
    via: Ints  # the unit in the frame that shows the result, or -1
    parents: Ints  # the hit that it left, or -1
    width: Floats  # of a pixel's cone, at the origin
    spread: Floats  # and its growth for each unit of length


@dataclass(frozen=True, eq=False)
class Lens:
    """A camera at one moment."""

    view: View
    aperture: float = 0.0  # how far aside a ray may start
    focus: float = math.inf  # the depth at which such rays meet
    cone: float = math.pi  # how far from its axis a panorama sees


def from_camera(lens: Lens, count: int, origin: Floats, rng: np.random.Generator) -> Rays:
    """About `count` rays, one in each cell of a grid over the frame, with weights that add to 1."""
    view = lens.view
    panoramic = view.projection is Projection.PANORAMIC
    width, height = (2, 1) if panoramic else view.high - view.low
    columns = max(round(math.sqrt(count * width / height)), 1)
    grid = np.array([columns, max(count // columns, 1)])
    count = int(grid.prod())
    across = (np.column_stack(np.divmod(np.arange(count), grid[1])) + rng.random((count, 2))) / grid
    starts, ways = np.zeros((count, 3)), np.tile([0.0, 0.0, -1.0], (count, 1))
    if panoramic:
        ahead, around = 1 - across[:, 1] * (1 - math.cos(lens.cone)), 2 * np.pi * across[:, 0]
        ring = np.sqrt(1 - ahead**2)
        ways = np.column_stack([ring * np.cos(around), ring * np.sin(around), -ahead])
    else:
        flat = view.projection is Projection.ORTHOGRAPHIC
        (starts if flat else ways)[:, :2] = view.low + across * (view.high - view.low)
    if lens.aperture:
        aside = unit(rng.standard_normal((count, 2))) * np.sqrt(rng.random((count, 1)))
        starts[:, :2] += aside * lens.aperture
        ways[:, :2] -= aside * lens.aperture / max(lens.focus, 1e-3) * (not panoramic)
    turn = view.to_world[:3, :3]
    starts = (starts + ways * view.near) @ turn.T + (view.eye - origin)
    at_eye, at_one = 1 / view.pixels_per_unit(np.array([0.0, 1.0]))
    rays = leaving(starts, unit(ways @ turn.T), 1 / count, Route.SEEN, at_one - at_eye)
    reach = lengths(ways) * (view.far - view.near)
    return replace(rays, reach=reach.astype(np.float32), width=rays.width + np.float32(at_eye))


def leaving(
    origins: Floats, directions: Floats, weight: float, route: Route, spread: float
) -> Rays:
    """Rays at the start of their paths."""
    count = len(origins)
    return Rays(
        origins.astype(np.float32),
        directions.astype(np.float32),
        np.full(count, np.inf, np.float32),
        np.full(count, weight, np.float32),
        np.full(count, Ray.CAMERA if route is Route.SEEN else Ray.GLOSSY, np.uint8),
        np.full(count, route, np.uint8),
        np.full(count, -1, np.int32),
        np.full(count, -1, np.int32),
        np.zeros(count, np.float32),
        np.full(count, spread, np.float32),
    )
