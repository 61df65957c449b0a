"""Renders after Match Viewport, against the reference rasteriser and renders with no capture."""

import dataclasses
import math

import bpy
import captures
import matched_shots as shots
import numpy as np
import pytest
import reference_render
import scenes
from matched_shots import GARDEN_VIEW, pixel_of, shot
from mathutils import Matrix
from scenes import EEVEE, psnr, render
from splat_scenes import import_splats

pytestmark = pytest.mark.usefixtures("scene")
SIZE = (64, 48)


def drawn(splats, camera=GARDEN_VIEW, size=SIZE, focal=None):
    """The reference's colours and cover."""
    white = np.zeros_like(splats.sh)
    white[:, 0] = 0.5 / 0.28209479
    both = (splats, dataclasses.replace(splats, sh=white))
    return [reference_render.render(each, camera, focal or size[0], size) for each in both]


def some(splats, rows):
    return reference_render.Splats(*(each[rows] for each in dataclasses.astuple(splats)))


def without(obj, folder):
    obj.hide_render = True
    picture, obj.hide_render = render(folder, "without"), False
    return picture


@pytest.fixture
def splats(garden):
    return reference_render.read_ply(garden)


@pytest.mark.parametrize("view", ["AgX", "Standard", "Filmic"])
def test_a_capture_keeps_its_colours_from_every_side(scene, garden, splats, tmp_path, view):
    scene.view_settings.view_transform = view
    shot(garden, GARDEN_VIEW)
    scene.view_settings.exposure = 0.7
    for camera in (GARDEN_VIEW, shots.looking((-3, 3, 1.2), (-1, 1, 0.6))):
        scene.camera.matrix_world = Matrix(camera)
        assert psnr(render(tmp_path), drawn(splats, camera)[0]) > 42


def test_EEVEE_matches_the_reference(garden, splats, tmp_path):
    shot(garden, GARDEN_VIEW, engine=EEVEE, samples=8)
    assert psnr(render(tmp_path), drawn(splats)[0]) > 38


@pytest.mark.parametrize("name", ["yashica", "playbot"])
def test_real_captures_match_the_reference(request, tmp_path, name):
    path = request.getfixturevalue(name)
    splats = reference_render.read_ply(path)
    camera, size = reference_render.orbit_camera(splats, 2.0, 2.4), (96, 96)
    shot(path, camera, size)
    assert psnr(render(tmp_path), reference_render.render(splats, camera, 96, size)) > 40


@pytest.mark.parametrize("colours", ["VIEW", "EXACT"])
def test_other_objects_look_as_they_do_without_a_match(scene, garden, splats, tmp_path, colours):
    capture = shot(garden, GARDEN_VIEW, match=False)
    scene.cycles.use_denoising, scene.render.dither_intensity = False, 0
    shots.sky((0.2, 0.5, 4))
    backdrop = without(capture, tmp_path)
    shots.glowing((0.8, -1.5, 1.0), 0.6, colour=(9, 0.4, 0.1))
    alone = without(capture, tmp_path)
    bpy.ops.octant.match_viewport(colours=colours)
    picture = render(tmp_path)

    row, column = pixel_of((0.8, -1.5, 1.0))
    on_box = np.abs(alone - alone[row, column]).max(axis=2) < 0.004
    assert on_box.sum() > 200 and psnr(picture[on_box], alone[on_box]) > 45
    colour, cover = drawn(splats)
    beside = np.abs(alone - backdrop).max(axis=2) < 0.004
    assert psnr(picture[beside], (colour + (1 - cover) * backdrop)[beside]) > 38


@pytest.mark.parametrize("distance", [4.5, 6.0, 12.0])
def test_a_wall_through_or_behind_a_haze_hides_what_lies_beyond(scene, tmp_path, distance):
    values = captures.columns(300)
    values |= {f"scale_{k}": values[f"scale_{k}"] / 2 - 0.3 for k in range(3)}
    values |= {f"f_dc_{k}": values[f"f_dc_{k}"] * 0.5 for k in range(3)}
    values["opacity"] -= 2.5
    path, camera = captures.write_ply(tmp_path / "haze.ply", values), np.eye(4)
    camera[2, 3] = 6
    capture = shot(path, camera, samples=16)
    shots.glowing((0, 0, 6 - distance - 9), 9, colour=(0.1, 0.4, 0.2))
    splats = reference_render.read_ply(path)
    colour, cover = drawn(some(splats, splats.position[:, 2] > 6 - distance), camera)
    wanted = colour + (1 - cover) * without(capture, tmp_path)
    assert psnr(render(tmp_path), wanted) > (38 if distance > 9 else 30)


def test_several_captures_blend_as_one(scene, garden, splats, tmp_path):
    values = captures.PlyData.read(garden)["vertex"].data
    parts = values[values["z"] < 0.05], values[values["z"] >= 0.05]
    paths = [
        captures.write_ply(tmp_path / f"{len(part)}.ply", {n: part[n] for n in part.dtype.names})
        for part in parts
    ]
    shot(paths[0], GARDEN_VIEW, samples=16)
    import_splats(paths[1], up_axis="Z")
    assert psnr(render(tmp_path), drawn(splats)[0]) > 38


def test_a_moved_turned_and_scaled_capture_is_seen_as_before(scene, garden, splats, tmp_path):
    capture = shot(garden, GARDEN_VIEW)
    pose = Matrix.Translation((40, -7, 3)) @ Matrix.Rotation(1.1, 4, (1, 2, 3)) @ Matrix.Scale(7, 4)
    capture.matrix_world = pose
    location, turn, _ = (pose @ Matrix(GARDEN_VIEW)).decompose()
    scene.camera.matrix_world = Matrix.LocRotScale(location, turn, None)
    assert psnr(render(tmp_path), drawn(splats)[0]) > 42


def test_a_transparent_film_gives_the_cover_as_alpha(scene, garden, splats, tmp_path):
    shot(garden, GARDEN_VIEW)
    shots.sky((1, 0, 0))
    scene.render.film_transparent = True
    render(tmp_path)
    (colour, alpha), (wanted, cover) = shots.with_alpha(tmp_path), drawn(splats)
    assert psnr(colour, wanted) > 40 and psnr(alpha, cover[..., 0]) > 42


def test_an_orthographic_camera_sees_what_a_very_long_lens_does(scene, garden, splats, tmp_path):
    shot(garden, GARDEN_VIEW)
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 8
    far = GARDEN_VIEW @ np.array(Matrix.Translation((0, 0, 4000)))
    assert psnr(render(tmp_path), drawn(splats, far, focal=SIZE[0] * 4006 / 8)[0]) > 38


def test_a_shifted_lens_and_a_border_show_their_part_of_the_picture(scene, garden, tmp_path):
    shot(garden, GARDEN_VIEW)
    whole = render(tmp_path)
    scene.camera.data.shift_x = 8 / SIZE[0]
    scene.render.use_border = scene.render.use_crop_to_border = True
    scene.render.border_min_x, scene.render.border_max_x = 5 / SIZE[0], 45 / SIZE[0]
    scene.render.border_max_y = 1 - 7 / SIZE[1]
    assert psnr(render(tmp_path), whole[7:, 13:53]) > 42


def test_depth_of_field_blurs_as_a_lens_does(scene, garden, splats, tmp_path):
    shot(garden, GARDEN_VIEW, samples=64)
    lens, focus, radius = scene.camera.data.dof, 3.0, 0.2
    lens.use_dof, lens.focus_distance, lens.aperture_fstop = True, focus, 0.036 / (2 * radius)
    views = []
    for step in range(24):
        x, y = np.array([math.cos(step * 2.4), math.sin(step * 2.4)]) * ((step + 0.5) / 24) ** 0.5
        shear = np.eye(4)
        shear[:2, 2], shear[:2, 3] = np.array([x, y]) * radius / focus, np.array([x, y]) * radius
        seen = GARDEN_VIEW @ shear
        seen[:3, :3] = np.linalg.inv(seen[:3, :3]).T  # the reference transposes it
        views.append(reference_render.render(splats, seen, SIZE[0], SIZE))
    picture = render(tmp_path)
    assert psnr(picture, np.mean(views, axis=0)) > max(32, psnr(picture, drawn(splats)[0]) + 5)


@pytest.mark.parametrize("moving", ["camera", "capture"])
def test_motion_blur_follows_the_camera_and_the_capture(scene, garden, splats, tmp_path, moving):
    capture = shot(garden, GARDEN_VIEW, samples=64)
    scene.render.use_motion_blur = True
    obj, step = (scene.camera, 1.2) if moving == "camera" else (capture, -1.2)
    x, y, z = obj.location
    scenes.animate(obj, "location", {1: (x - step, y, z), 3: (x + step, y, z)})
    scene.frame_set(2)
    shifts = (np.array(Matrix.Translation((each, 0, 0))) for each in np.linspace(-0.275, 0.275, 12))
    views = [reference_render.render(splats, each @ GARDEN_VIEW, SIZE[0], SIZE) for each in shifts]
    picture = render(tmp_path)
    assert psnr(picture, np.mean(views, axis=0)) > max(32, psnr(picture, drawn(splats)[0]) + 5)


def test_depth_mist_normal_and_cryptomatte_follow_the_surface(scene, garden, tmp_path):
    camera = shots.looking((1.2, -1.3, 2.5), (1.2, -1, 0))
    shot(garden, camera)
    shots.sky((0, 0, 0))
    layer, mist = scene.view_layers[0], scene.world.mist_settings
    layer.use_pass_z = layer.use_pass_mist = layer.use_pass_normal = True
    layer.use_pass_cryptomatte_object = True
    mist.start, mist.depth, mist.falloff = 0, 10, "LINEAR"
    render(tmp_path)
    found = {name.partition(".")[2]: each for name, each in shots.passes(tmp_path).items()}

    rows, columns = np.indices(SIZE[::-1]) + 0.5
    rays = np.dstack([columns - SIZE[0] / 2, SIZE[1] / 2 - rows, rows * 0 - SIZE[0]]) / SIZE[0]
    depth = -camera[2, 3] / (rays @ camera[2, :3])
    np.testing.assert_allclose(found["Depth"][..., 0], depth, rtol=0.04)
    distance = depth * np.linalg.norm(rays, axis=2)
    np.testing.assert_allclose(found["Mist"][..., 0] * 10, distance, rtol=0.05)
    assert found["Normal"][..., 2].min() > 0.9
    ids, shares = found["CryptoObject00"][..., 0], found["CryptoObject00"][..., 1]
    assert len(np.unique(ids)) == 1 and shares.min() > 0.98


def test_the_films_exposure_leaves_the_capture_alone(scene, garden, splats, tmp_path):
    shot(garden, GARDEN_VIEW)
    scene.cycles.film_exposure = 2
    assert psnr(render(tmp_path), drawn(splats)[0]) > 42


def test_a_capture_that_is_a_holdout_only_cuts_a_hole(scene, garden, tmp_path):
    shot(garden, GARDEN_VIEW, samples=16).is_holdout = scene.render.film_transparent = True
    shots.glowing((0.5, -1, 0.2))
    picture, scene.render.use_compositing = render(tmp_path), False
    assert picture.max() > 0.5 and psnr(picture, render(tmp_path)) > 50


def test_a_flame_shows_before_a_captures_soft_edge(garden, tmp_path):
    shot(garden, GARDEN_VIEW, samples=16)
    tree = shots.box((1, -3, 1.8), 0.9).active_material.node_tree
    output, glow = tree.nodes["Material Output"], tree.nodes.new("ShaderNodeEmission")
    tree.links.remove(output.inputs[0].links[0])
    tree.links.new(glow.outputs[0], output.inputs["Volume"])
    glow.inputs["Strength"].default_value = 0.5
    row, column = pixel_of((1.5, 3, 0))
    across = render(tmp_path)[row - 5 : row + 5, column].mean(axis=1)
    assert across.min() > across[0] - 0.04 > 0.5


def test_EEVEE_blurs_a_capture_without_specks(scene, garden, splats, tmp_path):
    shot(garden, GARDEN_VIEW, engine=EEVEE)
    scenes.animate(scene.camera, "location", {0: (0.6, -5.5, 3), 2: (1.4, -5.5, 3)})
    scene.frame_set(1)
    scene.render.use_motion_blur = True
    assert np.abs(render(tmp_path) - drawn(splats)[0])[28:44].max() < 0.08
