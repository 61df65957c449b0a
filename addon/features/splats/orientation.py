"""Which of a capture's axes points up. It is part of the object's rotation."""

import bpy
import numpy as np
from mathutils import Matrix

from ....core.splats.anchors import widened
from ....core.splats.axes import UP_ROTATIONS, upright
from ....core.splats.origins import translation
from ...geometry.splats import file_record, storage

RECORD = "octant_up_axis"


def up_axis(obj: bpy.types.Object) -> str:
    return obj[RECORD] if obj.get(RECORD) in UP_ROTATIONS else "Z"


def set_up_axis(obj: bpy.types.Object, axis: str) -> None:
    """Turn an object so that `axis` points up, keeping the rest of the user's transform."""
    left, _, right = np.linalg.svd(storage.applied(obj) if storage.info(obj) else np.eye(3))
    turned = widened(left @ right)  # by transforms that were applied to the mesh
    change = turned @ upright(up_axis(obj)).T @ upright(axis) @ turned.T
    if storage.info(obj) and "site" in obj.data.get(file_record.KEY, {}):
        # Far-off neighbours turn about one point, and so stay lined up.
        pivot = (storage.from_file(obj) @ (*file_record.site(obj.data), 1))[:3]
        change = translation(pivot) @ change @ translation(-pivot)
    obj.matrix_basis @= Matrix(change)
    obj[RECORD] = axis
