"""What the production scenes are built from, beyond what they share with the demo."""

import math
from collections.abc import Callable

import bpy
import numpy as np
from bpy.types import Material

from octant.addon.app.demo import set_building
from octant.addon.app.demo.set_building import (
    Shape,
    Vec3,
    material,
    node,
    packed_image,
    shader_tree,
)


def terrain(x: float, y: float, size: float, cells: int, height: Callable[..., float]) -> Shape:
    """A square of ground with its corner at (x, y), in coordinates relative to that corner."""
    steps = [size * i / cells for i in range(cells + 1)]
    return Shape().sheet([[(u, v, height(x + u, y + v)) for u in steps] for v in steps])


class Set(set_building.Set):
    """A set with `scale` times the usual number of props."""

    def __init__(self, seed: int, scale: float) -> None:
        super().__init__(seed)
        self.scale = scale

    def count(self, at_scale_one: int) -> int:
        return max(1, round(at_scale_one * self.scale))

    def textured(self, name: str, colour: Vec3, size: int = 512, tiling: float = 0.5) -> Material:
        """A rough material with a mottled, box-projected image texture of its own."""
        rng = np.random.default_rng(self.rng.getrandbits(32))
        grain = sum(
            np.kron(rng.random((cells, cells)), np.ones((size // cells, size // cells)))
            for cells in (8, 32, 128)
        )
        rgba = np.ones((size, size, 4))
        rgba[..., :3] = np.clip((0.7 + 0.2 * grain[..., None]) * colour, 0, 1) ** (1 / 2.2)
        made = material(name, colour)
        tree = made.node_tree
        place = node(tree, "ShaderNodeTexCoord").outputs["Object"]
        mapped = node(tree, "ShaderNodeMapping", {"Vector": place, "Scale": (tiling,) * 3})
        texture = node(
            tree,
            "ShaderNodeTexImage",
            {"Vector": mapped.outputs[0]},
            image=packed_image(name, rgba),
            projection="BOX",
        )
        tree.links.new(texture.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
        return made

    def sky(self, strength: float, sun: float, elevation: float = 40, heading: float = 60) -> None:
        """A sky texture, and a sun lamp unless `sun` is 0. Angles are in degrees."""
        self.scene.world = bpy.data.worlds.new("Sky")
        tree = shader_tree(self.scene.world)
        sky = node(tree, "ShaderNodeTexSky", sun_disc=False, sun_elevation=math.radians(elevation))
        sky.sun_rotation = math.radians(180 - heading)
        tree.links.new(sky.outputs[0], tree.nodes["Background"].inputs["Color"])
        tree.nodes["Background"].inputs["Strength"].default_value = strength
        if sun:
            lamp = self.light("Sun", "SUN", sun, (0, 0, 50), self.collection("Daylight"))
            lamp.rotation_euler = (math.radians(90 - elevation), 0, math.radians(heading))
