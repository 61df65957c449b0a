"""The shot with everything in it, from the artist's desk to machines without Octant."""

import os
import re
import shutil
import subprocess
import sys

import bpy
import everything
import pytest
import scenes
import tile_scenes
from everything import differences

import octant
from octant.addon.app import farm
from octant.addon.app.cli import parser

PIECES = [(4, 5), (3, 3)]  # on both sides of the cut
SMALL = {"props": 300, "trees": 100, "splats": 500, "levels": 3}
OTHER_PYTHONS = os.environ.get("OCTANT_OTHER_PYTHONS", "").split()
NO_OTHERS = pytest.mark.skip("set OCTANT_OTHER_PYTHONS to interpreters with other versions of bpy")


def render_live(folder, start=1, end=everything.FRAMES):
    scene = bpy.context.scene
    scene.render.filepath = str(folder / "live")
    scene.frame_start, scene.frame_end = start, end
    bpy.ops.render.render(animation=True)


def on_the_farm(blend, folder, start, end, python=sys.executable):
    code = f"""
        scene = bpy.context.scene
        scene.render.filepath = {str(folder / "farm")!r}
        scene.frame_start, scene.frame_end = {start}, {end}
        result = list(bpy.ops.render.render(animation=True))
    """
    scenes.in_new_process(code, blend, python=python)


@pytest.fixture
def desk(scene, tmp_path, request):
    (tmp_path / "desk").mkdir()
    everything.build(tmp_path / "desk", **getattr(request, "param", SMALL))
    return tmp_path / "desk"


def prepared(desk, *options):
    blend = desk.parent / "farm.blend"
    assert parser.main(["prepare", str(desk / "shot.blend"), "-o", str(blend), *options]) == 0
    shutil.rmtree(desk)
    return blend


@pytest.mark.parametrize("desk", [{}], ids=["whole"], indirect=True)
def test_pieces_out_of_order_match_the_live_render(desk, tmp_path, capfd):
    scene = bpy.context.scene
    for add in (everything.add_linked_set, everything.add_detail, everything.add_garden):
        add(desk)
    bpy.ops.ed.undo_push(message="Start")
    for frame in (5, 2, 6):
        scene.frame_set(frame)
        bpy.ops.octant.update_tiles()
    bpy.data.objects["Statue"].location.z += 500
    bpy.ops.ed.undo_push(message="Moved")
    bpy.ops.ed.undo()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    stats = octant.stats(bpy.context.scene)
    assert stats.objects_culled > 1000 and stats.instances_culled > 100 and stats.splats_drawn
    render_live(tmp_path, 3, 5)
    blend, printed = prepared(desk), "".join(capfd.readouterr())
    assert "Traceback" not in printed
    for kind in ("objects", "tiles", "subdivisions", "meshes", "scatters", "images"):
        assert re.search(rf"[1-9][\d,]* {kind}", printed), kind
    for piece in PIECES:
        on_the_farm(blend, tmp_path, *piece)
    assert min(differences(tmp_path, (3, 4, 5))) > 40


@pytest.mark.program
def test_a_farm_of_blender_programs(desk, tmp_path):
    if not (program := os.environ.get("BLENDER") or shutil.which("blender")):
        pytest.skip("no Blender program: set BLENDER, or put blender on PATH")
    for name in ("Statue", "Arch"):
        bpy.data.objects[name].octant.output = "INSTANCES"
    render_live(tmp_path, 3, 5)
    blend = prepared(desk, "--older-blender")
    piece = ["-o", tmp_path / "farm", "-s", "3", "-e", "5", "-a"]
    command = [program, "-b", "--factory-startup", blend, *piece]
    subprocess.run(command, env=scenes.child_environment(), check=True, capture_output=True)
    assert min(differences(tmp_path, (3, 4, 5))) > 40


@pytest.mark.parametrize("python", OTHER_PYTHONS or [pytest.param(None, marks=NO_OTHERS)])
def test_a_farm_on_another_version(desk, tmp_path, python):
    for name in ("Statue", "Arch"):
        bpy.data.objects[name].octant.output = "INSTANCES"
    bpy.context.scene.cycles.samples = 64  # versions differ in their noise
    bpy.ops.wm.save_mainfile()
    render_live(tmp_path, 3, 4)
    on_the_farm(prepared(desk, "--older-blender"), tmp_path, 3, 4, python)
    assert min(differences(tmp_path, (3, 4))) > 35


def test_preparing_can_be_cancelled_repeated_and_undone(scene, tmp_path):
    everything.build(tmp_path, props=50, trees=10, splats=100)
    scene.octant.cull_viewport = False

    def state():
        bpy.ops.octant.update_tiles()
        packed = bool(bpy.data.images["crate.png"].packed_file)
        return scenes.user_state(), tile_scenes.shown(), len(bpy.data.actions), packed

    before = state()
    bpy.ops.ed.undo_push(message="Start")
    job = farm.prepare(scene, range(1, 7))
    while next(job) < 0.8:
        pass
    job.close()
    assert state() == before
    counts = []
    for _ in range(2):
        bpy.ops.octant.prepare()
        counts.append([len(names) for names in tile_scenes.data_names().values()])
    assert counts[0] == counts[1] and state() != before
    bpy.ops.ed.undo_push(message="Prepared")
    bpy.ops.ed.undo()
    assert state() == before


def test_what_stays_outside_is_named(scene, tmp_path, capfd):
    """The files that the node groups were appended from are not among them."""
    everything.build(tmp_path, props=5, trees=3, splats=50, levels=2)
    (tmp_path / "crate.png").unlink()
    (tmp_path / "city/0-0-0.glb").unlink()
    assert parser.main(["prepare", str(tmp_path / "shot.blend")]) == 1
    printed = capfd.readouterr().out
    assert "does not hold crate.png;" in printed and "0-0-0.glb does not exist" in printed


def test_a_library_is_packed(scene, tmp_path):
    scenes.cube("Linked", scenes.AHEAD)
    library = scenes.save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    scenes.camera()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.link(directory=f"{library}/Object", filename="Linked")
    bpy.ops.octant.prepare(frame_end=1)
    bpy.ops.wm.save_mainfile()
    library.unlink()
    bpy.ops.wm.revert_mainfile()
    assert len(bpy.data.objects["Linked"].data.vertices) == 8
