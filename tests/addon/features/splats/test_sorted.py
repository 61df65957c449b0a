"""The sorted viewport's real shaders, with no window. Blender 5.2 runs OpenGL, and 5.3 Vulkan."""

from dataclasses import replace
from functools import partial

import bpy
import captures
import gpu
import numpy as np
import pytest
import scenes
from gpu_memory import bytes_in
from mathutils import Matrix
from sorted_views import expected, picture, stored_for, view_and_window
from splat_scenes import aim, drawn, drawn_count, import_splats

from octant.addon.features.splats import statistics
from octant.addon.features.splats.sorted import (
    drawing,
    programs,
    sorters,
    status,
    switching,
    textures,
)
from octant.addon.features.splats.sorted.params import Placed
from octant.addon.features.splats.sorted.renderer import Renderer
from octant.addon.features.splats.sorted.self_test import checked_device
from octant.addon.geometry.splats import controls, storage
from octant.core.progress import finish
from octant.core.splats.detail import cut

pytestmark = pytest.mark.skipif(not hasattr(gpu, "init"), reason="a headless GPU needs Blender 5.2")


@pytest.fixture
def without_compute(scene, device, monkeypatch):
    source = programs._source
    monkeypatch.setattr(programs, "_source", lambda names: source(names) + "?" * ("scan" in names))
    return checked_device()


@pytest.mark.parametrize("count", [1, 63, 64, 65, 4097, 300_001])
def test_the_sort_equals_numpys(device, count):
    rng = np.random.default_rng(count)
    depths = (rng.normal(size=count) * 10.0 ** rng.integers(-20, 20, count)).astype("f4")
    depths[::3] = rng.choice([0.0, -0.0, 1.5, -7, np.inf], len(depths[::3]))
    sorter = sorters.ComputeSorter(device, count, count)
    order = device.read_words(finish(sorter.sort(textures.of_columns([depths] * 4), count)))[:, 1]
    np.testing.assert_array_equal(order[:count], np.argsort(depths, kind="stable"))


def test_more_rows_are_patched_than_a_gpu_has_threads(device):
    rows = np.arange(65536 * 64 + 1, dtype=np.int32)
    device.patch(texture := textures.empty(len(rows), "RGBA32F"), 11, rows, [rows[::-1]])
    np.testing.assert_array_equal(device.read_words(texture)[: len(rows), 0], rows[::-1])


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_the_cut_equals_the_cores(device, cloud, kind):
    rng, cam = np.random.default_rng(1), bpy.context.scene.camera
    cam.data.type, cam.data.ortho_scale = kind, 4
    tree, counts = statistics.read_tree(cloud), set()
    every = captures.unpacked(storage.read_attributes(cloud), storage.info(cloud).layout)
    for step in range(8):
        cloud.rotation_euler, cloud.scale = rng.normal(size=3), rng.uniform(0.5, 2, 3) * (-1, 1, 1)
        cloud.octant.pixel_error, cloud.octant.viewport_budget = step * 3, step % 2 * 200 * step
        if step == 5:
            bpy.ops.octant.add_crop(sphere=True)
        view, window = view_and_window((200, 150))
        placed, crop = Placed.of(cloud), Placed.of(cloud).edits.crop
        sorter = sorters.ComputeSorter(device, placed.splats.rows, placed.most_drawn)
        rows, count = sorter.choose(placed, view, placed.inputs(placed.block(view, window)))

        wanted = cut.cut(tree, view, placed.to_world, placed.detail, crop)
        sight, chosen = cut.Sight.of(view, placed.to_world, 0.01), every[wanted]
        reach = 3.33 * np.exp(chosen.log_scale.max(axis=0)) * sight.stretch
        kept = (sight.depth_outside(chosen.position) <= reach) & (
            not crop or crop.keeps(chosen.position)
        )
        np.testing.assert_array_equal(device.read_words(rows)[:count, 0], wanted[kept])
        counts.add(count)
    assert len(counts) == 8 and 0 not in counts


@pytest.mark.parametrize("sample", ["generated", "playbot"])
def test_whole_captures_look_as_in_the_reference(scene, device, reference, request, sample):
    original = reference.read_ply(path := request.getfixturevalue(sample))
    obj = import_splats(path, up_axis="Z")
    obj.octant.pixel_error = obj.octant.viewport_budget = 0
    aim(reference.orbit_camera(original))
    size = (320, 320)
    assert scenes.psnr(picture(device, obj, size=size), expected(reference, original, size)) > 45


@pytest.mark.parametrize("quality", ["BALANCED", "COMPACT", "LOSSLESS"])
@pytest.mark.parametrize("degree", [0, 1, 2, 3])
def test_every_layout(scene, device, reference, tmp_path, quality, degree):
    path = captures.write_ply(tmp_path / "a.ply", captures.columns(300, degree))
    obj = import_splats(path, quality=quality, lod=False, up_axis="Z")
    scenes.camera(location=(0, -3, 0)).data.lens = 36
    assert scenes.psnr(picture(device, obj), expected(reference, stored_for(reference, obj))) > 44


def test_numpy_stands_in_where_compute_shaders_fail(device, without_compute, cloud, tmp_path):
    cloud.octant.viewport_budget = 1500
    controls.MAX_SIZE.set(cloud.modifiers[0], 0.08)
    thinned = import_splats(tmp_path / "cloud.ply", lod=False)
    thinned.octant.viewport_budget = 700
    renderer = Renderer(without_compute)
    fallen_back = picture(None, cloud, thinned, renderer=renderer)
    assert isinstance(renderer.ellipses.sorter, sorters.NumpySorter) and fallen_back.mean() > 0.05
    assert "scan.glsl did not compile" in status.Status.get().numpy_because
    assert scenes.psnr(fallen_back, picture(device, cloud, thinned)) > 60


def test_objects_sort_together_under_any_transform(scene, device, reference, tmp_path):
    scenes.camera(location=(0, -7, 0)).data.lens = 36
    matrices = [
        np.eye(4),
        np.array([[-1, 0.3, 0, 0.5], [0, 1.5, 0, 0], [0, 0.2, 0.6, 0], [0, 0, 0, 1]]),
    ]
    objects, parts = [], []
    for seed, matrix in enumerate(matrices):
        path = captures.write_ply(tmp_path / f"{seed}.ply", captures.columns(2500, 0, seed))
        objects.append(obj := import_splats(path, lod=False, up_axis="Z"))
        obj.parent = scenes.add("Shear")
        obj.matrix_parent_inverse = Matrix(matrix)
        splats = stored_for(reference, obj)
        axes = matrix[:3, :3] @ reference.rotation_matrices(splats.rotation) * splats.scale[:, None]
        turns, splats.scale, _ = np.linalg.svd(axes)
        turns *= np.linalg.det(turns)[:, None, None]
        splats.rotation = np.array([Matrix(turn).to_quaternion() for turn in turns])
        splats.position = splats.position @ matrix[:3, :3].T + matrix[:3, 3]
        parts.append(vars(splats).values())
    together = reference.Splats(*map(np.concatenate, zip(*parts, strict=True)))
    assert scenes.psnr(picture(device, *objects), expected(reference, together)) > 48


def test_applying_a_transform_changes_nothing(device, cloud):
    cloud.rotation_euler, cloud.scale, cloud.octant.pixel_error = (1, 2, 3), (-1, 1.4, 0.7), 4
    bpy.ops.octant.add_crop(sphere=True)
    before = picture(device, cloud)
    bpy.ops.object.transform_apply()
    assert before.mean() > 0.02 and scenes.psnr(picture(device, cloud), before) > 60


@pytest.mark.parametrize(
    ("error", "said", "logged"),
    [(MemoryError(), "memory ran out", 0), (RuntimeError("secret"), "met a bug in Octant", 1)],
)
def test_a_failure_to_draw_is_explained_and_changes_no_setting(cloud, bugs, error, said, logged):
    cloud.octant.display = "SORTED"
    status.Status.get().failure = drawing._explained(error)
    switching.sync()
    assert said in status.Status.get().failure and "secret" not in status.Status.get().failure
    assert cloud.octant.display == "SORTED" and len(bugs) == logged
    bugs.clear()
    cloud.octant.display = "SORTED"
    assert not status.Status.get().failure


def test_an_orthographic_view_is_a_distant_long_lens(device, reference, cloud):
    cam = bpy.context.scene.camera
    cam.data.type, cam.data.ortho_scale = "ORTHO", 5
    got, camera = picture(device, cloud), np.rint(cam.matrix_world)
    camera[1, 3] = -1e5
    distant = reference.render(stored_for(reference, cloud), camera, 160 / 5 * 1e5, (160, 120))
    assert scenes.psnr(got, distant) > 48


def test_lens_shift_moves_the_picture(device, cloud):
    before = picture(device, cloud)
    bpy.context.scene.camera.data.shift_x = 0.125
    assert scenes.psnr(picture(device, cloud)[:, :-20], before[:, 20:]) > 45


def test_crop_limits_and_colour_controls(device, reference, cloud):
    values = {"CROP": scenes.add("Box", scale=(1, 9, 9)), "MIN_OPACITY": 0.5, "MAX_SIZE": 0.09}
    values |= {"SH_DEGREE": 1, "SCALE": 1.5, "EXPOSURE": -1.0, "TINT": (1, 0.5, 1, 1)}
    for name, value in values.items():
        getattr(controls, name).set(cloud.modifiers[0], value)
    s, gain = stored_for(reference, cloud), np.array([0.5, 0.25, 0.5]) ** (1 / 2.2)
    kept = (abs(s.position[:, 0]) <= 1) & (s.opacity >= 0.5) & (s.scale.max(axis=1) <= 0.09)
    sh = s.sh[kept, :4] * gain
    sh[:, 0] += (gain - 1) * 0.5 / 0.28209479
    edited = reference.Splats(
        s.position[kept], s.scale[kept] * 1.5, s.rotation[kept], s.opacity[kept], sh
    )
    assert scenes.psnr(picture(device, cloud), expected(reference, edited)) > 48


def test_antialiased_captures_keep_their_light_at_a_distance(scene, device, reference, tmp_path):
    values = captures.columns(300, 0)
    flagged = captures.write_ply(tmp_path / "a.ply", values, comments=["SplatRenderMode: mip"])
    scenes.camera(location=(0, -60, 0)).data.lens = 36
    compensated = picture(device, obj := import_splats(flagged, lod=False, up_axis="Z")).mean()
    plain = import_splats(captures.write_ply(tmp_path / "b.ply", values), lod=False, up_axis="Z")
    true = expected(reference, stored_for(reference, obj), (1280, 960), blur_px2=0).mean()
    assert compensated == pytest.approx(true, rel=0.15)
    assert picture(device, plain).mean() > 2 * true


def test_the_scenes_depth_hides_what_is_behind_it(device, reference, cloud):
    clip = view_and_window((160, 120))[1] @ (0, 0, -6, 1)
    depth = np.ones((120, 160), "f4")
    depth[:, :80] = clip[2] / clip[3] / 2 + 0.5
    got, every = picture(device, cloud, depth=depth.ravel()), stored_for(reference, cloud)
    in_front = reference.Splats(*(part[every.position[:, 1] < 0] for part in vars(every).values()))
    assert scenes.psnr(got[:, :80], expected(reference, in_front)[:, :80]) > 45
    assert scenes.psnr(got[:, 80:], expected(reference, every)[:, 80:]) > 45


def test_nothing_is_uploaded_twice_or_sorted_needlessly(device, cloud, monkeypatch):
    renderer, calls = Renderer(device), []
    picture(device, cloud, renderer=renderer)
    uploaded, run = Placed.of(cloud).splats, device.compute
    assert bytes_in(*uploaded.textures.values()) <= 72 * uploaded.rows
    monkeypatch.setattr(device, "compute", lambda *a, **k: (calls.append(a), run(*a, **k)))
    picture(device, cloud, renderer=renderer)
    assert not calls
    bpy.context.scene.camera.location.x += 1
    moved = picture(device, cloud, renderer=renderer)
    assert calls and Placed.of(cloud).splats is uploaded
    cloud.data.transform(Matrix.Translation((0, 0, 1)))
    assert scenes.psnr(picture(device, cloud, renderer=renderer), moved) < 20


def test_while_it_draws_the_modifier_leaves_only_dots(scene, cloud, tmp_path):
    cloud.octant.display = "SORTED"
    assert drawn_count(cloud) == 5000  # there is no window to draw in
    cloud.octant.drawn_sorted = True
    cloud.update_tag()
    dots = drawn(cloud)["position"]
    scene.camera.location.x += 3
    np.testing.assert_array_equal(drawn(cloud)["position"], dots)
    assert abs(len(dots) / 3 - 4096) < 3 and min(cloud.dimensions) > 4
    bpy.ops.object.duplicate(linked=True)
    twin = bpy.context.object
    twin.octant.drawn_sorted = False
    twin.update_tag()
    assert drawn_count(twin) == 5000 and len(drawn(cloud)["position"]) == len(dots)
    bpy.data.objects.remove(twin)
    scenes.set_up_render(scene)
    assert scenes.render(tmp_path).mean() > 0.02

    path = scenes.save(tmp_path / "a.blend", handlers=False)
    code = "import splat_scenes; result = splat_scenes.drawn_count(bpy.data.objects['cloud'])"
    assert [scenes.in_new_process(code, path, with_octant) for with_octant in (0, 1)] == [5000] * 2


def test_parameters_are_packed_by_name_as_the_shader_declares_them():
    from octant.addon.features.splats.sorted import params

    layout = params.struct_dtype("struct S {\n  mat4 a;\n  vec4 b[3]; /* c; */\n  int d;\n};")
    assert [(name, at) for name, (_, at) in layout.fields.items()] == [
        ("a", 0),
        ("b", 64),
        ("d", 112),
    ]
    for padded in ("  float a;\n  vec4 b;", "  float a[2];"):
        with pytest.raises(ValueError, match="std140"):
            params.struct_dtype(padded)
    values = {name: number for number, name in reversed(list(enumerate(params.PARAMS.names)))}
    packed = np.frombuffer(params.pack(**values), params.PARAMS, 1)
    assert all((packed[name] == value).all() for name, value in values.items())
    with pytest.raises(TypeError, match="colour"):
        params.pack(**values, colour=1)


@pytest.mark.parametrize("sorter", ["device", "without_compute"])
def test_edits_crops_and_the_look_draw_as_they_export(request, cloud, reference, tmp_path, sorter):
    device, ops, modifier = request.getfixturevalue(sorter), bpy.ops.octant, cloud.modifiers[0]
    renderer = Renderer(device)
    picture(device, cloud, renderer=renderer)
    for x, edit in {
        -1: ops.delete_splats,
        0: lambda: ops.rotate_splats(value=2),
        1: lambda: ops.recolour_splats(colour=(0, 1, 0)),
    }.items():
        ops.select_splats_sphere(location=(x, -1, 0), radius=0.6), edit()
        picture(device, cloud, renderer=renderer)
    bpy.ops.mesh.primitive_cone_add(radius1=2, depth=3)
    bpy.context.view_layer.objects.active = cloud
    ops.add_mesh_crop(mesh="Cone"), ops.add_mesh_crop(mesh=scenes.add("Hole", scale=[0.4] * 3).name)
    controls.CROPS[1].inverted.set(modifier, True)
    for control in (controls.SATURATION, controls.CONTRAST, controls.OPACITY, controls.TEMPERATURE):
        control.set(modifier, 0.6)
    cloud.select_set(True)
    ops.export_splats(filepath=str(tmp_path / "out.ply"), up_axis="Z")
    wanted = expected(
        reference, captures.for_reference(reference, captures.read(tmp_path / "out.ply"))
    )
    assert reference.psnr(picture(device, cloud, renderer=renderer), wanted) > 45


def test_an_edit_uploads_only_what_it_changed(cloud, monkeypatch):
    gpu.init()
    device, ops, sent, of_columns = checked_device(), bpy.ops.octant, [], textures.of_columns
    renderer, rows = Renderer(device), len(cloud.data.vertices)
    plain = picture(device, cloud, renderer=renderer)
    monkeypatch.setattr(
        textures, "of_columns", lambda c, *a, **k: sent.append(len(c[0])) or of_columns(c, *a, **k)
    )

    def rows_sent():
        sent.clear()
        picture(device, bpy.context.object, renderer=renderer)
        return max(sent, default=0)

    ops.select_splats_sphere(radius=0.4)
    assert rows_sent() <= rows // 32 + 1
    renderer.render(
        [replace(Placed.of(cloud), selection_tint=(1, 0, 0, 1))], *view_and_window((160, 120))
    )
    redder = (
        textures.read(renderer.picture, 4).reshape(120, 160, 4)[::-1, :, 0].clip(0, 1)
        - plain[..., 0]
    )
    assert redder.max() > 0.01 and np.abs(redder[:, :50]).max() < 0.002
    bpy.ops.ed.undo_push(message="Selected")
    for edit in (partial(ops.rotate_splats, value=1), ops.delete_splats):
        edit("EXEC_DEFAULT", True)
        assert 0 < rows_sent() < rows / 10
    bpy.ops.ed.undo(), bpy.ops.ed.undo()
    bpy.context.view_layer.update()
    np.testing.assert_array_equal(picture(device, bpy.context.object, renderer=renderer), plain)
    bpy.context.object.data.update()
    bpy.context.view_layer.update()
    assert rows_sent() <= rows // 32 + 1
