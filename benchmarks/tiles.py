"""Flying over a generated city of 5,461 textured tiles, with a tenth of it as the budget."""

import math
import time

import numpy as np
from common import (
    SCRATCH,
    best_of,
    isolated,
    megabytes,
    octant,
    peak_megabytes,
    run_parts,
    seconds,
    table,
    worker_megabytes,
)

# isort: split
import cities

LEVELS, PIXELS, HOUSES = 7, 128, 5
BUDGET = 64  # MB
LAP_FRAMES, LAPS = 1800, 4  # 250 km/h, 70 m up
SIZE = (960, 540)
LEAVES = SCRATCH / "leaves.glb"  # Blender imports one file far sooner than thousands


def city():
    folder = SCRATCH / "city"
    if not (folder / "tileset.json").exists():
        cities.city(folder, LEVELS, PIXELS, HOUSES, error=64, place=(48.86, 2.29))
    return folder


def fly_to(camera, turn):
    angle = math.tau * turn
    camera.location = (330 * math.cos(angle), 330 * math.sin(angle), 70)
    camera.rotation_euler = (1.2, 0, angle + 0.3)


def store():
    import bpy

    bpy.ops.wm.read_factory_settings()
    octant.register()
    scene = bpy.context.scene
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    scene.camera.data.lens, scene.camera.data.clip_end = 30, 5000
    fly_to(scene.camera, 0)
    return bpy, scene


def add_tileset(bpy):
    bpy.ops.octant.import_tileset(source=str(city()))
    settings = bpy.context.object.octant.tiles
    settings.memory_budget, settings.follow = BUDGET, "CAMERA"


def textured_viewport(scene):
    from solid import Solid

    viewport = Solid(scene)
    viewport.area.spaces.active.shading.color_type = "TEXTURE"
    viewport.resize(SIZE)
    return viewport


def time_to_picture(streamed):
    bpy, scene = store()
    viewport = textured_viewport(scene)
    viewport.draw(scene.camera.matrix_world)  # compiles Blender's shaders
    start = time.perf_counter()
    if streamed:
        add_tileset(bpy)
        bpy.ops.octant.update_tiles()
    else:
        bpy.ops.import_scene.gltf(filepath=str(LEAVES), loglevel=40)
    bpy.context.view_layer.update()
    viewport.draw(scene.camera.matrix_world)
    took, peak = time.perf_counter() - start, peak_megabytes() + worker_megabytes()
    return took, peak, len(bpy.context.visible_objects) - 2


def first_picture():
    city()
    leaves, side = cities.Glb(), 2 ** (LEVELS - 1)
    for x, y in np.ndindex(side, side):
        cities.add_block(leaves, LEVELS - 1, x, y, PIXELS, HOUSES)
    LEAVES.write_bytes(leaves.bytes())
    results = [isolated(time_to_picture, streamed) for streamed in (False, True)]
    rows = [
        [name, f"{tiles:,}", f"{took:.2f} s ({results[0][0] / took:.0f}x)", f"{peak:,.0f} MiB"]
        for name, (took, peak, tiles) in zip(
            ("Blender imports every leaf", "Octant"), results, strict=True
        )
    ]
    table(["First complete picture", "Tiles shown", "Time", "Peak memory"], rows)


def laps():
    """A tick and its depsgraph update in each 60 Hz frame. Textures are decoded, as by a draw."""
    from octant.addon.features.tiles import registry, streaming

    bpy, scene = store()
    add_tileset(bpy)
    scheduler, rows, seen = registry.tilesets()[0].stream.scheduler, [], set()
    for lap in range(LAPS):
        ticks, updates, frames, waiting, used = [], [], [], [], []
        for frame in range(LAP_FRAMES):
            start = time.perf_counter()
            fly_to(scene.camera, frame / LAP_FRAMES)
            bpy.context.view_layer.update()
            ticks.append(seconds(streaming.tick))
            updates.append(ticks[-1] + seconds(bpy.context.view_layer.update))
            frames.append(time.perf_counter() - start)
            waiting.append(scheduler.pending)
            seen.update(scheduler.shown)
            if frame % 10 == 0:
                assert all(image.size[0] for image in bpy.data.images if image.packed_file)
                used.append(megabytes() + worker_megabytes())
            time.sleep(max(1 / 60 - (time.perf_counter() - start), 0.001))
        shares = [
            f"{1000 * np.percentile(each, 95):.1f} ms ({np.mean(np.array(each) <= 1 / 60):.1%})"
            for each in (ticks, updates, frames)
        ]
        rows.append(
            [lap + 1, f"{max(used):,.0f} MiB", f"{len(seen):,}", f"{np.mean(waiting):.0f}", *shares]
        )

    fly_to(scene.camera, 0)
    place, loads = scene.camera.location.copy(), 0
    for step in range(44):
        scene.camera.location.z = place.z + step % 2 * 4
        before = set(scheduler.memory.tiles)
        bpy.ops.octant.update_tiles()
        loads += len(scheduler.memory.tiles.keys() - before) * (step > 3)
    return rows, loads, scheduler.memory.bytes / len(scheduler.memory.tiles)


def flight():
    city()
    rows, loads, tile_bytes = isolated(laps)
    header = ["Lap", "Memory, with the worker's", "Tiles shown so far", "Mean tiles awaited"]
    times = "Tick: 95th percentile (within 16.7 ms)", "With Blender's update", "And the camera's"
    table([*header, *times], rows)
    whole = tile_bytes * (4**LEVELS // 3) / 2**20
    table(
        ["Budget", "Whole city", "Tiles loaded in 40 wobbles of 4 m"],
        [[f"{BUDGET} MB", f"{whole:,.0f} MB", loads]],
    )


def selection():
    import tile_views

    from octant.core.tiles import selection as core

    rows = []
    for levels, threshold in ((7, 18), (9, 18), (9, 6), (9, 2)):
        source = cities.city(SCRATCH / f"city-{levels}", levels, error=64, files=False)
        with tile_views.Opened(source) as opened:
            asked = (
                opened.root,
                [tile_views.viewer((330, 0, 70), (280, 170, 0))],
                core.Rules(threshold),
            )
            visited, took = len(core.survey(*asked)), best_of(9, lambda a=asked: core.survey(*a))
        rows.append(
            [
                f"{4**levels // 3:,}",
                f"{visited:,}",
                f"{1000 * took:.1f} ms",
                f"{1e6 * took / visited:.1f} µs",
            ]
        )
    table(["Tiles in the set", "Visited", "Selection", "For each visited"], rows)


if __name__ == "__main__":
    run_parts(first_picture, flight, selection)
