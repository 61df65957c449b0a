"""Finding decals, labels and panels that lie on a dense mesh, whose stand-in would poke through."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ....core import boxes as box
from ....core.arrays import Floats
from ....core.detail.sizes import Sizes
from ....core.tracing.shapes import cross, dots, unit
from ...base import bulk
from ...scene import bounds, cages
from .stand_ins import Ladder

_TRIANGLES, _SAMPLES = 6000, 24
_CLOSE = 0.004  # of the mesh's size
_PARALLEL, _MOST = 0.9, 0.4  # a cosine, and the share of a layer that lies so
_SHAPED = {"MESH", "CURVE", "FONT", "SURFACE"}


class Layers:
    def __init__(self, objects: dict[int, bpy.types.Object]) -> None:
        self._objects = objects
        self._samples: dict[bpy.types.ID, Floats] = {}
        self._known: dict[tuple[str, bpy.types.ID, bytes], bool] = {}

    def among(self, ladders: dict[bpy.types.Object, Ladder], sizes: Sizes) -> set[int]:
        """The session uids of those objects that bear a layer which shows, and of the layers."""
        found: set[int] = set()
        trees: dict[Ladder, tuple[BVHTree, float]] = {}
        uids = np.array([obj.session_uid for obj in ladders], np.int32)
        for uid, other, pose in sizes.nested(uids):
            ladder, layer = ladders[self._objects[uid]], self._objects.get(other)
            if not layer or layer.type not in _SHAPED:
                continue
            if (key := (ladder.key, layer.data, pose.round(3).tobytes())) not in self._known:
                if ladder not in trees:
                    trees[ladder] = _tree(ladder)
                corners = self._sampled(layer) @ pose[:3, :3].T + pose[:3, 3]
                self._known[key] = _lies_on(corners, *trees[ladder])
            if self._known[key]:
                found |= {uid, other}
        return found

    def _sampled(self, obj: bpy.types.Object) -> Floats:
        """The corners of a few of its triangles."""
        if obj.data not in self._samples:
            mesh, self._samples[obj.data] = obj.to_mesh(), np.zeros((0, 3, 3))
            if mesh and (count := bounds.triangle_count(mesh)):
                corners, _ = cages.sampled_triangles(mesh, count // _SAMPLES or 1)
                vertices = bulk.ints(mesh.attributes[".corner_vert"].data, "value")[corners]
                positions = bulk.floats(mesh.attributes["position"].data, "vector", 3)
                self._samples[obj.data] = positions[vertices]
            obj.to_mesh_clear()
        return self._samples[obj.data]


def _tree(ladder: Ladder) -> tuple[BVHTree, float]:
    """A light level's surface, and how near to it a layer is."""
    level = max(int((ladder.triangles[:-1] <= _TRIANGLES).sum()) - 1, 0)
    mesh, size = ladder.level(level), 2 * float(box.radii(ladder.box))
    tree = BVHTree.FromPolygons(mesh.positions.tolist(), mesh.corners.tolist(), all_triangles=True)
    return tree, _CLOSE * size + min(float(ladder.errors[level]), 2 * _CLOSE * size)


def _lies_on(corners: Floats, tree: BVHTree, reach: float) -> bool:
    nearest = (tree.find_nearest(point, reach)[1] for point in corners.mean(axis=1).tolist())
    normals = np.reshape([each[:] if each else (0, 0, 0) for each in nearest], (-1, 3))
    own = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    return bool((np.abs(dots(normals, own)) > _PARALLEL).sum() > _MOST * len(own))
