"""The sidebar, the overlay and a dropped file, in a real window."""

import sys
from pathlib import Path

import bpy
from mathutils import Euler

sys.path.insert(0, str(Path(__file__).parent))
import city
from arrangement import first_screen
from bl_ext.user_default import octant
from bl_ext.user_default.octant.addon.features.culling import cullers
from driver import (
    FOLDER,
    changed,
    drive,
    in_viewport,
    open_panels,
    open_sidebar,
    photograph,
    press,
    redrawn,
    until,
    viewport,
)


def steps():
    scene = city.build()
    settings = scene.octant
    yield
    space = viewport().spaces.active
    space.clip_end, view = 5000, space.region_3d
    view.view_location, view.view_distance = (0, 0, 0), 1100
    view.view_rotation = Euler((0.9, 0, 0.7)).to_quaternion()
    yield from open_sidebar()
    bpy.context.view_layer.objects.active = bpy.data.objects["Tower 0-0"]
    bpy.data.objects["Tower 0-0"].modifiers.new("Scatters Nothing", "NODES")
    assert (yield from first_screen("import")) == ["optimize", "unmatched", "switches", "import"]
    bpy.data.objects["Tower 0-0"].modifiers.clear()
    settings.show_overlay = True
    assert cullers.of(bpy.context.view_layer)  # one click shows an octree, with no culling
    settings.show_overlay = False
    assert not cullers.of(bpy.context.view_layer)

    open_panels("reasons", "culling")
    settings.cull_viewport = True
    plain = yield from photograph("culled")
    settings.show_overlay = True
    by_state = yield from photograph("overlay-state")
    assert changed(plain, by_state) > 5000
    assert ((by_state[..., 1] > 0.8) & (by_state[..., 0] < 0.45)).sum() > 200  # green: inside
    settings.overlay_colour, settings.overlay_counts, settings.overlay_max_depth = "DEPTH", True, 2
    assert changed(by_state, (yield from photograph("overlay-depth"))) > 5000
    space.overlay.show_overlays = False
    without = yield from photograph("overlays-off")
    settings.show_overlay = False
    assert changed(without, (yield from photograph("overlays-off"))) == 0
    space.overlay.show_overlays = True

    open_panels("contribution")
    with in_viewport():
        bpy.ops.octant.trace_frame()
    plain = yield from photograph("traced")
    settings.overlay_contribution = settings.overlay_culled = True
    assert changed(plain, (yield from photograph("routes"))) > 5000
    settings.overlay_contribution, settings.cull_covered = False, True
    assert "COVERED" in octant.stats(scene).reasons
    space.shading.show_xray = True
    yield from until(lambda: "COVERED" not in octant.stats(scene).reasons)
    space.shading.show_xray = settings.cull_covered = False

    from_camera = octant.stats(scene).objects_culled
    settings.follow = "VIEWPORT"
    assert octant.stats(scene).objects_culled < from_camera / 2
    view.view_distance, view.view_location = 20, (200, 200, 0)
    yield from until(lambda: octant.stats(scene).objects_culled > from_camera)
    settings.follow = "CAMERA"
    space.shading.type = "RENDERED"
    yield from until(lambda: "SHADOW" in octant.stats(scene).reasons)
    space.shading.type = "SOLID"

    with in_viewport():
        bpy.ops.octant.import_splats("INVOKE_DEFAULT", filepath=str(FOLDER / "dropped.ply"))
    yield from redrawn()
    press("Return")
    yield from until(lambda: "dropped" in bpy.data.objects)
    view.view_distance, view.view_location = 8, (0, 0, 0)
    scene.camera.data.type, scene.view_settings.view_transform = "PANO", "AgX"
    bpy.data.objects["dropped"].octant.output = "NATIVE"
    with in_viewport():
        bpy.ops.octant.add_crop("INVOKE_DEFAULT")
    assert (yield from first_screen("statistics")) == ["capture", "optimize"]
    bpy.ops.octant.remove_crop()

    scene.camera.data.type, settings.cull_viewport = "PERSP", False
    view.view_distance, settings.show_overlay, settings.overlay_max_depth = 1100, True, 4
    bpy.data.objects["Tower 0-0"].hide_set(True)
    open_panels("duplicates", "scatter", "statistics")
    bpy.ops.octant.find_duplicates(whole_scene=True)
    objects = yield from photograph("duplicates")
    bpy.ops.octant.instance_duplicates(whole_scene=True)
    assert changed(objects, (yield from photograph("instanced"))) > 20_000
    assert octant.stats(scene).instances_culled > 500
    settings.show_overlay = False
    assert (yield from first_screen("statistics")) == ["scatter", "optimize"]


drive(steps())
