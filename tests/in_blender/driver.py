"""Runs inside the Blender program: steps a generator on a timer, so the window draws in between."""

import itertools
import os
import struct
import sys
import traceback
from pathlib import Path

import bpy
import numpy as np

FOLDER = Path(sys.argv[sys.argv.index("--") + 1])
_generations = itertools.count()
_draws = [0]
_shipped = {}


def drive(steps):
    def tick():
        try:
            return next(steps) or 0.3
        except StopIteration:
            print("ALL STEPS PASSED", flush=True)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    def count_draw():
        _draws[0] += 1

    bpy.context.preferences.system.viewport_aa = "OFF"  # or a picture keeps changing
    bpy.types.SpaceView3D.draw_handler_add(count_draw, (), "WINDOW", "POST_PIXEL")
    bpy.app.timers.register(tick, first_interval=1, persistent=True)


def until(condition, seconds=60):
    for _ in range(seconds * 10):
        if condition():
            return
        yield 0.1
    raise TimeoutError


def window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind):
    return next(each for each in viewport().regions if each.type == kind)


def in_viewport():
    return bpy.context.temp_override(window=window(), area=viewport(), region=region("WINDOW"))


def idle():
    ours = [each for each in window().modal_operators if each.bl_idname.startswith("OCTANT")]
    return not (bpy.app.is_job_running("RENDER") or ours)


def start(operator, *undo, **options):
    with in_viewport():
        assert operator("INVOKE_DEFAULT", *undo, **options) == {"RUNNING_MODAL"}


def xdotool(command):
    """Real input, sent by the shell that started Blender."""
    with (FOLDER / "input").open("a") as commands:
        print(command, file=commands)


def press(key):
    xdotool(f"key {key}")


def open_sidebar():
    yield  # a file that was just loaded has no laid-out screen yet
    xdotool("mousemove 500 500")
    viewport().spaces.active.show_region_ui = True
    yield from until(lambda: region("UI").active_panel_category not in {"", "UNSUPPORTED"})
    region("UI").active_panel_category = "Octant"
    yield


def open_panels(*names, scale=0.85):
    """Open only these and those around them; with no names, those that a new user finds open.

    Blender remembers a panel's state by its name, so each gets a new one.
    """
    from bl_ext.user_default.octant.panels import CLASSES

    if not _shipped:
        for panel in CLASSES:
            options, parent = getattr(panel, "bl_options", ()), getattr(panel, "bl_parent_id", "")
            _shipped[panel.__name__] = set(options), parent
    wanted = {f"OCTANT_PT_{name}" for name in names}
    assert wanted <= _shipped.keys(), wanted - _shipped.keys()
    for panel in reversed(CLASSES):
        bpy.utils.unregister_class(panel)
        if panel.__name__ in wanted:
            wanted.add(_shipped[panel.__name__][1])
    suffix = f"_{next(_generations)}"
    for panel in CLASSES:
        options, parent = _shipped[panel.__name__]
        closed = {"DEFAULT_CLOSED"}
        if names:
            options = options - closed if panel.__name__ in wanted else options | closed
        panel.bl_idname, panel.bl_options = panel.__name__ + suffix, options
        if parent:
            panel.bl_parent_id = parent + suffix
        bpy.utils.register_class(panel)
    bpy.context.preferences.view.ui_scale = scale


def redrawn():
    for _ in range(2):  # when the second drawing has begun, the first is on the screen
        before = _draws[0]
        viewport().tag_redraw()
        yield 0.2
        yield from until(lambda before=before: _draws[0] > before)


def _is_refining():
    drawing = sys.modules.get("bl_ext.user_default.octant.addon.features.splats.sorted.drawing")
    shown = [each for each in viewport().regions if drawing and each.width > 1]
    return any(own.picture.wait() is not None for each in shown for own in drawing._known(each))


def photograph(name, kind="WINDOW"):
    """Saves the whole window, and gives one region's pixels."""
    yield from redrawn()
    if _is_refining():
        yield from until(lambda: not _is_refining())
        yield from redrawn()
    pixels, part = (yield from save_screen(name)), region(kind)
    right = region("UI").x if kind == "WINDOW" else part.x + part.width
    return pixels[part.y : part.y + part.height, part.x : right, :3]


def save_screen(name):
    # Blender's own screenshot is black under Xvfb, so read Xvfb's frame buffer, an XWD file.
    dump = b""
    for _ in range(10):
        if dump == (dump := (FOLDER / "Xvfb_screen0").read_bytes()):
            break
        yield 0.2
    width, height = struct.unpack_from(">II", dump, 16)
    stored = np.frombuffer(dump[-4 * width * height :], "u1").reshape(height, width, 4)
    pixels = np.dstack([stored[::-1, :, 2::-1] / 255, np.ones((height, width))]).astype("f4")
    image = bpy.data.images.new(name, width, height)
    image.pixels.foreach_set(pixels.ravel())
    image.save(filepath=str(FOLDER / f"{name}.png"))
    bpy.data.images.remove(image)
    return pixels


def changed(a, b):
    return int((np.abs(a - b).max(axis=2) > 0.1).sum())
