"""A canal town, built as sets are: all of it at full detail, for a camera that sees one canal."""

import math
from typing import Any

import bpy
from bpy.types import Material
from mathutils import Matrix, Vector

from . import town_props as props
from .set_building import FRAMES, Set, Shape, Vec3, lump
from .town_materials import Finishes, add_sky

_CANALS = (0, -1, 1)  # the camera's first
_CANAL_BYTES = 2e9  # a little more than each adds to a plain render
_PITCH = 38.0  # between canals
_HALF_CANAL, _PAVEMENT = 5.5, 3.2
_WHOLE, _PART = (-30.0, 125.0), (5.0, 35.0)  # where the houses of a canal begin and end


def build(scene: bpy.types.Scene, memory: float) -> bool:
    """Fill an empty scene with as much town as renders in so many bytes. Says if that is all."""
    canals = int(min(memory / _CANAL_BYTES, len(_CANALS)))
    scene.name, scene.frame_end = "Canal Town", FRAMES
    town = _Town()
    add_sky(scene)
    setting = town.collection("Setting")
    water = Shape().sheet([[(-900, y, 0), (900, y, 0)] for y in (-900, 900)])
    town.mesh("Water", water, [town.finishes.water], setting)
    sun = town.light("Sun", "SUN", 5.5, (0, 0, 60), setting)
    sun.data.color, sun.rotation_euler = (1, 0.72, 0.44), (math.radians(65), 0, math.radians(-42))
    finishes = [town.finishes.brick, town.finishes.trim, town.finishes.copper]
    town.mesh("Bell Tower", props.bell_tower(), finishes, setting, (-3, 100, 0), 0.35)
    for number, offset in enumerate(_CANALS[: canals or 1], 1):
        town.canal(f"Canal {number}", offset * _PITCH, *(_WHOLE if canals else _PART))
    town.camera(30, ((-1.6, 0, 2.3), (3, 60, 6)), ((-1.2, 5, 2.3), (1, 60, 6)))
    view = scene.view_settings
    view.view_transform, view.look, view.exposure = "AgX", "AgX - Medium High Contrast", 0.35
    scene.frame_set(1)
    return canals == len(_CANALS)


def _on_canal(x: float, y: float) -> Matrix:
    """The frame, with Y downstream, of a canal that begins at `x` and bends to the left."""
    beyond = max(y - 20, 0)
    turn = Matrix.Rotation(math.atan(2 * 0.0028 * beyond), 4, "Z")
    return Matrix.Translation((x - 0.0028 * beyond**2, y, 0)) @ turn


class _Town(Set):
    def __init__(self) -> None:
        super().__init__(seed=1)
        self.finishes = Finishes()
        self.bumps.noise_scale = 0.12
        self._trees: list[bpy.types.Mesh] = []

    def canal(self, name: str, x: float, start: float, end: float) -> None:
        canal, finishes = self.collection(name), self.finishes
        for y in (31.0, 88.0):
            arch = props.bridge(_HALF_CANAL)
            made = self.mesh(f"{name} Bridge", arch, [finishes.brick, finishes.trim], canal)
            made.matrix_basis = _on_canal(x, y)
        for side, bank in ((1, "East"), (-1, "West")):
            y, number = start, 0
            facing = Matrix.Rotation(-side * math.pi / 2, 4, "Z")
            to_edge = Matrix.Translation((side * _HALF_CANAL, 0, 0)) @ facing
            while y < end:
                bays = self.rng.choice((2, 3, 3, 4))
                width = bays * self.rng.uniform(1.9, 2.2)
                house = props.House(bays, width, self.rng.choice((2, 3, 3)), bays < 4 and y % 3 < 2)
                middle = _on_canal(x, y + width / 2)
                plot = self.collection(f"{name} {bank} {number + 1}", canal)
                self.plot(plot, house, number + 3 * side, middle @ to_edge)
                y += width * middle[1][1] * (1 - 0.04 * side * (y > 20))
                number += 1

    def plot(
        self, plot: bpy.types.Collection, house: props.House, number: int, place: Matrix
    ) -> None:
        """A house with its stretch of quay. The water's edge is along X, and the house at +Y."""
        rng, finishes, half = self.rng, self.finishes, house.width / 2

        def put(
            name: str, shape: Shape, slots: list[Material], at: Vec3, turn: float = 0, **detail: Any
        ) -> bpy.types.Object:
            turn += place.to_euler().z
            return self.mesh(name, shape, slots, plot, place @ Vector(at), turn, **detail)

        front = (0, _PAVEMENT + rng.uniform(0, 0.3), 1)
        plaster = finishes.plasters[number % len(finishes.plasters)]
        paint = rng.choice(finishes.paints)
        slots = [plaster, finishes.trim, finishes.glass, paint, finishes.hedge, finishes.blossom]
        put("House", house.walls(rng), slots, front)
        put("Roof", house.roof(rng), [finishes.tiles], front, levels=3)
        stretch = props.quay(house.width + 0.3)
        at: Vec3 = (0, rng.uniform(0, 0.05), rng.uniform(0, 0.03))
        put("Quay", stretch, [finishes.stone], at, levels=3, displace=0.03, simple=True)
        if rng.random() < 0.7:
            at = (rng.uniform(-0.1, 0.1), -rng.uniform(1.2, 1.6), 0)
            slots = [finishes.paints[number % 4 - 1], finishes.trim, finishes.wood]
            turn = rng.choice((-1, 1)) * math.pi / 2 + rng.uniform(-0.1, 0.1)
            put("Boat", props.boat(house.width, rng), slots, at, turn, levels=4)
            post = Shape().lathe([(0.1, -0.3), (0.09, 1.6), (0.09, 1.9), (0.01, 1.95)])
            put("Mooring Post", post, [finishes.wood], (half - 0.3, -0.25, 0), levels=2)
        at = (rng.uniform(-half, half), _PAVEMENT - 0.5, 1)
        pot = Shape().lathe([(0.2, 0), (0.33, 0.4), (0.38, 0.45), (0.38, 0.52), (0.28, 0.5)])
        put("Pot", pot, [finishes.brick], at, levels=3)
        shrub = lump(0.5, rng.uniform(0.9, 1.6), rng)
        put("Shrub", shrub, [finishes.hedge], (*at[:2], 1.4), levels=4, displace=0.25)
        if number % 2:
            put("Lamp Post", props.lamp_post(), [finishes.iron, finishes.trim], (-half, 0.4, 1))
        if number % 4 == 1:
            if len(self._trees) < 3:
                slots = [finishes.wood, finishes.leaves]
                self._trees.append(put("Tree", props.tree(rng), slots, (0, 0.7, 1)).data)
            else:  # a linked duplicate
                made = bpy.data.objects.new("Tree", rng.choice(self._trees))
                made.location = place @ Vector((0, 0.7, 1))
                made.rotation_euler.z = rng.uniform(0, math.tau)
                plot.objects.link(made)
