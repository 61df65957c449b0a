"""Lock Interface, without which a render in a window cannot be changed safely."""

from enum import StrEnum

import bpy


class Need(StrEnum):
    """What the lock is on for, as the scene's custom property that says so."""

    OBJECTS = "octant_locked_interface"
    INSTANCES = "octant_locked_for_instances"
    DETAIL = "octant_locked_for_detail"


def lock(scene: bpy.types.Scene, need: Need) -> None:
    """A lock that the user has switched on stays theirs."""
    if not scene.render.use_lock_interface or _is_ours(scene):
        scene.render.use_lock_interface = scene[need] = True


def unlock(scene: bpy.types.Scene, need: Need) -> None:
    if scene.pop(need, False) and not _is_ours(scene):
        scene.render.use_lock_interface = False


def _is_ours(scene: bpy.types.Scene) -> bool:
    return any(need in scene for need in Need)
