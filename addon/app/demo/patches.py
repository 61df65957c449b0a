"""Small patches of coloured surface, and the splats that a capture in daylight makes of them."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.pictures import to_srgb
from ....core.splats import covariance
from ....core.splats.model import Splats, constant_term

UP = np.array([[0.0], [0.0], [1.0]])
SUNLIGHT, SKYLIGHT = np.array([[3.0], [2.5], [1.8]]), np.array([[0.36], [0.44], [0.52]])
_SKY_RAYS = 12
_CELL, _CELLS = 0.013, 640  # of a shadow map: the metres across its middle cell, and its side


@dataclass
class Patches:
    """Ellipses. Each field is (3, n), and `along` and `across` are the deviations' vectors."""

    position: Floats
    along: Floats
    across: Floats
    albedo: Floats
    is_leaf: bool = False  # so it has two sides, and light shines through it

    def __post_init__(self) -> None:
        fields = np.broadcast_arrays(self.position, self.along, self.across, self.albedo)
        flat = (each.reshape(3, -1).astype(np.float32) for each in fields)
        self.position, self.along, self.across, self.albedo = flat

    @classmethod
    def discs(cls, position: Floats, normal: Floats, size: Floats, albedo: Floats) -> "Patches":
        along = unit(cross(normal, np.random.default_rng(0).normal(size=normal.shape)))
        return cls(position, along * size * 1.2, cross(unit(normal), along) * size / 1.2, albedo)


def unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=0) + 1e-20)


def cross(a: Floats, b: Floats) -> Floats:
    return np.cross(a, b, axis=0)


def photographed(parts: list[Patches], to_sun: Floats, sunshine: Floats) -> Splats:
    """Splats with sun, shadows and sky in their colours. `sunshine` is what a canopy lets in."""
    position, along, across, albedo = (
        np.hstack([getattr(part, name) for part in parts])
        for name in ("position", "along", "across", "albedo")
    )
    is_leaf = np.concatenate([np.full(part.position.shape[1], part.is_leaf) for part in parts])
    normal = unit(cross(along, across))
    rng = np.random.default_rng(0)

    def light_from(direction: Floats) -> Floats:
        facing = direction @ normal
        facing = np.where(is_leaf, 0.3 + 0.6 * np.abs(facing), facing.clip(0))
        return facing * _is_open(position, normal, direction.astype(np.float32))

    sun = np.mean([light_from(unit(to_sun + rng.normal(0, 0.015, 3))) for _ in range(3)], axis=0)
    height, turn = (np.arange(_SKY_RAYS) + 2) / (_SKY_RAYS + 2), np.arange(_SKY_RAYS) * 2.4
    rays = np.array([*(np.sqrt(1 - height**2) * [np.cos(turn), np.sin(turn)]), height]).T
    sky = 0.1 + 1.5 * np.mean([light_from(ray) for ray in rays], axis=0)
    light = albedo * (SUNLIGHT * sun * sunshine + SKYLIGHT * sky)
    colour = to_srgb(1 - np.exp(-1.3 * light))  # a camera's soft highlights

    thickness = normal * 0.15 * np.linalg.norm(across, axis=0)
    shape = covariance.principal_axes(covariance.of_axes(np.stack([along, across, thickness], 1)))
    fields = position, *shape, np.full(len(sun), 3.0), constant_term(colour)[None]
    return Splats(*(each.astype(np.float32) for each in fields))


def _is_open(position: Floats, normal: Floats, direction: Floats) -> Floats:
    """How far nothing lies in that direction, by a map whose cells grow as the patches do."""
    side = unit(np.cross(direction, [0, 0.01, 1]))
    frame = np.array([side, np.cross(direction, side), direction], np.float32)

    def in_map(points: Floats) -> tuple[Ints, Floats]:
        seen = frame @ points
        u, v = (np.arcsinh(seen[:2]) / _CELL + _CELLS / 2).clip(0, _CELLS - 1).astype(np.int32)
        return u * _CELLS + v, seen[2]

    highest = np.full(_CELLS**2, -np.inf, np.float32)
    np.maximum.at(highest, *in_map(position))
    slack = _CELL * np.sqrt(1 + np.square(position).sum(axis=0))
    cell, height = in_map(position + normal * np.sign(direction @ normal) * slack)
    return (2 + (height - highest[cell]) / slack).clip(0, 1)
