"""Hashable summaries of meshes that are equal only when the meshes are."""

from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from typing import Any

import bpy
import numpy as np

from ....core.arrays import Floats
from ...base import bulk, rna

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
_SELECTION, _EDITING_STATE = (".select_", ".uv_select_", ".vs.", ".es."), (".hide_", ".pn.")
_BOOKKEEPING = {"name", "tag", "use_fake_user", "use_extra_user"}
_NOT_SETTINGS = _BOOKKEEPING | {"texspace_location", "texspace_size"}
DIRECTIONS = ("position", "custom_normal")  # the attributes that applying a transform changes


@dataclass(slots=True)
class MeshPrint:
    but_for_pose: tuple[Any, ...]  # all that shows, and that applying a transform leaves alone
    unseen: tuple[Any, ...]  # first its selection, then such things as its sculpting settings
    positions: Floats
    normals: Floats | None  # custom ones, where they are stored as directions

    @property
    def pose(self) -> bytes:
        digest = blake2b(self.positions.data, digest_size=16)
        digest.update(b"" if self.normals is None else self.normals.data)
        return digest.digest()


def of_mesh(mesh: bpy.types.Mesh, vertex_groups: bpy.types.VertexGroups) -> MeshPrint:
    seen, selection, editing = (blake2b(digest_size=16) for _ in range(3))
    kinds, arrays = [], {}
    attributes, uv_layers = mesh.attributes, mesh.uv_layers
    for name, attribute in sorted(attributes.items()):
        data, data_type = attribute.data, attribute.data_type
        if name.startswith(_SELECTION + _EDITING_STATE):
            digest = selection if name.startswith(_SELECTION) else editing
            digest.update(name.encode())
        else:
            digest = seen
            kinds.append((name, attribute.domain, data_type))
        if data_type not in _READERS:
            digest.update(repr([each.value for each in data]).encode())
            continue
        field, width, dtype = _READERS[data_type]
        data.foreach_get(field, values := np.empty(len(data) * width, dtype))
        if width == 3 and name in DIRECTIONS:
            arrays[name] = values.reshape(-1, 3)
        else:
            digest.update(values.data)
    faces = mesh.polygons
    faces.foreach_get("loop_start", starts := np.empty(len(faces), "i4"))
    seen.update(starts.data)
    for layer in mesh.skin_vertices:  # neither these nor old Freestyle marks are attributes
        for name in ("radius", "use_root", "use_loose"):
            seen.update(bulk.values(layer.data, name).data)
    for items in (mesh.edges, faces) if bpy.app.version < (5, 0) else ():
        seen.update(bulk.values(items, "use_freestyle_mark").data)
    if vertex_groups:  # Python can read weights only vertex by vertex
        seen.update(repr([[(g.group, g.weight) for g in v.groups] for v in mesh.vertices]).encode())
    positions = arrays.get("position", np.zeros((0, 3), "f4"))
    own, add_ons = rna.custom_properties(mesh)
    summary = (
        *(seen.digest(), len(positions), tuple(kinds), tuple(vertex_groups.keys())),
        tuple(mesh.materials),
        tuple((layer.name, layer.active_render) for layer in uv_layers),
        attributes.default_color_name,
        mesh.use_auto_texspace or (*mesh.texspace_location, *mesh.texspace_size),
        mesh.texture_mesh,
        _filled(own),
    )
    unseen = (
        (
            *(selection.digest(), faces.active, uv_layers.active_index, tuple(attributes.keys())),
            *(attributes.active_index, attributes.active_color_name, vertex_groups.active_index),
        ),
        *(editing.digest(), _settings()(mesh, 0), tuple(g.lock_weight for g in vertex_groups)),
        *(_filled(add_ons), _interface(mesh, own)),
    )
    return MeshPrint(summary, unseen, positions, arrays.get("custom_normal"))


@cache
def _settings() -> rna.Reader:
    known = bpy.types.Mesh.bl_rna.properties
    nested = {each.identifier for each in known if each.type in {"POINTER", "COLLECTION"}}
    return rna.reader(bpy.types.Mesh.bl_rna, lambda name: name in _NOT_SETTINGS or name in nested)


def _filled(group: Any) -> tuple[Any, ...]:
    """Custom properties for comparing, without the empty groups that a mere read creates."""
    return tuple(pair for pair in rna.plain(group) if pair[1] != ()) if group else ()


def _interface(mesh: bpy.types.Mesh, group: Any) -> tuple[Any, ...]:
    described = (
        name
        for name, value in (group.items() if group else ())
        if not (hasattr(value, "to_dict") or isinstance(value, list))
    )
    return tuple(
        (
            rna.plain(mesh.id_properties_ui(name).as_dict()),
            mesh.is_property_overridable_library(f'["{bpy.utils.escape_identifier(name)}"]'),
        )
        for name in described
    )
