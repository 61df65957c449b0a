"""A capture's anchors, as a few loose edges of its mesh.

Edges cost nothing for each splat, the modifier can read them, and Join carries them along, so they
also say which rows of a joined mesh were which capture.
"""

from dataclasses import dataclass

import bpy
import numpy as np

from ....core.arrays import Floats, Ints
from ....core.splats import anchors
from ....core.splats.packing import Encoding, Layout
from ...base import bulk
from .. import meshes

_NUMBERS = tuple(f"{anchors.STEP}_{name}" for name in ("row", "rows", "kind"))
KIND = _NUMBERS[2]
_ENCODINGS = Encoding.PACKED, Encoding.PALETTE, Encoding.FLOAT


@dataclass(frozen=True, eq=False)
class Steps:
    """Some anchors, from which the applied transform can be fitted."""

    own: Floats  # (k, 3), in the capture's own frame
    places: Floats  # (k, 2, 3): where their ends are now

    def fit(self, known: Floats) -> tuple[Floats, bool]:
        return anchors.fit(self.own, self.places[:, 1] - self.places[:, 0], known)


@dataclass(frozen=True, eq=False)
class Part(Steps):
    """A run of vertices that is one whole capture, as it was anchored."""

    rows: range
    layout: Layout
    antialiased: bool


@dataclass(frozen=True, eq=False)
class Anchors(Steps):
    """All the anchors of a mesh, and the captures that they mark."""

    parts: list[Part]

    @property
    def rows(self) -> int:
        """How many vertices belong to a whole part."""
        return sum(len(part.rows) for part in self.parts)


def are_in(mesh: bpy.types.Mesh) -> bool:
    kinds = {anchors.STEP: "FLOAT_VECTOR"} | dict.fromkeys(_NUMBERS, "INT")
    return all(meshes.has_attribute(mesh, name, kind, "EDGE") for name, kind in kinds.items())


def read(mesh: bpy.types.Mesh) -> Anchors:
    if not (are_in(mesh) and mesh.edges):
        return Anchors(np.zeros((0, 3)), np.zeros((0, 2, 3)), [])
    numbers = np.hstack([bulk.values(mesh.attributes[name].data, "value") for name in _NUMBERS])
    marked = numbers[:, 1] > 0
    row, rows, kind = numbers[marked].T
    ends = bulk.values(mesh.edges, "vertices")[marked]
    own = bulk.floats(mesh.attributes[anchors.STEP].data, "vector", 3)[marked]
    places = np.array([mesh.vertices[end].co for end in ends.ravel()], "f4").reshape(-1, 2, 3)
    parts, starts = [], ends[:, 0] - row
    for start in np.unique(starts[row == 0]).tolist():
        its = np.flatnonzero(starts == start)
        word, stop = int(kind[its[0]]), start + int(rows[its[0]])
        if len(its) == word >> 5 and ends[its].max() == stop - 1:
            layout = Layout(_ENCODINGS[word & 3], word >> 2 & 3)
            parts.append(Part(own[its], places[its], range(start, stop), layout, bool(word & 16)))
    return Anchors(own, places, parts)


def write(
    mesh: bpy.types.Mesh,
    centres: Floats,
    applied: Floats,
    layout: Layout,
    antialiased: bool,
    spares: bool = True,
) -> None:
    """Anchor the mesh afresh. `centres` are all its vertices, which `applied` has moved."""
    if not len(centres):
        return
    pairs = anchors.choose(centres)
    if pairs is None and not spares:
        pairs = np.array([(0, row) for row in range(1, len(centres))])
    if pairs is None:
        pairs, centres = _add_spares(mesh, centres)
    if len(mesh.edges) > len(pairs) or mesh.polygons:
        meshes.delete_edges(mesh)
    mesh.edges.add(len(pairs) - len(mesh.edges))
    mesh.edges.foreach_set("vertices", pairs.astype(np.int32).ravel())
    for name in (anchors.STEP, *_NUMBERS):
        if attribute := mesh.attributes.get(name):
            mesh.attributes.remove(attribute)
    steps = anchors.moved(centres[pairs[:, 1]] - centres[pairs[:, 0]], np.linalg.inv(applied))
    bulk.set_attribute(mesh, anchors.STEP, "FLOAT_VECTOR", steps, "EDGE")
    kind = _ENCODINGS.index(layout.encoding) | layout.sh_degree << 2 | antialiased << 4
    columns = np.broadcast_arrays(pairs[:, 0], len(centres), kind | len(pairs) << 5)
    for name, values in zip(_NUMBERS, columns, strict=True):
        bulk.set_attribute(mesh, name, "INT", values, "EDGE")


def _add_spares(mesh: bpy.types.Mesh, centres: Floats) -> tuple[Ints, Floats]:
    first, centres = len(centres), np.vstack([centres, anchors.spares(centres)], dtype="f4")
    mesh.vertices.add(len(centres) - first)
    marks = mesh.attributes.get(anchors.SPARE)
    marks = marks or mesh.attributes.new(anchors.SPARE, "BOOLEAN", "POINT")
    for row in range(first, len(centres)):
        mesh.vertices[row].co, marks.data[row].value = centres[row], True
    return anchors.completed([(first + k, first + 3) for k in range(3)], centres), centres
