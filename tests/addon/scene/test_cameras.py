import bpy
import numpy as np
import pytest
from mathutils import Vector
from scenes import AHEAD, BEHIND, add, animate, camera, cube, hidden, in_frame

from octant.addon.scene.cameras import camera_view


def assert_matches_blender(scene, rng):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    cam = scene.camera.evaluated_get(depsgraph)
    view = camera_view(scene.camera, scene, depsgraph)
    weights = rng.uniform(-0.3, 1.3, (500, 3))
    points = view.corners()[None]
    for axis in range(3):
        share = weights[:, axis, None, None]
        points = points[:, 0::2] * (1 - share) + points[:, 1::2] * share
    points = points[:, 0][np.abs(np.abs(weights - 0.5) - 0.5).min(axis=1) > 1e-3]
    expected = [in_frame(scene, cam, Vector(point)) for point in points]
    assert 0.1 < np.mean(expected) < 0.5
    assert view.frustum().touches(np.hstack([points, points])).tolist() == expected


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
@pytest.mark.parametrize("fit", ["AUTO", "HORIZONTAL", "VERTICAL"])
def test_frustum_matches_world_to_camera_view(scene, kind, fit):
    rng = np.random.default_rng(1)
    cam, parent = camera(), add("Parent")
    cam.parent, cam.data.type, cam.data.sensor_fit = parent, kind, fit
    for _ in range(12):
        render, data = scene.render, cam.data
        render.resolution_x, render.resolution_y = map(int, rng.integers(100, 2000, 2))
        render.pixel_aspect_x, render.pixel_aspect_y = rng.choice([1, 1.5, 2], 2)
        data.lens, data.ortho_scale = rng.uniform(10, 150), rng.uniform(2, 40)
        data.sensor_width, data.sensor_height = rng.uniform(10, 50, 2)
        data.shift_x, data.shift_y = rng.uniform(-0.8, 0.8, 2)
        data.clip_start, data.clip_end = rng.uniform(0.5, 5), rng.uniform(20, 200)
        cam.scale, parent.scale = rng.uniform(0.2, 4, 3), [rng.uniform(0.2, 4)] * 3
        for obj in (cam, parent):
            obj.location, obj.rotation_euler = rng.uniform(-9, 9, (2, 3))
        assert_matches_blender(scene, rng)


def test_constrained_camera_with_an_animated_lens(scene):
    cam, target = camera(), add("Target")
    cam.constraints.new("TRACK_TO").target = target
    animate(target, "location", {1: AHEAD, 9: (20, -5, 8)})
    animate(cam.data, "lens", {1: 15, 9: 120})
    for frame in (1, 4, 9):
        scene.frame_set(frame)
        assert_matches_blender(scene, np.random.default_rng(frame))


def test_markers_switch_the_camera(scene):
    cube("Ahead", AHEAD), cube("Behind", BEHIND)
    scene.timeline_markers.new("b", frame=5).camera = camera("Back", turn=180)
    scene.timeline_markers.new("a", frame=1).camera = camera("Front")
    scene.octant.cull_viewport = True
    assert hidden() == {"Behind"}
    scene.frame_set(5)
    assert hidden() == {"Ahead"}


def test_a_panoramic_camera_culls_nothing_by_direction(scene):
    cube("Behind", BEHIND)
    camera().data.type = "PANO"
    bpy.ops.octant.cull()
    assert hidden() == set()


def test_no_camera_is_a_clear_error(scene):
    cube("Cube")
    with pytest.raises(RuntimeError, match="has no camera"):
        bpy.ops.octant.cull()
    scene.octant.cull_viewport = True
    assert hidden() == set()
