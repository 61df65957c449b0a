import os

import bpy
import captures
import numpy as np
import pytest
import scenes
from mathutils import Vector
from splat_scenes import (
    HAS_NATIVE,
    OUTPUTS,
    aim,
    drawn,
    drawn_count,
    import_splats,
    linear_reference,
    needs_native,
)

import octant
from octant.addon.base.nodes import layout
from octant.addon.features.splats import scene_checks
from octant.addon.geometry.splats import storage


@pytest.fixture
def small(tmp_path):
    return captures.write_ply(tmp_path / "Small scan.ply", captures.columns(200))


def data_blocks():
    data = bpy.data
    return {*data.objects, *data.meshes, *data.node_groups, *data.materials}


def test_import_leaves_an_active_object_and_changes_no_setting(scene, small):
    before = scene.view_settings.view_transform, scene.cycles.transparent_max_bounces
    obj = import_splats(small, lod=False)
    assert (obj.name, obj.select_get(), drawn_count(obj)) == ("Small scan", True, 200)
    assert obj.octant.output == ("NATIVE" if HAS_NATIVE else "INSTANCES")
    assert obj.octant.viewport_budget >= 500_000
    assert (scene.view_settings.view_transform, scene.cycles.transparent_max_bounces) == before
    stats = octant.stats(scene)
    assert (stats.splats_stored, stats.splat_bytes) == (200, 200 * 56)


@pytest.mark.parametrize("axis", ["X", "Y", "Z", "NEGATIVE_X", "NEGATIVE_Y", "NEGATIVE_Z", "AUTO"])
def test_the_up_axis_ends_up(scene, small, axis):
    up = Vector(np.eye(3)["XYZ".index("Y" if axis == "AUTO" else axis[-1])]) * (
        1 if len(axis) == 1 else -1
    )
    assert (import_splats(small, up_axis=axis).matrix_basis @ up).z == pytest.approx(1)


def test_lossless_stores_every_value(scene, small):
    obj = import_splats(small, quality="LOSSLESS", lod=False)
    kept = captures.unpacked(storage.read_attributes(obj), storage.info(obj).layout)
    for ours, original in zip(
        vars(kept).values(), vars(captures.read(small)).values(), strict=True
    ):
        np.testing.assert_array_equal(ours, original)


@needs_native
@pytest.mark.parametrize("quality", ["BALANCED", "COMPACT", "LOSSLESS"])
@pytest.mark.parametrize("degree", [0, 1, 2, 3])
def test_nodes_unpack_as_numpy_does(scene, tmp_path, quality, degree):
    path = captures.write_ply(tmp_path / "a.ply", captures.columns(300, degree))
    got, expected = (
        drawn(import_splats(path, quality=quality, lod=False)),
        captures.read(path, quality),
    )
    np.testing.assert_allclose(got["scale"], np.exp(expected.log_scale.T), rtol=1e-4)
    np.testing.assert_allclose(got["rotation"], expected.unit_rotation.T, atol=1e-4)
    np.testing.assert_allclose(got["radiance:base"][:, 3], expected.opacity, atol=1e-5)
    names = ["radiance:base", *(f"radiance:sh_{k}" for k in range(len(expected.sh) - 1))]
    np.testing.assert_allclose([got[name][:, :3].T for name in names], expected.sh, atol=1e-4)
    assert not [name for name in got if name.startswith("octant")]


@pytest.mark.parametrize("quality", ["BALANCED", "COMPACT", "LOSSLESS"])
def test_quads_take_the_colour_seen_from_the_camera(scene, reference, small, quality):
    obj = import_splats(small, quality=quality, lod=False)
    obj.octant.output, obj.location, obj.scale = "INSTANCES", (1, 2, 3), (2, 2, 2)
    cam = scenes.camera(location=(2, -9, 1))
    got = drawn(obj)
    splats = captures.for_reference(reference, captures.read(small, quality))
    rays = splats.position - np.array(obj.matrix_world.inverted() @ cam.location)
    srgb = reference.colours(splats.sh, rays / np.linalg.norm(rays, axis=1, keepdims=True))
    linear = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    np.testing.assert_allclose(got["splat_colour"][::4, :3], linear, atol=1e-3)
    np.testing.assert_allclose(
        got["position"].reshape(-1, 4, 3).mean(axis=1), splats.position, atol=1e-4
    )


@pytest.mark.parametrize("engine", ["CYCLES", scenes.EEVEE])
@pytest.mark.parametrize("output", OUTPUTS)
def test_renders_like_the_reference(scene, reference, small, tmp_path, output, engine):
    original = reference.read_ply(small)
    obj = import_splats(small, up_axis="Z")
    obj.octant.output = output
    aim(camera := reference.orbit_camera(original))
    scenes.set_up_render(scene, engine, samples=32)
    bpy.ops.octant.fix_look(problem="TRANSPARENT_BOUNCES")
    assert (
        scenes.psnr(scenes.render(tmp_path), linear_reference(reference, original, camera, 64)) > 27
    )


@needs_native
def test_playbot_in_cycles_is_within_a_decibel_of_blenders_own(scene, reference, playbot, tmp_path):
    original = reference.read_ply(playbot)
    aim(camera := reference.orbit_camera(original))
    expected = linear_reference(reference, original, camera, 96)
    scenes.set_up_render(scene, size=(96, 96), samples=32)
    scene.cycles.transparent_max_bounces = scene_checks.TRANSPARENT_BOUNCES
    bpy.ops.wm.ply_import(filepath=str(playbot))
    peer = scenes.psnr(scenes.render(tmp_path), expected)
    bpy.data.objects.remove(bpy.context.object)
    obj = import_splats(playbot, up_axis="Z")
    for obj.octant.output in ("NATIVE", "INSTANCES"):
        assert scenes.psnr(scenes.render(tmp_path), expected) > peer - 1 > 27


def test_fix_look_mends_settings_that_spoil_plain_splats(scene):
    bpy.ops.octant.fix_look(problem="VIEW_TRANSFORM")
    bpy.ops.octant.fix_look(problem="TRANSPARENT_BOUNCES")
    assert scene.view_settings.view_transform == "Standard"
    assert scene.cycles.transparent_max_bounces == 256


def test_points_preview_and_budget(scene, small):
    obj = import_splats(small, lod=False)
    obj.octant.display = "POINTS"
    assert drawn(obj).keys() == {"position", "radius", "splat_colour"}
    obj.octant.viewport_budget = 60
    assert 50 <= drawn_count(obj) <= 60
    obj.octant.viewport_budget = 0
    assert drawn_count(obj) == 200


def test_a_failed_import_leaves_nothing(scene, small, monkeypatch):
    truncated = small.with_name("cut.ply")
    truncated.write_bytes(small.read_bytes()[:-9])
    with pytest.raises(RuntimeError, match=r"cut\.ply is cut short"):
        import_splats(truncated)
    assert data_blocks() == set()

    def run_out_of_memory(_tree):
        raise MemoryError

    monkeypatch.setattr(layout, "arrange", run_out_of_memory)
    with pytest.raises(RuntimeError, match="memory"):
        import_splats(small)
    assert data_blocks() == set()


def test_import_can_be_undone(scene, small):
    bpy.ops.ed.undo_push(message="Start")
    bpy.ops.octant.import_splats("EXEC_DEFAULT", True, filepath=str(small))
    bpy.ops.ed.undo()
    assert data_blocks() == set()


REPORT = """
    import splat_scenes
    obj = bpy.data.objects["Small scan"]
    result = [splat_scenes.drawn_count(obj)]
"""


def test_a_saved_file_draws_without_octant(scene, small, tmp_path):
    import_splats(small)
    assert scenes.in_new_process(REPORT, scenes.save(tmp_path / "a.blend")) == [200]


@pytest.mark.parametrize("python", os.environ.get("OCTANT_OTHER_PYTHONS", "").split() or [None])
def test_a_file_works_in_other_blender_versions_and_back(scene, small, tmp_path, python):
    if not python:
        pytest.skip("set OCTANT_OTHER_PYTHONS to interpreters with other versions of bpy")
    obj = import_splats(small, lod=False)
    obj.octant.viewport_budget, obj.octant.render_budget, obj.octant.output = 100, 77, "NATIVE"
    path = scenes.save(tmp_path / "a.blend")
    code = f"""{REPORT}
    result += [obj.octant.render_budget, obj.octant.output]
    obj.octant.render_budget = 88
    bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / "b.blend")!r})
    """
    assert scenes.in_new_process(code, path, with_octant=True, python=python) == [100, 77, "NATIVE"]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "b.blend"))
    obj = bpy.data.objects["Small scan"]
    assert (drawn_count(obj), obj.octant.render_budget) == (100, 88)
    assert ("scale" in drawn(obj)) == HAS_NATIVE
