"""Render culling on four production-like shots, beside no culling and Cycles' own camera cull."""

import time
from contextlib import contextmanager

import bpy
import numpy as np
from common import SCRATCH, isolated, octant, peak_megabytes, run_parts, seconds, table
from fields import field, primitive
from PIL import Image

# isort: split
import production_scenes

from octant.addon.app import rendering
from octant.core.pictures import psnr

TAKES = [(0, 24), (1, 6), (2, 42)]  # a seed and a frame
OFF, CYCLES, OCTANT, SCATTERS = (
    "No culling",
    "Cycles' camera cull",
    "Octant",
    "Octant, scatters too",
)


def build(name, seed, scale):
    production_scenes.build(name, seed, scale)
    bpy.ops.wm.save_as_mainfile(filepath=str(SCRATCH / "shot.blend"))


@contextmanager
def own_time():
    """The processor time of Octant's render hooks, as a list that fills."""
    spent = []

    def timed(function):
        def call(*arguments):
            start = time.process_time()
            function(*arguments)
            spent.append(time.process_time() - start)

        return call

    rendering._run = timed(rendering._run)
    yield spent


def opened(mode):
    octant.register()
    bpy.ops.wm.open_mainfile(filepath=str(SCRATCH / "shot.blend"))
    scene = bpy.context.scene
    if mode == CYCLES:
        scene.render.use_simplify = scene.cycles.use_camera_cull = True
        for obj in scene.objects:
            obj.cycles.use_camera_cull = True
    if mode == SCATTERS:
        for obj in bpy.context.view_layer.objects:
            obj.select_set("Scatter" in obj.name)
        bpy.ops.octant.cull_instances()
    scene.octant.cull_render = mode in (OCTANT, SCATTERS)
    return scene


def shoot(mode, frame, samples):
    scene = opened(mode)
    scene.frame_set(frame)
    scene.cycles.samples, scene.render.filepath = samples, str(SCRATCH / "shot.png")
    with own_time() as spent:
        start = time.process_time()
        bpy.ops.render.render(write_still=True)
        took = time.process_time() - start
    stats = octant.stats(scene).render
    hidden = stats.objects_culled / (stats.objects_culled + stats.objects_shown) if stats else 0
    return {"time": took, "peak": peak_megabytes(), "own": sum(spent), "hidden": hidden}


def picture(name="shot.png"):
    pixels = np.asarray(Image.open(SCRATCH / name).convert("RGB")) / 255
    return pixels.reshape(len(pixels) // 4, 4, -1, 4, 3).mean(axis=(1, 3))


def compared(scale, samples):
    """For each shot and mode, the takes, each with its unculled one."""
    for name in production_scenes.SCENES:
        takes = {mode: [] for mode in [OFF, CYCLES, OCTANT] + [SCATTERS] * (name == "forest")}
        for seed, frame in TAKES:
            isolated(build, name, seed, scale)
            for mode, found in takes.items():
                found.append(isolated(shoot, mode, frame, samples) | {"picture": picture()})
        for mode, found in takes.items():
            yield name, mode, list(zip(found, takes[OFF], strict=True))


def span(values, form):
    ends = dict.fromkeys(form.format(each) for each in (min(values), max(values)))
    return " to ".join(ends)


def preparation():
    rows = []
    for name, mode, takes in compared(scale=3, samples=1):
        took, full = np.mean([(on["time"], off["time"]) for on, off in takes], axis=0)
        if mode == OFF:
            peak = span([on["peak"] for on, _ in takes], "{:,.0f}")
            rows.append([name, mode, "", f"{took:.1f} s", f"{peak} MiB", ""])
            continue
        less = span([off["peak"] / on["peak"] for on, off in takes], "{:.1f}x")
        hidden = span([on["hidden"] for on, _ in takes], "{:.0%}") * (mode != CYCLES)
        own = span([on["own"] / off["time"] for on, off in takes], "{:.1%}") * (mode != CYCLES)
        rows.append(["", mode, hidden, f"{took:.1f} s ({full / took:.2f}x)", less, own])
    table(["Shot", "", "Hidden", "Time", "Peak memory", "Measuring"], rows)


def overhead(rounds=4):
    """The shot in which there is nothing to gain, in turns so that the machine's drift cancels."""
    isolated(build, "vista", 0, 3)
    times = {OFF: [], OCTANT: []}
    for mode in (OFF, OCTANT, OCTANT, OFF) * rounds:
        times[mode].append(isolated(shoot, mode, 24, 1)["time"])
    shares = {mode: np.array(took) / np.mean(times[OFF]) for mode, took in times.items()}
    rows = [[mode, span(each, "{:.0%}"), f"{each.mean():.1%}"] for mode, each in shares.items()]
    table(["vista", f"{2 * rounds} runs", "Mean"], rows)


def pictures():
    rows = []
    for name, mode, takes in compared(scale=1, samples=16):
        pairs = [(on["picture"], off["picture"]) for on, off in takes]
        if mode != OFF:
            hidden = span([on["hidden"] for on, _ in takes], "{:.0%}") * (mode != CYCLES)
            quality = span([psnr(*pair) for pair in pairs], "{:.1f}") + " dB"
            brighter = span([on.mean() / off.mean() - 1 for on, off in pairs], "{:+.2%}")
            rows.append([name * (mode == CYCLES), mode, hidden, quality, brighter])
    table(["Shot", "", "Hidden", "PSNR", "Brightness"], rows)


def film(mode, opened=opened):
    scene = opened(mode)
    scene.frame_start, scene.frame_end, scene.render.filepath = 21, 26, str(SCRATCH / f"{mode} #")
    bpy.ops.render.render(animation=True)


def filmed(name, film, modes):
    """The frames that `film` renders of a shot, in each mode."""
    isolated(build, name, 0, 1)
    for mode in modes:
        isolated(film, mode)
        yield np.array([picture(f"{mode} {frame}.png") for frame in range(21, 27)])


def worst_step(frames):
    return f"{min(psnr(step, 0 * step) for step in np.diff(frames, axis=0)):.1f} dB"


def flicker():
    rows = []
    for name in ("office", "street"):
        full, culled = filmed(name, film, (OFF, OCTANT))
        brightness = np.abs(np.diff((culled - full).mean(axis=(1, 2, 3)))).max() / full.mean()
        rows.append([name, worst_step(culled - full), f"{brightness:.3%}"])
    table(["Shot", "Worst step between frames, PSNR", "In brightness"], rows)


def crowd(count, culled):
    scene, _ = field(
        count,
        0.11,
        primitive(bpy.ops.mesh.primitive_uv_sphere_add, own=True, segments=8, ring_count=6),
    )
    bpy.ops.mesh.primitive_plane_add(size=2000)
    bpy.ops.object.light_add(type="SUN", rotation=(0.8, 0, 1))
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.resolution_x, scene.render.resolution_y = 320, 180
    scene.render.filepath, scene.frame_end = str(SCRATCH / "crowd"), 2
    scene.octant.cull_render = culled
    with own_time() as spent:
        start = time.process_time()
        bpy.ops.render.render(animation=True)
        return time.process_time() - start, sum(spent[:2]), sum(spent[2:])


def growth():
    rows = []
    for count in (1000, 10_000, 100_000):
        (off, *_), (on, first, later) = (isolated(crowd, count, culled) for culled in (False, True))
        each = f"{first:.1f} s, {first / count * 1000:.2f} ms an object"
        rows.append([f"{count:,}", each, f"{later:.1f} s", f"{off:.1f} s", f"{on:.1f} s"])
    header = [
        "Objects",
        "Measuring the first frame",
        "The second",
        "Both frames, unculled",
        "Culled",
    ]
    table(header, rows)


def played(rounds=3):
    """Milliseconds a frame, without occlusion and with it, in turns."""
    from solid import Solid

    scene = opened(OFF)
    (viewport := Solid(scene)).resize((960, 540))
    scene.octant.cull_viewport = True

    def play():
        for frame in range(1, production_scenes.FRAMES + 1):
            scene.frame_set(frame)
            viewport.draw(scene.camera.matrix_world)

    play()
    times = [], []
    for covered in (False, True, True, False) * rounds:
        scene.frame_set(1)
        scene.octant.cull_covered = covered
        times[covered].append(seconds(play) * 1000 / production_scenes.FRAMES)
    return times


def occlusion():
    rows = []
    for name in ("office", "street", "vista"):
        isolated(build, name, 0, 3)
        off, on = isolated(played)
        cells = [f"{np.mean(each):.0f} ms ({span(each, '{:.0f}')})" for each in (off, on)]
        rows.append([name, *cells, f"{np.mean(off) / np.mean(on):.2f}x"])
    table(["Shot", "Viewport culling", "With occlusion", "Faster"], rows)


if __name__ == "__main__":
    run_parts(preparation, overhead, pictures, flicker, growth, occlusion)
