"""Selecting splats and changing them, through the operators."""

import bpy
import captures
import numpy as np
import pytest
import scenes
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Matrix, Vector
from splat_edits import assert_among, assert_unchanged, control, edit, join, select
from splat_scenes import drawn, drawn_count, import_splats

import octant
from octant.addon.features.splats import statistics
from octant.addon.geometry.splats import storage, tables
from octant.core.splats.transforming import Transform

ops = bpy.ops.octant
AWKWARD = (0.3, 0.2, 0.1), (0.4, 1, 0.2), (0.9, 0.9, 0.9)


@pytest.fixture
def exported(look):
    return lambda: look(render=False)[1]


def selected(obj):
    return tables.selection(obj)[storage.info(obj).merged :]


def select_right_half():
    ops.select_splats_sphere(location=(1000, 0, 0), radius=1000)


def path(*points):
    return [{"name": "", "loc": point, "time": 0} for point in points]


def test_each_way_of_selecting_agrees_with_brute_force(add, scene, exported):
    obj = add(600, place=AWKWARD)
    bpy.ops.object.transform_apply()
    obj.rotation_euler.x = 1
    splats = exported()
    seen = [world_to_camera_view(scene, scene.camera, Vector(p)) for p in splats.position.T]
    x, y = np.floor(np.array(seen)[:, :2].T * 48) + 0.5
    framed = (np.abs([x - 24, y - 24]) < 24).all(axis=0)
    box = (x > 10) & (x < 26) & (y > 20) & (y < 40)
    size, shape = np.exp(splats.log_scale.max(axis=0)), scenes.cube("Shape", (0.5, 0, 0))
    for operator, options, wanted in (
        (ops.select_splats_box, {"xmin": 10, "xmax": 26, "ymin": 40, "ymax": 20}, box),
        (
            ops.select_splats_lasso,
            {"path": path((0, 0), (48.2, 0), (0, 48.2))},
            framed & (x + y < 48.2),
        ),
        (
            ops.select_splats_brush,
            {"path": path((-9, 24), (60, 24)), "radius": 3},
            framed & (abs(y - 24) < 3),
        ),
        (ops.select_splats_sphere, {"radius": 1}, np.linalg.norm(splats.position, axis=0) < 1),
        (ops.select_splats_by_opacity, {"most": 0.5}, splats.opacity < 0.5),
        (ops.select_splats_by_size, {"least": 0.2, "most": 0.4}, (size > 0.2) & (size < 0.4)),
        (
            ops.select_splats_by_colour,
            {"colour": [0.5] * 3, "tolerance": 0.25},
            (abs(splats.colour - 0.5) < 0.25).all(0),
        ),
        (
            ops.select_splats_inside,
            {"mesh": shape.name},
            (abs(splats.position.T - (0.5, 0, 0)) < 1).all(1),
        ),
    ):
        assert operator(**options) == {"FINISHED"} and 10 < wanted.sum() < 590
        np.testing.assert_array_equal(selected(obj), wanted)
    for mode, combined in {"ADD": wanted | box, "SUB": wanted & ~box, "AND": wanted & box}.items():
        ops.select_splats_inside(mesh=shape.name)
        ops.select_splats_box(xmin=10, xmax=26, ymin=20, ymax=40, mode=mode)
        np.testing.assert_array_equal(selected(obj), combined)
    control(obj, min_opacity=0.5)
    ops.select_all_splats(action="INVERT")
    np.testing.assert_array_equal(selected(obj), ~combined & (splats.opacity >= 0.5))


def test_surface_island_and_unseen_tell_the_front_from_the_back(add, scene, tmp_path):
    values = captures.columns(3200)
    values["x"], values["z"] = np.tile(np.mgrid[-2:2:40j, -2:2:40j].reshape(2, -1), 2)
    behind = np.arange(3200) >= 1600
    values["x"][behind] /= 4
    values["z"][behind] /= 4
    values["y"], values["opacity"][:] = behind * 3.0, 6
    for axis in range(3):
        values[f"scale_{axis}"][:] = np.log(np.where(behind, 0.025, 0.1))
    obj = import_splats(captures.write_ply(tmp_path / "walls.ply", values), up_axis="Z")
    scene.frame_end = 2
    ops.select_splats_box(xmin=22, xmax=26, ymin=22, ymax=26)
    through = selected(obj)
    ops.select_splats_box(xmin=22, xmax=26, ymin=22, ymax=26, depth="SURFACE")
    assert through[behind].any()
    np.testing.assert_array_equal(selected(obj), through & ~behind)
    ops.select_linked_splats()
    np.testing.assert_array_equal(selected(obj), ~behind)
    ops.select_unseen_splats()
    np.testing.assert_array_equal(selected(obj), behind)
    scene.camera.keyframe_insert("location", frame=1)
    scene.camera.location.y = 1
    scene.camera.keyframe_insert("location", frame=2)
    ops.select_unseen_splats()
    assert not selected(obj).any()


def test_floaters_are_selected_and_deleted_in_two_calls(add, tmp_path, exported):
    values = captures.surface(8000)
    for axis in "xyz":
        values[axis][:40] = np.random.default_rng(ord(axis)).uniform(2, 6, 40)
    import_splats(captures.write_ply(tmp_path / "a.ply", values), up_axis="Z")
    ops.select_floaters(), ops.delete_splats()
    assert (left := exported()).position.max() < 2 and len(left) > 7920


@pytest.mark.parametrize("quality", ["BALANCED", "COMPACT", "LOSSLESS"])
def test_edits_are_what_exports_give_and_undo_and_reopen(add, exported, tmp_path, quality):
    add(quality=quality, place=AWKWARD)
    bpy.ops.object.transform_apply()
    bpy.context.scene.tool_settings.transform_pivot_point = "CURSOR"
    bpy.context.object.octant.pixel_error = 0
    states = [exported()]
    right, tolerance = states[0].position[0] > 0, 1e-4 if quality == "LOSSLESS" else 0.06
    select_right_half()
    bpy.ops.ed.undo_push(message="Selected")

    def do(operator, **options):
        assert operator("EXEC_DEFAULT", True, **options) == {"FINISHED"}
        states.append(exported())
        assert drawn_count(bpy.context.object) == len(states[-1])
        return states[-1]

    turned = do(ops.rotate_splats, value=1, axis=(0, 1, 1))
    turn = Transform(np.array(Matrix.Rotation(1, 4, Vector((0, 1, 1)))))
    assert_among(turned[right], turn(states[0][right]), tolerance)
    captures.assert_same(turned[~right], states[0][~right], 1e-6)
    moved = do(ops.translate_splats, value=(20, 0, 0))
    np.testing.assert_allclose(moved.position[0] - turned.position[0], right * 20, atol=1e-4)
    np.testing.assert_allclose(moved.sh, turned.sh, atol=1e-6)
    red = do(ops.recolour_splats, method="MIX", colour=(1, 0, 0))
    np.testing.assert_allclose(red.colour[:, right].T, [(1, 0, 0)] * right.sum(), atol=0.01)
    assert len(do(ops.duplicate_splats)) == 300 + right.sum()
    grown = do(ops.resize_splats, value=(2, 2, 2))
    np.testing.assert_allclose(grown.position[:, 300:], red.position[:, right] * 2, atol=1e-3)
    captures.assert_same(do(ops.hide_splats), red, 1e-5)
    captures.assert_same(do(ops.reveal_splats), grown, 1e-5)
    captures.assert_same(do(ops.delete_splats), red, 1e-5)
    assert octant.stats(bpy.context.scene).splats_stored == 300
    saved = scenes.save(tmp_path / "edited.blend")
    for state in states[-2::-1]:
        bpy.ops.ed.undo()
        captures.assert_same(exported(), state, 1e-6)
    bpy.ops.wm.open_mainfile(filepath=str(saved))
    captures.assert_same(exported(), red, 1e-5)
    ops.purge_splats()
    captures.assert_same(exported(), red, 1e-5)
    assert (info := storage.info(bpy.context.object)).count == 300 and info.merged


def test_separate_and_join_keep_the_picture_the_hidden_and_the_users_attributes(add, look):
    obj = add(place=AWKWARD)
    mine = obj.data.attributes.new("mine", "FLOAT", "POINT")
    mine.data.foreach_set("value", [vertex.co.x for vertex in obj.data.vertices])
    ops.add_crop(), control(obj, saturation=0.5, opacity=0.8, pixel_error=0.0)
    ops.select_splats_by_opacity(most=0.3), ops.hide_splats()
    before, hidden = look(), storage.info(obj).hidden
    ops.select_all_splats(action="SELECT")
    ops.select_splats_sphere(location=(1000, 0, 0), radius=1000, mode="SUB")
    ops.separate_splats()
    assert_unchanged(look(), before)
    other = next(each for each in storage.splat_objects() if each != obj)
    assert storage.info(other).merged and len(other.children) == 1
    assert other.data.attributes["mine"].data[-1].value == other.data.vertices[-1].co.x
    join(obj, other)
    assert_unchanged(look(), before)
    assert storage.info(obj).hidden == hidden > 0
    ops.reveal_splats()
    assert len(look(render=False)[1]) == 300


def test_edit_mode_shares_the_selection_and_leaves_a_sound_tree(add, exported):
    obj = add()
    first, merged = exported(), storage.info(obj).merged

    def move_one(mesh):
        mesh.verts[merged + 7].co.x += 50

    edit(obj, move_one)
    bpy.context.view_layer.update()
    nodes = statistics.read_tree(obj)
    assert nodes.radius[nodes.parent[merged + 7]] > 10
    edit(obj, lambda mesh: mesh.verts[merged + 7].select_set(True))
    bpy.ops.object.mode_set(mode="EDIT")
    ops.delete_splats()
    captures.assert_same(exported(), first[np.arange(300) != 7], 1e-6)


def test_a_flat_capture_and_one_without_levels_can_be_edited(add, exported):
    obj = add(flat=True, lod=False, up_axis="Z")
    right = exported().position[0] > 0
    select_right_half(), ops.translate_splats(value=(0, 1, 0)), ops.duplicate_splats()
    np.testing.assert_array_equal(exported().position[1], np.r_[right, right[right]])
    ops.hide_splats(unselected=True)
    obj.octant.viewport_budget, obj.octant.display = int(right.sum()), "POINTS"
    assert (drawn(obj)["position"][:, 1] == 1).sum() == right.sum() == drawn_count(obj)
    ops.build_splat_levels()
    assert storage.info(obj).merged and len(exported()) == right.sum()


def test_what_cannot_be_done_is_refused_in_a_sentence(add, exported, tmp_path):
    obj = add()
    before = exported()
    with pytest.raises(RuntimeError, match=r'No splats of "scan0" are selected'):
        ops.delete_splats()
    select_right_half()
    with pytest.raises(RuntimeError, match="would vanish"):
        ops.resize_splats(value=(1, 0, 1))
    with pytest.raises(RuntimeError, match="would vanish"):
        ops.rotate_splats(value=np.nan)
    obj.vertex_groups.new()
    with pytest.raises(RuntimeError, match="would lose its vertex groups"):
        ops.separate_splats()
    captures.assert_same(exported(), before, 1e-6)
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {obj})
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = [obj.name]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    select(wanted.objects[0])
    with pytest.raises(RuntimeError, match="is linked from another file"):
        ops.select_floaters()


def test_an_edit_keeps_what_a_script_changed_with_no_notice(add):
    obj = add(300)
    select_right_half()
    row = storage.info(obj).merged + int(np.argmin(selected(obj)))
    places = storage.column(obj.data, "position")
    places[row, 2] += 0.25
    obj.data.attributes["position"].data.foreach_set("vector", places.ravel())
    ops.translate_splats(value=(0, 0, 1))
    np.testing.assert_array_equal(obj.data.vertices[row].co, places[row])
