"""All that makes two objects with one mesh draw and render alike."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from .. import bulk
from ..culling import links
from . import fingerprints

_FLAGS = [
    *("hide_render", "is_holdout", "is_shadow_catcher", "show_in_front", "visible_camera"),
    *("visible_diffuse", "visible_glossy", "visible_transmission", "visible_volume_scatter"),
    *(
        "visible_shadow",
        "visible_raycast",
        "hide_probe_volume",
        "hide_probe_sphere",
        "hide_probe_plane",
    ),
]
_NUMBERS = ["shadow_terminator_shading_offset", "shadow_terminator_geometry_offset"]

Materials = tuple[bpy.types.Material | None, ...]


class Looks:
    def __init__(self, scene: bpy.types.Scene) -> None:
        objects, known = scene.objects, bpy.types.Object.bl_rna.properties
        columns = [bulk.values(objects, name) for name in _FLAGS + _NUMBERS if name in known]
        self._switches = dict(
            zip(objects, map(bytes, np.column_stack(columns).astype("f4")), strict=True)
        )
        self._by_index = any(layer.use_pass_object_index for layer in scene.view_layers)
        self.collections = collections_by_object()
        self._roles = _roles()

    def of(self, obj: bpy.types.Object) -> tuple[Materials, tuple[Any, ...]]:
        """Its materials, and everything else."""
        linking = obj.light_linking
        return tuple(slot.material for slot in obj.material_slots), (
            self._switches[obj],
            frozenset(self._roles[collection] for collection in self.collections[obj]),
            (
                obj.display_type,
                obj.lightgroup,
                linking.receiver_collection,
                linking.blocker_collection,
            ),
            tuple(slot.link for slot in obj.material_slots),
            tuple(map(fingerprints.of_settings, obj.modifiers)),
            obj.is_property_set("cycles") and fingerprints.of_settings(obj.cycles),
            links.never_cull(obj),
            self._by_index and obj.pass_index,
        )


def every_collection() -> list[bpy.types.Collection]:
    return [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]


def collections_by_object() -> dict[bpy.types.Object, list[bpy.types.Collection]]:
    """`Object.users_collection` searches the whole file each time."""
    found = defaultdict(list)
    for collection in every_collection():
        for obj in collection.objects:
            found[obj].append(collection)
    return found


def _roles() -> dict[bpy.types.Collection, frozenset[Any]]:
    """How each collection shows in every view layer. Like ones can share an instancer."""
    roles: dict[bpy.types.Collection, set[Any]] = {each: set() for each in every_collection()}
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
        for collection, state in _states(layer.layer_collection, (False,) * 6):
            roles[collection].add((layer.as_pointer(), state))
    return {collection: frozenset(role) for collection, role in roles.items()}


def _states(
    layer: bpy.types.LayerCollection, above: tuple[bool, ...]
) -> Iterator[tuple[bpy.types.Collection, tuple[bool, ...]]]:
    collection = layer.collection
    own = layer.holdout, layer.indirect_only, layer.hide_viewport, collection.hide_viewport
    state = tuple(map(max, above, (*own, collection.hide_render, links.never_cull(collection))))
    yield collection, (*state, layer.exclude)
    for child in layer.children:
        yield from _states(child, state)
