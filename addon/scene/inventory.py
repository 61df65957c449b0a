"""A view layer's objects as arrays: their bounds, what is known of each, and the tree over them."""

from typing import NamedTuple

import bpy
import numpy as np

from ...core import boxes as box
from ...core.arrays import Floats, Ints, Mask
from ...core.octree import SceneTree
from ...core.octree_nodes import Limits
from ..base import animation, bulk, stamps
from . import bounds, links, prediction, surfaces


class _Row(NamedTuple):
    uid: int
    parent_uid: int
    data_uid: int
    present: bool  # still in the view layer; rows are never reused
    draws: bool
    is_light: bool
    streams: bool  # a tileset's root: its tiles are not here, and may be anywhere
    never_cull: bool
    keyed_visibility: bool
    editable: bool  # a change to its flags would be saved, and so would the record of it
    instances: bool
    predictable: bool
    heavy: bool  # predictable, and evaluated anew at every frame
    unevaluated: bool
    triangles: int
    holds_lights: bool
    emits: bool
    reflects: bool


_ROW = np.dtype(list(_Row.__annotations__.items()))


def limits_of(scene: bpy.types.Scene) -> Limits:
    settings = scene.octant
    return Limits(settings.node_capacity, settings.max_depth, settings.min_node_size)


class Inventory:
    """What culling knows of each object, by row. `lit` also reads their materials.

    With a `shared` predictor, bounds that it cannot tell are unknown until `supply` gives them.
    """

    def __init__(
        self,
        depsgraph: bpy.types.Depsgraph,
        lit: bool,
        for_render: bool = False,
        shared: prediction.Predictor | None = None,
    ) -> None:
        self.lit, self.for_render, self._shared = lit, for_render, shared
        self.objects: list[bpy.types.Object] = []
        self.table = np.zeros(0, _ROW)
        self.boxes: Floats = np.zeros((0, 6))  # in world space; NaN where unknown
        self._poses: Floats = np.zeros((0, 16), np.float32)
        self._members: Ints = np.zeros(0, np.int32)
        self._distrusted: Ints = np.zeros(0, np.int64)
        self._by_uid: Ints = np.zeros(0, np.int64)
        self._sorted_uids: Ints = np.zeros(0, np.int32)

        new = self.sync_members(depsgraph.view_layer)
        self.boxes[new] = self._read(new, depsgraph)
        known = np.flatnonzero(self.known)
        self.tree = SceneTree(self.boxes[known], known, limits_of(depsgraph.scene))
        self.edited_poses(depsgraph.view_layer)

    def __len__(self) -> int:
        return len(self.objects)

    @property
    def known(self) -> Mask:
        return np.isfinite(self.boxes[:, 0])

    def pick(self, rows: Ints | Mask) -> list[bpy.types.Object]:
        return [self.objects[row] for row in np.arange(len(self))[rows].tolist()]

    def rows_of(self, uids: Ints | list[int]) -> Ints:
        """The rows of these session uids, less those that are not in the layer."""
        if not len(self._by_uid):
            return self._by_uid
        places = np.searchsorted(self._sorted_uids, uids).clip(max=len(self._by_uid) - 1)
        return self._by_uid[places[self._sorted_uids[places] == uids]]

    def mask_of(self, uids: Ints | list[int]) -> Mask:
        mask = np.zeros(len(self), bool)
        mask[self.rows_of(uids)] = True
        return mask

    def has_members_of(self, view_layer: bpy.types.ViewLayer) -> bool:
        return np.array_equal(self._members, bulk.uids(view_layer.objects)[_lasting(view_layer)])

    def sync_members(self, view_layer: bpy.types.ViewLayer) -> Ints:
        """Follow additions and removals. Returns the new rows, which are still to be inspected."""
        places = np.flatnonzero(_lasting(view_layer))
        uids = self._members = bulk.uids(view_layer.objects)[places]
        gone = np.flatnonzero(self.table["present"] & ~self.mask_of(uids))
        if len(gone):
            self.table[gone] = np.zeros(1, _ROW)
            self._place(gone, np.full((len(gone), 6), np.nan))
        arrivals = np.flatnonzero(~np.isin(uids, self.table["uid"]))
        first = len(self)
        if len(arrivals):
            members = list(view_layer.objects)
            self.objects += [members[place] for place in places[arrivals].tolist()]
            self.table = np.concatenate([self.table, np.zeros(len(arrivals), _ROW)])
            self.table["uid"][first:], self.table["present"][first:] = uids[arrivals], True
            self.boxes = np.pad(self.boxes, ((0, len(arrivals)), (0, 0)), constant_values=np.nan)
            self._poses = np.pad(self._poses, ((0, len(arrivals)), (0, 0)))
        present = np.flatnonzero(self.table["present"])
        self._by_uid = present[np.argsort(self.table["uid"][present])]
        self._sorted_uids = self.table["uid"][self._by_uid]
        self.in_opted_out_collection = self.mask_of(links.opted_out_collections())
        return np.arange(first, len(self))

    def edited_poses(self, view_layer: bpy.types.ViewLayer) -> Ints:
        """Rows whose own transform differs from the last call's, in the depsgraph or not."""
        lasting = _lasting(view_layer)
        rows = self.rows_of(bulk.uids(view_layer.objects)[lasting])
        poses = bulk.floats(view_layer.objects, "matrix_basis", 16)[lasting]
        edited = rows[(self._poses[rows] != poses).any(axis=1)]
        self._poses[rows] = poses
        return edited

    def with_descendants(self, rows: Ints) -> Ints:
        found = np.zeros(len(self), bool)
        while len(rows):
            found[rows] = True
            rows = np.flatnonzero(
                np.isin(self.table["parent_uid"], self.table["uid"][rows]) & ~found
            )
        return np.flatnonzero(found & self.table["present"])

    def inspect(self, rows: Ints, depsgraph: bpy.types.Depsgraph) -> None:
        """Read these objects afresh, after an edit."""
        if len(rows):
            self._place(rows, self._read(rows, depsgraph))

    def distrust(self, rows: Mask) -> None:
        """From now on, treat the bounds of these as unknown."""
        self._distrusted = np.flatnonzero(rows)
        self._place(self._distrusted, self.boxes[rows])

    def supply(self, boxes: Floats, triangles: Ints, emits: Mask) -> None:
        """Take a closer reading of every row."""
        self.table["triangles"], self.table["emits"] = triangles, emits & self.table["draws"]
        self._place(np.arange(len(self)), boxes)

    def remeasure(self, rows: Ints, depsgraph: bpy.types.Depsgraph) -> bool:
        """Follow these objects to a new frame. False if none had to be followed."""
        table = self.table[rows]
        moving = table["draws"] & ~table["predictable"]
        plain = moving & ~table["instances"] & self.known[rows] & (not self.lit)
        self.inspect(rows[moving & ~plain], depsgraph)
        if plain.any():
            evaluated = [obj.evaluated_get(depsgraph) for obj in self.pick(rows[plain])]
            local = np.array([bounds.own_box(obj) for obj in evaluated])
            self._place(
                rows[plain],
                box.transformed(local, bulk.array_of([o.matrix_world for o in evaluated])),
            )
        return bool(moving.any())

    def _place(self, rows: Ints, boxes: Floats) -> None:
        boxes[~np.isfinite(boxes).all(axis=1) | np.isin(rows, self._distrusted)] = np.nan
        changed = (boxes != self.boxes[rows]).any(axis=1)
        known = np.isfinite(boxes[:, 0])
        self.boxes[rows] = boxes
        self.tree.remove(rows[~known])
        self.tree.move(rows[changed & known], boxes[changed & known])

    def _read(self, rows: Ints, depsgraph: bpy.types.Depsgraph) -> Floats:
        """Fill in the table, and return the world boxes."""
        measurer, predictor = bounds.Measurer(depsgraph), self._shared or prediction.Predictor()
        materials = surfaces.Materials()
        records, local, matrices, padding = [], [], [], []
        for obj in self.pick(rows):
            draws = bounds.draws(obj)
            evaluated = obj.evaluated_get(depsgraph)
            matrix = predictor.matrix(obj) if draws else None
            predicted = predictor.box(obj) if matrix else None
            predictable = predicted is not None
            modified = predictable and len(obj.modifiers) > 0
            heavy = modified and prediction.deforms_every_frame(obj)
            if not draws:
                extent = bounds.Extent(bounds.UNKNOWN)
            elif predictable and (
                heavy or self.for_render or not (modified and evaluated.is_evaluated)
            ):
                extent = bounds.Extent(predicted, bounds.triangles(obj, self.for_render))
                extent.materials = bounds.slot_materials(obj) if self.lit else set()
            elif self._shared:
                extent = bounds.Extent(bounds.UNKNOWN, materials=bounds.slot_materials(obj))
            else:
                extent, matrix = measurer.extent(obj), evaluated.matrix_world
                if not evaluated.is_evaluated:
                    extent = bounds.Extent(bounds.UNKNOWN)
            surface = materials.surface(extent.materials if self.lit else ())
            local.append(np.zeros(6) if extent.box is None else extent.box)
            matrices.append(matrix or obj.matrix_world)
            padding.append(surface.displacement)
            row = _Row(
                uid=obj.session_uid,
                parent_uid=obj.parent.session_uid if obj.parent else -1,
                data_uid=obj.data.session_uid if obj.data else -1,
                present=True,
                draws=draws,
                is_light=obj.type == "LIGHT",
                streams=stamps.is_streaming(obj),
                never_cull=links.never_cull(obj),
                keyed_visibility=animation.keys_visibility(obj),
                editable=not (obj.library or obj.override_library),
                instances=not predictable and bounds.may_instance(obj),
                predictable=predictable,
                heavy=heavy,
                unevaluated=draws and not predictable and not evaluated.is_evaluated,
                triangles=extent.triangles,
                holds_lights=extent.has_lights,
                emits=surface.emits,
                reflects=surface.reflects,
            )
            records.append(row)
        self.table[rows] = np.array(records, _ROW)
        poses = bulk.array_of(matrices)
        # Displacement is measured in the object's space or the world's, whichever is larger.
        scales = np.linalg.norm(poses[:, :3, :3], axis=1).max(axis=1, initial=1)
        world = box.grown(box.transformed(np.reshape(local, (-1, 6)), poses), padding * scales)
        world[~np.isfinite(world).all(axis=1)] = np.nan
        return world


def _lasting(view_layer: bpy.types.ViewLayer) -> Mask:
    """The layer's objects but for streamed tiles, which come and go by their own rules."""
    return ~bulk.flags(view_layer.objects, "is_runtime_data")
