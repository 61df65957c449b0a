"""A finished shot that uses everything: a capture in a garden on a hill, before mountains."""

import math

import bpy
import landscapes
import matched_shots
import numpy as np
import scans
import scenes
import tile_scenes
from mathutils import Matrix, Vector
from plyfile import PlyData, PlyElement
from production_scenes import scatter_nodes
from set_building import Set, terrain

from octant.addon.app.demo.set_building import Shape, lump, material, node, shader_tree
from octant.addon.base.selection import select_only

FRAMES = 6
BED = 2.1  # the radius of the capture's ground, in metres
PLANTED = "Tufts", "Flowers", "Stones"
CASTER = "Obelisk"
LEVEL = 3.0  # of the hill's top, since `scatter_nodes` plants nothing near zero


def height(x, y):
    return LEVEL - max(math.hypot(x, y) - 9, 0) ** 1.7 / 36


def _around(radius, degrees, up=0.0):
    """A place on the ground. 0 degrees is straight behind the capture, and 90 to its right."""
    x, y = radius * math.sin(math.radians(degrees)), radius * math.cos(math.radians(degrees))
    return x, y, height(x, y) + up


def write_library(path, seed):
    """A ring of columns, half of it behind the camera, and an obelisk."""
    bpy.ops.wm.read_homefile(use_empty=True)
    stage = Set(seed, 1)
    stone = [stage.textured("Limestone", (0.62, 0.52, 0.4), 256, 1.5)]
    ring, radius = stage.collection("Colonnade"), 8.5
    profile = [(0.42, 0), (0.42, 0.2), (0.42, 0.24), (0.3, 0.3), (0.28, 0.4), (0.27, 1.5)]
    profile += [(0.22, 2.9), (0.23, 3), (0.36, 3.1), (0.36, 3.2)]
    for number, degrees in enumerate((-62, -48, -34, -20, 40, 54, 68, 110, 124, 236, 250)):
        x, y, _ = _around(radius, degrees)
        column = Shape().lathe(profile, sides=12)
        stage.mesh(f"Column {number}", column, stone, ring, (x, y, 0), 0, 3, 0.02)
    for number, degrees in enumerate((-55, -41, -27, 47, 61, 117, 243)):
        x, y, _ = _around(radius * math.cos(math.radians(7)), degrees)
        beam = Shape().box((-1.1, -0.36, 0), (1.1, 0.36, 0.36))
        beam.box((-1.15, -0.46, 0.36), (1.15, 0.46, 0.5))
        at = x, y, 3.2 + 0.004 * number
        stage.mesh(f"Beam {number}", beam, stone, ring, at, -math.radians(degrees))
    for number in range(12):  # a store under the hill, as a set has rooms that a shot never sees
        at = number - 6, 0, -4
        stage.mesh(f"Urn {number}", lump(0.4, 1, stage.rng), stone, ring, at, 0, 4)
    obelisk = Shape().lathe([(0.5, 0), (0.5, 0.3), (0.36, 0.3), (0.25, 2.1), (0, 2.45)], sides=4)
    stage.mesh(CASTER, obelisk, stone, stage.collection("Monument"))
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def link_set(library):
    with bpy.data.libraries.load(str(library), link=True, relative=True) as (_, wanted):
        wanted.collections = ["Colonnade", "Monument"]
    colonnade, monument = wanted.collections
    scenes.add(
        "Set", None, (0, 0, LEVEL), instance_type="COLLECTION", instance_collection=colonnade
    )
    scenes.overridden(monument).objects[0].location = _around(2.75, -109)


def add_sky(scene):
    scene.world = bpy.data.worlds.new("Sky")
    tree = shader_tree(scene.world)
    way = node(tree, "ShaderNodeTexCoord").outputs["Generated"]
    up = node(tree, "ShaderNodeSeparateXYZ", {0: way}).outputs["Z"]
    ramp = node(tree, "ShaderNodeValToRGB", {0: up})
    horizon, zenith = ramp.color_ramp.elements
    horizon.color, zenith.color, zenith.position = (0.7, 0.78, 0.85, 1), (0.12, 0.28, 0.65, 1), 0.4
    tree.links.new(ramp.outputs[0], tree.nodes["Background"].inputs["Color"])
    sun = scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0.98, 0, -1.25))
    sun.data.energy, sun.data.color, sun.data.angle = 4, (1, 0.9, 0.74), 0.02


def _tuft(rng, tall):
    tuft = Shape()
    for _ in range(24):
        x, y, lean, sway = (rng.uniform(-0.14, 0.14) for _ in range(4))
        rows = [(x + lean * t * t, y + sway * t, 0.007 * (1.1 - t), t) for t in (0, 0.5, 1)]
        tuft.sheet([[(u - half, v, tall * t), (u + half, v, tall * t)] for u, v, half, t in rows])
    return tuft


def add_meadow(stage):
    """The hill, with three culled scatters."""
    rng, land = stage.rng, stage.collection("Land")
    soil = stage.textured("Soil", (0.08, 0.1, 0.03), 1024)
    stage.mesh("Hill", terrain(-40, -40, 80, 40, height), [soil], land, (-40, -40, 0), 0, 3)
    assets = stage.collection("Assets")
    grasses, flowers, pebbles = (stage.collection(name, assets) for name in PLANTED)
    pebble = scenes.add("Pebble", scans.mesh(3000), collection=pebbles)
    pebble.data.transform(Matrix.Diagonal((0.09, 0.07, 0.06, 1)))
    pebble.data.materials.append(material("Pebble", (0.35, 0.33, 0.3)))
    greens = [material("Grass", (red, 0.24, 0.035)) for red in (0.1, 0.16, 0.24)]
    for number, green in enumerate(greens):
        stage.mesh(f"Tuft {number}", _tuft(rng, 0.1 + 0.03 * number), [green], grasses)
    for colour in ((0.8, 0.8, 0.75), (0.85, 0.5, 0.03), (0.35, 0.16, 0.65)):
        flower = Shape().lathe([(0.003, 0), (0.003, 0.2)], 3)
        flower.lathe([(0.003, 0.19), (0.026, 0.215), (0.002, 0.23)], slot=1)
        stage.mesh("Flower", flower, [greens[0], material("Petal", colour)], flowers)
    bpy.context.view_layer.layer_collection.children["Assets"].exclude = True
    steps = range(-18, 19)
    emitter = Shape().sheet([[(x, y, height(x, y)) for x in steps] for y in steps])
    clearing, made = math.hypot(BED + 0.35, LEVEL), []
    kinds = ("Grass", grasses, 40), ("Blossom", flowers, 7), ("Pebbles", pebbles, 1.2)
    for name, source, density in kinds:
        nodes = scatter_nodes(name, source, density * stage.scale, rng.randrange(9999), clearing)
        made.append(stage.mesh(name, emitter, [], land))
        made[-1].modifiers.new("Scatter", "NODES").node_group = nodes
    bpy.context.view_layer.update()
    select_only(made)
    bpy.ops.octant.cull_instances()


def add_cypresses(stage):
    """Copies of one tree, made into an instancer."""
    rng, grove = stage.rng, stage.collection("Grove")
    shape = Shape().lathe([(0.1, -0.5), (0.1, 0.4), (0.42, 1), (0.3, 3), (0, 4.6)])
    for _ in range(stage.count(5000)):
        up, angle = rng.random(), rng.uniform(0, math.tau)
        reach = 0.62 * math.sin(math.pi * up**0.6) ** 0.8 * rng.uniform(0.7, 1)
        at = Vector((reach * math.cos(angle), reach * math.sin(angle), 0.4 + 4.5 * up))
        u = Vector((rng.gauss(0, 0.04), rng.gauss(0, 0.04), 0))
        shape.add([at - u, at + u, at + Vector((at.x / 9, at.y / 9, 0.25))], [(0, 1, 2)])
    first = stage.mesh("Cypress", shape, [material("Cypress", (0.04, 0.1, 0.025))], grove)
    trees = [first, *(scenes.add("Cypress", first.data, collection=grove) for _ in range(59))]
    for number, tree in enumerate(trees):  # a gap in the ring leaves the view open
        tree.location = _around(rng.uniform(15, 30), 24 + 312 * number / 59 + rng.uniform(-2, 2))
        tree.rotation_euler.z, tree.scale = rng.uniform(0, 6), [rng.uniform(0.9, 1.4)] * 3
    bpy.context.view_layer.update()
    select_only(trees)
    bpy.ops.octant.instance_duplicates()


def add_stones(stage, folder, seed):
    """A subdivided kerb and shrubs, and dense boulders with large textures."""
    rng, props = stage.rng, stage.collection("Props")
    stone = [stage.textured("Kerb", (0.42, 0.37, 0.3), 1024, 1)]
    for number in range(30):
        block = Shape().box((-0.3, -0.2, -0.2), (0.3, 0.2, rng.uniform(0.2, 0.26)))
        at, turn = _around(BED + 0.06, 12 * number), -math.radians(12 * number)
        stage.mesh(f"Kerb {number}", block, stone, props, at, turn, 5, 0.04)
    leaves = [stage.textured("Box Hedge", (0.05, 0.13, 0.03), 256, 4)]
    for number in range(stage.count(40)):
        at = _around(rng.uniform(10, 36), rng.uniform(0, 360), -0.25)
        stage.mesh(f"Shrub {number}", lump(0.7, 1, rng), leaves, props, at, 0, 4, 0.25)
    spots = (4.4, 62), (5.2, 72), (6, -52), (9, 14), (11, 170), (13, 200)
    for number, spot in enumerate(spots):
        mesh = scans.mesh(max(stage.count(120_000), 4100), 10 * seed + number)
        boulder = scenes.add(f"Boulder {number}", mesh, _around(*spot, 0.1), props)
        boulder.scale = np.multiply((0.7, 0.6, 0.45), rng.uniform(0.7, 1.2))
        image = scans.picture(folder / f"boulder {number}.jpg", 2048, 4)
        image.filepath = bpy.path.relpath(image.filepath)
        scans.wear(boulder, image)


def add_capture(path):
    """Levelled, cleaned and cropped to a round bed. Returns how many floaters went."""
    ops = bpy.ops.octant
    ops.import_splats(filepath=str(path))
    capture = bpy.context.object
    capture.name = "Capture"
    bpy.context.view_layer.update()
    capture.matrix_world = Matrix.Rotation(0.3, 4, (1, 0.5, 0)) @ capture.matrix_world
    ops.level_splats()
    ops.select_floaters()
    capture.data.vertices.foreach_get("select", chosen := np.empty(len(capture.data.vertices), "?"))
    ops.delete_splats()
    ops.add_crop(sphere=True)
    bpy.context.view_layer.update()
    place = Matrix.LocRotScale((0, 0, LEVEL + 0.1), Matrix.Rotation(0.25, 3, "Z"), [BED] * 3)
    capture.matrix_world = place @ capture.matrix_world
    bpy.context.view_layer.update()
    capture.children[0].matrix_world = place @ Matrix.Diagonal((1, 1, 3, 1))
    ops.match_viewport()
    capture.octant.receive_shadows = True
    return int(chosen.sum())


def stand_in(path):
    """A generated capture of PLAYBOT's size, for a machine without the samples."""
    rows = PlyData.read(matched_shots.garden(path, 120, 12_000), mmap=False)["vertex"].data
    for name in "xyz":
        rows[name] /= 3
    for number in range(3):
        rows[f"scale_{number}"] -= math.log(3)
    PlyData([PlyElement.describe(rows, "vertex")]).write(path)
    return path


def with_floaters(source, path, seed=0, count=1000):
    """Copy a PLY, and put that many of its splats into the air as well, five times as large."""
    rows, rng = PlyData.read(source)["vertex"].data, np.random.default_rng(seed)
    extra = rng.choice(rows, count)
    for number, axis in enumerate("xyz"):
        extra[axis] = rng.uniform(rows[axis].min(), rows[axis].max(), count)
        extra[f"scale_{number}"] += math.log(5)
    PlyData([PlyElement.describe(np.append(rows, extra), "vertex")]).write(path)
    return path


def add_camera(scene):
    camera = scenes.camera()
    camera.data.lens, camera.data.clip_end = 28, 20_000
    scenes.animate(camera, "location", {1: (1.5, -5.6, LEVEL + 2.1), FRAMES: (-1, -5, LEVEL + 1.7)})
    camera.constraints.new("TRACK_TO").target = scenes.add("Aim", None, (0, 0, LEVEL + 1.2))


def build(folder, capture, seed=0, scale=1.0):
    """Saved as shot.blend in `folder`, beside its library, textures and tiles."""
    write_library(folder / "set.blend", seed)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    stage = Set(seed, scale)
    scene = stage.scene
    scenes.set_up_render(scene, size=(320, 180), samples=16)
    scene.frame_end, scene.cycles.seed = FRAMES, seed
    add_sky(scene)
    add_camera(scene)
    link_set(folder / "set.blend")
    add_meadow(stage)
    add_cypresses(stage)
    add_stones(stage, folder, seed)
    floaters = add_capture(capture)
    landscapes.mountains(folder / "mountains", seed)
    tile_scenes.stream("//mountains/tileset.json").select_set(False)
    scene.octant.cull_render = scene.octant.reduce_detail = True
    bpy.ops.wm.save_mainfile()
    return floaters
