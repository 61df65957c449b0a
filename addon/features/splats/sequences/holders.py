"""The objects that hold a prepared sequence's frames. They belong in no scene."""

import bpy

from ....base import bulk
from . import picker, record

PREPARED = "octant_prepared_frames_v6"  # on their collection: the numbers that it serves


def line_up(obj: bpy.types.Object) -> None:
    """Put each where the modifier looks for its number."""
    first = record.Sequence.of(obj).span.first
    for number, holder in picker.Frames(obj).by_number.items():
        if holder.is_editable and holder.location.x != number - first:
            holder.location.x = number - first


def are_in(scene: bpy.types.Scene) -> bool:
    collections = (picker.Frames(obj).collection for obj in record.objects())
    return any(bulk.contains(scene.objects, c.objects[0]) for c in collections if c and c.objects)


def withdraw() -> None:
    """Take them out of the scenes, where Append and Make Local put all that they bring in."""
    if not (stored := [each for each in bpy.data.collections if PREPARED in each]):
        return
    holders = {obj for each in stored for obj in each.objects if record.HELD in (obj.data or ())}
    for parent in (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)):
        if parent.is_editable and not parent.override_library and PREPARED not in parent:
            for child in set(parent.children).intersection(stored):
                parent.children.unlink(child)
            for holder in holders.intersection(parent.objects):
                parent.objects.unlink(holder)


def remove_unused() -> None:
    """Remove those whose sequence has gone. Blender would save them a few times more."""
    if not (stored := [c for c in bpy.data.collections if PREPARED in c and not c.library]):
        return
    unused = [each for each, users in bpy.data.user_map(subset=stored).items() if not users]
    holders = [obj for each in unused for obj in each.objects if obj.users == 1]
    meshes = {obj.data for obj in holders if obj.data}
    bpy.data.batch_remove([*unused, *holders])
    bpy.data.batch_remove([mesh for mesh in meshes if not mesh.users])
