"""Linked copies of Octant's parts, since Blender lets linked data refer only to linked data.

They come from temporary libraries, and are in no saved file: an edit of linked data never is.
"""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import bpy

from ...base import session, stamps
from ...base.handlers import SILENT
from ...base.session import State
from .plan import Purpose

Block = TypeVar("Block", bound=bpy.types.ID)
_KINDS = {
    "OBJECT": "objects",
    "COLLECTION": "collections",
    "IMAGE": "images",
    "NODETREE": "node_groups",
}


@dataclass
class _Twins(State):
    by_uid: dict[tuple[int, Purpose], bpy.types.ID] = field(default_factory=dict)


def make(parts: Iterable[bpy.types.ID | None], purpose: Purpose) -> None:
    """Link those that have no twin yet, all at once."""
    known = _Twins.get().by_uid
    if not (new := [*{p for p in parts if p and (p.session_uid, purpose) not in known}]):
        return
    by_kind = {kind: [each for each in new if each.id_type == key] for key, kind in _KINDS.items()}
    with SILENT, tempfile.TemporaryDirectory(prefix=_prefix(purpose)) as folder:
        path = str(Path(folder) / f"{Path(folder).name}.blend")
        bpy.data.libraries.write(path, set(new), path_remap="ABSOLUTE")
        with bpy.data.libraries.load(path, link=True) as (_, linked):
            for kind, blocks in by_kind.items():
                setattr(linked, kind, [each.name for each in blocks])
    for kind, blocks in by_kind.items():
        for part, twin in zip(blocks, getattr(linked, kind), strict=True):
            known[part.session_uid, purpose] = twin


def for_use_in(owner: bpy.types.ID, part: Block | None, purpose: Purpose) -> Block | None:
    return _Twins.get().by_uid[part.session_uid, purpose] if owner.library and part else part


def remove(purpose: Purpose) -> None:
    state = _Twins.get()
    state.by_uid = {key: twin for key, twin in state.by_uid.items() if key[1] != purpose}
    if ours := [each for each in bpy.data.libraries if each.name.startswith(_prefix(purpose))]:
        bpy.data.batch_remove(ours)
        session.forget_objects()


def _prefix(purpose: Purpose) -> str:
    return f"{stamps.DETAIL_PART}-{purpose.value}-"
