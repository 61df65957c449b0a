"""What a splat object was like at the last update. Join deletes objects without a warning."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.splats.edits import Edits
from ...base.nodes.inputs import Input
from ...geometry.splats import file_record, modifiers, storage
from ...geometry.splats.anchor_edges import Anchors, Steps
from ...geometry.splats.controls import CropSlot
from . import file_frame, modifier_values, orientation
from .cameras import roots


@dataclass(frozen=True, eq=False)
class CropShape:
    uid: int
    to_world: Floats
    is_child: bool
    is_placed: bool  # in a collection

    @classmethod
    def of(cls, shape: bpy.types.Object, obj: bpy.types.Object) -> "CropShape":
        to_world = modifier_values.shape_to_world(shape)
        return cls(shape.session_uid, to_world, shape.parent == obj, bool(shape.users_collection))

    def find(self) -> bpy.types.Object | None:
        return next((obj for obj in bpy.data.objects if obj.session_uid == self.uid), None)


@dataclass(frozen=True, eq=False)
class Snapshot:
    name: str
    rows: int
    to_world: Floats
    anchors: Anchors
    up_axis: str
    settings: dict[Input, Any]
    edits: Edits  # with a crop of the world's space
    shapes: dict[CropSlot, CropShape]
    site: file_frame.Site | None
    from_file: Floats  # to the world, for a capture that has a site
    has_strays: bool
    camera_roots: frozenset[int]

    @classmethod
    def of(cls, obj: bpy.types.Object, anchors: Anchors) -> "Snapshot":
        modifier = storage.modifier_of(obj)
        shapes = {slot: CropShape.of(each, obj) for slot, each in modifiers.crops(modifier).items()}
        site, from_file = file_frame.Site.of(obj), np.array(obj.matrix_world, float)
        if site:
            applied, _ = anchors.fit(storage.last_applied(obj.data))
            from_file = from_file @ file_record.to_mesh(obj.data, anchors, applied)
        return cls(
            obj.name,
            len(obj.data.vertices),
            np.array(obj.matrix_world),
            anchors,
            orientation.up_axis(obj),
            modifiers.settings(modifier),
            modifier_values.edits(modifier, np.eye(4)),
            shapes,
            site,
            from_file,
            file_record.has_strays(obj.data),
            roots.of(obj),
        )

    def distance_to(self, anchors: Steps, to_world: Floats) -> float:
        """How far its anchors were from these, as a share of their spread. Rounding counts as 0."""
        if not (len(anchors.own) and np.array_equal(anchors.own, self.anchors.own)):
            return np.inf
        here, there = (
            each.places @ matrix[:3, :3].T + matrix[:3, 3]
            for each, matrix in ((anchors, to_world), (self.anchors, self.to_world))
        )
        spread = np.abs(here - here[0, 0]).max() or 1
        return round(float(np.abs(here - there).max() / spread), 4)
