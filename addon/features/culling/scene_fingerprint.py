"""Digests of a scene's objects and lighting, the same at every frame and under any names."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import bpy
import numpy as np

from ....core.progress import Job
from ...base import animation, bulk, stamps, visibility
from ...scene import bounds, links
from ...scene.camera_fingerprint import (
    DELTAS,
    POSE,
    animation_parts,
    object_parts,
    settings,
    targets,
)
from . import bake_keys

_STEP = 256  # objects between reports of progress
_LAMP = (
    *("type", "energy", "color", "angle", "shadow_soft_size", "shape", "size", "size_y"),
    *("spot_size", "spread", "use_shadow"),
)
_RAYS = (
    *("visible_camera", "visible_diffuse", "visible_glossy", "visible_transmission"),
    *("visible_shadow", "is_holdout", "is_shadow_catcher"),
)
_INTERFACE = ("show_", "open_", "is_active", "use_pin", "select", "location", "width", "hide")
# Settings differ between versions of Blender, so those digests are compared only within one.
_VERSION = " {}.{}".format(*bpy.app.version)
_CHANGES = {
    "members": "Objects were added or removed",
    "objects": "An object has moved or changed",
    "lamps": "The lighting has changed",
    "modifiers" + _VERSION: "A modifier has changed",
    "shading" + _VERSION: "A material or the world has changed",
}


def change(before: dict[str, str], now: dict[str, str]) -> str | None:
    return next(
        (text for key, text in _CHANGES.items() if before.get(key, now[key]) != now[key]), None
    )


def of(scene: bpy.types.Scene) -> Job[dict[str, str]]:
    reader, found = _Reader(scene.objects), defaultdict(list)
    objects = [obj for obj in _with_instanced(scene) if _counts(obj)]
    for number, obj in enumerate(objects):
        if not number % _STEP:
            yield number / len(objects)
        place = reader.pose(obj), _is_disabled(obj), links.never_cull(obj), *settings(obj, _RAYS)
        if obj.type == "LIGHT":
            lamp = *settings(obj.data, _LAMP), *animation_parts(obj.data)
            found["lamps"].append(_digest((place, lamp)))
            continue
        found["objects"].append(_digest((place, reader.shape(obj))))
        if modifiers := [
            reader.modifier(each) for each in obj.modifiers if not stamps.is_own_modifier(each)
        ]:
            found["modifiers" + _VERSION].append(_digest(modifiers))
        shading = [reader.nodes(slot.material) for slot in obj.material_slots]
        found["shading" + _VERSION].append(_digest(shading))
    found["members"].append(_digest(len(objects)))
    found["shading" + _VERSION].append(reader.nodes(scene.world))
    for layer in (layer for layer in scene.view_layers if layer.use):
        found["objects"].append(_digest(sorted(_collection_states(layer.layer_collection))))
    return {key: _digest(sorted(found[key])).hex() for key in _CHANGES}


class _Reader:
    """Reads each shared data-block once."""

    def __init__(self, objects: bpy.types.bpy_prop_collection) -> None:
        columns = [bulk.values(objects, name) for name in (*POSE, *DELTAS, "matrix_parent_inverse")]
        rows = map(bytes, np.column_stack(columns).astype("f4"))
        self._still_poses = dict(zip(bulk.uids(objects).tolist(), rows, strict=True))
        self._known: dict[bpy.types.ID | None, bytes] = {None: b""}

    def pose(self, obj: bpy.types.Object | None) -> bytes:
        if obj and obj not in self._known:
            own: object = self._still_poses.get(obj.session_uid)
            moves = obj.animation_data and any(animation_parts(obj, _octants_paths(obj)))
            if own is None or moves or obj.constraints or obj.pose:
                placed = obj, *filter(None, targets(obj))
                own = [list(object_parts(each, _octants_paths(each))) for each in placed]
            self._known[obj] = _digest((own, self.pose(obj.parent)))
        return self._known[obj]

    def shape(self, obj: bpy.types.Object) -> bytes:
        if (data := obj.data) not in self._known:
            parts: list[object] = list(animation_parts(data))
            if obj.type == "MESH" and stamps.SPLATS not in data and not data.is_editmode:
                parts.append(bounds.mesh_box(data).tobytes())
            self._known[data] = _digest(parts)
        if collection := obj.instance_collection:
            return _digest((len(collection.all_objects), collection.instance_offset[:]))
        return self._known[data]

    def modifier(self, modifier: bpy.types.Modifier) -> list[object]:
        parts = [modifier.type, *settings(modifier, ("show_render", *_setting_names(modifier)))]
        if modifier.type == "NODES" and modifier.node_group:
            parts += [self.nodes(modifier.node_group), *_node_inputs(modifier)]
        if isinstance(target := getattr(modifier, "object", None), bpy.types.Object):
            parts.append(self.pose(target))
        return parts

    def nodes(self, block: bpy.types.ID | None) -> bytes:
        if block and block not in self._known:
            tree = block if block.id_type == "NODETREE" else block.node_tree
            animated = animation.paths(tree)
            parts = [self._node(node, animated) for node in (tree.nodes if tree else ())]
            self._known[block] = _digest((sorted(parts), list(animation_parts(tree))))
        return self._known[block]

    def _node(self, node: bpy.types.Node, animated: set[str]) -> bytes:
        inputs = [
            socket.is_linked or _plain(socket.default_value)
            for socket in node.inputs
            if hasattr(socket, "default_value")
            if not animated or socket.path_from_id("default_value") not in animated
        ]
        own = list(settings(node, _setting_names(node)))
        return _digest((node.bl_idname, inputs, own, self.nodes(getattr(node, "node_tree", None))))


def _with_instanced(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    found, seen = list(scene.objects), {None}
    for obj in found:
        if (collection := obj.instance_collection) not in seen:
            seen.add(collection)
            found += collection.all_objects
    return found


def _counts(obj: bpy.types.Object) -> bool:
    """Tiles come and go by their own rules."""
    return not stamps.is_tile(obj) and (obj.type == "LIGHT" or bounds.draws(obj))


def _is_disabled(obj: bpy.types.Object) -> bool:
    """By the user, and on every frame."""
    if not obj.hide_render or visibility.FLAG_RECORDS["hide_render"] in obj:
        return False
    baked = bake_keys.of(obj)
    return not ((baked and "hide_render" in baked.flags) or "hide_render" in animation.paths(obj))


def _octants_paths(obj: bpy.types.Object) -> tuple[str, ...]:
    """Octant writes to the inputs of its own modifiers."""
    return tuple(
        modifier.path_from_id() for modifier in obj.modifiers if stamps.is_own_modifier(modifier)
    )


def _node_inputs(modifier: bpy.types.NodesModifier) -> Iterator[object]:
    animated = animation.paths(modifier.id_data)
    for item in modifier.node_group.interface.items_tree:
        name = getattr(item, "identifier", None)
        if name and item.in_out == "INPUT" and not any(name in path for path in animated):
            inputs = getattr(getattr(modifier, "properties", None), "inputs", None)
            slot = getattr(inputs, name, None)
            yield _plain(getattr(slot, "value", None) if inputs else modifier.get(name))


def _collection_states(layer: bpy.types.LayerCollection) -> Iterator[tuple[int, ...]]:
    collection = layer.collection
    state = layer.exclude, layer.holdout, layer.indirect_only, collection.hide_render
    if any(state) and (count := sum(map(_counts, collection.all_objects))):
        yield *state, count
    for child in layer.children:
        yield from _collection_states(child)


_names_by_type: dict[str, tuple[str, ...]] = {}


def _setting_names(struct: bpy.types.bpy_struct) -> tuple[str, ...]:
    rna = struct.bl_rna
    if rna.identifier not in _names_by_type:
        _names_by_type[rna.identifier] = tuple(
            each.identifier
            for each in rna.properties
            if each.type in {"BOOLEAN", "INT", "FLOAT", "ENUM"} and not each.is_readonly
            if not (each.is_enum_flag or each.identifier.startswith(("bl_", "height", *_INTERFACE)))
            or (each.identifier in {"width", "height"} and isinstance(struct, bpy.types.Modifier))
        )
    return _names_by_type[rna.identifier]


def _plain(value: Any) -> object:
    if isinstance(value, bpy.types.bpy_struct):
        return None
    return (
        value
        if value is None or isinstance(value, str | int | float)
        else tuple(map(_plain, value))
    )


def _digest(parts: object) -> bytes:
    return blake2b(repr(parts).encode(), digest_size=8).digest()
