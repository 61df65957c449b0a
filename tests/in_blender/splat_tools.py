"""The toolbar's splat tools and their keys, with a real mouse."""

import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler

sys.path.insert(0, str(Path(__file__).parent))
from bl_ext.user_default.octant.addon.features.splats import statistics
from bl_ext.user_default.octant.addon.features.splats.editing.target import Target
from bl_ext.user_default.octant.addon.features.splats.sorted.status import Status
from bl_ext.user_default.octant.addon.geometry.splats import storage, tables
from driver import (
    FOLDER,
    changed,
    drive,
    idle,
    in_viewport,
    open_panels,
    open_sidebar,
    photograph,
    press,
    region,
    until,
    viewport,
    xdotool,
)


def capture():
    return storage.splat_objects()[0]


def selected():
    return int(tables.selection(capture()).sum())


def move(x, y):
    view = region("WINDOW")
    xdotool(f"mousemove {view.x + view.width // 2 + x} {1000 - view.y - view.height // 2 - y}")
    yield 0.15


def stroke(tool, *points, key=None, photo=True):
    before = selected()
    with in_viewport():
        bpy.ops.wm.tool_set_by_id(name=f"octant.splats_{tool}")
    yield from move(*points[0])
    xdotool(f"keydown {key} mousedown 1" if key else "mousedown 1")
    for point in points[1:]:
        yield from move(*point)
    yield from until(lambda: not idle())
    if photo:
        yield from photograph(tool)
    xdotool(f"mouseup 1 keyup {key}" if key else "mouseup 1")
    yield from until(lambda: idle() and selected() != before)


def other_keymap():
    """Here X toggles snapping and A frames everything, and Backspace would delete the object."""
    view, deleted = viewport().spaces.active.region_3d, storage.info(capture()).deleted
    bpy.context.preferences.view.smooth_view = 0
    bpy.ops.preferences.keyconfig_activate(
        filepath=bpy.utils.preset_find("Industry_Compatible", "keyconfig")
    )
    yield
    count, distance = selected(), view.view_distance
    press("x a")
    yield from until(lambda: view.view_distance != distance)
    assert bpy.context.scene.tool_settings.use_snap and selected() == count
    press("f")
    places = Target(capture()).places(tables.selection(capture()))
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    yield from until(lambda: np.allclose(view.view_location, middle, atol=1e-3))
    press("BackSpace")
    yield from until(lambda: storage.info(capture()).deleted == deleted + count and idle())


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    with in_viewport():
        bpy.ops.octant.import_splats("EXEC_DEFAULT", True, filepath=str(FOLDER / "capture.ply"))
    view = viewport().spaces.active.region_3d
    view.view_rotation, view.view_distance = Euler((1.3, 0, 0.4)).to_quaternion(), 6
    open_panels("splat_edit")
    yield from open_sidebar()
    yield from until(lambda: capture().octant.drawn_sorted)
    plain = yield from photograph("plain")

    yield from stroke("box", (-150, 150), (-100, 100), (-40, 20))
    boxed = selected()
    assert changed((yield from photograph("tinted")), plain) > 2000
    yield from stroke("lasso", (20, 0), (140, 0), (140, 120), (60, 80), key="shift")
    assert (both := selected()) > boxed
    yield from stroke("brush", (-140, 60), (0, 70), (140, 40), key="ctrl")
    assert selected() < both
    yield from stroke("sphere", (0, -20), (30, -20), (70, -20))

    count, low = selected(), statistics.sample_positions(capture()).min(axis=1)
    press("g")
    yield from until(lambda: not idle())
    press("x minus 3")
    yield from until(lambda: any(each[0, 3] == -3 for each in Status.get().dragged.values()))
    dragged = yield from photograph("dragged")
    press("Return")
    yield from until(idle)
    assert statistics.sample_positions(capture()).min(axis=1)[0] < low[0] - 1
    assert changed((yield from photograph("moved"))[60:-160, 300:], dragged[60:-160, 300:]) < 2000
    press("r")
    yield from until(lambda: not idle())
    yield from move(-100, 200)
    revision = storage.info(capture()).revision
    press("Escape")
    yield from until(idle)
    assert storage.info(capture()).revision == revision and not Status.get().dragged
    press("x")
    yield from until(lambda: storage.info(capture()).deleted == count and idle())
    yield from photograph("deleted")
    press("ctrl+z ctrl+z")
    yield from until(lambda: not storage.info(capture()).revision)
    np.testing.assert_array_equal(statistics.sample_positions(capture()).min(axis=1), low)

    total = storage.info(capture()).count
    press("shift+d")
    yield from until(lambda: storage.info(capture()).count == total + count and not idle())
    yield from move(-100, 100)
    xdotool("click 1")
    yield from until(lambda: idle() and storage.info(capture()).revision != revision)

    yield from other_keymap()
    open_panels("splat_crop", "splat_look")
    with in_viewport():
        bpy.ops.octant.add_crop("INVOKE_DEFAULT", True)
    assert bpy.context.view_layer.objects.active.parent == capture()
    yield from photograph("crop")
    assert not Status.get().failure

    with in_viewport():
        bpy.ops.wm.tool_set_by_id(name="octant.splats_box")
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.octant")
    tools = bpy.context.window_manager.windows[0].workspace.tools
    assert tools.from_space_view3d_mode("OBJECT").idname == "builtin.select_box"


drive(steps())
