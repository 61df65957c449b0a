"""Keeping pieces that meet along a border at one level, so that no crack opens between them."""

from collections.abc import Iterable

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.detail import seams
from ....core.detail.sizes import Sizes
from ...base import bulk
from . import dials

_FEWEST_FACES = 64  # of a plain mesh that may be a piece whose subdivision was applied


class Neighbours:
    def __init__(self) -> None:
        self._subdivided: dict[int, bpy.types.Object] = {}
        self._plain: dict[int, bpy.types.Object] = {}
        self._borders: dict[bpy.types.Mesh, Floats] = {}

    def meet(self, objects: Iterable[bpy.types.Object]) -> None:
        for obj in objects:
            if obj.type == "MESH" and 2 * len((mesh := obj.data).edges) != len(mesh.loops):
                if dials.subdividers(obj):
                    self._subdivided[obj.session_uid] = obj
                elif len(mesh.polygons) >= _FEWEST_FACES:
                    self._plain[obj.session_uid] = obj

    def agreed(self, drops: dict[int, int], sizes: Sizes) -> dict[int, int]:
        """By how many levels each open piece may drop: the least that a piece joined to it may."""
        if not any(drops.get(uid) for uid in self._subdivided):
            return {}
        owners, borders = self._placed(self._subdivided, sizes)
        if not borders:
            return {}
        near = sizes.holding(np.array(list(self._plain), np.int32), np.concatenate(borders))
        more = self._placed({uid: self._plain[uid] for uid in near.tolist()}, sizes)
        uids, which = np.unique(owners + more[0], return_inverse=True)
        labels = seams.groups(borders + more[1], which, len(uids))
        least = np.full(len(uids), np.iinfo(int).max)
        np.minimum.at(least, labels, [drops.get(uid, 0) for uid in uids.tolist()])
        pairs = zip(uids.tolist(), least[labels].tolist(), strict=True)
        return {uid: drop for uid, drop in pairs if uid in drops}

    def _placed(
        self, objects: dict[int, bpy.types.Object], sizes: Sizes
    ) -> tuple[list[int], list[Floats]]:
        """The border of each copy that is shown, in the world, with its object's session uid."""
        owners, borders = [], []
        uids, matrices = sizes.placements(np.intersect1d(list(objects), sizes.shown))
        for uid, matrix in zip(uids.tolist(), matrices.astype(float), strict=True):
            if (mesh := objects[uid].data) not in self._borders:
                with bulk.borrowed_mesh(objects[uid]) as lent:
                    self._borders[mesh] = (
                        dials.cage_of(lent).border() if lent.polygons else np.zeros((0, 3))
                    )
            if len(border := self._borders[mesh]):
                owners.append(uid)
                borders.append(np.nan_to_num(border @ matrix[:3, :3].T + matrix[:3, 3]))
        return owners, borders
