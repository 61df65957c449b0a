"""The meshes of the canal town. Each lists the material slots that it uses."""

import math
import random
from dataclasses import dataclass

import numpy as np
from mathutils import Vector

from .set_building import Shape

STOREY, DEPTH = 2.9, 9.0
WALL, TRIM, GLASS, PAINT, LEAVES, BLOSSOM = range(6)  # a house's slots


@dataclass(frozen=True)
class House:
    """Its front is along X at Y = 0, and faces -Y."""

    bays: int
    width: float
    storeys: int
    has_gable: bool  # to the front

    @property
    def eaves(self) -> float:
        return self.storeys * STOREY + 0.3

    @property
    def rise(self) -> float:
        return 0.55 * self.width if self.has_gable else 3.8

    def walls(self, rng: random.Random) -> Shape:
        half, bay, top = self.width / 2, self.width / self.bays, self.eaves
        shape = Shape().box((-half, 0.2, 0), (half, DEPTH, top))
        middles = [bay * (i + 0.5) - half for i in range(self.bays)]
        edges = [-half, *(x + side for x in middles for side in (-0.5, 0.5)), half]
        for left, right in zip(edges[::2], edges[1::2], strict=True):
            shape.box((left, 0, 0), (right, 0.2, top))
        door, has_shutters = rng.choice(middles), rng.random() < 0.65
        for x in middles:
            below = 0.0
            for storey in range(self.storeys):
                floor = storey * STOREY
                sill = 0.1 if (x, storey) == (door, 0) else floor + 0.9
                shape.box((x - 0.5, 0, below), (x + 0.5, 0.2, sill))
                below = floor + 2.45
                if (x, storey) == (door, 0):
                    shape.box((x - 0.5, 0.12, sill), (x + 0.5, 0.19, below), PAINT)
                    shape.box((x - 0.65, -0.15, below), (x + 0.65, 0.1, below + 0.15), TRIM)
                else:
                    _window(shape, x, 0, sill, below, has_shutters)
                    if rng.random() < 0.25:
                        _flower_box(shape, x, sill, rng)
            shape.box((x - 0.5, 0, below), (x + 0.5, 0.2, top))
        for level, out in ((STOREY + 0.1, 0.06), (top - 0.22, 0.18)):
            shape.box((-half, -out, level), (half, 0.1, level + 0.18), TRIM)
        shape.box((half - 0.16, -0.12, 0), (half - 0.07, -0.03, top - 0.2), PAINT)  # a drainpipe
        self._attic(shape, middles, rng)
        return shape

    def _attic(self, shape: Shape, middles: list[float], rng: random.Random) -> None:
        half, top, ridge = self.width / 2, self.eaves, self.eaves + self.rise
        if self.has_gable:
            ends = [[(-half, y, top), (half, y, top), (0, y, ridge)] for y in (0, DEPTH)]
            _window(shape, 0, -0.18, top + 0.4, top + 1.6, False)
        else:
            ends = [[(x, 0, top), (x, DEPTH, top), (x, DEPTH / 2, ridge)] for x in (-half, half)]
            for x in middles[::2]:
                shape.box((x - 0.6, 0.7, top), (x + 0.6, 3, top + 1.9), TRIM)
                shape.box((x - 0.72, 0.5, top + 1.9), (x + 0.72, 3, top + 2), PAINT)
                _window(shape, x, 0.52, top + 0.8, top + 1.75, False)
        for end in ends:
            shape.add(end, [(0, 1, 2)])
        x, y = rng.choice((-1, 1)) * half / 2, rng.uniform(2.5, 4)
        shape.box((x - 0.3, y, top), (x + 0.3, y + 0.8, ridge + 0.7))
        shape.box((x - 0.38, y - 0.08, ridge + 0.7), (x + 0.38, y + 0.88, ridge + 0.85), TRIM)

    def roof(self, rng: random.Random) -> Shape:
        """The cage of a pantiled roof, for Subdivision to round."""
        length, span = (DEPTH, self.width) if self.has_gable else (self.width, DEPTH)
        along, across = np.meshgrid(
            np.linspace(-0.5, 0.5, round(length / 0.25)) * (length + 0.4),
            np.linspace(-1.08, 1.08, 15),
        )
        height = self.eaves + 0.2 + self.rise * (1 - np.abs(across))
        height += 0.03 * np.sin(along * rng.uniform(0.6, 1.2) + across * 3)
        height[:, ::2] += 0.22
        x, y = (-across * span / 2, along) if self.has_gable else (along, across * span / 2)
        return Shape().sheet(np.dstack([x, y + DEPTH / 2, height]).tolist())


def _window(shape: Shape, x: float, y: float, sill: float, head: float, shutters: bool) -> None:
    shape.box((x - 0.5, y + 0.15, sill), (x + 0.5, y + 0.17, head), GLASS)
    for at in (-0.47, 0, 0.47):
        shape.box((x + at - 0.04, y + 0.05, sill), (x + at + 0.04, y + 0.15, head), TRIM)
    for at in (0.65 * head + 0.35 * sill, head - 0.03):
        shape.box((x - 0.5, y + 0.06, at - 0.035), (x + 0.5, y + 0.15, at + 0.035), TRIM)
    shape.box((x - 0.6, y - 0.1, sill - 0.08), (x + 0.6, y + 0.15, sill + 0.03), TRIM)
    for side in (-1, 1) if shutters else ():
        shape.box((x + side * 0.52, y - 0.06, sill + 0.05), (x + side * 0.9, y - 0.01, head), PAINT)


def _flower_box(shape: Shape, x: float, sill: float, rng: random.Random) -> None:
    for slot in (LEAVES, BLOSSOM) * 14:
        at = x + rng.uniform(-0.55, 0.55), rng.uniform(-0.32, -0.1), sill + rng.uniform(-0.2, 0.2)
        _leaf(shape, Vector(at), 0.1, slot, rng)


def _leaf(shape: Shape, centre: Vector, size: float, slot: int, rng: random.Random) -> None:
    u = _direction(rng) * size
    v = u.orthogonal().normalized() * size * 1.4
    shape.add([centre - u, centre - v, centre + u, centre + v], [(0, 1, 2, 3)], slot)


def _direction(rng: random.Random) -> Vector:
    return Vector([rng.gauss(0, 1) for _ in range(3)]).normalized()


def tree(rng: random.Random) -> Shape:
    """Slots: wood, leaves."""
    shape = Shape().lathe([(0.22, 0), (0.14, 0.5), (0.11, 3), (0.03, 5.5)])
    for _ in range(36):
        bough = _direction(rng) * Vector((1.7, 1.7, 1.9)) + Vector((0, 0, 4.7))
        for _ in range(130):
            _leaf(shape, bough + _direction(rng) * rng.uniform(0.3, 0.8), 0.085, 1, rng)
    return shape


def boat(berth: float, rng: random.Random) -> Shape:
    """The cage of an open boat along Y. Slots: paint, trim, wood."""
    half, beam = min(rng.uniform(2.3, 3.1), berth / 2 - 0.1), rng.uniform(0.85, 1.05)
    section = [(0, -0.2), (0.75, -0.15), (0.97, 0.3), (1, 0.42), (1.06, 0.44), (1.06, 0.56)]
    section += [(0.86, 0.56), (0.86, 0.45), (0.7, 0.1), (0, 0.08)]
    stations = [(-1, 0.02), (-0.99, 0.7), (-0.6, 0.95), (0, 1), (0.55, 0.8), (0.9, 0.3), (1, 0.02)]
    outline = section + [(-x, z) for x, z in section[-2:0:-1]]
    rows = [
        [(x * beam * wide, y * half, z * (1 + 0.6 * max(y, 0) ** 2)) for x, z in outline[::-1]]
        for y, wide in stations
    ]
    shape = Shape().sheet(rows, closed=True)
    strakes = [0, 0, 0, 1, 1, 1, 2, 2, 2]
    shape.slots = [*strakes[1:], *strakes[::-1], 0] * (len(stations) - 1)
    for y in (-0.55, -0.05, 0.4):
        shape.box((-0.9 * beam, y * half - 0.2, 0.34), (0.9 * beam, y * half + 0.2, 0.44), 2)
    return shape


def lamp_post() -> Shape:
    """Slots: iron, trim."""
    shape = Shape().lathe([(0.16, 0), (0.13, 0.6), (0.06, 0.8), (0.045, 3), (0.13, 3.1)])
    shape.lathe([(0.11, 3.1), (0.22, 3.55)], slot=1)
    return shape.lathe([(0.3, 3.53), (0.08, 3.75), (0.01, 4)])


def bridge(half: float) -> Shape:
    """An arch along X, with balustrades. Slots: brick, trim."""
    xs = np.linspace(-half - 1.5, half + 1.5, 41)
    deck = 1.3 + 2.1 * np.cos(xs / (half + 1.5) * math.pi / 2) ** 1.2
    arch = 2.9 * np.sqrt((1 - (xs / (half - 0.3)) ** 2).clip(0)) - 0.2
    shape = Shape()
    for y, out, low, high, slot in (
        (0, 1.5, arch, deck, 0),
        (0, 1.56, arch - 0.03, arch + 0.25, 1),
        (0, 1.62, deck, deck + 0.14, 1),
        (-1.45, 0.13, deck + 0.85, deck + 1, 1),
        (1.45, 0.13, deck + 0.85, deck + 1, 1),
    ):
        rows = [
            [(x, y - out, a), (x, y + out, a), (x, y + out, b), (x, y - out, b)]
            for x, a, b in zip(xs, low, high, strict=True)
        ]
        shape.sheet(rows, slot, closed=True)
    for number, (x, z) in enumerate(zip(xs, deck, strict=True)):
        out, up = (0.06, 0.9) if number % 10 else (0.17, 1.2)
        for y in (-1.45, 1.45):
            shape.box((x - out, y - out, z), (x + out, y + out, z + up), 1)
    return shape


def bell_tower() -> Shape:
    """Slots: brick, trim, copper."""
    shape = Shape().box((-2.7, -2.7, 0), (2.7, 2.7, 23)).box((-1.2, -1.2, 23), (1.2, 1.2, 27))
    for x in (-2.5, -0.85, 0.85, 2.5):
        for y in (-2.5, -0.85, 0.85, 2.5):
            shape.box((x - 0.4, y - 0.4, 0), (x + 0.4, y + 0.4, 22))
            shape.box((x - 0.28, y - 0.28, 23), (x + 0.28, y + 0.28, 27), 1)
    for low, high, out in ((15, 15.4, 3), (22, 23.2, 3.2), (26.4, 27.6, 3.2)):
        shape.box((-out, -out, low), (out, out, high), 1)
    spire = [(2.9, 27.6), (3, 29), (2.2, 30.5), (0.9, 31.5), (0.8, 33), (1.1, 33.3), (0.02, 38)]
    return shape.lathe(spire, 12, 2)


def quay(length: float) -> Shape:
    """A stretch of wall along X at Y = 0 and the pavement behind it, as a cage of even quads."""
    section = [(0, -0.3), (0, 0.4), (0, 1), (0.8, 1), (2, 1), (3.6, 1)]
    return Shape().sheet(
        [[(x, y, z) for x in np.linspace(-length / 2, length / 2, 8)] for y, z in section]
    )
