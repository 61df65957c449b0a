"""Importing a PLY, with and without detail levels, against Blender 5.3's own import.

python benchmarks/splat_import.py [SPLATS ...]

Each import is the first of a fresh process, so it includes making the nodes, and it ends when the
object has been evaluated. The importers take turns, and each one's best time counts.
"""

import sys

from common import SCRATCH, isolated, octant, peak_megabytes, playbot, seconds, table

SIZES = 500_000, 3_000_000, 6_100_000
RUNS = 5
IMPORTERS = {"Blender": None, "Octant, no levels": False, "Octant, levels": True}


def measure(levels, path, saves):
    """Seconds, the process's peak MiB and, if it `saves`, the MiB of an uncompressed .blend."""
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    if levels is not None:
        octant.register()

    def load():
        if levels is None:
            bpy.ops.wm.ply_import(filepath=path)
        else:
            bpy.ops.octant.import_splats(filepath=path, lod=levels)
        bpy.context.evaluated_depsgraph_get()

    time, peak, size = seconds(load), peak_megabytes(), 0
    if saves:
        blend = SCRATCH / "import.blend"
        bpy.ops.wm.save_as_mainfile(filepath=str(blend), compress=False)
        size = blend.stat().st_size / 2**20
        blend.unlink()
    return time, peak, size


def rows_for(count):
    path, runs = playbot(count), {name: [] for name in IMPORTERS}
    for turn in range(RUNS):
        for name, levels in IMPORTERS.items():
            runs[name].append(isolated(measure, levels, path, turn == 0))
    peer = min(runs["Blender"])[0]
    for name, results in runs.items():
        times, peaks, sizes = zip(*results, strict=True)
        best = f"{min(times):.2f} s", f"{max(times):.2f} s", f"{min(times) / peer:.2f}x"
        yield f"{count:,}", name, *best, f"{max(peaks):,.0f} MiB", f"{sizes[0]:,.0f} MiB"


if __name__ == "__main__":
    times = f"Best of {RUNS}", "Worst", "Of Blender's time"
    rows = [row for count in map(int, sys.argv[1:] or SIZES) for row in rows_for(count)]
    table(["Splats", "Importer", *times, "Peak memory", ".blend size"], rows)
