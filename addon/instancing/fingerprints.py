"""Hashable summaries of meshes and modifiers that are equal only when the things are."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats

# The field, width and type with which each kind of attribute is read.
_READERS = {
    "FLOAT": ("value", 1, "f4"),
    "INT": ("value", 1, "i4"),
    "INT8": ("value", 1, "i1"),
    "BOOLEAN": ("value", 1, "?"),
    "FLOAT2": ("vector", 2, "f4"),
    "FLOAT_VECTOR": ("vector", 3, "f4"),
    "FLOAT4": ("vector", 4, "f4"),
    "FLOAT_COLOR": ("color", 4, "f4"),
    "BYTE_COLOR": ("color", 4, "f4"),
    "INT16_2D": ("value", 2, "i2"),
    "INT32_2D": ("value", 2, "i4"),
    "QUATERNION": ("value", 4, "f4"),
    "FLOAT4X4": ("value", 16, "f4"),
}
_EDITING_STATE = (".select_", ".hide_", ".uv_select_", ".vs.", ".es.", ".pn.")
_INTERFACE_STATE = {"rna_type", "is_active", "show_expanded", "execution_time", "persistent_uid"}


@dataclass(slots=True)
class MeshPrint:
    but_for_pose: tuple[Any, ...]  # all that applying a transform leaves alone
    positions: Floats
    normals: Floats | None  # custom ones, where they are stored as directions

    @property
    def pose(self) -> bytes:
        digest = blake2b(self.positions.data, digest_size=16)
        digest.update(b"" if self.normals is None else self.normals.data)
        return digest.digest()


def of_mesh(mesh: bpy.types.Mesh, vertex_groups: list[str]) -> MeshPrint:
    digest, kinds, arrays = blake2b(digest_size=16), [], {}
    for name, attribute in sorted(mesh.attributes.items()):
        if name.startswith(_EDITING_STATE):
            continue
        data, data_type = attribute.data, attribute.data_type
        kinds.append((name, attribute.domain, data_type))
        if data_type not in _READERS:
            digest.update(repr([each.value for each in data]).encode())
            continue
        field, width, dtype = _READERS[data_type]
        data.foreach_get(field, values := np.empty(len(data) * width, dtype))
        if width == 3 and name in {"position", "custom_normal"}:
            arrays[name] = values.reshape(-1, 3)
        else:
            digest.update(values.data)
    faces = mesh.polygons
    faces.foreach_get("loop_start", starts := np.empty(len(faces), "i4"))
    digest.update(starts.data)
    if vertex_groups:  # Python can read weights only vertex by vertex
        digest.update(
            repr([[(g.group, g.weight) for g in v.groups] for v in mesh.vertices]).encode()
        )
    positions = arrays.get("position", np.zeros((0, 3), "f4"))
    summary = (
        digest.digest(),
        len(positions),
        tuple(kinds),
        tuple(vertex_groups),
        tuple(mesh.materials),
        tuple(layer.active_render for layer in mesh.uv_layers),
        mesh.attributes.default_color_name,
        mesh.use_auto_texspace or (*mesh.texspace_location, *mesh.texspace_size),
        mesh.texture_mesh,
        plain(dict(mesh.items())) if mesh.keys() else None,
    )
    return MeshPrint(summary, positions, arrays.get("custom_normal"))


def of_settings(struct: bpy.types.bpy_struct) -> tuple[Any, ...]:
    """A modifier's, nested settings and node inputs included."""
    values = tuple(plain(getattr(struct, name)) for name in _setting_names(struct.bl_rna))
    inputs_are_items = isinstance(struct, bpy.types.NodesModifier) and not hasattr(
        struct, "properties"
    )
    return (*values, plain(dict(struct.items()))) if inputs_are_items else values


def plain(value: Any) -> Any:
    """A property's value as something hashable."""
    if value is None or isinstance(value, str | bytes | int | float | bpy.types.ID):
        return value
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, dict) or hasattr(value, "to_dict"):
        return tuple((name, plain(each)) for name, each in sorted(value.items()))
    return (
        of_settings(value) if isinstance(value, bpy.types.bpy_struct) else tuple(map(plain, value))
    )


def _setting_names(rna: bpy.types.Struct) -> list[str]:
    return [
        each.identifier
        for each in rna.properties
        if each.identifier not in _INTERFACE_STATE and not each.identifier.startswith("open_")
        if not each.is_readonly or each.type == "POINTER" or each.identifier == "points"
    ]
