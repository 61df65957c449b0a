"""Noticing what Blender's own operators do to splat objects: Apply, Join, Duplicate, Edit Mode.

Blender takes its undo step before any handler runs, so an undo or a redo can bring back an
unmended state. All here is therefore worked out from the file, and can be done again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy

from ....core.errors import as_user_error
from ...base import session, stamps
from ...base.handlers import Handlers
from ...base.session import State
from ...geometry.splats import anchor_edges, modifiers, storage
from ...geometry.splats.anchor_edges import Anchors
from . import cropping, few_splats, registry, repairing, separating
from .snapshots import Snapshot

_FEW = 8


@dataclass
class _Seen(State):
    survives_undo = True
    sound: dict[int, Anchors] = field(default_factory=dict)  # by mesh
    snapshots: dict[int, Snapshot] = field(default_factory=dict)  # by object, the latest last
    present: set[int] = field(default_factory=set)
    copied_crops: set[tuple[int, int]] = field(default_factory=set)  # duplicate and shared shape
    notes: dict[int, str] = field(default_factory=dict)  # by mesh
    in_edit_mode: set[int] = field(default_factory=set)  # meshes, until their trees are checked
    unmoved: int | None = None  # a mesh
    undone: bool = False
    busy: bool = False


def sync() -> None:
    """Start or stop watching for edits, after splat objects have come or gone."""
    _HANDLERS.attach(bool(_captures() or _Seen.get().snapshots))
    _check_objects()


def after_load() -> None:
    """Snapshot a loaded file: its first evaluation, which sets matrices, runs no handler."""
    seen = _Seen.get()
    if seen.snapshots and bpy.context.view_layer:
        bpy.context.view_layer.update()
        seen.snapshots.clear()
        _check_objects()


def after_undo() -> None:
    """Have the next update check every object again; until then they have no matrices."""
    seen = _Seen.get()
    seen.sound.clear()
    seen.notes.clear()
    seen.undone = True
    _HANDLERS.attach(bool(_captures() or seen.snapshots))


def forget(mesh: bpy.types.Mesh) -> None:
    """Have the next update check a mesh that has changed with no depsgraph update."""
    _Seen.get().sound.pop(mesh.session_uid, None)


@contextmanager
def unmoved(mesh: bpy.types.Mesh) -> Iterator[None]:
    """Spare a mesh its check, while the depsgraph takes in an edit that moved no vertex."""
    _Seen.get().unmoved = mesh.session_uid
    try:
        yield
    finally:
        _Seen.get().unmoved = None


def note_on(obj: bpy.types.Object | None) -> str:
    """What Octant did to its mesh in this session, if the user would not expect it."""
    return _Seen.get().notes.get(obj.data.session_uid, "") if obj and obj.data else ""


def _after_edit(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    seen = _Seen.get()
    if depsgraph.mode != "VIEWPORT":
        return
    if depsgraph.id_type_updated("MESH") and seen.sound:
        for update in depsgraph.updates:
            uid = update.id.original.session_uid
            if isinstance(update.id, bpy.types.Mesh) and uid != seen.unmoved:
                seen.sound.pop(uid, None)
    if depsgraph.id_type_updated("COLLECTION"):  # the registry's own handler may come later
        session.forget_objects()
    _check_objects()


def _check_objects() -> None:
    seen = _Seen.get()
    if seen.busy:
        return
    seen.busy = True
    try:
        _repair_edited()
    except Exception as error:
        as_user_error(error, "Following an edit of splats")
    finally:
        seen.busy = seen.undone = False


def _repair_edited() -> None:
    seen = _Seen.get()
    objects = _captures()
    present = {obj.session_uid for obj in objects}
    departed = [each for uid, each in reversed(seen.snapshots.items()) if uid not in present]
    if departed and (seen.undone or seen.present - present):
        _rescue_from_meshes(departed)
        objects = _captures()
    if new := [obj for obj in objects if obj.session_uid not in seen.present]:
        for obj in objects:
            if obj.data.is_editmode and (before := seen.snapshots.get(obj.session_uid)):
                separating.finish_separate(obj, before.anchors, new)
    seen.present = {obj.session_uid for obj in objects}

    seen.in_edit_mode |= {obj.data.session_uid for obj in objects if obj.data.is_editmode}
    objects = [obj for obj in objects if not obj.data.is_editmode]
    due = [obj for obj in objects if seen.undone or len(objects) <= _FEW or _needs_checking(obj)]
    for obj in due:
        if obj.data.session_uid not in seen.sound or few_splats.is_due(obj):
            _repair(obj, departed)
    for obj in filter(_is_writable, due):
        modifiers.follow_mesh(obj)
        _keep_crops(obj, objects)
    for obj in due:
        if seen.snapshots.pop(obj.session_uid, None) or obj.users_collection:
            seen.snapshots[obj.session_uid] = Snapshot.of(obj, seen.sound[obj.data.session_uid])


def _needs_checking(obj: bpy.types.Object) -> bool:
    """Whether to check it now, among many captures. One is selected before it is joined."""
    seen = _Seen.get()
    is_known = obj.session_uid in seen.snapshots and obj.data.session_uid in seen.sound
    return obj.select_get() or not is_known


def _captures() -> list[bpy.types.Object]:
    own = (obj for obj in registry.objects() if stamps.TILE not in obj)
    return [obj for obj in own if storage.STAMP in obj.data and storage.modifier_of(obj)]


def _is_writable(block: bpy.types.ID) -> bool:
    return not (block.library or block.override_library)


def _repair(obj: bpy.types.Object, departed: list[Snapshot]) -> None:
    seen, found = _Seen.get(), None
    if _is_writable(obj.data) and _is_writable(obj):
        try:
            note, found = repairing.repair(obj, departed)
            if note:
                seen.notes[obj.data.session_uid] = note
            if obj.data.session_uid in seen.in_edit_mode:
                seen.in_edit_mode.remove(obj.data.session_uid)
                repairing.follow_moved_vertices(obj)
                found = None
        except Exception as error:
            obj.data[storage.STAMP]["fault"] = str(as_user_error(error, f'Repairing "{obj.name}"'))
    seen.sound[obj.data.session_uid] = found or repairing.anchors_of(obj)


def _rescue_from_meshes(departed: list[Snapshot]) -> None:
    ordinary = (mesh for mesh in bpy.data.meshes if storage.STAMP not in mesh)
    hosts = {mesh for mesh in ordinary if anchor_edges.are_in(mesh) and not mesh.is_editmode}
    for obj in list(bpy.data.objects) if hosts else ():
        if obj.data in hosts and _is_writable(obj) and _is_writable(obj.data):
            hosts.remove(obj.data)
            _Seen.get().notes |= repairing.rescue(obj, departed)


def _keep_crops(obj: bpy.types.Object, objects: list[bpy.types.Object]) -> None:
    seen, uid = _Seen.get(), obj.session_uid
    before = seen.snapshots.get(uid)
    for slot, shape in modifiers.crops(storage.modifier_of(obj)).items():
        was = before.shapes.get(slot) if before else None
        if was and was.uid == shape.session_uid and was.is_placed and not shape.users_collection:
            slot.shape.set(storage.modifier_of(obj), None)  # Delete leaves an object that is in use
        elif shape.parent == obj:
            if before and _is_writable(shape):
                cropping.keep_through_apply(shape, before, seen.sound[obj.data.session_uid])
        elif not before or (seen.undone and (uid, shape.session_uid) in seen.copied_crops):
            # A new object that shares an older one's crop is its duplicate.
            older = (each for each in objects if each != obj and each.session_uid in seen.snapshots)
            sources = [each for each in older if slot.shape.get(storage.modifier_of(each)) == shape]
            if sources and obj.users_collection:
                seen.copied_crops.add((uid, shape.session_uid))
                source = shape.parent if shape.parent in sources else sources[0]
                cropping.copy_shape(source, obj, slot)


_HANDLERS = Handlers(depsgraph_update_post=_after_edit)
