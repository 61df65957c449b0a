"""Verify and Measure in a real window, on a shot that culling spoils."""

import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from bl_ext.user_default import octant
from driver import drive, idle, open_panels, open_sidebar, photograph, start, until


def steps():
    scene = bpy.context.scene
    scene.render.engine, scene.render.resolution_percentage = "CYCLES", 10
    scene.octant.max_distance = 3
    yield from open_sidebar()
    start(bpy.ops.octant.verify, frames=1, width=64)
    yield from until(idle)
    start(bpy.ops.octant.measure, frames=2, render=True)
    yield from until(idle, 120)
    stats = octant.stats(scene)
    assert stats.blamed == ['"Cube"'] and min(*stats.render_seconds, *stats.render_bytes) > 0
    assert not bpy.data.filepath and not bpy.data.objects["Cube"].hide_render
    open_panels("check")
    yield from photograph("checked")


drive(steps())
