"""What generated shots are built from: shapes, materials and the set that holds them."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Image, Material, Node, NodeTree, Object
from mathutils import Vector

from ....core.arrays import Floats

Vec3 = Sequence[float]
FRAMES = 48
BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


# Meshes


class Shape:
    """Quads gathered for one mesh, each with a material slot."""

    def __init__(self) -> None:
        self.points: list[Vec3] = []
        self.faces: list[Sequence[int]] = []
        self.slots: list[int] = []

    def add(self, points: Iterable[Vec3], faces: Iterable[Sequence[int]], slot: int = 0) -> Shape:
        first = len(self.points)
        self.points.extend(points)
        for face in faces:
            self.faces.append([first + index for index in face])
            self.slots.append(slot)
        return self

    def box(self, low: Vec3, high: Vec3, slot: int = 0) -> Shape:
        xs, ys, zs = (sorted(pair) for pair in zip(low, high, strict=True))
        return self.add([(x, y, z) for x in xs for y in ys for z in zs], BOX_FACES, slot)

    def sheet(self, rows: Sequence[Sequence[Vec3]], slot: int = 0, closed: bool = False) -> Shape:
        """Joins rows of points with quads; `closed` also joins the two ends of each row."""
        n = len(rows[0])
        faces = [
            (j * n + i, j * n + (i + 1) % n, (j + 1) * n + (i + 1) % n, (j + 1) * n + i)
            for j in range(len(rows) - 1)
            for i in range(n if closed else n - 1)
        ]
        return self.add([point for row in rows for point in row], faces, slot)

    def lathe(self, profile: Sequence[tuple[float, float]], sides: int = 8, slot: int = 0) -> Shape:
        """Turns (radius, height) pairs about Z."""
        angles = [math.tau * i / sides for i in range(sides)]
        rows = [[(r * math.cos(a), r * math.sin(a), z) for a in angles] for r, z in profile]
        return self.sheet(rows, slot, closed=True)


def lump(radius: float, height: float, rng: random.Random, rings: int = 6) -> Shape:
    """An uneven ovoid of 8 * `rings` quads, standing on the origin: a rock, a bush, a vase."""
    profile = []
    for ring in range(rings + 1):
        angle = math.pi * ring / rings
        width = max(math.sin(angle), 0.01) * rng.uniform(0.8, 1.2)
        profile.append((radius * width, height * (1 - math.cos(angle)) / 2))
    return Shape().lathe(profile)


# Nodes and materials


def node(
    tree: NodeTree, kind: str, inputs: dict[Any, Any] | None = None, **settings: object
) -> Node:
    """Adds a node. An input given a socket is linked to it; any other value is its default."""
    made = tree.nodes.new(kind)
    for key, value in settings.items():
        setattr(made, key, value)
    for key, value in (inputs or {}).items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, made.inputs[key])
        else:
            made.inputs[key].default_value = value
    return made


def shader_tree(owner: Material | bpy.types.World) -> NodeTree:
    if owner.node_tree is None:  # Before Blender 5.0 it must be asked for.
        owner.use_nodes = True
    return owner.node_tree


def material(name: str, colour: Vec3, roughness: float = 0.7, **inputs: object) -> Material:
    """A Principled material; `inputs` names further sockets, with underscores for spaces."""
    made = bpy.data.materials.new(name)
    sockets = shader_tree(made).nodes["Principled BSDF"].inputs
    sockets["Base Color"].default_value = (*colour, 1)
    sockets["Roughness"].default_value = roughness
    for key, value in inputs.items():
        sockets[key.replace("_", " ")].default_value = value
    return made


def paint(name: str, colour: Vec3, roughness: float = 0.7, **inputs: object) -> Material:
    """A material that has its colour in the Solid viewport too."""
    made = material(name, colour, roughness, **inputs)
    made.diffuse_color = (*colour, 1)
    return made


def packed_image(name: str, rgba: Floats) -> Image:
    image = bpy.data.images.new(name, rgba.shape[1], rgba.shape[0], alpha=True)
    image.pixels.foreach_set(rgba.astype(np.float32).ravel())
    image.pack()
    return image


class Set:
    """The scene under construction, with its random numbers."""

    def __init__(self, seed: int) -> None:
        self.scene = bpy.context.scene
        self.rng = random.Random(seed)
        self.bumps = bpy.data.textures.new("Bumps", "CLOUDS")

    def collection(self, name: str, parent: Collection | None = None) -> Collection:
        made = bpy.data.collections.new(name)
        (parent or self.scene.collection).children.link(made)
        return made

    def mesh(
        self,
        name: str,
        shape: Shape,
        materials: Sequence[Material],
        into: Collection,
        at: Vec3 = (0, 0, 0),
        turn: float = 0,
        levels: int = 0,
        displace: float = 0,
        simple: bool = False,
    ) -> Object:
        """Adds an object with a mesh of its own, subdivided `levels` times in renders."""
        data = bpy.data.meshes.new(name)
        data.from_pydata(shape.points, [], shape.faces)
        data.polygons.foreach_set("material_index", shape.slots)
        data.polygons.foreach_set("use_smooth", [levels > 0 and not simple] * len(shape.faces))
        for each in materials:
            data.materials.append(each)
        made = bpy.data.objects.new(name, data)
        made.location, made.rotation_euler.z = at, turn
        into.objects.link(made)
        if levels:
            subdivision = made.modifiers.new("Subdivision", "SUBSURF")
            subdivision.levels, subdivision.render_levels = 1, levels
            subdivision.boundary_smooth = "PRESERVE_CORNERS"  # So that terrain tiles meet.
            subdivision.subdivision_type = "SIMPLE" if simple else "CATMULL_CLARK"
        if displace:
            bumps = made.modifiers.new("Displace", "DISPLACE")
            bumps.texture, bumps.strength = self.bumps, displace
        return made

    def light(self, name: str, kind: str, energy: float, at: Vec3, into: Collection) -> Object:
        made = bpy.data.objects.new(name, bpy.data.lights.new(name, kind))
        made.data.energy, made.location = energy, at
        into.objects.link(made)
        return made

    def camera(self, lens: float, start: tuple[Vec3, Vec3], end: tuple[Vec3, Vec3]) -> None:
        """A camera that moves from one (position, target) to another over the shot."""
        made = bpy.data.objects.new("Shot Camera", bpy.data.cameras.new("Shot Camera"))
        made.data.lens, made.data.clip_end = lens, 5000
        self.collection("Cameras").objects.link(made)
        self.scene.camera = made
        for frame, (position, target) in ((1, start), (FRAMES, end)):
            aim = (Vector(target) - Vector(position)).to_track_quat("-Z", "Y")
            made.location, made.rotation_euler = position, aim.to_euler("XYZ", made.rotation_euler)
            made.keyframe_insert("location", frame=frame)
            made.keyframe_insert("rotation_euler", frame=frame)
