"""Streaming a converted capture: its first picture and a flight in a real window, and its quality.

python benchmarks/splat_streaming.py [flight] [picture]

`flight` runs the program that BLENDER names under `xvfb-run`, with this script in it.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent))
from common import (
    octant,
    peak_megabytes,
    playbot,
    run_parts,
    table,
    tiled_playbot,
    worker_megabytes,
)
from splat_window import PACKAGES, drive, in_a_window

STEPS, STOPS = 40, (20, 39)


def fly(path, driver):
    """Low across the whole capture, resting in the middle and at the end for the full picture."""
    import bpy
    from mathutils import Vector

    from octant.addon.features.splats.sorted import drawing
    from octant.addon.features.tiles import registry

    octant.register()
    draws, costs, draw, place = [], [], drawing._draw_objects, drawing._all_placed

    def timed_draw(*arguments):
        draw(*arguments)
        draws.append(time.perf_counter())

    def timed_placing(*arguments):
        start = time.thread_time()
        placed = place(*arguments)
        costs.append(time.thread_time() - start)
        return placed

    def frame():
        before = len(draws)
        driver.viewport().tag_redraw()
        while len(draws) == before:
            yield 0.001

    def is_final():
        return all(own.picture.wait() is None for own in drawing._known(driver.region("WINDOW")))

    drawing._draw_objects, drawing._all_placed = timed_draw, timed_placing
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from driver.redrawn()
    start = time.perf_counter()
    with driver.in_viewport():
        bpy.ops.octant.import_tileset("INVOKE_DEFAULT", filepath=path)
    yield from driver.until(lambda: draws)
    first, stream, rests, flown = draws[0] - start, registry.tilesets()[0].stream, [], []
    waits = []
    (centre, radius), view = stream.bounds(), driver.viewport().spaces.active.region_3d
    view.view_rotation, view.view_distance = Vector((-1, -1, 0.4)).to_track_quat("Z", "Y"), 3
    for step in range(STEPS):
        along = (step / (STEPS - 1) - 0.5) * radius
        view.view_location, began = (centre[0] + along, centre[1] + along, 0.3), time.perf_counter()
        yield from frame()
        flown.append((draws[-1] - began, costs[-1]))
        if step in STOPS:
            yield 0.3
            yield from driver.until(lambda: stream.scheduler.is_idle, 300)
            waits.append(time.perf_counter() - began)
            yield from frame()
            yield from driver.until(is_final, 300)
            stats = octant.stats(bpy.context.scene)
            assert not stats.tile_faults
            rests.append((stats.splats_stored, stats.tiles["VISIBLE"]))
    frames = list(map(statistics.median, zip(*flown, strict=True)))
    result = first, *max(rests), waits[-1], *frames, peak_megabytes(), worker_megabytes()
    print("\nRESULT", json.dumps(result), flush=True)


def install_unzipper():
    """Tiles hold SPZ, whose compiled library must suit the program's own Python."""
    code = "import platform; print('\\nPYTHON', platform.python_version())"
    said = subprocess.check_output([os.environ["BLENDER"], "-b", "--python-expr", code], text=True)
    python = ["--python-version", said.partition("\nPYTHON ")[2].split()[0], "--only-binary=:all:"]
    wanted = [f"zlib-ng=={version('zlib-ng')}", "--quiet", "--upgrade", "--target", PACKAGES]
    subprocess.run([sys.executable, "-m", "pip", "install", *python, *wanted], check=True)


def flight(counts=(100_000_000,)):
    install_unzipper()
    rows = []
    for count in counts:
        result = in_a_window(tiled_playbot(count), __file__)
        first, splats, tiles, loaded, frame, placing, blender, worker = result
        rows.append([f"{count:,}", f"{first:.2f} s", f"{splats:,} in {tiles}", f"{loaded:.0f} s"])
        rows[-1] += [f"{frame * 1000:.0f} ms", f"{placing * 1000:.1f} ms"]
        rows[-1] += [f"{blender + worker:,.0f} MiB ({blender:,.0f} + {worker:,.0f})"]
    header = [
        "Splats",
        "First picture",
        "Most shown, in tiles",
        "Last stop loaded in",
        "Moving frame",
    ]
    table([*header, "Of it, for the tiles", "Peak memory (Blender + worker)"], rows)


def picture():
    """Detail PSNR of the sorted viewport's own pictures, against its picture of every splat."""
    import bpy
    import gpu
    import scenes
    from matched_shots import looking
    from splat_scenes import aim, import_splats
    from tile_scenes import stream

    from octant.addon.features.splats.sorted import pooling, switching, textures
    from octant.addon.features.splats.sorted.renderer import Renderer
    from octant.addon.features.splats.sorted.self_test import checked_device
    from octant.addon.scene import cameras

    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    gpu.init()
    scene, device, rows, size = bpy.context.scene, checked_device(), [], 640
    scene.render.resolution_x = scene.render.resolution_y = size
    whole, camera = import_splats(playbot(6_100_000)), aim(np.eye(4))
    switching.switch_all(solid=True)
    stream(tiled_playbot(6_100_000))
    (tiled,) = set(switching.switch_all(solid=True)) - {whole}
    centre = np.array(whole.matrix_world) @ [*np.mean(whole.bound_box, axis=0), 1]

    def drawn(obj, budget=0):
        depsgraph, renderer = bpy.context.evaluated_depsgraph_get(), Renderer(device)
        view = cameras.camera_view(camera, scene, depsgraph)
        placed = pooling.placed(obj, view, device, in_full=True)
        window = cameras.window_matrix(camera, scene, depsgraph)
        renderer.render([placed.within(budget) if budget else placed], view, window)
        pixels = textures.read(renderer.picture, 4)[:, :3].clip(0, 1)
        return pixels.reshape(size // 2, 2, -1, 2, 3).mean(axis=(1, 3)), renderer.counts[0]

    for name, eye in {"All of it": (9, -11, 6), "From within": (1.5, -1.8, 1.2)}.items():
        camera.matrix_world = looking(centre[:3] + eye, centre[:3]).T
        bpy.ops.octant.update_tiles()
        (expected, _), (ours, framed) = drawn(whole), drawn(tiled)
        low, high = framed, 2 * framed
        while high - low > framed / 50:  # for the budget that draws as many
            theirs, count = drawn(whole, budget := (low + high) // 2)
            low, high = (budget, high) if count < framed else (low, budget)
        ours, theirs = (scenes.psnr(each, expected) for each in (ours, theirs))
        rows.append([name, f"{framed:,}", f"{ours:.1f} dB", f"{count:,}", f"{theirs:.1f} dB"])
    table(["View of 6.1M", "Drawn, streamed", "Streamed", "Drawn, imported", "Imported"], rows)


if __name__ == "__main__" and "--" in sys.argv:
    drive(fly)
elif __name__ == "__main__":
    run_parts(flight, picture)
