"""What matching has changed in a scene, kept in the scene so that it can be taken back."""

import json
from contextlib import suppress
from typing import Any

import bpy

from ....base.stamps import MATCHED


def is_matched(scene: bpy.types.Scene) -> bool:
    return MATCHED in scene


def change(home: bpy.types.bpy_struct, path: str, value: Any) -> None:
    """Set a property of a scene or a view layer, and remember the user's value."""
    before = home.path_resolve(path)
    if before != value:
        _save(home, _changes(home) | {path: [before, value]})
        _set(home, path, value)


def restore(home: bpy.types.bpy_struct) -> None:
    """Give the properties the user's values again, unless they have set others since."""
    for path, (before, ours) in _changes(home).items():
        with suppress(ValueError):  # its owner is gone
            if home.path_resolve(path) == ours:
                _set(home, path, before)


def forget(home: bpy.types.bpy_struct, path: str) -> None:
    """Leave a property as it is now, since the user has come to rely on it."""
    _save(home, {each: pair for each, pair in _changes(home).items() if each != path})


def _changes(home: bpy.types.bpy_struct) -> dict[str, Any]:
    return json.loads(home.get(MATCHED, {}).get("changes", "{}"))


def _save(home: bpy.types.bpy_struct, changes: dict[str, Any]) -> None:
    if MATCHED not in home:
        home[MATCHED] = {}
    home[MATCHED]["changes"] = json.dumps(changes)


def _set(home: bpy.types.bpy_struct, path: str, value: Any) -> None:
    start, _, name = path.rpartition(".")
    owner = home.path_resolve(start) if start else home
    described = owner.bl_rna.properties[name]
    if described.is_runtime and value == described.default:
        owner.property_unset(name)
    elif getattr(owner, name) != value:
        setattr(owner, name, value)
