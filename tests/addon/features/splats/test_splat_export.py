import shutil

import bpy
import captures
import numpy as np
import pytest
import scenes
from captures import assert_same, picture, read
from mathutils import Matrix
from splat_scenes import drawn, drawn_count, import_splats, needs_native

from octant.addon.app.cli import parser
from octant.addon.features.splats import exporting
from octant.addon.features.splats.importing import open_file
from octant.addon.geometry.splats import controls, storage
from octant.core.splats.axes import upright

FORMATS = {"a.ply": 90, "a.compressed.ply": 40, "a.spz": 40, "a.splat": 22, "a.sog": 36}


@pytest.fixture
def source(scene, tmp_path):
    return captures.write_ply(tmp_path / "scan.ply", captures.columns(600))


def export(path, **options):
    assert bpy.ops.octant.export_splats(filepath=str(path), **options) == {"FINISHED"}
    return path


def world_positions(obj):
    bpy.context.view_layer.update()
    matrix = np.array(obj.matrix_world)
    return np.sort(storage.read_attributes(obj)["position"] @ matrix[:3, :3].T + matrix[:3, 3], 0)


@pytest.mark.parametrize("axis", ["AUTO", "X", "Y", "Z", "NEGATIVE_X", "NEGATIVE_Z"])
def test_an_untouched_lossless_import_exports_every_bit(source, tmp_path, reference, axis):
    obj = import_splats(source, quality="LOSSLESS", up_axis=axis)
    path = export(tmp_path / "out.ply")
    for ours, original in zip(
        *(vars(reference.read_ply(p)).values() for p in (path, source)), strict=True
    ):
        np.testing.assert_array_equal(ours, original)
    assert open_file(path).up_axis == obj.octant.up_axis
    np.testing.assert_allclose(upright(obj.octant.up_axis), obj.matrix_basis, atol=1e-6)


@pytest.mark.parametrize("name", FORMATS)
def test_others_read_what_we_write(scene, reference, yashica, splat_transform, tmp_path, name):
    import_splats(yashica, quality="LOSSLESS")
    theirs = read(
        splat_transform(path := export(tmp_path / name, up_axis="NEGATIVE_Y"), tmp_path / "b.ply")
    )
    assert_same(read(path), theirs, 3e-4)
    original = reference.read_ply(yashica)
    camera = reference.orbit_camera(original)
    assert (
        reference.psnr(*(picture(reference, each, camera) for each in (theirs, original)))
        > FORMATS[name]
    )


@needs_native
@pytest.mark.parametrize("name", ["a.ply", "a.spz"])
def test_blender_reads_what_we_write(source, tmp_path, name):
    import_splats(source)
    path = export(tmp_path / name)
    (bpy.ops.wm.ply_import if name == "a.ply" else bpy.ops.wm.spz_import)(filepath=str(path))
    got, expected = drawn(bpy.context.object), read(path)
    np.testing.assert_allclose(got["scale"], np.exp(expected.log_scale.T), rtol=1e-4)
    np.testing.assert_allclose(got["radiance:base"][:, :3], expected.sh[0].T, atol=1e-4)


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_comes_back_in_the_same_place(source, tmp_path, name):
    obj = import_splats(source, lod=False, up_axis="X")
    obj.location, obj.rotation_euler.z = (3000, 2, 1), 0.7
    back = import_splats(export(tmp_path / name), lod=False)
    np.testing.assert_allclose(world_positions(back), world_positions(obj), atol=0.01)


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_turned_export_looks_the_same_from_a_turned_camera(source, tmp_path, reference, mirror):
    obj, original = (
        import_splats(source, quality="LOSSLESS", up_axis="Z"),
        reference.read_ply(source),
    )
    obj.location, obj.rotation_euler, obj.scale = (1, 2, 3), (0.4, 2.9, -1), (2 * mirror, 2, 2)
    turned = reference.read_ply(export(tmp_path / "a.ply"))
    camera = reference.orbit_camera(original)
    moved = np.array(obj.matrix_world) @ camera @ np.diag([0.5 * mirror, 0.5, 0.5, 1])
    assert (
        reference.psnr(
            picture(reference, turned, moved)[:, ::mirror], picture(reference, original, camera)
        )
        > 70
    )


def test_a_stretched_export_has_stretched_covariances(source, tmp_path, reference):
    obj = import_splats(source, quality="LOSSLESS", up_axis="Z")
    obj.rotation_euler, obj.parent = (1, 0.5, 0), scenes.add("Stretcher", scale=(1, -3, 0.5))
    both = [reference.read_ply(path) for path in (source, export(tmp_path / "a.ply"))]
    before, after = (reference.rotation_matrices(s.rotation) * s.scale[:, None] for s in both)
    before = np.array(obj.matrix_world)[:3, :3] @ before
    np.testing.assert_allclose(
        after @ after.swapaxes(1, 2), before @ before.swapaxes(1, 2), atol=1e-5
    )


@needs_native
@pytest.mark.parametrize("quality", ["BALANCED", "COMPACT", "LOSSLESS"])
def test_edits_are_applied_as_the_modifier_applies_them(source, tmp_path, quality):
    obj = import_splats(source, quality=quality)
    bpy.ops.octant.add_crop(sphere=True)
    values = {"MIN_OPACITY": 0.4, "MAX_SIZE": 0.2, "SCALE": 0.5, "EXPOSURE": 0.5, "SH_DEGREE": 2}
    for name, value in values.items():
        getattr(controls, name).set(obj.modifiers[0], value)
    shown, obj.octant.viewport_budget = drawn(obj), 10
    splats = read(export(tmp_path / "a.ply"))
    assert 200 < len(splats) < 450 and len(splats.sh) == 9
    np.testing.assert_array_equal(splats.position.T, shown["position"])
    np.testing.assert_allclose(np.exp(splats.log_scale.T), shown["scale"], rtol=1e-4)
    np.testing.assert_allclose(splats.sh[0].T, shown["radiance:base"][:, :3], atol=1e-4)
    np.testing.assert_allclose(splats.sh[8].T, shown["radiance:sh_7"], atol=1e-4)


def test_several_files_come_in_at_once_and_go_out_as_one(source, tmp_path):
    names = ["Zoë's 庭.PLY", "with spaces.SPZ"]
    shutil.copy(source, tmp_path / names[0])
    flat = captures.write_ply(tmp_path / "flat.ply", captures.columns(100, 0))
    assert parser.main(["convert", str(flat), str(tmp_path / names[1])]) == 0
    files = [{"name": name} for name in names]
    with pytest.raises(RuntimeError, match=r"absent\.ply cannot be read"):
        bpy.ops.octant.import_splats(
            directory=str(tmp_path), files=[*files, {"name": "absent.ply"}]
        )
    assert not bpy.data.objects
    bpy.ops.octant.import_splats(directory=str(tmp_path), files=files)
    assert {obj.name for obj in bpy.context.selected_objects} == {"Zoë's 庭", "with spaces"}
    merged = read(export(tmp_path / "両方.ply"))
    assert (len(merged), len(merged.sh)) == (700, 16)


def test_a_coarser_cut_has_the_count_asked_for(scene, generated, reference, tmp_path):
    import_splats(generated, lod=False)
    coarse, original = (
        reference.read_ply(export(tmp_path / "a.ply", count=4096)),
        reference.read_ply(generated),
    )
    camera = reference.orbit_camera(original)
    assert 4090 < len(coarse.opacity) <= 4096
    assert reference.psnr(*(picture(reference, each, camera) for each in (coarse, original))) > 30


def test_a_file_is_written_whole_or_not_at_all(source, tmp_path):
    obj, target = import_splats(source), tmp_path / "out/a.ply"
    with pytest.raises(RuntimeError, match=r"a\.ply was not written"):
        export(target)
    target.parent.mkdir()
    target.write_text("before")
    job = exporting.export_splats([obj], target)
    while next(job) < 0.5:
        pass
    job.close()
    with pytest.raises(RuntimeError, match="names no format"):
        export(target.with_suffix(".obj"))
    controls.MIN_OPACITY.set(obj.modifiers[0], 1.0)
    with pytest.raises(RuntimeError, match="would hold no splats"):
        export(target)
    obj.select_set(False)
    with pytest.raises(RuntimeError, match="no splats are selected"):
        export(target)
    assert list(target.parent.iterdir()) == [target] and target.read_text() == "before"


def test_the_up_axis_can_be_changed_afterwards(source):
    obj = import_splats(source, up_axis="Y")
    placed = Matrix.LocRotScale((1, 2, 3), None, (2, 2, 2)) @ Matrix.Rotation(0.5, 4, "Z")
    obj.matrix_basis = placed @ obj.matrix_basis
    obj.octant.up_axis = "NEGATIVE_X"
    expected = placed @ import_splats(source, up_axis="NEGATIVE_X").matrix_basis
    np.testing.assert_allclose(obj.matrix_basis, expected, atol=1e-5)


@needs_native
def test_blenders_own_splats_convert_and_convert_back(scene, source):
    bpy.ops.wm.ply_import(filepath=str(source))
    obj = bpy.context.object
    obj["note"], child = "mine", scenes.add("Child", parent=obj)
    scenes.animate(obj, "location", {1: (0, 6, 0), 9: (1, 6, 0)})
    scene.frame_set(1)
    before = drawn(obj)

    def assert_unchanged():
        for name, values in before.items():
            np.testing.assert_allclose(drawn(obj)[name], values, atol=1e-5)
        assert obj.evaluated_get(bpy.context.view_layer.depsgraph).matrix_world[1][3] == 6

    bpy.ops.ed.undo_push(message="Start")

    bpy.ops.octant.splats_from_native("EXEC_DEFAULT", True, quality="LOSSLESS")
    obj.octant.pixel_error = 0
    assert storage.info(obj).merged and drawn_count(obj) == 600 and not bpy.data.pointclouds
    assert_unchanged()

    bpy.ops.octant.splats_to_native("EXEC_DEFAULT", True)
    assert (obj.type, obj["note"], child.parent, obj.data.name) == (
        "POINTCLOUD",
        "mine",
        obj,
        "scan",
    )
    assert obj.animation_data.action and not (obj.animation_data.drivers or obj.modifiers)
    assert obj.data.type == "GAUSSIAN_SPLAT" and not bpy.data.meshes
    assert_unchanged()

    bpy.ops.ed.undo()
    assert storage.info(bpy.data.objects["scan"])
    bpy.data.objects["scan"].modifiers.new("Mine", "ARRAY")
    with pytest.raises(RuntimeError, match="modifiers that would be lost"):
        bpy.ops.octant.splats_to_native()
