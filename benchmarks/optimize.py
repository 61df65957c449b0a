"""Optimize Shot at its defaults on the four production-like shots."""

import shutil
import time

import bpy
from common import SCRATCH, isolated, octant, table

# isort: split
import production_scenes

from octant.addon.base import preferences

SCALE, SIZE, FRAME = 2, (960, 540), 24


def optimized(name):
    scene = production_scenes.build(name, 0, SCALE)
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.frame_set(FRAME)
    octant.register()
    shutil.rmtree(cache := SCRATCH / "optimize", ignore_errors=True)
    preferences.current().detail_folder = str(cache)
    start = time.perf_counter()
    bpy.ops.octant.optimize()
    took = time.perf_counter() - start
    bpy.ops.octant.save_report(filepath=str(SCRATCH / f"{name}-report.html"))
    return octant.shot_report(scene), took


def compared(before, after):
    times, peaks = ([each[key] for each in (before, after)] for key in ("seconds", "peak_bytes"))
    return (
        "{:.1f} to {:.1f} s ({:.1f}x)".format(*times, times[0] / times[1]),
        "{:,.0f} to {:,.0f} MiB ({:.1f}x)".format(*(n / 2**20 for n in peaks), peaks[0] / peaks[1]),
    )


def rows_of(name):
    report, took = isolated(optimized, name)
    before, minutes = report["before"], f"{took / 60:.1f} min"
    if report["after"]:
        psnr = min(report["verification"]["psnr_by_frame"].values())
        spot = report["verification"]["worst_block"]
        changes = ", ".join(report["changes"])
        yield (
            name,
            changes,
            *compared(before, report["after"]),
            f"{psnr:.1f} dB",
            f"{spot:.1%}",
            minutes,
        )
    else:
        yield name, "nothing", *compared(before, before), "", "", minutes
    for step in report["steps"]:
        if step["state"] == "offered":
            offer = f"offered: {step['title'].lower()}"
            yield "", offer, *compared(before, step["cost"]), f"{step['psnr']:.1f} dB", "", ""


if __name__ == "__main__":
    rows = [row for name in production_scenes.SCENES for row in rows_of(name)]
    table(["Shot", "Switched on", "Time", "Peak memory", "PSNR", "Worst spot", "Trials"], rows)
