"""What Match Viewport does to a file, and what a user does to that file next."""

import os
import sys

import bpy
import captures
import matched_shots as shots
import numpy as np
import pytest
import scenes
import snapshots
from matched_shots import GARDEN_VIEW, shot
from scenes import psnr, render
from splat_edits import select
from splat_scenes import import_splats

from octant.addon.base.nodes.modifier_groups import remove_unused
from octant.addon.features.splats.matching import compositing, trees
from octant.addon.geometry.picture.bounce_nodes import BOUNCE
from octant.addon.geometry.picture.node_group import PICTURE

pytestmark = pytest.mark.usefixtures("scene")


@pytest.fixture(scope="module")
def wanted(garden):
    return shots.expected(garden, GARDEN_VIEW)


def inverting(scene, source="CompositorNodeRLayers"):
    """Give the scene a compositor of the user's."""
    if bpy.app.version < (5, 0):
        scene.use_nodes = True
        tree = scene.node_tree
        tree.nodes.clear()
        output = tree.nodes.new("CompositorNodeComposite")
    else:
        tree = bpy.data.node_groups.new("Grade", "CompositorNodeTree")
        for side in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Image", in_out=side, socket_type="NodeSocketColor")
        output = tree.nodes.new("NodeGroupOutput")
        if hasattr(scene, "compositor_effects"):
            scene.compositor_effects.new("Grade").node_group = tree
        else:
            scene.compositing_node_group = tree
    invert = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(tree.nodes.new(source).outputs[0], invert.inputs["Color"])
    tree.links.new(invert.outputs[0], output.inputs[0])
    return tree


def inverted(picture):
    light = 1 - np.where(picture < 0.04045, picture / 12.92, ((picture + 0.055) / 1.055) ** 2.4)
    return np.where(light < 0.0031308, light * 12.92, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055)


def state():
    found = snapshots.of_file()
    for tree in trees.of_scene(bpy.context.scene):
        found[tree.name] = sorted((each.from_node.name, each.to_node.name) for each in tree.links)
    return found


@pytest.mark.parametrize("compositor", ["on", "off", "none"])
def test_removing_a_match_leaves_the_file_as_it_was(scene, garden, tmp_path, wanted, compositor):
    capture = shot(garden, GARDEN_VIEW, match=False)
    scene.view_layers.new("Second").aovs.add().name = "Mine"
    scene.view_settings.look = "AgX - Punchy" if bpy.app.version >= (5, 0) else "None"
    if compositor != "none" or bpy.app.version < (5, 0):
        inverting(scene)
        scene.render.use_compositing = compositor == "on"
    remove_unused([PICTURE, BOUNCE])
    before = state()
    bpy.ops.octant.match_viewport(colours="EXACT")
    capture.octant.receive_shadows = True
    picture = render(tmp_path)
    assert compositor == "on" or psnr(picture, wanted) > 42
    capture.octant.receive_shadows = False
    bpy.ops.octant.unmatch_viewport()
    assert snapshots.differences(before, state()) == {}


def test_the_users_nodes_work_on_the_matched_picture(scene, garden, tmp_path, wanted):
    scene.view_settings.view_transform = "Standard"
    shot(garden, GARDEN_VIEW, match=False)
    inverting(scene)
    bpy.ops.octant.match_viewport()
    assert psnr(render(tmp_path), inverted(wanted)) > 42


@pytest.mark.skipif(bpy.app.version < (5, 3), reason="effects came with 5.3")
def test_effects_before_and_after_a_match_work_on_the_matched_picture(
    scene, garden, tmp_path, wanted
):
    shot(garden, GARDEN_VIEW, match=False)
    inverting(scene, "NodeGroupInput")
    bpy.ops.octant.match_viewport(colours="EXACT")
    inverting(scene, "NodeGroupInput")
    assert psnr(render(tmp_path), wanted) > 42
    bpy.ops.octant.unmatch_viewport()
    assert [each.name for each in scene.compositor_effects] == ["Grade", "Grade.001"]


def test_a_compositor_that_the_user_switches_off_stays_off(scene, garden, tmp_path, wanted):
    shot(garden, GARDEN_VIEW)
    scene.render.use_compositing = False
    assert psnr(render(tmp_path), wanted) < 35 and not scene.render.use_compositing
    bpy.ops.octant.match_viewport()
    assert psnr(render(tmp_path), wanted) > 42


def test_a_blender_with_no_octant_renders_the_same(scene, garden, tmp_path):
    shot(garden, GARDEN_VIEW, samples=8).octant.receive_shadows = True
    shots.sun()
    shots.box((0.6, -0.8, 0.5), 0.5)
    scenes.animate(scene.camera, "location", {1: (1, -5.5, 3), 2: (2, -5.5, 3)})
    path = scenes.save(tmp_path / "shot.blend")
    scene.frame_set(2)
    live = render(tmp_path)
    others = os.environ.get("OCTANT_OTHER_PYTHONS", "").split() if bpy.app.version < (5, 0) else []
    for python in (sys.executable, *others):
        code = f"""
            bpy.context.scene.frame_set(2)
            result = scenes.render({str(tmp_path)!r}, "farm").shape
        """
        scenes.in_new_process(code, path, python=python)
        assert psnr(scenes.read_picture(tmp_path / "farm.png"), live) > 40, python


def test_undo_takes_a_match_back(scene, garden):
    shot(garden, GARDEN_VIEW, match=False)
    bpy.ops.ed.undo_push()
    before = snapshots.of_file()
    bpy.ops.octant.match_viewport()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert snapshots.differences(before, snapshots.of_file()) == {}


def test_a_failed_match_leaves_nothing(scene, garden, monkeypatch, bugs):
    shot(garden, GARDEN_VIEW, match=False)
    if bpy.app.version < (5, 0):
        inverting(scene)
    remove_unused([PICTURE, BOUNCE])
    before = state()
    monkeypatch.setattr(compositing, "_merge", lambda *_: 1 / 0)
    with pytest.raises(RuntimeError):
        bpy.ops.octant.match_viewport()
    bugs.clear()
    assert snapshots.differences(before, state()) == {}


def test_a_scene_with_no_splats_is_refused(scene):
    with pytest.raises(RuntimeError, match="has no splats to match"):
        bpy.ops.octant.match_viewport()


def test_duplicates_deletions_and_joins_are_followed(scene, garden, tmp_path, wanted):
    first = shot(garden, GARDEN_VIEW)
    select(first)
    bpy.ops.object.duplicate()
    bpy.data.objects.remove(first)
    assert psnr(render(tmp_path), wanted) > 42 and len(scene.objects) == 3
    copy, far = bpy.context.object, import_splats(garden, up_axis="Z")
    far.location.y = -100
    render(tmp_path)
    select(copy, far)
    bpy.ops.object.join()
    bpy.ops.object.transform_apply()
    assert psnr(render(tmp_path), wanted) > 42 and len(scene.objects) == 3


def test_a_deform_modifier_moves_the_matched_splats(garden, tmp_path):
    capture = shot(garden, GARDEN_VIEW)
    lift = capture.modifiers.new("Lift", "DISPLACE")
    lift.direction, lift.mid_level, lift.strength = "Z", 0, 0.5
    lowered = shots.Matrix.Translation((0, 0, -0.5)) @ shots.Matrix(GARDEN_VIEW)
    assert psnr(render(tmp_path), shots.expected(garden, np.array(lowered))) > 38


@pytest.mark.parametrize("kind", ["EMPTY", "LINK_COPY", "FULL_COPY", "script"])
def test_a_copied_scene_is_matched_and_unmatched_by_itself(scene, garden, tmp_path, wanted, kind):
    capture = shot(garden, GARDEN_VIEW)
    if kind == "script":
        bpy.context.window.scene = scene.copy()
    else:
        bpy.ops.scene.new(type=kind)
    if kind == "EMPTY":
        for obj in (capture, scene.camera):
            bpy.context.scene.collection.objects.link(obj)
        bpy.context.scene.camera = scene.camera
    assert bpy.context.scene != scene and psnr(render(tmp_path), wanted) > 42
    bpy.ops.octant.unmatch_viewport()
    assert psnr(render(tmp_path), wanted) < 35
    bpy.context.window.scene = scene
    assert psnr(render(tmp_path), wanted) > 42


@pytest.mark.parametrize("link", [False, True])
def test_a_matched_capture_is_plain_in_another_file_until_that_is_matched(
    garden, tmp_path, wanted, link
):
    name = shot(garden, GARDEN_VIEW).name
    path = scenes.save(tmp_path / "asset.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(path), link=link) as (_, loaded):
        loaded.objects = [name]
    scene = bpy.context.scene
    scene.collection.objects.link(loaded.objects[0])
    shots.aim(GARDEN_VIEW)
    scenes.set_up_render(scene, size=(64, 48))
    assert 18 < psnr(render(tmp_path), wanted) < 35
    bpy.ops.octant.match_viewport()
    assert psnr(render(tmp_path), wanted) > 42


def test_a_panorama_gets_plain_splats(scene, garden, tmp_path):
    shot(garden, GARDEN_VIEW, match=False)
    scene.camera.data.type, scene.camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"
    bpy.ops.octant.fix_look(problem="TRANSPARENT_BOUNCES")
    plain = render(tmp_path)
    bpy.ops.octant.match_viewport()
    assert plain.max() > 0.3 and psnr(render(tmp_path), plain) > 40


def test_an_override_of_a_matched_library_is_matched(garden, tmp_path, wanted):
    capture = shot(garden, GARDEN_VIEW, match=False)
    scenes.collection("Set").objects.link(capture)
    bpy.ops.octant.match_viewport()
    path = scenes.save(tmp_path / "set.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, loaded):
        loaded.collections = ["Set"]
    scene, linked = bpy.context.scene, loaded.collections[0]
    scene.collection.children.link(linked)
    linked.override_hierarchy_create(scene, scene.view_layers[0], do_fully_editable=True)
    if linked in scene.collection.children.values():
        scene.collection.children.unlink(linked)
    shots.aim(GARDEN_VIEW)
    scenes.set_up_render(scene, size=(64, 48))
    bpy.ops.octant.match_viewport()
    assert psnr(render(tmp_path), wanted) > 42 and len(scene.objects) == 3


def test_a_capture_in_a_background_scene_is_matched(scene, garden, tmp_path, wanted):
    shot(garden, GARDEN_VIEW, match=False)
    front = bpy.context.window.scene = bpy.data.scenes.new("Shot")
    front.background_set = scene
    shots.aim(GARDEN_VIEW)
    scenes.set_up_render(front, size=(64, 48))
    bpy.ops.octant.match_viewport()
    assert psnr(render(tmp_path), wanted) > 42


def test_pure_colours_are_kept_until_the_output_becomes_light(scene, tmp_path):
    values = captures.columns(200)
    values |= {f"f_dc_{k}": values["x"] * 0 + each for k, each in enumerate((1.7, 1.2, -1.7))}
    values |= {f"scale_{k}": values["x"] * 0 - 1 for k in range(3)}
    path = captures.write_ply(tmp_path / "yellow.ply", values)
    shot(path, GARDEN_VIEW)
    assert scene.octant.exact_colours
    assert psnr(render(tmp_path), shots.expected(path, GARDEN_VIEW)) > 42

    shots.glowing((0.9, -4.5, 2.5), 0.2, colour=(8, 4, 2))
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.filepath = str(tmp_path / "light.exr")
    bpy.ops.render.render(write_still=True)
    light = np.reshape(bpy.data.images.load(scene.render.filepath).pixels[:], (48, 64, 4))[::-1]
    assert scene.view_settings.view_transform == "AgX" and light.min() > -0.01
    np.testing.assert_allclose(light[shots.pixel_of((0.9, -4.5, 2.5))][:3], (8, 4, 2), rtol=0.05)
