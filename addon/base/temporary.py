"""Settings that are changed for a moment."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
from mathutils import Color


@contextmanager
def overridden(owner: bpy.types.bpy_struct, **values: Any) -> Iterator[None]:
    with ExitStack() as undo:
        for name, value in values.items():
            if (before := getattr(owner, name)) != value:
                before = before.copy() if isinstance(before, Color) else before  # it is a view
                setattr(owner, name, value)
                undo.callback(setattr, owner, name, before)
        yield


@contextmanager
def returning_to_frame(scene: bpy.types.Scene) -> Iterator[None]:
    frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
