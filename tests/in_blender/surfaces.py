"""The 3D cursor, navigation and clicked points on a ball and its ground, by real input."""

import sys
from pathlib import Path

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler, Vector

sys.path.insert(0, str(Path(__file__).parent))
from driver import FOLDER, drive, idle, in_viewport, region, start, until, viewport, window, xdotool

TOP, GROUND = Vector((0, 0, 1)), Vector((1.2, -0.8, 0))
_draws = []


def pixel(point):
    return location_3d_to_region_2d(region("WINDOW"), region("WINDOW").data, point)


def redrawn():
    before = len(_draws)
    viewport().tag_redraw()
    yield from until(lambda: len(_draws) > before)


def look(perspective="PERSP"):
    view = region("WINDOW").data
    view.view_perspective, view.view_rotation = perspective, Euler((0.5, 0, 0.3)).to_quaternion()
    view.view_location, view.view_distance = (0.5, 1.5, -2), 10
    yield from redrawn()


def at(point, command):
    x, y = pixel(point) + Vector((region("WINDOW").x, region("WINDOW").y))
    xdotool(f"mousemove {int(x)} {window().height - 1 - int(y)} sleep 0.1 {command}")


def changing(read, point, command, holding=None):
    """With no window manager, a click gets the keys that are down when Blender comes to it."""
    before = read().copy()
    at(point, f"keydown {holding} {command}" if holding else command)
    yield from until(lambda: read() != before, 20)
    if holding:
        xdotool(f"keyup {holding}")
    yield from until(lambda: "VIEW3D_OT_rotate" not in window().modal_operators)
    yield from redrawn()


def cursor_lands(point, command="click 3", holding="shift"):
    cursor = bpy.context.scene.cursor
    cursor.location = (0, 0, 5)
    yield from changing(lambda: cursor.location, point, command, holding)
    assert (cursor.location - point).length < 0.04, cursor.location


def navigation():
    view, space = region("WINDOW").data, viewport().spaces.active
    drag = "mousedown 2 sleep 0.2 mousemove_relative 60 20 sleep 0.2 mouseup 2"
    for command in drag, "click 4":
        yield from look(view.view_perspective)
        before, clip = pixel(TOP), (space.clip_start, space.clip_end)
        yield from changing(lambda: view.view_matrix, TOP, command)
        assert (pixel(TOP) - before).length < 3 and clip == (space.clip_start, space.clip_end)
    if view.is_perspective:  # the wheel has gone a sixth of the way to the surface
        assert abs((view.view_matrix @ TOP).z + view.view_distance) < 0.04
    yield from changing(lambda: view.view_location, TOP, "click 2", "alt")
    assert (view.view_location - TOP).length < 0.04


def frames_the_subject():
    view = region("WINDOW").data
    yield from changing(lambda: view.view_location, TOP, "key KP_Decimal")
    assert (view.view_location - TOP / 2).length < 0.4 and 5 < view.view_distance < 9


def pointing(point, command="click 1"):
    """Wait for each click: with no window manager it lands where the mouse is by then."""
    clicks = window().modal_operators[0]._clicks
    before = len(clicks)
    at(point, command)
    yield from until(lambda: len(clicks) != before, 20)


def by_clicks(obj):
    obj.location.z, obj.rotation_euler.x = 0.3, 0.3
    yield from look()
    tilted = obj.matrix_world.copy()
    corners = [tilted @ Vector(each) for each in ((-1.5, -1, 0), (0.5, -1.5, 0), (1.5, 1, 0))]
    start(bpy.ops.octant.level_splats_by_points)
    yield from pointing(corners[0])
    yield from changing(lambda: region("WINDOW").data.view_matrix, TOP, "click 5")
    xdotool("key Escape")
    yield from until(idle)
    assert obj.matrix_world == tilted

    start(bpy.ops.octant.level_splats_by_points)
    yield from pointing(tilted @ TOP)
    yield from pointing(tilted @ TOP, "key BackSpace")
    for corner in corners:
        yield from pointing(corner)
    yield from until(idle)
    assert obj.matrix_world.col[2].z > 0.9999 and abs(obj.location.z) < 0.01

    yield from redrawn()
    start(bpy.ops.octant.scale_splats_by_points)
    for x in -1.5, 1.5:
        yield from pointing(obj.matrix_world @ Vector((x, -1, 0)))
    yield from until(idle)
    yield from redrawn()
    xdotool("key 6 0 c m Return sleep 0.2 key Return")
    yield from until(lambda: obj.scale.x != 1, 20)
    assert abs(obj.scale.x - 0.2) < 0.003
    xdotool("key ctrl+z")
    yield from until(lambda: bpy.data.objects["place"].scale.x > 0.99, 20)


def steps():
    bpy.types.SpaceView3D.draw_handler_add(lambda: _draws.append(1), (), "WINDOW", "POST_PIXEL")
    preferences, cube = bpy.context.preferences, bpy.data.objects["Cube"]
    preferences.inputs.use_mouse_depth_navigate = preferences.inputs.use_zoom_to_mouse = True
    preferences.view.smooth_view, viewport().spaces.active.overlay.show_overlays = 0, False
    cube.location.z, cube.scale = -1.5, (9, 9, 0.1)  # which Blender alone would find
    with in_viewport():
        bpy.ops.octant.import_splats(filepath=str(FOLDER / "place.ply"), up_axis="Z")
    obj = bpy.data.objects["place"]
    obj.octant.display = "SORTED"
    yield from until(lambda: obj.octant.drawn_sorted)
    yield from look()
    yield from cursor_lands(TOP)
    yield from navigation()
    yield from frames_the_subject()
    yield from look("ORTHO")
    with in_viewport():
        bpy.ops.wm.tool_set_by_id(name="builtin.cursor")
    yield from cursor_lands(GROUND, "click 1", None)
    yield from navigation()

    cube.location, cube.scale = GROUND + Vector((0, 0, 0.4)), (0.4, 0.4, 0.1)
    on_cube = GROUND + Vector((0, 0, 0.5))
    yield from look()
    yield from cursor_lands(on_cube, "click 1", None)
    obj.octant.display = "GEOMETRY"
    viewport().spaces.active.shading.type = "WIREFRAME"  # quads, without EEVEE's shaders
    yield from until(lambda: not (obj.octant.drawn_sorted or obj.octant.drawn_solid))
    yield from cursor_lands(TOP)
    yield from cursor_lands(on_cube)
    yield from frames_the_subject()

    obj.octant.display, cube.hide_viewport = "SORTED", True
    yield from by_clicks(obj)

    keyconfig = bpy.context.window_manager.keyconfigs.addon
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.octant")
    names = [item.idname for keymap in keyconfig.keymaps for item in keymap.keymap_items]
    assert not [name for name in names if name.lower().startswith("octant")]


drive(steps())
