"""Any struct's settings as plain values, found by walking Blender's RNA instead of a list."""

import warnings
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import bpy

# These report on an evaluation or a session, and no user sets them.
_TRANSIENT = {"rna_type", "execution_time", "persistent_uid", "node_warnings", "panels"}
_DEEPEST = 8

Reader = Callable[[Any, int], tuple[Any, ...]]
_readers: dict[str, Reader] = {}


def is_panel_state(name: str) -> bool:
    return name in {"is_active", "show_expanded"} or name.startswith("open_")


def snapshot(struct: bpy.types.bpy_struct, depth: int = 0) -> tuple[Any, ...]:
    """A struct's settings as one hashable value, in which a data-block stands for itself."""
    rna = struct.bl_rna
    if not (read := _readers.get(rna.identifier)):
        read = reader(rna, is_panel_state)
        # A node group's inputs are a type made at run time, which changes with the group.
        if hasattr(bpy.types, rna.identifier):
            _readers[rna.identifier] = read
    if rna.identifier == "NodesModifier" and not hasattr(struct, "properties"):
        return read(struct, depth), plain(dict(struct.items()))
    return read(struct, depth)


def reader(rna: bpy.types.Struct, skip: Callable[[str], bool]) -> Reader:
    """A function that reads all of a type that can be written, or leads to something that can."""
    scalars, others = ["bl_rna.identifier"], list[str]()
    for each in rna.properties:
        nested = each.type in {"POINTER", "COLLECTION"}
        if (nested or not each.is_readonly) and each.identifier not in _TRANSIENT:
            scalar = not (nested or each.is_enum_flag or getattr(each, "is_array", False))
            if not skip(each.identifier):
                (scalars if scalar else others).append(each.identifier)
    get_scalars, get_others = attrgetter(*scalars), [attrgetter(name) for name in others]

    def read(struct: bpy.types.bpy_struct, depth: int) -> tuple[Any, ...]:
        values = [get(struct) for get in get_others]
        return get_scalars(struct), *[plain(each, depth + 1) if each else None for each in values]

    return read


def copy_settings(
    source: bpy.types.bpy_struct, target: bpy.types.bpy_struct, names: Iterable[str]
) -> None:
    """Copy the named properties, and the contents of those that are structs."""
    for name in names:
        value = getattr(source, name)
        if not source.bl_rna.properties[name].is_readonly:
            if value != getattr(target, name):
                setattr(target, name, value)
        elif name not in _TRANSIENT and isinstance(value, bpy.types.bpy_struct):
            copy_settings(value, getattr(target, name), value.bl_rna.properties.keys())


def plain(value: Any, depth: int = 0) -> Any:
    """A property's value as something hashable."""
    if value is None or isinstance(value, str | bytes | int | float | bpy.types.ID):
        return value
    if isinstance(value, bpy.types.bpy_struct):
        return snapshot(value, depth) if depth < _DEEPEST else None
    if isinstance(value, set):
        return frozenset(value)
    if isinstance(value, dict) or hasattr(value, "to_dict"):
        return tuple((name, plain(each)) for name, each in sorted(value.items()))
    return tuple(plain(each, depth) for each in value)


def named_by(struct: bpy.types.bpy_struct, skip: set[str]) -> set[bpy.types.ID]:
    """The data-blocks that a struct's settings point at, however deep, but for `skip`'s."""
    found, seen, pending = set(), set(), [struct]
    while pending:
        owner = pending.pop()
        for each in owner.bl_rna.properties:
            name = each.identifier
            if each.type not in {"POINTER", "COLLECTION"} or name in skip | _TRANSIENT:
                continue
            if each.is_runtime and not owner.is_property_set(name):  # reading would create it
                continue
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                value = getattr(owner, name)
            for item in value if each.type == "COLLECTION" else filter(None, [value]):
                if isinstance(item, bpy.types.ID) and not item.is_embedded_data:
                    found.add(item)
                elif (key := (type(item), item.as_pointer())) not in seen:
                    seen.add(key)
                    pending.append(item)
    return found


def custom_properties(block: bpy.types.ID, create: bool = False) -> tuple[Any, Any]:
    """The groups of the user's own properties and of add-ons'. Before Blender 5 they are one.

    A group's `update` copies exactly, with types, limits and flags; assigning values does not.
    """
    own = block.id_properties_ensure() if create or block.keys() else None
    if bpy.app.version < (5, 0):
        return own, None
    add_ons = block.bl_system_properties_get(do_create=create)
    return own, None if add_ons is None else add_ons.id_properties_ensure()
