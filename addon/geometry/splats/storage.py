"""Packed splats in a mesh of loose vertices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats
from ....core.errors import OctantError
from ....core.splats import anchors, palette, states
from ....core.splats.detail import tree
from ....core.splats.loading import StoredSplats
from ....core.splats.packing import FORMAT_VERSION, PALETTE, POSITION, Attributes, Encoding, Layout
from ...base import bulk, stamps
from ..meshes import has_attribute
from . import anchor_edges, file_record
from .node_group import SPLATS

STAMP = stamps.SPLATS
modifier_of = SPLATS.on
_FIELDS = {
    "INT": ("value", 1, "i4"),
    "FLOAT": ("value", 1, "f4"),
    "FLOAT_VECTOR": ("vector", 3, "f4"),
    "BOOLEAN": ("value", 1, "?"),
    "INT8": ("value", 1, "i1"),
}
_WHOLE_KINDS = {"int32": "INT", "int8": "INT8", "bool": "BOOLEAN"}
_LINKS = tree.PARENT, tree.NODE


@dataclass(frozen=True)
class SplatInfo:
    count: int  # of original splats, the hidden and deleted ones included
    merged: int  # 0 without a whole detail tree
    bytes: int
    layout: Layout
    antialiased: bool  # trained with an opacity that makes up for the screen-space blur
    edited: bool  # vertices were added, deleted or reordered, which breaks a tree
    fault: str  # why the splats cannot be drawn or exported as they were, if so
    hidden: int
    deleted: int
    revision: int  # a random number that each of Octant's edits changes; 0 before the first

    @property
    def present(self) -> int:
        return self.count - self.hidden - self.deleted


def create_mesh(name: str, stored: StoredSplats, spares: bool = True) -> bpy.types.Mesh:
    """Make a splat mesh, emptying `stored.attributes` so that no splat is held twice."""
    mesh = bpy.data.meshes.new(name)
    file_record.start(mesh, stored.origin)
    fill(mesh, stored, np.eye(3) * stored.unit, spares=spares)
    return mesh


def fill(
    mesh: bpy.types.Mesh,
    stored: StoredSplats,
    applied: Floats,
    moved: bool = False,
    spares: bool = True,
) -> None:
    """Replace all that the mesh holds. Its vertices are the centres, `moved` by `applied`."""
    attributes, layout = stored.attributes, stored.layout
    if not moved:
        attributes[POSITION] = anchors.moved(attributes[POSITION], applied)
    if states.STATE in attributes and not attributes[states.STATE].any():
        del attributes[states.STATE]
    centres = attributes[POSITION]
    mesh.clear_geometry()
    mesh.vertices.add(len(centres))
    if selection := mesh.attributes.get(".select_vert"):
        mesh.attributes.remove(selection)
    mesh[STAMP] = {
        "version": FORMAT_VERSION,
        "encoding": layout.encoding.value,
        "sh_degree": layout.sh_degree,
        "antialiased": stored.antialiased,
        "rows": len(centres),
        "merged": len(centres) - stored.count,
    }
    if layout.encoding is Encoding.PALETTE:
        mesh[STAMP]["palette"] = palette.words_in(attributes, layout).tolist()
    note_states(mesh, attributes)
    for key in list(attributes):
        write(mesh, layout.stored_name(key), attributes.pop(key))
    anchor(mesh, centres, applied, spares)


def write(mesh: bpy.types.Mesh, name: str, values: NDArray[Any]) -> None:
    kind = _WHOLE_KINDS.get(values.dtype.name, "FLOAT_VECTOR" if values.ndim == 2 else "FLOAT")
    bulk.set_attribute(mesh, name, kind, values)


def note_states(mesh: bpy.types.Mesh, attributes: Attributes) -> None:
    """Count the hidden and deleted splats, for the sidebar to show without reading them."""
    if states.STATE in attributes:
        gone = attributes[states.STATE] & states.GONE
        gone = gone[attributes[tree.NODE] >= 0] if tree.NODE in attributes else gone
        hidden = int(np.count_nonzero(gone == states.HIDDEN))
        mesh[STAMP].update({"hidden": hidden, "deleted": int(np.count_nonzero(gone)) - hidden})


def anchor(mesh: bpy.types.Mesh, centres: Floats, applied: Floats, spares: bool = True) -> None:
    """Anchor a mesh, so that a later transform of these vertices can be worked out."""
    stamp = mesh[STAMP]
    anchor_edges.write(mesh, centres, applied, _layout(stamp), bool(stamp["antialiased"]), spares)
    stamp["applied"] = applied.ravel().tolist()
    file_record.mark(mesh, anchor_edges.read(mesh), applied)
    stamp["spares"] = int(column(mesh, anchors.SPARE).sum()) if _has_spares(mesh) else 0


def last_applied(mesh: bpy.types.Mesh) -> Floats:
    """The applied matrix as Octant last saw it."""
    return np.reshape(list(mesh[STAMP].get("applied", np.eye(3).ravel())), (3, 3))


def applied(obj: bpy.types.Object) -> Floats:
    """The 3x3 matrix from the frame of the stored shapes and harmonics to the mesh's."""
    with temporary_mesh(obj) as mesh:
        return anchor_edges.read(mesh).fit(last_applied(obj.data))[0]


def from_file(obj: bpy.types.Object) -> Floats:
    """The 4x4 matrix from the coordinates of the imported file to the mesh's."""
    with temporary_mesh(obj) as mesh:
        found = anchor_edges.read(mesh)
    return file_record.to_mesh(obj.data, found, found.fit(last_applied(obj.data))[0])


def read(obj: bpy.types.Object) -> StoredSplats:
    """Read an object's splats, in the capture's own frame."""
    about = required_info(obj)
    if about.fault:
        raise OctantError(about.fault)
    attributes = read_attributes(obj)
    if (words := obj.data[STAMP].get("palette")) is not None:
        attributes[PALETTE] = np.array(words, np.int32)
    return StoredSplats(attributes, about.layout, about.count, [], about.antialiased)


def read_attributes(
    obj: bpy.types.Object, names: list[str] | None = None, own_frame: bool = True
) -> Attributes:
    """Read those of `names` that exist, or all. Without `own_frame`, in the object's space."""
    stamp = obj.data[STAMP]
    attributes = read_rows(obj, _layout(stamp), slice(None), names, stamp["version"])
    if own_frame and POSITION in attributes:
        attributes[POSITION] = anchors.moved(attributes[POSITION], np.linalg.inv(applied(obj)))
    return attributes


def read_rows(
    obj: bpy.types.Object,
    layout: Layout,
    rows: slice,
    names: list[str] | None = None,
    version: int = FORMAT_VERSION,
) -> Attributes:
    """The splats among some vertices, as they are stored."""
    kinds = {POSITION: "FLOAT_VECTOR"} | layout.data_types | dict.fromkeys(_LINKS, "INT")
    kinds[states.STATE], attributes = "INT8", {}
    for name in kinds if names is None else names:
        stored_name = layout.stored_name(name, version)
        with temporary_mesh(obj) as mesh:
            if has_attribute(mesh, stored_name, kinds[name]):
                values = column(mesh, stored_name)[rows]
                spare = _has_spares(mesh) and column(mesh, anchors.SPARE)[rows]
                attributes[name] = values if spare is False else values[~spare]
    return attributes


@contextmanager
def temporary_mesh(obj: bpy.types.Object) -> Iterator[bpy.types.Mesh]:
    """Lend a copy to read from: even reading makes Blender duplicate an array that is shared."""
    try:
        yield obj.to_mesh()
    finally:
        obj.to_mesh_clear()


def column(mesh: bpy.types.Mesh, name: str) -> NDArray[Any]:
    attribute = mesh.attributes[name]
    field, width, kind = _FIELDS[attribute.data_type]
    values = np.empty(len(attribute.data) * width, kind)
    attribute.data.foreach_get(field, values)
    return values.reshape(-1, width) if width > 1 else values


def info(obj: bpy.types.Object | None) -> SplatInfo | None:
    """Describe an object's splats; None unless it has some in a format that this Octant knows."""
    stamp = obj.data.get(STAMP) if obj and obj.type == "MESH" else None
    if not obj or not stamp or stamp["version"] > FORMAT_VERSION:
        return None
    mesh, layout = obj.data, _layout(stamp)
    rows = len(mesh.vertices) - stamp.get("spares", 0)
    links = sum(has_attribute(mesh, name, "INT") for name in _LINKS)
    edited = rows != stamp["rows"] or "edited" in stamp or bool(stamp["merged"] and links < 2)
    merged = 0 if edited else stamp["merged"]
    words = 3 + links + sum(_FIELDS[kind][1] for kind in layout.data_types.values())
    antialiased, fault = bool(stamp["antialiased"]), stamp.get("fault") or _fault(obj, edited)
    size = rows * (words * 4 + (has_states := has_attribute(mesh, states.STATE, "INT8")))
    gone = (stamp.get(name, 0) * has_states for name in ("hidden", "deleted"))
    described = rows - merged, merged, size, layout, antialiased, edited, fault
    return SplatInfo(*described, next(gone), next(gone), stamp.get("revision", 0))


def required_info(obj: bpy.types.Object) -> SplatInfo:
    if not (found := info(obj)):
        raise OctantError(f'"{obj.name}" holds no splats that this Octant knows; update Octant.')
    return found


def splat_objects() -> list[bpy.types.Object]:
    return list(filter(info, SPLATS.users()))


def _fault(obj: bpy.types.Object, edited: bool) -> str:
    stamp = obj.data[STAMP]
    layout = _layout(stamp)
    for key, kind in (layout.data_types | ({tree.NODE: "INT"} if stamp["merged"] else {})).items():
        if not has_attribute(obj.data, name := layout.stored_name(key, stamp["version"]), kind):
            return f'"{obj.name}" has lost its attribute {name}; undo that, or import it again.'
    if edited and layout.encoding is Encoding.PALETTE and "palette" not in stamp:
        return f'"{obj.name}" lost its palette when its vertices were edited; import it again.'
    return ""


def _layout(stamp: Any) -> Layout:
    return Layout(Encoding(stamp["encoding"]), stamp["sh_degree"])


def _has_spares(mesh: bpy.types.Mesh) -> bool:
    return has_attribute(mesh, anchors.SPARE, "BOOLEAN")
