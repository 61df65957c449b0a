"""One shot with all that Octant does. Run as a script, it writes the stored-format sample."""

import math
import sys
import tempfile
from pathlib import Path

import checkout  # noqa: F401 (makes the checkout importable)

# isort: split
import bpy
import captures
import cities
import detailed
import matched_shots
import numpy as np
import reference_render
import scans
import scatters
import scenes
import splat_tilesets
import tile_scenes
from PIL import Image

import octant
from octant.addon.app.optimizing import record
from octant.addon.base import preferences, stamps
from octant.addon.base.feature import announce
from octant.addon.features.splats.importing import add_object
from octant.addon.geometry.splats import controls, storage
from octant.core.optimizing.search import Setup
from octant.core.progress import finish
from octant.core.splats.loading import Quality, load
from octant.core.splats.synthetic import knot

FRAMES, CUT = 6, 4
SAMPLE = Path(__file__).parents[1] / "data/format-8.blend"


def build(folder, props=2000, trees=500, splats=2000, levels=4):
    """Saved as shot.blend in `folder`, beside its tiles and its texture."""
    scene, rng = bpy.context.scene, np.random.default_rng(9)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    scenes.set_up_render(scene, size=(128, 72), samples=8)
    scene.frame_end, scene.cycles.transparent_max_bounces = FRAMES, 256
    sun = scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0.7, 0, 1))
    sun.data.energy = 3

    crate = scenes.cube("Crate", (0, 0, 9))
    Image.fromarray(rng.integers(256, size=(4, 4, 3), dtype="u1")).save(folder / "crate.png")
    tree = scenes.material(crate).node_tree
    texture, place = (tree.nodes.new(f"ShaderNode{kind}") for kind in ("TexImage", "TexCoord"))
    texture.image = bpy.data.images.load("//crate.png")
    tree.links.new(place.outputs["Generated"], texture.inputs[0])
    tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    for number, spot in enumerate(rng.uniform(-450, 450, (props - 1, 2))):
        scenes.add(f"Crate {number}", crate.data, (*spot, 4), scale=(3, 3, 4))

    bpy.ops.mesh.primitive_cone_add(vertices=6, radius1=3, depth=14, location=(12, 0, 7))
    first = bpy.context.object
    first.name = "Tree"
    scenes.material(first, Base_Color=(0.05, 0.3, 0.05, 1))
    for number, spot in enumerate(rng.uniform(-300, 300, (trees - 1, 2))):
        scenes.add(f"Tree {number}", first.data, (*spot, 7)).select_set(True)
    bpy.ops.octant.instance_duplicates()

    for name, quality, spot in (("Statue", "BALANCED", (0, 0)), ("Arch", "COMPACT", (-60, 40))):
        capture = add_object(name, finish(load(knot(splats), Quality(quality), lod=True)), "Y")
        capture.location, capture.scale = (*spot, 50), (6, 6, 6)
    announce()

    wide = tile_scenes.look((40, -170, 90), (0, 0, 35))
    scenes.animate(wide, "location", {1: (40, -170, 90), FRAMES: (-20, -90, 75)})
    close = scenes.camera("Close", (-190, 30, 70), turn=-80)
    close.data.lens, close.data.clip_end = 28, 3000
    scenes.animate(close, "rotation_euler", {CUT: (1.3, 0, -1.2), FRAMES: (1.3, 0, -math.pi / 2)})
    for frame, camera in ((1, wide), (CUT, close)):
        scene.timeline_markers.new(camera.name, frame=frame).camera = camera
    scene.frame_set(1)

    cities.city(folder / "city", levels, place=(48.86, 2.29))
    tile_scenes.stream("//city/tileset.json", refine_error=6, collapse_error=4).select_set(False)
    scene.octant.cull_viewport = scene.octant.cull_render = True
    bpy.ops.wm.save_mainfile()
    return scene


def differences(folder, frames=range(1, FRAMES + 1)):
    """The PSNR of each frame rendered as farm*.png against the same frame as live*.png."""
    pairs = [
        [scenes.read_picture(folder / f"{n}{f:04}.png") for n in ("live", "farm")] for f in frames
    ]
    assert all(live.std() > 0.1 for live, _ in pairs)
    return [scenes.psnr(*pair) for pair in pairs]


def add_yard():
    """A collection instance: one member is never needed, one at times, and one is random."""
    yard = scenes.collection("Yard", linked=False)
    for name, spot in (("Far", (0, -9000, 0)), ("Near", (40, -150, 85)), ("Well", (0, 0, 30))):
        scenes.add(name, scenes.cube_mesh(), spot, yard)
    tree = scenes.material(yard.objects["Well"]).node_tree
    random = tree.nodes.new("ShaderNodeObjectInfo").outputs["Random"]
    tree.links.new(random, tree.nodes["Principled BSDF"].inputs["Base Color"])
    scenes.add("Yard", instance_type="COLLECTION", instance_collection=yard)


def add_linked_set(folder):
    """A collection instance with a member that no frame needs, and an override."""
    town, tower = (scenes.collection(name, linked=False) for name in ("Town", "Tower"))
    for name, spot, home in (("Hall", (50, 0, 45), town), ("Barn", (0, -9000, 0), town)):
        scenes.cube(name, spot, collection=home, scale=(8, 8, 8))
    scenes.cube("Spire", collection=tower, scale=(3, 3, 12))
    bpy.data.libraries.write(library := str(folder / "set.blend"), {town, tower})
    bpy.data.batch_remove([town, tower, *town.objects, *tower.objects])
    with bpy.data.libraries.load(library, link=True, relative=True) as (_, wanted):
        wanted.collections = ["Town", "Tower"]
    scenes.add("Town", instance_type="COLLECTION", instance_collection=wanted.collections[0])
    scenes.overridden(wanted.collections[1]).objects[0].location = 0, -50, 66


def add_garden(folder):
    """A levelled, cleaned and cropped capture, on which the spire throws its shadow."""
    ops = bpy.ops.octant
    ops.import_splats(filepath=str(matched_shots.garden(folder / "Garden.ply", 20, 200)))
    garden = bpy.context.object
    ops.level_splats()
    ops.select_splats_sphere(location=(2, -2, 0), radius=1)
    ops.delete_splats()
    ops.add_crop(sphere=True)
    garden.location, garden.scale = (0, -45, 52), (8, 8, 8)
    ops.match_viewport()
    garden.octant.receive_shadows = True


def add_detail(folder):
    """One of each thing that Prepare reduces."""
    detailed.subdivided("Ball", (20, -110, 70), scale=(2, 2, 2))
    detailed.cable("Cable", (10, -60, 60))
    scans.wear(detailed.scan("Scan", (15, -100, 65), 4100), scans.picture(folder / "scan.jpg", 256))
    bpy.data.images["scan.jpg"].filepath = "//scan.jpg"
    pebble = bpy.data.objects.new("Pebble", scans.mesh(600))
    scatters.scatter([(x, 0, 20) for x in range(0, 30, 5)], "Pebbles", pebble)
    preferences.current().detail_folder = str(folder / "cache")
    bpy.context.scene.octant.reduce_detail = True


def add_match():
    bpy.context.scene.view_settings.view_transform = "AgX"
    bpy.ops.octant.match_viewport(colours="EXACT")
    bpy.context.view_layer.objects.active = statue = bpy.data.objects["Statue"]
    statue.octant.receive_shadows = True
    bpy.ops.octant.make_proxy(resolution=32, triangles=200)


def add_edits(folder):
    """A capture with hidden and deleted splats, crops and a look, and a sequence."""
    ops = bpy.ops.octant
    values = captures.columns(40, 1) | {"x": np.arange(40, dtype="f4")}
    ops.import_splats(filepath=str(captures.write_ply(folder / "Edited.ply", values)), up_axis="Z")
    for x, remove in ((0, ops.delete_splats), (39, ops.hide_splats)):
        ops.select_splats_inside(
            mesh=(box := scenes.cube("Box", (x, 0, 0), scale=(4.5, 9, 9))).name
        )
        remove(), bpy.data.objects.remove(box)
    ops.add_crop()
    ops.add_mesh_crop(mesh=scenes.cube("Hole", (20, 0, 0), scale=(1.5, 9, 9)).name)
    controls.CROPS[1].inverted.set(modifier := bpy.context.object.modifiers[0], True)
    controls.SATURATION.set(modifier, 0.0)
    (take := folder / "Take").mkdir()
    for number in (1, 2):
        captures.write_ply(take / f"{number}.ply", captures.columns(10 * number, 1))
    ops.import_sequence(filepath=str(take))


def add_splat_tiles(folder):
    """A tileset of splats, whose finer tiles only the first camera needs."""
    path = captures.write_ply(folder / "bush.ply", captures.columns(40))
    splat_tilesets.write(folder / "Bush", reference_render.read_ply(path), levels=1, error=10)
    tile_scenes.stream("//Bush/tileset.json").location = 35, -150, 82
    bpy.ops.octant.update_tiles()
    controls.SATURATION.set(storage.modifier_of(bpy.data.objects["Bush Splats"]), 0.5)


def write_sample(folder):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    build(folder, props=12, trees=6, splats=60, levels=2)
    lossless = finish(load(knot(20), Quality.LOSSLESS))
    add_object("Exact", lossless, "Z").octant.pixel_error = 2.5
    add_yard()
    add_detail(folder)
    add_edits(folder)
    add_splat_tiles(folder)
    add_match()
    record.apply(bpy.context.scene, Setup(True, True, 0.3, ("Statue",)))
    for _ in range(2):  # more can be hidden once the tiles are frozen
        bpy.ops.octant.prepare()
    for area in (area for screen in bpy.data.screens for area in screen.areas):
        for space in area.spaces:
            if space.type == "FILE_BROWSER" and space.params:
                space.params.directory = b"//"  # it names the home folder
    bpy.data.objects["Take"][stamps.SEQUENCE]["absolute"] = ""
    for name in ("crate.png", "scan.jpg"):
        for packed in bpy.data.images[name].packed_files:
            packed.filepath = f"//{name}"
    bpy.ops.wm.save_as_mainfile(
        filepath=str(SAMPLE), compress=True, copy=True, relative_remap=False
    )
    octant.unregister()


if __name__ == "__main__":
    if bpy.app.version >= (5, 0):
        sys.exit("Write it with bpy 4.5, so that every supported version opens it.")
    with tempfile.TemporaryDirectory() as scratch:
        write_sample(Path(scratch))
