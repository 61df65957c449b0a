"""Process memory while a shot with everything in it loops for 2,000 drawn frames."""

import tempfile
from pathlib import Path

from common import isolated, megabytes, table

LOOP, FRAMES, EVERY = 100, 2000, 400


def play(with_octant):
    import bpy
    import everything
    from solid import Solid

    import octant
    from octant.addon.features.tiles import streaming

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
        for frame in range(FRAMES):
            scene.frame_set(frame % LOOP + 1)
            if with_octant:
                streaming.tick()
                culled.add(octant.stats(scene).objects_culled)
            viewport.draw(scene.camera.matrix_world)
            used.append(megabytes())
        assert len(culled) > 1 or not with_octant
    return [max(used[start : start + EVERY]) for start in range(0, FRAMES, EVERY)]


if __name__ == "__main__":
    table(
        ["Up to frame", *(f"{frame:,}" for frame in range(EVERY, FRAMES + 1, EVERY))],
        [
            [name, *(f"{peak:,.0f} MiB" for peak in isolated(play, on))]
            for name, on in (("Octant disabled, so no tiles", False), ("Octant", True))
        ],
    )
