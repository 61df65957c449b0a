"""Importing 6.1M splats without detail levels, against Blender 5.3's own PLY import."""

import statistics

from common import SCRATCH, isolated, octant, peak_megabytes, playbot, seconds, table

SPLATS = 6_100_000


def measure(importer, path):
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)

    def load():
        if importer == "Blender":
            bpy.ops.wm.ply_import(filepath=path)
        else:
            bpy.ops.octant.import_splats(filepath=path, lod=False)
        bpy.context.evaluated_depsgraph_get()

    octant.register()
    time, peak, blend = seconds(load), peak_megabytes(), SCRATCH / "import.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(blend), compress=False)
    size = blend.stat().st_size / 2**20
    blend.unlink()
    return time, peak, size


if __name__ == "__main__":
    runs = {"Blender": [], "Octant": []}
    for _ in range(5):
        for importer, results in runs.items():
            results.append(isolated(measure, importer, playbot(SPLATS)))
    peer, ours = ([statistics.median(c) for c in zip(*r, strict=True)] for r in runs.values())
    names = ["Seconds, first evaluation included", "Peak memory, MiB", ".blend size, MiB"]
    rows = zip(names, peer, ours, strict=True)
    table(
        ["Median of 5", *runs, "Ratio"],
        [[n, f"{a:,.1f}", f"{b:,.1f}", f"{a / b:.2f}x"] for n, a, b in rows],
    )
