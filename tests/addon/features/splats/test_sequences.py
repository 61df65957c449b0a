"""A folder of numbered files, as one object that follows the timeline."""

import shutil

import bpy
import captures
import numpy as np
import pytest
import scenes
import snapshots
from splat_edits import select
from splat_scenes import drawn_count, import_splats, needs_native

import octant
from octant.addon.features.culling import bake_record
from octant.addon.features.splats.sequences import fetching, following, reach, showing, staleness
from octant.addon.geometry.splats import controls, storage
from octant.core import threads

NUMBERS = 8, 9, 10, 11, 12


def values(number):
    """Each file has its own count, SH degree and colour."""
    made = captures.columns(10 * number, (3, 0, 1)[number % 3], number)
    made |= {f"scale_{k}": made[f"scale_{k}"] / 2 for k in range(3)}
    return made | {f"f_dc_{number % 3}": made["f_dc_0"] * 0 + 2}


@pytest.fixture
def take(tmp_path):
    (folder := tmp_path / "shot/take").mkdir(parents=True)
    for number in NUMBERS:
        captures.write_ply(folder / f"f{number}.ply", values(number))
    return folder


@pytest.fixture
def clip(scene, take):
    scenes.set_up_render(scene, size=(24, 24), samples=1)
    scenes.camera(location=(0, -9, 0))
    scene.frame_end = 5
    return imported(take)


def imported(path, **options):
    assert bpy.ops.octant.import_sequence(filepath=str(path), **options) == {"FINISHED"}
    bpy.context.object.octant.output = "INSTANCES"
    return bpy.context.object


def shown(obj, *frames):
    """The file that Blender evaluates at each frame, known by its count."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        found.append(drawn_count(obj) / 10)
    return found


def exported(tmp_path):
    bpy.ops.octant.export_splats(filepath=str(tmp_path / "out.ply"))
    return captures.read(tmp_path / "out.ply")


def animation(tmp_path, name):
    bpy.context.scene.render.filepath = str(tmp_path / name / "#")
    bpy.ops.render.render(animation=True)
    return [scenes.read_picture(path) for path in sorted((tmp_path / name).iterdir())]


def test_it_follows_the_timeline_and_exports_the_present_frame(scene, clip, take, tmp_path):
    assert shown(clip, 0, 1, 3, 2, 5, 9) == [8, 8, 10, 9, 12, 12]
    settings = clip.octant.sequence
    settings.offset, settings.speed, settings.loop = 2, 2, True
    assert drawn_count(clip) == 100 and shown(clip, 3, 4, 5, 6) == [8, 10, 12, 9]

    exact = imported(take / "f9.ply", quality="LOSSLESS")
    for frame, number in enumerate(NUMBERS, 1):
        scene.frame_current = frame  # which calls no frame handler
        captures.assert_same(
            exported(tmp_path), captures.read(take / f"f{number}.ply").with_sh_degree(3)
        )
    assert len(bpy.data.meshes) == 2 and storage.info(exact).count == 120


def test_a_file_of_another_format_and_up_axis_is_turned_to_fit(scene, clip, take, tmp_path):
    scene.frame_set(2)
    before = exported(tmp_path)
    bpy.ops.octant.export_splats(filepath=str(take / "f9.spz"))
    (take / "f9.ply").unlink()
    scene.frame_set(2)
    after = exported(tmp_path)
    assert 0 < np.abs(after.position - before.position).max() < 1e-3 and not showing.fault_of(clip)


def test_missing_and_damaged_frames_are_named_and_held(scene, clip, take, tmp_path, capfd, caplog):
    whole = (take / "f11.ply").read_bytes()
    (take / "f9.ply").unlink()
    (take / "f11.ply").write_bytes(whole[:-9])
    shutil.copy(take / "f8.ply", take / "preview.ply")
    bpy.data.objects.remove(clip)
    clip, said = imported(take), "".join(capfd.readouterr())
    assert "take lacks frame 9" in said and "f11.ply is cut short" in said and "preview.ply" in said
    assert shown(clip, 5, 4) == [12, 10] and "f11.ply is cut short" in showing.fault_of(clip)
    assert shown(clip, 2) == [8] and "Frame 9 of f#.ply is missing" in showing.fault_of(clip)
    animation(tmp_path, "out")
    assert len(following.render_faults()) == 2 and scene.frame_current == 2
    assert "at frame 2: Frame 9" in caplog.text and "at frame 4: f11.ply" in caplog.text
    assert drawn_count(clip) == 80

    (take / "f11.ply").write_bytes(whole)
    assert shown(clip, 4) == [11] and not showing.fault_of(clip)
    take.rename(take.with_name("moved"))
    assert shown(clip, 1) == [11] and "folder take cannot be read" in showing.fault_of(clip)
    clip.octant.sequence.folder = str(take.with_name("moved"))
    assert drawn_count(clip) == 80
    captures.write_ply(take.with_name("moved") / "f13.ply", values(13))
    bpy.ops.octant.reload_sequence()
    assert shown(clip, 6) == [13]


def test_it_reads_ahead_in_the_direction_of_play(scene, clip):
    scene.frame_end = 250
    shown(clip, 2)
    threads.wait_for_all()
    assert fetching.known_feed(clip).reader.bytes == (90 + 100 + 110 + 120) * 56
    clip.octant.sequence.memory_budget = 0
    assert shown(clip, 3) == [10] and fetching.known_feed(clip).reader.bytes == 0
    clip.octant.sequence.memory_budget = 1
    shown(clip, 2)
    threads.wait_for_all()
    assert fetching.known_feed(clip).reader.bytes == (90 + 80 + 120) * 56  # back, round to the end


@pytest.mark.parametrize("matched", [False, True])
def test_renders_equal_those_of_the_files_with_a_crop_and_a_look(
    scene, clip, take, tmp_path, matched
):
    scene.frame_end, scene.render.use_persistent_data = 2, True
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1.5
    crop, still = scenes.add("Crop"), import_splats(take / "f9.ply", lod=False)
    for obj in (clip, still):
        obj.octant.output = "INSTANCES"
        controls.CROP.set(storage.modifier_of(obj), crop)
        controls.EXPOSURE.set(storage.modifier_of(obj), -1.0)
    if matched:
        bpy.ops.octant.match_viewport()
    still.hide_render = True
    first, second = animation(tmp_path, "out")
    still.hide_render, clip.hide_render = False, True
    scene.frame_set(2)
    assert scenes.psnr(second, scenes.render(tmp_path)) > 50 > 35 > scenes.psnr(second, first)


def test_a_playblast_draws_each_frame(scene, clip, reference, take, tmp_path):
    scene.frame_end, scene.camera.data.lens = 3, 36
    scene.render.film_transparent, scene.render.resolution_percentage = True, 200
    bpy.ops.octant.playblast(filepath=str(tmp_path / "a_#"))
    clip.hide_viewport = clip.hide_render = True
    import_splats(take / "f10.ply", lod=False)
    bpy.ops.octant.playblast(filepath=str(tmp_path / "b_#"))
    a2, a3, b3 = (scenes.read_picture(tmp_path / f"{name}.png") for name in ("a_2", "a_3", "b_3"))
    assert scenes.psnr(a3, b3) > 50 > 30 > scenes.psnr(a2, b3)


def test_undo_duplicates_apply_and_join(scene, clip, take, tmp_path):
    bpy.ops.ed.undo_push()
    clip.octant.sequence.offset = -2
    bpy.ops.ed.undo_push()
    assert shown(clip, 2) == [11]
    bpy.ops.ed.undo()
    clip = bpy.data.objects["take"]
    assert drawn_count(clip) == 80 and shown(clip, 2) == [9]

    for linked in (False, True):
        select(clip)
        bpy.ops.object.duplicate(linked=linked)
        (twin := bpy.context.object).octant.sequence.offset = 1
        assert shown(clip, 3, 4) == [10, 11] and shown(twin, 3, 4) == [9, 10]

    twin.location, twin.rotation_euler.z, twin.scale = (1, 2, 3), 0.7, (2, 2, 2)
    before = exported(tmp_path)
    shown(twin, 2)
    bpy.ops.object.transform_apply()
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
    shown(twin, *[2, 3, 5] * 3, 4)
    captures.assert_same(exported(tmp_path), before)

    still = import_splats(take / "f8.ply")
    select(twin, still)
    bpy.context.view_layer.objects.active = twin
    bpy.ops.object.join()
    assert shown(twin, 4, 5) == [18, 18] and "was edited" in showing.fault_of(twin)
    bpy.ops.octant.reload_sequence()
    assert drawn_count(twin) == 110
    bpy.ops.octant.make_still()
    assert shown(twin, 2) == [11] and shown(clip, 2) == [9]


def test_the_folder_is_found_after_moving_saving_as_appending_and_linking(clip, take, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(take.parent / "a.blend"))
    (tmp_path / "other").mkdir()
    scenes.save(tmp_path / "other/copy.blend")
    assert clip.octant.sequence.folder == "//take"
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "other/copy.blend"))
    assert bpy.data.objects["take"].octant.sequence.folder == "//../shot/take"

    moved = take.parent.rename(tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "a.blend"))
    assert shown(bpy.data.objects["take"], 3) == [10]
    bpy.ops.wm.save_mainfile()
    for link in (False, True):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "other/b.blend"))
        bpy.ops.wm.append(directory=f"{moved}/a.blend/Object/", filename="take", link=link)
        assert shown(bpy.data.objects["take"], 2, 5) == [9, 12]
    own = bpy.data.objects["take"].override_create(remap_local_usages=True)
    own.octant.sequence.offset = 1
    assert shown(own, 2, 5) == [8, 11]


def test_a_prepared_sequence_renders_the_same_without_octant_or_its_files(
    scene, clip, take, tmp_path, capfd
):
    (take / "f10.ply").unlink()
    clip.octant.sequence.speed, clip.octant.sequence.loop = -1.4, True
    bpy.ops.octant.match_viewport()
    bpy.ops.octant.prepare()
    assert "Frame 10 of f#.ply is missing" in "".join(capfd.readouterr())
    clip.location.x, clip.rotation_euler.y = 1, 0.5
    bpy.ops.object.transform_apply()
    scene.frame_end = 3
    here, numbers = animation(tmp_path, "here"), shown(clip, 1, 2, 3, 4, 5)
    assert numbers == [12, 11, 9, 8, 12]
    shutil.rmtree(take)
    assert shown(clip, 1, 2, 3, 4, 5) == numbers and not staleness.cause(clip, scene)
    blend = scenes.save(tmp_path / "farm.blend")
    assert [each.name for each in clip.modifiers if each.show_viewport] == ["Octant Splats"]

    octant.unregister()
    assert shown(clip, 1, 2, 3, 4, 5) == numbers
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    assert shown(bpy.data.objects["take"], 1, 2, 3, 4, 5) == numbers
    for ours, theirs in zip(here, animation(tmp_path, "farm"), strict=True):
        assert scenes.psnr(ours, theirs) > 50 and ours.std() > 0.02


def test_prepare_is_cleared_and_says_when_it_is_out_of_date(scene, clip, take):
    scene.frame_end = 2
    before = snapshots.of_file()
    for _ in range(2):
        bpy.ops.octant.prepare(pack=False)
        assert len(bpy.data.meshes) == 3
    assert shown(clip, 2, 4) == [9, 11] and not staleness.cause(clip, scene)
    assert bake_record.outdated_by(scene) is None
    clip.octant.sequence.offset = -1
    assert "not stored" in staleness.cause(clip, scene)
    clip.octant.sequence.offset = 0
    captures.write_ply(take / "f9.ply", values(7))
    assert shown(clip, 2) == [7] and "changed" in staleness.cause(clip, scene)
    scene.frame_set(1)
    bpy.ops.octant.clear_bake()
    assert not snapshots.differences(before, snapshots.of_file())


def test_a_far_off_sequence_keeps_its_motion(scene, tmp_path):
    for number in (1, 2):
        far = captures.columns(30)
        far["x"] = far["x"].astype("f8") + 5e6 + 300 * number
        captures.write_ply(tmp_path / f"{number}.ply", far)
    clip = imported(tmp_path)
    first = clip.matrix_world @ clip.data.vertices[0].co
    scene.frame_set(2)
    step = clip.matrix_world @ clip.data.vertices[0].co - first
    assert first.length < 10 and step[:] == pytest.approx((300, 0, 0), abs=1e-3)


def test_import_splats_takes_a_folder(scene, take):
    (obj := import_splats(take)).octant.output = "INSTANCES"
    assert shown(obj, 1, 3) == [8, 10]


def test_any_file_that_changes_after_prepare_is_noticed(scene, clip, take, tmp_path, caplog):
    whole = (take / "f10.ply").read_bytes()
    (take / "f10.ply").write_bytes(whole[:-9])
    (take / "f11.ply").unlink()
    for name in ("f10.ply", "f11.ply", "f12.ply"):  # mended, arrived, and exported again
        bpy.ops.octant.prepare(pack=False)
        assert not staleness.cause_in(scene)
        (take / name).write_bytes(whole)
        causes = [staleness.cause(clip, scene, seconds=0) for _ in range(10)]
        assert causes[-2:] == [f"{name} has changed"] * 2
    scenes.save(tmp_path / "farm.blend")
    assert "f12.ply has changed; prepare" in caplog.text


def test_appending_leaves_the_stored_frames_out_of_the_scene(scene, clip, take, tmp_path):
    bpy.ops.octant.prepare(pack=False)
    blend, name = scenes.save(tmp_path / "a.blend"), scene.name
    shutil.rmtree(take)
    for kind, item, link in (("Scene", name, False), *(("Object", "take", k) for k in (1, 0))):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.wm.append(directory=f"{blend}/{kind}/", filename=item, link=link)
        if link:
            bpy.ops.object.make_local(type="ALL")
            bpy.context.view_layer.update()
        here = [each.name for each in bpy.context.scene.objects]
        assert here == ["take"] * (kind == "Object") and not bpy.context.scene.collection.children
    clip = bpy.data.objects["take"]
    assert bpy.context.selected_objects == [clip] and len(exported(tmp_path)) == 80
    bpy.data.objects[".take 9"].location.x += 2.5
    octant.unregister()
    assert shown(clip, 1, 2, 3, 4, 5) == list(NUMBERS)


def test_files_that_arrive_between_even_steps_are_shown(scene, clip, take):
    for number in (9, 11):
        (take / f"f{number}.ply").unlink()
    bpy.ops.octant.reload_sequence()
    clip.octant.sequence.loop = True
    assert shown(clip, 1, 2, 3, 6, 7) == [8, 8, 10, 12, 8]
    for number in (9, 11):
        captures.write_ply(take / f"f{number}.ply", values(number))
    assert shown(clip, 1, 2, 3, 4, 5, 6) == [*NUMBERS, 8]
    bpy.ops.octant.prepare(pack=False)
    shutil.rmtree(take)
    fetching.forget(clip)
    assert shown(clip, 2, 6) == [9, 8]
    octant.unregister()
    assert shown(clip, 2, 6) == [9, 8]


def test_an_empty_file_shows_nothing(scene, clip, take):
    captures.write_ply(take / "f8.ply", captures.columns(0))
    captures.write_ply(take / "f10.ply", values(10) | {"opacity": np.full(100, -30, "f4")})
    bpy.data.objects.remove(clip)
    clip = imported(take, lod=True)
    assert shown(clip, 1, 3) == [0, 0] and not showing.fault_of(clip)
    clip.location.x = 5
    bpy.ops.object.transform_apply()
    assert shown(clip, 2)[0] > 0 and clip.data.vertices[-1].co.x == pytest.approx(5, abs=3)
    bpy.ops.octant.prepare(pack=False)
    octant.unregister()
    assert [bool(count) for count in shown(clip, 1, 2, 3, 4)] == [False, True, False, True]


@pytest.mark.parametrize("sphere", [False, True])
def test_a_new_crop_holds_every_frame(clip, take, sphere, monkeypatch, capfd):
    for number in NUMBERS:
        line = np.linspace(0, 1, 10 * number, dtype="f4") + 5 * number
        captures.write_ply(take / f"f{number}.ply", values(number) | dict.fromkeys("xyz", line))
    bpy.ops.octant.add_crop(sphere=sphere)
    assert shown(clip, 1, 2, 3, 4, 5) == list(NUMBERS) and max(clip.children[0].scale) < 20
    monkeypatch.setattr(reach, "_MOST_BYTES", 0)
    bpy.ops.octant.add_crop(sphere=sphere)
    assert "fitted to 3 of 5 frames" in "".join(capfd.readouterr())


def test_a_shape_key_is_said_to_stop_it(clip):
    clip.shape_key_add()
    assert shown(clip, 2) == [8] and "has shape keys" in showing.fault_of(clip)
    clip.shape_key_clear()
    assert shown(clip, 3) == [10]
    clip.shape_key_add()
    bpy.ops.octant.reload_sequence()
    assert shown(clip, 4) == [11]


@needs_native
def test_it_is_not_converted_to_one_frame_of_blenders_splats(clip):
    with pytest.raises(RuntimeError, match="Make Still"):
        bpy.ops.octant.splats_to_native()
    assert shown(clip, 2) == [9]


def test_a_tiny_sequence_in_folders_keeps_its_sizes(scene, tmp_path):
    paths = [tmp_path / f"take/frame_{number}/point_cloud.ply" for number in (1, 2)]
    for number, path in enumerate(paths, 8):
        tiny = values(number)
        tiny |= {axis: tiny[axis] * 1e-7 for axis in "xyz"}
        tiny |= {f"scale_{k}": tiny[f"scale_{k}"] - 16 for k in range(3)}
        path.parent.mkdir(parents=True)
        captures.write_ply(path, tiny)
    clip = imported(paths[1])
    assert shown(clip, 1, 2) == [8, 9]
    ours, theirs = exported(tmp_path), captures.read(paths[1])
    np.testing.assert_allclose(ours.log_scale, theirs.log_scale, atol=0.05)
    np.testing.assert_allclose(ours.position, theirs.position, atol=1e-12)
