"""The file's splat objects, and what has been worked out from their meshes.

Drawing asks for both on every frame, so they are kept until the depsgraph reports a change.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.splats.anchors import widened
from ..culling import links
from ..handlers import Handlers
from . import controls, storage

T = TypeVar("T")


@dataclass
class _Known:
    objects: list[bpy.types.Object] | None = None
    object_count: int = 0
    user_counts: list[int] = field(default_factory=list)
    derived: dict[int, dict[Callable[..., Any], Any]] = field(default_factory=dict)  # by mesh


_known = _Known()


def objects() -> list[bpy.types.Object]:
    if _known.objects is None or _known.object_count != len(bpy.data.objects):
        _known.objects, _known.object_count = storage.splat_objects(), len(bpy.data.objects)
        used = {obj.data.session_uid for obj in _known.objects if obj.users_scene}
        _known.derived = {uid: made for uid, made in _known.derived.items() if uid in used}
        _HANDLERS.attach(bool(_known.objects))
    return _known.objects


def derived(obj: bpy.types.Object, make: Callable[[bpy.types.Object], T]) -> T:
    """`make(obj)`, shared by the objects that have its mesh."""
    objects()
    made = _known.derived.setdefault(obj.data.session_uid, {})
    if make not in made:
        made[make] = make(obj)
    return made[make]


def to_world(obj: bpy.types.Object) -> Floats:
    """From the capture's own frame, in which its splats are read."""
    return np.array(obj.matrix_world) @ widened(derived(obj, storage.applied))


def mark_instanced() -> None:
    """An instance repeats its source's cut, which must then not depend on where the source is."""
    if not objects():
        return
    _known.user_counts = _user_counts()
    instanced = links.instanced_among(objects())
    for obj in objects():
        modifier = storage.modifier_of(obj)
        if controls.INSTANCED.get(modifier) != (obj in instanced):
            controls.INSTANCED.set(modifier, obj in instanced)


def discard(make: Callable[..., Any], sparing: Iterable[bpy.types.Object] = ()) -> None:
    for uid in _known.derived.keys() - {obj.data.session_uid for obj in sparing}:
        _known.derived[uid].pop(make, None)


def forget_objects() -> None:
    """Meshes that an undo leaves unchanged keep what was made from them."""
    _known.objects = None


def stop() -> None:
    forget_objects()
    _known.derived.clear()
    _HANDLERS.attach(False)


def _user_counts() -> list[int]:
    """These change when something starts or stops instancing, or an object loses its modifier."""
    return [block.users for block in (*objects(), *bpy.data.collections, *bpy.data.node_groups)]


def _after_edit(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.mode != "VIEWPORT":
        return
    if depsgraph.id_type_updated("COLLECTION"):
        forget_objects()
    if depsgraph.id_type_updated("MESH") and _known.derived:
        for update in depsgraph.updates:
            if isinstance(update.id, bpy.types.Mesh):
                _known.derived.pop(update.id.original.session_uid, None)
    if _known.objects is None or _known.user_counts != _user_counts():
        forget_objects()
        mark_instanced()


_HANDLERS = Handlers(depsgraph_update_post=_after_edit)
