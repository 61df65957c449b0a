"""File > Export under culling, and what the window says of a bake."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from bl_ext.user_default.octant.addon.features.culling import bake_watch
from driver import (
    FOLDER,
    drive,
    idle,
    in_viewport,
    open_panels,
    open_sidebar,
    photograph,
    press,
    start,
    until,
    viewport,
    xdotool,
)


def export_through_the_dialog(name):
    shown = [obj.visible_get() for obj in bpy.context.scene.objects]
    with in_viewport():
        bpy.ops.wm.obj_export("INVOKE_DEFAULT", filepath=str(FOLDER / name))
    yield from until(lambda: all(obj.visible_get() for obj in bpy.context.scene.objects))
    xdotool("mousemove 700 500")
    yield 1
    press("Return")
    yield from until((FOLDER / name).exists)
    yield from until(lambda: [obj.visible_get() for obj in bpy.context.scene.objects] == shown)
    assert (FOLDER / name).read_text().count("\no ") == 4 and not all(shown)


def steps():
    scene, preferences = bpy.context.scene, bpy.context.preferences.view
    preferences.filebrowser_display_type, preferences.render_display_type = "SCREEN", "AREA"
    scene.frame_end, scene.render.engine, scene.cycles.samples = 3, "CYCLES", 1
    scene.render.resolution_percentage, scene.cycles.use_denoising = 5, False
    scene.octant.keep_shadows = False
    for k in range(3):
        far = bpy.data.objects.new(f"Far {k}", bpy.data.meshes["Cube"])
        far.location = (60, -60 - 5 * k, 40)
        scene.collection.objects.link(far)
    far.asset_mark()
    yield from open_sidebar()
    open_panels("switches", "bake")

    scene.octant.cull_viewport = True
    yield from export_through_the_dialog("live.obj")
    scene.octant.cull_viewport = False
    bpy.ops.octant.bake()
    yield from export_through_the_dialog("baked.obj")
    yield from photograph("baked")
    assert bake_watch.last_known_change(scene) is None

    bpy.data.objects["Far 0"].location = (0, 2, 0)
    yield from until(lambda: bake_watch.last_known_change(scene))
    yield from photograph("stale")
    area = viewport()
    start(bpy.ops.render.render)
    yield from until(lambda: area.type == "IMAGE_EDITOR")
    yield from until(idle)
    yield from until(lambda: bpy.data.objects["Far 1"].hide_render)
    yield 1
    (FOLDER / "rendered.xwd").write_bytes((FOLDER / "Xvfb_screen0").read_bytes())


drive(steps())
