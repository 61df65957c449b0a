"""The file's splat objects, and what has been worked out from their meshes.

Drawing asks for both on every frame, so they are kept until the depsgraph reports a change.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.splats.anchors import widened
from ....core.splats.editing.table import Table
from ...base import session
from ...base.handlers import Handlers
from ...base.session import State
from ...geometry.splats import controls, storage, tables
from ...scene import links

T = TypeVar("T")


@dataclass
class _Objects(State):
    lists_objects = True
    found: list[bpy.types.Object] | None = None
    file_count: int = 0
    user_counts: list[int] = field(default_factory=list)


@dataclass
class _Derived(State):
    survives_undo = True  # for the meshes that an undo leaves unchanged
    by_mesh: dict[int, dict[Callable[..., Any], Any]] = field(default_factory=dict)


def objects() -> list[bpy.types.Object]:
    known, made = _Objects.get(), _Derived.get()
    if known.found is None or known.file_count != len(bpy.data.objects):
        known.found, known.file_count = storage.splat_objects(), len(bpy.data.objects)
        used = {obj.data.session_uid for obj in known.found if obj.users_scene}
        made.by_mesh = {uid: each for uid, each in made.by_mesh.items() if uid in used}
        _HANDLERS.attach(bool(known.found))
    return known.found


def derived(obj: bpy.types.Object, make: Callable[[bpy.types.Object], T]) -> T:
    """Cache `make(obj)` for all the objects that share its mesh."""
    objects()
    made = _made_from(obj.data)
    if make not in made:
        made[make] = make(obj)
    return made[make]


def known(obj: bpy.types.Object, make: Callable[[bpy.types.Object], T]) -> T | None:
    """What `derived` has cached, if anything."""
    return _made_from(obj.data).get(make)


def all_known(obj: bpy.types.Object) -> dict[Callable[..., Any], Any]:
    return dict(_made_from(obj.data))


def renew(obj: bpy.types.Object, still_true: dict[Callable[..., Any], Any]) -> None:
    """Forget all that was worked out from a mesh that Octant has just edited, but for some."""
    bpy.context.view_layer.update()
    forget(obj.data)
    _made_from(obj.data).update(
        {make: each for make, each in still_true.items() if each is not None}
    )


def table_of(obj: bpy.types.Object, with_sources: bool = False) -> Table:
    return tables.table_of(obj, derived(obj, storage.applied), with_sources)


def lent_table(obj: bpy.types.Object) -> Table:
    """`table_of`, from what the last edit read."""
    return derived(obj, table_of).lent(tables.reader_of(obj))


def to_world(obj: bpy.types.Object) -> Floats:
    """The matrix to the world from the capture's own frame, in which its splats are read."""
    return np.array(obj.matrix_world) @ widened(derived(obj, storage.applied))


def mark_instanced() -> None:
    """Flag instanced objects: copies repeat their cut, so it must not depend on their place."""
    if not objects():
        return
    _Objects.get().user_counts = _user_counts()
    instanced = links.instanced_among(objects())
    for obj in objects():
        modifier = storage.modifier_of(obj)
        if controls.INSTANCED.get(modifier) != (obj in instanced):
            controls.INSTANCED.set(modifier, obj in instanced)


def discard(make: Callable[..., Any], sparing: Iterable[bpy.types.Object] = ()) -> None:
    for uid in _Derived.get().by_mesh.keys() - {obj.data.session_uid for obj in sparing}:
        _Derived.get().by_mesh[uid].pop(make, None)


def forget(mesh: bpy.types.Mesh) -> None:
    """Drop what was worked out from a mesh that has changed with no depsgraph update."""
    _Derived.get().by_mesh.pop(mesh.session_uid, None)


def _made_from(mesh: bpy.types.Mesh) -> dict[Callable[..., Any], Any]:
    """An undo brings back another revision before the depsgraph has anything to report."""
    by_mesh, revision = _Derived.get().by_mesh, mesh.get(storage.STAMP, {}).get("revision", 0)
    if by_mesh.get(mesh.session_uid, {}).get(_made_from) != revision:
        by_mesh[mesh.session_uid] = {_made_from: revision}
    return by_mesh[mesh.session_uid]


def _user_counts() -> list[int]:
    """User counts, which reveal that instancing has changed or a modifier was removed."""
    return [block.users for block in (*objects(), *bpy.data.collections, *bpy.data.node_groups)]


def _after_edit(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.mode != "VIEWPORT":
        return
    if depsgraph.id_type_updated("COLLECTION"):
        session.forget_objects()
    if depsgraph.id_type_updated("MESH") and _Derived.get().by_mesh:
        for update in depsgraph.updates:
            if isinstance(update.id, bpy.types.Mesh):
                _Derived.get().by_mesh.pop(update.id.original.session_uid, None)
    if _Objects.get().user_counts != _user_counts():
        session.forget_objects()
        mark_instanced()


_HANDLERS = Handlers(depsgraph_update_post=_after_edit)
