"""Noticing what Blender's own operators do to splat objects: Apply, Join, Duplicate, Edit Mode.

Blender takes its undo step before any handler runs, so an undo or a redo can bring back an
unmended state. All here is therefore worked out from the file, and can be done again.
"""

from dataclasses import dataclass, field

import bpy

from ...core.errors import as_user_error
from ..handlers import Handlers
from . import anchor_edges, controls, cropping, mending, modifiers, parting, registry, storage
from .anchor_edges import Anchors
from .snapshots import Snapshot

_STREAMED = "octant_tile"
_FEW = 8


@dataclass
class _Seen:
    sound: dict[int, Anchors] = field(default_factory=dict)  # by mesh
    snapshots: dict[int, Snapshot] = field(default_factory=dict)  # by object, the latest last
    present: set[int] = field(default_factory=set)
    copied_crops: dict[int, int] = field(default_factory=dict)  # by duplicate, the shape it shared
    notes: dict[int, str] = field(default_factory=dict)  # by mesh
    undone: bool = False
    busy: bool = False


_seen = _Seen()


def sync() -> None:
    """After splat objects have come or gone."""
    _HANDLERS.attach(bool(_captures() or _seen.snapshots))
    _look()


def after_load() -> None:
    """A file's first evaluation runs no handler, and until then objects have no matrices."""
    if _seen.snapshots and bpy.context.view_layer:
        bpy.context.view_layer.update()
        _seen.snapshots.clear()
        _look()


def after_undo() -> None:
    """Objects have no matrices yet, so the update that follows does the work."""
    _seen.sound.clear()
    _seen.notes.clear()
    _seen.undone = True
    _HANDLERS.attach(bool(_captures() or _seen.snapshots))


def note_on(obj: bpy.types.Object | None) -> str:
    """What Octant did to its mesh in this session, if the user would not expect it."""
    return _seen.notes.get(obj.data.session_uid, "") if obj and obj.data else ""


def stop() -> None:
    vars(_seen).update(vars(_Seen()))
    _HANDLERS.attach(False)


def _after_edit(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.mode != "VIEWPORT":
        return
    if depsgraph.id_type_updated("MESH") and _seen.sound:
        for update in depsgraph.updates:
            if isinstance(update.id, bpy.types.Mesh):
                _seen.sound.pop(update.id.original.session_uid, None)
    if depsgraph.id_type_updated("COLLECTION"):  # the registry's own handler may come later
        registry.forget_objects()
    _look()


def _look() -> None:
    if _seen.busy:
        return
    _seen.busy = True
    try:
        _keep_sound()
    except Exception as error:
        as_user_error(error, "Following an edit of splats")
    finally:
        _seen.busy = _seen.undone = False


def _keep_sound() -> None:
    objects = _captures()
    present = {obj.session_uid for obj in objects}
    departed = [each for uid, each in reversed(_seen.snapshots.items()) if uid not in present]
    if departed and (_seen.undone or _seen.present - present):
        _rescue_from_meshes(departed)
        objects = _captures()
    if new := [obj for obj in objects if obj.session_uid not in _seen.present]:
        for obj in objects:
            if obj.data.is_editmode and (before := _seen.snapshots.get(obj.session_uid)):
                parting.finish_separate(obj, before.anchors, new)
    _seen.present = {obj.session_uid for obj in objects}

    objects = [obj for obj in objects if not obj.data.is_editmode]
    due = [obj for obj in objects if _seen.undone or len(objects) <= _FEW or _is_in_play(obj)]
    for obj in due:
        if obj.data.session_uid not in _seen.sound:
            _mend(obj, departed)
    for obj in filter(_is_writable, due):
        modifiers.follow_mesh(obj)
        _keep_crop(obj, objects)
    for obj in due:
        if _seen.snapshots.pop(obj.session_uid, None) or obj.users_collection:
            _seen.snapshots[obj.session_uid] = Snapshot.of(obj, _seen.sound[obj.data.session_uid])


def _is_in_play(obj: bpy.types.Object) -> bool:
    """Among many captures an idle one can wait, as it is selected before it is joined."""
    is_known = obj.session_uid in _seen.snapshots and obj.data.session_uid in _seen.sound
    return obj.select_get() or not is_known


def _captures() -> list[bpy.types.Object]:
    return [
        obj
        for obj in registry.objects()
        if _STREAMED not in obj and storage.STAMP in obj.data and storage.modifier_of(obj)
    ]


def _is_writable(block: bpy.types.ID) -> bool:
    return not (block.library or block.override_library)


def _mend(obj: bpy.types.Object, departed: list[Snapshot]) -> None:
    if _is_writable(obj.data) and _is_writable(obj):
        try:
            if note := mending.mend(obj, departed):
                _seen.notes[obj.data.session_uid] = note
        except Exception as error:
            obj.data[storage.STAMP]["fault"] = str(as_user_error(error, f'Mending "{obj.name}"'))
    _seen.sound[obj.data.session_uid] = mending.anchors_of(obj)


def _rescue_from_meshes(departed: list[Snapshot]) -> None:
    hosts = {
        mesh
        for mesh in bpy.data.meshes
        if storage.STAMP not in mesh and anchor_edges.are_in(mesh) and not mesh.is_editmode
    }
    for obj in list(bpy.data.objects) if hosts else ():
        if obj.data in hosts and _is_writable(obj) and _is_writable(obj.data):
            hosts.remove(obj.data)
            _seen.notes |= mending.rescue(obj, departed)


def _keep_crop(obj: bpy.types.Object, objects: list[bpy.types.Object]) -> None:
    if not (shape := controls.CROP.get(storage.modifier_of(obj))):
        return
    uid, before = obj.session_uid, _seen.snapshots.get(obj.session_uid)
    if shape.parent == obj:
        if before and _is_writable(shape):
            cropping.keep_through_apply(shape, before, _seen.sound[obj.data.session_uid])
    elif not before or (_seen.undone and _seen.copied_crops.get(uid) == shape.session_uid):
        # A new object that shares an older one's crop is its duplicate.
        sources = [
            other
            for other in objects
            if other != obj
            and other.session_uid in _seen.snapshots
            and controls.CROP.get(storage.modifier_of(other)) == shape
        ]
        if sources and obj.users_collection:
            _seen.copied_crops[uid] = shape.session_uid
            cropping.copy_shape(shape.parent if shape.parent in sources else sources[0], obj)


_HANDLERS = Handlers(depsgraph_update_post=_after_edit)
