"""The demo: its files and figures, its staging of any capture, and its failures."""

import re
from dataclasses import replace

import bpy
import numpy as np
import pytest
import scenes

from octant.addon.app import second_blender
from octant.addon.app.cli import parser, scene_setup
from octant.addon.app.demo import blocking, frames, splat_shot, town, woodland
from octant.core.progress import finish
from octant.core.splats.formats import saving

pytestmark = pytest.mark.usefixtures("scene")
FILES = {"demo.blend", "demo.png", "splats.blend", "splats.png"}


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_the_demo_shows_what_it_measured_and_keeps_an_earlier_blend(tmp_path, capfd):
    (folder := tmp_path / "a folder").mkdir()
    (folder / "demo.blend").write_text("the user's work")
    assert parser.main(["demo", str(folder), "--quick", "--width", "64"]) == 0
    printed = capfd.readouterr().out
    assert names_in(folder) == FILES | {"demo.blend1"}
    assert (folder / "demo.blend1").read_text() == "the user's work"
    assert len(printed.splitlines()) < 30 and "Info:" not in printed

    sheet = scenes.read_picture(folder / "demo.png")
    without, with_octant = sheet[:360, :640], sheet[:360, -640:]
    assert without.std() > 0.1
    said = float(re.findall(r"([\d.]+) dB PSNR", printed)[0])
    assert 30 < said < 99 and scenes.psnr(without, with_octant) == pytest.approx(said, abs=0.06)
    before, after = (int(each.replace(",", "")) for each in re.findall(r"([\d,]+) MB", printed))
    assert after < before
    assert (sheet[360:].min(axis=2) > 0.8).sum() > 1000  # the captions

    scene = scene_setup.open_file(folder / "demo.blend")
    assert not (scene.octant.cull_render or scene.octant.reduce_detail or scenes.hidden())


def test_the_rocket_stands_on_a_capture_that_is_levelled_and_shades_it(tmp_path):
    finish(saving.save(replace(woodland.capture(0.03), path=(path := tmp_path / "wood.ply"))))
    scene = scene_setup.empty_scene()
    scene.render.resolution_x, scene.render.resolution_y, scene.cycles.samples = 64, 36, 8
    scene.cycles.use_denoising = False
    capture, _ = finish(splat_shot.in_capture(scene, path))
    assert capture.matrix_world.to_3x3().normalized()[2][2] > 0.95
    assert abs((capture.matrix_world.inverted() @ bpy.data.objects["Rocket"].location).z) < 0.4
    shaded = scenes.render(tmp_path, "shaded")
    capture.octant.receive_shadows = False
    assert ((scenes.render(tmp_path) - shaded).mean(axis=2) > 0.05).sum() > 8


@pytest.mark.parametrize("size", [0.01, 300])
def test_the_prop_is_clear_of_the_subject_and_the_camera_of_a_wall(size):
    rng = np.random.default_rng(0)
    floor = rng.uniform((-3, -3, 0), (3, 3, 0), (3000, 3))
    statue = rng.uniform((-0.4, -0.4, 0), (0.4, 0.4, 1.5), (9000, 3))
    wall = rng.uniform((-3, -2, 0), (3, -2, 2), (1000, 3))
    plan = blocking.plan(((np.vstack([floor, statue, wall]) + np.array([7, 9, 0])) * size).T)
    foot, eye = (each / size - (7, 9, 0) for each in (plan.foot, plan.eye))
    assert 0.55 < np.abs(foot[:2]).max() < 2 and foot[2] == 0
    assert eye[1] > -2 and eye[2] > 0 and 0.5 < plan.height / size < 1.5


def test_with_little_memory_the_town_is_smaller():
    scene = scene_setup.empty_scene()
    assert not town.build(scene, 2.5e9)
    assert [each.name for each in scene.collection.children if "Canal" in each.name] == ["Canal 1"]


def test_a_loss_is_not_called_a_gain(tmp_path):
    plain, slow = frames.Frame(tmp_path, 2, 100, 0), frames.Frame(tmp_path, 3, 99, 0)
    assert frames.gains(plain, slow) == ("1.5x slower", "the same")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["notes.txt"], "notes.txt cannot be made"),
        (["taken"], "demo.png cannot be written"),
        (["--capture", "absent.ply"], "absent.ply cannot be read"),
        (["--capture", "notes.txt"], "notes.txt does not begin"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, monkeypatch, capfd, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("Some notes that are no capture at all")
    (tmp_path / "taken/demo.png").mkdir(parents=True)
    before = set(tmp_path.rglob("*"))
    assert parser.main(["demo", *arguments]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line and set(tmp_path.rglob("*")) == before


def test_ctrl_c_leaves_the_earlier_files(tmp_path, monkeypatch):
    def interrupted(*_arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(second_blender, "call", interrupted)
    (folder := tmp_path / "demo").mkdir()
    (folder / "splats.blend").write_text("earlier")
    assert parser.main(["demo", str(folder), "--quick"]) == 130
    assert names_in(folder) == {"splats.blend"}
    assert (folder / "splats.blend").read_text() == "earlier"
