"""Occlusion culling for the viewport.

A proof of cover takes too long for every frame. It is made for all views near the coming ones,
and stands until the view leaves those or an occluder changes.
"""

import math
import time
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ....core import boxes as box
from ....core.arrays import Floats, Ints, Mask
from ....core.lookahead import MOST_STEPS
from ....core.payback import Payback
from ....core.tracing import models
from ....core.tracing.coverage import Cover
from ....core.tracing.models import Piece, Placement
from ....core.tracing.stage import Stage, boxes_of
from ....core.view import View
from ...base import bulk
from ...geometry import capture_proxies
from ...scene import cages, cameras
from ...scene.finishes import Finishes
from ...scene.inventory import Inventory
from ...scene.render_views import Exposure

_MOST_OCCLUDERS, _MOST_TRIANGLES = 200, 60_000
_SMALLEST_OCCLUDER = 0.05  # of the frame's width
_WIDEST_PAN = 0.25  # radians; a wider one would need a proof in every direction
_OBJECT_TRIANGLES = 2000  # that take about as long to draw as one more object


def is_wanted(view_layer: bpy.types.ViewLayer) -> bool:
    spaces = (area.spaces.active for area in cameras.viewports(view_layer))
    return view_layer.id_data.octant.cull_covered and not any(map(_sees_through, spaces))


def _sees_through(space: bpy.types.SpaceView3D) -> bool:
    shading = space.shading
    return bool(
        shading.type == "WIREFRAME"
        or (shading.type == "SOLID" and (shading.show_xray or shading.show_backface_culling))
        or space.local_view
        or space.use_local_collections
        or space.region_3d.use_clip_planes
        or not space.show_object_viewport_mesh
    )


@dataclass
class _Proof:
    middle: View
    slip: float
    turn: float
    cover: Cover
    occluders: Ints
    boxes: Floats  # as they were when `covered` was found
    covered: Mask
    proxies: list[int]  # the rows that cover on behalf of their captures

    def holds_for(self, view: View) -> bool:
        slip, turn = self.middle.step_to(view)
        same_lens = replace(view, to_world=self.middle.to_world).same_as(self.middle)
        return same_lens and slip <= self.slip and turn <= self.turn + 1e-3

    def covered_among(self, boxes: Floats) -> Mask:
        moved = np.flatnonzero((boxes != self.boxes).any(axis=1))
        rows = moved[np.isfinite(boxes[moved, 0])]
        self.boxes[moved], self.covered[moved] = boxes[moved], False
        self.covered[rows] = ~self.cover.may_show(boxes[rows])
        return self.covered


class Covering:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._payback = inventory, Payback()
        self._proof: _Proof | None = None
        self._restless: Ints = np.zeros(0, int)  # rows that time has moved
        self._reach = math.inf  # how far ahead of the eye a proof should hold
        self._promise = self._hope = 0.0  # the share of the drawing that it saves, and the next may
        self.is_due = False  # a proof is waiting for a pause

    def forget(self, changed: Ints | None = None, by_time: bool = False) -> None:
        """Drop the proof, or only if one of these rows is among its occluders."""
        if by_time and changed is not None:
            self._restless = np.union1d(self._restless, changed)
        if self._proof and (changed is None or np.isin(self._proof.occluders, changed).any()):
            self._proof = None

    def check_proxies(self, view_layer: bpy.types.ViewLayer) -> bool:
        """Drop a proof that rests on a capture which has changed. Returns whether it did."""
        rows, objects = self._proof.proxies if self._proof else [], self._inventory.objects
        present = self._inventory.table["present"][rows].all()
        stale = not (present and all(capture_proxies.covers(objects[k], view_layer) for k in rows))
        if stale:
            self._proof = None
        return stale

    def covered(
        self,
        views: list[View],
        coming: list[View] | None,
        in_view: Mask,
        drawn: Mask,
        depsgraph: bpy.types.Depsgraph,
    ) -> Mask:
        """The rows that `drawn` ones cover. `coming` has the next views, or is None in a pause."""
        self.check_proxies(depsgraph.view_layer)
        boxes, proof, start = self._inventory.boxes, self._proof, time.perf_counter()
        if coming is not None:
            self._payback.frame(start, helped=bool(proof and self._promise > 0.05))
        if len(views) != 1:
            return np.zeros(len(boxes), bool)
        stands = proof and len(proof.boxes) == len(boxes) and drawn[proof.occluders].all()
        if not (proof and stands and proof.holds_for(views[0])):
            self._proof = proof = None
            near = [view for view in coming or () if self._is_near(views[0], view)]
            # A proof for this view alone would not last to the next frame.
            near = near or [
                view for view in (coming or [])[:1] if views[0].step_to(view)[1] < _WIDEST_PAN
            ]
            frames = MOST_STEPS * len(near) // len(coming) if coming else 0
            if coming is None or (near and self._payback.is_worth_trying(frames)):
                self._proof = proof = self._prove([*views, *near], drawn, depsgraph)
                self._judge(proof, in_view)
                self._payback.worked(start, time.perf_counter(), self._hope, coming is None)
        self.is_due = not proof
        if not proof:
            return np.zeros(len(boxes), bool)
        objects = depsgraph.view_layer.objects
        in_front = bulk.uids(objects)[bulk.flags(objects, "show_in_front")]
        return proof.covered_among(boxes) & ~self._inventory.mask_of(in_front)

    def _is_near(self, view: View, other: View) -> bool:
        slip, turn = view.step_to(other)
        return slip < self._reach and turn < _WIDEST_PAN

    def _judge(self, proof: _Proof, in_view: Mask) -> None:
        load = (self._inventory.table["triangles"] + _OBJECT_TRIANGLES) * in_view
        self._promise = load[proof.covered_among(self._inventory.boxes)].sum() / max(load.sum(), 1)
        if proof.slip and self._promise < self._hope / 2:  # it allowed for too much movement
            self._reach, self._hope = proof.slip, self._hope * 0.75
        else:
            self._reach, self._hope = 3 * proof.slip or self._reach, self._promise

    def _prove(self, views: list[View], drawn: Mask, depsgraph: bpy.types.Depsgraph) -> _Proof:
        middle, margin = views[len(views) // 2], depsgraph.scene.octant.margin
        slip, turn = np.max([middle.step_to(view) for view in views], axis=0) * 1.1
        wide, offset = Exposure([middle], slip, math.inf, turn).as_one()
        wide = wide.with_margin(max(margin, 0.01))
        finishes, rows, placements = Finishes(eevee=True), [], []
        proxies = {}
        for row in self._candidates(wide, drawn).tolist():
            obj = self._inventory.objects[row].evaluated_get(depsgraph)
            if _is_solid(obj):
                slots = [finishes.row_of(slot.material) for slot in obj.material_slots]
                shape = cages.of_mesh(obj.data, slots, finishes, _MOST_TRIANGLES)
                rows.append(row)
                placements.append(Placement(Piece(shape), np.array(obj.matrix_world)))
            elif obj.is_evaluated and capture_proxies.covers(obj.original, depsgraph.view_layer):
                proxies[row] = capture_proxies.occluder(obj)
        model, table = models.assembled(placements), finishes.table()
        table["opaque"] &= table["displacement"] == 0
        occluders = Stage(model, *boxes_of(model), table).occluders(wide, np.ones(len(rows), bool))
        cover = Cover(wide, offset, occluders, list(filter(None, proxies.values())))
        untested = np.full_like(self._inventory.boxes, np.nan)
        occluding, nothing = np.array([*rows, *proxies], int), np.zeros(len(untested), bool)
        # One that is covered itself may change as it likes.
        occluding = occluding[cover.may_show(self._inventory.boxes[occluding])]
        return _Proof(middle, slip, turn, cover, occluding, untested, nothing, list(proxies))

    def _candidates(self, view: View, drawn: Mask) -> Ints:
        """The objects that look largest for their triangles."""
        inventory, table = self._inventory, self._inventory.table
        rows = np.setdiff1d(inventory.tree.query(view.frustum()).ids, self._restless)
        rows = rows[(drawn & ~table["heavy"] & ~table["keyed_visibility"])[rows]]
        boxes, triangles = inventory.boxes[rows], table["triangles"][rows]
        widths = 2 * box.radii(boxes) * view.pixels_per_unit(box.distances(boxes, view.eye))
        widths = np.minimum(widths / max(view.size), 1)
        order = np.argsort((triangles + 200) / (widths**2 + 1e-12), kind="stable")
        order = order[(widths[order] > _SMALLEST_OCCLUDER) & (triangles[order] > 0)]
        return rows[order[np.cumsum(triangles[order]) <= _MOST_TRIANGLES][:_MOST_OCCLUDERS]]


def _is_solid(obj: bpy.types.Object) -> bool:
    """Whether the viewport draws an evaluated object's own faces, and opaque."""
    if not obj.is_evaluated or obj.type != "MESH" or obj.mode != "OBJECT" or obj.animation_data:
        return False
    materials = (slot.material for slot in obj.material_slots if slot.material)
    opaque = obj.color[3] == 1 and all(each.diffuse_color[3] == 1 for each in materials)
    in_place = obj.show_instancer_for_viewport and not (obj.parent and obj.parent.is_instancer)
    return opaque and in_place and obj.visible_camera and obj.display_type in {"SOLID", "TEXTURED"}
