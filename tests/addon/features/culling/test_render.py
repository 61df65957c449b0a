import bpy
import pytest
import scenes
import shots
from scenes import AHEAD, BEHIND, animate, cube, psnr, render, user_state
from shots import reason_of

import octant
from octant.addon.features.culling import render_layer, results


@pytest.mark.parametrize("trap", shots.TRAPS)
def test_the_picture_stays_right(scene, tmp_path, trap):
    shots.street(scene)
    trap(scene)
    before, full = user_state(), render(tmp_path)
    scene.octant.cull_render = True
    for scene.octant.method, reasons in (("RULES", shots.TRAPS), ("MEASURED", shots.MEASURED)):
        assert psnr(full, render(tmp_path)) > 45
        assert (reason_of("Witness"), reason_of("Distant")) == (reasons[trap], "OUTSIDE")
    assert user_state() == before and len(bpy.data.scenes) == 1

    scene.octant.cull_render, bpy.data.objects["Witness"].hide_render = False, True
    assert psnr(full, render(tmp_path)) < 40, "the trap does not bite"


def render_animation(folder, name):
    scene = bpy.context.scene
    scene.render.filepath = str(folder / name)
    bpy.ops.render.render(animation=True)
    return [scenes.read_picture(path) for path in sorted(folder.glob(f"{name}*.png"))]


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("engine", ["CYCLES", scenes.EEVEE])
def test_animation_with_movers_and_a_cut(scene, tmp_path, engine, persistent):
    cam = shots.street(scene, engine)
    scene.cycles.samples, scene.eevee.taa_render_samples, scene.eevee.use_shadows = 256, 1, False
    scene.render.use_persistent_data, scene.frame_end = persistent, 4
    for obj in scenes.ring(24):
        obj.modifiers.new("Bevel", "BEVEL")
    animate(cube("Mover"), "location", {1: (90, 0, 3), 2: (90, 0, 3), 3: (-8, 8, 3)})
    scenes.pan(cam, 3, 50)
    scene.timeline_markers.new("b", frame=4).camera = scenes.camera("Back", turn=180)
    scene.timeline_markers.new("a", frame=1).camera = cam
    before, full = user_state(), render_animation(tmp_path, "full")
    scene.octant.cull_render = True
    culled = render_animation(tmp_path, "culled")
    assert len(full) == 4 and min(map(psnr, full, culled)) > 40
    assert octant.stats(scene).render.objects_culled > 12
    assert user_state() == before


@pytest.mark.parametrize("method", ["RULES", "MEASURED"])
def test_an_object_that_comes_into_view_has_its_material_of_that_frame(scene, tmp_path, method):
    scenes.pan(shots.street(scene), 2, 90)
    nodes = scenes.material(late := cube("Late", (-10, 0, 2)), Base_Color=(1, 0, 0, 1)).node_tree
    late.modifiers.new("Bevel", "BEVEL")
    animate(nodes.nodes["Principled BSDF"].inputs["Alpha"], "default_value", {1: 0, 2: 1})
    scene.frame_set(1)
    scene.frame_start = scene.frame_end = 2
    full = render_animation(tmp_path, "full")
    scene.octant.cull_render, scene.octant.method = True, method
    assert psnr(*full, *render_animation(tmp_path, "culled")) > 40 and full[0].any()


def test_culled_objects_are_really_left_out(scene, tmp_path):
    shots.street(scene)
    shots.tower(scene)
    shaded = render(tmp_path)
    scene.octant.cull_render, scene.octant.keep_shadows = True, False
    assert render(tmp_path).mean() > shaded.mean() + 0.02


def test_both_stereo_views(scene, tmp_path):
    cam = shots.street(scene)
    cube("Witness", (9, 10, 3))
    scene.render.use_multiview, scene.octant.keep_distance = True, 0
    cam.data.stereo.interocular_distance, cam.data.stereo.convergence_mode = 7, "PARALLEL"
    cam.data.stereo.convergence_distance = 1000
    full = render_animation(tmp_path, "full")
    scene.octant.cull_render = True
    assert min(map(psnr, full, render_animation(tmp_path, "culled"))) > 45 and len(full) == 2
    assert (reason_of("Witness"), reason_of("Distant")) == ("IN_VIEW", "OUTSIDE")


def test_every_view_layer_is_culled_for_itself(scene):
    shots.street(scene)
    extras = scenes.collection("Extras")
    cube("Extra", (2, 12, 1), collection=extras).modifiers.new("Bevel", "BEVEL")
    scene.view_layers.new("Second")
    scene.view_layers[0].layer_collection.children["Extras"].exclude = True
    seen = {}

    def look(_scene, depsgraph):
        names = {obj.name for obj in scene.objects if obj.hide_render}
        seen.setdefault(depsgraph.view_layer.name, names)

    def after_octant(*_):
        bpy.app.handlers.frame_change_post.append(look)

    scene.octant.cull_render = True
    bpy.app.handlers.render_pre.append(after_octant)
    bpy.ops.render.render()
    assert "Distant" in seen["ViewLayer"] and seen["Second"] == {"Distant"}


def test_distance_and_size_limits(scene):
    shots.street(scene)
    cube("Far", (0, 300, 30), scale=(20, 20, 20)), cube("Speck", AHEAD, scale=(0.05,) * 3)
    scene.octant.cull_render, scene.octant.max_distance, scene.octant.min_pixels = True, 100, 2
    bpy.ops.render.render()
    assert [*map(reason_of, ("Far", "Speck", "Prop"))] == ["TOO_FAR", "TOO_SMALL", "IN_VIEW"]


def test_users_visibility_and_simulations_are_left_alone(scene):
    shots.street(scene)
    far = (300, -300, 0)
    (
        cube("Off", AHEAD, hide_render=True),
        cube("Collider", far).modifiers.new("Collision", "COLLISION"),
    )
    animate(cube("Keyed", far), "hide_render", {1: False, 2: True})
    bpy.data.objects["Prop"].modifiers.new("Cut", "BOOLEAN").object = cube("Cutter", far)
    scene.frame_set(1)
    before, scene.octant.cull_render = user_state(), True
    bpy.ops.render.render()
    names = ("Off", "Collider", "Keyed", "Cutter")
    assert [*map(reason_of, names)] == ["USER_HIDDEN", "SIMULATED", "OWN_VISIBILITY", "NEEDED"]
    assert user_state() == before


def test_a_failed_render_restores(scene, tmp_path):
    shots.street(scene)
    (tmp_path / "file").touch()
    scene.render.filepath, scene.frame_end = str(tmp_path / "file/frame"), 3
    before, scene.octant.cull_render = user_state(), True
    with pytest.raises(RuntimeError):
        bpy.ops.render.render(animation=True)
    assert results.of(scene).render and user_state() == before


def test_a_fault_in_culling_costs_no_picture(scene, tmp_path, monkeypatch, bugs):
    shots.street(scene)
    bpy.data.objects["Prop"].modifiers.new("Bevel", "BEVEL")
    full, scene.octant.cull_render = render(tmp_path), True
    monkeypatch.setattr(render_layer.RenderLayer, "needs", None)
    assert psnr(full, render(tmp_path)) > 60
    assert bugs.pop().exc_info[0] is TypeError


def test_the_interface_lock_is_given_back(scene):
    scene.octant.cull_render = True
    assert scene.render.use_lock_interface
    scene.octant.cull_render = False
    assert not scene.render.use_lock_interface


def test_select_by_reason(scene):
    shots.street(scene)
    shots.tower(scene)
    cube("Behind", BEHIND)
    scene.octant.cull_render = scene.octant.cull_viewport = True
    bpy.ops.render.render()
    bpy.data.objects.remove(bpy.data.objects["Behind"])
    bpy.ops.octant.select_by_reason(reason="SHADOW", render=True)
    assert [obj.name for obj in bpy.context.selected_objects] == ["Witness"]
    bpy.ops.octant.select_by_reason(reason="OUTSIDE")
    assert [obj.name for obj in bpy.context.selected_objects] == ["Distant"]
    assert "Distant" not in scenes.hidden()
