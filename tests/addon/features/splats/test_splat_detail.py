import math
import os

import bpy
import captures
import numpy as np
import pytest
import scenes
from mathutils import Vector
from splat_scenes import OUTPUTS, drawn, drawn_count, import_splats, needs_native

import octant
from octant.addon.features.splats import modifier_values, statistics
from octant.addon.geometry.splats import controls, storage
from octant.core.progress import finish
from octant.core.splats import states
from octant.core.splats.detail import cut
from octant.core.splats.packing import POSITION

COUNT = 6000


@pytest.fixture
def obj(scene, tmp_path):
    values = captures.columns(COUNT)
    for axis in range(3):
        values[f"scale_{axis}"] -= 1
    made = import_splats(captures.write_ply(tmp_path / "Scan.ply", values), up_axis="Z")
    made.location = (0, 8, 0)
    scenes.set_up_render(scene, size=(96, 64))
    scene.cycles.transparent_max_bounces = 256
    return made


def control(obj, **values):
    for name, value in values.items():
        getattr(controls, name.upper()).set(obj.modifiers[0], value)


def centres(obj):
    obj.octant.display = "POINTS"
    return drawn(obj).get("position", np.zeros((0, 3)))


def originals(obj):
    return storage.read_attributes(obj)[POSITION][storage.info(obj).merged :]


def assert_cut_is_the_cores(obj):
    got = {tuple(centre) for centre in centres(obj)}
    view, modifier = statistics.camera_view(bpy.context.view_layer.depsgraph), obj.modifiers[0]
    detail, crop = modifier_values.viewport_detail(modifier), modifier_values.edits(modifier).crop
    rows = cut.cut(statistics.read_tree(obj), view, np.array(obj.matrix_world), detail, crop)
    expected = storage.read_attributes(obj)[POSITION][rows]
    expected = expected[crop.keeps(expected.T)] if crop else expected
    assert got == {tuple(centre) for centre in expected}
    return len(got)


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO", "PANO", None])
def test_the_modifier_cuts_as_the_core_does(scene, obj, kind):
    rng = np.random.default_rng(3)
    obj.parent = scenes.add("Stretcher", scale=(1, 1.5, -0.7))
    counts = set()
    for step in range(8):
        if kind:
            cam = scenes.camera(location=rng.normal(0, 2, 3), turn=rng.normal(0, 15))
            cam.scale, cam.data.type, cam.data.lens = (
                rng.uniform(0.3, 3, 3),
                kind,
                rng.uniform(20, 90),
            )
            cam.data.shift_x, cam.data.clip_end = rng.normal(0, 0.2), rng.uniform(10, 20)
        obj.rotation_euler = rng.normal(0, 1, 3)
        scene.render.resolution_y, scene.render.resolution_percentage = 200, 50 * (step % 3 + 1)
        obj.octant.pixel_error = rng.uniform(2, 20)
        obj.octant.viewport_budget = budget = step % 2 * int(rng.integers(1, 2000))
        counts.add(count := assert_cut_is_the_cores(obj))
        assert count <= (budget or COUNT)
    assert len(counts) > 4


def test_detail_follows_distance_resolution_lens_and_direction(scene, obj):
    cam = scenes.camera(location=(0, -40, 0))
    obj.octant.pixel_error = 4
    far = drawn_count(obj)
    for owner, name, value in (
        (cam, "location", (0, -10, 0)),
        (scene.render, "resolution_percentage", 300),
        (cam.data, "lens", 150),
    ):
        before = tuple(cam.location) if name == "location" else getattr(owner, name)
        setattr(owner, name, value)
        assert drawn_count(obj) > 1.5 * far
        setattr(owner, name, before)
    cam.rotation_euler.z = math.pi
    assert 0 < drawn_count(obj) < far / 4
    obj.octant.pixel_error = 0
    assert {tuple(c) for c in centres(obj)} == {tuple(c) for c in originals(obj)}


def test_budgets_are_nearly_spent_and_renders_have_their_own(scene, obj, tmp_path):
    scenes.camera()
    obj.octant.pixel_error, obj.octant.viewport_budget = 0, 1000
    assert 950 <= drawn_count(obj) <= 1000
    full = scenes.render(tmp_path)
    obj.octant.viewport_budget = 1
    assert drawn_count(obj) == 1
    assert scenes.psnr(full, scenes.render(tmp_path)) > 90
    obj.octant.render_budget = 300
    assert 10 < scenes.psnr(full, scenes.render(tmp_path)) < 40


def test_linked_duplicates_get_their_own_cuts(scene, obj):
    scenes.camera()
    obj.octant.pixel_error = 4
    bpy.ops.object.duplicate(linked=True)
    twin = bpy.context.object
    twin.location.y = 80
    assert twin.data == obj.data
    assert assert_cut_is_the_cores(twin) < assert_cut_is_the_cores(obj) / 4
    stats = octant.stats(scene)
    assert (stats.splats_stored, stats.splats_drawn) == (
        COUNT,
        drawn_count(obj) + drawn_count(twin),
    )


def test_an_instanced_capture_keeps_its_detail_wherever_its_source_is(scene, obj):
    scenes.camera(turn=180)
    assert drawn_count(obj) < COUNT / 2
    scenes.collection("Captures").objects.link(obj)
    bpy.data.collections["Captures"].instance_offset.y = 16
    user = scenes.add(
        "User", instance_type="COLLECTION", instance_collection=bpy.data.collections[0]
    )
    assert drawn_count(obj) == COUNT
    bpy.data.objects.remove(user)
    assert drawn_count(obj) < COUNT / 2


def test_removing_the_modifier_upsets_nothing(scene, obj):
    assert octant.stats(scene).splats_drawn == COUNT
    obj.modifiers.clear()
    assert octant.stats(scene).splats_drawn == 0 and obj.octant.display == "GEOMETRY"


def test_statistics_count_what_the_camera_frames(scene, obj):
    cam = scenes.camera(turn=18)
    bpy.context.view_layer.update()
    framed = sum(scenes.in_frame(scene, cam, obj.matrix_world @ Vector(p)) for p in originals(obj))
    for obj.octant.output in ("NATIVE", "INSTANCES"):
        stats = octant.stats(scene)
        assert (stats.splats_in_view, stats.splats_drawn) == (framed, drawn_count(obj))
    assert 1000 < framed < 5000


def test_a_still_camera_costs_nothing_in_playback(scene, obj):
    scenes.camera()
    scene.frame_set(1)
    updated = []

    def note(_scene, depsgraph):
        updated.extend(update.id.name for update in depsgraph.updates)

    bpy.app.handlers.frame_change_post.append(note)
    scene.frame_set(2)
    bpy.app.handlers.frame_change_post.remove(note)
    assert obj.name not in updated


@pytest.mark.parametrize("sphere", [False, True])
@pytest.mark.parametrize("inverted", [False, True])
def test_crop(scene, obj, sphere, inverted):
    bpy.ops.octant.add_crop(sphere=sphere)
    shape = controls.CROP.get(obj.modifiers[0])
    shape.location, shape.scale, shape.rotation_euler = (0.5, 0, 0), (1, 2, 0.7), (0.3, 0.2, 1)
    control(obj, crop_invert=inverted)
    got = {tuple(centre) for centre in centres(obj)}
    to_shape = shape.matrix_world.inverted() @ obj.matrix_world
    sizes = np.linalg.norm(
        [to_shape @ Vector(p) for p in originals(obj)], 2 if sphere else np.inf, 1
    )
    assert got == {tuple(p) for p in originals(obj)[(sizes > 1) == inverted]}
    obj.octant.viewport_budget = 900
    assert 100 < assert_cut_is_the_cores(obj) <= 900
    shape.scale, obj.octant.viewport_budget = (0, 0, 0), 0
    assert assert_cut_is_the_cores(obj) == COUNT * inverted


def test_a_mesh_crops_by_its_bounds(scene, obj):
    box = scenes.cube("Box", (0, 8, 0))
    for vertex in box.data.vertices:
        vertex.co.x = vertex.co.x * 0.25 + 1
    control(obj, crop=box)
    assert assert_cut_is_the_cores(obj) > 100
    np.testing.assert_allclose(np.abs(centres(obj) - (1, 0, 0)).max(0), (0.25, 1, 1), atol=0.02)


def test_limits_remove_floaters_merged_or_not_and_leave_no_holes(scene, tmp_path):
    values = captures.columns(3000)
    values["opacity"][:] = 3
    values["x"][:1000] += np.repeat([-50, 50], 500)
    values["opacity"][:500], values["scale_0"][500:1000] = -3, 0
    obj = import_splats(captures.write_ply(tmp_path / "a.ply", values))
    for obj.octant.viewport_budget in (0, 200):
        control(obj, min_opacity=0.0, max_size=0.0)
        x = centres(obj)[:, 0]
        control(obj, min_opacity=0.2)
        np.testing.assert_array_equal(centres(obj)[:, 0], x[x > -20])
        control(obj, max_size=0.3)
        np.testing.assert_array_equal(centres(obj)[:, 0], x[abs(x) < 20])


@needs_native
def test_look_controls_change_the_splats(scene, obj):
    before = drawn(obj)
    control(obj, scale=2.0, sh_degree=1, tint=(1, 0.5, 0.25, 1), exposure=1.0)
    after, gain = drawn(obj), np.array([2, 1, 0.5]) ** (1 / 2.2)
    colours = [each["radiance:base"][:, :3] * 0.28209479 + 0.5 for each in (before, after)]
    np.testing.assert_allclose(colours[1], colours[0] * gain, atol=1e-4)
    np.testing.assert_allclose(after["scale"], before["scale"] * 2, rtol=1e-5)
    np.testing.assert_allclose(after["radiance:sh_2"], before["radiance:sh_2"] * gain, atol=1e-5)
    assert not after["radiance:sh_3"].any()


def test_exposure_can_be_keyed_and_levels_shown(scene, obj):
    obj.octant.output = "INSTANCES"
    for frame, stops in ((1, 0.0), (2, -1.0)):
        control(obj, exposure=stops)
        obj.keyframe_insert(controls.EXPOSURE.path(obj.modifiers[0]), frame=frame)
    light = [scene.frame_set(f) or drawn(obj)["splat_colour"][:, :3].mean() for f in (1, 2)]
    assert light[1] / light[0] == pytest.approx(0.5, abs=0.03)
    control(obj, show_levels=True)
    assert np.ptp(drawn(obj)["splat_colour"][:, :3], axis=1).max() < 1e-4  # all grey
    obj.octant.viewport_budget = 300
    assert np.median(np.ptp(drawn(obj)["splat_colour"][:, :3], axis=1)) > 0.2


def test_deleting_vertices_builds_the_tree_again(scene, obj):
    kept = {tuple(p) for p in originals(obj)[:-1]}
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.data.vertices[-1].select = True
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.delete()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert {tuple(c) for c in centres(obj)} == kept
    obj.octant.viewport_budget = 300
    assert storage.info(obj).merged and 250 < assert_cut_is_the_cores(obj) <= 300


def test_the_modifier_cuts_an_edited_tree_as_the_core_does(scene, obj):
    scenes.camera()
    obj.octant.viewport_budget = 900
    for radius in (0.1, 1):  # the first leaves merged splats stale, and the second mends them
        bpy.ops.octant.select_splats_sphere(location=(0, 8, 0), radius=radius)
        bpy.ops.octant.delete_splats()
        assert (statistics.read_tree(obj).states & states.STALE).any() or radius == 1
        assert 800 < assert_cut_is_the_cores(obj) <= 900


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_mirror_shows_splats_that_are_out_of_frame(scene, obj, tmp_path, output):
    obj.octant.output, obj.location.y = output, -6
    scenes.camera()
    mirror = scenes.cube("Mirror", (0, 2, 0), scale=(3, 0.1, 3))
    scenes.material(mirror, Metallic=1, Roughness=0, Base_Color=(1, 1, 1, 1))
    coarse = scenes.render(tmp_path)
    assert drawn_count(obj) < COUNT / 2
    obj.octant.pixel_error = 0
    full = scenes.render(tmp_path)
    assert coarse.mean() == pytest.approx(full.mean(), rel=0.15) and full.mean() > 0.05


ANIMATION = """
    import splat_scenes
    scene, result = bpy.context.scene, []
    scene.render.resolution_percentage = 200
    for frame in (1, 2):
        scene.frame_set(frame)
        result.append(splat_scenes.drawn_count(bpy.data.objects["Scan"]))
"""


def dolly_in(obj):
    obj.octant.pixel_error, obj.octant.output = 4, "INSTANCES"
    scenes.animate(scenes.camera(), "location", {1: (0, -60, 0), 2: (0, 0, 0)})


def counts_at_double_size(scene, obj):
    scene.render.resolution_percentage = 200
    return [scene.frame_set(frame) or assert_cut_is_the_cores(obj) for frame in (1, 2)]


def test_detail_follows_the_animation_without_octant(scene, obj, tmp_path):
    dolly_in(obj)
    path = scenes.save(tmp_path / "a.blend")
    render = f"""
    scene.render.filepath, scene.frame_end = {str(tmp_path / "farm")!r}, 2
    bpy.ops.render.render(animation=True)
    """
    got = scenes.in_new_process(ANIMATION + render, path)
    assert got == counts_at_double_size(scene, obj) and got[0] < got[1] / 2
    assert scenes.psnr(scenes.render(tmp_path), scenes.read_picture(tmp_path / "farm0002.png")) > 60


@pytest.mark.parametrize("python", os.environ.get("OCTANT_OTHER_PYTHONS", "").split() or [None])
def test_drivers_and_keys_work_in_other_blender_versions(scene, obj, tmp_path, python):
    if not python:
        pytest.skip("set OCTANT_OTHER_PYTHONS to interpreters with other versions of bpy")
    dolly_in(obj)
    for frame, obj.octant.viewport_budget in ((1, 0), (2, 3000)):
        obj.keyframe_insert(controls.VIEWPORT_BUDGET.path(obj.modifiers[0]), frame=frame)
    got = scenes.in_new_process(ANIMATION, scenes.save(tmp_path / "a.blend"), True, python)
    assert got == counts_at_double_size(scene, obj)


def test_import_reports_progress_and_can_be_dropped(scene, tmp_path):
    from octant.addon.features.splats import importing
    from octant.core.splats.loading import Quality, load

    path, shares = captures.write_ply(tmp_path / "a.ply", captures.columns(70_000, 0)), []
    job = importing.import_splats([path])
    while next(job) < 0.3:
        pass
    job.close()
    assert not bpy.data.objects and not bpy.data.meshes
    finish(importing.import_splats([path]), shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    steps = list(load(importing.open_file(path), Quality.BALANCED, lod=True))
    assert steps == sorted(steps) and len(set(steps)) > 6
