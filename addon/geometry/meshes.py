"""Checking a mesh's attributes, and deleting its elements outside Edit Mode."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress

import bpy

import bmesh  # isort: skip (as a module, it exists only after bpy)

from ...core.arrays import Mask


def has_attribute(mesh: bpy.types.Mesh, name: str, data_type: str, domain: str = "POINT") -> bool:
    attribute = mesh.attributes.get(name)
    return bool(attribute) and (attribute.domain, attribute.data_type) == (domain, data_type)


def delete_vertices(mesh: bpy.types.Mesh, vertices: Mask) -> None:
    with _editing(mesh) as edited:
        bmesh.ops.delete(edited, geom=list(compress(edited.verts, vertices.tolist())))
    mesh.update()


def delete_edges(mesh: bpy.types.Mesh) -> None:
    with _editing(mesh) as edited:
        bmesh.ops.delete(edited, geom=edited.edges[:], context="EDGES_FACES")


@contextmanager
def _editing(mesh: bpy.types.Mesh) -> Iterator[bmesh.types.BMesh]:
    edited = bmesh.new()
    edited.from_mesh(mesh)
    yield edited
    edited.to_mesh(mesh)
    edited.free()
