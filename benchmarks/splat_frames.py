"""Frames of 6.1M splats from a camera standing among them, against Blender 5.3's own splats."""

import numpy as np
from common import SCRATCH, isolated, octant, peak_megabytes, playbot, run_parts, seconds, table
from judging import as_reference, picture, reference, view_from
from PIL import Image
from splat_detail import stored

from octant.core.pictures import psnr
from octant.core.splats.detail.cut import Detail, cut
from octant.core.splats.detail.tree import DetailTree

SPLATS = 6_100_000
VIEWPORT = (1920, 1080)
RENDER = (640, 360)
SAMPLES = 128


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


def solid_frames(importer, steps=4):
    """Median seconds to evaluate and to draw, and the last picture's file."""
    import bpy
    import gpu
    from mathutils import Matrix

    gpu.init()
    scene = scene_with(importer, VIEWPORT)
    area = next(a for a in bpy.data.screens["Layout"].areas if a.type == "VIEW_3D")
    space, target = area.spaces.active, gpu.types.GPUOffScreen(*VIEWPORT)
    space.overlay.show_overlays = False
    space.shading.background_type, space.shading.background_color = "VIEWPORT", (0, 0, 0)
    window = scene.camera.calc_matrix_camera(
        bpy.context.evaluated_depsgraph_get(), x=VIEWPORT[0], y=VIEWPORT[1]
    )

    def draw():
        view = scene.camera.matrix_world.inverted()
        layer = bpy.context.view_layer
        target.draw_view3d(
            scene, layer, space, area.regions[-1], view, window, do_color_management=True
        )
        with target.bind():
            gpu.state.active_framebuffer_get().read_color(0, 0, 1, 1, 4, 0, "UBYTE")

    times = []
    for step in range(steps, -1, -1):
        scene.camera.matrix_world = Matrix(standing(step))
        times.append((seconds(bpy.context.view_layer.update), seconds(draw)))
    pixels = np.array(target.texture_color.read(), np.uint8).reshape(*VIEWPORT[::-1], 4)
    Image.fromarray(pixels[::-1, :, :3]).save(path := SCRATCH / f"solid-{importer}.png")
    return [*np.median(times[1:], axis=0), str(path), gpu.platform.renderer_get()]


def viewport():
    peer, ours = isolated(solid_frames, "Blender"), isolated(solid_frames, "Octant")
    capture, camera = stored(playbot(SPLATS)), standing()
    tree = DetailTree.of(capture.attributes)
    chosen = cut(tree, view_from(camera, VIEWPORT), np.eye(4), Detail(budget=500_000))
    full, coarse = (
        picture(as_reference(capture, r), camera) for r in (slice(len(tree), None), chosen)
    )
    rows = [
        [
            name,
            f"{evaluation:.2f} s",
            f"{drawing:.2f} s",
            f"{sum(peer[:2]) / (evaluation + drawing):.1f}x",
        ]
        for name, (evaluation, drawing, *_) in (("Blender", peer), ("Octant", ours))
    ]
    table([f"1080p Solid frame on {ours[3]}", "Evaluation", "Drawing", "Faster"], rows)
    print(f"The cut has {len(chosen):,} splats and a detail PSNR of {psnr(full, coarse):.1f} dB.\n")


def cycles_frame(importer, pixel_error=None):
    """From a saved file, as a farm renders."""
    import bpy

    bpy.ops.wm.open_mainfile(filepath=str(SCRATCH / f"{importer}.blend"))
    if pixel_error is not None:
        octant.register()
        bpy.context.object.octant.pixel_error = pixel_error
    bpy.context.scene.render.filepath = path = str(SCRATCH / f"cycles-{importer}-{pixel_error}.png")
    return seconds(lambda: bpy.ops.render.render(write_still=True)), peak_megabytes(), path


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
    runs = {
        "Blender": isolated(cycles_frame, "Blender"),
        "Octant, full detail": isolated(cycles_frame, "Octant", 0),
        "Octant": isolated(cycles_frame, "Octant"),
    }
    pictures = {
        name: np.asarray(Image.open(run[2]).convert("RGB")) / 255 for name, run in runs.items()
    }
    rows = [
        [
            name,
            f"{time:.0f} s",
            f"{peak:,.0f} MiB",
            f"{psnr(pictures[name], pictures['Octant, full detail']):.1f} dB",
        ]
        for name, (time, peak, _) in runs.items()
    ]
    title = "Cycles, {}x{}, {} samples".format(*RENDER, SAMPLES)
    table([title, "Time", "Peak memory", "Against full detail"], rows)


if __name__ == "__main__":
    run_parts(viewport, cycles)
