"""Renders, a cancelled render, a bake, Verify and Measure, in a real window."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import city
from bl_ext.user_default import octant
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
)


def untouched():
    return not any(obj.hide_render or obj.keys() for obj in bpy.data.objects if obj.name != "Knot")


def steps():
    scene = city.build()
    bpy.context.preferences.view.render_display_type = "NONE"
    scene.render.resolution_percentage, scene.render.filepath = 8, str(FOLDER / "frame")
    scene.render.use_motion_blur, scene.cycles.use_denoising = True, False
    scene.octant.cull_render = scene.octant.cull_viewport = True
    yield from open_sidebar()

    scene.frame_step = 40
    for scene.render.use_persistent_data in (False, True):
        start(bpy.ops.render.render, animation=True)
        yield from until(idle)
        assert octant.stats(scene).render.objects_culled > 1000 and untouched()
    assert len(list(FOLDER.glob("frame*.png"))) == 7

    scene.frame_step = 1
    start(bpy.ops.render.render, animation=True)
    yield from until((FOLDER / "frame0002.png").exists)
    assert not untouched()
    press("Escape")
    yield from until(idle)
    assert untouched() and not (FOLDER / "frame0250.png").exists()

    start(bpy.ops.octant.bake, frame_end=5000)
    yield from photograph("baking")
    press("Escape")
    yield from until(idle)
    assert untouched() and scene.frame_current == 1

    scene.frame_end = 20
    for operator, options in (
        ("measure", {"frames": 4}),
        ("bake", {}),
        ("verify", {"frames": 1, "width": 96}),
    ):
        start(getattr(bpy.ops.octant, operator), **options)
        yield from until(idle)
    stats = octant.stats(scene)
    assert stats.verified_db > 30 and min(stats.playback_ms) > 0
    scene.camera.data.lens, scene.render.use_lock_interface = 20, False
    open_panels("check", "bake", "last_render", "culling")
    yield from photograph("checked")
    open_panels("reasons", "tree", "exceptions")
    yield from photograph("reasons")
    with in_viewport():
        bpy.ops.octant.show_difference()
    assert bpy.context.window_manager.windows[-1].screen.areas[0].spaces.active.image.size[0] == 288
    yield from photograph("difference")


drive(steps())
