"""Photographs every state of the sidebar and every dialog, on the dark and the light theme.

    OCTANT_PHOTOGRAPHS=folder python tools/run.py test tests/test_program.py -k photograph

OCTANT_STATES can name the groups of states to take, such as "captures dialogs".
"""

import os
import sys
from pathlib import Path

import bpy
from mathutils import Euler

sys.path.insert(0, str(Path(__file__).parent))
from bl_ext.user_default import octant
from bl_ext.user_default.octant.addon.features.culling import bake_watch
from driver import (
    FOLDER,
    drive,
    in_viewport,
    open_panels,
    open_sidebar,
    photograph,
    press,
    redrawn,
    region,
    save_screen,
    until,
    viewport,
    xdotool,
)

ops = bpy.ops.octant


def themes():
    folder = Path(bpy.utils.preset_paths("interface_theme")[0])
    yield "dark"
    menu = "USERPREF_MT_interface_theme_presets"
    bpy.ops.script.execute_preset(filepath=str(folder / "Blender_Light.xml"), menu_idname=menu)
    yield "light"
    bpy.ops.preferences.reset_default_theme()


def state(name, *panels):
    """With no panels named, the sidebar is as a new user finds it."""
    open_panels(*panels, scale=1)
    for theme in themes():
        yield from photograph(f"gallery/{name}-{theme}")


def dialog(name, operator, **options):
    xdotool("mousemove 600 400")
    for theme in themes():
        yield from redrawn()
        with in_viewport():
            operator("INVOKE_DEFAULT", **options)
        yield 1.5
        yield from save_screen(f"gallery/dialog-{name}-{theme}")
        press("Escape")
        yield 1


def hovered(name, from_right, from_top, command="sleep 0.1"):
    """What opens under the mouse, at a place in the sidebar."""
    sidebar = region("UI")
    x, y = sidebar.x + sidebar.width - 20 - from_right, 900 - sidebar.y - sidebar.height + from_top
    for theme in themes():
        yield from redrawn()
        xdotool(f"mousemove {x - 3} {y} sleep 0.3 mousemove {x} {y} {command}")
        yield 3
        yield from save_screen(f"gallery/{name}-{theme}")
        xdotool("key Escape sleep 0.3 mousemove 300 700")
        yield 1.5


def activate(name):
    for obj in bpy.context.view_layer.objects.selected[:]:
        obj.select_set(False)
    obj = bpy.context.view_layer.objects.active = bpy.data.objects[name]
    obj.select_set(True)
    return obj


def look_at(place, distance):
    space = viewport().spaces.active
    space.clip_end, view = 9000, space.region_3d
    view.view_location, view.view_distance = place, distance
    view.view_rotation = Euler((1, 0, 0.7)).to_quaternion()


def open_shot(*kept):
    """The shot, with only these of its tilesets and captures, which are slow to draw."""
    bpy.ops.wm.open_mainfile(filepath=str(FOLDER / "shot.blend"), load_ui=False)
    slow = {"city", "Bush", "Statue", "Arch", "Edited", "Take"} - set(kept)
    bpy.data.batch_remove([bpy.data.objects[name] for name in slow])
    yield from open_sidebar()
    look_at((0, 0, 0), 1500)


def beginnings():
    yield from open_sidebar()
    yield from state("mesh")
    yield from state("culling-settings", "culling")
    yield from state("detail-settings", "detail", "exceptions", "check")
    bpy.context.scene.octant.show_overlay = True
    yield from state("octree-settings", "overlay", "tree")
    bpy.context.scene.octant.show_overlay = False
    bpy.data.batch_remove(bpy.data.objects)
    yield from state("empty")
    scene = bpy.context.scene
    scene.octant.cull_render = scene.octant.reduce_detail = True
    scene.render.engine, scene.render.use_lock_interface = "BLENDER_WORKBENCH", False
    yield from state("notices")


def culling():
    yield from open_shot()
    scene, settings = bpy.context.scene, bpy.context.scene.octant
    activate("Crate")
    yield from state("culling")
    yield from state("statistics", "reasons")
    settings.show_overlay = settings.overlay_counts = True
    settings.overlay_max_depth = 2
    yield from state("overlay", "overlay")
    settings.overlay_colour = "DEPTH"
    yield from state("overlay-levels", "overlay")
    settings.show_overlay = settings.overlay_counts = settings.cull_viewport = False
    ops.trace_frame()
    settings.overlay_contribution = settings.overlay_culled = True
    yield from state("traced", "contribution")
    settings.overlay_contribution = False
    settings.reduce_detail = settings.limit_triangles = True
    bpy.ops.render.render()
    yield from state("rendered", "last_render", "detail")
    settings.limit_triangles, settings.max_distance = False, 150
    ops.verify(frames=1, width=64), ops.measure(frames=2)
    yield from state("checked", "check")
    settings.max_distance = 0
    bpy.data.objects["Crate 3"].asset_mark()
    ops.bake()
    yield from state("baked", "bake")
    scene.camera.data.lens += 5
    yield from until(lambda: bake_watch.last_known_change(scene))
    yield from state("stale", "bake")
    yield from state("stale-closed")


def optimizing():
    bpy.ops.wm.read_homefile(load_ui=False)
    yield from open_sidebar()
    scene, cube = bpy.context.scene, activate("Cube")
    scene.render.engine, scene.render.resolution_percentage, scene.frame_end = "CYCLES", 20, 2
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    cube.modifiers.new("Subdivision", "SUBSURF").render_levels = 9
    ops.optimize(frames=1, width=160)
    yield from state("optimized")
    yield from state("optimized-lists", "optimize_steps", "heaviest_objects")


def instances():
    yield from open_shot()
    pebbles = activate("Pebbles")
    pebbles.modifiers.remove(pebbles.modifiers[-1])
    yield from state("scatter")
    ops.cull_instances()
    yield from state("scatter-culled")
    activate(next(obj.name for obj in bpy.data.objects if "octant_instances" in obj))
    yield from state("instancer")
    bpy.context.scene.octant.cull_viewport = False
    activate("Crate")
    ops.find_duplicates(whole_scene=True)
    yield from state("duplicates", "duplicates")


def captures():
    yield from open_shot("Statue", "Take")
    bpy.context.scene.octant.cull_viewport = False
    statue = activate("Statue")
    statue.octant.display = "SORTED"
    look_at(statue.location, 80)
    yield from state("capture")
    yield from hovered("statistics-popover", 60, 14, "sleep 0.3 click 1")
    yield from state("capture-detail", "splat_detail")
    yield from hovered("tooltip", 80, 428)
    yield from state("capture-geometry", "splat_geometry", "splat_level")
    yield from state("capture-look", "splat_look")
    with in_viewport():
        bpy.ops.wm.tool_set_by_id(name="octant.splats_brush")
        ops.select_splats_by_size("INVOKE_DEFAULT", True)
    yield from state("editing", "splat_edit")
    with in_viewport():
        bpy.ops.wm.tool_set_by_id(name="builtin.select_box")
        ops.select_all_splats(action="DESELECT")
        ops.add_crop("INVOKE_DEFAULT")
    yield from state("crop")
    activate("Statue")
    bpy.context.scene.view_settings.view_transform = "AgX"
    ops.match_viewport(colours="EXACT")
    statue.octant.receive_shadows = True
    yield from state("matched")
    yield from state("matched-light", "splat_light", "splat_detail")
    ops.make_proxy(resolution=32, triangles=200)
    activate("Statue Proxy")
    yield from state("proxy")
    activate("Take")
    yield from state("sequence")
    (FOLDER / "Take").rename(FOLDER / "Gone")
    bpy.context.scene.frame_set(2)
    yield from state("sequence-missing")
    (FOLDER / "Gone").rename(FOLDER / "Take")
    activate("Statue").data.attributes.remove(statue.data.attributes["octant_colour"])
    yield from state("capture-damaged")


def tiles():
    def loaded():
        counts = octant.stats(bpy.context.scene).tiles
        return "VISIBLE" in counts and not {"QUEUED", "LOADING", "DECODING"} & set(counts)

    (FOLDER / "city/1-0-0.glb").rename(FOLDER / "aside")
    yield from open_shot("city", "Bush")
    settings = bpy.context.scene.octant
    settings.cull_viewport = False
    activate("city")
    yield from until(lambda: octant.stats(bpy.context.scene).tile_faults)
    yield from state("tileset-failed")
    (FOLDER / "aside").rename(FOLDER / "city/1-0-0.glb")
    ops.retry_tiles()
    yield from until(loaded)
    settings.show_overlay = True
    yield from state("tileset")
    settings.show_overlay = False
    yield from state("tileset-settings", "tile_detail", "tile_origin", "tile_renders")
    activate("Bush")
    yield from state("tileset-splats")
    activate("city")
    ops.freeze_tiles()
    yield from state("tileset-frozen")


def dialogs():
    yield from open_shot("Statue")
    preferences = bpy.context.preferences
    preferences.view.filebrowser_display_type = "SCREEN"
    activate("Statue")
    dropped = {"filepath": str(FOLDER / "dropped.ply")}
    yield from dialog("dropped", ops.import_splats, **dropped)
    yield from dialog("as-tiles", ops.stream_splats, **dropped)
    yield from dialog("online", ops.import_tileset, from_address=True, service="GOOGLE")
    for name in ("prepare", "make_proxy", "recolour_splats", "add_mesh_crop"):
        yield from dialog(name, getattr(ops, name))
    for name in ("splats", "sequence", "cameras", "tileset"):
        yield from dialog(f"import_{name}", getattr(ops, f"import_{name}"))
    yield from dialog("export_splats", ops.export_splats)
    ops.add_key()
    area = viewport()
    area.type = "PREFERENCES"
    with bpy.context.temp_override(area=area):
        bpy.ops.preferences.addon_expand(module=octant.__name__)
    preferences.active_section, bpy.context.window_manager.addon_search = "ADDONS", "Octant"
    for theme in themes():
        yield 1.5
        yield from save_screen(f"gallery/preferences-{theme}")
    area.type = "VIEW_3D"


def steps():
    (FOLDER / "gallery").mkdir(exist_ok=True)
    wanted = os.environ.get("OCTANT_STATES", "").split()
    for group in (beginnings, optimizing, culling, instances, captures, tiles, dialogs):
        if not wanted or group.__name__ in wanted:
            yield from group()


drive(steps())
