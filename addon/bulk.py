"""Reading a property of many data-blocks in one call."""

import bpy
import numpy as np

from ..core.arrays import Floats, Ints, Mask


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


def matrices(items: bpy.types.bpy_prop_collection, name: str) -> Floats:
    return floats(items, name, 16).reshape(-1, 4, 4).swapaxes(1, 2)  # Blender stores columns
