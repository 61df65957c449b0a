"""Frames of 6.1M splats from a camera standing among them, against Blender 5.3's own splats."""

from functools import partial

import numpy as np
from common import SCRATCH, isolated, octant, peak_megabytes, playbot, run_parts, seconds, table
from judging import as_reference, picture, reference, view_from
from PIL import Image
from solid import Solid
from splat_detail import stored

from octant.core.pictures import psnr
from octant.core.splats.detail.cut import Detail, cut
from octant.core.splats.detail.tree import DetailTree

SPLATS = 6_100_000
VIEWPORT = (1920, 1080)
SIZES = [VIEWPORT, (960, 540)]
RENDER = (640, 360)
SAMPLES = 16
PIXEL_ERRORS = [0, 1, 1.75]


def standing(step=0):
    """In a gap between the copies, in the file's axes, where -Y is up."""
    one = reference.read_ply(playbot()).position
    low, size = one.min(axis=0), np.ptp(one, axis=0)
    turn = 0.7 + 0.02 * step
    back = np.array([-np.sin(turn), -0.25, -np.cos(turn)])
    back /= np.linalg.norm(back)
    right = np.cross([0, -1, 0], back)
    right /= np.linalg.norm(right)
    camera = np.eye(4)
    camera[:3] = np.column_stack([right, np.cross(back, right), back, low + size * (1, 0, 1)])
    return camera


def scene_with(importer, size):
    import bpy
    from mathutils import Matrix

    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.camera.matrix_world = Matrix(standing())
    scene.camera.data.lens, scene.camera.data.clip_start = 36, 0.01
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
    if importer == "Blender":
        bpy.ops.wm.ply_import(filepath=playbot(SPLATS))
    else:
        bpy.ops.octant.import_splats(filepath=playbot(SPLATS), up_axis="Z")
    return scene


def solid_frames(importer, cameras):
    """For each size, the median seconds to evaluate and to draw."""
    import bpy
    from mathutils import Matrix

    solid, results = Solid(scene_with(importer, VIEWPORT)), []
    for size in SIZES:
        solid.resize(size)
        times = []
        for camera in cameras:
            solid.scene.camera.matrix_world = Matrix(camera)
            times.append(
                (seconds(bpy.context.view_layer.update), seconds(partial(solid.draw, camera)))
            )
        results.append(np.median(times[1:], axis=0).tolist())
    return results, solid.name


def viewport():
    cameras = [standing(step).tolist() for step in range(4)]
    (peer, _), (ours, renderer) = (
        isolated(solid_frames, each, cameras) for each in ("Blender", "Octant")
    )
    capture, camera, rows = stored(playbot(SPLATS)), standing(), []
    tree = DetailTree.of(capture.attributes)
    full = picture(as_reference(capture, slice(len(tree), None)), camera, 360)
    for size, theirs, (evaluation, drawing) in zip(SIZES, peer, ours, strict=True):
        chosen = cut(tree, view_from(camera, size), np.eye(4), Detail(budget=500_000))
        decibels = psnr(full, picture(as_reference(capture, chosen), camera, 360))
        times = f"{sum(theirs):.2f} s", f"{evaluation:.2f} + {drawing:.2f} s"
        rows.append(
            [
                "{}x{}".format(*size),
                *times,
                f"{sum(theirs) / (evaluation + drawing):.1f}x",
                f"{decibels:.1f} dB",
            ]
        )
    table([renderer, "Blender", "Octant, evaluation + drawing", "Faster", "Detail PSNR"], rows)


def cycles_frame(importer, pixel_error):
    """From a saved file, as a farm renders. Gives the time, the peak, and files of two seeds."""
    import bpy

    bpy.ops.wm.open_mainfile(filepath=str(SCRATCH / f"{importer}.blend"))
    octant.register()
    bpy.context.object.octant.pixel_error = pixel_error
    scene, times, paths = bpy.context.scene, [], []
    for scene.cycles.seed in (0, 1):
        paths.append(str(SCRATCH / f"cycles-{importer}-{pixel_error}-{scene.cycles.seed}.png"))
        scene.render.filepath = paths[-1]
        times.append(seconds(lambda: bpy.ops.render.render(write_still=True)))
    return min(times), peak_megabytes(), paths


def converged_psnr(paths, expected):
    """Noise differs between seeds and cancels in this product; a true difference stays."""
    first, second = (
        (np.asarray(Image.open(a).convert("RGB"), float) - Image.open(b).convert("RGB")) / 255
        for a, b in zip(paths, expected, strict=True)
    )
    return -10 * np.log10(max(np.mean(first * second), 1e-10))


def save_for_cycles(importer):
    import bpy

    scene = scene_with(importer, RENDER)
    scene.render.engine, scene.cycles.samples = "CYCLES", SAMPLES
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.cycles.transparent_max_bounces = 256
    bpy.ops.wm.save_as_mainfile(filepath=str(SCRATCH / f"{importer}.blend"), compress=False)


def cycles():
    for importer in ("Blender", "Octant"):
        isolated(save_for_cycles, importer)
    peer_time, peer_peak, _ = isolated(cycles_frame, "Blender", 0)
    runs = {f"Octant, pixel error {e}": isolated(cycles_frame, "Octant", e) for e in PIXEL_ERRORS}
    full, rows = runs["Octant, pixel error 0"][2], []
    for name, (time, peak, paths) in runs.items():
        decibels = "" if paths == full else f"{converged_psnr(paths, full):.1f} dB"
        rows.append([name, f"{time / peer_time:.0%}", f"{peak / peer_peak:.0%}", decibels])
    title = "Cycles, {}x{}, {} samples".format(*RENDER, SAMPLES)
    table([title, "Of Blender's time", "Of its peak memory", "Against full detail"], rows)


if __name__ == "__main__":
    run_parts(viewport, cycles)
