"""Frozen splat tiles: one capture with every frame's tiles, and a modifier that hides the others.

The modifier's table has a vertex for each run of frames in which a tile shows. Its x is the number
of that tile's first vertex, which the tile's splats hold too, and its y and z bound the frames.
"""

from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np

from ...core.arrays import Floats, Mask
from ...core.splats import mosaic, states
from ...core.splats.loading import StoredSplats
from ...core.splats.mosaic import Chunk
from ..base import bulk, stamps
from ..base.nodes import fields
from ..base.nodes.graph import Graph, Value
from ..base.nodes.inputs import Input
from ..base.nodes.modifier_groups import ModifierGroup
from .meshes import has_attribute
from .splats import modifiers, storage

_TILE = "octant_tile_run"
_TABLE = Input("Table", "Object", "Set by Octant: the frames in which each tile shows")
_EVER = 1e7  # frames; beyond the frozen range, the tiles of its nearest frame stay


def _build(g: Graph, mesh: Value) -> Value:
    with g.frame("Tiles of this frame"):
        table = g.input(_TABLE).then("GeometryNodeObjectInfo")["Geometry"]
        tile, first, last = fields.position(g).xyz()
        frame = g.node("GeometryNodeInputSceneTime")["Frame"]
        runs = fields.summed((frame >= first) & (frame < last), fields.whole(tile))["Total"]
        hidden = g.sample(table, runs < 1, g.attribute(_TILE, "INT"))
        return g.store(mesh, states.STATE, g.choose(hidden, states.HIDDEN, 0), "INT8")


FRAMES = ModifierGroup(
    stamps.FROZEN_SPLATS_GROUP,
    "Octant Frozen Tiles",
    "Hides the frozen splat tiles that the present frame does not need",
    (_TABLE,),
    _build,
)


def create(name: str, tiles: Sequence[tuple[StoredSplats, Mask]], start: int) -> bpy.types.Object:
    """A capture of some tiles, each with the frames from `start` that show it."""
    stored = mosaic.joined([splats for splats, _ in tiles])
    runs = [_runs(visible, start) for _, visible in tiles]
    firsts = np.cumsum([0, *map(len, runs)])[:-1].astype(np.int32)
    if varies := not all(visible.all() for _, visible in tiles):
        stored.attributes[_TILE] = np.repeat(firsts, [splats.count for splats, _ in tiles])
    obj = bpy.data.objects.new(name, storage.create_mesh(name, stored))
    if varies:
        rows = np.column_stack([np.repeat(firsts, list(map(len, runs))), np.vstack(runs)])
        mesh = bpy.data.meshes.new(f".{name} Frames")
        mesh.vertices.add(len(rows))
        bulk.set_attribute(mesh, "position", "FLOAT_VECTOR", rows.astype(np.float32))
        _TABLE.set(FRAMES.add_to(obj), bpy.data.objects.new(mesh.name, mesh))
    modifiers.add(obj)
    return obj


def varies(obj: bpy.types.Object) -> bool:
    """Whether it holds tiles that only some frames show."""
    return bool(_table(obj) and has_attribute(obj.data, _TILE, "INT"))


def chunks_of(obj: bpy.types.Object) -> dict[int, Chunk]:
    """The tiles of a capture that `varies`, by the numbers that `shown_at` gives."""
    whole = storage.read(obj)
    with storage.temporary_mesh(obj) as mesh:
        tiles = storage.column(mesh, _TILE)[: whole.count]
    starts = np.flatnonzero(np.diff(tiles, prepend=-1)).tolist()
    chunks = {}
    for start, stop in zip(starts, [*starts[1:], len(tiles)], strict=True):
        attributes = {name: values[start:stop] for name, values in whole.attributes.items()}
        chunks[int(tiles[start])] = Chunk(replace(whole, attributes=attributes, count=stop - start))
    return chunks


def shown_at(obj: bpy.types.Object, frame: float) -> tuple[int, ...]:
    tile, first, last = bulk.floats(_table(obj).vertices, "co", 3).T
    return tuple(tile[(frame >= first) & (frame < last)].astype(int).tolist())


def _table(obj: bpy.types.Object) -> bpy.types.Mesh:
    table = (modifier := FRAMES.on(obj)) and _TABLE.get(modifier)
    return table.data if table and table.type == "MESH" else None


def _runs(visible: Mask, start: int) -> Floats:
    """(runs, 2) frames. They end between frames, so that none does inside an open shutter."""
    moments = np.arange(len(visible) + 1) + start - 0.5
    moments[[0, -1]] = -_EVER, _EVER
    return moments[np.diff(visible, prepend=False, append=False)].reshape(-1, 2)
