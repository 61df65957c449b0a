"""Splat tiles as one capture: sorted, rendered and frozen, against the reference rasteriser."""

import bpy
import gpu
import matched_shots
import numpy as np
import pytest
import scenes
import splat_tilesets
from matched_shots import GARDEN_VIEW, looking
from mathutils import Matrix
from splat_scenes import aim, import_splats
from tile_scenes import data_names, stream

import octant
from octant.addon.features.splats import mosaics, picking, registry
from octant.addon.features.splats.sorted import pooling, status, switching, textures
from octant.addon.features.splats.sorted.renderer import Renderer
from octant.addon.features.splats.sorted.self_test import checked_device
from octant.addon.features.tiles import streaming
from octant.addon.geometry.splats import controls
from octant.addon.scene import cameras

SIZE = 64, 48
DISTANT = looking((4, -22, 12))


@pytest.fixture(scope="module")
def source(garden, reference, tmp_path_factory):
    return splat_tilesets.write(tmp_path_factory.mktemp("tiles"), reference.read_ply(garden), 2, 8)


@pytest.fixture
def shot(scene):
    scenes.set_up_render(scene, size=SIZE, samples=2)
    scene.cycles.transparent_max_bounces = 256
    return aim(GARDEN_VIEW)


@pytest.fixture
def device(scene):
    if not hasattr(gpu, "init"):
        pytest.skip("a headless GPU needs Blender 5.2")
    gpu.init()
    return checked_device()


def drawn(device, budget=0):
    """The sorted picture of every capture, and how many splats it has."""
    objects, scene = switching.switch_all(solid=True), bpy.context.scene
    depsgraph, renderer = bpy.context.evaluated_depsgraph_get(), Renderer(device)
    view = cameras.camera_view(scene.camera, scene, depsgraph)
    placed = [pooling.placed(obj, view, device, in_full=not budget) for obj in objects]
    placed = [each.within(budget) if budget else each for each in placed]
    renderer.render(placed, view, cameras.window_matrix(scene.camera, scene, depsgraph))
    picture = textures.read(renderer.picture, 4).reshape(*SIZE[::-1], 4)[::-1]
    return picture[..., :3].clip(0, 1), picture[..., 3], sum(renderer.counts)


def is_red(picture):
    return (picture[..., 0] > 0.5) & (picture[..., 1] < 0.1)


@pytest.mark.parametrize("can_patch", [True, False])
def test_tiles_sort_as_one_capture_and_with_others(
    shot, device, source, garden, reference, tmp_path, can_patch
):
    status.Status.get().can_patch &= can_patch
    whole, expected = (
        import_splats(garden, up_axis="Z"),
        matched_shots.expected(garden, GARDEN_VIEW),
    )
    as_one = drawn(device)[0]
    bpy.data.objects.remove(whole)
    stream(source)
    assert scenes.psnr(drawn(device)[0], as_one) > 55 and scenes.psnr(as_one, expected) > 40
    assert len(mosaics.of(*registry.objects()).shown) == 16

    import_splats(garden, up_axis="Z").location = step = 0.3, 0.2, 0.01
    both = splat_tilesets.rows_of(splats := reference.read_ply(garden), np.r_[0:3100, 0:3100])
    both.position[len(splats.position) :] += step
    assert scenes.psnr(drawn(device)[0], reference.render(both, GARDEN_VIEW, SIZE[0], SIZE)) > 40


def test_arriving_tiles_upload_once_and_leave_no_gap(shot, device, source, monkeypatch):
    monkeypatch.setattr(pooling, "_STEP", 4)  # so that the textures must grow
    patched, patch, covers = [], device.patch, []
    monkeypatch.setattr(device, "patch", lambda *given: patched.append(given[2]) or patch(*given))
    monkeypatch.setattr(streaming.Limits, "replan", 0)
    root = stream(source, refine_error=1e4, collapse_error=1e4)
    for error in (1e4, 100, 60, 1):
        root.octant.tiles.refine_error = root.octant.tiles.collapse_error = error
        busy = True
        while busy:
            busy = streaming.tick()
            colours, cover, count = drawn(device)
            assert count <= 3100
            covers.append(cover)
    assert all(cover[covers[-1] > 0.99].mean() > 0.9 for cover in covers)
    assert not is_red(colours).any()
    assert len(patched) <= 4 * (1 + 5 + 21)  # a higher SH degree starts the textures again
    before = len(patched)
    drawn(device), drawn(device, budget=500)
    assert len(patched) == before


def test_a_budget_draws_coarser_tiles_with_no_holes(shot, device, source):
    stream(source)
    _, whole, _ = drawn(device)
    for budget in (100, 400, 1500):
        colours, cover, count = drawn(device, budget)
        assert budget / 3 < count < budget * 1.3 and is_red(colours).any()
        assert cover[whole > 0.99].mean() > 0.95


def test_a_matched_render_has_no_seams_and_is_not_saved(scene, shot, source, garden, tmp_path):
    stream(source)
    bpy.ops.octant.match_viewport()
    path = scenes.save(tmp_path / "shot.blend")
    with bpy.data.libraries.load(str(path)) as (held, _):
        assert len(held.objects) == 2 and not held.meshes
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert scenes.psnr(scenes.render(tmp_path), matched_shots.expected(garden, GARDEN_VIEW)) > 45
    octant.unregister()
    assert len(bpy.data.objects) == 2 and not bpy.data.meshes
    octant.register()


def test_frozen_frames_render_the_same_without_octant(scene, shot, source, tmp_path):
    scene.frame_end = 3
    for frame, pose in enumerate((GARDEN_VIEW, DISTANT, GARDEN_VIEW), 1):
        shot.matrix_world = Matrix(pose)
        shot.keyframe_insert("location", frame=frame)
    root, streamed = stream(source), []
    bpy.ops.octant.match_viewport()
    for frame in (1, 2):
        scene.frame_set(frame)
        streamed.append(scenes.render(tmp_path))
    assert [is_red(each).any() for each in streamed] == [False, True]
    bpy.ops.octant.prepare()
    code = f"""
        for frame in (2, 3):
            bpy.context.scene.frame_set(frame)
            scenes.render({str(tmp_path)!r}, f"farm{{frame}}")
        result = 0"""
    scenes.in_new_process(code, scenes.save(tmp_path / "farm.blend"))
    for frame, expected in zip((3, 2), streamed, strict=True):
        assert scenes.psnr(scenes.read_picture(tmp_path / f"farm{frame}.png"), expected) > 45

    bpy.context.view_layer.objects.active = root
    bpy.ops.octant.unfreeze_tiles()
    assert [len(bpy.data.objects), len(bpy.data.meshes), len(bpy.data.collections)] == [2, 0, 0]


def test_settings_outlast_saving_and_freezing(scene, shot, source, tmp_path):
    def capture():
        bpy.ops.octant.update_tiles()
        (found,) = registry.objects()
        return found

    def is_as_before():
        return scenes.psnr(scenes.render(tmp_path), expected) > 45

    scene.frame_end, name = 1, stream(source).name
    scene.render.resolution_percentage = 50
    scenes.save(tmp_path / "shot.blend")
    assert set(bpy.data.objects[name].keys()) <= {"octant_tileset", "octant"}
    matched_shots.sun(), matched_shots.box((0, 0, 1))
    capture().octant.receive_shadows, modifier = True, capture().modifiers[0]
    controls.TINT.set(modifier, (1, 0.5, 0.5, 1))
    controls.EXPOSURE.set(modifier, 0.5)
    capture().keyframe_insert(controls.EXPOSURE.path(modifier), frame=1)
    controls.EXPOSURE.set(modifier, 0.0)
    expected = scenes.render(tmp_path)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "shot.blend")))
    assert is_as_before() and capture().octant.receive_shadows
    bpy.ops.octant.prepare()
    assert is_as_before()

    bpy.context.view_layer.objects.active = capture()
    bpy.ops.octant.add_crop()
    capture().children[-1].scale.x /= 2
    uncropped, expected = expected, scenes.render(tmp_path)
    assert scenes.psnr(uncropped, expected) < 30
    bpy.context.view_layer.objects.active = bpy.data.objects[name]
    bpy.ops.octant.freeze_tiles()
    bpy.ops.octant.unfreeze_tiles()
    assert is_as_before()
    bpy.ops.octant.update_tiles()
    assert len(bpy.data.collections) == 1  # that of the streamed tiles


def test_a_playblast_follows_streamed_and_frozen_tiles(scene, shot, source, garden, tmp_path):
    scene.frame_end, scene.render.film_transparent = 2, True
    for frame, pose in enumerate((DISTANT, GARDEN_VIEW), 1):
        shot.matrix_world = Matrix(pose)
        shot.keyframe_insert("location", frame=frame)
    stream(source)
    for name in ("streamed", "frozen"):
        bpy.ops.octant.playblast(filepath=str(tmp_path / f"{name}#"))
        far, near = (matched_shots.with_alpha(tmp_path, f"{name}{k}")[0] for k in (1, 2))
        assert is_red(far).any()
        assert scenes.psnr(near, matched_shots.expected(garden, GARDEN_VIEW)) > 38
        bpy.ops.octant.freeze_tiles()


def test_undo_and_deleting_bring_the_capture_back_or_leave_nothing(scene, shot, source):
    def counts():
        bpy.ops.octant.update_tiles()
        return [len(obj.data.vertices) for obj in bpy.context.visible_objects if obj.type == "MESH"]

    bpy.ops.ed.undo_push(message="Start")
    before = data_names()
    stream(source, refine_error=1e4, collapse_error=1e4)
    bpy.ops.ed.undo_push(message="Coarse")
    coarse, bpy.context.object.octant.pixel_error = counts(), 1
    assert (coarse, counts()) == ([194], [3100])
    bpy.ops.ed.undo_push(message="Fine")
    for step, expected in (("undo", coarse), ("undo", []), ("redo", coarse), ("redo", [3100])):
        getattr(bpy.ops.ed, step)()
        assert counts() == expected and (expected or data_names() == before)
    bpy.data.objects.remove(*registry.objects())
    assert counts() == [3100]
    bpy.data.objects.remove(bpy.context.object)
    assert not counts() and data_names() == before


def test_the_cursor_finds_streamed_tiles_and_tools_leave_them(shot, source, garden, tmp_path):
    ray = (-1.4, 1.4, 9), (0, 0, -1)
    expected = picking.surface_point(whole := import_splats(garden, up_axis="Z"), *ray)
    bpy.data.objects.remove(whole)
    stream(source)
    (capture,) = switching.switch_all(solid=True)
    assert (picking.surface_point(capture, *ray) - expected).length < 1e-3
    bpy.context.view_layer.objects.active = capture
    assert not bpy.ops.octant.select_floaters.poll()
    with pytest.raises(RuntimeError, match="is streamed"):
        bpy.ops.octant.make_proxy()
