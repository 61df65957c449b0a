"""All that two objects must have in common for one instancer to stand for both.

That is every setting in Blender's RNA, but for the few that the record keeps for each object.
"""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ...base import bulk, rna
from ...base.membership import collections_by_object, every_collection
from ...scene import links

# These follow from other properties, or are the data-block's and not the user's.
_DERIVED = (
    *("matrix_world", "matrix_local", "matrix_basis", "dimensions", "tag", "use_extra_user"),
    *("is_runtime_data", "active_shape_key", "use_mesh_mirror_", "original", "preview", "library"),
)
# What the names start with of the numbers that may differ in a group.
_OWN_NUMBERS = (
    *("location", "rotation_", "scale", "delta_", "matrix_parent_inverse", "lock_", "color"),
    *("pass_index", "hide_select", "use_fake_user", "active_material_index", "track_axis"),
    *("up_axis", "empty_", "show_name", "show_axis", "show_bounds", "display_bounds_type"),
    *("show_texture_space", "show_wire", "show_all_edges", "parent_vertices"),
)
_OWN_POINTERS = {"name", "data", "parent", "active_material"}

Materials = tuple[bpy.types.Material | None, ...]


def number_names(own: bool) -> list[str]:
    """An object's numbers, switches and menus: its `own`, or those that its group shares."""
    return [
        each.identifier
        for each in bpy.types.Object.bl_rna.properties
        if each.type in {"BOOLEAN", "INT", "FLOAT", "ENUM"}
        if not (each.is_readonly or each.is_runtime or each.identifier.startswith(_DERIVED))
        if each.identifier.startswith(_OWN_NUMBERS) == own
    ]


class Signatures:
    def __init__(self, scene: bpy.types.Scene) -> None:
        objects, known = scene.objects, bpy.types.Object.bl_rna.properties
        columns = [bulk.values(objects, name) for name in number_names(own=False)]
        rows = np.column_stack(columns).astype("f8")
        self._numbers = dict(zip(objects, map(bytes, rows), strict=True))
        # The record keeps add-ons' properties, which reading would create.
        self._nested = rna.reader(
            bpy.types.Object.bl_rna,
            lambda name: (
                name in _OWN_POINTERS
                or name.startswith(_DERIVED)
                or known[name].is_runtime
                or known[name].type not in {"STRING", "POINTER", "COLLECTION"}
            ),
        )
        layers = (layer for each in bpy.data.scenes for layer in each.view_layers)
        self._by_index = any(layer.use_pass_object_index for layer in layers)
        self._collections, self._roles = collections_by_object(), _roles()
        self._distinct: dict[tuple[Any, ...], int] = {}

    def of(self, obj: bpy.types.Object) -> tuple[Materials, int]:
        """What an object is grouped by: its materials, and a number for everything else."""
        signature = (
            self._numbers[obj],
            frozenset(self._roles[collection] for collection in self._collections[obj]),
            self._nested(obj, 0),
            _cycles_settings(obj),
            links.never_cull(obj),
            self._by_index and obj.pass_index,
        )
        number = self._distinct.setdefault(signature, len(self._distinct))
        return tuple(slot.material for slot in obj.material_slots), number


def _cycles_settings(obj: bpy.types.Object) -> tuple[Any, ...]:
    """An object's Cycles settings that are not at their defaults."""
    if not (hasattr(type(obj), "cycles") and obj.is_property_set("cycles")):
        return ()
    settings, known = obj.cycles, obj.cycles.bl_rna.properties
    names = {*known.keys()} & {*settings.keys()}
    values = ((name, rna.plain(getattr(settings, name))) for name in names)
    return tuple(sorted(p for p in values if p[1] != getattr(known[p[0]], "default", None)))


def _roles() -> dict[bpy.types.Collection, frozenset[Any]]:
    """How each collection shows in every view layer. Like ones can share an instancer."""
    roles: dict[bpy.types.Collection, set[Any]] = {each: set() for each in every_collection()}
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
        for collection, state in _states(layer.layer_collection, (False,) * 6, ()):
            roles[collection].add((layer.as_pointer(), state))
    return {collection: frozenset(role or [collection]) for collection, role in roles.items()}


def _states(
    layer: bpy.types.LayerCollection, above: tuple[bool, ...], wholes: tuple[Any, ...]
) -> Iterator[tuple[bpy.types.Collection, tuple[Any, ...]]]:
    """Walk the collections' states. `wholes` above are used whole, and must keep their objects."""
    collection = layer.collection
    own = layer.holdout, layer.indirect_only, layer.hide_viewport, collection.hide_viewport
    state = tuple(map(max, above, (*own, collection.hide_render, links.never_cull(collection))))
    if collection.exporters or collection.use_fake_user or collection.lineart_usage != "INCLUDE":
        wholes = (*wholes, collection)
    yield collection, (*state, layer.exclude, wholes)
    for child in layer.children:
        yield from _states(child, state, wholes)
