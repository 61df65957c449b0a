"""The canal town's materials and its sky, with textures made from noise."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Image, Material, NodeSocket, NodeTree

from ....core.arrays import Floats
from ....core.pictures import to_srgb
from .noise import tiling_noise
from .set_building import Vec3, node, packed_image, paint, shader_tree

_TEXELS = 512
_PLASTERS = {
    "Ochre": (0.85, 0.46, 0.08),
    "Oxblood": (0.52, 0.08, 0.05),
    "Cream": (0.85, 0.74, 0.55),
    "Blue": (0.16, 0.36, 0.58),
    "Salmon": (0.85, 0.3, 0.16),
    "Sage": (0.3, 0.46, 0.33),
    "Straw": (0.88, 0.66, 0.25),
    "Rose": (0.74, 0.34, 0.3),
}
_PAINTS = {
    "Green": (0.02, 0.13, 0.08),
    "Navy": (0.02, 0.07, 0.2),
    "Red": (0.45, 0.03, 0.02),
    "Teal": (0.04, 0.26, 0.3),
}


class Finishes:
    """Every material of the town."""

    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        stains = _grey("Stains", 0.8 + 0.09 * tiling_noise(rng, _TEXELS, 1.15))
        blocks = _grey("Masonry", _masonry(rng))
        self.plasters = [_worn(f"{n} Plaster", c, stains, 7) for n, c in _PLASTERS.items()]
        self.paints = [paint(f"{n} Paint", c, 0.35) for n, c in _PAINTS.items()]
        self.trim = _worn("White Paint", (0.92, 0.89, 0.82), stains, 3)
        self.stone = _worn("Stone", (0.62, 0.52, 0.4), blocks, 4)
        self.brick = _worn("Brick", (0.62, 0.27, 0.15), blocks, 3)
        self.tiles = _worn("Roof Tiles", (0.5, 0.16, 0.07), blocks, 2.5)
        self.wood = _worn("Wood", (0.33, 0.16, 0.06), stains, 1)
        self.copper = _worn("Copper", (0.16, 0.42, 0.35), stains, 4)
        self.glass = paint("Window", (0.1, 0.13, 0.16), 0.05, Metallic=0.8)
        self.iron = paint("Iron", (0.015, 0.017, 0.02), 0.4)
        self.leaves = paint("Leaves", (0.16, 0.27, 0.03), 0.55)
        self.hedge = paint("Hedge", (0.06, 0.15, 0.025))
        self.blossom = paint("Blossom", (0.8, 0.04, 0.12))
        self.water = _water()


def add_sky(scene: bpy.types.Scene) -> None:
    """A late afternoon's gradient, with a layer of cloud."""
    scene.world = bpy.data.worlds.new("Sky")
    tree = shader_tree(scene.world)
    ray = _out(tree, "TexCoord")
    height = node(tree, "ShaderNodeSeparateXYZ", {0: ray}).outputs["Z"]
    clear = _ramp(
        tree, height, [(0, (1.1, 0.85, 0.62)), (0.17, (0.42, 0.6, 0.88)), (0.5, (0.13, 0.3, 0.75))]
    )
    flattened = _out(tree, "Mapping", {0: ray, "Scale": (1, 1, 3.5), "Location": (3.3, 0, 0)})
    cloud = _out(tree, "TexNoise", {0: flattened, "Scale": 3.2, "Detail": 4, "Roughness": 0.6})
    cover = _ramp(tree, cloud, [(0.5, (0, 0, 0)), (0.68, (1, 1, 1))])
    sky = _out(tree, "MixRGB", {0: cover, 1: clear, 2: (1.3, 1.1, 0.95, 1)})
    tree.links.new(sky, tree.nodes["Background"].inputs["Color"])
    scene.world.cycles.sampling_method = "NONE"  # it is too even to gain from a map


def _masonry(rng: np.random.Generator) -> Floats:
    """Courses of blocks, each of its own shade, with dark joints."""
    courses, across = 16, 8
    v, u = np.mgrid[:_TEXELS, :_TEXELS] / _TEXELS
    course, up = np.divmod(v * courses, 1)
    block, along = np.divmod(u * across + course / 2, 1)
    shade = rng.uniform(0.6, 1, (courses, across))[course.astype(int), block.astype(int) % across]
    joints = np.where((up < 0.1) | (along < 0.05), 0.45, 1)
    return shade * joints * (0.9 + 0.1 * tiling_noise(rng, _TEXELS, 1))


def _grey(name: str, light: Floats) -> Image:
    grey = to_srgb(light.clip(0, 1))
    return packed_image(name, np.dstack([grey, grey, grey, np.ones_like(grey)]))


def _worn(name: str, colour: Vec3, pattern: Image, metres: float) -> Material:
    """A colour under a pattern that repeats every so many metres, and darker near the water."""
    made = paint(name, colour, 0.85, Specular_IOR_Level=0.1)
    tree = made.node_tree
    own = node(tree, "ShaderNodeTexCoord").outputs["Object"]
    place = _out(tree, "VectorMath", {0: own, "Scale": 1 / metres}, operation="SCALE")
    shade = _out(tree, "TexImage", {0: place}, image=pattern, projection="BOX")
    height = node(tree, "ShaderNodeSeparateXYZ", {0: _out(tree, "NewGeometry")}).outputs["Z"]
    dry = _ramp(tree, height, [(0.15, (0.03, 0.04, 0.015)), (0.7, colour)])
    worn = _out(tree, "VectorMath", {0: shade, 1: dry}, operation="MULTIPLY")
    tree.links.new(worn, tree.nodes["Principled BSDF"].inputs["Base Color"])
    return made


def _water() -> Material:
    made = paint("Water", (0.2, 0.3, 0.29), 0.03, Metallic=1)
    tree = made.node_tree
    place = _out(tree, "Mapping", {0: _out(tree, "NewGeometry"), "Scale": (0.8, 1.6, 1)})
    ripples = node(tree, "ShaderNodeTexNoise", {0: place, "Scale": 1.3, "Detail": 1}).outputs[1]
    lean = {0: ripples, 1: (0.12, 0.12, 0), 2: (-0.06, -0.06, 1)}
    normal = _out(tree, "VectorMath", lean, operation="MULTIPLY_ADD")
    tree.links.new(normal, tree.nodes["Principled BSDF"].inputs["Normal"])
    return made


def _ramp(tree: NodeTree, value: NodeSocket, stops: Sequence[tuple[float, Vec3]]) -> NodeSocket:
    made = node(tree, "ShaderNodeValToRGB", {0: value})
    elements = made.color_ramp.elements
    elements.remove(elements[1])
    elements[0].position, elements[0].color = stops[0][0], (*stops[0][1], 1)
    for position, colour in stops[1:]:
        elements.new(position).color = (*colour, 1)
    return made.outputs[0]


def _out(
    tree: NodeTree, kind: str, inputs: dict[Any, Any] | None = None, **settings: object
) -> NodeSocket:
    return node(tree, f"ShaderNode{kind}", inputs, **settings).outputs[0]
