import os
import signal
import sys

import bpy
import captures
import cities
import pytest
import scenes
import shots
import tile_scenes

from octant.addon.app.cli import console, parser, scene_setup


def test_import_then_cull(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(scene_setup, "PICTURE_SIZE", (96, 54))
    scan = captures.write_ply(tmp_path / "scan.ply", captures.columns(200))
    blend, picture = tmp_path / "scan.blend", tmp_path / "scan.png"
    assert parser.main(["import", str(scan), "-o", str(blend), "--render", str(picture)]) == 0
    assert scenes.read_picture(picture).max() > 0.5
    before = blend.read_bytes()
    assert parser.main(["cull", str(blend), "-o", str(tmp_path / "culled.blend")]) == 0
    assert blend.read_bytes() == before
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "culled.blend"))
    assert bpy.context.scene.octant.cull_viewport


def test_cull_foresees_what_a_render_culls(scene, tmp_path, capfd):
    shots.street(scene)
    shots.tower(scene)
    blend = str(scenes.save(tmp_path / "shot.blend"))
    for options in ([], ["--render", str(tmp_path / "shot.png")]):
        assert parser.main(["cull", blend, *options]) == 0
        printed = capfd.readouterr().out
        assert "The viewport culls 2 of 4 objects, and a render 1 of 4 objects" in printed
        assert "shadow 1" in printed.partition("\nrender\n")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cull", "absent.blend"], "absent.blend does not exist"),
        (["cull", "text.blend"], "text.blend is not a .blend"),
        (["import", "text.blend"], "text.blend does not begin"),
        (["convert", "scan.ply", "tiles/"], "tileset.json for 3D Tiles"),
        (["convert", "scan.ply", "absent/"], "tileset.json for 3D Tiles"),
        (["convert", "scan.ply", "lod-meta.json"], "give tileset.json for tiles that stream"),
        (["convert", "tiles/tileset.json", "scan.spz"], "tileset.json is a 3D Tiles tileset"),
        (["convert", "tiles", "other/tileset.json"], "tiles is a 3D Tiles tileset"),
        (["import", "scan.ply", "-o", "absent/scan.blend"], "scan.blend cannot be written"),
    ],
)
def test_errors_are_one_line(scene, tmp_path, monkeypatch, capfd, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.blend").write_text("Some notes that are no scene at all")
    (tmp_path / "tiles").mkdir()
    (tmp_path / "tiles/tileset.json").write_text('{"asset": {"version": "1.1"}, "root": {}}')
    assert parser.main(arguments) == 1
    assert cause in capfd.readouterr().err.splitlines()[-1]


def test_a_terminal_gets_words_and_units(scene, tmp_path, capfd, monkeypatch):
    scan = captures.write_ply(tmp_path / "scan.ply", captures.columns(2000))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert parser.main(["import", str(scan)]) == 0
    printed = capfd.readouterr().out
    assert "Splats stored     2,000" in printed and " MB" in printed and "_" not in printed


def test_blenders_log_is_behind_verbose(capfd):
    with console.without_blenders_log():
        os.write(1, b"From C")
        print("From Octant")
    os.write(1, b"Afterwards")
    assert capfd.readouterr().out == "From Octant\nAfterwards"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_job_between_its_steps(number):
    done, before = [], signal.getsignal(number)

    def job():
        signal.raise_signal(number)
        done.append("this step")
        yield 0.5
        done.append("the next")

    with pytest.raises(KeyboardInterrupt):
        console.run(job(), "Working")
    assert done == ["this step"] and signal.getsignal(number) == before


def test_a_tileset_is_found_from_an_output_in_another_folder(scene, tmp_path):
    source = cities.city(tmp_path / "city", 1)
    scenes.camera()
    bpy.ops.wm.save_as_mainfile(filepath=str(blend := tmp_path / "shot.blend"))
    tile_scenes.stream("//city/tileset.json")
    bpy.ops.wm.save_mainfile()
    (output := tmp_path / "out/a.blend").parent.mkdir()
    assert parser.main(["cull", str(blend), "-o", str(output)]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(output))
    assert source.samefile(bpy.path.abspath(bpy.data.objects["city"].octant.tiles.source))
