"""Captures far from their file's origin keep their shape, their neighbours and their place."""

import bpy
import captures
import numpy as np
import pytest
from splat_edits import edit, join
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


@pytest.mark.parametrize("middle", [(0, 0, 0), UTM])
def test_the_files_frame_follows_blenders_tools(tmp_path, middle):
    path, centres = write(tmp_path / "a.ply", middle)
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
