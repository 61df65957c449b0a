import bpy
import numpy as np
import pytest
import scenes
import shots
from scenes import BEHIND, animate, cube, hidden, psnr, render, user_state

import octant
from octant.addon.app.cli import parser
from octant.addon.base import animation
from octant.addon.features.culling import bake, bake_record
from octant.core.progress import finish

FRAMES = range(1, 31)


@pytest.fixture
def turning(scene):
    scene.frame_end, scene.octant.keep_distance = 30, 0
    scenes.pan(scenes.camera(), 30, 90)
    return scenes.ring(24)


def animation_state():
    def describe(data):
        return data and [
            data.action and data.action.name,
            len(data.drivers),
            data.nla_tracks.keys(),
        ]

    keys = [
        (c.data_path, [k.co[:] for k in c.keyframe_points])
        for o in bpy.data.objects
        for c in animation.curves(o)
    ]
    objects = {o.name: [describe(o.animation_data), o.select_get()] for o in bpy.data.objects}
    return [user_state(), bpy.data.actions.keys(), objects, keys, list(bpy.context.scene.keys())]


def each_frame(read):
    values = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        values.append(read())
    bpy.context.scene.frame_set(1)
    return values


def test_a_bake_plays_without_octant(scene, turning, tmp_path):
    animate(cube("Mover"), "location", {1: BEHIND, 30: (-20, 0, 0)})
    truth = each_frame(scenes.really_in_view)
    bpy.ops.octant.bake()
    code = """
        result = []
        for frame in range(1, 31):
            bpy.context.scene.frame_set(frame)
            result.append(sorted(scenes.hidden()))
            assert result[-1] == sorted(obj.name for obj in bpy.data.objects if obj.hide_render)
    """
    played = scenes.in_new_process(code, scenes.save(tmp_path / "baked.blend"))
    for in_view, names in zip(truth, played, strict=True):
        assert not in_view & set(names) and len(names) >= 20
    assert turning[14].hide_render and turning[14].animation_data is None
    for curve in animation.curves(turning[3]):
        assert [key.co.y for key in curve.keyframe_points] == [0, 1, 0, 1, 0]
        assert {key.interpolation for key in curve.keyframe_points} == {"CONSTANT"}


def test_the_users_animation_is_untouched_and_clearing_is_exact(scene, turning, tmp_path):
    first, second, keyed, driven, layered = turning[2:7]
    animate(first, "scale", {1: (1, 1, 1), 5: (1, 1, 2)})
    next(c for c in animation.curves(first) if c.array_index == 2).modifiers.new("CYCLES")
    second.animation_data_create().action = first.animation_data.action
    second.animation_data.action_slot = first.animation_data.action_slot
    animate(keyed, "hide_viewport", {1: False, 20: True})
    driven.driver_add("hide_render").driver.expression = "frame > 9"
    animate(layered, "rotation_euler", {1: (0, 0, 0), 30: (0, 0, 2)})
    data = layered.animation_data
    data.nla_tracks.new().strips.new("Own", 3, data.action)
    data.action = None
    turning[13].hide_viewport = True
    turning[12].select_set(True)

    def poses():
        shown = (obj for obj in (first, second, layered) if obj.visible_get())
        return {obj.name: np.array(obj.matrix_world).tolist() for obj in shown}

    def own_visibility():
        return keyed.hide_viewport, keyed.hide_render, driven.hide_viewport, driven.hide_render

    free, own, before = each_frame(poses), each_frame(own_visibility), animation_state()
    bpy.ops.octant.bake()
    bpy.ops.octant.bake()
    baked = each_frame(poses)
    assert all(a.items() >= b.items() for a, b in zip(free, baked, strict=True)) and baked != free
    assert each_frame(own_visibility) == own
    scene.frame_set(20)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "baked.blend")))
    bpy.ops.octant.clear_bake()
    bpy.context.scene.frame_set(1)
    assert animation_state() == before


def test_keys_added_after_the_bake_survive_clearing(scene, turning):
    bpy.ops.octant.bake()
    turning[3].keyframe_insert("location", frame=3)
    bpy.ops.octant.clear_bake()
    assert animation.paths(turning[3]) == {"location"}


def test_short_gaps_are_closed(scene):
    scene.frame_end = 30
    scenes.camera()
    here, away = (0, 20, 0), (0, -50, 0)
    animate(cube("Blinker"), "location", {5: here, 6: away, 8: away, 9: here, 12: here, 13: away})
    bpy.ops.octant.bake()
    assert each_frame(lambda: bool(hidden())) == [False] * 12 + [True] * 18


def test_a_partial_bake_leaves_other_frames_whole(scene, turning):
    bpy.ops.octant.bake(frame_start=10, frame_end=12)
    assert [bool(names) for names in each_frame(hidden)] == [10 <= frame <= 12 for frame in FRAMES]
    assert bake_record.outdated_by(scene) == "The shot exceeds the bake"


def test_a_changed_camera_is_noticed(scene, turning, tmp_path):
    bpy.ops.octant.bake()
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "baked.blend")))
    scene = bpy.context.scene
    assert set(each_frame(lambda: bake_record.outdated_by(scene))) == {None}
    key = next(animation.curves(scene.camera)).keyframe_points[1]
    for owner, name in ((scene.camera.data, "lens"), (scene.camera.location, "x"), (key.co, "y")):
        before = getattr(owner, name)
        setattr(owner, name, before + 1)
        assert bake_record.outdated_by(scene) == "The camera has changed"
        setattr(owner, name, before)
        assert bake_record.outdated_by(scene) is None


def test_cancelling_keeps_the_earlier_bake(scene, turning):
    finish(bake.bake(scene, 1, 30))
    before, job = animation_state(), bake.bake(scene, 1, 20)
    assert [next(job), next(job)] == [0.05, 0.1]
    job.close()
    assert animation_state() == before and scene.frame_current == 1


def test_baking_under_live_culling(scene, turning):
    scene.octant.margin = 0.1
    before = animation_state()
    scene.octant.cull_viewport = True
    bpy.ops.octant.bake()
    baked = each_frame(hidden)
    scene.octant.cull_viewport = False
    assert each_frame(hidden) == baked
    scene.octant.cull_viewport = True
    bpy.ops.octant.clear_bake()
    assert octant.stats(scene).objects_culled > 15
    bpy.ops.octant.restore()
    assert animation_state() == before


@pytest.mark.parametrize(
    "trap", [shots.tower, shots.render_only_modifier, shots.whip_pan, shots.mirror]
)
def test_a_baked_render_is_the_same(scene, tmp_path, trap):
    shots.street(scene)
    trap(scene)
    bpy.data.objects["Sun"].hide_viewport = True
    full = render(tmp_path)
    assert parser.main(["bake", str(scenes.save(tmp_path / "shot.blend"))]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot-baked.blend"))
    assert bpy.data.objects["Distant"].hide_render
    assert psnr(full, render(tmp_path)) > 45


def test_verify_checks_the_bake(scene):
    shots.street(scene)
    shots.tower(scene)
    scene.octant.keep_shadows = False
    bpy.ops.octant.bake()
    scene.octant.keep_shadows = True
    bpy.ops.octant.verify(width=48)
    assert octant.stats(scene).verified_db < 40 and bpy.data.objects["Witness"].hide_render


def test_the_first_frame_after_a_cut_is_baked_for_the_new_camera(scene):
    scenes.cube("Behind", scenes.BEHIND)
    scene.frame_end = 4
    for frame, turn in ((3, 180), (1, 0)):
        scene.timeline_markers.new("Cut", frame=frame).camera = scenes.camera(turn=turn)
    bpy.ops.octant.bake()
    for frame, expected in ((2, {"Behind"}), (3, set())):
        scene.frame_set(frame)
        assert hidden() == expected


def test_a_mesh_with_an_armature_is_baked_and_a_moved_bone_makes_that_stale(scene):
    scenes.camera()
    bpy.ops.object.armature_add()
    rig, scene.frame_end = bpy.context.object, 2
    scenes.cube("Body", (0, 9, 0), parent=rig).modifiers.new("Rig", "ARMATURE").object = rig
    bpy.ops.octant.bake()
    assert bake_record.outdated_by(scene) is None
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones[0].head.x = 1
    bpy.ops.object.mode_set(mode="OBJECT")
    assert bake_record.outdated_by(scene)
