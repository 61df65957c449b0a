"""Packed splats in a mesh of loose vertices."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.errors import OctantError
from ...core.splats.loading import StoredSplats
from ...core.splats.packing import FORMAT_VERSION, POSITION, Attributes, Encoding, Layout
from .. import bulk
from .node_group import SPLATS

STAMP = "octant_splats"
_FIELDS = {"INT": ("value", 1), "FLOAT": ("value", 1), "FLOAT_VECTOR": ("vector", 3)}


@dataclass(frozen=True)
class SplatInfo:
    count: int  # of original splats
    merged: int  # 0 without a whole detail tree
    bytes: int
    layout: Layout
    antialiased: bool  # trained with an opacity that makes up for the screen-space blur
    edited: bool  # vertices were added or deleted, which breaks a tree and a palette


def create_mesh(name: str, stored: StoredSplats) -> bpy.types.Mesh:
    """Empties `stored.attributes` as it goes, so that no splat is held twice."""
    mesh = bpy.data.meshes.new(name)
    rows = len(stored.attributes[POSITION])
    mesh.vertices.add(rows)
    if selection := mesh.attributes.get(".select_vert"):
        mesh.attributes.remove(selection)
    for key in list(stored.attributes):
        values = stored.attributes.pop(key)
        data_type = (
            "INT" if values.dtype == np.int32 else "FLOAT_VECTOR" if values.ndim == 2 else "FLOAT"
        )
        bulk.set_attribute(mesh, key, data_type, values)
    mesh[STAMP] = {
        "version": FORMAT_VERSION,
        "encoding": stored.layout.encoding.value,
        "sh_degree": stored.layout.sh_degree,
        "antialiased": stored.antialiased,
        "rows": rows,
        "merged": rows - stored.count,
    }
    return mesh


def read(obj: bpy.types.Object) -> StoredSplats:
    about = required_info(obj)
    return StoredSplats(read_attributes(obj), about.layout, about.count, [], about.antialiased)


def read_attributes(obj: bpy.types.Object, names: list[str] | None = None) -> Attributes:
    """Those of `names` that the mesh has, or all."""
    attributes = {}
    for name in [a.name for a in _splat_attributes(obj.data) if not names or a.name in names]:
        # Even reading makes Blender copy an array that it shares, so read from a passing mesh.
        attribute = obj.to_mesh().attributes[name]
        field, width = _FIELDS[attribute.data_type]
        values = np.empty(
            len(attribute.data) * width, "i4" if attribute.data_type == "INT" else "f4"
        )
        attribute.data.foreach_get(field, values)
        attributes[name] = values.reshape(-1, width) if width > 1 else values
        obj.to_mesh_clear()
    return attributes


def info(obj: bpy.types.Object | None) -> SplatInfo | None:
    """None unless the object holds splats in a format that this Octant knows."""
    stamp = obj.data.get(STAMP) if obj and obj.type == "MESH" else None
    if not obj or not stamp or stamp["version"] > FORMAT_VERSION:
        return None
    rows = len(obj.data.vertices)
    edited = rows != stamp["rows"]
    merged = 0 if edited else stamp["merged"]
    words = sum(_FIELDS[attribute.data_type][1] for attribute in _splat_attributes(obj.data))
    layout = Layout(Encoding(stamp["encoding"]), stamp["sh_degree"])
    return SplatInfo(
        rows - merged, merged, rows * words * 4, layout, bool(stamp["antialiased"]), edited
    )


def required_info(obj: bpy.types.Object) -> SplatInfo:
    if not (found := info(obj)):
        raise OctantError(f'"{obj.name}" holds no splats that this Octant knows; update Octant.')
    return found


def splat_objects() -> list[bpy.types.Object]:
    return list(filter(info, SPLATS.users()))


def modifier_of(obj: bpy.types.Object) -> bpy.types.NodesModifier | None:
    return SPLATS.on(obj)


def _splat_attributes(mesh: bpy.types.Mesh) -> list[bpy.types.Attribute]:
    named = (a for a in mesh.attributes if a.name == POSITION or a.name.startswith("octant_"))
    return [attribute for attribute in named if attribute.data_type in _FIELDS]
