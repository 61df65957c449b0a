"""Deleting many data-blocks in linear time, also in a script with no window.

For each one Blender searches its queue of notifiers, which only a window empties. That search can
be skipped only together with clearing the editors' pointers, so it is skipped where none can exist.
"""

from collections.abc import Collection
from dataclasses import dataclass

import bpy

from . import bulk, visibility
from .session import State


@dataclass
class _Loaded(State):
    survives_undo = True
    newest_uid: float = float("inf")  # the saved Outliner may point at any block up to this one


def note_loaded() -> None:
    if bpy.app.background:
        blocks = bpy.data.objects, bpy.data.meshes
        _Loaded.get().newest_uid = max(int(bulk.uids(each).max(initial=0)) for each in blocks)


def remove(blocks: Collection[bpy.types.ID], home: bpy.types.bpy_prop_collection) -> None:
    """Delete objects or meshes from `home`, which is `bpy.data.objects` or `bpy.data.meshes`."""
    newest = _Loaded.get().newest_uid
    fresh = {block for block in blocks if block.session_uid > newest} - _named_by_editors()
    if fresh:
        for collection in (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)):
            for obj in fresh.intersection(collection.objects):
                collection.objects.unlink(obj)
        visibility.resync_all()
        users = bpy.data.user_map(subset=fresh)
        fresh = {block for block in fresh if not (users[block] or block.users)}
    bpy.data.batch_remove([block for block in blocks if block not in fresh])
    for block in fresh:
        home.remove(block, do_unlink=False, do_ui_user=False)


def _named_by_editors() -> set[bpy.types.ID | None]:
    spaces = [s for screen in bpy.data.screens for area in screen.areas for s in area.spaces]
    return {getattr(s, name, None) for s in spaces for name in ("camera", "lock_object", "pin_id")}
