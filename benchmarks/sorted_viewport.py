"""An orbit of 6.1M splats at 1080p: the sorted viewport against Blender 5.3's own splats.

It needs no window, and runs on the graphics card if there is one.
"""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
from common import SCRATCH, isolated, playbot, seconds, table
from judging import as_reference, reference, view_from
from solid import Solid
from splat_detail import stored
from splat_frames import SPLATS, VIEWPORT, scene_with

from octant.core.pictures import psnr
from octant.core.view import Projection

STAGES = ["Packing only", "Plus culling, as at rest"]
SECONDS = 5  # of frames for each row, and three frames at least


def frame_time(draw, cameras):
    """The last frame drawn is from the first camera."""
    draw(cameras[-1])
    times = []
    while len(times) < 2 or (sum(times) < SECONDS and len(times) < len(cameras) - 1):
        times.append(seconds(partial(draw, cameras[len(times) + 1])))
    return float(np.median([*times, seconds(partial(draw, cameras[0]))]))


def blenders(cameras):
    solid = Solid(scene_with("Blender", VIEWPORT))
    solid.resize(VIEWPORT)
    time = frame_time(solid.draw, np.array(cameras))
    pixels = np.array(solid.target.texture_color.read(), np.uint8).reshape(*VIEWPORT[::-1], 4)
    np.save(SCRATCH / "Blender.npy", pixels[::-1, :, :3] / 255)
    return time, solid.name


def ours(cameras):
    """Each frame does what the draw handler does, after Blender has drawn the rest of the scene."""
    import bpy
    from gpu_memory import bytes_in, of_ellipses

    from octant.addon.features.splats.sorted import (
        params,
        renderer,
        scene_depth,
        self_test,
        textures,
    )

    solid, results = Solid(scene_with("Octant", VIEWPORT)), []
    obj = bpy.context.object
    obj.octant.drawn_sorted = True
    obj.update_tag()
    solid.resize(VIEWPORT)
    sorted_view = renderer.Renderer(self_test.checked_device())
    for stage in STAGES:
        placed = params.Placed.of(obj)
        placed = replace(placed, detail=replace(placed.detail, pixel_error=0, budget=0))

        def over_the_scene(camera, placed=placed, stage=stage):
            view = view_from(camera, VIEWPORT)
            view = replace(view, projection=Projection.PANORAMIC) if stage == STAGES[0] else view
            sorted_view.render(
                [placed], view, np.array(solid.window), scene_depth.bound_depth(VIEWPORT)
            )
            sorted_view.composite((0, 0, 0))

        time = frame_time(
            lambda c, then=over_the_scene: solid.draw(c, partial(then, c)), np.array(cameras)
        )
        pixels = textures.read(sorted_view.picture, 4).reshape(*VIEWPORT[::-1], 4)
        np.save(SCRATCH / f"{stage}.npy", pixels[::-1, :, :3].clip(0, 1))
        results.append((time, sum(sorted_view.ellipses.counts)))
    buffers = of_ellipses(sorted_view.ellipses)
    return (
        results,
        bytes_in(*placed.splats.textures.values()),
        placed.splats.rows,
        buffers,
    )


if __name__ == "__main__":
    full = as_reference(stored(playbot(SPLATS), lod=False), slice(None))
    orbit = SimpleNamespace(position=full.position[::100])
    cameras = [
        reference.orbit_camera(orbit, 1.2, 0.6 + step * 0.02).tolist() for step in range(315)
    ]
    expected = reference.render(full, np.array(cameras[0]), VIEWPORT[0], VIEWPORT)
    del full
    peer, name = isolated(blenders, cameras)
    stages, size, stored_rows, buffers = isolated(ours, cameras)
    rows = [
        [
            label,
            f"{count:,}",
            f"{1 / time:.2f}",
            f"{peer / time:.1f}x",
            f"{psnr(np.load(SCRATCH / f'{label}.npy'), expected):.1f} dB",
        ]
        for label, (time, count) in zip(
            ["Blender", *STAGES], [(peer, SPLATS), *stages], strict=True
        )
    ]
    table([name, "Splats drawn", "Frames a second", "Faster", "PSNR"], rows)
    table(
        ["Stored splats", "GPU memory for each", "Sort buffers"],
        [[f"{stored_rows:,}", f"{size / stored_rows:.1f} bytes", f"{buffers / 2**20:.0f} MiB"]],
    )
