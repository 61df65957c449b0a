"""What measuring decides, in cases that a small picture could not judge."""

import math

import bpy
import lit_shots
import numpy as np
import pytest
import scatters
import scenes
import shots
from scenes import add, animate, cube, material, psnr, render, user_state
from shots import reason_of

import octant
from octant.addon.features.culling import explaining, results
from octant.addon.features.culling.render_layer import RenderScene
from octant.addon.scene import embree
from octant.addon.scene.keyed_poses import KeyedPoses
from octant.addon.scene.prediction import Predictor
from octant.core.reasons import Reason


def reasons():
    """By name, for the present frame, without rendering it."""
    needs = RenderScene(bpy.context.scene, False).needs(bpy.context.evaluated_depsgraph_get())
    return {o.name: Reason(r).name for o, r in zip(needs.objects, needs.reasons, strict=True)}


@pytest.mark.parametrize("size", [(1920, 1080), (7680, 4320)])
@pytest.mark.parametrize("one_mesh", [False, True])
def test_wires_and_sparks_far_below_a_pixel_show_through_a_slit(scene, size, one_mesh):
    scenes.set_up_render(scene, size=size)
    scenes.camera()
    slit = 1e-4  # a twentieth of a pixel at the smaller size
    walls = [cube("Wall", (side * (5 + slit / 2), 5, 0), scale=(5, 0.01, 5)) for side in (-1, 1)]
    if one_mesh:
        with bpy.context.temp_override(active_object=walls[0], selected_editable_objects=walls):
            bpy.ops.object.join()
    for x, name in ((0, "Seen"), (3, "Covered")):
        cube(f"{name} Wire", (x, 40, 0), scale=(0.5, 1e-4, 1e-4))
        cube(f"{name} Spark", (x, 60, 2), scale=(1e-4,) * 3)
    found = reasons()
    assert found["Seen Wire"] == found["Seen Spark"] == "IN_VIEW"
    assert found["Covered Wire"] == found["Covered Spark"] == "COVERED"


def test_a_small_thing_in_a_mirror_is_found_between_the_rays(scene):
    shots.street(scene)
    scenes.set_up_render(scene, size=(1920, 1080))
    material(cube("Mirror", (0, 12, 3), scale=(4, 0.05, 3)), Metallic=1, Roughness=0)
    for index in range(12):
        cube(f"Bead {index}", (index - 5.7, -10, 3 + index / 7), scale=(0.015,) * 3)
    found = reasons()
    assert {found[f"Bead {index}"] for index in range(12)} == {"REFLECTED"}


def test_eevee_keeps_shadows_and_what_a_probe_sees(scene):
    shots.street(scene, scenes.EEVEE)
    lit_shots.tower()
    cube("Round the Corner", (-60, 8, 20), scale=(1, 5, 5))
    cube("Screen", (-20, 8, 10), scale=(1, 30, 10))
    assert reasons()["Witness"] == "SHADOW" and reasons()["Round the Corner"] == "OUTSIDE"
    add("Probe", bpy.data.lightprobes.new("Probe", "SPHERE"), (-40, 8, 20))
    assert reasons()["Round the Corner"] == "REFLECTED"


def hidden_by_frame(scene, frames):
    found = {}

    def note(*_):
        rendered = results.of(scene).render
        found[scene.frame_current] = rendered.uids.tolist(), rendered.reasons.tolist()

    with scatters.handling(render_post=note):
        for scene.frame_start, scene.frame_end in frames:
            bpy.ops.render.render(animation=True)
    return found


def test_a_frame_is_the_same_in_any_order(scene, tmp_path):
    scenes.pan(shots.street(scene), 4, 120)
    scene.render.filepath, scene.cycles.samples = str(tmp_path / "frame"), 1
    scene.render.use_motion_blur = scene.octant.cull_render = True
    for obj in scenes.ring(30, radius=15):
        obj.modifiers.new("Bevel", "BEVEL")
    animate(cube("Mover", scale=(3, 3, 3)), "location", {1: (0, 8, 2), 4: (-9, -4, 2)})
    cube("Follower", (2, 2, 0)).constraints.new("CHILD_OF").target = bpy.data.objects["Mover"]
    forwards = hidden_by_frame(scene, [(1, 4)])
    assert hidden_by_frame(scene, [(4, 4), (2, 3), (1, 1)]) == forwards
    assert forwards[1] != forwards[4]


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION"])
def test_keyed_poses_are_blenders(scene, mode):
    parent, child = add("Parent", location=(1, 2, 3)), cube("Child", (0, 4, 0), rotation_mode=mode)
    child.parent, child.matrix_parent_inverse[0][3] = parent, 5
    animate(parent, "scale", {1: (1, 1, 1), 9: (2, -3, 1)})
    animate(child, "rotation_euler", {1: (0, 0, 0), 9: (1, 2, 3)})
    animate(child, "rotation_quaternion", {1: (1, 0, 0, 0), 9: (1, 2, 3, 4)})
    scene.render.frame_map_new = 160
    pose = KeyedPoses(Predictor(), scene).of(child)
    scene.frame_set(9, subframe=0.5)
    assert np.allclose(pose(9.5), child.matrix_world, atol=1e-5)
    parent.constraints.new("LIMIT_SCALE")
    assert KeyedPoses(Predictor(), scene).of(child) is None


def linked_set(path):
    """Two rooms of props, linked as one collection instance. The camera sees one of them."""
    whole = scenes.collection("Set", linked=False)
    cube("Partition", (0, -3, 0), collection=whole, scale=(60, 0.1, 20))
    for index in range(40):
        place = (index % 5 - 2, 12 if index < 10 else -10 - index, 0.3)
        cube(f"Prop {index}", place, collection=whole, scale=(0.3,) * 3).modifiers.new("B", "BEVEL")
    bpy.data.libraries.write(str(path), {whole})
    bpy.data.batch_remove([whole, *whole.objects])
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.collections = ["Set"]
    return add("Set", instance_type="COLLECTION", instance_collection=wanted.collections[0])


def test_inside_a_linked_set(scene, tmp_path):
    shots.street(scene)
    bpy.data.objects["Sun"].rotation_euler.x *= -1
    first = linked_set(library := tmp_path / "set.blend")
    saved, before, full = library.read_bytes(), user_state(), render(tmp_path)
    scene.octant.cull_render = True
    assert psnr(full, render(tmp_path)) > 45
    assert octant.stats(scene).render.objects_culled == 31
    assert user_state() == before and library.read_bytes() == saved
    assert all(m.show_render for obj in bpy.data.objects for m in obj.modifiers)

    turned = {"instance_collection": first.instance_collection, "rotation_euler": (0, 0, math.pi)}
    add("Second", None, (0, -9, 0), instance_type="COLLECTION", **turned)
    assert psnr(full, culled := render(tmp_path)) < 40
    scene.octant.cull_render = False
    assert psnr(culled, render(tmp_path)) > 45


def test_a_set_with_a_mover_in_it_still_covers_under_motion_blur(scene):
    shots.street(scene)
    scene.render.use_motion_blur, whole = True, scenes.collection("Set", linked=False)
    cube("Wall", (0, 6, 2), collection=whole, scale=(5, 0.1, 5))
    cube("Behind", (0, 16, 3), collection=whole)
    animate(cube("Car", collection=whole), "location", {0: (-9, 3, 1), 2: (9, 3, 1)})
    add("Set", instance_type="COLLECTION", instance_collection=whole)
    assert [*map(reasons().get, ("Behind", "Car"))] == ["COVERED", "IN_VIEW"]


def test_a_set_that_nodes_repeat_stays_whole(scene, tmp_path):
    shots.street(scene)
    scatters.scatter([(0, 50, 0)], source=linked_set(tmp_path / "set.blend"))
    assert reasons()["Prop 39"] == "NEEDED"


def instances_in_renders(scene):
    """How many the last view layer of a Cycles frame gets."""
    counts = []

    def count(_scene, depsgraph):
        depsgraph.update()
        counts.append(len(scatters.places_in(depsgraph)))

    def after_octant(*_):
        bpy.app.handlers.frame_change_post.append(count)

    with scatters.handling(render_pre=after_octant):
        bpy.ops.render.render()
    bpy.app.handlers.frame_change_post.remove(count)
    return counts[-1]


def chrome_far_away(_scene):
    material(cube("Chrome", (0, -400, 0)), Metallic=1, Roughness=0)


def whip_pan(scene):
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    scenes.pan(scene.camera, 2, 100)


def mirror_in_another_layer(scene):
    pane = cube("Mirror", (0, 9, 3), collection=scenes.collection("Mirrors"), scale=(3, 0.05, 3))
    material(pane, Metallic=1, Roughness=0)
    scene.view_layers[0].layer_collection.children["Mirrors"].exclude = True
    scene.view_layers.new("Second")
    scene.view_layers[0].use = False


@pytest.mark.parametrize("change", [chrome_far_away, whip_pan, mirror_in_another_layer])
@pytest.mark.parametrize("objects_too", [False, True])
def test_a_scatter_is_measured_by_cell(scene, tmp_path, change, objects_too):
    shots.street(scene)
    scene.cycles.max_bounces = 1
    change(scene)
    places = [
        (x, y, 1) for x in range(-60, 60, 5) for y in range(-60, 60, 5) if abs(y) + abs(x) > 9
    ]
    modifier = scatters.scatter(places).modifiers[-1]
    modifier.show_render = False
    full = render(tmp_path)
    modifier.show_render, scene.octant.cull_render = True, objects_too
    assert psnr(full, render(tmp_path)) > 42
    assert instances_in_renders(scene) < 0.7 * len(places)


def test_a_script_that_reshapes_a_wall_is_followed(scene, tmp_path):
    shots.street(scene)
    wall = lit_shots.walled()
    scene.render.filepath, scene.frame_end, scene.octant.cull_render = str(tmp_path / "f"), 2, True

    def open_wall(scene, *_):
        for vertex in wall.data.vertices:
            vertex.co.x = math.copysign(1 if scene.frame_current == 1 else 0.01, vertex.co.x)

    with scatters.handling(frame_change_pre=open_wall):
        bpy.ops.render.render(animation=True)
    assert reason_of("Witness") == "IN_VIEW"


def test_without_a_ray_caster_the_rules_decide(scene, monkeypatch):
    shots.street(scene)
    lit_shots.walled()
    assert reasons()["Witness"] == "COVERED"
    monkeypatch.setattr(embree, "_NAME", "no-such-library")
    for cached in (embree._embree, embree.fault):
        monkeypatch.setattr(embree, cached.__name__, cached.__wrapped__)
    assert reasons()["Witness"] == "IN_VIEW"


def test_the_keep_settings_keep_their_meaning(scene):
    shots.street(scene)
    lit_shots.tower()
    material(cube("Mirror", (0, 12, 3), scale=(1, 0.05, 1)), Metallic=1, Roughness=0)
    cube("Mirrored", (0, -5, 4))
    cube("Beside", (13, 22, 0.1), scale=(0.01,) * 3)
    names = ("Witness", "Mirrored", "Beside")
    assert [*map(reasons().get, names)] == ["SHADOW", "REFLECTED", "NEARBY"]
    scene.octant.keep_distance = 0
    assert [*map(reasons().get, names)] == ["SHADOW", "OUTSIDE", "OUTSIDE"]
    scene.octant.keep_shadows = False
    assert reasons()["Witness"] == "OUTSIDE"


@pytest.mark.parametrize(
    ("trap", "words"),
    [
        (shots.mirror, "Mirrored in Mirror"),
        (shots.tower, "Casts a shadow on Floor"),
        (shots.emitter, "Lights Floor"),
        (shots.bounce, "Bounces light onto Floor"),
        (lit_shots.roof, "Keeps the sky's light off Floor"),
        (lit_shots.prism, "Seen through Prism"),
        (lambda _: lit_shots.walled(), "Culled: covered"),
    ],
)
def test_tracing_says_why_and_changes_nothing(scene, trap, words):
    shots.street(scene)
    trap(scene)
    scene.octant.cull_viewport = True
    before = user_state()
    bpy.ops.octant.trace_frame()
    assert explaining.explain(bpy.data.objects["Witness"], scene)[0] == words
    assert user_state() == before


def test_heavy_emitters_go_when_their_light_does_not_arrive(scene):
    shots.street(scene)
    cube("Partition", (30, 0, 0), scale=(0.1, 200, 200))
    places = {"Near": (13, 14, 3), "Shut Out": (60, 14, 3), "Bulb": (60, 30, 3)}
    for name, place in places.items():
        glow = cube(name, place, scale=(0.2,) * 3)
        material(
            glow, Emission_Color=(1, 1, 1, 1), Emission_Strength=900 if name == "Near" else 9e4
        )
        glow.modifiers.new("Round", "SUBSURF").render_levels = 1 if name == "Bulb" else 5
    scene.octant.keep_distance = 0.1
    assert [*map(reasons().get, places)] == ["EMISSIVE", "OUTSIDE", "EMISSIVE"]


def test_a_wood_of_faint_trees_keeps_its_shade(scene, tmp_path):
    shots.street(scene)
    lit_shots.sky(scene)
    scene.cycles.samples, scene.camera.rotation_euler.x = 32, 1.0
    places = np.random.default_rng(0).uniform((-150, -150, 5), (150, 150, 60), (6000, 3))
    modifier = scatters.scatter(places[np.hypot(*places.T[:2]) > 40]).modifiers[-1]
    culled, modifier.show_render = render(tmp_path), False
    full, modifier.id_data.hide_render = render(tmp_path), True
    assert abs(culled.mean() / full.mean() - 1) < 0.005
    assert render(tmp_path).mean() / full.mean() > 1.015


def test_a_sun_of_unknown_direction_may_be_behind_anything(scene):
    shots.street(scene)
    lit_shots.sky_turned_by_unknown_means(scene)
    assert reasons()["Distant"] == "SHADOW"


def test_a_layer_with_only_the_sky(scene):
    scenes.set_up_render(scene, samples=1)
    scenes.camera()
    scene.frame_end, scene.octant.cull_render = 2, True
    bpy.ops.render.render()
    assert octant.stats(scene).render.objects_shown == 0
    assert bpy.ops.octant.bake() == bpy.ops.octant.trace_frame() == {"FINISHED"}


def test_a_strip_with_a_camera_of_its_own(scene):
    main = shots.street(scene)
    other, scene.camera = scenes.camera("Other", (300, -210, 0)), main
    strips = bpy.data.scenes.new("Edit").sequence_editor_create().strips
    strips.new_scene("Shot", scene, 1, 1).scene_camera = other
    assert reasons()["Distant"] == reasons()["Prop"] == "IN_VIEW"


def test_a_narrow_panorama_finds_what_it_mirrors(scene):
    lens = shots.street(scene).data
    lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
    lens.longitude_min = lens.latitude_min = -0.01
    lens.longitude_max = lens.latitude_max = 0.01
    material(cube("Mirror", (0, 30, 2), scale=(0.2, 0.05, 0.2)), Metallic=1, Roughness=0)
    cube("Screen", (0, -3, 2), scale=(3, 0.1, 3), visible_glossy=False)
    cube("Witness", (0, -50, 2), scale=(0.3,) * 3)
    assert reasons()["Witness"] == "REFLECTED"
