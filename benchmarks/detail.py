"""Reduced detail, beside no Octant and beside Blender's Simplify."""

import itertools
import resource
import shutil
import subprocess
import time
from pathlib import Path

import bpy
import numpy as np
from common import SCRATCH, isolated, megabytes, octant, peak_megabytes, run_parts, seconds, table
from production import TAKES, build, filmed, picture, span, worst_step

# isort: split
import production
import production_scenes
import scans

from octant.addon.base import preferences
from octant.addon.features.detail import sky_map
from octant.core.pictures import psnr

OFF, OCTANT, OWN_SKY = "No Octant", "Octant", "Octant, with Cycles' own sky map"
FINER = "Octant, with half the error"
CAP = 1536  # MiB


def opened(mode):
    """A pair for a mode is Simplify's level, and how the sky is sampled."""
    octant.register()
    preferences.current().detail_folder = str(SCRATCH / "detail")
    bpy.ops.wm.open_mainfile(filepath=str(SCRATCH / "shot.blend"))
    Path("/proc/self/clear_refs").write_text("5")  # the peak so far counts the file's mapped pages
    scene = bpy.context.scene
    if not isinstance(mode, str):
        scene.render.use_simplify, scene.render.simplify_subdivision = True, 0
        scene.render.simplify_subdivision_render, scene.world.cycles.sampling_method = mode
    elif mode != OFF:
        scene.octant.cull_render = scene.octant.reduce_detail = True
    if mode == FINER:
        scene.octant.detail_error /= 2
    if mode == OWN_SKY:
        sky_map.values = lambda _scene: {}
    return scene


def shoot(mode, frame, samples, cap=None):
    if cap:
        resource.setrlimit(resource.RLIMIT_DATA, (cap * 2**20,) * 2)
    scene = opened(mode)
    scene.frame_set(frame)
    scene.cycles.samples, scene.render.filepath = samples, str(SCRATCH / "shot.png")
    held, start = megabytes(), time.process_time()
    bpy.ops.render.render(write_still=True)
    return {"time": time.process_time() - start, "peak": peak_megabytes(), "held": held}


def taken(mode, frame, samples, cap=None):
    return isolated(shoot, mode, frame, samples, cap) | {"picture": picture()}


def preparation():
    rows = []
    for name in production_scenes.SCENES:
        takes = []
        for seed, frame in TAKES:
            isolated(build, name, seed, 3)
            takes.append({mode: isolated(shoot, mode, frame, 1) for mode in (OFF, OCTANT, OWN_SKY)})
        full = np.mean([take[OFF]["time"] for take in takes])
        for mode in (OCTANT, OWN_SKY):
            took = np.mean([take[mode]["time"] for take in takes])
            less = span([take[OFF]["peak"] / take[mode]["peak"] for take in takes], "{:.1f}x")
            rows.append([name * (mode == OCTANT), mode, f"{full / took:.1f}x", less])
    table(["Shot", "", "Faster", "Less peak memory"], rows)


def simplified(sky, frame, peak):
    """Simplify's take at the lowest level that needs `peak` MiB or more."""
    for level in itertools.count():
        if isolated(shoot, (level, sky), frame, 1)["peak"] >= peak:
            return taken((level, sky), frame, 16) | {"level": level}


def pictures():
    rows = []
    for name in production_scenes.SCENES:
        takes = []
        for seed, frame in TAKES:
            isolated(build, name, seed, 1)
            full, reduced = (taken(mode, frame, 16) for mode in (OFF, OCTANT))
            rivals = [simplified(sky, frame, reduced["peak"]) for sky in ("AUTOMATIC", "MANUAL")]
            takes.append([reduced, *rivals])
            for take in takes[-1]:
                take["psnr"] = psnr(take["picture"], full["picture"])
                take["brighter"] = take["picture"].mean() / full["picture"].mean() - 1
                take["lead"] = reduced["psnr"] - take["psnr"]
        labels = (OCTANT, "Simplify {}", "Simplify {}, with the smaller sky map")
        for label, column in zip(labels, zip(*takes, strict=True), strict=True):
            each = {key: [take[key] for take in column] for key in column[0]}
            ours = label == OCTANT
            rows.append(
                [
                    name if ours else "",
                    label if ours else label.format(span(each["level"], "{}")),
                    span(each["peak"], "{:,.0f}") + " MiB",
                    span(each["psnr"], "{:.1f}") + " dB",
                    span(each["brighter"], "{:+.2%}"),
                    "" if ours else f"{min(each['lead']):+.1f} dB",
                ]
            )
    table(["Shot", "", "Peak memory", "PSNR", "Brightness", "Octant's least lead"], rows)


def crowded():
    rows = []
    for name in production_scenes.SCENES:
        isolated(build, name, 0, 3)
        full, cells = taken(OFF, 24, 16), []
        for take in (taken(mode, 24, 16) for mode in (OCTANT, FINER)):
            quality = psnr(take["picture"], full["picture"])
            cells.append(f"{quality:.1f} dB, {full['peak'] / take['peak']:.1f}x less memory")
        rows.append([name, *cells])
    table(["Shot", OCTANT, FINER], rows)


def film(mode):
    production.film(mode, opened)


def flicker():
    rows = []
    for name in ("street", "vista"):
        full, reduced = filmed(name, film, (OFF, OCTANT))
        rows.append([name, worst_step(reduced - full), worst_step(full)])
    table(["Shot", "Worst step in the difference", "The full film's own worst step"], rows)


def build_scans():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    (SCRATCH / "scans").mkdir(exist_ok=True)
    scans.field(SCRATCH / "scans", 200)
    bpy.ops.wm.save_as_mainfile(filepath=str(SCRATCH / "shot.blend"), compress=False)


def build_stand_ins():
    opened(OCTANT)
    return seconds(bpy.ops.octant.build_stand_ins)


def orbit(limited):
    """Seconds a frame, and the picture of the first."""
    from solid import Solid

    scene = opened(OFF)
    (viewport := Solid(scene)).resize((960, 540))
    fitting = seconds(lambda: setattr(scene.octant, "limit_triangles", limited))

    def draw(frame):
        scene.frame_set(frame)
        viewport.draw(scene.camera.matrix_world)

    draw(1)
    took = np.mean([seconds(lambda frame=frame: draw(frame)) for frame in (2, 3, 4)])
    return {"time": took, "peak": peak_megabytes(), "fitting": fitting}


def scanned():
    shutil.rmtree(SCRATCH / "detail", ignore_errors=True)
    isolated(build_scans)
    full, building = taken(OFF, 24, 16), isolated(build_stand_ins)
    first, later = (taken(OCTANT, 24, 16) for _ in range(2))

    def row(label, take):
        added, all_added = (each["peak"] - each["held"] for each in (take, full))
        cells = [
            label,
            f"{take['time']:.0f} s",
            f"{added:,.0f} MiB",
            f"{take['peak']:,.0f} MiB",
            "",
        ]
        if take is not full:
            cells[2] += f" ({all_added / added:.1f}x)"
            cells[3] += f" ({full['peak'] / take['peak']:.1f}x)"
            cells[4] = f"{psnr(take['picture'], full['picture']):.1f} dB"
        return cells

    rows = [row(OFF, full), row("Octant, filling Cycles' texture cache", first), row(OCTANT, later)]
    table(["Render", "Time", "Memory that it adds", "Peak, with the open file", "PSNR"], rows)
    off, on = (isolated(orbit, limited) for limited in (False, True))
    rows = [[OFF, f"{off['time']:.2f} s", f"{off['peak']:,.0f} MiB"]]
    rows += [
        [OCTANT, f"{on['time']:.2f} s ({off['time'] / on['time']:.0f}x)", f"{on['peak']:,.0f} MiB"]
    ]
    table(["Viewport", "A frame", "Peak memory"], rows)
    cached = sum(each.stat().st_size for each in (SCRATCH / "detail").rglob("*") if each.is_file())
    costs = [f"{building:.0f} s", f"{on['fitting']:.0f} s", f"{cached / 2**20:,.0f} MiB"]
    table(
        ["Building the stand-ins, once", "Switching the limit on", "Cache, with textures"], [costs]
    )


def capped():
    def under_cap(mode, full):
        try:
            take = taken(mode, 24, 16, CAP)
        except subprocess.CalledProcessError:
            return "Runs out of memory"
        # When only Embree runs out, Cycles still saves a picture, with no geometry in it.
        return f"{take['peak']:,.0f} MiB, {psnr(take['picture'], full['picture']):.1f} dB"

    rows = []
    for name, scale in (("office", 13), ("street", 7), ("vista", 5)):
        isolated(build, name, 0, scale)
        full = taken(OFF, 24, 16)
        needs = f"{full['peak']:,.0f} MiB, {full['peak'] / CAP:.1f} times the cap"
        results = [under_cap(mode, full) for mode in (OFF, OCTANT)]
        rows.append([f"{name}, {scale} times the props", needs, *results])
    table(["Shot", "Needs without Octant", f"Under {CAP:,} MiB, without", "With Octant"], rows)


if __name__ == "__main__":
    run_parts(preparation, pictures, crowded, flicker, scanned, capped)
