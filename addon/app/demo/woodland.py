"""A generated capture of a woodland floor: mossy boulders, a fallen trunk, ferns and toadstools.

As in a real capture, the splats are finest in the middle and the light is part of their colours.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ....core.arrays import Floats
from ....core.splats.model import Capture, in_blocks
from .noise import Field
from .patches import UP, Patches, cross, photographed, unit

TO_SUN = unit(np.array([-0.76, 0.2, 0.6]))
# Where each stands, and its radius.
_BOULDERS = [(-1.2, 1.05, 0.5), (-0.55, 1.5, 0.3), (1.75, 2.3, 0.55), (-0.95, -0.45, 0.15)]
_BOULDERS += [(0.95, -0.55, 0.09), (-2.6, 3.2, 0.7), (0.4, 4.2, 0.5)]
_TREES = [(-2.1, 2.5, 0.24), (0.55, 2.7, 0.2), (2.9, 3.6, 0.26), (-1.1, 5, 0.22), (1.9, 6, 0.2)]
_TREES += [(-3.9, 6, 0.25), (4.8, 6.6, 0.25), (0.1, 8, 0.2)]
_FERNS = [(-1.45, -0.35, 0.5), (1.62, 0.55, 0.6), (-0.1, 1.9, 0.7), (1.15, 2, 0.7), (-2, 1.2, 0.7)]
_TOADSTOOLS = [(-0.62, -0.12, 0.075), (-0.76, 0.02, 0.05), (-0.52, -0.26, 0.04), (0.95, 0.62, 0.06)]
_DEAD_LEAVES = np.array(
    [(0.3, 0.12, 0.04), (0.42, 0.28, 0.1), (0.1, 0.05, 0.02), (0.2, 0.1, 0.05)]
).T

Surface = Callable[[Floats, Floats], Floats]  # from two numbers between 0 and 1 to a place


def capture(density: float = 1.0) -> Capture:
    """The ground is level at the origin. A lower `density` gives fewer, larger splats."""
    wood = _Woodland(density)
    parts = [wood.ground(), wood.dead_leaves(), wood.grass(), wood.ferns(), wood.fallen_trunk()]
    parts += [wood.pebbles(), wood.twigs()]
    parts += [wood.boulder(*each) for each in _BOULDERS] + [wood.tree(*each) for each in _TREES]
    parts += [part for each in _TOADSTOOLS for part in wood.toadstool(*each)]
    splats = photographed(parts, TO_SUN, wood.sunshine(np.hstack([p.position for p in parts])))
    blocks = in_blocks(len(splats), lambda at, size: splats[at : at + size])
    return Capture(Path("Woodland"), len(splats), 0, "Z", blocks)


def _rgb(*values: float) -> Floats:
    return np.array(values)[:, None]


def _mix(a: Floats, b: Floats, share: Floats | float) -> Floats:
    return a + (b - a) * np.clip(share, 0, 1)


def _heading(angle: Floats) -> Floats:
    return np.array([np.cos(angle), np.sin(angle), np.zeros_like(angle)])


class _Woodland:
    def __init__(self, density: float) -> None:
        self.rng, self.density = np.random.default_rng(2), density
        self.soft, self.rough = Field(self.rng, 1.9), Field(self.rng, 1.05)

    def on_ground(self, x: Floats | float, y: Floats | float) -> Floats:
        """A hollow, so that the bank hides the horizon."""
        place = np.array([x, y, np.zeros_like(x)]).reshape(3, -1)
        far = np.hypot(x, y)
        place[2] = 0.05 * self.soft(place / 7) * np.tanh(far / 1.5) ** 2
        place[2] += 0.022 * np.maximum(far - 2, 0) ** 2
        return place

    def spread(self, u: Floats, v: Floats) -> Floats:
        """Places all over the ground, closest together before the camera."""
        x, y, _ = _heading(2 * np.pi * v) * np.sinh(np.sqrt(u) * 2.85)
        return self.on_ground(x, y + 0.55 * np.hypot(x, y) - 0.75)

    def sunshine(self, position: Floats) -> Floats:
        """Dappled, with a gap over the middle."""
        landing = position - TO_SUN[:, None] * position[2] / TO_SUN[2]
        gap = 3 * np.exp(-np.square(landing - _rgb(0.35, -0.05, 0)).sum(axis=0) / 0.8)
        dapples = self.soft(landing / 2.3) + 0.7 * self.rough(landing / 19)
        return (0.1 + 1.1 * (dapples + gap)).clip(0.03, 1)

    def sampled(self, surface: Surface, count: float) -> tuple[Floats, Floats, Floats]:
        """Even places on a surface, with their normals and the size that closes the gaps."""
        number = np.arange(count := int(count * self.density) + 20) + 0.5
        u, v = number / count, (number * 0.6180339887 + self.rng.normal(0, 0.001, count)) % 1
        place, step = surface(u, v), 0.1 / np.sqrt(count)
        inwards = np.where(u < 0.5, step, -step)
        normal = cross(
            (surface(u + inwards, v) - place) / inwards, (surface(u, v + step) - place) / step
        )
        return place, unit(normal), 0.68 * np.sqrt(np.linalg.norm(normal, axis=0) / count)

    def grain(self, count: int, amount: float) -> Floats:
        return np.exp(self.rng.normal(0, amount, count) + self.rng.normal(0, 0.05, (3, count)))

    def mossy(
        self, place: Floats, normal: Floats, size: Floats, bare: Floats, moss: Floats
    ) -> Patches:
        """A surface with moss where `moss` is above 0, which stands a little proud of it."""
        moss = (3 * (moss + 0.4 * self.rough(place / 2.3))).clip(0, 1)
        green = _mix(
            _rgb(0.035, 0.065, 0.012), _rgb(0.17, 0.21, 0.035), 0.5 + self.rough(place) / 3
        )
        albedo = _mix(bare, green, moss) * self.grain(len(size), 0.2)
        place = place + normal * moss * size * self.rng.uniform(0, 1.6, len(size))
        normal = normal + self.rng.normal(0, 0.08, normal.shape) * (1 + moss)
        return Patches.discs(place, normal, size, albedo)

    def ground(self) -> Patches:
        place, normal, size = self.sampled(lambda u, v: self.spread(u**1.5, v), 110_000)
        soil = _rgb(0.19, 0.14, 0.09) * np.exp(0.3 * self.rough(place / 1.7))
        return self.mossy(place, normal, size, soil, self.lushness(place))

    def lushness(self, place: Floats) -> Floats:
        """Below 0 on a path that winds through the middle."""
        off_path = np.abs(place[0] - 0.3 + 0.45 * np.sin(place[1] * 1.1))
        return 0.5 * self.soft(place / 2.9) + 1.6 * np.minimum(off_path, 1.1) - 1.15

    def boulder(self, x: float, y: float, radius: float) -> Patches:
        centre = self.on_ground(x, y) + UP * radius * 0.2
        faces = unit(self.rng.normal(size=(3, 22))).T / self.rng.uniform(0.75, 1, (22, 1))

        def surface(u: Floats, v: Floats) -> Floats:
            height = 1 - 1.4 * u
            ray = _heading(2 * np.pi * v) * np.sqrt(1 - height**2) + UP * height
            reach = (((faces @ ray).clip(0) ** 16).sum(axis=0) + 0.2) ** (-1 / 16)
            reach += 0.035 * self.soft(ray / 3 + x) + 0.008 * self.rough(ray / 9)
            return centre + ray * reach * radius * _rgb(1.15, 1, 0.9)

        place, normal, size = self.sampled(surface, 170_000 * radius**2 / (1 + x * x + y * y))
        granite = _rgb(0.27, 0.245, 0.2) * np.exp(0.3 * self.rough(place / 1.3))
        moss = 2.2 * (normal[2] - 0.5) + 0.5 * self.soft(place / 1.5)
        return self.mossy(place, normal, size, granite, moss)

    def trunk(self, foot: Floats, axis: Floats, radius: float, flare: float, count: int) -> Patches:
        side = unit(cross(axis, _rgb(0.1, 1, 0.1)))
        front, length = unit(cross(side, axis)), np.linalg.norm(axis)

        def furrows(u: Floats, v: Floats) -> Floats:
            return self.rough(np.array([v, u * length / 14, 0 * u]) + foot[0])

        def surface(u: Floats, v: Floats) -> Floats:
            turn = 2 * np.pi * v
            roots = flare * np.exp(-5 * u * length) * (1.3 + np.sin(5 * turn + foot[1]))
            out = radius * (1 + roots + 0.03 * furrows(u, v)) * np.minimum(u * 60 + flare * 9, 1)
            return foot + axis * u + out * (side * np.cos(turn) + front * np.sin(turn))

        place, normal, size = self.sampled(surface, count)
        stretched = place - unit(axis) * 0.88 * (unit(axis) * place).sum(axis=0)
        bark = _rgb(0.19, 0.135, 0.09) * np.exp(0.5 * self.rough(stretched / 1.4))
        damp = 1.6 * normal[2] - 0.55 - 0.4 * (place[2] - foot[2]) + 0.5 * self.soft(place / 1.3)
        return self.mossy(place, normal, size, bark, damp)

    def tree(self, x: float, y: float, radius: float) -> Patches:
        axis = _rgb(*self.rng.normal(0, 0.1, 2), 2.4)
        foot = self.on_ground(x, y) - UP * 0.08
        return self.trunk(foot, axis, radius, 0.45, int(90_000 / (1 + x * x + y * y)) + 2000)

    def fallen_trunk(self) -> Patches:
        return self.trunk(_rgb(0.45, 1.35, 0.13), _rgb(2.6, -0.5, 0.1), 0.17, 0, 24_000)

    def toadstool(self, x: float, y: float, radius: float) -> list[Patches]:
        foot, axis = self.on_ground(x, y), _rgb(*self.rng.normal(0, 0.2, 2), 1.9) * radius

        def cap(u: Floats, v: Floats) -> Floats:
            return foot + axis + radius * (_heading(2 * np.pi * v) * np.sqrt(u) - UP * 0.6 * u**1.5)

        def stem(u: Floats, v: Floats) -> Floats:
            return foot + axis * 0.9 * (1 - u) + _heading(2 * np.pi * v) * radius * (0.2 + 0.08 * u)

        top, cream = self.sampled(cap, 1500), _rgb(0.8, 0.74, 0.6)
        warts = cap(*self.rng.random((2, 40)))
        to_wart = np.linalg.norm(top[0][:, None] - warts[..., None], axis=0).min(axis=0) / radius
        return [
            Patches.discs(*top, np.where(to_wart < 0.065, cream, _rgb(0.62, 0.035, 0.012))),
            Patches.discs(*self.sampled(stem, 400), cream),
        ]

    def dead_leaves(self) -> Patches:
        count = int(7000 * self.density)
        place = self.spread(self.rng.random(count) ** 1.3, self.rng.random(count))
        length = self.rng.uniform(0.012, 0.028, count) * (1 + place[1].clip(0) / 3)
        midrib = unit(self.rng.normal(size=(3, count)) * _rgb(1, 1, 0.15)) * length
        side = cross(unit(UP + self.rng.normal(0, 0.3, (3, count))), midrib)
        albedo = _DEAD_LEAVES[:, self.rng.integers(4, size=count)] * self.grain(count, 0.25)
        u, v = np.array([(-0.6, 0), (0, 0.28), (0, -0.28), (0.6, 0)]).T[..., None]
        centres = (place + UP * length * 0.55)[:, None] + midrib[:, None] * u + side[:, None] * v
        along, across = midrib[:, None] * 0.3, side[:, None] * 0.17
        return Patches(centres, along, across, albedo[:, None], is_leaf=True)

    def pebbles(self) -> Patches:
        count = int(260 * self.density)
        place = self.spread(self.rng.random(count) * 0.3, self.rng.random(count))
        radius = 0.007 + self.rng.exponential(0.005, count)
        height, turn = np.linspace(0, 0.99, 24)[:, None], np.arange(24)[:, None] * 2.4
        normal = _heading(turn) * np.sqrt(1 - height**2) + UP[:, None] * height
        centres = place[:, None] + normal * radius * _rgb(1.2, 1, 0.9)[:, None]
        albedo = (_rgb(0.27, 0.25, 0.21) * self.grain(count, 0.3))[:, None]
        return Patches.discs(centres, np.broadcast_to(normal, centres.shape), radius * 0.33, albedo)

    def twigs(self) -> Patches:
        count = int(220 * self.density)
        place = self.spread(self.rng.random(count) * 0.35, self.rng.random(count)) + UP * 0.014
        t = np.linspace(-1, 1, 9)[:, None]
        heading = _heading(self.rng.uniform(0, 7, count) + t * self.rng.normal(0, 0.4, count))
        step = heading * self.rng.uniform(0.006, 0.025, count)
        across = cross(UP[:, None], heading) * self.rng.uniform(0.001, 0.003, count)
        albedo = (_rgb(0.13, 0.085, 0.05) * self.grain(count, 0.7))[:, None]
        return Patches(place[:, None] + step.cumsum(axis=1), step * 0.6, across, albedo)

    def grass(self) -> Patches:
        tufts = self.spread(*self.rng.random((2, int(1300 * self.density))))
        tufts = tufts[:, self.lushness(tufts) > 0.45]
        place = tufts.repeat(14, axis=1)
        count, coarse = place.shape[1], 1 + np.hypot(*place[:2]) / 2
        lean = self.rng.normal(0, 0.4, (3, count)) * _rgb(1, 1, 0)
        length = self.rng.uniform(0.05, 0.13, count) * np.sqrt(coarse)
        t = np.linspace(0.15, 1, 4)[:, None]
        lean, up = lean[:, None], UP[:, None]
        centres = place[:, None] + length * (lean * (0.3 + t * t) + up * (t - 0.2 * t * t))
        along = 0.15 * length * (2 * t * lean + up * (1 - 0.4 * t))
        across = unit(cross(along, lean + 0.1)) * 0.0011 * coarse * (1.3 - t)
        albedo = _mix(_rgb(0.08, 0.16, 0.025), _rgb(0.3, 0.3, 0.09), self.rng.random(count) ** 2)
        return Patches(centres, along, across, albedo[:, None], is_leaf=True)

    def ferns(self) -> Patches:
        """Axes: coordinate, place along a leaflet, side, place along a frond, frond."""
        far = self.spread(self.rng.uniform(0.25, 0.85, 70), self.rng.random(70))
        far = far[:, (far[1] > 2) | (np.abs(far[0]) > 2)][:, : int(44 * self.density)]
        x, y, sizes = np.array(_FERNS).T
        crowns = np.hstack([self.on_ground(x, y), far]).repeat(11, axis=1)
        count = crowns.shape[1]
        length = np.r_[sizes, np.full(far.shape[1], 0.85)].repeat(11)
        length *= self.rng.uniform(0.75, 1.2, count)
        out = _heading(np.arange(count) * 2.4)[:, None, None, None]
        up, rise = UP[:, None, None, None], self.rng.uniform(0.9, 1.5, count)
        t = np.linspace(0.16, 1, 22)[:, None]
        stalk = length * (out * (0.35 * t + 0.45 * t * t) + up * (rise * t - 0.7 * t * t))
        forward = unit(out * (0.35 + 0.9 * t) + up * (rise - 1.4 * t))
        sideways = cross(out, up) * np.array([-1, 1])[:, None, None]
        reach = 0.19 * length * (np.sin(np.pi * t**0.75) + 0.06)
        leaflet = reach * (sideways + 0.3 * forward - 0.2 * up)
        s = np.array([0.15, 0.47, 0.78])[:, None, None, None]
        centres = crowns[:, None, None, None] + stalk + leaflet * s
        albedo = _mix(_rgb(0.06, 0.15, 0.035), _rgb(0.2, 0.3, 0.06), self.rng.random(count))
        across = forward * 0.0085 * length * (1.15 - s)
        return Patches(centres, leaflet * 0.16, across, albedo[:, None, None, None], is_leaf=True)
