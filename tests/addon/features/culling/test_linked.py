"""Culling, baking and rendering where the set is linked from a library, or overridden."""

import awkward
import bpy
import numpy as np
import production_scenes
import pytest
import scenes
import snapshots

import octant
from octant.addon.base import visibility
from octant.addon.features.culling import bake_record

O = bpy.ops.octant  # noqa: E741


def street(folder, how, seed=0, scale=0.3):
    """Mirrors keep everything at the default settings, so this shot does without them.

    Also gives the culled picture, and the count culled, from before the blocks were linked.
    """
    scene = production_scenes.build("street", seed, scale)
    octant.register()
    scene.render.resolution_percentage, scene.cycles.samples, scene.frame_end = 30, 4, 3
    scene.octant.keep_distance = 0
    bpy.data.objects["Parked Car 000"].hide_render = True
    for obj in scene.objects:
        for modifier in (each for each in obj.modifiers if each.type == "SUBSURF"):
            modifier.render_levels = 1
    for material in bpy.data.materials:
        inputs = material.node_tree.nodes["Principled BSDF"].inputs
        inputs["Metallic"].default_value = inputs["Coat Weight"].default_value = 0
    scene.octant.cull_render = True
    local, count = scenes.render(folder), octant.stats(scene).render.objects_culled
    scene.octant.cull_render = False
    (blocks,) = awkward.from_library(folder / "blocks.blend", [bpy.data.collections["Blocks"]])
    if how != "linked":
        awkward.override(blocks, editable=how == "editable")
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(folder / "street.blend")))
    return bpy.context.scene, local, count


@pytest.mark.parametrize("how", ["linked", "overridden"])
def test_the_street(scene, tmp_path, how):
    scene, local, count = street(tmp_path, how)
    full, seen, before = scenes.render(tmp_path), scenes.really_in_view(), snapshots.of_file()

    scene.octant.cull_viewport = scene.octant.cull_render = True
    assert not scenes.hidden() & seen
    assert len(scenes.hidden()) == octant.stats(scene).objects_culled > 100
    disabled = []
    bpy.app.handlers.render_post.append(
        lambda *_: disabled.append(sum(obj.hide_render for obj in scene.objects) - 1)
    )
    assert scenes.psnr(scenes.render(tmp_path), local) > 45
    bpy.app.handlers.render_post.pop()
    assert disabled == [octant.stats(scene).render.objects_culled] == [count] and count > 100

    scene.octant.cull_viewport = scene.octant.cull_render = False
    O.prepare(pack=False)
    record = bake_record.of(scene)
    baked = [obj for obj in scene.objects if obj.hide_viewport]
    assert len(record.unbaked_names.get("Linked", ())) + record.objects > 100
    assert any("Block" in obj.name for obj in baked) == (how != "linked")
    code = f"""
        scenes.render({str(tmp_path)!r}, "farm")
        result = sum(obj.hide_viewport for obj in bpy.context.scene.objects)
    """
    for name in ("farm", "again"):
        bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / f"{name}.blend")))
    assert scenes.in_new_process(code, tmp_path / "again.blend") == len(baked)
    farm = scenes.read_picture(tmp_path / "farm.png")
    assert scenes.psnr(farm, full if how == "linked" else local) > 35
    assert bake_record.outdated_by(bpy.context.scene) is None

    O.clear_bake()
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "cleared.blend")))
    changed = snapshots.differences(before, snapshots.of_file())
    assert {path: pair for path, pair in changed.items() if "[octant]" not in path} == {}


def test_a_bulk_write_lands_on_the_right_objects(scene, tmp_path):
    awkward.build(tmp_path)
    rng, objects = np.random.default_rng(1), list(bpy.data.objects)
    for _ in range(5):
        wanted = (rng.random(len(objects)) < 0.5).tolist()
        changes = [
            [o for o, w in zip(objects, wanted, strict=True) if w == v != o.hide_render]
            for v in (True, False)
        ]
        visibility.set_flag("hide_render", *changes)
        assert [obj.hide_render for obj in objects] == wanted


def test_the_bake_names_what_it_leaves(scene, tmp_path, capfd):
    awkward.build(tmp_path)
    bpy.data.objects["Prop2"].keyframe_insert("hide_render")
    O.bake()
    names = bake_record.of(scene).unbaked_names
    assert names["In another scene"] == ["Prop3"] and names["Keyed visibility"] == ["Prop2"]
    assert set(names["Asset"]) == {"Chair0", "Chair1", "Chair2"} and "L2" in names["Linked"]
    assert '"Prop3" not baked: in another scene.' in capfd.readouterr().out
    O.select_unbaked(reason="Asset")
    assert len(bpy.context.selected_objects) == 3


def test_reloading_a_library_under_live_culling(scene, tmp_path):
    awkward.build(tmp_path)
    before, scene.octant.cull_viewport = scenes.user_state(), True
    bpy.data.libraries[0].reload()
    scene.frame_set(12)
    assert not scenes.hidden() & scenes.really_in_view() - {"Rock0"} and len(scenes.hidden()) > 10
    O.restore()
    assert scenes.user_state() == before


def test_an_overrides_bake_survives_a_resync(scene, tmp_path):
    awkward.build(tmp_path)
    O.bake()
    bpy.ops.ed.undo_push(message="Bake")  # Blender notes what is overridden only now
    system = next(c for c in bpy.data.collections if c.override_library and "System" in c.name)
    system.override_library.resync(scene, view_layer=bpy.context.view_layer)
    scene.frame_set(1)
    assert bpy.data.objects["S2", None].hide_render
    O.clear_bake()
    assert not any(obj.hide_render or obj.hide_viewport for obj in bpy.data.objects)


@pytest.mark.parametrize("animated", ["before", "after"])
def test_a_baked_override_follows_its_librarys_animation(scene, tmp_path, animated):
    def animate_library():
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "library.blend"))
        for collection in bpy.data.collections:
            collection.use_fake_user = True
        scenes.animate(bpy.data.objects["S2"], "scale", {1: (1, 1, 1), 3: (3, 3, 3)})
        bpy.ops.wm.save_mainfile()
        bpy.ops.wm.open_mainfile(filepath=str(path))

    path = awkward.build(tmp_path)
    if animated == "before":
        animate_library()
    O.bake()
    scenes.save(path)
    if animated == "after":
        animate_library()
    for _ in range(2):
        bpy.ops.wm.open_mainfile(filepath=str(scenes.save(path)))
    assert bpy.data.objects["S2", None].hide_render
    O.clear_bake()
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(path)))
    bpy.context.scene.frame_set(3)
    obj = bpy.data.objects["S2", None]
    assert (obj.hide_render, obj.hide_viewport, obj.scale.x) == (False, False, 3)
