"""A Cycles frame of 1,000 objects with their own subdivided meshes, 10% of them in view."""

import numpy as np
from common import SCRATCH, isolated, octant, peak_megabytes, seconds, table
from PIL import Image

MODES = [
    "No culling",
    "Cycles' camera cull",
    "Octant, keep rules off",
    "Octant, keep rules on",
    "Objects out of view deleted beforehand",
]


def measure(mode):
    import bpy
    from fields import field, primitive

    sphere = primitive(bpy.ops.mesh.primitive_uv_sphere_add, own=True, segments=20, ring_count=12)
    scene, objects = field(1000, 0.1, sphere)
    for obj in objects:
        obj.modifiers.new("Subdivide", "SUBSURF").render_levels = 3
        obj.cycles.use_camera_cull = True
    bpy.ops.mesh.primitive_plane_add(size=400)
    bpy.ops.object.light_add(type="SUN", rotation=(0.8, 0, 1))
    bpy.context.object.data.energy = 3
    scene.world = bpy.data.worlds.new("Sky")
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 16, False
    scene.render.resolution_x, scene.render.resolution_y = 480, 270
    scene.render.filepath = str(SCRATCH / f"render-{mode}.png")

    scene.render.use_simplify = scene.cycles.use_camera_cull = mode == 1
    scene.octant.cull_render, scene.octant.method = mode in (2, 3), "RULES"
    if mode == 2:
        scene.octant.keep_shadows, scene.octant.keep_distance = False, 0
    deleted = []
    if mode == 4:  # what no culling can beat
        scene.octant.margin = 0
        bpy.ops.octant.cull()
        deleted = [obj for obj in objects if not obj.visible_get()]
        bpy.data.batch_remove(deleted)
    time = seconds(lambda: bpy.ops.render.render(write_still=True))
    return time, peak_megabytes(), len(deleted) or octant.stats(scene).objects_culled


def picture(mode):
    return np.asarray(Image.open(SCRATCH / f"render-{mode}.png").convert("RGB")) / 255


if __name__ == "__main__":
    from octant.core.pictures import psnr

    results = [isolated(measure, mode) for mode in range(len(MODES))]
    base_time, base_peak, _ = results[0]
    rows = [
        [
            MODES[mode],
            culled or "",
            f"{time:.1f} s ({base_time / time:.1f}x)",
            f"{peak:,.0f} MiB ({base_peak / peak:.1f}x)",
            f"{psnr(picture(0), picture(mode)):.1f} dB" if mode else "",
        ]
        for mode, (time, peak, culled) in enumerate(results)
    ]
    table(["", "Culled", "Time", "Peak memory", "PSNR"], rows)
