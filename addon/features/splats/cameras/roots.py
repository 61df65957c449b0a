"""The empties that a capture's cameras hang from, which Join would leave with no parent."""

from dataclasses import dataclass

import bpy
from mathutils import Matrix

from .....core.arrays import Floats
from ....base.session import State
from .. import registry

STAMP = "octant_cameras_v6"


@dataclass
class _Roots(State):
    lists_objects = True
    found: list[bpy.types.Object] | None = None
    file_count: int = 0


def of(capture: bpy.types.Object) -> frozenset[int]:
    """The session uids of its roots."""
    known = _Roots.get()
    if known.found is None or known.file_count != len(bpy.data.objects):
        users = bpy.data.user_map(subset=registry.objects(), value_types={"OBJECT"})
        known.found = [obj for each in users.values() for obj in each if STAMP in obj]
        known.file_count = len(bpy.data.objects)
    return frozenset(root.session_uid for root in known.found if root.parent == capture)


def hand_to(capture: bpy.types.Object, uids: frozenset[int], parent_to_world: Floats) -> None:
    """Hang roots from a capture, where they would be under a parent with that matrix."""
    change = capture.matrix_world.inverted_safe() @ Matrix(parent_to_world)
    for root in [obj for obj in bpy.data.objects if obj.session_uid in uids] if uids else ():
        if not root.parent and root.is_editable:
            inverse = change @ root.matrix_parent_inverse
            root.parent, root.matrix_parent_inverse = capture, inverse
    _Roots.get().found = None
