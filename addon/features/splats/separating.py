"""Moving vertices between objects. One object cannot show both splats and an ordinary mesh."""

from itertools import islice

import bpy
import numpy as np

import bmesh  # isort: skip (as a module, it exists only after bpy)

from ....core.arrays import Mask
from ....core.splats import anchors, packing
from ...geometry.meshes import delete_vertices
from ...geometry.splats import file_record, storage
from ...geometry.splats.anchor_edges import Anchors

# A splat has something other than zero in one of these, and any other vertex has not.
_FLOATS = packing.Layout(packing.Encoding.FLOAT, 0)
_TELLING = packing.ROTATION, anchors.SPARE, *map(_FLOATS.stored_name, _FLOATS.data_types)


def splat_vertices(obj: bpy.types.Object) -> Mask:
    with storage.temporary_mesh(obj) as mesh:
        found = np.zeros(len(mesh.vertices), bool)
        for name in (name for name in _TELLING if name in mesh.attributes):
            values = storage.column(mesh, name)
            found |= values.any(axis=1) if values.ndim == 2 else values != 0
    return found


def split_off(obj: bpy.types.Object, leaving: Mask, name: str) -> bpy.types.Object:
    """Move some vertices to a new object in the same place."""
    other = bpy.data.objects.new(name, obj.data.copy())
    other.parent, other.matrix_parent_inverse = obj.parent, obj.matrix_parent_inverse
    other.matrix_world = obj.matrix_world
    for collection in obj.users_collection:
        collection.objects.link(other)
    delete_vertices(obj.data, leaving)
    delete_vertices(other.data, ~leaving)
    return other


def finish_separate(edited: bpy.types.Object, before: Anchors, new: list[bpy.types.Object]) -> None:
    """Delete the splats that Separate doubled: it only copies a vertex whose edge stays."""
    mesh = bmesh.from_edit_mesh(edited.data)
    ends = {vertex for edge in islice(mesh.edges, len(before.own)) for vertex in edge.verts}
    for obj in (obj for obj in new if obj.data.vertices and not obj.data.is_editmode):
        with storage.temporary_mesh(obj) as parted:
            centres = storage.column(parted, packing.POSITION)
        doubled = [each for each in ends if (centres == np.array(each.co)).all(axis=1).any()]
        total = len(mesh.verts) + len(centres) - len(doubled)
        if doubled and total <= before.rows:  # or they are copies
            ends -= set(doubled)
            bmesh.ops.delete(mesh, geom=doubled)
            bmesh.update_edit_mesh(edited.data)


def make_ordinary(mesh: bpy.types.Mesh) -> None:
    mesh.pop(storage.STAMP, None)
    mesh.pop(file_record.KEY, None)
    for name in [each.name for each in mesh.attributes if each.name.startswith("octant_")]:
        mesh.attributes.remove(mesh.attributes[name])
