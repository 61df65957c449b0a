"""What a splat object was like at the last update. Join deletes objects without a warning."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.splats.edits import Edits
from ..nodes.inputs import Input
from . import controls, modifiers, orientation, readout, storage
from .anchor_edges import Anchors


@dataclass(frozen=True, eq=False)
class CropShape:
    uid: int
    to_world: Floats
    is_child: bool

    def find(self) -> bpy.types.Object | None:
        return next((obj for obj in bpy.data.objects if obj.session_uid == self.uid), None)


@dataclass(frozen=True, eq=False)
class Snapshot:
    name: str
    to_world: Floats
    applied: Floats
    anchors: Anchors
    up_axis: str
    settings: dict[Input, Any]
    edits: Edits  # with a crop of the world's space
    shape: CropShape | None

    @classmethod
    def of(cls, obj: bpy.types.Object, anchors: Anchors) -> "Snapshot":
        modifier = storage.modifier_of(obj)
        shape = controls.CROP.get(modifier)
        return cls(
            obj.name,
            np.array(obj.matrix_world),
            storage.last_applied(obj.data),
            anchors,
            orientation.up_axis(obj),
            modifiers.settings(modifier),
            readout.edits(modifier, np.eye(4)),
            shape and CropShape(shape.session_uid, np.array(shape.matrix_world), shape.parent == obj),
        )
