"""The built zip, installed in the Blender program."""

import os
import shutil
import subprocess

import captures
import cities
import everything
import known_shapes as shapes
import pytest
import scans
import scatters
import scenes
import shots
from everything import differences
from format_files import write_sog
from scenes import ROOT, child_environment, read_picture, save
from tile_server import Server

pytestmark = pytest.mark.program
PROGRAM = os.environ.get("BLENDER") or shutil.which("blender")
PHOTOGRAPHS = os.environ.get("OCTANT_PHOTOGRAPHS")
# Runs its arguments, and meanwhile hands xdotool each line that is added to the file $0.
WITH_INPUT = 'touch "$0"; tail -f --pid=$$ "$0" | xargs -r -L1 xdotool & "$@"'


@pytest.fixture(scope="module")
def blender(request, tmp_path_factory):
    if not PROGRAM:
        pytest.skip("no Blender program: set BLENDER, or put blender on PATH")
    archive, home = request.getfixturevalue("archive"), tmp_path_factory.mktemp("home")

    def run(*arguments, screen_folder=None, succeeds=True, height=1000, seconds=400):
        if screen_folder and not (shutil.which("xvfb-run") and shutil.which("xdotool")):
            pytest.skip("windowed tests need xvfb-run and xdotool")
        screen = ["xvfb-run", "-a", "-s", f"-screen 0 1600x{height}x24 -fbdir {screen_folder}"]
        screen += ["bash", "-c", WITH_INPUT, f"{screen_folder}/input"]
        done = subprocess.run(
            [*(screen if screen_folder else []), PROGRAM, *map(str, arguments)],
            # Two versions of Mesa that share a shader cache resize its index under each other.
            env=child_environment(BLENDER_USER_RESOURCES=str(home), XDG_CACHE_HOME=str(home)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=seconds,
        )
        assert (done.returncode == 0) == succeeds and "Traceback" not in done.stdout, done.stdout
        return done.stdout

    run("-c", "extension", "install-file", "-r", "user_default", "--enable", archive)
    no_splash = (
        "import bpy; bpy.context.preferences.view.show_splash = False; bpy.ops.wm.save_userpref()"
    )
    run("-b", "--python-expr", no_splash)
    return run


@pytest.fixture
def run_script(blender, tmp_path):
    captures.write_ply(tmp_path / "dropped.ply", captures.columns(2000))

    def run(name, window=True, size=(1600, 1000), seconds=400):
        mode = ["-p", 0, 0, *size] if window else ["-b"]
        script = ROOT / "tests/in_blender" / name
        return blender(
            *mode,
            "--python-exit-code",
            1,
            "-P",
            script,
            "--",
            tmp_path,
            screen_folder=window and tmp_path,
            height=size[1],
            seconds=seconds,
        )

    return run


def test_headless(run_script):
    assert "ALL STEPS PASSED" in run_script("headless.py", window=False)


def test_a_cached_render_that_lacks_a_tile_fails_the_farms_job(blender, tmp_path):
    city = cities.city(tmp_path / "city", 1)
    (city.parent / "0-0-0.glb").unlink()
    with Server(city.parent) as server:
        set_up = (
            "import bpy; addons = bpy.context.preferences.addons;"
            "bpy.context.preferences.use_preferences_save = False;"
            "addons['bl_ext.user_default.octant'].preferences.cache_megabytes = 9;"
            f"bpy.ops.octant.import_tileset(source='{server.address}/tileset.json')"
        )
        render = "-E", "CYCLES", "-o", tmp_path / "shot", "-a"
        said = blender("-b", "--online-mode", "--python-expr", set_up, *render, succeeds=False)
    assert "stopped at frame 1: 0-0-0.glb got error 404" in said and "frame 2" not in said
    assert not list(tmp_path.glob("shot*"))


def test_a_flight_over_tiles(run_script, tmp_path):
    cities.city(tmp_path / "city", 4)
    assert "ALL STEPS PASSED" in run_script("tile_flight.py", size=(900, 600))


def test_sidebar_and_overlay(run_script):
    assert "ALL STEPS PASSED" in run_script("sidebar.py", size=(1600, 900))


@pytest.mark.skipif(not PHOTOGRAPHS, reason="set OCTANT_PHOTOGRAPHS to a folder for the pictures")
def test_photograph_every_state(run_script, scene, tmp_path):
    everything.build(tmp_path, props=300, trees=100, splats=500)
    everything.add_edits(tmp_path)
    everything.add_splat_tiles(tmp_path)
    scatters.scatter([(x, 0, 20) for x in range(0, 300, 5)], "Pebbles", scenes.cube("Pebble"))
    save(tmp_path / "shot.blend")
    assert "ALL STEPS PASSED" in run_script("gallery.py", size=(1600, 900), seconds=1500)
    shutil.copytree(tmp_path / "gallery", PHOTOGRAPHS, dirs_exist_ok=True)


def test_renders_and_long_jobs_in_a_window(run_script):
    assert "ALL STEPS PASSED" in run_script("shot.py")


def test_verify_and_measure_in_a_window(run_script):
    assert "ALL STEPS PASSED" in run_script("checks.py")


def test_optimize_shot_in_a_window(run_script, scene, tmp_path):
    shots.street(scene)
    scene.objects["Distant"].modifiers[0].render_levels = 9
    scene.render.resolution_x = 86
    save(tmp_path / "heavy.blend")
    assert "ALL STEPS PASSED" in run_script("optimizing.py")


def test_a_render_while_the_main_thread_is_busy_loads_or_quits(run_script):
    assert "ANSWERED False" in run_script("busy.py")


def test_an_export_dialog_and_a_stale_bake_in_a_window(run_script):
    assert "ALL STEPS PASSED" in run_script("exporting.py")


def test_detail_in_a_window(run_script, scene, tmp_path):
    scans.field(tmp_path, 6, triangles=10_000, texture=64)
    save(tmp_path / "scans.blend")
    assert "ALL STEPS PASSED" in run_script("detail.py")


def test_sorted_splats_in_a_window(run_script, tmp_path):
    wall = captures.columns(3000, 0)
    wall["y"] /= 50
    wall["opacity"][:], wall["f_dc_0"][:], wall["f_dc_1"][:], wall["f_dc_2"][:] = 4, 1.4, -1.4, -1.4
    captures.write_ply(tmp_path / "wall.ply", wall)
    assert "ALL STEPS PASSED" in run_script("splats.py")


def test_the_splat_tools_in_a_window(run_script, tmp_path):
    captures.write_ply(tmp_path / "capture.ply", captures.surface(5000))
    assert "ALL STEPS PASSED" in run_script("splat_tools.py")


def test_the_cursor_the_view_and_clicked_points_land_on_splats(run_script, tmp_path):
    parts = shapes.ground(40, 2), shapes.ball(1500, 0.5, (0, 0, 0.5)), shapes.strays(60, 9, 0.01)
    haze = shapes.discs([(0, 0, 1.6)], (0, 0, 1), 0.4, opacity=0.1, thickness=1)
    captures.write_ply(tmp_path / "place.ply", shapes.together(*parts, haze))
    assert "ALL STEPS PASSED" in run_script("surfaces.py", size=(800, 500))


def test_the_shot_with_everything_in_a_window(run_script, scene, tmp_path):
    everything.build(tmp_path, props=300, trees=100, splats=500)
    assert "ALL STEPS PASSED" in run_script("working_day.py")
    assert min(differences(tmp_path)) > 40


def test_command_line(blender, tmp_path):
    scan = captures.write_ply(tmp_path / "scan.ply", captures.columns(30))
    blender(
        "-c", "octant", "import", scan, "-o", tmp_path / "a.blend", "--render", tmp_path / "a.png"
    )
    assert read_picture(tmp_path / "a.png").max() > 0.5
    assert "objects_shown" in blender("-c", "octant", "cull", tmp_path / "a.blend")
    blender("-c", "octant", "convert", write_sog(tmp_path / "sog"), tmp_path / "a.ply")
    captures.assert_same(captures.read(tmp_path / "a.ply"), captures.read(tmp_path / "sog"))
    assert "does not exist" in blender("-c", "octant", "cull", "absent.blend", succeeds=False)
