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
    """An empty record still says that the layer is culled."""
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
    """Blender's own write walks every collection, so a loop of them takes 20 s at 30,000 objects.

    This writes at once all that allow it, and then makes the updates that those writes would have.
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
    """A change of visibility leaves layers out of sync until something reads them.

    Blender 5 crashes if a render starts, or a handler returns, before that.
    """
    for view_layer in view_layers:
        any_object.hide_get(view_layer=view_layer)


def restore_layer(view_layer: bpy.types.ViewLayer) -> list[bpy.types.Object]:
    """Gives the objects that this revealed."""
    closed = [obj for obj in eye_record(view_layer) if obj.hide_get(view_layer=view_layer)]
    set_eyes(view_layer, closed, False)
    view_layer.pop(EYE_RECORD, None)
    return closed


def restore_flag(flag: str, objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """Gives the objects that this revealed."""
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
    closed = {_key(layer): _uids(restore_layer(layer)) for layer in culled_layers()}
    disabled = {flag: _uids(restore_flag(flag, bpy.data.objects)) for flag in FLAG_RECORDS}
    try:
        yield
    finally:
        for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
            if (uids := closed.get(_key(layer))) is not None:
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
