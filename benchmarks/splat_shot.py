"""Final renders after Match Viewport: how right they are, and their cost against Blender 5.3's."""

import itertools

import numpy as np
from common import (
    SAMPLES,
    SCRATCH,
    isolated,
    octant,
    peak_megabytes,
    playbot,
    run_parts,
    seconds,
    table,
)
from judging import reference
from PIL import Image
from splat_frames import SPLATS, standing

VIEWS = [(2.5, 0.6), (1.6, 2.4), (3.2, 4.5)]  # distances and turns of the orbit camera
PEER_SAMPLES = 16
SIZES = [(640, 360), (1920, 1080)]


def expected(path, camera, size):
    name = SCRATCH / f"reference-{abs(hash((*np.ravel(camera), *size)))}.npy"
    if not name.exists():
        np.save(name, reference.render(reference.read_ply(path), np.array(camera), size[0], size))
    return np.load(name)


def set_up(path, camera, size, engine="CYCLES", samples=PEER_SAMPLES, ours=True):
    import bpy
    import matched_shots

    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    scene = bpy.context.scene
    if ours:
        matched_shots.shot(path, camera, size, engine, samples)
        return scene
    matched_shots.aim(camera)
    bpy.ops.wm.ply_import(filepath=path)
    matched_shots.scenes.set_up_render(scene, engine, size, samples)
    scene.cycles.transparent_max_bounces = 256
    return scene


def rendered(name):
    import bpy

    bpy.context.scene.render.filepath = path = str(SCRATCH / f"{name}.png")
    return seconds(lambda: bpy.ops.render.render(write_still=True)), path


def decibels(picture, path, camera, size):
    seen = np.asarray(Image.open(picture).convert("RGB")) / 255
    return reference.psnr(seen, expected(path, camera, size))


def orbit(path, cameras, size, engine):
    import bpy  # noqa: F401 (it provides mathutils)
    from mathutils import Matrix
    from scenes import EEVEE

    scene = set_up(path, cameras[0], size, samples=8)
    scene.render.engine = {"CYCLES": "CYCLES", "EEVEE": EEVEE}[engine]
    pictures = []
    for number, camera in enumerate(cameras):
        scene.camera.matrix_world = Matrix(camera)
        pictures.append(rendered(f"shot-{size[0]}-{engine}-{number}")[1])
    return pictures


def pictures():
    rows = []
    for name, path, side in (
        ("PLAYBOT", playbot(), 320),
        ("yashica", str(SAMPLES / "splats/brush-yashica-t4.ply"), 160),
    ):
        splats, size = reference.read_ply(path), (side, side)
        cameras = [reference.orbit_camera(splats, *view).tolist() for view in VIEWS]
        rows.append([f"{name}, {side} px"])
        for engine in ("CYCLES", "EEVEE"):
            pairs = zip(isolated(orbit, path, cameras, size, engine), cameras, strict=True)
            found = (decibels(picture, path, camera, size) for picture, camera in pairs)
            rows[-1].append(", ".join(f"{each:.1f}" for each in found) + " dB")
    table(["Three views, 8 samples", "Cycles", "EEVEE"], rows)


def save(path, camera, size, ours):
    import bpy

    set_up(path, camera, size, ours=ours).cycles.use_denoising = False
    bpy.ops.wm.save_as_mainfile(filepath=str(SCRATCH / f"shot-{ours}.blend"), compress=False)


def frame(ours, size, samples):
    """From a saved file and with no add-on, as a farm renders."""
    import bpy

    bpy.ops.wm.open_mainfile(filepath=str(SCRATCH / f"shot-{ours}.blend"))
    scene = bpy.context.scene
    (scene.render.resolution_x, scene.render.resolution_y), scene.cycles.samples = size, samples
    return *rendered(f"frame-{ours}-{size[0]}-{samples}"), peak_megabytes()


def frames():
    rows = []
    for count in (None, SPLATS):
        path = playbot(count)
        camera = standing() if count else reference.orbit_camera(reference.read_ply(path))
        for ours in (False, True):
            isolated(save, path, camera.tolist(), SIZES[0], ours)
        runs = [(False, PEER_SAMPLES), (True, 1), (True, PEER_SAMPLES)]
        for size, (ours, samples) in itertools.product(SIZES, runs):
            time, picture, peak = isolated(frame, ours, size, samples)
            quality = f"{decibels(picture, path, camera, size):.1f} dB" if size == SIZES[0] else ""
            sides = f"{count or 500_000:,}", "{}x{}".format(*size), ("Blender", "Octant")[ours]
            rows.append([*sides, samples, f"{time:.1f} s", f"{peak:,.0f} MiB", quality])
    table(["Splats", "Cycles", "Drawn by", "Samples", "Time", "Peak memory", "PSNR"], rows)


if __name__ == "__main__":
    run_parts(pictures, frames)
