"""Optimize Shot in real renders. What pays here is memory, which no busy machine changes."""

import base64
import io
import json
import re
import tempfile

import awkward
import bpy
import numpy as np
import pytest
import scans
import scatters
import scenes
import shots
import snapshots
from messages import assert_sentence
from PIL import Image

import octant
from octant.addon.app import scene_copy, second_blender
from octant.addon.app.cli import parser
from octant.addon.app.optimizing import record, trials
from octant.addon.app.optimizing import shots as optimizing
from octant.addon.base import preferences
from octant.addon.features.instancing.cull_nodes import CULLER
from octant.core.optimizing import costs
from octant.core.optimizing.search import Setup
from octant.core.progress import finish

NAME = "<b>Boulder</b> & Co"


@pytest.fixture(autouse=True)
def only_memory_counts(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(costs, "LEAST_SECONDS", 1e9)
    preferences.current().detail_folder = str(tmp_path / "cache")


def test_the_command_line_switches_on_what_pays_and_reports(scene, tmp_path, capfd):
    shots.street(scene)
    heavy = bpy.data.objects["Distant"]
    heavy.name, heavy.modifiers[0].render_levels = NAME, 9
    heavy.location = (900, -600, 0)
    scans.wear(heavy, scans.picture(tmp_path / "unseen.png", 64))
    scans.wear(bpy.data.objects["Prop"], scans.picture(tmp_path / "seen.png", 32))
    blend = scenes.save(tmp_path / "shot.blend")
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    saved, before = blend.read_bytes(), snapshots.of_file()
    capfd.readouterr()

    assert parser.main(["optimize", str(blend)]) == 0
    printed = capfd.readouterr().out
    assert "less memory" in printed and "Fra:" not in printed and "Info:" not in printed
    found = json.loads((tmp_path / "shot-report.json").read_text())
    assert found == json.loads(json.dumps(octant.shot_report(bpy.context.scene)))
    assert found["outcome"] == "optimized" and found["verification"]["passed"]
    assert found["before"]["peak_bytes"] > found["after"]["peak_bytes"] + 100 * 2**20
    first = found["objects"][0]
    assert (first["name"], first["triangles"], first["culled"]) == (NAME, 12 * 4**9, True)
    assert [(t["name"], t["memory_bytes"], t["objects_needed"]) for t in found["textures"]] == [
        ("unseen.png", 4 * 64**2, 0),
        ("seen.png", 4 * 32**2, 1),
    ]
    text = (tmp_path / "shot-report.html").read_text()
    assert "<b>" not in text and "&lt;b&gt;Boulder" in text
    encoded = re.findall(r"base64,([^\"]+)", text)
    full, reduced, _ = (np.array(Image.open(io.BytesIO(base64.b64decode(e)))) for e in encoded)

    assert blend.read_bytes() == saved
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot-optimized.blend"))
    settings = bpy.context.scene.octant
    assert settings.cull_render or settings.reduce_detail
    bpy.ops.octant.remove_optimizations()
    assert not snapshots.differences(before, snapshots.of_file())
    bpy.ops.render.render()
    bpy.data.images["Render Result"].save_render(str(tmp_path / "plain.png"))
    plain = np.array(Image.open(tmp_path / "plain.png"))[..., :3] / 255
    assert min(scenes.psnr(each[..., :3] / 255, plain) for each in (full, reduced)) > 40


def test_where_nothing_pays_it_says_so_and_offers_are_not_taken(scene, tmp_path):
    shots.street(scene)
    scene.octant.method = "RULES"
    mesh = scenes.cube_mesh()
    for number in range(1001):
        scenes.add(f"Crate {number}", mesh, (number, -900, 0))
    scans.wear(bpy.data.objects["Prop"], scans.picture(tmp_path / "lost.png", 8))
    (tmp_path / "lost.png").unlink()
    record.apply(scene, earlier := Setup(False, True, 0.5))
    count = len(bpy.data.objects)
    bpy.ops.octant.optimize()
    found = octant.shot_report(scene)
    assert found["summary"].startswith("Nothing pays") and found["after"] is None
    assert [step["state"] for step in found["steps"]] == ["off", "on", "offered"]
    assert record.present_setup(scene) == earlier and len(bpy.data.objects) == count
    assert len(found["objects"][0]["copies"]) == found["objects"][0]["copies_culled"] == 1000
    assert found["notes"] == ["The trials ran without lost.png, which could not be read."]
    bpy.ops.octant.save_report(filepath=str(tmp_path / "report"))
    assert "Nothing pays" in (tmp_path / "report.html").read_text()


def test_what_culling_wrongly_hides_is_named_and_spared(scene):
    shots.street(scene)
    shots.tower(scene)
    scene.octant.keep_shadows, scene.octant.keep_distance = False, 0
    with scene_copy.of(scene) as copy:
        for spared, passes in (((), False), (("Witness",), True)):
            order = copy, Setup(True, False, 0.4, spared), [1], 48, True
            check = finish(second_blender.call(trials.verified, *order))
            assert (check.verdict.passed, check.lacking) == (passes, ("Witness",) * (not passes))


def test_all_is_taken_back_from_an_awkward_file(scene, tmp_path):
    awkward.build(tmp_path)
    obj = scatters.scatter(np.random.default_rng(0).uniform(-50, 50, (200, 3)))
    CULLER.remove(CULLER.on(obj))
    scene.render.use_lock_interface = False
    for key in [key for key in scene.keys() if key.startswith("octant_")]:  # noqa: SIM118
        del scene[key]
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    scene, before = bpy.context.scene, snapshots.of_file()
    for error in (0.2, 0.1):
        record.apply(scene, Setup(True, True, error, ("Prop0", "Crate1", "Crate2")))
    for step in ("INSTANCING", "SCATTERS"):
        bpy.ops.octant.take_offer(step=step)
    assert CULLER.on(bpy.data.objects["Scatter"]) and "Crate1" not in bpy.data.objects
    record.apply(scene, Setup(True, True, 0.1, ("Prop0", "Crate1", "Crate2")))
    assert record.own_setup(scene) == Setup(False, False, pytest.approx(0.4))
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "b.blend")))
    bpy.ops.octant.remove_optimizations()
    assert not snapshots.differences(before, snapshots.of_file())


def test_the_users_own_settings_stay(scene):
    scene.octant.cull_render = True
    record.apply(scene, Setup(True, True, 0.2))
    scene.octant.detail_error = 1
    bpy.ops.octant.remove_optimizations()
    assert record.own_setup(scene) == Setup(True, False, 1) and scene.render.use_lock_interface


def test_a_damaged_instancer_or_edit_mode_does_not_stop_the_rest(scene):
    for scale in (1, 2):
        mesh = scenes.cube_mesh()
        mesh.vertices[0].co.x = -3 * scale
        for number in range(3):
            scenes.add(f"Kind{scale} {number}", mesh, (number, 0, 0))
    record.apply(scene, Setup(True, False, 0.4))
    bpy.ops.octant.take_offer(step="INSTANCING")
    bpy.data.objects["Kind Instances"].modifiers.clear()
    assert not bpy.context.selected_objects
    bpy.context.view_layer.objects.active = bpy.data.objects["Kind Instances.001"]
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.octant.remove_optimizations()
    assert len(scene.objects) == 4 and not (scene.octant.cull_render or record.exists(scene))


def test_an_object_stays_spared_while_another_scene_needs_it(scene):
    obj = scenes.cube("Tower")
    record.apply(scene, Setup(True, False, 0.4, ("Tower",)))
    for each, stays in ((scene.copy(), True), (scene, False)):
        record.take_back(each)
        assert obj.octant.never_cull == stays and not record.exists(each)


def test_a_driven_shader_is_verified_over_the_range(scene):
    tree = scenes.material(scenes.cube("Mirror")).node_tree
    assert optimizing._frames(scene, 3) == [1]
    tree.nodes["Principled BSDF"].inputs["Metallic"].driver_add("default_value")
    scene.frame_set(100)
    assert optimizing._frames(scene, 3) == [1, 100, 250]


def test_copies_keep_a_baked_simulation(scene, tmp_path):
    scenes.camera()
    cache = scenes.cube("Cloth").modifiers.new("Cloth", "CLOTH").point_cache
    bpy.ops.wm.save_as_mainfile(filepath=str(blend := tmp_path / "shot.blend"))
    cache.frame_end, cache.use_disk_cache = 15, True
    bpy.ops.ptcache.bake_all()
    bpy.ops.wm.save_mainfile()

    def height_in(path):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        bpy.context.scene.frame_set(15)
        fallen = bpy.data.objects["Cloth"].evaluated_get(bpy.context.view_layer.depsgraph)
        return fallen.data.vertices[0].co.z

    with scene_copy.of(scene) as copy:
        assert parser.main(["cull", str(blend), "-o", str(tmp_path / "other.blend")]) == 0
        assert (
            height_in(copy.path) == height_in(tmp_path / "other.blend") == height_in(blend) < -1.2
        )


def test_cancelling_leaves_nothing_behind(scene, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    shots.street(scene)
    before, job = snapshots.of_file(), optimizing.optimize(scene, 1, 48, print)
    next(job)
    assert any(folder.iterdir())
    job.close()
    assert not any(folder.iterdir()) and not snapshots.differences(before, snapshots.of_file())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "camera"),
        (["--scene", "Absent"], 'no scene "Absent"'),
        (["--html", "shot.blend"], "a file of their own"),
        (["--json", "absent/report.json"], "cannot be written"),
    ],
)
def test_bad_input_is_refused_before_any_render(tmp_path, monkeypatch, capfd, options, cause):
    monkeypatch.chdir(tmp_path)
    scenes.save(tmp_path / "shot.blend")
    assert parser.main(["optimize", "shot.blend", *options]) == 1
    line = capfd.readouterr().err.strip()
    assert cause in line
    assert_sentence(line.removeprefix("octant: "))
