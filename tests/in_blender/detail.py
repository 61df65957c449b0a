"""The triangle budget while the view moves, and a reduced render, in a real window."""

import sys
from pathlib import Path

import bpy
from mathutils import Euler

sys.path.insert(0, str(Path(__file__).parent))
from bl_ext.user_default import octant
from driver import (
    FOLDER,
    changed,
    drive,
    idle,
    open_panels,
    open_sidebar,
    photograph,
    start,
    until,
    viewport,
)


def faces(name):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    return len(bpy.data.objects[name].evaluated_get(depsgraph).data.polygons)


def steps():
    bpy.ops.wm.open_mainfile(filepath=str(FOLDER / "scans.blend"), load_ui=False)
    yield from open_sidebar()
    open_panels("detail")
    bpy.context.preferences.view.render_display_type = "NONE"
    scene, view, full = bpy.context.scene, viewport().spaces.active.region_3d, faces("Scan 000")
    view.view_location, view.view_distance = bpy.data.objects["Scan 000"].location, 5
    view.view_rotation = Euler((1.4, 0, 0)).to_quaternion()
    plain = yield from photograph("full")
    scene.octant.triangle_budget, scene.octant.limit_triangles = 2 * full, True
    yield from until(lambda: faces("Scan 005") < full)
    assert faces("Scan 000") > faces("Scan 005")
    assert changed(plain, (yield from photograph("limited"))) < 2000
    view.view_location = bpy.data.objects["Scan 005"].location
    yield from until(lambda: faces("Scan 005") > faces("Scan 000"))
    bpy.data.objects["Scan 000"].select_set(True)
    yield from until(lambda: faces("Scan 000") == full)

    scene.octant.reduce_detail, scene.cycles.samples = True, 1
    start(bpy.ops.render.render)
    yield from until(idle)
    assert octant.stats(scene).reduced["meshes"] == 6
    yield from photograph("reduced")
    scene.octant.limit_triangles = False
    assert not any(obj.modifiers for obj in scene.objects) and len(bpy.data.meshes) == 7


drive(steps())
