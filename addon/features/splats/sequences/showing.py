"""Putting a file's splats into a sequence's mesh.

The mesh is filled in place. So all that reads a capture reads the present frame, a linked sequence
plays too, and a file that is opened without Octant shows the frame at which it was saved.
"""

from dataclasses import dataclass, field

import bpy
import numpy as np

from .....core.arrays import Floats
from .....core.errors import OctantError
from .....core.splats import origins
from .....core.splats.loading import StoredSplats
from .....core.splats.packing import POSITION
from ....base.session import State
from ....geometry.splats import file_record, storage
from .. import edit_tracking, registry, repairing
from . import fetching, record
from .record import Sequence


@dataclass
class _Faults(State):
    by_object: dict[int, str] = field(default_factory=dict)


def show(obj: bpy.types.Object, number: int) -> None:
    """Have the mesh hold that file, or the nearest that can be read. `fault_of` then says which."""
    _Faults.get().by_object[obj.session_uid] = _show(obj, number)


def fault_of(obj: bpy.types.Object) -> str:
    """Why it does not show the file that it last should have, in sentences for the user."""
    return _Faults.get().by_object.get(obj.session_uid, "")


def placement(obj: bpy.types.Object) -> Floats:
    """The 4x4 matrix from a frame, in its file's unit, to the mesh with its applied transforms."""
    return storage.from_file(obj) @ origins.translation(
        Sequence.of(obj).recipe.origin or origins.ZERO
    )


def fill(obj: bpy.types.Object, splats: StoredSplats, number: int, version: str) -> None:
    mesh, matrix = obj.data, placement(obj)
    found = repairing.anchors_of(obj)
    file_record.follow(mesh, found, found.fit(storage.last_applied(mesh))[0])
    applied = matrix[:3, :3] * Sequence.of(obj).recipe.unit
    if (step := np.linalg.solve(applied, matrix[:3, 3])).any():
        splats.attributes[POSITION] = (splats.attributes[POSITION] + step).astype(np.float32)
    storage.fill(mesh, splats, applied)
    record.note_held(mesh, number, version)
    mesh.update()
    # A change of frame calls none of the handlers by which these hear of an edit.
    registry.forget(mesh)
    edit_tracking.forget(mesh)


def _show(obj: bpy.types.Object, number: int) -> str:
    if obj.data.is_editmode or obj.mode != "OBJECT":
        return f'"{obj.name}" keeps one frame outside Object Mode; go back to that.'
    if obj.data.shape_keys:
        return f'"{obj.name}" has shape keys, so it keeps this frame; remove them, or press Reload.'
    if record.is_edited(obj):
        return f'"{obj.name}" was edited, so it keeps this frame; undo that, or press Reload.'
    try:
        found = fetching.fetch(obj, number, lambda *file: file == record.held_by(obj.data))
    except OctantError as error:
        return str(error)
    if found.splats:
        fill(obj, found.splats, found.number, found.version)
    return found.fault and f"{found.fault} Frame {found.number} is shown instead."
