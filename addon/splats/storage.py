"""Packed splats in a mesh of loose vertices."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.splats.loading import StoredSplats
from ...core.splats.packing import FORMAT_VERSION, POSITION, Attributes, Encoding, Layout
from .node_group import STAMP as GROUP_STAMP

STAMP = "octant_splats"
_FIELDS = {"INT": ("value", 1), "FLOAT": ("value", 1), "FLOAT_VECTOR": ("vector", 3)}


@dataclass(frozen=True)
class SplatInfo:
    count: int
    bytes: int
    layout: Layout


def create_mesh(name: str, stored: StoredSplats) -> bpy.types.Mesh:
    """Empties `stored.attributes` as it goes, so that no splat is held twice."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(stored.attributes[POSITION]))
    if selection := mesh.attributes.get(".select_vert"):
        mesh.attributes.remove(selection)
    for key in list(stored.attributes):
        values = stored.attributes.pop(key)
        data_type = (
            "INT" if values.dtype == np.int32 else "FLOAT_VECTOR" if values.ndim == 2 else "FLOAT"
        )
        attribute = mesh.attributes.get(key) or mesh.attributes.new(key, data_type, "POINT")
        attribute.data.foreach_set(_FIELDS[data_type][0], values.ravel())
    mesh[STAMP] = {
        "version": FORMAT_VERSION,
        "encoding": stored.layout.encoding.value,
        "sh_degree": stored.layout.sh_degree,
    }
    return mesh


def read_attributes(mesh: bpy.types.Mesh) -> Attributes:
    attributes = {}
    for attribute in _splat_attributes(mesh):
        field, width = _FIELDS[attribute.data_type]
        values = np.empty(
            len(attribute.data) * width, "i4" if attribute.data_type == "INT" else "f4"
        )
        attribute.data.foreach_get(field, values)
        attributes[attribute.name] = values.reshape(-1, width) if width > 1 else values
    return attributes


def info(obj: bpy.types.Object | None) -> SplatInfo | None:
    """None unless the object holds splats in a format that this Octant knows."""
    stamp = obj.data.get(STAMP) if obj and obj.type == "MESH" else None
    if not obj or not stamp or stamp["version"] > FORMAT_VERSION:
        return None
    count = len(obj.data.vertices)
    words = sum(_FIELDS[attribute.data_type][1] for attribute in _splat_attributes(obj.data))
    return SplatInfo(
        count, count * words * 4, Layout(Encoding(stamp["encoding"]), stamp["sh_degree"])
    )


def modifier_of(obj: bpy.types.Object) -> bpy.types.NodesModifier | None:
    for modifier in obj.modifiers:
        if modifier.type == "NODES" and modifier.node_group and GROUP_STAMP in modifier.node_group:
            return modifier
    return None


def _splat_attributes(mesh: bpy.types.Mesh) -> list[bpy.types.Attribute]:
    return [a for a in mesh.attributes if a.name == POSITION or a.name.startswith("octant_")]
