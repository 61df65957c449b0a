import math

import bpy
import numpy as np
import pytest
import scenes
from duplicates import copies, drawn_vertices, found, instance_all, light, monkey
from mathutils import Matrix

import octant
from octant.addon.app.cli import parser
from octant.addon.features.instancing import finding, merging, releasing, report
from octant.addon.geometry import instancer_nodes
from octant.core.progress import finish


def plain(value):
    if hasattr(value, "to_dict") or isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    return value.to_list() if hasattr(value, "to_list") else getattr(value, "name", value)


def described():
    bpy.context.view_layer.update()
    return {
        obj.name: [
            np.round(obj.matrix_world, 4).tolist(),
            [obj.location[:], obj.rotation_mode, obj.rotation_quaternion[:], obj.delta_scale[:]],
            [obj.color[:], obj.pass_index, obj.lock_scale[:], obj.show_name, obj.hide_select],
            [plain(obj.parent), plain(obj.data), sorted(c.name for c in obj.users_collection)],
            [plain(dict(obj.items())), [(m.name, m.type) for m in obj.modifiers]],
            [(slot.link, plain(slot.material)) for slot in obj.material_slots],
        ]
        for obj in bpy.data.objects
    } | {"collections": [list(c.keys()) for c in bpy.data.collections]}


def test_shared_identical_and_applied_copies_are_one_group(scene):
    mesh = monkey()
    for k, how in enumerate(["shared", "identical", "applied"]):
        copies(mesh, how, first=3 * k)
    before = drawn_vertices()
    assert found() == ([9], {})
    assert report.last(scene).meshes_saved == 6
    instance_all()
    assert len(scene.objects) == 1 and len(bpy.data.meshes) == 2
    np.testing.assert_allclose(drawn_vertices(), before, atol=1e-4)


def object_slot(obj):
    obj.material_slots[0].link = "OBJECT"
    obj.material_slots[0].material = bpy.data.materials.new("Own")


DIFFERENCES = {
    "vertex": lambda obj: setattr(obj.data.vertices[7].co, "x", 0.9),
    "uv": lambda obj: setattr(obj.data.uv_layers[0].uv[5].vector, "x", 0.123),
    "attribute": lambda obj: setattr(obj.data.attributes["wear"].data[3], "value", 1),
    "smoothing": lambda obj: obj.data.shade_smooth(),
    "winding": lambda obj: obj.data.flip_normals(),
    "material": lambda obj: obj.data.materials.__setitem__(0, bpy.data.materials.new("Other")),
    "object slot": object_slot,
    "modifier": lambda obj: setattr(obj.modifiers[0], "width", 0.2),
    "weights": lambda obj: obj.vertex_groups[0].add([2], 0.5, "REPLACE"),
    "shadows": lambda obj: setattr(obj, "visible_shadow", False),
    "unrendered collection": lambda obj: (
        bpy.context.scene.collection.objects.unlink(obj),
        scenes.collection("Guides").objects.link(obj),
        setattr(bpy.data.collections["Guides"], "hide_render", True),
    ),
}


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_any_real_difference_keeps_a_copy_apart(scene, difference):
    mesh = monkey()
    mesh.attributes.new("wear", "FLOAT", "FACE")
    mesh.materials.append(bpy.data.materials.new("Shared"))
    objects = copies(mesh, "identical")
    for obj in objects:
        obj.modifiers.new("Bevel", "BEVEL")
        obj.vertex_groups.new().add([1], 1, "REPLACE")
    objects[1].data.vertices[0].select = False
    assert found()[0] == [3]
    DIFFERENCES[difference](objects[0])
    assert found()[0] == [2]


def textured(obj, node_type, output=0):
    obj.data = obj.data.copy()
    tree = scenes.material(obj).node_tree
    tree.links.new(
        tree.nodes.new(node_type).outputs[output], tree.nodes["Principled BSDF"].inputs[0]
    )


OBSTACLES = [
    ("Animated", lambda obj: scenes.animate(obj, "location", {1: (0, 0, 0)})),
    ("Animated", lambda obj: obj.constraints.new("LIMIT_SCALE")),
    (
        "Animated",
        lambda obj: setattr(obj, "parent", scenes.add("Rig")) or obj.parent.driver_add("scale"),
    ),
    ("Has children", lambda obj: scenes.add("Child", parent=obj)),
    (
        "Used by others",
        lambda obj: setattr(scenes.add("Aim").constraints.new("TRACK_TO"), "target", obj),
    ),
    (
        "Used by others",
        lambda obj: setattr(scenes.cube("Cut").modifiers.new("", "BOOLEAN"), "object", obj),
    ),
    ("Hidden", lambda obj: obj.hide_set(True)),
    ("Modifier", lambda obj: obj.modifiers.new("Wave", "WAVE")),
]


@pytest.mark.parametrize(("reason", "obstruct"), OBSTACLES)
def test_unsafe_objects_stay_with_their_reason(scene, reason, obstruct):
    obstruct(copies(monkey())[0])
    assert found() == ([2], {reason: 1})
    instance_all()
    assert "Thing 0" in scene.objects and "Thing 1" not in scene.objects


def test_linked_objects_stay(scene, tmp_path):
    objects = copies(monkey())
    bpy.data.libraries.write(str(tmp_path / "library.blend"), set(objects))
    bpy.data.batch_remove(objects)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (there, here):
        here.objects = there.objects
    for obj in here.objects:
        scene.collection.objects.link(obj)
    assert found() == ([], {"Linked": 3})


@pytest.mark.parametrize(
    ("node_type", "output", "how", "stays"),
    [
        ("ShaderNodeObjectInfo", "Random", "shared", True),
        ("ShaderNodeTexCoord", "Object", "applied", True),
        ("ShaderNodeTexNoise", 0, "applied", True),
        ("ShaderNodeTexNoise", 0, "identical", False),
        ("ShaderNodeTexCoord", "UV", "applied", False),
    ],
)
def test_a_material_that_would_change_stays(scene, node_type, output, how, stays):
    model = scenes.add("Model", monkey())
    textured(model, node_type, output)
    copies(model.data, how)
    bpy.data.objects.remove(model)
    assert found() == (([], {"Material": 3}) if stays else ([3], {}))


@pytest.mark.parametrize("engine", ["CYCLES", scenes.EEVEE])
def test_the_picture_is_the_same(scene, tmp_path, engine):
    light(scene)
    scene.render.engine = engine
    model = scenes.add("Model", monkey(), (0, 20, -4))
    textured(model, "ShaderNodeTexCoord", "UV")
    sheared, mirrored, _ = copies(model.data)
    sheared.parent, sheared.matrix_parent_inverse = (
        scenes.add("Shear"),
        Matrix.Shear("XZ", 4, (0.05, 0.1)),
    )
    mirrored.scale.x *= -1
    copies(model.data, "applied", 2, first=3)
    own = bpy.data.materials.new("Own")
    for x in (-3, 3):
        cube = scenes.cube("Round", (x, 20, 4))
        cube.modifiers.new("Smooth", "SUBSURF").render_levels = 3
        cube.data.materials.append(None)
        cube.material_slots[0].link = "OBJECT"
        cube.material_slots[0].material = own
    before = scenes.render(tmp_path)
    instance_all()
    assert sum(obj.type == "MESH" for obj in scene.objects) == 2
    assert scenes.psnr(scenes.render(tmp_path), before) > 50 and before.mean() > 0.02


def test_materials_can_read_colour_and_variation(scene, tmp_path):
    light(scene)
    mesh = scenes.cube_mesh()
    objects = [
        scenes.add("Box", mesh, (x, 12, 0), color=c)
        for x, c in ((-2, (1, 0, 0, 1)), (2, (0, 0, 1, 1)))
    ]
    tree = scenes.material(objects[0]).node_tree
    instance_all()
    reader = tree.nodes.new("ShaderNodeAttribute")
    reader.attribute_type, reader.attribute_name = "INSTANCER", instancer_nodes.COLOUR
    tree.links.new(reader.outputs[0], tree.nodes["Material Output"].inputs[0])
    np.testing.assert_allclose(
        scenes.render(tmp_path)[32, [26, 70]], [[1, 0, 0], [0, 0, 1]], atol=0.01
    )
    reader.attribute_name = instancer_nodes.VARIATION
    left, right = scenes.render(tmp_path)[32, [26, 70], 0]
    assert left != right and min(left, right) > 0


@pytest.fixture
def varied(scene):
    mesh = monkey()
    objects = [
        obj
        for k, how in enumerate(["shared", "identical", "applied"])
        for obj in copies(mesh, how, 2, 2 * k)
    ]
    for k, obj in enumerate(objects):
        obj.color, obj.pass_index = (k / 8, 0, 1, 1), k
    a, b, c, d, e, _ = objects
    a["notes"], a["level"], a["nested"] = "mine", 0.5, {"list": [1, 2], "who": scenes.add("Friend")}
    a.id_properties_ui("level").update(min=0, max=2, description="How much")
    b.parent = c.parent = scenes.add("Parent", location=(1, 2, 3), scale=(1, 2, 1))
    b.matrix_parent_inverse = Matrix.Translation((0, 1, 0))
    c.rotation_mode, d.delta_scale, d.lock_scale, e.show_name = (
        "QUATERNION",
        (1, -2, 1),
        (True, False, True),
        True,
    )
    scenes.collection("Props").objects.link(d)
    scenes.collection("Rocks").objects.link(e)
    scene.collection.objects.unlink(e)
    return objects


def test_release_gives_everything_back_after_reopening(scene, varied, tmp_path):
    before, vertices = described(), drawn_vertices()
    instance_all()
    assert len(bpy.context.selected_objects) == 1
    bpy.data.collections["Rocks"].name = "Renamed"
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    bpy.ops.octant.release_instances()
    bpy.data.collections["Renamed"].name = "Rocks"
    assert described() == before and len(bpy.data.meshes) == 5
    np.testing.assert_allclose(drawn_vertices(), vertices, atol=1e-4)
    assert (
        bpy.data.objects["Thing 0"].id_properties_ui("level").as_dict()["description"] == "How much"
    )


def test_both_undo(scene, varied):
    before = described()
    bpy.ops.ed.undo_push(message="Start")
    instance_all()
    instanced = sorted(bpy.data.objects.keys())
    bpy.ops.octant.release_instances("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert sorted(bpy.data.objects.keys()) == instanced
    bpy.ops.ed.undo()
    assert described() == before


def test_objects_come_back_where_their_instances_are(scene):
    parent = scenes.add("Parent", location=(0, 0, 5))
    for obj in copies(monkey(), "applied"):
        obj.parent = parent
    instancer = instance_all()
    parent.rotation_euler.z, instancer.location.x = 1, 4
    instancer.data.vertices[1].co.z += 9
    shown = drawn_vertices()
    bpy.ops.octant.release_instances()
    np.testing.assert_allclose(drawn_vertices(), shown, atol=1e-3)
    assert len(parent.children) == 3


def test_cancelling_leaves_things_as_they_were(scene, varied):
    before, meshes = described(), len(bpy.data.meshes)
    job = merging.instance(finish(finding.find(varied)).groups)
    next(job)
    job.close()
    assert (described(), len(bpy.data.meshes), len(bpy.data.node_groups)) == (before, meshes, 0)
    instancer, names = instance_all(), set(bpy.data.objects.keys())
    job = releasing.release([instancer])
    next(job)
    job.close()
    assert set(bpy.data.objects.keys()) == names


def test_an_appended_instancer_shows_each_object_once(scene, tmp_path):
    copies(monkey())
    name, shown = instance_all().name, drawn_vertices()
    path = scenes.save(tmp_path / "a.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=f"{path}/Object/", filename=name)
    np.testing.assert_allclose(drawn_vertices(), shown, atol=1e-5)
    bpy.ops.octant.release_instances()
    assert sorted(bpy.data.objects.keys()) == ["Thing 0", "Thing 1", "Thing 2"]


def test_linking_only_shares_identical_meshes(scene):
    mesh = monkey()
    objects = copies(mesh, "identical") + copies(mesh, "applied", 1, first=3)
    scenes.animate(objects[0], "scale", {1: (2, 2, 2)})
    bpy.data.meshes.remove(mesh)
    bpy.ops.octant.instance_duplicates(whole_scene=True, link_only=True)
    assert len(scene.objects) == 4 and sorted(mesh.users for mesh in bpy.data.meshes) == [1, 3]


def test_live_culling_hides_nothing_from_it(scene):
    scenes.camera()
    mesh = scenes.cube_mesh()
    scenes.ring(40, lambda name, place: scenes.add(name, mesh, place))
    state, scene.octant.cull_viewport = scenes.user_state(), True
    bpy.ops.octant.instance_duplicates(whole_scene=True)
    stats = octant.stats(scene)
    assert len(scene.objects) == 2 and stats.instances_shown + stats.instances_culled == 40
    bpy.ops.octant.release_instances()
    bpy.ops.octant.restore()
    assert scenes.user_state() == state


@pytest.mark.parametrize("name", ["race_track.blend", "areas.glb"])
def test_real_scenes_from_the_command_line(scene, samples, tmp_path, name):
    if name.endswith(".glb"):
        bpy.ops.import_scene.gltf(filepath=str(samples / "scenes" / name))
        light(scene)
        scene.camera.location, scene.camera.rotation_euler.x = (20, -110, 70), math.radians(55)
    else:
        bpy.ops.wm.open_mainfile(filepath=str(samples / "scenes" / name))
    scenes.set_up_render(scene := bpy.context.scene, size=(160, 90), samples=4)
    scene.render.resolution_percentage, count = 100, len(scene.objects)
    before, state = scenes.render(tmp_path), described()
    source = scenes.save(tmp_path / "a.blend")
    assert parser.main(["instance", str(source), "-o", str(tmp_path / "b.blend")]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "b.blend"))
    assert len(bpy.context.scene.objects) < count
    assert scenes.psnr(scenes.render(tmp_path), before) > 40 and before.std() > 0.02
    bpy.ops.octant.release_instances()
    assert described() == state
