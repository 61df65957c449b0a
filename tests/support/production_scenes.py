"""Seeded Blender scenes that are shaped like production shots, for judging culling.

    python production_scenes.py office -o office.blend --seed 0 --scale 1.0

office  24 rooms off a corridor, seen from inside one: many lamps, screens, chrome and glass.
street  a city grid from eye level: heavy occlusion, sky and sun, traffic, motion blur.
forest  geometry-nodes scatters, collection instances, alpha leaves and a lake that reflects.
vista   a high camera that sees nearly everything, most of it small, all of it subdivided.

Each is 48 frames of Cycles at 320x180, 16 samples, without denoising. Geometry dominates the cost:
props are unique meshes under Subdivision and Displace. `scale` multiplies how many there are.
It reads no files, and Octant need not be registered.
"""

from __future__ import annotations

import argparse
import math
import random
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Collection, Material, NodeTree, Object
from mathutils import Matrix, Vector, noise
from set_building import Set, terrain

from octant.addon.app.demo.set_building import (
    FRAMES,
    Shape,
    Vec3,
    lump,
    material,
    node,
    packed_image,
)

# Office


def wall_with_opening(shape: Shape, y: float, across: Vec3, up: Vec3) -> None:
    """A room's 6 m wall along X, with a hole spanning `across` and `up`."""
    (left, right), (bottom, top) = across, up
    for x0, x1, z0, z1 in ((-3, left, 0, 3), (right, 3, 0, 3), (left, right, 0, bottom),
                           (left, right, top, 3)):  # fmt: skip
        if z1 > z0:
            shape.box((x0, y - 0.05, z0), (x1, y + 0.05, z1))


def chair(rng: random.Random) -> Shape:
    seat, back = rng.uniform(0.42, 0.5), rng.uniform(1.0, 1.2)
    shape = Shape().box((-0.32, -0.32, seat - 0.08), (0.32, 0.32, seat + 0.08))
    shape.box((-0.3, 0.2, seat), (0.3, 0.34, back))
    return shape.lathe([(0.3, 0), (0.04, 0.06), (0.03, seat)], sides=6, slot=1)


def build_office(stage: Set) -> None:
    rng = stage.rng
    plaster, carpet = (
        material("Plaster", (0.75, 0.73, 0.7)),
        stage.textured("Carpet", (0.2, 0.22, 0.3)),
    )
    wood, leaves = stage.textured("Oak", (0.45, 0.27, 0.12)), material("Plant", (0.06, 0.25, 0.05))
    chrome = material("Chrome", (0.9, 0.9, 0.9), 0.03, Metallic=1)
    glass = material("Glass", (1, 1, 1), 0, Transmission_Weight=1)
    glow = material("Screen", (0, 0, 0), Emission_Color=(0.3, 0.6, 1, 1), Emission_Strength=4)
    stage.sky(0.3, sun=0)

    shell = stage.collection("Building")
    for name, low, high, finish in (
        ("Floor", (-36.1, -7.3, -0.2), (36.1, 7.3, 0), carpet),
        ("Ceiling", (-36.1, -7.3, 3), (36.1, 7.3, 3.2), plaster),
        ("West Wall", (-36.2, -7.3, 0), (-36, 7.3, 3), plaster),
        ("East Wall", (36, -7.3, 0), (36.2, 7.3, 3), plaster),
        ("Car Park", (-200, -200, -4.2), (200, 200, -4), material("Tarmac", (0.15, 0.15, 0.15))),
    ):
        stage.mesh(name, Shape().box(low, high), [finish], shell)
    for i in range(6):
        stage.light(f"Corridor Lamp {i}", "AREA", 40, (12 * i - 30, 0, 2.95), shell).data.size = 0.6

    rooms = stage.collection("Rooms")
    for number in range(24):
        # Each room is laid out with its door at y = -3 and its window at y = 3, then placed.
        label, north = f"Room {number:02}", number < 12
        turn, centre = (
            (0 if north else math.pi),
            (6 * (number % 12) - 33, 4.2 if north else -4.2, 0),
        )
        place = Matrix.Translation(centre) @ Matrix.Rotation(turn, 4, "Z")
        room = stage.collection(label, rooms)
        cloth = stage.textured(
            f"{label} Cloth", [rng.uniform(0.05, 0.6) for _ in range(3)], tiling=2
        )

        def put(name, shape, finishes, at=(0, 0, 0), spin=0.0, into=room, pose=place, **detail):
            spin += pose.to_euler().z
            stage.mesh(
                f"{into.name} {name}", shape, finishes, into, pose @ Vector(at), spin, **detail
            )

        walls = Shape().box((-3, -2.95, 0), (-2.95, 2.95, 3)).box((2.95, -2.95, 0), (3, 2.95, 3))
        wall_with_opening(walls, -3, (1.2, 2.2), (0, 2.1))
        wall_with_opening(walls, 3, (-2, 2), (0.9, 2.5))
        put("Walls", walls, [plaster])
        put(
            "Door",
            Shape().box((-1, 0, 0), (0, 0.04, 2.1)),
            [wood],
            (2.2, -2.94, 0),
            -rng.uniform(0.9, 1.5),
        )
        stage.light(f"{label} Lamp", "AREA", 70, place @ Vector((0, 0, 2.95)), room).data.size = 1.2

        desk = Shape().box((-0.5, -1.2, 0.7), (0.5, 1.2, 0.75))
        desk.box((-0.45, -1.15, 0), (0.45, -1.1, 0.7)).box((-0.45, 1.1, 0), (0.45, 1.15, 0.7))
        put("Desk", desk, [wood], (1, 0.6, 0), levels=3, displace=0.002, simple=True)
        screen = Shape().box((0, -0.35, 0), (0.03, 0.35, 0.42))
        put("Screen", screen, [glow if number % 4 == 0 else plaster], (1.3, 0.6, 0.8))
        put("Chrome Ornament", lump(0.16, 0.32, rng), [chrome], (0.8, -0.2, 0.75), levels=4)
        put("Glass Vase", lump(0.1, 0.35, rng), [glass], (0.8, 1.4, 0.75), levels=4)
        put("Plant", lump(0.4, 1.5, rng), [leaves], (2.4, 2.4, 0), levels=4, displace=0.25)
        for i in range(stage.count(4)):
            at = (0 if i % 2 else 2.1, 1.2 - 1.2 * (i // 2 % 2) + rng.uniform(-0.2, 0.2), 0)
            spin = rng.uniform(-0.5, 0.5) + (1.57 if i % 2 else -1.57)
            put(f"Chair {i}", chair(rng), [cloth, chrome], at, spin, levels=4, displace=0.006)
        for i in range(stage.count(4)):
            at = (-2.5, rng.uniform(-2.4, 2.4), 0) if i % 2 else (rng.uniform(-2, 0.6), -2.5, 0)
            put(f"Beanbag {i}", lump(0.42, 0.55, rng), [cloth], at, levels=4, displace=0.04)

    # In room 04, looking along the building and panning from the window to the door.
    stage.camera(22, ((-11.2, 4.6, 1.5), (-6, 6, 1.1)), ((-10.9, 4.2, 1.5), (-6, 2.2, 1.1)))


# Street


def building(rng: random.Random, half: float, storeys: int) -> Shape:
    """A block with a cornice on each storey and piers on each side; slot 1 is its windows."""
    top = 3.5 * storeys
    shape = Shape().box((-half + 0.3, -half + 0.3, 0), (half - 0.3, half - 0.3, top - 0.1), slot=1)
    for storey in range(1, storeys + 1):
        shape.box((-half, -half, 3.5 * storey - rng.uniform(1.2, 1.6)), (half, half, 3.5 * storey))
    steps = [(half - 0.6) * k for k in (-1, -0.33, 0.33, 1)]
    for x in steps:
        for y in steps:
            if max(abs(x), abs(y)) > half / 2:
                shape.box((x - 0.7, y - 0.7, 0), (x + 0.7, y + 0.7, top + 0.4))
    return shape


def car(rng: random.Random) -> Shape:
    """A car along Y, with slots for paint, windows and tyres."""
    half = rng.uniform(2.1, 2.5)
    sections = [(-1, 0.02), (-1, 0.85), (-0.8, 1), (0.8, 1), (1, 0.85), (1, 0.02)]
    outline = [(-1, -0.4), (-1, 0.4), (0, 0.45), (1, 0.4), (1, -0.4), (0, -0.4)]
    rows = [[(x * s, y * half, 0.65 + z * s) for x, z in outline] for y, s in sections]
    shape = Shape().sheet(rows, closed=True).box((-1, -1.6, 0.6), (1, 1.2, 1.65), slot=1)
    for x in (-0.85, 0.85):
        for y in (-1.4, 1.4):
            shape.box((x - 0.15, y - 0.42, -0.06), (x + 0.15, y + 0.42, 0.76), slot=2)
    return shape


def build_street(stage: Set) -> None:
    rng = stage.rng
    stone = [
        stage.textured(
            f"Masonry {i}", (rng.uniform(0.3, 0.6), rng.uniform(0.25, 0.35), 0.2), 1024, 0.2
        )
        for i in range(6)
    ]
    window = material("Shop Window", (0.35, 0.42, 0.48), 0.03, Metallic=0.8)
    paints = [
        material(
            f"Car Paint {i}",
            [rng.uniform(0.02, 0.7) for _ in range(3)],
            0.2,
            Metallic=0.6,
            Coat_Weight=1,
        )
        for i in range(6)
    ]
    tyre, green = material("Tyre", (0.02, 0.02, 0.02)), material("Hedge", (0.05, 0.2, 0.04))
    paving = stage.textured("Paving", (0.4, 0.4, 0.38))
    stage.sky(0.12, sun=3, elevation=48, heading=25)
    stage.scene.render.use_motion_blur = True

    ground, blocks = stage.collection("Ground"), stage.collection("Blocks")
    road = Shape().box((-400, -400, -0.2), (400, 400, 0))
    stage.mesh("Road", road, [stage.textured("Asphalt", (0.08, 0.08, 0.08))], ground)
    pitch = 40  # Streets run along every multiple of this, in X and in Y.
    for column in range(-4, 4):
        for row in range(-3, 7):
            x, y, label = (
                (column + 0.5) * pitch,
                (row + 0.5) * pitch,
                f"Block {column + 4}-{row + 3}",
            )
            block = stage.collection(label, blocks)
            kerb = Shape().box((-15, -15, 0), (15, 15, 0.15))
            stage.mesh(f"{label} Pavement", kerb, [paving], block, (x, y, 0))
            shape, finishes = building(rng, 12, rng.randint(4, 10)), [rng.choice(stone), window]
            stage.mesh(
                f"{label} Building", shape, finishes, block, (x, y, 0), 0, 3, 0.04, simple=True
            )
            for i in range(stage.count(3)):
                at = (x + rng.choice((-13.8, 13.8)), y + rng.uniform(-13, 13), 0.1)
                stage.mesh(
                    f"{label} Shrub {i}", lump(0.8, 2.4, rng, 4), [green], block, at, 0, 4, 0.4
                )

    parked, traffic = stage.collection("Parked Cars"), stage.collection("Traffic")
    for i in range(stage.count(110)):
        # A tenth of them are on the camera's street; every second one drives.
        street, side = (0 if i % 10 < 1 or i < 8 else rng.randint(-4, 4)), rng.choice((-1, 1))
        y = rng.uniform(8, 90) if street == 0 else rng.uniform(-110, 270)
        at = (street * pitch + side * (1.7 if i % 2 else 3.9), y, 0)
        name, into = (f"Moving Car {i:03}", traffic) if i % 2 else (f"Parked Car {i:03}", parked)
        made = stage.mesh(name, car(rng), [rng.choice(paints), window, tyre], into, at, levels=3)
        if i % 2:
            made.keyframe_insert("location", frame=-10)
            made.location.y += side * rng.uniform(15, 30)
            made.keyframe_insert("location", frame=FRAMES + 10)

    stage.camera(28, ((0, -8, 1.7), (0, 60, 6)), ((0, -3, 1.7), (14, 60, 6)))


# Forest


def forest_height(x: float, y: float) -> float:
    """Rolling ground, with a basin for the lake around (0, 30)."""
    basin = 6 * math.exp(-((x / 30) ** 2 + ((y - 30) / 24) ** 2))
    return 2.6 + 2 * noise.noise((x / 45, y / 45, 0.5)) + math.hypot(x, y) / 25 - basin


def leaf_material() -> Material:
    """Leaf cards, cut out by an image's alpha."""
    u, v = np.meshgrid(*[np.linspace(-1, 1, 128)] * 2)
    rgba = np.ones((128, 128, 4)) * (0.25, 0.45, 0.12, 1)
    rgba[..., 3] = np.abs(u) < 0.8 * (1 - v * v)
    made = material("Leaf", (0.1, 0.3, 0.05), 0.6)
    texture = node(made.node_tree, "ShaderNodeTexImage", image=packed_image("Leaf", rgba))
    for source, target in (("Color", "Base Color"), ("Alpha", "Alpha")):
        made.node_tree.links.new(
            texture.outputs[source], made.node_tree.nodes["Principled BSDF"].inputs[target]
        )
    return made


def tree_asset(stage: Set, name: str, bark: Material, leaf: Material, into: Collection) -> Object:
    """A trunk with a crown of 1,500 leaf cards, as one mesh."""
    rng, height = stage.rng, stage.rng.uniform(7, 11)
    shape = Shape().lathe([(0.3 - 0.028 * i, height * i / 10 - 0.5) for i in range(11)])
    for _ in range(1500):
        up = rng.uniform(0.3, 1)
        reach, angle = 3.6 * (1.1 - up) * math.sqrt(rng.random()), rng.uniform(0, math.tau)
        centre = Vector((reach * math.cos(angle), reach * math.sin(angle), up * height))
        u = Vector([rng.gauss(0, 1) for _ in range(3)]).normalized() * 0.2
        v = u.orthogonal().normalized() * 0.3
        shape.add(
            [centre - u - v, centre + u - v, centre + u + v, centre - u + v], [(0, 1, 2, 3)], 1
        )
    made = stage.mesh(name, shape, [bark, leaf], into)
    made.data.uv_layers.new().uv.foreach_set("vector", [0, 0, 1, 0, 1, 1, 0, 1] * len(shape.faces))
    return made


def scatter_nodes(
    name: str, assets: Collection, density: float, seed: int, clearing: float
) -> NodeTree:
    """Scatters `assets` above the waterline, and further than `clearing` from the origin."""
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")

    def out(kind: str, inputs: dict | None = None, socket: int | str = 0, **settings: object):
        return node(tree, kind, inputs, **settings).outputs[socket]

    points = out(
        "GeometryNodeDistributePointsOnFaces",
        {"Mesh": out("NodeGroupInput"), "Density": density, "Seed": seed},
    )
    position = out("GeometryNodeInputPosition")
    dry = out(
        "ShaderNodeMath",
        {0: out("ShaderNodeSeparateXYZ", {0: position}, "Z"), 1: 0.2},
        operation="GREATER_THAN",
    )
    distance = out("ShaderNodeVectorMath", {0: position}, "Value", operation="LENGTH")
    clear = out("ShaderNodeMath", {0: distance, 1: clearing}, operation="GREATER_THAN")
    chance = out("ShaderNodeTexWhiteNoise", {"Vector": position})
    inputs = {
        "Points": points,
        "Selection": out("ShaderNodeMath", {0: dry, 1: clear}, operation="MULTIPLY"),
        "Instance": out(
            "GeometryNodeCollectionInfo",
            {"Collection": assets, "Separate Children": True, "Reset Children": True},
        ),
        "Pick Instance": True,
        "Rotation": out(
            "ShaderNodeCombineXYZ",
            {"Z": out("ShaderNodeMath", {0: chance, 1: 100}, operation="MULTIPLY")},
        ),
        "Scale": out("ShaderNodeMath", {0: chance, 1: 0.7}, operation="ADD"),
    }
    node(tree, "NodeGroupOutput", {0: out("GeometryNodeInstanceOnPoints", inputs)})
    return tree


def build_forest(stage: Set) -> None:
    rng = stage.rng
    soil, bark = (
        stage.textured("Soil", (0.13, 0.12, 0.05), 1024),
        stage.textured("Bark", (0.15, 0.09, 0.05)),
    )
    granite, blade = (
        stage.textured("Granite", (0.35, 0.34, 0.32)),
        material("Grass", (0.15, 0.3, 0.04)),
    )
    leaf = leaf_material()
    stage.sky(0.15, sun=3, elevation=30, heading=50)

    # The assets live in a collection that is excluded from the view layer, as is usual.
    assets = stage.collection("Assets")
    trees, grasses, outcrop = (
        stage.collection(name, assets) for name in ("Trees", "Grasses", "Outcrop")
    )
    for i in range(6):
        tree_asset(stage, f"Tree {i}", bark, leaf, trees)
    for i in range(3):
        tuft = Shape()
        for _ in range(30):
            x, y, lean = (rng.uniform(-0.3, 0.3) for _ in range(3))
            edges = [(x + lean * t * t, 0.015 * (1.1 - t), 0.4 * t) for t in (0, 0.5, 1)]
            tuft.sheet([[(at - half, y, z), (at + half, y, z)] for at, half, z in edges])
        stage.mesh(f"Tuft {i}", tuft, [blade], grasses)
        stage.mesh(
            f"Outcrop Stone {i}",
            lump(1, 1 + i / 2, rng),
            [granite],
            outcrop,
            (i - 1, i % 2, -0.3),
            0,
            4,
            0.2,
        )
    bpy.context.view_layer.layer_collection.children["Assets"].exclude = True

    land, scatters = stage.collection("Terrain"), stage.collection("Scatters")
    for column in range(6):
        for row in range(6):
            x, y = 50 * column - 150, 50 * row - 150
            stage.mesh(
                f"Terrain {column}-{row}",
                terrain(x, y, 50, 16, forest_height),
                [soil],
                land,
                (x, y, 0),
                0,
                3,
                0.1,
            )
    water = material("Water", (0.01, 0.03, 0.03), 0.02, IOR=1.33, Specular_IOR_Level=1)
    stage.mesh("Lake", Shape().sheet([[(-45, y, 0), (45, y, 0)] for y in (-5, 70)]), [water], land)
    emitter = Shape().sheet(
        [[(x, y, forest_height(x, y)) for x in range(-150, 151, 3)] for y in range(-150, 151, 3)]
    )
    for name, source, density, clearing in (
        ("Tree Scatter", trees, 0.03, 16),
        ("Grass Scatter", grasses, 4, 0),
    ):
        nodes = scatter_nodes(name, source, density * stage.scale, rng.randrange(9999), clearing)
        stage.mesh(name, emitter, [], scatters).modifiers.new("Scatter", "NODES").node_group = nodes

    def on_ground(sink: float = 0) -> Vec3:
        while True:
            x, y = rng.gauss(0, 55), rng.gauss(0, 55)
            if 8 < math.hypot(x, y) < 145:
                return x, y, forest_height(x, y) - sink

    boulders, outcrops, stumps = (
        stage.collection(name) for name in ("Boulders", "Outcrops", "Stumps")
    )
    for i in range(stage.count(90)):
        shape = lump(rng.uniform(0.6, 1.8), rng.uniform(1, 2.5), rng)
        stage.mesh(f"Boulder {i:03}", shape, [granite], boulders, on_ground(0.4), 0, 4, 0.25)
    for i in range(stage.count(150)):
        made = bpy.data.objects.new(f"Outcrop {i:03}", None)
        made.instance_type, made.instance_collection = "COLLECTION", outcrop
        made.location, made.rotation_euler.z = on_ground(), rng.uniform(0, math.tau)
        outcrops.objects.link(made)
    for i in range(stage.count(200)):  # Hand-placed full copies, as Shift+D leaves them.
        shape = Shape().lathe([(0.6, -0.2), (0.35, 0.2), (0.3, 0.7), (0.3, 0.75), (0.01, 0.75)])
        stage.mesh(
            f"Stump {i:03}", shape, [bark], stumps, on_ground(), rng.uniform(0, math.tau), 3, 0.05
        )

    eye = forest_height(0, 0) + 1.8
    stage.camera(28, ((0, 0, eye), (-8, 50, 2)), ((2, 2, eye), (14, 50, 2)))


# Vista


def vista_height(x: float, y: float) -> float:
    return 45 * noise.noise((x / 260, y / 260, 1.5)) + 8 * noise.noise((x / 60, y / 60, 4.5))


def build_vista(stage: Set) -> None:
    rng = stage.rng
    meadow, rock = (
        stage.textured("Meadow", (0.16, 0.22, 0.07), 1024, 0.01),
        stage.textured("Rock", (0.4, 0.37, 0.33)),
    )
    foliage, roof = material("Foliage", (0.03, 0.12, 0.03)), material("Roof", (0.5, 0.12, 0.06))
    limewash = material("Limewash", (0.8, 0.77, 0.7))
    stage.sky(0.1, sun=3.5, elevation=28, heading=70)

    land = stage.collection("Terrain")
    for column in range(6):
        for row in range(6):
            x, y = 250 * column - 750, 250 * row
            stage.mesh(
                f"Terrain {column}-{row}",
                terrain(x, y, 250, 12, vista_height),
                [meadow],
                land,
                (x, y, 0),
                0,
                3,
                0.3,
            )

    def in_valley() -> Vec3:
        """A spot in a wedge a little wider than the camera's view."""
        y = rng.uniform(60, 1450)
        x = rng.uniform(-1, 1) * min(740, 0.68 * (y + 120))
        return x, y, vista_height(x, y) - 0.5

    woods, crags, village = (stage.collection(name) for name in ("Woods", "Crags", "Village"))
    for i in range(stage.count(300)):
        shape = lump(rng.uniform(3, 6), rng.uniform(9, 18), rng, 3)
        stage.mesh(f"Tree {i:03}", shape, [foliage], woods, in_valley(), 0, 4, 1.2)
    for i in range(stage.count(110)):
        shape = lump(rng.uniform(1, 5), rng.uniform(1.5, 5), rng, 3)
        stage.mesh(f"Crag {i:03}", shape, [rock], crags, in_valley(), 0, 4, 0.6)
    for i in range(stage.count(100)):
        half, eaves = rng.uniform(4, 7), rng.uniform(4, 7)
        shape = Shape().box((-half, -4, -2), (half, 4, eaves))
        shape.sheet(
            [
                [(-half, y, z), (half, y, z)]
                for y, z in ((-4.6, eaves), (0, eaves + 3), (4.6, eaves))
            ],
            1,
        )
        stage.mesh(
            f"House {i:03}",
            shape,
            [limewash, roof],
            village,
            in_valley(),
            rng.uniform(0, 3),
            5,
            0.1,
            True,
        )

    stage.camera(28, ((-15, -120, 170), (0, 450, 0)), ((15, -105, 165), (0, 450, 0)))


SCENES: dict[str, Callable[[Set], None]] = {
    "office": build_office,
    "street": build_street,
    "forest": build_forest,
    "vista": build_vista,
}


def build(name: str, seed: int = 0, scale: float = 1.0) -> bpy.types.Scene:
    """Empties the open file and builds the scene called `name`, left on frame 1."""
    if name not in SCENES:
        raise ValueError(f"No scene is called {name!r}; choose from {', '.join(SCENES)}.")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    stage = Set(seed, scale)
    scene = stage.scene
    scene.name, scene.frame_start, scene.frame_end = name, 1, FRAMES
    render = scene.render
    render.engine = "CYCLES"
    render.resolution_x, render.resolution_y, render.resolution_percentage = 320, 180, 100
    render.use_motion_blur = False
    render.dither_intensity = 0  # So that two pictures can be compared.
    scene.cycles.samples, scene.cycles.seed = 16, seed
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    SCENES[name](stage)
    scene.frame_set(1)
    return scene


def main() -> None:
    parser = argparse.ArgumentParser(description="Builds a production-like scene and saves it.")
    parser.add_argument("name", choices=SCENES)
    parser.add_argument("-o", "--output", type=Path, help="NAME.blend by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of props")
    options = parser.parse_args()
    build(options.name, options.seed, options.scale)
    path = (options.output or Path(f"{options.name}.blend")).resolve()
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True)


if __name__ == "__main__":
    main()
