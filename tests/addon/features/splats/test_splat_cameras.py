"""A capture's own cameras see its splats where the photos do."""

import bpy
import camera_files as files
import captures
import numpy as np
import pytest
import scenes
import snapshots
from bpy_extras.object_utils import world_to_camera_view
from PIL import Image
from splat_edits import select
from splat_scenes import import_splats

from octant.addon.features.splats.cameras import importing


@pytest.fixture
def capture(scene, tmp_path):
    def imported(around=(0, 0, 0)):
        values = captures.columns(12)
        values |= {axis: values[axis].astype("f8") + around[k] for k, axis in enumerate("xyz")}
        obj = import_splats(captures.write_ply(tmp_path / "scan.ply", values), lod=False)
        return obj, np.column_stack([values[axis] for axis in "xyz"])

    return imported


def assert_sees(camera, obj, expected):
    """Through the matrix that Blender renders with, which knows the shape of a pixel."""
    depsgraph, render = bpy.context.evaluated_depsgraph_get(), bpy.context.scene.render
    camera = camera.evaluated_get(depsgraph)
    size, aspect = files.SIZE, {"scale_x": render.pixel_aspect_x, "scale_y": render.pixel_aspect_y}
    window = camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1], **aspect)
    matrix = window @ camera.matrix_world.normalized().inverted() @ obj.matrix_world
    x, y, _, w = np.array([matrix @ vertex.co.to_4d() for vertex in obj.data.vertices]).T
    assert (render.resolution_x, render.resolution_y) == size and (w > 0).all()
    np.testing.assert_allclose(np.c_[1 + x / w, 1 - y / w] / 2 * size, expected, atol=0.01)


@pytest.mark.parametrize(("around", "tallness"), [((0, 0, 0), 1.1), ((4e6, -5e5, 300), 0.9)])
def test_cameras_line_up_and_follow_the_capture(scene, capture, tmp_path, around, tallness):
    (obj, points), photos = capture(around), files.photos(tallness=tallness, around=around)
    files.colmap(tmp_path / "sparse/0", photos, binary=True)
    (tmp_path / "images").mkdir()
    Image.new("RGB", files.SIZE).save(tmp_path / "images/p 10.png")
    obj.location, obj.rotation_euler.z, obj.scale = (1, 2, 3), 0.4, (2, 2, 2)
    bpy.ops.object.transform_apply()
    bpy.ops.octant.import_cameras(filepath=str(tmp_path))
    cameras = [bpy.data.objects[f"p {k}"] for k in (9, 10, 11)]
    assert [len(each.data.background_images) for each in cameras] == [0, 1, 0]
    assert scene.camera == cameras[0] and bpy.context.object == obj
    obj.location, obj.rotation_euler.y, obj.scale = (0, -4, 1), 1, (0.5, 0.5, 0.5)
    obj.octant.up_axis = "X"
    for camera, photo in zip(cameras, photos, strict=True):
        assert_sees(camera, obj, photo.project(points))


def test_a_farm_is_spared_the_photos(scene, tmp_path, capfd):
    files.colmap(tmp_path, files.photos(2), binary=True)
    for name in ("p 9.png", "p 10.png"):
        Image.new("RGB", files.SIZE).save(tmp_path / name)
    bpy.ops.octant.import_cameras(filepath=str(tmp_path))
    spared, used = bpy.data.images["p 9.png"], bpy.data.images["p 10.png"]
    scenes.material(scenes.cube("Card")).node_tree.nodes.new("ShaderNodeTexImage").image = used
    bpy.ops.octant.prepare(frame_end=1)
    assert used.packed_file and not spared.packed_file and spared.size[:] == files.SIZE
    assert "p 9.png" not in "".join(capfd.readouterr())


def test_one_animated_camera_survives_apply(scene, capture, tmp_path, capfd):
    (obj, points), photos = capture(), files.photos(4)
    (tmp_path / "images").mkdir()
    for photo in photos:
        Image.new("RGB", files.SIZE).save(tmp_path / "images" / photo.name)
    scene.frame_start = 101
    path = files.transforms(tmp_path / "transforms.json", photos, k1=0.1)
    bpy.ops.octant.import_cameras(filepath=str(path), animated=True)
    assert "distortion of 4 cameras (OPENCV) was dropped" in "".join(capfd.readouterr())
    obj.location, obj.rotation_euler.z = (1, 2, 3), 0.4
    bpy.ops.object.transform_apply()
    assert len(bpy.data.cameras) == 1
    (background,) = scene.camera.data.background_images
    for frame, photo in enumerate(photos, 101):
        scene.frame_set(frame)
        assert_sees(scene.camera, obj, photo.project(points))
        user = background.image_user
        assert f"p {frame - user.frame_start + 1 + user.frame_offset}.png" == photo.name


@pytest.mark.parametrize("around", [(0, 0, 0), (2e4, 0, 0)])
def test_with_no_capture_they_stand_as_one_would_be_imported(scene, capture, tmp_path, around):
    photos = files.photos(centred=True, around=around)
    files.cameras_json(tmp_path / "cameras.json", photos)
    scene.render.resolution_x, scene.render.resolution_y = 640, 480
    bpy.ops.octant.import_cameras(filepath=str(tmp_path), set_resolution=False)
    obj, points = capture(around)
    bpy.context.view_layer.update()
    x, y, _ = world_to_camera_view(scene, scene.camera, obj.matrix_world @ obj.data.vertices[0].co)
    assert (x * 64, 48 - y * 48) == pytest.approx(photos[0].project(points)[0], abs=0.05)
    assert scene.render.resolution_x == 640


def test_a_cancelled_import_leaves_nothing(scene, tmp_path):
    files.colmap(tmp_path, files.photos(tallness=1.1), binary=False)
    before = snapshots.of_file()
    job = importing.import_cameras(tmp_path, None, importing.Options())
    while len(bpy.data.cameras) < 2:
        next(job)
    job.close()
    assert not snapshots.differences(before, snapshots.of_file())


def test_only_what_the_points_confirm_is_called_lined_up(scene, tmp_path, capfd):
    values, photos = captures.surface(3000), files.photos()
    points = np.column_stack([values[axis] for axis in "xyz"])
    import_splats(captures.write_ply(tmp_path / "scan.ply", values), lod=False)
    bpy.ops.octant.import_cameras(filepath=str(files.colmap(tmp_path, photos, binary=True)))
    assert "not confirmed" in "".join(capfd.readouterr())
    files.points(tmp_path, points[::2], binary=True)
    bpy.ops.octant.export_splats(filepath=str(tmp_path / "web.spz"))
    obj = import_splats(tmp_path / "web.spz", lod=False)
    bpy.ops.octant.import_cameras(filepath=str(tmp_path))
    assert 'lined up with "web"' in "".join(capfd.readouterr())
    assert_sees(bpy.data.objects["p 9.001"], obj, photos[0].project(points))


def test_clipping_follows_the_scale_of_the_capture(scene, capture, tmp_path):
    obj, _ = capture()
    bpy.ops.octant.import_cameras(filepath=str(files.colmap(tmp_path, files.photos(), True)))
    for scale in (1, 1e-3, 1e7):
        obj.scale = (scale,) * 3
        bpy.ops.object.transform_apply()
        lens = scene.camera.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        away = scene.camera.matrix_world.translation.length
        assert away / 1e4 < lens.clip_start < away / 100 and away * 10 < lens.clip_end < away * 1e3
    assert all(
        each.driver.is_simple_expression for each in scene.camera.data.animation_data.drivers
    )


def test_join_leaves_the_cameras_where_they_were(scene, capture, tmp_path):
    obj, _ = capture()
    bpy.ops.octant.import_cameras(filepath=str(files.colmap(tmp_path, files.photos(), True)))
    obj.location, obj.rotation_euler.z, obj.scale = (1, 2, 3), 0.4, (2, 2, 2)
    bpy.context.view_layer.update()
    before = np.array(scene.camera.matrix_world)
    for host in (capture()[0], scenes.cube("Wall")):
        host.location.y = 7
        select(host, obj)
        bpy.context.view_layer.objects.active = host
        bpy.ops.object.join()
        bpy.context.view_layer.update()
        np.testing.assert_allclose(scene.camera.matrix_world, before, atol=1e-4)
        obj = scene.camera.parent.parent
        assert "Octant Splats" in obj.modifiers
