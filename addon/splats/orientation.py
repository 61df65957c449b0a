"""Which of a capture's axes points up. It is part of the object's rotation."""

import bpy
from mathutils import Matrix

from ...core.splats.axes import UP_ROTATIONS, upright

RECORD = "octant_up_axis"


def up_axis(obj: bpy.types.Object) -> str:
    return obj[RECORD] if obj.get(RECORD) in UP_ROTATIONS else "Z"


def set_up_axis(obj: bpy.types.Object, axis: str) -> None:
    """Whatever else the user has done to the object's transform stays."""
    obj.matrix_basis @= Matrix(upright(up_axis(obj)).T @ upright(axis))
    obj[RECORD] = axis
