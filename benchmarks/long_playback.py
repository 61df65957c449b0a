"""Growth of the heap while a shot with everything in it loops and is drawn. It needs glibc."""

import ctypes
import gc
import sys
import tempfile
from pathlib import Path

from common import isolated, table

LOOP, WARM_LOOPS, LOOPS = 100, 2, 6


def heap_bytes():
    """What is in use. The process's size would hide a leak for as long as freed memory lasts."""

    class Figures(ctypes.Structure):
        _fields_ = [("values", ctypes.c_size_t * 10)]

    (mallinfo := ctypes.CDLL(None).mallinfo2).restype = Figures
    gc.collect()
    values = mallinfo().values
    return values[4] + values[7] + sys.getallocatedblocks() * 64  # mapped, in arenas, and Python's


def play(with_octant, backend):
    import bpy
    import everything
    import gpu_backend
    from solid import Solid

    import octant
    from octant.addon.features.tiles import streaming

    gpu_backend.use((backend or "Vulkan").upper())
    bpy.ops.wm.read_factory_settings(use_empty=True)
    octant.register()
    with tempfile.TemporaryDirectory() as folder:
        scene = everything.build(Path(folder))
        scene.frame_end, scene.timeline_markers["Close"].frame = LOOP, LOOP // 2
        for marker in scene.timeline_markers:
            marker.camera.animation_data_clear()
            marker.camera.driver_add("rotation_euler", 2).driver.expression = "radians(frame * 5)"
        if not with_octant:
            octant.unregister()
        viewport, used, culled = Solid(scene), [], set()
        viewport.resize((320, 180))
        for frame in range((WARM_LOOPS + LOOPS) * LOOP):
            scene.frame_set(frame % LOOP + 1)
            if with_octant:
                streaming.tick()
                culled.add(octant.stats(scene).objects_culled)
            if backend:
                viewport.draw(scene.camera.matrix_world)
            if frame % LOOP == LOOP - 1:
                used.append(heap_bytes())
        assert len(culled) > 1 or not with_octant
    return (used[-1] - used[WARM_LOOPS - 1]) / (LOOPS * LOOP)


if __name__ == "__main__":
    table(
        ["Bytes gained each frame", "Octant disabled, so no tiles", "Octant"],
        [
            [
                backend or "Not drawn",
                *(f"{isolated(play, on, backend):,.0f}" for on in (False, True)),
            ]
            for backend in ("", "Vulkan", "OpenGL")
        ],
    )
