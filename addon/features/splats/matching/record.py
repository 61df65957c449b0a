"""What matching has changed in a scene, kept in the scene so that it can be taken back."""

import json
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


def users_value(home: bpy.types.bpy_struct, path: str) -> Any:
    """The user's own value: the one from before the change, unless they have set another since."""
    now = home.path_resolve(path)
    before, ours = _changes(home).get(path, (now, now))
    return before if now == ours else now


def restore(home: bpy.types.bpy_struct, *paths: str) -> None:
    """Give these properties, or all, the user's values again, in the order of their changes."""
    changes = _changes(home)
    wanted = {path: users_value(home, path) for path in changes if path in paths or not paths}
    for path, value in wanted.items():
        _set(home, path, value)
    if wanted:
        _save(home, {path: pair for path, pair in changes.items() if path not in wanted})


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
    owner, _, name = path.rpartition(".")
    if home.path_resolve(path) != value:
        setattr(home.path_resolve(owner) if owner else home, name, value)
