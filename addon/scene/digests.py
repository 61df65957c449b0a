"""Digests of data-blocks that are the same at every frame and under any names."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from typing import Any

import bpy
import numpy as np

from ..base import animation, bulk, rna, stamps
from ..base.animation import ACTION_STAMP
from . import bounds
from .camera_fingerprint import (
    DELTAS,
    POSE,
    animation_parts,
    constraints,
    object_parts,
    settings,
    targets,
)

_INTERFACE = (
    *("show_", "open_", "is_active", "active", "use_pin", "select", "location", "width", "height"),
    *("hide", "bl_", "tag", "use_fake_user", "use_extra_user", "texspace_", "is_runtime_data"),
)
_NOT_CONTENT = {"original", "library", "rna_type"}
_EVALUATED = {"influence", "strip_time"}  # playing an NLA strip writes them
_SHAPES = {"MESH", "CURVE", "CURVES", "POINTCLOUD", "LATTICE", "META", "KEY", "ARMATURE"}
_SHAPES |= {"PARTICLE", "TEXTURE"}
_POINT_LISTS = ("points", "bezier_points", "bones")
_COORDINATES = ("vector", "co", "co_deform", "handle_left", "handle_right", "matrix_local")
_KEY = ("co", "handle_left", "handle_right", "interpolation", "easing")


class Digests:
    """Makes digests of poses, shapes, nodes and rigs, reading each shared data-block once."""

    def __init__(self, objects: bpy.types.bpy_prop_collection) -> None:
        columns = [bulk.values(objects, name) for name in (*POSE, *DELTAS, "matrix_parent_inverse")]
        rows = map(bytes, np.column_stack(columns).astype("f4"))
        self._still_poses = dict(zip(bulk.uids(objects).tolist(), rows, strict=True))
        self._known: dict[bpy.types.ID | None, bytes] = {None: b""}
        self._rigs = self._known.copy()

    def pose(self, obj: bpy.types.Object | None) -> bytes:
        if obj and obj not in self._known:
            own: object = self._still_poses.get(obj.session_uid)
            moves = obj.animation_data and any(animation_parts(obj, _octants_paths(obj)))
            if own is None or moves or obj.constraints or obj.pose:
                placed = obj, *filter(None, targets(obj))
                own = [list(object_parts(each, _octants_paths(each))) for each in placed]
            self._known[obj] = digest((own, self.pose(obj.parent)))
        return self._known[obj]

    def shape(self, obj: bpy.types.Object) -> bytes:
        if (data := obj.data) not in self._known:
            parts: list[object] = list(animation_parts(data))
            if obj.type == "MESH" and stamps.SPLATS not in data and not data.is_editmode:
                parts.append(bounds.data_box(obj).tobytes())
            self._known[data] = digest(parts)
        if collection := stamps.instanced_by(obj):
            return digest((len(collection.all_objects), collection.instance_offset[:]))
        return self._known[data]

    def modifiers(self, obj: bpy.types.Object) -> list[object]:
        parts: list[object] = []
        for modifier in (each for each in obj.modifiers if not stamps.is_own_modifier(each)):
            parts += modifier.type, *settings(modifier, ("show_render",)), *self._struct(modifier)
            if modifier.type == "NODES" and modifier.node_group:
                parts += map(self._plain, node_inputs(modifier))
        return parts

    def rig(self, block: bpy.types.ID | None) -> bytes:
        """All that shapes, animates or steers a data-block, through whatever it names."""
        if block not in self._rigs:
            self._rigs[block] = b""  # for a cycle
            self._rigs[block] = digest((list(self._motion(block)), list(self._contents(block))))
        return self._rigs[block]

    def _contents(self, block: Any) -> Iterator[object]:
        if block.id_type == "OBJECT":
            yield self.pose(block), self.rig(block.parent), block.parent_bone, self.rig(block.data)
            yield self.rig(stamps.instanced_by(block)), self.modifiers(block)
            yield from (self.rig(system.settings) for system in block.particle_systems)
            for constraint in constraints(block):
                yield from map(self._struct, (constraint, *getattr(constraint, "targets", ())))
        elif block.id_type == "COLLECTION":
            yield sorted(map(self.rig, block.all_objects))
        elif block.id_type in {"NODETREE", "MATERIAL"}:
            yield self.nodes(block)
        elif block.id_type in _SHAPES and stamps.SPLATS not in block:
            yield self._struct(block) if block.id_type != "MESH" else self.rig(block.shape_keys)
            yield getattr(block, "body", None)
            lists = (getattr(block, name, ()) for name in ("splines", "key_blocks", "elements"))
            for part in (block, *(each for items in lists for each in items)):
                yield part is block or self._struct(part)
                yield from _coordinates(part)

    def _motion(self, block: bpy.types.ID) -> Iterator[object]:
        if not (data := getattr(block, "animation_data", None)):
            return
        skipped = ("hide_", *(_octants_paths(block) if block.id_type == "OBJECT" else ()))
        if not (
            curves := [c for c in animation.curves(block) if not c.data_path.startswith(skipped)]
        ):
            return
        yield data.use_nla, data.action_blend_type, data.action_extrapolation, data.action_influence
        for track in data.nla_tracks:
            strips = (each for each in track.strips if ACTION_STAMP not in (each.action or ()))
            yield from ((track.mute, track.is_solo, *_values(each)) for each in strips)
        for curve in curves:
            yield (
                curve.data_path,
                curve.array_index,
                curve.mute,
                list(map(_values, curve.modifiers)),
            )
            yield [bulk.values(curve.keyframe_points, name).tobytes() for name in _KEY]
            yield curve.driver and (curve.driver.type, curve.driver.expression)
            for variable in curve.driver.variables if curve.driver else ():
                for target in variable.targets:
                    named = target.data_path, target.bone_target, self.rig(target.id)
                    yield variable.type, named, _values(target), self._plain(_custom_value(target))

    def _struct(self, struct: bpy.types.bpy_struct) -> list[object]:
        named = (getattr(struct, name) for name in _pointer_names(struct.bl_rna.identifier))
        return [
            *settings(struct, _setting_names(struct.bl_rna.identifier)),
            *map(self._plain, named),
        ]

    def _plain(self, value: Any) -> object:
        if isinstance(value, bpy.types.bpy_struct):
            return self.rig(value) if isinstance(value, bpy.types.ID) else None
        if value is None or isinstance(value, str | int | float):
            return value
        return tuple(map(self._plain, value))

    def nodes(self, block: bpy.types.ID | None) -> bytes:
        if block and block not in self._known:
            self._known[block] = b""  # for a cycle
            tree = block if block.id_type == "NODETREE" else block.node_tree
            animated = animation.paths(tree)
            parts = [self._node(node, animated) for node in (tree.nodes if tree else ())]
            self._known[block] = digest((sorted(parts), list(animation_parts(tree))))
        return self._known[block]

    def _node(self, node: bpy.types.Node, animated: set[str]) -> bytes:
        inputs = [
            socket.is_linked or self._plain(socket.default_value)
            for socket in node.inputs
            if hasattr(socket, "default_value")
            if not animated or socket.path_from_id("default_value") not in animated
        ]
        return digest((node.bl_idname, inputs, self._struct(node)))


def _octants_paths(obj: bpy.types.Object) -> tuple[str, ...]:
    """The paths of Octant's own modifiers, whose inputs change with no edit by the user."""
    return tuple(
        modifier.path_from_id() for modifier in obj.modifiers if stamps.is_own_modifier(modifier)
    )


def node_inputs(modifier: bpy.types.NodesModifier) -> Iterator[object]:
    animated = animation.paths(modifier.id_data)
    for item in modifier.node_group.interface.items_tree:
        name = getattr(item, "identifier", None)
        if name and item.in_out == "INPUT" and not any(name in path for path in animated):
            inputs = getattr(getattr(modifier, "properties", None), "inputs", None)
            slot = getattr(inputs, name, None)
            yield getattr(slot, "value", None) if inputs else modifier.get(name)


def _coordinates(part: Any) -> Iterator[object]:
    """The points of a mesh, spline, lattice, shape key or armature."""
    if getattr(part, "is_editmode", False):
        return
    position = part.attributes.get("position") if hasattr(part, "attributes") else None
    lists = [position.data] if position else [getattr(part, name, ()) for name in _POINT_LISTS]
    for items in filter(len, lists):
        names = [name for name in _COORDINATES if name in next(iter(items)).bl_rna.properties]
        yield [zlib.crc32(bulk.values(items, name).data) for name in names]
    yield len(getattr(part, "loops", ()))


def _custom_value(target: bpy.types.DriverTarget) -> object:
    """The custom property that a driver reads, unless that is animated itself."""
    path = target.data_path
    if target.id and path.endswith('"]') and path not in animation.paths(target.id):
        with suppress(ValueError):
            return target.id.path_resolve(path)
    return None


def _values(struct: bpy.types.bpy_struct) -> tuple[Any, ...]:
    names = (name for name in _setting_names(struct.bl_rna.identifier) if name not in _EVALUATED)
    return rna.plain([getattr(struct, name) for name in names])


@cache
def _setting_names(kind: str) -> tuple[str, ...]:
    sized = {"width", "height"} if kind.endswith("Modifier") else set()
    return tuple(
        each.identifier
        for each in _properties(kind)
        if each.type in {"BOOLEAN", "INT", "FLOAT", "ENUM"} and not each.is_readonly
        if each.identifier in sized
        or not (each.is_enum_flag or each.identifier.startswith(_INTERFACE))
    )


@cache
def _pointer_names(kind: str) -> tuple[str, ...]:
    pointers = (p for p in _properties(kind) if p.type == "POINTER" and not p.is_runtime)
    return tuple(each.identifier for each in pointers if each.identifier not in _NOT_CONTENT)


def _properties(kind: str) -> list[bpy.types.Property]:
    """The names of the settings of a type. A node that an add-on defined has none."""
    return list(getattr(bpy.types, kind, bpy.types.Node).bl_rna.properties)


def digest(parts: object) -> bytes:
    return blake2b(repr(parts).encode(), digest_size=8).digest()
