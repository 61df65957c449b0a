"""A render while the main thread is held, while it loads a file, and while it quits."""

import sys
import threading
import time
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from bl_ext.user_default.octant.addon.base import main_thread
from driver import drive, idle, in_viewport, start, until

answers, threads, asking = [], set(), threading.Event()


@bpy.app.handlers.persistent
def ask(*_):
    asking.set()
    answers.append(main_thread.call(lambda: threads.add(threading.current_thread())))


def render(locked=True, **options):
    """Returns with the render thread waiting for this one."""
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.resolution_percentage, scene.render.filepath = 2, bpy.app.tempdir
    scene.octant.cull_render = True
    scene.render.use_lock_interface = locked
    unseen = bpy.data.objects.new("Unseen", bpy.data.objects["Cube"].data)
    unseen.location = (900, -900, 0)
    scene.collection.objects.link(unseen)
    asking.clear()
    start(bpy.ops.render.render, **options)
    assert asking.wait(30)


def steps():
    bpy.context.preferences.view.render_display_type = "NONE"
    bpy.app.handlers.render_init.insert(0, ask)
    render()
    time.sleep(5)
    assert not answers
    yield from until(idle)
    assert answers == [True] and not any(obj.hide_render for obj in bpy.data.objects)

    render(animation=True)
    began = time.monotonic()
    bpy.ops.wm.read_homefile(load_ui=False)
    assert answers == [True, False] and time.monotonic() - began < 30
    yield

    bpy.app.handlers.render_pre.insert(0, ask)
    render(locked=False, animation=True)  # Blender does not quit while it is locked
    yield from until(lambda: answers.count(True) > 2)
    assert threads == {threading.main_thread()}
    bpy.app.handlers.render_cancel.append(lambda *_: print("ANSWERED", main_thread.call(list)))
    with in_viewport():
        bpy.ops.wm.quit_blender()
    yield 12
    raise TimeoutError


drive(steps())
