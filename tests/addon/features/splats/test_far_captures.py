"""Captures far from their file's origin keep their shape, their neighbours and their place."""

import bpy
import captures
import numpy as np
import pytest
from splat_edits import edit, join, select
from splat_scenes import import_splats

from octant.addon.features.splats import file_frame

pytestmark = pytest.mark.usefixtures("splat_nodes")
UTM = np.array([500_000.25, 5_400_000.75, 100.0])


def write(path, middle, seed=0):
    values = captures.columns(60, 0, seed)
    centres = np.column_stack([values[axis] for axis in "xyz"]) + np.asarray(middle, float)
    return captures.write_ply(path, values | dict(zip("xyz", centres.T, strict=True))), centres


def imported(path, **options):
    return import_splats(path, quality="LOSSLESS", lod=False, **options)


def moved(matrix, centres):
    return centres @ matrix[:3, :3].T + matrix[:3, 3]


def in_world(obj):
    bpy.context.view_layer.update()
    return moved(np.array(obj.matrix_world), np.array([each.co for each in obj.data.vertices]))


def assert_maps(obj, centres, rows=slice(None)):
    shown = in_world(obj)[rows]
    np.testing.assert_allclose(moved(file_frame.to_world(obj), centres), shown, atol=2e-4)


def test_the_files_frame_follows_blenders_tools(tmp_path):
    path, centres = write(tmp_path / "a.ply", UTM)
    obj = imported(path)
    assert np.abs(in_world(obj)).max() < 10
    assert_maps(obj, centres)
    obj.location, obj.rotation_euler, obj.scale = (3, -2, 7), (0.3, 1, 2), (2, 1, 0.5)
    bpy.ops.object.transform_apply()
    assert_maps(obj, centres)
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
    assert_maps(obj, centres)
    edit(obj, lambda mesh: [mesh.verts.remove(each) for each in list(mesh.verts)[30:]])
    obj.location.x += 5
    bpy.ops.object.transform_apply()
    assert_maps(obj, centres[:30])
    join(obj, imported(write(tmp_path / "b.ply", (1, 2, 3), seed=1)[0]))
    assert_maps(obj, centres[:30], slice(30))


def test_far_neighbours_line_up_in_any_up_axis(tmp_path):
    (first, _), (second, centres) = (
        write(tmp_path / "a.ply", UTM),
        write(tmp_path / "b.ply", UTM + 40),
    )
    a = imported(first)
    b = imported(second)
    for axis in ("NEGATIVE_Y", "Z"):
        a.octant.up_axis = b.octant.up_axis = axis
        shown = in_world(b)
        np.testing.assert_allclose(moved(file_frame.to_world(a), centres), shown, atol=1e-4)


def test_a_capture_that_blender_can_draw_stays_where_its_file_has_it(tmp_path):
    path, centres = write(tmp_path / "a.ply", (20_000, -300, 0))
    np.testing.assert_allclose(in_world(imported(path, up_axis="Z")), centres, atol=1e-6)


def exported(path, **options):
    bpy.ops.octant.export_splats(filepath=str(path), **options)
    stored = captures.stored(path, origin=None)
    return stored.attributes["position"] + np.array(stored.origin), stored


def test_an_export_goes_back_to_the_files_coordinates(tmp_path):
    (first, some), (second, more) = (
        write(tmp_path / "a.ply", UTM),
        write(tmp_path / "b.ply", UTM + 9),
    )
    select(imported(first), imported(second))
    np.testing.assert_allclose(exported(tmp_path / "c.ply")[0], [*some, *more], rtol=0, atol=1e-5)
    assert np.abs(exported(tmp_path / "c.ply", restore_place=False)[0]).max() < 20
    merged, _ = exported(tmp_path / "c.ply", count=30)
    assert len(merged) <= 30 and np.abs(merged - UTM).max() < 20


def test_an_object_placed_far_away_keeps_its_shape_or_says_what_changed(tmp_path, capfd):
    path, centres = write(tmp_path / "a.ply", (0, 0, 0))
    imported(path, up_axis="Z").location.x = 3e7
    np.testing.assert_allclose(exported(tmp_path / "b.ply")[0] - (3e7, 0, 0), centres, atol=1e-5)
    np.testing.assert_allclose(exported(tmp_path / "b.splat", up_axis="Z")[0], centres, atol=1e-5)
    assert "its point (30000000, 0, 0) was moved to the origin" in capfd.readouterr().out


def test_scales_beyond_the_packed_range_are_kept(tmp_path):
    for size in (1e-7, 1e8):
        assert_scales_are_kept(tmp_path, size)
        bpy.data.objects.remove(bpy.context.object)


def assert_scales_are_kept(tmp_path, size):
    values = captures.columns(60, 0)
    values |= {axis: values[axis] * np.float32(size) for axis in "xyz"}
    values |= {f"scale_{k}": values[f"scale_{k}"] + np.float32(np.log(size)) for k in range(3)}
    original = captures.read(path := captures.write_ply(tmp_path / "a.ply", values))
    obj = import_splats(path, up_axis="Z")
    obj.octant.pixel_error = 0
    centres, stored = exported(tmp_path / "b.ply")
    np.testing.assert_allclose(centres, original.position.T, rtol=1e-5)
    np.testing.assert_allclose(stored.attributes["octant_scale"], original.log_scale.T, atol=0.02)
    if bpy.app.version >= (5, 3):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        sizes = [
            each.matrix_world[0][0] * np.array([v.vector for v in scale.data])
            for each in depsgraph.object_instances
            if each.object.type == "POINTCLOUD"
            and (scale := each.object.data.attributes.get("scale"))
        ]
        np.testing.assert_allclose(np.concatenate(sizes), np.exp(original.log_scale.T), rtol=0.02)


def test_two_splats_are_two_vertices_until_they_need_anchors(tmp_path):
    for step in ("apply", "move", "join"):
        assert_two_splats_survive(tmp_path, step)


def assert_two_splats_survive(tmp_path, step):
    path = captures.write_ply(tmp_path / "a.ply", captures.columns(2, 1))
    obj, expected = imported(path), captures.read(path)
    assert len(obj.data.vertices) == 2
    if step == "join":
        obj = join(imported(path, up_axis="Z"), obj)
    else:
        obj.location.x = step == "move"
        expected.position[0] += obj.location.x
        bpy.ops.object.transform_apply()
    bpy.ops.octant.export_splats(filepath=str(path), up_axis="NEGATIVE_Y")
    captures.assert_same(captures.read(path)[-2:], expected)
