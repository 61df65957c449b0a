"""Blender's own operators on splat objects, against the picture and the export before them."""

from pathlib import Path

import bpy
import captures
import numpy as np
import pytest
import scenes
from splat_edits import (
    SAME_DB,
    add_crop,
    assert_among,
    assert_unchanged,
    control,
    crop_of,
    edit,
    join,
    select,
)
from splat_scenes import drawn_count, needs_native

import bmesh  # isort: skip (as a module, it exists only after bpy)

import octant
from octant.addon.features.splats import edit_tracking, statistics
from octant.addon.geometry.splats import controls, storage
from octant.core.splats import assembling

QUALITIES = ["BALANCED", "COMPACT", "LOSSLESS"]


@pytest.mark.parametrize(("quality", "lod"), [("BALANCED", 1), ("COMPACT", 1), ("LOSSLESS", 0)])
def test_applying_transforms_changes_nothing(scene, add, look, quality, lod):
    obj = add(quality=quality, lod=bool(lod))
    obj.octant.pixel_error = 6
    add_crop(obj).rotation_euler.z = 0.5
    control(obj, max_size=0.6)
    stored = storage.read_attributes(obj)
    for scale, steps in (
        ((1.5, 1.5, 1.5), ["location", "scale", "rotation"]),
        ((-1, 0.6, 1.3), ["location rotation scale"]),
    ):
        obj.location, obj.scale = (0.3, 1, -0.2), scale
        obj.rotation_euler.z += 0.7
        before, stats = look(), octant.stats(scene)
        boxes = len(statistics.cut_lines(obj, None).ends) if lod else 0
        for step in steps:
            parts = {name: name in step for name in ("location", "rotation", "scale")}
            bpy.ops.object.transform_apply(**parts)
        bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
        assert_unchanged(look(), before)
        after = octant.stats(scene)
        assert (after.splats_drawn, after.splats_in_view) == (
            stats.splats_drawn,
            stats.splats_in_view,
        )
        assert not lod or len(statistics.cut_lines(obj, None).ends) == boxes
    for name in stored.keys() - {"position"}:
        np.testing.assert_array_equal(storage.read_attributes(obj)[name], stored[name])


@pytest.mark.parametrize(("count", "flat"), [(1, False), (3, False), (200, True)])
def test_a_flat_or_tiny_capture_can_be_applied_and_joined(add, look, count, flat):
    obj = add(count, 0, flat=flat, place=((0, 0, 0), (0.4, 0.3, 0), (1, -2.5, 1.4)))
    other = add(count, seed=1, flat=flat, place=((0, 1, 0), (0, 0, 1), (2, 2, 2)))
    other.octant.pixel_error = obj.octant.pixel_error = 0
    before = look()
    select(obj)
    bpy.ops.object.transform_apply()
    assert_unchanged(look(), before)
    assert storage.info(join(other, obj)).count == 2 * count
    assert_unchanged(look(), before)


def test_linked_duplicates_and_the_up_axis_after_applying(add, look):
    obj, fresh = add(up_axis="Y"), add(up_axis="X")
    turned = captures.read(export_alone(fresh))
    bpy.data.objects.remove(fresh)
    select(obj)
    bpy.ops.object.duplicate(linked=True)
    twin = bpy.context.object
    twin.location.x = 2
    before = look()
    select(obj, twin)
    bpy.ops.object.transform_apply()
    assert obj.data == twin.data
    assert_unchanged(look(), before)
    obj.octant.up_axis = "X"
    assert_among(captures.read(export_alone(obj)), turned)


def export_alone(obj):
    select(obj)
    path = bpy.app.tempdir + "alone.ply"
    bpy.ops.octant.export_splats(filepath=path, up_axis="Z")
    return Path(path)


@needs_native
def test_blenders_own_splats_follow_an_applied_transform(scene, add, look):
    add(place=((0, 1, 0), (1, 2, 3), (-1.5, 1, 1.2))).octant.output = "NATIVE"
    scenes.set_up_render(scene, size=(24, 24), samples=512)
    before = look()
    bpy.ops.object.transform_apply()
    assert_unchanged(look(), before, least_db=30)
    assert octant.stats(scene).splats_drawn == 300
    bpy.ops.octant.splats_to_native()
    bpy.ops.octant.splats_from_native(quality="LOSSLESS")
    assert_unchanged(look(False), before)


def test_applying_needs_no_octant(add, look, tmp_path):
    add(place=((0, 1, 0), (1, 2, 3), (-1, 1.5, 0.7)))
    before = look()
    code = f"""
        bpy.ops.object.transform_apply()
        result = scenes.render({str(tmp_path)!r}).tolist()
        bpy.ops.wm.save_mainfile()
    """
    picture = scenes.in_new_process(code, path := scenes.save(tmp_path / "a.blend"))
    assert scenes.psnr(np.array(picture), before[0]) > SAME_DB
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert_unchanged(look(), before)


def test_unlike_captures_join_undo_redo_and_reopen(add, look, tmp_path):
    first = add(quality="BALANCED", place=((1, 0, 0), (1, 0, 0), (0.8, 0.8, 0.8)))
    bpy.ops.object.transform_apply()
    second = add(200, 0, 1, quality="LOSSLESS", lod=False, place=((0, 1, 1), (0, 2, 0), (-1, 1, 1)))
    third = add(250, 3, 2, quality="COMPACT", place=((-1, 0, 0), (0, 0, 3), (1.2, 1.2, 1.2)))
    for obj in (first, second, third):
        obj.octant.pixel_error = 0
    add_crop(first), add_crop(third)
    control(first, exposure=-0.5, sh_degree=1)
    control(second, min_opacity=0.4, scale=0.7)
    control(third, tint=(1, 0.5, 0.5, 1), max_size=0.5)
    before = look()
    select(first, second, third)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    bpy.ops.ed.undo_push(message="Before")
    bpy.ops.object.join("EXEC_DEFAULT", True)
    info = storage.info(bpy.context.object)
    assert (info.count, info.edited, info.fault) == (len(before[1]), False, "") and info.merged
    assert_unchanged(look(), before)
    for step, count in ((bpy.ops.ed.undo, 3), (bpy.ops.ed.redo, 1)) * 2:
        step()
        assert len(storage.splat_objects()) == count
        assert_unchanged(look(), before)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    assert_unchanged(look(False), before)


@pytest.mark.parametrize("linked", [False, True])
def test_a_capture_joins_its_duplicate_with_no_new_rounding(add, look, linked):
    obj = add()
    obj.octant.pixel_error = 0
    add_crop(obj)
    control(obj, exposure=1.0)
    bpy.ops.object.duplicate(linked=linked)
    twin = bpy.context.object
    twin.location.x = 2
    control(twin, crop_invert=True)
    before = look()
    assert storage.info(join(obj, twin)).layout.encoding == "PACKED"
    assert_unchanged(look(), before)
    assert controls.EXPOSURE.get(obj.modifiers[0]) == 1


def test_a_large_join_stays_packed(add, look, monkeypatch):
    monkeypatch.setattr(assembling, "MOST_LOSSLESS", 500)
    first, second = add(), add(seed=1, place=((1, 0, 0), (1, 2, 3), (1, 1, 1)))
    before = look(False)
    assert storage.info(join(first, second)).layout.encoding == "PACKED"
    assert_unchanged(look(False), before, tolerance=0.05)


@pytest.mark.parametrize("mesh_is_active", [False, True])
def test_an_ordinary_mesh_is_parted_from_the_splats_again(add, look, mesh_is_active):
    obj, cube = add(), scenes.cube("Cube", (1.5, 0, 0), scale=(0.5, 0.5, 0.5))
    cube.data = cube.data.copy()
    scenes.material(cube, Emission_Color=(0, 1, 0, 1), Emission_Strength=1)
    obj.octant.pixel_error = 0
    add_crop(obj)
    control(obj, exposure=1.0)
    before = look()
    bpy.ops.ed.undo_push(message="Before")
    join(*((cube, obj) if mesh_is_active else (obj, cube)))
    for step in (lambda: None, bpy.ops.ed.undo, bpy.ops.ed.redo):
        step()
        assert_unchanged(look(), before)
        assert sorted(len(o.data.polygons) for o in bpy.data.objects if o.type == "MESH") == [0, 6]
    (splats,) = storage.splat_objects()
    assert "parted" in edit_tracking.note_on(splats) and crop_of(splats).parent == splats


def test_deleting_an_end_of_every_anchor_still_gives_a_new_tree(add):
    obj = add(quality="COMPACT")

    def delete(mesh):
        for vertex in {edge.verts[0] for edge in mesh.edges}:
            mesh.verts.remove(vertex)

    edit(obj, delete)
    assert storage.info(obj).merged and not storage.info(obj).edited


@pytest.mark.parametrize("quality", QUALITIES)
def test_separating_and_deleting_keep_the_other_splats(scene, add, look, quality):
    obj = add(quality=quality, place=((0, 0, 0), (1, 2, 3), (1, 1.5, -1)))
    obj.octant.pixel_error = 0
    bpy.ops.object.transform_apply()
    before = look()

    def separate(mesh):
        for vertex in mesh.verts:
            vertex.select = vertex.co.x > 0.5
        mesh.select_flush(True)
        bpy.ops.mesh.separate()

    edit(obj, separate)
    assert len(storage.splat_objects()) == 2
    assert_unchanged(look(), before)
    select(*storage.splat_objects())
    obj.rotation_euler.z = 1
    before = look()
    bpy.ops.object.transform_apply()
    assert_unchanged(look(), before)
    assert storage.info(join(*storage.splat_objects())).merged
    assert_unchanged(look(False), before)

    edit(obj := bpy.context.object, lambda mesh: bmesh.ops.delete(mesh, geom=mesh.verts[2:]))
    edit(obj, lambda mesh: bmesh.ops.delete(mesh, geom=mesh.verts[:]))
    assert octant.stats(scene).splats_stored == 0 == drawn_count(obj)
    with pytest.raises(RuntimeError, match="would hold no splats"):
        look(False)


def test_moving_an_anchor_moves_only_that_splat(add, look):
    obj = add(lod=False, place=((0, 0, 0), (1, 2, 3), (1, 1.5, -1)))
    bpy.ops.object.transform_apply()
    before, row = look(), obj.data.edges[0].vertices[0]
    for step in (1, -1):
        edit(
            obj,
            lambda mesh, step=step: setattr(mesh.verts[row].co, "x", mesh.verts[row].co.x + step),
        )
        others = np.arange(300) != row
        assert_among(look(False)[1][others], before[1][others])
    assert_unchanged(look(), before)


def test_reordered_vertices_keep_their_colours(add, look):
    obj = add(quality="COMPACT")
    obj.octant.pixel_error = 0
    before = look()

    def shuffle(_mesh):
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.mesh.sort_elements(type="RANDOMIZE", elements={"VERT", "EDGE"})

    edit(obj, shuffle)
    assert_unchanged(look(), before)


def test_edit_mode_exports_what_it_shows(scene, add, look):
    obj = add(quality="COMPACT")
    before = look(False)
    bpy.ops.object.mode_set(mode="EDIT")
    mesh = bmesh.from_edit_mesh(obj.data)
    bmesh.ops.delete(mesh, geom=mesh.verts[:-100])
    kept = look(False)[1]
    assert len(kept) == 100 and octant.stats(scene).splats_stored
    assert_among(kept, before[1])
    bpy.ops.mesh.primitive_cube_add()
    with pytest.raises(RuntimeError, match="leave Edit Mode"):
        look(False)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_unchanged(look(False), (None, kept))


def test_a_removed_attribute_is_named_or_harmless(scene, add, look):
    obj = add()
    before, whole = look(False), obj.data
    for name in [each.name for each in whole.attributes if each.name.startswith("octant_")]:
        obj.data = whole.copy()
        obj.data.attributes.remove(obj.data.attributes[name])
        assert octant.stats(scene).splats_stored and statistics.cut_inputs(obj, None)
        if name.startswith(("octant_anchor", "octant_parent")):
            assert_unchanged(look(False), before)
        else:
            with pytest.raises(RuntimeError, match=f"has lost its attribute {name};"):
                look(False)


@pytest.mark.parametrize("way", ["duplicate", "linked", "copy", "scene", "loose crop"])
def test_a_duplicate_has_its_own_crop(scene, add, way):
    obj = add(lod=False)
    shape = add_crop(obj)
    if way == "loose crop":
        control(obj, crop=(shape := scenes.cube("Shape", (0.5, 0, 0))))
    count = drawn_count(obj)
    bpy.ops.ed.undo_push(message="Before")
    if way == "copy":
        scene.collection.objects.link(twin := obj.copy())
        twin.location.x = 30
    elif way == "scene":
        bpy.ops.scene.new(type="FULL_COPY")
        twin = next(filter(storage.info, bpy.context.scene.objects))
    else:
        bpy.ops.object.duplicate("EXEC_DEFAULT", True, linked=way == "linked")
        bpy.ops.ed.undo()
        assert len(bpy.data.objects) == 3 + (way == "loose crop")
        bpy.ops.ed.redo()
        obj, twin = storage.splat_objects()
        shape = crop_of(obj)
    twin.location.x = 30
    assert 0 < drawn_count(twin) == count < 300
    assert crop_of(twin).parent == twin and crop_of(obj) == shape != crop_of(twin)
    crop_of(twin).scale *= 0.5
    assert drawn_count(twin) < count and (way == "scene" or drawn_count(obj) == count)


def test_among_many_captures_a_joined_one_keeps_its_look(scene, add, look):
    obj = add(20)
    for number in range(10):
        scene.collection.objects.link(twin := obj.copy())
        twin.data, twin.location.x = obj.data.copy(), number + 1
    select()
    bpy.context.view_layer.update()
    control(twin, exposure=1.0)
    before = look(False)
    join(obj, twin)
    assert_unchanged(look(False), before)


def test_a_crop_that_the_user_shares_stays_shared(add):
    first, second = add(), add(seed=1)
    control(second, crop=add_crop(first))
    bpy.context.view_layer.update()
    assert crop_of(second) == crop_of(first)


def test_a_separated_part_without_an_anchor_keeps_its_colours_and_gets_a_tree(add, look):
    obj = add(quality="COMPACT")
    obj.octant.pixel_error = 0
    before = look()

    def separate(mesh):
        for vertex in mesh.verts:
            vertex.select = vertex.co.x > 0 and not vertex.link_edges
        bpy.ops.mesh.separate()

    edit(obj, separate)
    assert_unchanged(look(), before)
    assert [bool(storage.info(each).merged) for each in storage.splat_objects()] == [True, True]
