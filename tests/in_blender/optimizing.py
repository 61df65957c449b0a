"""Optimize Shot in a real window: Esc, the result, undo and removal."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from bl_ext.user_default import octant
from driver import FOLDER, drive, idle, in_viewport, open_sidebar, photograph, press, start, until


def steps():
    bpy.ops.wm.open_mainfile(filepath=str(FOLDER / "heavy.blend"), load_ui=False)
    yield from open_sidebar()
    with in_viewport():
        bpy.ops.ed.undo_push()
    start(bpy.ops.octant.optimize)
    press("Escape")
    yield from until(idle)
    assert not octant.shot_report(bpy.context.scene)

    start(bpy.ops.octant.optimize, True)
    yield from photograph("optimizing")
    yield from until(idle, 300)
    report = octant.shot_report(bpy.context.scene)
    assert report["outcome"] == "optimized" and report["verification"]["passed"], report
    assert not bpy.data.images and bpy.context.scene.render.use_lock_interface
    yield from photograph("optimized")
    for step, is_on in ((bpy.ops.ed.undo, False), (bpy.ops.ed.redo, True)):
        with in_viewport():
            step()
        yield
        scene = bpy.context.scene
        assert (scene.octant.cull_render or scene.octant.reduce_detail) == is_on
        assert bool(octant.shot_report(scene)) == is_on
    start(bpy.ops.octant.remove_optimizations)
    yield from until(idle)
    assert not scene.render.use_lock_interface and not octant.shot_report(scene)


drive(steps())
