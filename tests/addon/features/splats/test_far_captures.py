"""Captures far from their file's origin keep their shape, their neighbours and their place."""

import bpy
import captures
import numpy as np
import pytest
from splat_edits import edit, join, select
from splat_scenes import import_splats

from octant.addon.features.splats import file_frame

pytestmark = pytest.mark.usefixtures("scene")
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


def tiles(tmp_path, middle=UTM):
    first, some = write(tmp_path / "a.ply", middle)
    second, more = write(tmp_path / "b.ply", middle + np.array([30, 0, 5]), seed=1)
    return first, second, np.vstack([some, more])


def brought_in_apart(*paths):
    """As if each were appended from a .blend of its own."""
    objects = []
    for path in paths:
        objects.append(imported(path, up_axis="Z"))
        bpy.context.collection.objects.unlink(objects[-1])
    for obj in objects:
        bpy.context.collection.objects.link(obj)
    bpy.context.view_layer.update()
    return objects


def assert_exports(tmp_path, objects, centres):
    select(*objects)
    np.testing.assert_allclose(exported(tmp_path / "c.ply")[0], centres, rtol=0, atol=0.01)


@pytest.mark.parametrize(("middle", "axis"), [(UTM, "AUTO"), (UTM, "Y"), ((99_980, 0, 0), "AUTO")])
def test_a_tile_lines_up_with_one_whose_up_axis_was_changed(tmp_path, middle, axis):
    first, second, both = tiles(tmp_path, middle)
    a = imported(first, up_axis="NEGATIVE_Y")
    a.octant.up_axis = "Z"
    b = imported(second, up_axis=axis)
    assert b.octant.up_axis == axis.replace("AUTO", "Z")
    b.octant.up_axis = "Z"
    np.testing.assert_allclose(in_world(b) - in_world(a), both[60:] - both[:60], atol=0.01)
    assert_exports(tmp_path, [b, a], np.roll(both, 60, axis=0))


def test_appended_tiles_export_to_their_own_places_and_can_be_lined_up(tmp_path, capfd):
    *paths, both = tiles(tmp_path)
    a, b = brought_in_apart(*paths)
    assert_exports(tmp_path, [a, b], both)
    assert '"b" is not lined up with "a"' in capfd.readouterr().out
    b.location.x = 3
    select(b, a)
    np.testing.assert_allclose(exported(tmp_path / "c.ply")[0][60:], both[:60], rtol=0, atol=1e-4)
    assert '"b" was moved by hand' in capfd.readouterr().out
    bpy.ops.object.transform_apply()
    bpy.ops.octant.line_up_splats()
    np.testing.assert_allclose(in_world(b) - in_world(a), both[60:] - both[:60], atol=1e-4)
    assert_exports(tmp_path, [a, b], both)
    assert not file_frame.lost_neighbour(a, bpy.context.scene)


def test_a_linked_duplicate_keeps_its_distance_when_its_tile_is_lined_up(tmp_path):
    *paths, both = tiles(tmp_path)
    a, b = brought_in_apart(*paths)
    bpy.context.collection.objects.link(twin := b.copy())
    twin.location.z += 5
    select(b)
    bpy.ops.octant.line_up_splats()
    assert_exports(tmp_path, [a, b, twin], np.vstack([both, both[60:] + np.array([0, 0, 5])]))


@pytest.mark.parametrize("way", ["unmoved", "moved", "into a mesh"])
def test_join_keeps_the_places_of_tiles_or_the_export_says_so(tmp_path, capfd, way):
    *paths, both = tiles(tmp_path)
    objects = brought_in_apart(*paths)
    objects[1].location.x = 3 * (way == "moved")
    if way == "into a mesh":
        bpy.ops.mesh.primitive_cube_add(location=(1, 2, 3), rotation=(1, 0, 0))
        objects.insert(0, bpy.context.object)
    bpy.context.view_layer.update()
    join(*objects)
    select(bpy.data.objects["a"])
    kept = 60 if way == "moved" else 120
    centres, _ = exported(tmp_path / "c.ply")
    assert np.abs(both[:kept, None] - centres).max(axis=2).min(axis=1).max() < 1e-3
    assert ("not at its file's place" in capfd.readouterr().out) == (way == "moved")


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
