"""The file's collections, and which objects are in them."""

from collections import defaultdict

import bpy


def every_collection() -> list[bpy.types.Collection]:
    return [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]


def collections_by_object() -> dict[bpy.types.Object, list[bpy.types.Collection]]:
    """Each object's collections, in one pass: `users_collection` searches the file each time."""
    found = defaultdict(list)
    for collection in every_collection():
        for obj in collection.objects:
            found[obj].append(collection)
    return found
