"""Each object has its origin behind the camera and draws something in front of it."""

import bpy
import numpy as np
import pytest
import scenes
from scenes import AHEAD, BEHIND, add, animate, camera, collection, cube, geometry_nodes, hidden

import octant
from octant.addon.scene.prediction import Predictor
from octant.core import boxes

REACH = (0, 40, 0)


def array(_):
    obj = cube("Subject", BEHIND)
    modifier = obj.modifiers.new("Array", "ARRAY")
    modifier.relative_offset_displace = (0, 20, 0)
    return obj


def curve(_):
    data = bpy.data.curves.new("Curve", "CURVE")
    data.bevel_depth = 28
    data.splines.new("POLY").points.add(1)
    data.splines[0].points[1].co = (1, 0, 0, 1)
    return add("Subject", data, BEHIND)


def text(_):
    data = bpy.data.curves.new("Text", "FONT")
    data.body, data.offset_y = "Octant", 40
    return add("Subject", data, BEHIND)


def armature(_):
    rig = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Bone").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones[0].location = REACH
    obj = cube("Subject", BEHIND)
    obj.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    return obj


def nested_collection_instance(_):
    inner, outer = collection("Inner", linked=False), collection("Outer", linked=False)
    cube("Source", (0, 10, 0), collection=inner)
    inner.instance_offset = (0, -20, 0)
    add("Middle", None, (0, 10, 0), outer, instance_type="COLLECTION", instance_collection=inner)
    return add("Subject", None, BEHIND, instance_type="COLLECTION", instance_collection=outer)


def node_instances(_):
    obj = cube("Subject", BEHIND)
    tree, geometry, output = geometry_nodes(obj)
    scatter = tree.nodes.new("GeometryNodeInstanceOnPoints")
    move = tree.nodes.new("GeometryNodeTranslateInstances")
    move.inputs["Translation"].default_value = REACH
    tree.links.new(geometry, scatter.inputs["Points"])
    tree.links.new(tree.nodes.new("GeometryNodeMeshCube").outputs[0], scatter.inputs["Instance"])
    tree.links.new(scatter.outputs[0], move.inputs[0])
    tree.links.new(move.outputs[0], output)
    return obj


def particles(_):
    obj = cube("Subject", BEHIND)
    obj.modifiers.new("Particles", "PARTICLE_SYSTEM")
    settings = obj.particle_systems[0].settings
    settings.count, settings.frame_end, settings.particle_size = 5, 1, 1
    settings.render_type, settings.use_global_instance = "OBJECT", True
    settings.instance_object = cube(
        "Source", REACH, collection=collection("Unlinked", linked=False)
    )
    return obj


def vertex_instances(_):
    obj = cube("Subject", BEHIND, instance_type="VERTS")
    cube("Child", REACH, parent=obj)
    return obj


def linked(folder, override=False):
    source = cube("Subject", AHEAD)
    bpy.data.libraries.write(str(folder / "library.blend"), {source})
    bpy.data.objects.remove(source)
    with bpy.data.libraries.load(str(folder / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Subject"]
    bpy.context.scene.collection.objects.link(obj := wanted.objects[0])
    return obj.override_create(remap_local_usages=True) if override else obj


def overridden(folder):
    return linked(folder, override=True)


KINDS = [array, curve, text, armature, nested_collection_instance, node_instances, particles]
KINDS += [vertex_instances, linked, overridden]


@pytest.mark.parametrize("make", KINDS)
def test_bounds_cover_what_is_drawn(scene, tmp_path, make):
    cam, subject = camera(), make(tmp_path)
    cam.data.lens = 12
    subject.select_set(False)
    assert "Subject" in scenes.really_in_view()
    scene.octant.cull_viewport = True
    assert "Subject" not in hidden()
    cam.location = (0, 200, 0)
    assert "Subject" in hidden()
    cam.location = (0, 0, 0)
    assert "Subject" not in hidden()


def test_an_instance_follows_its_moving_source(scene):
    camera()
    sources = collection("Sources", linked=False)
    animate(cube("Source", collection=sources), "location", {1: (0, 0, 0), 2: REACH})
    add("Instance", None, BEHIND, instance_type="COLLECTION", instance_collection=sources)
    scene.frame_set(1)
    scene.octant.cull_viewport = True
    assert hidden() == {"Instance"}
    scene.frame_set(2)
    assert hidden() == set()


def test_lights_cameras_empties_and_instanced_lights_are_never_hidden(scene):
    add("Light", bpy.data.lights.new("Light", "POINT"), BEHIND), add("Empty", None, BEHIND)
    lamps = collection("Lamps", linked=False)
    add("Bulb", bpy.data.lights.new("Bulb", "POINT"), collection=lamps)
    add("Lamp", None, BEHIND, instance_type="COLLECTION", instance_collection=lamps)
    camera("Other", BEHIND), camera(), cube("Cube", BEHIND)
    bpy.ops.octant.cull()
    assert hidden() == {"Cube"}


PREDICTED = [
    ("WAVE", {"height": 3, "use_normal": True}),
    ("DISPLACE", {"strength": -4, "mid_level": 0.1}),
    ("SIMPLE_DEFORM", {"deform_method": "TWIST", "angle": 3}),
    ("SIMPLE_DEFORM", {"deform_method": "BEND", "angle": 2, "deform_axis": "Z"}),
    ("SIMPLE_DEFORM", {"deform_method": "BEND", "angle": -0.6, "deform_axis": "X"}),
    ("SOLIDIFY", {"thickness": 2, "offset": 1}),
    ("MIRROR", {"use_axis": (True, False, True)}),
    ("SMOOTH", {"factor": 1}),
    ("BEVEL", {"width": 5}),
]


@pytest.mark.parametrize(("kind", "settings"), PREDICTED)
def test_predicted_bounds_hold_at_every_frame(scene, kind, settings):
    obj = cube("Cube")
    for vertex in obj.data.vertices:
        vertex.co.x += 2
    obj.modifiers.new("Subdivide", "SUBSURF").subdivision_type = "SIMPLE"
    modifier = obj.modifiers.new("Modifier", kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    if kind == "DISPLACE":
        animate(modifier, "strength", {1: 0, 20: -9})
        scene.frame_set(1)
    predicted = boxes.grown(Predictor().box(obj), 1e-5)
    for frame in range(1, 21):
        scene.frame_set(frame)
        mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        assert boxes.within(boxes.around(np.array([v.co for v in mesh.vertices])), predicted)


def test_scene_tree_answers_with_objects(scene):
    cube("Far", (0, 50, 0)), cube("Near", AHEAD), cube("Aside", (9, 0, 0)), add("Empty")
    tree, objects = octant.scene_tree(scene)
    assert [objects[i].name for i in octant.query_ray(tree, (0, 0, 0), (0, 1, 0))] == [
        "Near",
        "Far",
    ]
    assert [objects[i].name for i in octant.query_sphere(tree, (0, 0, 0), 10)] == ["Aside"]
