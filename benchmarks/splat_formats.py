"""Reading each format into memory, beside Blender 5.3's importers and PyPI's gsply.

The files hold PLAYBOT. The GLB is written by splat-transform, found through SPLAT_TRANSFORM or
PATH. Install gsply with its `sogs` and `spz` extras.
"""

import importlib.util
import shutil
import subprocess
from pathlib import Path

from common import SAMPLES, SCRATCH, isolated, playbot, seconds, splat_transform, table

from octant.core.progress import finish
from octant.core.splats.loading import Quality, load

BLENDER = {".ply": "wm.ply_import", ".spz": "wm.spz_import", ".glb": "import_scene.gltf"}
GSPLY = {".ply": "plyread", ".spz": "read_spz", ".sog": "sogread"}


def best_time(reader, name):
    """Of several runs, which leaves out numba's compiling."""
    import bpy

    from octant.addon.features.splats.importing import open_file

    path, times = Path(name), []
    for _ in range(4):
        bpy.ops.wm.read_factory_settings(use_empty=True)
        if reader == "Octant":
            times.append(seconds(lambda: finish(open_file(path).each(len, bool))))
        elif reader == "Octant, packed":
            times.append(seconds(lambda: finish(load(open_file(path), Quality.BALANCED))))
        elif reader == "Blender":
            module, operator = BLENDER[path.suffix].split(".")
            run = getattr(getattr(bpy.ops, module), operator)
            times.append(seconds(lambda run=run: run(filepath=name)))
        else:
            read = getattr(importlib.import_module("gsply"), GSPLY[path.suffix])
            times.append(seconds(lambda read=read: read(name)))
    return min(times)


def files():
    from octant.addon.features.splats.exporting import convert

    made = {"PLY": Path(playbot())}
    for name, ending in {
        "Compressed PLY": "compressed.ply",
        "SPZ": "spz",
        ".splat": "splat",
    }.items():
        made[name] = SCRATCH / f"playbot.{ending}"
        finish(convert(made["PLY"], made[name]))
    made["SOG"] = Path(
        shutil.make_archive(SCRATCH / "playbot", "zip", SAMPLES / "splats/playbot/0_0")
    )
    made["SOG"] = made["SOG"].replace(made["SOG"].with_suffix(".sog"))
    if program := splat_transform():
        made["GLB"] = SCRATCH / "playbot.glb"
        subprocess.run([program, "-qw", "-g", "cpu", made["PLY"], made["GLB"]], check=True)
    return made


if __name__ == "__main__":
    import bpy  # noqa: F401

    rows, has_gsply = [], importlib.util.find_spec("gsply")
    readers = ["Octant", "Octant, packed", "Blender", "gsply"]
    for name, path in files().items():
        able = [True, True, path.suffix in BLENDER and "Compressed" not in name]
        able.append(has_gsply and path.suffix in GSPLY)
        times = (
            isolated(best_time, r, str(path)) if can else 0
            for r, can in zip(readers, able, strict=True)
        )
        rows.append([name, *(f"{time * 1000:,.0f} ms" if time else "" for time in times)])
    table(["", *readers], rows)
