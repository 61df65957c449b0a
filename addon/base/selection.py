"""Linking and selecting what an operator made."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy


def select_only(objects: list[bpy.types.Object]) -> None:
    """Select those of the objects that are in the view layer, and make the last one active."""
    view_layer = bpy.context.view_layer
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in list(view_layer.objects.selected):
        other.select_set(False)
    members = set(view_layer.objects)
    objects = [obj for obj in objects if obj in members]
    for obj in objects:
        obj.select_set(True)
    view_layer.objects.active = objects[-1] if objects else None


@contextmanager
def kept() -> Iterator[None]:
    """Afterwards, select again what was selected and is still there."""
    objects = bpy.context.view_layer.objects
    chosen = {obj.session_uid for obj in objects.selected}
    active = objects.active and objects.active.session_uid
    yield
    select_only([obj for obj in objects if obj.session_uid in chosen])
    objects.active = next((obj for obj in objects if obj.session_uid == active), None)


def link_to_active_collection(obj: bpy.types.Object) -> None:
    active = bpy.context.view_layer.active_layer_collection
    collection = active.collection
    usable = active.is_visible and collection.is_editable
    usable = usable and not (collection.override_library or collection.is_runtime_data)
    (collection if usable else bpy.context.scene.collection).objects.link(obj)
