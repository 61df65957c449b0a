"""A scatter's hidden cells over a frame range, stored so that its modifier needs no Octant.

The list's own modifier picks out each frame's cells, so only a baked scatter depends on time.
"""

import bpy
import numpy as np

from ...core.arrays import Floats
from ..base import bulk
from ..base.nodes.graph import Graph, Value
from ..base.nodes.modifier_groups import ModifierGroup
from . import cell_nodes
from .hidden_cells import BAKE_LIFTED, BAKED, CULLERS

_FROM, _UNTIL = "octant_hidden_from", "octant_hidden_until"


def _build(g: Graph, geometry: Value) -> Value:
    with g.frame("This frame's cells"):
        frame = g.node("GeometryNodeInputSceneTime")["Frame"]
        shown = (frame < g.attribute(_FROM, "FLOAT")) | (frame >= g.attribute(_UNTIL, "FLOAT"))
        is_cell = g.attribute(cell_nodes.SIZE, "FLOAT") > 0.0
        return geometry.then("GeometryNodeDeleteGeometry", shown & is_cell)


FRAME_PICKER = ModifierGroup(
    "octant_baked_cells_group",
    ".Octant Baked Cells",
    "Keeps the cells that a bake hides at this frame",
    [],
    _build,
)


def store(scatter: bpy.types.Object, cells: Floats, spans: Floats) -> bpy.types.Object:
    """Hide each (x, y, z, size) of `cells` from one frame until another. Returns the list."""
    holder = cell_nodes.new_list(".Octant Baked Cells")
    cell_nodes.write(holder.data, cells[:, :3].astype(np.int32), cells[:, 3])
    for name, frames in zip((_FROM, _UNTIL), spans.T, strict=True):
        bulk.set_attribute(holder.data, name, "FLOAT", np.append(frames, 0))
    FRAME_PICKER.add_to(holder)
    BAKED.set(CULLERS.on(scatter), holder)
    return holder


def lift(scatter: bpy.types.Object, lifted: bool) -> None:
    for modifier in CULLERS.all_on(scatter):
        BAKE_LIFTED.update(modifier, lifted)


def detach(scatter: bpy.types.Object) -> None:
    for modifier in CULLERS.all_on(scatter):
        BAKED.update(modifier, None)
    lift(scatter, False)
