"""Measure compares like with like, and leaves the file as it was."""

import tempfile

import bpy
import pytest
import scatters
import scenes
import shots

import octant
from octant.addon.app import measure
from octant.addon.features.instancing.cull_nodes import CULLER, LIGHTS


def state(scene):
    return scenes.user_state(), scenes.settings_of(scene), scene.frame_current


def test_playback_is_timed_and_restored(scene):
    scenes.pan(scenes.camera(), 30, 30)
    scenes.ring(20, scenes.waving)
    before = state(scene)
    bpy.ops.octant.measure(frames=5)
    stats = octant.stats(scene)
    assert min(stats.playback_ms) > 0 and stats.render_seconds is None and state(scene) == before


def test_the_pass_without_culling_has_none_and_pays_for_none(scene):
    scenes.pan(scenes.camera(), 9, 10)
    scenes.animate(lamp := shots.light("POINT"), "location", {1: (0, 0, 9), 9: (9, 0, 9)})
    behind, scene.frame_end = scenes.cube("Behind", (0, -900, 0)), 9
    obj = scatters.scatter([scenes.AHEAD, (0, -900, 0)])
    bpy.ops.octant.bake()
    seen = []

    def note(_scene, depsgraph):
        again = any(u.id.original == obj and u.is_updated_geometry for u in depsgraph.updates)
        seen.append((behind.visible_get(), len(scatters.places_in(depsgraph)), again))

    with scatters.handling(frame_change_post=note):
        bpy.ops.octant.measure(frames=3)
        assert seen[1:4] == [(True, 2, False)] * 3 and seen[-2] == (False, 1, True)
        scene.frame_set(5)
        assert seen[-1] == (False, 1, True) and LIGHTS[0][0].get(CULLER.on(obj)) == lamp


def test_a_render_is_compared_in_time_and_memory(scene, tmp_path):
    shots.street(scene)
    bpy.data.objects["Distant"].modifiers[0].render_levels = 8
    bpy.ops.wm.save_as_mainfile(filepath=str(blend := tmp_path / "shot.blend"))
    before = state(scene), blend.read_bytes(), bpy.data.filepath
    bpy.ops.octant.measure(frames=1, render=True)
    stats = octant.stats(scene)
    assert min(stats.render_seconds) > 0
    assert stats.render_bytes[0] > stats.render_bytes[1] + 50 * 2**20
    assert (state(scene), blend.read_bytes(), bpy.data.filepath) == before


@pytest.mark.parametrize("done", [0, 0.3])
def test_cancelling_leaves_nothing_behind(scene, tmp_path, monkeypatch, done):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    shots.street(scene)
    modifier = CULLER.on(scatters.scatter([scenes.AHEAD, (0, -900, 0)]))
    before, job = state(scene), measure.measure(scene, 3, render=True)
    while next(job) < done or (done and not any(tmp_path.iterdir())):
        pass
    job.close()
    assert state(scene) == before and not any(tmp_path.iterdir())
    assert modifier.show_viewport and not any(node.mute for node in modifier.node_group.nodes)


def test_a_render_needs_a_camera(scene):
    with pytest.raises(RuntimeError, match="camera"):
        bpy.ops.octant.measure(render=True)
