"""One shot that uses everything, rendered live and then in pieces on a farm that has no Octant."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from common import SAMPLES, SCRATCH, isolated, octant, playbot, table
from judging import reference
from PIL import Image

SEED = int(os.environ.get("OCTANT_SEEDS", "0").split()[0])
FRAMES, FULL = range(1, 7), range(1, 4)  # the latter are also rendered with full detail
PIECES = [(5, 6), (1, 1), (2, 4)]
# What `blender -b FILE -o OUTPUT -s START -e END -a` does, with scripts off as it has them.
AS_THE_PROGRAM = """
import bpy, sys
blend, output, start, end = sys.argv[1:]
bpy.ops.wm.open_mainfile(filepath=blend, use_scripts=False)
scene = bpy.context.scene
scene.render.filepath, scene.frame_start, scene.frame_end = output, int(start), int(end)
bpy.ops.render.render(animation=True)
"""


def at_the_desk(desk):
    """Start Octant with its cache in the folder that the farm will not have."""
    octant.register()
    from octant.addon.base import preferences

    preferences.current().detail_folder = f"{desk}/cache"


def build(desk):
    at_the_desk(desk)
    import hilltop

    folder = Path(desk)
    source = playbot() if SAMPLES.is_dir() else hilltop.stand_in(folder / "generated.ply")
    return hilltop.build(folder, hilltop.with_floaters(source, folder / "scan.ply", SEED), SEED)


def render(desk, output, full):
    import bpy

    at_the_desk(desk)
    bpy.ops.wm.open_mainfile(filepath=f"{desk}/shot.blend")
    (scene := bpy.context.scene).render.filepath = output
    scene.frame_end = (FULL if full else FRAMES)[-1]
    with octant.unculled() if full else nullcontext():
        bpy.ops.render.render(animation=True)
    stats = octant.stats(scene)
    return stats.objects_culled, stats.reduced, stats.tiles["VISIBLE"]


def without_shadows(desk, output):
    import bpy

    at_the_desk(desk)
    bpy.ops.wm.open_mainfile(filepath=f"{desk}/shot.blend")
    bpy.data.objects["Capture"].octant.receive_shadows = False
    bpy.context.scene.render.filepath, bpy.context.scene.frame_end = output, 1
    bpy.ops.render.render(animation=True)


def prepare(desk):
    at_the_desk(desk)
    from octant.addon.app.cli import parser

    assert parser.main(["prepare", f"{desk}/shot.blend"]) == 0


def baked(blend):
    """The objects that the bake hides, the scatters with baked cells, and the frozen tiles."""
    import bpy

    octant.register()
    from octant.addon.base import stamps
    from octant.addon.features.culling import bake_record

    bpy.ops.wm.open_mainfile(filepath=blend)
    record = bake_record.of(bpy.context.scene)
    return record.objects, record.instancers, sum(stamps.FROZEN_TILE in o for o in bpy.data.objects)


def on_the_farm(blend, output):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for start, end in PIECES:
        command = [sys.executable, "-c", AS_THE_PROGRAM, blend, output, str(start), str(end)]
        subprocess.run(command, env=environment, check=True, capture_output=True)


def decibels(folder, one, other, frames=FRAMES):
    def read(name, frame):
        return np.asarray(Image.open(folder / f"{name}{frame:04}.png").convert("RGB")) / 255

    return [reference.psnr(read(one, frame), read(other, frame)) for frame in frames]


def report(frames):
    rows = [
        ["The farm's against the live render", *decibels(frames, "farm", "live")],
        ["Live against nothing culled or reduced", *decibels(frames, "live", "full", FULL)],
    ]
    cells = [[name, *(f"{each:.1f} dB" for each in found)] for name, *found in rows]
    table(["Frame", *FRAMES], [row + [""] * (len(FRAMES) + 1 - len(row)) for row in cells])


def main():
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        (desk := Path(scratch, "desk")).mkdir()
        (farm := Path(scratch, "farm")).mkdir()
        shutil.rmtree(frames := SCRATCH / "whole-shot", ignore_errors=True)
        floaters = isolated(build, str(desk))
        culled, reduced, tiles = isolated(render, str(desk), f"{frames}/live", False)
        isolated(render, str(desk), f"{frames}/full", True)
        isolated(without_shadows, str(desk), f"{frames}/unshaded")
        isolated(prepare, str(desk))
        blend = shutil.move(desk / "shot-farm.blend", farm)
        shutil.rmtree(desk)
        on_the_farm(blend, f"{frames}/farm")
        hidden, scatters, frozen = isolated(baked, blend)

    assert all([floaters, culled, tiles, hidden, scatters, frozen])
    assert {"subdivisions", "meshes", "scatters", "images"} <= set(reduced)
    (unshaded,) = decibels(frames, "live", "unshaded", [1])
    assert unshaded < 40, "the shadow does not show"
    report(frames)


if __name__ == "__main__":
    main()
