"""A file as a studio has it: libraries, overrides, assets, two scenes and two view layers."""

import math

import bpy
import scans
import scenes


def props(prefix, home, count, start=0.0, mesh=None):
    """Around the camera, every second one deforming, which makes Octant disable it."""
    made = []
    for k in range(count):
        angle = start + k * math.tau / count
        place = (30 * -math.sin(angle), 30 * math.cos(angle), k % 3)
        made.append(scenes.add(f"{prefix}{k}", mesh or scenes.cube_mesh(), place, home))
        if k % 2 and not mesh:
            made[-1].modifiers.new("Wave", "WAVE")
    return made


def from_library(path, collections):
    """Move the collections to a library, and link them back."""
    names = [each.name for each in collections]
    members = {obj for each in collections for obj in each.all_objects}
    children = {child for each in collections for child in each.children_recursive}
    bpy.data.libraries.write(str(path), set(collections))
    bpy.data.batch_remove([*members, *children, *collections])
    bpy.data.batch_remove([mesh for mesh in bpy.data.meshes if not mesh.users])
    with bpy.data.libraries.load(str(path), link=True) as (_, linked):
        linked.collections = names
    for each in linked.collections:
        bpy.context.scene.collection.children.link(each)
    return linked.collections


def override(collection, editable=False):
    scene = bpy.context.scene
    made = collection.override_hierarchy_create(
        scene, bpy.context.view_layer, do_fully_editable=editable
    )
    scene.collection.children.unlink(collection)
    return made


def detailed(prefix, home, folder):
    """In view of the camera: a subdivided cube, and a textured dense mesh."""
    scenes.cube(f"{prefix} Ball", (-9, 60, 0), collection=home).modifiers.new("Round", "SUBSURF")
    image = scans.picture(folder / f"{prefix}.png", 256)
    scans.wear(scenes.add(f"{prefix} Scan", scans.mesh(256), (-15, 60, 0), home), image)
    image.pack()


def build(folder, detail=False):
    scene = bpy.context.scene
    scene.name, scene.frame_end, scene.octant.keep_distance = "Shot", 12, 0
    scenes.set_up_render(scene, size=(8, 8), samples=1)
    sets = [scenes.collection(name) for name in ("Linked", "System", "Editable")]
    for number, home in enumerate(sets):
        props(home.name[0], home, 4, 0.2 * number)
    for home in (sets[0], sets[2], scene.collection) if detail else ():
        detailed(home.name.split()[0], home, folder)
    scenes.add("Rock0", scenes.cube_mesh(), (0, -40, 0), sets[0])  # a local one has its name too
    _, system, editable = from_library(folder / "library.blend", sets)
    override(system)
    override(editable, editable=True)

    scenes.pan(scenes.camera(), 12, 120)
    scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"))
    rig, local, other = (
        scenes.add("Rig", location=(0, 0, 1)),
        *map(scenes.collection, ("Set", "Rocks")),
    )
    props("Prop", local, 6, 0.1)
    rocks = props("Rock", other, 5, 0.5, scenes.cube_mesh())
    for rock, mode in zip(rocks, ("XYZ", "QUATERNION", "AXIS_ANGLE", "ZXY"), strict=False):
        rock.rotation_euler, rock.rotation_mode = (0.3, 0.2, 0.1), mode
    rocks[1].parent = rig
    for crate in props("Crate", local, 3, 0.9, scenes.cube_mesh()):
        crate.data = crate.data.copy()
        crate.data.vertices[0].co.x, crate.parent = -2, rig
        crate["weight"] = len(bpy.data.meshes)
    kit = scenes.collection("Kit")
    props("Chair", kit, 3, 1.3, scenes.cube_mesh())
    kit.asset_mark()
    scene.view_layers.new("Second").layer_collection.children["Rocks"].exclude = True

    second = bpy.data.scenes.new("Other")
    second.frame_end = 12
    scenes.set_up_render(second, size=(8, 8), samples=1)
    second.camera = scenes.add("Back", bpy.data.cameras.new("Back"), collection=second.collection)
    second.camera.rotation_euler = (math.pi / 2, 0, math.pi)
    second.collection.objects.link(bpy.data.objects["Prop3"])
    props("Extra", second.collection, 4, 0.7)
    bpy.data.batch_remove([mesh for mesh in bpy.data.meshes if not mesh.users])
    return scenes.save(folder / "awkward.blend")
