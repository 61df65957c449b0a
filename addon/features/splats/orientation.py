"""Which of a capture's axes points up. It is part of the object's rotation."""

import bpy
import numpy as np
from mathutils import Matrix

from ....core.splats.anchors import widened
from ....core.splats.axes import UP_ROTATIONS, upright
from ...geometry.splats import storage

RECORD = "octant_up_axis"


def up_axis(obj: bpy.types.Object) -> str:
    return obj[RECORD] if obj.get(RECORD) in UP_ROTATIONS else "Z"


def set_up_axis(obj: bpy.types.Object, axis: str) -> None:
    """Turn an object so that `axis` points up, keeping the rest of the user's transform."""
    left, _, right = np.linalg.svd(storage.applied(obj) if storage.info(obj) else np.eye(3))
    turned = widened(left @ right)  # by transforms that were applied to the mesh
    obj.matrix_basis @= Matrix(turned @ upright(up_axis(obj)).T @ upright(axis) @ turned.T)
    obj[RECORD] = axis
