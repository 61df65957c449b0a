"""Evaluating a few objects at another time. A render's own depsgraph cannot be moved in time."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

import bpy


@contextmanager
def evaluating(
    objects: Iterable[bpy.types.Object], scene: bpy.types.Scene
) -> Iterator[Callable[[float], bpy.types.Depsgraph]]:
    """Gives a function from a frame to a depsgraph that holds these objects and little else."""
    with ExitStack() as undo:
        for handlers in (bpy.app.handlers.frame_change_pre, bpy.app.handlers.frame_change_post):
            undo.callback(handlers.extend, list(handlers))
            handlers.clear()
        probe = bpy.data.scenes.new(".Octant Probe")
        undo.callback(bpy.data.scenes.remove, probe)
        for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(probe.render, name, getattr(scene.render, name))
        for obj in objects:
            # An object that is disabled in viewports is evaluated only for another's sake.
            follower = bpy.data.objects.new(".Octant Probe", None)
            undo.callback(bpy.data.objects.remove, follower)
            follower.parent = obj
            probe.collection.objects.link(follower)
            if obj.type == "CAMERA":
                probe.camera = obj

        def at(frame: float) -> bpy.types.Depsgraph:
            probe.frame_set(math.floor(frame), subframe=frame % 1)
            return probe.view_layers[0].depsgraph

        yield at
