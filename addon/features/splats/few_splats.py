"""A capture of two or three splats has only their vertices, until it is moved or could be joined.

So few cannot anchor a transform, and get four spare vertices at that point. Until then the object's
matrix is recorded, from which a transform that is applied straight away can be told.
"""

import bpy
import numpy as np

from ....core.splats.loading import StoredSplats
from ....core.splats.packing import POSITION
from ...geometry.splats import anchor_edges, file_record, storage

_KEY = "imported_matrix"


def can_wait(stored: StoredSplats) -> bool:
    return 1 < len(stored.attributes[POSITION]) < 4 and stored.unit == 1


def wait(obj: bpy.types.Object) -> None:
    obj.data[storage.STAMP][_KEY] = np.ravel(obj.matrix_basis).tolist()


def is_due(obj: bpy.types.Object) -> bool:
    """Whether it has waited for its spares, and now needs them."""
    if (recorded := obj.data[storage.STAMP].get(_KEY)) is None:
        return False
    joinable = obj.select_get() and len(bpy.context.view_layer.objects.selected) > 1
    return joinable or bool(obj.parent) or list(recorded) != np.ravel(obj.matrix_basis).tolist()


def still_waits(obj: bpy.types.Object) -> bool:
    """Whether it can go on without spares. If not, note what has been applied, for anchoring."""
    mesh, stamp = obj.data, obj.data[storage.STAMP]
    if _KEY not in stamp:
        return False
    found = anchor_edges.read(mesh)
    before, now = (
        np.reshape(list(mesh[file_record.KEY]["places"]), (-1, 3)),
        found.places.reshape(-1, 3),
    )
    unchanged = np.array_equal(before, now) and len(mesh.vertices) == stamp["rows"]
    if unchanged and not is_due(obj):
        return True
    applied = np.linalg.pinv(obj.matrix_basis) @ np.reshape(list(stamp[_KEY]), (4, 4))
    del stamp[_KEY]
    expected = before @ applied[:3, :3].T + applied[:3, 3]
    if not unchanged and before.shape == now.shape and np.allclose(expected, now, atol=1e-5):
        stamp["applied"] = applied[:3, :3].ravel().tolist()
    return False
