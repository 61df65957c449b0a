"""Hiding objects so that it can always be taken back.

Each record lives in the same data-block as the flag that it describes, so undo, duplication and
autosave carry both or neither: the eye is a view layer's, the disable flags are an object's own.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import bpy

from . import animation, bulk

EYE_RECORD = "octant_hidden_v1"  # on a view layer: the objects whose eye Octant closed
FLAG_RECORDS = {"hide_viewport": "octant_disabled_v1", "hide_render": "octant_unrendered_v1"}
_SINGLE_WRITES = 4  # these make Blender's own updates, and cost less than a batch


def eye_record(view_layer: bpy.types.ViewLayer) -> list[bpy.types.Object]:
    return [obj for obj in view_layer.get(EYE_RECORD, ()) if obj]


def write_eye_record(view_layer: bpy.types.ViewLayer, hidden: list[bpy.types.Object]) -> None:
    """Store which objects Octant hid by the eye. An empty list still marks the layer as culled."""
    view_layer[EYE_RECORD] = hidden


def set_eyes(
    view_layer: bpy.types.ViewLayer, objects: Sequence[bpy.types.Object], hidden: bool
) -> None:
    for obj in objects:
        obj.hide_set(hidden, view_layer=view_layer)
    if objects:
        _resync([view_layer], objects[0])


def set_recorded(
    flag: str, hide: Sequence[bpy.types.Object], show: Sequence[bpy.types.Object]
) -> None:
    """Set `hide_viewport` or `hide_render`, and keep the record of it."""
    for obj in hide:
        obj[FLAG_RECORDS[flag]] = True
    set_flag(flag, hide, show)
    for obj in show:
        obj.pop(FLAG_RECORDS[flag], None)


def set_flag(flag: str, hide: Sequence[bpy.types.Object], show: Sequence[bpy.types.Object]) -> None:
    """Set a disable flag on many objects at once, and then make Blender's updates.

    Blender's own write walks every collection, so a loop of them takes 20 s at 30,000 objects.
    """
    values = dict.fromkeys(hide, True) | dict.fromkeys(show, False)
    if not values:
        return
    batch = [obj for obj in list(values)[_SINGLE_WRITES:] if not obj.is_property_readonly(flag)]
    if batch:
        with bulk.gathered(batch) as objects:
            objects.foreach_set(flag, [values.pop(obj) for obj in batch])
        for obj in batch:
            obj.update_tag(refresh={"OBJECT"})
    for obj, value in values.items():
        setattr(obj, flag, value)
    resync_all()


def resync_all() -> None:
    if any_object := next(iter(bpy.data.objects), None):
        _resync((layer for scene in bpy.data.scenes for layer in scene.view_layers), any_object)


def _resync(view_layers: Iterable[bpy.types.ViewLayer], any_object: bpy.types.Object) -> None:
    """Sync layers by reading them: Blender 5 crashes if a render or a handler finds one stale."""
    for view_layer in view_layers:
        any_object.hide_get(view_layer=view_layer)


def restore_layer(view_layer: bpy.types.ViewLayer) -> list[bpy.types.Object]:
    """Reveal what Octant hid by the eye in a view layer, and return those objects."""
    eye_hidden = [obj for obj in eye_record(view_layer) if obj.hide_get(view_layer=view_layer)]
    set_eyes(view_layer, eye_hidden, False)
    view_layer.pop(EYE_RECORD, None)
    return eye_hidden


def restore_flag(flag: str, objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """Clear a flag wherever Octant set it, and return those objects."""
    recorded = [obj for obj in objects if FLAG_RECORDS[flag] in obj]
    disabled = [obj for obj in recorded if getattr(obj, flag)]
    set_recorded(flag, [], recorded)
    return disabled


def restore_everything() -> None:
    for view_layer in culled_layers():
        restore_layer(view_layer)
    for flag in FLAG_RECORDS:
        restore_flag(flag, bpy.data.objects)


def culled_layers() -> list[bpy.types.ViewLayer]:
    return [
        layer for scene in bpy.data.scenes for layer in scene.view_layers if EYE_RECORD in layer
    ]


@contextmanager
def lifted() -> Iterator[None]:
    """The file as the user made it, with no record left in it, for the length of the block.

    The block may delete objects, and what it hides is the user's from then on.
    """
    eye_hidden = {_key(layer): _uids(restore_layer(layer)) for layer in culled_layers()}
    disabled = {flag: _uids(restore_flag(flag, bpy.data.objects)) for flag in FLAG_RECORDS}
    try:
        yield
    finally:
        for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
            if (uids := eye_hidden.get(_key(layer))) is not None:
                shown = [o for o in _among(layer.objects, uids) if not o.hide_get(view_layer=layer)]
                write_eye_record(layer, shown)
                set_eyes(layer, shown, True)
        for flag, uids in disabled.items():
            objects = _among(bpy.data.objects, uids)
            free = (o for o in objects if not (getattr(o, flag) or animation.keys_visibility(o)))
            set_recorded(flag, list(free), [])


def _key(view_layer: bpy.types.ViewLayer) -> tuple[int, str]:
    return view_layer.id_data.session_uid, view_layer.name


def _uids(objects: Iterable[bpy.types.Object]) -> set[int]:
    return {obj.session_uid for obj in objects}


def _among(objects: Iterable[bpy.types.Object], uids: set[int]) -> list[bpy.types.Object]:
    return [obj for obj in objects if obj.session_uid in uids] if uids else []
