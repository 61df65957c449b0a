"""Instance and Release give a file back exactly, whatever happens to the instancer in between."""

from itertools import product

import bpy
import numpy as np
import pytest
import scenes
import snapshots
from duplicates import copies, drawn_vertices, found, instance_all, light, monkey
from mathutils import Matrix

O = bpy.ops.octant  # noqa: E741


def select(*objects):
    bpy.ops.object.select_all(action="DESELECT")
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]


def release_all():
    bpy.ops.object.select_all(action="SELECT")
    assert O.release_instances() == {"FINISHED"}


def rocks(name="Rock", y=20, make=scenes.cube_mesh):
    mesh = make()
    return [
        scenes.add(f"{name}{k}", mesh, (3 * k, y, 0), rotation_euler=(0, k, k)) for k in range(3)
    ]


def custom(obj):
    obj["count"], obj["tint"], obj["raw"] = 3, (0.5, 0.25, 1.0), b"\0\1"
    obj["nested"] = {"list": [{"a": 1}, {"b": True}], "who": scenes.add("Friend")}
    obj.id_properties_ui("tint").update(subtype="COLOR", min=0, max=1, description="Mine")
    obj.property_overridable_library_set('["count"]', True)


def object_material(obj):
    obj.data.materials.append(bpy.data.materials.get("Red") or bpy.data.materials.new("Red"))
    obj.material_slots[0].link = "OBJECT"
    obj.material_slots[0].material = bpy.data.materials.get("Blue") or bpy.data.materials.new(
        "Blue"
    )


def hide_in_second_layer(obj):
    layer = bpy.context.scene.view_layers.get("Other") or bpy.context.scene.view_layers.new("Other")
    layer.update()
    obj.hide_set(True, view_layer=layer)


def turned(mode):
    def edit(obj):
        obj.rotation_mode = mode
        obj.rotation_quaternion, obj.rotation_axis_angle = (0.5, 0.5, 0.5, 0.5), (1, 0, 0, 1)

    return edit


def folded(obj):
    obj.modifiers.new("Bevel", "BEVEL").show_expanded = obj.name.endswith("1")


def setter(path, value):
    def edit(obj):
        owner, _, name = path.rpartition(".")
        setattr(obj.path_resolve(owner) if owner else obj, name, value)

    return edit


EDITS = {
    "read groups": lambda obj: (obj.octant.never_cull, obj.cycles.use_camera_cull),
    "cycles": setter("cycles.use_camera_cull", True),
    "never cull": setter("octant.never_cull", True),
    "custom": custom,
    "quaternion": turned("QUATERNION"),
    "axis angle": turned("AXIS_ANGLE"),
    "ZYX": turned("ZYX"),
    "fake user": setter("use_fake_user", True),
    "unselectable": setter("hide_select", True),
    "line art": setter("lineart.usage", "EXCLUDE"),
    "shadows": setter("display.show_shadows", False),
    "paths": setter("animation_visualization.motion_path.frame_step", 3),
    "light group": setter("lightgroup", "Key"),
    "object material": object_material,
    "folded modifier": folded,
    "second layer": hide_in_second_layer,
    "scene pointer": lambda obj: bpy.context.scene.__setitem__(obj.name, obj),
    "bake cage": lambda obj: setattr(bpy.context.scene.render.bake, "cage_object", obj),
    "shared outside": lambda obj: scenes.add("Keep", obj.data).keyframe_insert("location"),
    "mesh fake user": setter("data.use_fake_user", True),
    "mesh asset": lambda obj: obj.data.asset_mark(),
    "mesh setting": setter("data.remesh_voxel_size", 0.7),
    "mesh selection": lambda obj: setattr(obj.data.vertices[3], "select", False),
    "mesh custom": lambda obj: obj.data.__setitem__("note", 2),
    "group lock": lambda obj: setattr(obj.vertex_groups.new(), "lock_weight", obj.name[-1] == "1"),
    "empty animation": lambda obj: obj.animation_data_create(),
}


@pytest.mark.parametrize("how", ["shared", "identical", "applied"])
def test_the_round_trip_is_exact(scene, tmp_path, how):
    """Each edit goes on one shape's first copy, on a later copy of another, and on all."""
    for number, (edit, edited) in enumerate(product(EDITS.values(), ([0], [1], [0, 1, 2]))):
        mesh = scenes.cube_mesh()
        mesh.vertices[0].co.x -= 1 + number / 10
        made = copies(mesh, how)
        for k, obj in enumerate(made):
            obj.name = f"Shape {number}-{k}"
        for k in edited:
            edit(made[k])
    before = snapshots.of_file()
    O.instance_duplicates(whole_scene=True)
    assert sum("Instances" in obj.name for obj in scene.objects) > 2.5 * len(EDITS)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    release_all()
    assert snapshots.differences(before, snapshots.of_file()) == {}


def test_assets_keep_their_objects(scene):
    for name in "AB":
        home = scenes.collection(name)
        home.asset_mark()
        for obj in rocks(name):
            scene.collection.objects.unlink(obj)
            home.objects.link(obj)
    assert found() == ([], {"Asset": 6})


def test_an_object_that_differs_is_named(scene):
    rocks()[0].lineart.usage = "EXCLUDE"
    assert found() == ([2], {"Settings differ": 1})


def test_object_settings_reach_the_picture(scene, tmp_path):
    light(scene)
    made, lit = rocks(), scenes.collection("Lit", linked=False)
    scenes.material(made[0], Base_Color=(1, 0, 0, 1))
    blue = scenes.material(scenes.cube("Swatch", (0, -9, 0)), Base_Color=(0, 0, 1, 1))
    for obj in made:
        obj.material_slots[0].link = "OBJECT"
        obj.material_slots[0].material = blue
        obj.light_linking.receiver_collection, obj.cycles.use_deform_motion = lit, False
    before = scenes.render(tmp_path)
    instancer = instance_all()
    assert before[..., 2].mean() > 3 * before[..., 0].mean()
    assert scenes.psnr(scenes.render(tmp_path), before) > 50
    assert instancer.light_linking.receiver_collection == lit
    assert not instancer.cycles.use_deform_motion


def apply_transform(instancer):
    instancer.matrix_basis = Matrix.Rotation(1, 4, "Z") @ Matrix.Diagonal((2, 2, 2, 1))
    yield
    bpy.ops.object.transform_apply()


def stretch(instancer):
    instancer.scale = (2, 1, -0.5)
    yield


def apply_stretch(instancer):
    instancer.scale, instancer.rotation_euler.x = (2, 1, -0.5), 0.4
    yield
    bpy.ops.object.transform_apply(location=False, rotation=False)
    bpy.ops.object.transform_apply()


def set_origin(_instancer):
    yield
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")


def duplicate(_instancer):
    bpy.ops.object.duplicate()
    bpy.context.object.location.z, bpy.context.object.rotation_euler.z = 9, 1
    yield


def joined_with(other, active):
    def steps(instancer):
        mine = other(instancer)
        mine.location.z, mine.rotation_euler.y, mine.scale = 7, 0.5, (1.5, 1.5, 1.5)
        instancer.rotation_euler.z = 0.3
        yield
        select(*([mine, instancer] if active == "other" else [instancer, mine]))
        assert bpy.ops.object.join() == {"FINISHED"}

    return steps


def second_instancer(_instancer):
    select(*rocks("Ape", 40, monkey))
    O.instance_duplicates()
    return bpy.context.object


def own_duplicate(_instancer):
    bpy.ops.object.duplicate()
    return bpy.context.object


def ordinary(_instancer):
    return scenes.add("Ape", monkey())


NEXT_STEPS = {
    "apply": apply_transform,
    "stretch": stretch,
    "apply a stretch": apply_stretch,
    "set origin": set_origin,
    "duplicate": duplicate,
    "join another": joined_with(second_instancer, "own"),
    "join its duplicate": joined_with(own_duplicate, "own"),
    "join a mesh": joined_with(ordinary, "own"),
    "join into a mesh": joined_with(ordinary, "other"),
}


@pytest.mark.parametrize(
    ("step", "parented"),
    [*((step, False) for step in NEXT_STEPS), ("apply a stretch", True), ("join another", True)],
)
def test_an_instancer_survives_the_next_step(scene, tmp_path, step, parented):
    parent = (
        scenes.add("Parent", location=(1, 2, 3), rotation_euler=(0, 0, 1)) if parented else None
    )
    for obj in rocks():
        obj.parent = parent
    steps = NEXT_STEPS[step](instance_all())
    next(steps)
    shown = drawn_vertices()
    next(steps, None)
    np.testing.assert_allclose(drawn_vertices(), shown, atol=1e-4)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    release_all()
    np.testing.assert_allclose(drawn_vertices(), shown, atol=1e-4)
    assert {"Rock0", "Rock1", "Rock2"} <= set(bpy.context.scene.objects.keys())
    assert not bpy.data.texts and not any(obj.modifiers for obj in bpy.data.objects)


def test_a_join_is_whole_after_redo(scene):
    rocks()
    select(instance_all(), second_instancer(None))
    shown = drawn_vertices()
    bpy.ops.ed.undo_push(message="Start")
    bpy.ops.object.join("EXEC_DEFAULT", True)
    for step in (bpy.ops.ed.undo, bpy.ops.ed.redo):
        step()
        np.testing.assert_allclose(drawn_vertices(), shown, atol=1e-4)


def test_an_applied_instancer_needs_no_octant(scene, tmp_path):
    rocks()
    instance_all().scale = (2, 1, 3)
    code = """
        bpy.ops.object.transform_apply()
        shown = bpy.context.evaluated_depsgraph_get().object_instances
        result = [each.matrix_world.determinant() for each in shown if each.is_instance]
    """
    volumes = scenes.in_new_process(code, scenes.save(tmp_path / "a.blend"))
    np.testing.assert_allclose(volumes, [6, 6, 6], rtol=1e-5)


@pytest.mark.parametrize("kind", ["empty", "mesh"])
def test_applying_a_parents_transform_moves_nothing(scene, kind):
    parent = scenes.add("Parent", monkey() if kind == "mesh" else None, scale=(2, 2, 2))
    rocks()[0].parent = parent
    instancer, shown = instance_all(), drawn_vertices()
    select(parent)
    bpy.ops.object.transform_apply()
    select(instancer)
    O.release_instances()
    np.testing.assert_allclose(drawn_vertices(), shown, atol=1e-4)


def test_a_copied_scene_gets_its_own_objects(scene):
    parent, made = scenes.add("Parent"), rocks()
    made[0].parent = parent
    scenes.collection("Props").objects.link(made[1])
    scene.collection.objects.unlink(made[1])
    instance_all()
    bpy.ops.scene.new(type="FULL_COPY")
    copy, names = bpy.context.scene, set(scene.objects.keys())
    release_all()
    assert copy != scene and set(scene.objects.keys()) == names and len(copy.objects) == 4
    assert copy.collection.children[0].objects.keys() == ["Rock1"]
    assert copy.objects["Rock0"].parent.users_scene == (copy,)
    bpy.context.window.scene = scene
    release_all()
    assert len(scene.objects) == len(copy.objects) == 4 and len(parent.children) == 1


def test_objects_follow_their_instancer_to_another_collection(scene):
    scenes.collection("Props").objects.link(rocks()[1])
    instancer, elsewhere = instance_all(), scenes.collection("Elsewhere")
    for home in instancer.users_collection:
        home.objects.unlink(instancer)
    elsewhere.objects.link(instancer)
    release_all()
    assert len(elsewhere.objects) == 3 and not bpy.data.collections["Props"].objects


def test_edit_mode_cannot_select_the_anchors(scene):
    rocks()
    instancer = instance_all()
    instancer.scale = (2, 2, 2)
    bpy.ops.object.transform_apply()
    instancer.data.vertices[1].select = False
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.delete()
    bpy.ops.object.mode_set(mode="OBJECT")
    O.release_instances()
    assert [(obj.name, round(obj.scale.x, 4)) for obj in scene.objects] == [("Rock1", 2)]


def sculpt(obj):
    select(obj)
    obj.modifiers.new("Sculpt", "MULTIRES")
    bpy.ops.object.multires_subdivide(modifier="Sculpt")


def skin(obj):
    obj.modifiers.new("Skin", "SKIN")
    obj.data.skin_vertices[0].data[0].radius[0] = obj.location.x + 1


def pin(obj):
    obj.data.remesh_voxel_size = obj.location.x + 1


def freestyle(obj):
    select(obj)
    obj.data.edges[int(obj.location.x)].select = True
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_mode(type="EDGE")
    bpy.ops.mesh.mark_freestyle_edge()
    bpy.ops.mesh.select_all(action="DESELECT")
    bpy.ops.object.mode_set(mode="OBJECT")


@pytest.mark.parametrize("edit", [sculpt, skin, pin, freestyle])
def test_link_meshes_keeps_what_no_attribute_holds(scene, edit):
    for obj in rocks():
        obj.data = obj.data.copy()
        for items in (obj.data.vertices, obj.data.edges, obj.data.polygons):
            items.foreach_set("select", [False] * len(items))
        edit(obj)
    O.instance_duplicates(whole_scene=True, link_only=True)
    assert len({obj.data for obj in scene.objects}) == 3


@pytest.mark.parametrize("how", ["nodes", "override"])
def test_a_material_from_elsewhere_that_tells_objects_apart(scene, how):
    material = bpy.data.materials.new("Random")
    objects = rocks()
    material.use_nodes = True
    nodes = material.node_tree.nodes
    colour = nodes.new("ShaderNodeObjectInfo").outputs["Color"]
    material.node_tree.links.new(colour, nodes["Principled BSDF"].inputs[0])
    if how == "override":
        bpy.context.view_layer.material_override = material
    else:
        tree = bpy.data.node_groups.new("Paint", "GeometryNodeTree")
        tree.nodes.new("GeometryNodeSetMaterial").inputs["Material"].default_value = material
        for obj in objects:
            obj.modifiers.new("Paint", "NODES").node_group = tree
    assert found() == ([], {"Material": 3})


def test_a_separated_part_survives_apply_transform(scene):
    rocks(make=monkey)
    instancer = instance_all()
    instancer.rotation_euler, instancer.scale = (0.3, 0, 0.5), (2, 2, 2)
    bpy.ops.object.transform_apply()
    before = drawn_vertices()
    instancer.data.vertices.foreach_set("select", np.arange(7) == 1)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.separate()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert len(scene.objects) == 2 and drawn_vertices() == pytest.approx(before, abs=1e-3)
    for obj in scene.objects:
        obj.rotation_euler.y = 1
    before = drawn_vertices()
    bpy.ops.object.transform_apply()
    assert drawn_vertices() == pytest.approx(before, abs=1e-3)
    release_all()
    assert len(scene.objects) == 3 and drawn_vertices() == pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize("how", ["keys", "parent", "constraint"])
def test_released_objects_still_move_as_their_instancer_did(scene, how):
    rocks(make=monkey)
    instancer = mover = instance_all()
    if how == "parent":
        mover = instancer.parent = scenes.add("Truck")
    elif how == "constraint":
        mover = instancer.constraints.new("COPY_LOCATION").target = scenes.add("Truck")
    scenes.animate(mover, "location", {1: (1, 0, 0), 9: (0, 5, 2)})
    instancer.visible_shadow = False
    scene.frame_set(9)
    before = drawn_vertices()
    scene.frame_set(1)
    release_all()
    scene.frame_set(9)
    assert drawn_vertices() == pytest.approx(before, abs=1e-4)
    assert not any(scene.objects[f"Rock{k}"].visible_shadow for k in range(3))


def test_instances_with_object_materials_follow_a_shared_mesh(scene):
    *objects, other = rocks()
    for obj in objects:
        object_material(obj)
    mesh = other.data
    select(*objects)
    O.instance_duplicates()
    mesh.transform(Matrix.Scale(2, 4))
    mesh.update()
    before = drawn_vertices()
    (source,) = (obj for obj in bpy.data.objects if "octant_source" in obj)
    assert source.data.materials[0].name == "Blue"
    release_all()
    assert drawn_vertices() == pytest.approx(before, abs=1e-4)


def test_a_bake_that_hides_an_instancer_leaves_no_trace_in_its_release(scene):
    scenes.camera()
    scene.frame_end, scene.octant.keep_distance, mesh = 2, 0, scenes.cube_mesh()
    for number in range(3):
        scenes.add(f"Rock{number}", mesh, (3 * number, -90, 0))
    scenes.pan(scene.camera, 2, 180)
    bpy.ops.octant.instance_duplicates(whole_scene=True)
    bpy.ops.octant.bake()
    instancer = bpy.data.objects["Rock Instances"]
    instancer.hide_viewport = False
    instancer.select_set(True)
    assert instancer.hide_render
    bpy.ops.octant.release_instances()
    assert len(scene.objects) == 4 and not any(obj.hide_render for obj in scene.objects)
