"""Runs inside the Blender program: steps a generator on a timer, so the window draws in between."""

import os
import struct
import sys
import traceback
from pathlib import Path

import bpy
import numpy as np

FOLDER = Path(sys.argv[sys.argv.index("--") + 1])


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

    bpy.app.timers.register(tick, first_interval=1, persistent=True)


def until(condition, seconds=120):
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


def press(key):
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=400, y=400)


def open_sidebar():
    viewport().spaces.active.show_region_ui = True
    yield from until(lambda: region("UI").active_panel_category not in {"", "UNSUPPORTED"})
    region("UI").active_panel_category = "Octant"
    yield


def photograph(name, kind="WINDOW"):
    """Saves the whole window, and gives one region's pixels."""
    viewport().tag_redraw()
    yield from (0.2,) * 4
    # Blender's own screenshot is black under Xvfb, so read Xvfb's frame buffer, an XWD file.
    dump = (FOLDER / "Xvfb_screen0").read_bytes()
    width, height = struct.unpack_from(">II", dump, 16)
    stored = np.frombuffer(dump[-4 * width * height :], "u1").reshape(height, width, 4)
    pixels = np.dstack([stored[::-1, :, 2::-1] / 255, np.ones((height, width))]).astype("f4")
    image = bpy.data.images.new(name, width, height)
    image.pixels.foreach_set(pixels.ravel())
    image.save(filepath=str(FOLDER / f"{name}.png"))
    bpy.data.images.remove(image)
    part = region(kind)
    right = region("UI").x if kind == "WINDOW" else part.x + part.width
    return pixels[part.y : part.y + part.height, part.x : right, :3]


def changed(a, b):
    return int((np.abs(a - b).max(axis=2) > 0.1).sum())
