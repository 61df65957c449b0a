"""Reading or writing many values in one call."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from ...core.arrays import Floats, Ints, Mask

_LARGE_MESH = 30_000  # corners


def uids(items: bpy.types.bpy_prop_collection) -> Ints:
    values = np.empty(len(items), np.int32)
    items.foreach_get("session_uid", values)
    return values


def flags(items: bpy.types.bpy_prop_collection, name: str) -> Mask:
    values = np.empty(len(items), bool)
    items.foreach_get(name, values)
    return values


def floats(items: bpy.types.bpy_prop_collection, name: str, width: int) -> Floats:
    values = np.empty(len(items) * width, np.float32)
    items.foreach_get(name, values)
    return values.reshape(-1, width)


def ints(items: bpy.types.bpy_prop_collection, name: str, *width: int) -> Ints:
    values = np.empty((len(items), *width), np.int32)
    items.foreach_get(name, values.ravel())
    return values


def matrices(items: bpy.types.bpy_prop_collection, name: str) -> Floats:
    return floats(items, name, 16).reshape(-1, 4, 4).swapaxes(1, 2)  # Blender stores columns


def values(items: bpy.types.bpy_prop_collection, name: str) -> NDArray[Any]:
    """Any numeric or enum property of every item, as (items, width)."""
    about = items[0].bl_rna.properties[name] if len(items) else None
    kind = {"BOOLEAN": "?", "FLOAT": "f4"}.get(about.type if about else "", "i4")
    found = np.empty((len(items), max(getattr(about, "array_length", 1), 1)), kind)
    items.foreach_get(name, found.ravel())
    return found


@contextmanager
def gathered(objects: Iterable[bpy.types.Object]) -> Iterator[bpy.types.bpy_prop_collection]:
    """These objects as a collection that can be read and written in bulk.

    Never call `foreach_set` on one of the file's own collections: it skips a linked or
    system-overridden object without skipping its value, which then lands on the next object.
    """
    collection = bpy.data.collections.new(".Octant Batch")
    try:
        for obj in objects:
            collection.objects.link(obj)
        yield collection.objects
    finally:
        bpy.data.collections.remove(collection)


@contextmanager
def borrowed_mesh(obj: bpy.types.Object) -> Iterator[bpy.types.Mesh]:
    """An original object's mesh, for reading.

    Python's reading of an array that an evaluated mesh shares leaves the two with a copy each. So a
    large mesh is read through a third, which is then freed.
    """
    if len(obj.data.loops) < _LARGE_MESH or obj.data.is_editmode:
        yield obj.data
        return
    try:
        yield obj.to_mesh(preserve_all_data_layers=False)
    finally:
        obj.to_mesh_clear()


def contains(items: bpy.types.bpy_prop_collection, block: bpy.types.ID) -> bool:
    """Whether it is among the items. A linked data-block can have the name of a local one."""
    named = items.get(block.name)
    return named == block or (named is not None and block.session_uid in uids(items))


def set_attribute(
    mesh: bpy.types.Mesh, name: str, data_type: str, values: NDArray[Any], domain: str = "POINT"
) -> None:
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, data_type, domain)
    field = {"FLOAT_VECTOR": "vector", "FLOAT_COLOR": "color"}.get(data_type, "value")
    kind = {"INT": "i4", "INT8": "i1", "BOOLEAN": "?"}.get(data_type, "f4")
    attribute.data.foreach_set(field, np.ascontiguousarray(values, kind).ravel())


def array_of(matrices: list[Matrix]) -> Floats:
    """Matrices as an array, several times faster than numpy would convert them."""
    return np.array([[row[:] for row in matrix] for matrix in matrices], float).reshape(-1, 4, 4)
