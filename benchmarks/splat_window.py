"""In a real window: how soon an import shows a picture, and what a redraw at rest costs Octant.

It runs the program that BLENDER names under `xvfb-run`, and is itself the script that runs there.
SPZ needs a zlib-ng for that program's Python: this one's, or another unpacked into PACKAGES.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

sys.path.append(str(Path(__file__).parent))
from common import ROOT, SCRATCH, octant, playbot, splat_transform, table

from octant.core.progress import finish

PACKAGES = SCRATCH / "packages"


def measure(path, driver):
    import bpy

    from octant.addon.features.splats.sorted import drawing
    from octant.operators import job, splat_files

    splat_files.OCTANT_OT_import_splats.invoke = job.JobOperator.invoke  # with no dialog
    octant.register()
    draws, draw = [], drawing._draw_objects

    def timed(*arguments):
        start = time.thread_time()  # as Mesa also makes it wait for Blender's own drawing
        draw(*arguments)
        draws.append((time.thread_time() - start, time.perf_counter()))

    drawing._draw_objects = timed
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    driver.viewport().spaces.active.region_3d.view_distance = 12
    yield from driver.redrawn()
    start = time.perf_counter()
    with driver.in_viewport():
        bpy.ops.octant.import_splats("INVOKE_DEFAULT", filepath=path)
    if not path.endswith(".ply"):
        yield from driver.until(lambda: draws, 600)
        print("\nRESULT", draws[0][1] - start, flush=True)
        os._exit(0)
    yield from driver.until(driver.idle, 600)
    result = [draws[0][1] - start, time.perf_counter() - start]
    bpy.context.object.octant.viewport_budget = 100_000  # so that there is no refining to wait for
    for _ in range(5):
        yield from driver.redrawn()
    result.append(statistics.median(spent for spent, _ in draws[-5:]))
    print("\nRESULT", json.dumps(result), flush=True)


def in_a_window(path, script=__file__):
    PACKAGES.mkdir(exist_ok=True)
    shutil.copy(find_spec("plyfile").origin, PACKAGES)
    for name in ("diskcache", "pymap3d", "tenacity", "zlib_ng"):
        shutil.copytree(Path(find_spec(name).origin).parent, PACKAGES / name, dirs_exist_ok=True)
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24", os.environ["BLENDER"]]
    command = [*screen, "--factory-startup", "-p", "0", "0", "1920", "1080", "-P", script]
    said = subprocess.run([*command, "--", path], check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(said.stdout.rpartition("\nRESULT ")[2].splitlines()[0])


def drive(steps):
    """Inside that window, run `steps(path, driver)`."""
    sys.path += [str(ROOT / "tests/in_blender"), str(PACKAGES)]
    (driver := import_module("driver")).drive(steps(sys.argv[-1], driver))


def converted(ending):
    source = Path(playbot(6_100_000))
    if not (path := source.with_suffix(f".{ending}")).exists():
        if ending == "glb":
            subprocess.run([splat_transform(), "-qw", "-g", "cpu", source, path], check=True)
        else:
            import_module("bpy")
            finish(import_module("octant.addon.features.splats.exporting").convert(source, path))
    return str(path)


if __name__ == "__main__" and "--" in sys.argv:
    drive(measure)
elif __name__ == "__main__":
    in_a_window(playbot())  # fills the driver's cache of shaders
    rows = []
    for count in (500_000, 3_000_000, 6_100_000):
        first, whole, redraw = in_a_window(playbot(count))
        rows.append([f"{count:,}", f"{first:.2f} s", f"{whole:.1f} s", f"{redraw * 1000:.1f} ms"])
    header = ["Splats", "First picture", "Object ready, with the preview drawn meanwhile"]
    table([*header, "Octant's CPU time in a redraw at rest"], rows)
    endings = ["spz", "sog", "glb"] if splat_transform() else ["spz", "sog"]
    times = [f"{in_a_window(converted(ending)):.2f} s" for ending in endings]
    table(["6,100,000 splats", *map(str.upper, endings)], [["First picture", *times]])
