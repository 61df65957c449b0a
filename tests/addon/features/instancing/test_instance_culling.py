import bpy
import numpy as np
import pytest
import scatters
import scenes
from mathutils import Euler, Matrix

import octant
from octant.addon.features.instancing import cull_nodes, rules


def instances(read=lambda each: tuple(np.round(each.matrix_world.translation, 3))):
    every = bpy.context.evaluated_depsgraph_get().object_instances
    return {read(each) for each in every if each.is_instance and each.object.type == "MESH"}


def in_frame():
    scene = bpy.context.scene

    def place_if_seen(each):
        corners = (each.matrix_world @ vertex.co for vertex in each.object.data.vertices)
        if any(scenes.in_frame(scene, scene.camera, corner) for corner in corners):
            return tuple(np.round(each.matrix_world.translation, 3))
        return None

    return instances(place_if_seen) - {None}


def instancer_of(places, **properties):
    mesh = scenes.cube_mesh()
    objects = [scenes.add("Box", mesh, place, **properties) for place in places]
    bpy.ops.octant.instance_duplicates(whole_scene=True)
    assert len(objects) > 1
    return bpy.context.object


def switch(obj, on):
    for control in (cull_nodes.VIEWPORT, cull_nodes.RENDER):
        control.set(cull_nodes.CULLER.on(obj), on)


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_all_that_is_in_view_stays_and_little_else(scene, kind):
    rng, mesh = np.random.default_rng(0), scenes.cube_mesh()
    mesh.transform(Matrix.Translation((3, 0, 0)))
    for _ in range(600):
        pose = Matrix.LocRotScale(
            rng.uniform(-60, 60, 3), Euler(rng.normal(size=3)), rng.uniform(-2, 2, 3)
        )
        scenes.add("Box", mesh, matrix_world=pose)
    bpy.ops.octant.instance_duplicates(whole_scene=True)
    obj = bpy.context.object
    assert len(instances()) == 600  # with no camera
    obj.scale, obj.rotation_euler.z, scene.octant.keep_distance = (1, 1.5, -1), 1, 0
    for turn in (0, 100, 200):
        cam = scenes.camera(turn=turn, location=(5, 5, 0))
        cam.data.type, cam.data.ortho_scale, cam.data.lens = kind, 60, 25
        switch(obj, False)
        seen = in_frame()
        switch(obj, True)
        assert seen <= instances() and 15 < len(seen) > len(instances()) / 2.2
        stats = octant.stats(scene)
        assert (stats.instances_shown, stats.instances_culled) == (
            len(instances()),
            600 - len(instances()),
        )
    cam.data.type = "PANO"
    assert len(instances()) == 600


def test_the_scenes_rules_apply(scene):
    scenes.camera()
    scene.render.resolution_x = scene.render.resolution_y = 100
    near, far, behind, beside = (0, 10, 0), (0, 200, 0), (0, -4, 0), (26, 50, 0)
    obj = instancer_of([near, far, behind, beside, (0, -50, 0)])
    scene.camera.data.clip_end, settings = 1000, scene.octant
    assert instances() == {near, far, behind, beside}
    settings.keep_distance = 0
    assert instances() == {near, far}
    settings.margin = 0.3
    assert beside in instances()
    settings.margin, settings.max_distance = 0, 100
    assert instances() == {near}
    settings.max_distance, settings.min_pixels = 0, 3
    assert instances() == {near}
    settings.min_pixels = 2
    assert instances() == {near, far}
    obj.octant.never_cull = True
    assert len(instances()) == 5


@pytest.mark.parametrize("kind", ["SUN", "POINT"])
def test_towers_behind_the_camera_keep_their_shadows(scene, tmp_path, kind):
    scenes.set_up_render(scene)
    scene.cycles.max_bounces, scene.octant.method = 0, "RULES"
    scenes.camera(location=(0, 0, 3))
    scenes.cube("Ground", (0, 0, -1), scale=(300, 300, 1)).data.vertices[0].co.z = -1.1
    shading, aside = (0, -20, 10), (60, -20, 10)
    obj = instancer_of([shading, aside, (0, -150, 10)], scale=(2, 2, 10))
    lamp = scenes.add(
        "Light", bpy.data.lights.new("Light", kind), (0, -60, 35), rotation_euler=(1.2, 0, 0)
    )
    lamp.data.energy = 4 if kind == "SUN" else 3e5
    culled = scenes.render(tmp_path)
    assert instances() == {shading}
    switch(obj, False)
    assert scenes.psnr(culled, scenes.render(tmp_path)) > 40
    switch(obj, True)
    scene.octant.keep_shadows = False
    assert not instances() and scenes.psnr(culled, scenes.render(tmp_path)) < 30
    bpy.ops.octant.verify(frames=1, width=64)
    assert octant.stats(scene).verified_db < 35


@pytest.mark.parametrize("cause", ["mirror", "emission"])
def test_renders_keep_what_nodes_cannot_rule_out(scene, tmp_path, cause):
    scenes.set_up_render(scene)
    scene.octant.method = "RULES"
    scenes.camera()
    wall = scenes.cube("Wall", (0, 5, 0), scale=(9, 0.1, 9))
    scenes.material(wall, Metallic=cause == "mirror", Roughness=0.0)
    obj = instancer_of([(-2, -12, 0), (2, -12, 0)])
    if cause == "mirror":
        scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(-0.3, 0, 0))
    else:
        scenes.material(bpy.data.objects["Box Source"], Emission_Strength=50)
    picture = scenes.render(tmp_path)
    assert rules.KeptInRenders.get().reasons[obj.session_uid] and not instances()
    switch(obj, False)
    assert scenes.psnr(picture, scenes.render(tmp_path)) > 60 and picture.max() > 0.1


def scatter(source):
    bpy.ops.mesh.primitive_grid_add(size=200, x_subdivisions=19, y_subdivisions=19)
    tree, geometry, output = scenes.geometry_nodes(obj := bpy.context.object)
    placing = tree.nodes.new("GeometryNodeInstanceOnPoints")
    info = tree.nodes.new(f"GeometryNode{type(source).__name__}Info")
    info.inputs[0].default_value = source
    tree.links.new(geometry, placing.inputs[0])
    tree.links.new(
        next(s for s in info.outputs if s.type == "GEOMETRY"), placing.inputs["Instance"]
    )
    tree.links.new(placing.outputs[0], output)
    return obj


@pytest.mark.parametrize("nested", [False, True])
def test_an_existing_scatter_gains_culling_and_keeps_its_random_numbers(scene, nested):
    hidden = scenes.collection("Sources", linked=False)
    source = scenes.add("Source", scenes.cube_mesh(), collection=hidden)
    scenes.add("Far part", scenes.cube_mesh(), (12, 0, 0), collection=hidden)
    scatter(hidden if nested else source)
    scenes.camera()
    scene.octant.keep_distance = 0

    def numbered(each):
        return (*np.round(each.matrix_world.translation, 3), each.random_id)

    seen, before = in_frame(), instances(numbered)
    bpy.ops.octant.cull_instances()
    assert seen <= instances() and instances(numbered) <= before
    assert len(instances()) < len(before) / 2


def test_it_culls_without_octant(scene, tmp_path):
    scenes.pan(scenes.camera(), 3, 180)
    instancer_of([(0, 30, 0), (1, 40, 0), (-30, 0, 0), (0, -30, 0), (1, -40, 0), (2, -50, 0)])
    code = """
    result = []
    for frame in (1, 2, 3):
        bpy.context.scene.frame_set(frame)
        drawn = bpy.context.evaluated_depsgraph_get().object_instances
        result.append(sum(each.is_instance for each in drawn))
    """
    assert scenes.in_new_process(code, scenes.save(tmp_path / "a.blend")) == [2, 1, 3]


@pytest.mark.parametrize("how", ["here", "other scene", "link", "append", "link into a copy"])
def test_a_set_that_is_placed_elsewhere_keeps_its_instances(scene, tmp_path, how):
    scenes.camera()
    instancer, home = instancer_of([(x, -40, 0) for x in (-3, 0, 3)]), scenes.collection("Set")
    scene.collection.objects.unlink(instancer)
    home.objects.link(instancer)
    assert not instances()
    library = scenes.save(tmp_path / "library.blend")
    if how == "other scene":
        bpy.context.window.scene = bpy.data.scenes.new("Other")
    elif how == "link into a copy":
        bpy.data.batch_remove([instancer, home])
        scenes.save(tmp_path / "shot.blend")
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    elif how != "here":
        bpy.ops.wm.read_homefile(use_empty=True)
    if how not in {"here", "other scene"}:
        with bpy.data.libraries.load(str(library), link=how != "append") as (_, brought):
            brought.collections = ["Set"]
        (home,) = brought.collections
    scenes.camera()
    scenes.add("Placed", None, (0, 60, 0), instance_type="COLLECTION", instance_collection=home)
    assert len(in_frame()) == 3
    code = """
        every = bpy.context.evaluated_depsgraph_get().object_instances
        result = sum(each.matrix_world.translation.y == 20 for each in every)
    """
    assert scenes.in_new_process(code, scenes.save(tmp_path / "shot.blend")) == 3


def test_objects_that_keys_hide_do_not_stop_saving_or_rendering(scene, tmp_path):
    """The depsgraph has such an object, as it has a baked one, but not its geometry."""
    scenes.set_up_render(scene, size=(8, 8), samples=1)
    scenes.camera()
    scatters.scatter([scenes.AHEAD, scenes.BEHIND])
    tree, geometry, output = scenes.geometry_nodes(shaped := scenes.cube("Shaped", (3, 20, 0)))
    tree.links.new(geometry, output)
    for obj in (shaped, scenes.add("Text", bpy.data.curves.new("Text", "FONT"), scenes.AHEAD)):
        scenes.animate(obj, "hide_viewport", {1: True, 5: False})
    scene.frame_set(1)
    scenes.save(tmp_path / "shot.blend")
    assert scenes.AHEAD in scatters.rendered_places()
    bpy.ops.octant.prepare(frame_end=6)
