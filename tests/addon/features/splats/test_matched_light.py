"""Light between a matched capture and other objects: mirrors, shadows and relighting."""

import bpy
import matched_shots as shots
import numpy as np
import pytest
import scenes
from matched_shots import GARDEN_VIEW, pixel_of, shot
from scenes import EEVEE, psnr, render

pytestmark = pytest.mark.usefixtures("scene")
ENGINES = ["CYCLES", pytest.param(EEVEE, id="EEVEE")]
FROM_RIGHT = (0, 0.9, 0)  # a sun that throws shadows towards -X
SHADED, LIT = (-0.5, -0.8, 0), (2, -1.5, 0)


def at(picture, point):
    row, column = pixel_of(point)
    return picture[row - 1 : row + 2, column - 1 : column + 2].mean(axis=(0, 1))


def test_a_mirror_shows_the_side_that_the_camera_cannot_see(scene, garden, tmp_path):
    scene.view_settings.view_transform = "Standard"
    shot(garden, shots.looking((-1, 3.5, 2), (-1, 6, 0.8)), samples=32)
    shots.box((0, 9, 2), 5, Base_Color=(1, 1, 1, 1), Metallic=1, Roughness=0)
    flipped = shots.looking((-1, 4.5, 2), (-1, 2, 0.8))
    assert psnr(render(tmp_path), shots.expected(garden, flipped)[:, ::-1]) > 25


def test_clear_glass_shows_the_capture(scene, garden, tmp_path):
    scene.view_settings.view_transform = "Standard"
    shot(garden, GARDEN_VIEW, samples=32)
    pane = shots.box(
        (0, -4, 2), 3, Base_Color=(1, 1, 1, 1), Transmission_Weight=1, Roughness=0, IOR=1.01
    )
    pane.scale.y = 0.01
    assert psnr(render(tmp_path), shots.expected(garden, GARDEN_VIEW)) > 22


def test_a_capture_lights_other_objects_as_plain_splats_do(garden, tmp_path):
    capture = shot(garden, GARDEN_VIEW, samples=32, match=False)
    capture.octant.output = "INSTANCES" if bpy.app.version < (5, 3) else "NATIVE"
    bpy.ops.octant.fix_look(problem="TRANSPARENT_BOUNCES")
    shots.box((0.5, -0.5, 1.0), 0.5)
    plain = at(render(tmp_path), (0.5, -1, 1))
    bpy.ops.octant.match_viewport()
    assert plain.min() > 0.2
    np.testing.assert_allclose(at(render(tmp_path), (0.5, -1, 1)), plain, atol=0.04)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_object_shades_the_capture_and_leaves_the_rest_alone(garden, tmp_path, engine):
    capture = shot(garden, GARDEN_VIEW, engine=engine, samples=16 if engine == "CYCLES" else 4)
    shots.sun(turn=FROM_RIGHT)
    shots.box((0.6, -0.8, 0.5), 0.5)
    before = render(tmp_path, "before")
    capture.octant.receive_shadows = True
    after = render(tmp_path)
    assert at(after, SHADED).mean() < at(before, SHADED).mean() * 0.7
    # The statue stands on the left, where it would throw a shadow of its own.
    for away in (np.s_[36:], np.s_[:20, :26], np.s_[:, 52:]):
        assert psnr(after[away], before[away]) > 42


def test_an_object_darkens_the_capture_where_they_touch_even_with_no_lamp(garden, tmp_path):
    capture = shot(garden, GARDEN_VIEW, samples=32)
    shots.box((0.6, -0.8, 0.9), 0.7, Base_Color=(0.1, 0.1, 0.1, 1))
    before = render(tmp_path, "before")
    capture.octant.receive_shadows = True
    after = render(tmp_path)
    assert at(after, (0.6, -1.5, 0)).mean() < at(before, (0.6, -1.5, 0)).mean() * 0.9
    np.testing.assert_allclose(at(after, (-2.2, -1, 0)), at(before, (-2.2, -1, 0)), atol=0.015)


@pytest.mark.parametrize("setting", ["receive_shadows", "relight"])
def test_culling_keeps_what_shades_the_capture_from_outside_the_frame(
    scene, garden, tmp_path, setting
):
    capture = shot(garden, GARDEN_VIEW, samples=8)
    shots.sun(turn=FROM_RIGHT)
    shots.box((SHADED[0] + 12 * np.tan(0.9), SHADED[1], 12), 0.7)
    setattr(capture.octant, setting, True)
    whole = render(tmp_path, "whole")
    scene.octant.cull_render = True
    assert at(whole, SHADED).mean() < at(whole, LIT).mean() * 0.75
    assert psnr(render(tmp_path), whole) > 45
    assert bpy.ops.octant.verify(frames=1, width=32) == {"FINISHED"} and len(scene.view_layers) <= 2


def test_shadows_follow_an_animation_with_persistent_data(scene, garden, tmp_path):
    shot(garden, GARDEN_VIEW, samples=8).octant.receive_shadows = True
    shots.sun(turn=FROM_RIGHT)
    scenes.animate(shots.box((0, 0, 0), 0.5), "location", {1: (0.6, -0.8, 0.5), 2: (0.6, 2, 0.5)})
    scenes.animate(scene.camera, "location", {1: (1, -5.5, 3), 2: (1.3, -5.5, 3)})
    scene.frame_set(2)
    still = render(tmp_path, "still")
    scene.render.use_persistent_data, scene.frame_end = True, 2
    scene.render.filepath = str(tmp_path / "frame")
    bpy.ops.render.render(animation=True)
    assert psnr(scenes.read_picture(tmp_path / "frame0002.png"), still) > 45


def test_a_render_of_the_users_layer_alone_has_no_shadow(scene, garden, tmp_path):
    shot(garden, GARDEN_VIEW).octant.receive_shadows = True
    scene.render.filepath = str(tmp_path / "alone.png")
    bpy.ops.render.render(write_still=True, layer=scene.view_layers[0].name)
    picture = scenes.read_picture(tmp_path / "alone.png")
    assert psnr(picture, shots.expected(garden, GARDEN_VIEW)) > 40


@pytest.mark.parametrize("engine", ENGINES)
def test_a_relit_floor_is_lit_as_a_plane_of_its_colour_is(scene, garden, tmp_path, engine):
    scene.view_settings.view_transform = "Standard"
    capture = shot(garden, GARDEN_VIEW, engine=engine, samples=16 if engine == "CYCLES" else 4)
    torch = scenes.add("Torch", bpy.data.lights.new("Torch", "POINT"), (1.5, -1, 1.2))
    torch.data.energy, torch.data.color = 40, (1, 0.6, 0.3)
    capture.octant.relight = 1
    lit = render(tmp_path, "lit")
    captured = shots.expected(garden, GARDEN_VIEW)
    capture.octant.relight = 0.5
    half = render(tmp_path, "half")

    for point in ((1.5, -1, 0), (0.3, -1.5, 0), (2, 0.5, 0)):
        offset = np.array(torch.location) - point
        light = 40 / (4 * np.pi**2) * offset[2] / np.linalg.norm(offset) ** 3
        wanted = at(captured, point) ** 2.2 * light * np.array(torch.data.color)
        np.testing.assert_allclose(at(lit, point), wanted ** (1 / 2.2), atol=0.06)
        mean = (at(lit, point) ** 2.2 + at(captured, point) ** 2.2) / 2
        np.testing.assert_allclose(at(half, point), mean ** (1 / 2.2), atol=0.03)
    assert at(lit, (-1.0, 1.1, 0.8)).mean() > 2 * at(lit, (-2.1, 1.4, 0.7)).mean()
