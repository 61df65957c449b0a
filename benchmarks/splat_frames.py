"""Frames of 6.1M splats from a camera standing among them, against Blender 5.3's own splats."""

from functools import partial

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
SIZES = [VIEWPORT, (960, 540)]
RENDER = (640, 360)
SAMPLES = 16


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


class Solid:
    """Solid mode as it draws while the view moves: once, with no anti-aliasing."""

    def __init__(self, importer):
        import bpy
        import gpu

        gpu.init()
        self.scene, self.size = scene_with(importer, VIEWPORT), None
        bpy.context.preferences.system.viewport_aa = "OFF"
        self.area = next(a for a in bpy.data.screens["Layout"].areas if a.type == "VIEW_3D")
        space = self.area.spaces.active
        space.overlay.show_overlays, space.shading.light = False, "FLAT"
        space.shading.background_type, space.shading.background_color = "VIEWPORT", (0, 0, 0)
        self.name = f"{gpu.platform.renderer_get()}, {gpu.platform.backend_type_get().title()}"

    def resize(self, size):
        import bpy
        import gpu

        self.size, self.target = size, gpu.types.GPUOffScreen(*size)
        self.scene.render.resolution_x, self.scene.render.resolution_y = size
        depsgraph = bpy.context.evaluated_depsgraph_get()
        self.window = self.scene.camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1])

    def draw(self, camera, then=lambda: None):
        import bpy
        import gpu
        from mathutils import Matrix

        where = self.scene, bpy.context.view_layer, self.area.spaces.active, self.area.regions[-1]
        self.target.draw_view3d(
            *where, Matrix(camera).inverted(), self.window, do_color_management=True
        )
        with self.target.bind():
            then()
            gpu.state.active_framebuffer_get().read_color(0, 0, 1, 1, 4, 0, "UBYTE")  # waits


def solid_frames(importer, cameras):
    """For each size, the median seconds to evaluate and to draw."""
    import bpy
    from mathutils import Matrix

    solid, results = Solid(importer), []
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
