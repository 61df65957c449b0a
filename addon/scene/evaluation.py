"""Evaluating a few objects at another time. A render's own depsgraph cannot be moved in time."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

import bpy

from ..base.handlers import SILENT
from ..base.temporary import overridden


@contextmanager
def at_other_frames(
    objects: Iterable[bpy.types.Object], scene: bpy.types.Scene, shapes: bool = False
) -> Iterator[Callable[[float], bpy.types.Depsgraph]]:
    """Yields a function from a frame to a depsgraph that holds these objects and little else.

    Their poses are evaluated, and with `shapes` their geometry.
    Nothing is written back to the objects, and no frame handler hears of those frames.
    """
    with SILENT, ExitStack() as undo:
        scratch = bpy.data.scenes.new(".Octant Scratch")
        undo.callback(bpy.data.scenes.remove, scratch)
        for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(scratch.render, name, getattr(scene.render, name))
        # Unlike `update`, this makes a depsgraph that is not active, and `frame_set` has handlers.
        scratch.statistics(layer := scratch.view_layers[0])
        if not layer.depsgraph:  # the interface is locked; handlers hear of the present frame
            scratch.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        for obj in objects:
            # An object that is disabled in viewports is evaluated only for another's sake.
            follower = bpy.data.objects.new(".Octant Scratch", None)
            undo.callback(bpy.data.objects.remove, follower)
            follower.parent, follower.parent_type = obj, "VERTEX" if shapes else "OBJECT"
            scratch.collection.objects.link(follower)
            if obj.type == "CAMERA":
                scratch.camera = obj

        def at(frame: float) -> bpy.types.Depsgraph:
            preferences = bpy.context.preferences
            negative = {"use_negative_frames": True} if frame < 0 else {}
            was_dirty = preferences.is_dirty
            with overridden(preferences.edit, **negative):
                scratch.frame_current, scratch.frame_subframe = math.floor(frame), frame % 1
            preferences.is_dirty = was_dirty
            layer.depsgraph.update()
            return layer.depsgraph

        yield at


def geometry_of(evaluated: bpy.types.Object) -> bpy.types.GeometrySet | None:
    """None for an object that a depsgraph lacks, or has only for its pose, as when it is hidden."""
    try:
        return evaluated.evaluated_geometry()
    except TypeError:
        return None
