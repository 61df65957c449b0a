"""Reading a Blender mesh into `Triangles`, and making one from them."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ....core.detail import meshes
from ....core.detail.meshes import NORMAL, Attribute, Triangles
from ...base import bulk
from ...scene import cages

_FIELDS = {
    "FLOAT": ("value", "f4", 1),
    "INT": ("value", "i4", 1),
    "INT8": ("value", "i4", 1),
    "BOOLEAN": ("value", "?", 1),
    "FLOAT2": ("vector", "f4", 2),
    "FLOAT_VECTOR": ("vector", "f4", 3),
    "FLOAT4": ("vector", "f4", 4),
    "FLOAT_COLOR": ("color", "f4", 4),
    "BYTE_COLOR": ("color", "f4", 4),
    "INT16_2D": ("value", "i4", 2),
    "INT32_2D": ("value", "i4", 2),
    "QUATERNION": ("value", "f4", 4),
    "FLOAT4X4": ("value", "f4", 16),
}
_IN_THE_NORMALS = {"sharp_face", "sharp_edge", NORMAL}


def _values(attribute: bpy.types.Attribute) -> NDArray[Any]:
    field, kind, width = _FIELDS[attribute.data_type]
    values = np.empty((len(attribute.data), width), kind)
    attribute.data.foreach_get(field, values.ravel())
    return values


def _named(mesh: bpy.types.Mesh) -> Iterator[bpy.types.Attribute]:
    names = sorted(each.name for each in mesh.attributes if each.data_type in _FIELDS)
    return (mesh.attributes[name] for name in names if not name.startswith("."))


def digest(mesh: bpy.types.Mesh) -> str:
    """Of all that a stand-in is made from."""
    parts: list[NDArray[Any] | str] = [cages.face_starts(mesh)]
    topology = [".corner_vert", *[".corner_edge"] * ("sharp_edge" in mesh.attributes)]
    for each in (*map(mesh.attributes.get, topology), *_named(mesh)):
        parts += f"{each.name} {each.domain} {each.data_type}", _values(each)
    return meshes.digest(parts)


def read(mesh: bpy.types.Mesh) -> Triangles:
    """Attributes of edges are left out, and what decides the shading becomes corners' normals."""
    corners = bulk.ints(mesh.loop_triangles, "loops", 3)
    rows = {"CORNER": corners.ravel(), "FACE": bulk.ints(mesh.loop_triangle_polygons, "value")}
    normals = bulk.floats(mesh.corner_normals, "vector", 3)[corners.ravel()]
    attributes = [Attribute(NORMAL, "CORNER", "FLOAT_VECTOR", normals)]
    for each in _named(mesh):
        if each.domain != "EDGE" and each.name not in {"position", *_IN_THE_NORMALS}:
            values = _values(each)[rows.get(each.domain, slice(None))]
            attributes.append(Attribute(each.name, each.domain, each.data_type, values))
    vertices = _values(mesh.attributes[".corner_vert"])[:, 0]
    return Triangles(_values(mesh.attributes["position"]), vertices[corners], attributes)


def new_mesh(name: str, triangles: Triangles) -> bpy.types.Mesh:
    mesh, count = bpy.data.meshes.new(name), triangles.corners.size
    mesh.vertices.add(len(triangles.positions))
    mesh.loops.add(count)
    mesh.polygons.add(count // 3)
    bulk.set_attribute(mesh, "position", "FLOAT_VECTOR", triangles.positions)
    bulk.set_attribute(mesh, ".corner_vert", "INT", triangles.corners, "CORNER")
    mesh.polygons.foreach_set("loop_start", np.arange(0, count, 3, dtype=np.int32))
    mesh.update(calc_edges=True)
    for each in triangles.attributes:
        made = mesh.attributes.new(each.name, each.data_type, each.domain)
        made.data.foreach_set(_FIELDS[each.data_type][0], each.values.ravel())
    mesh.update()
    return mesh
