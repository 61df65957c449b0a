"""Reaching the add-on's preferences and its own folders."""

from pathlib import Path

import bpy

MODULE = (__package__ or "").removesuffix(".addon.base")


def current() -> bpy.types.AddonPreferences:
    """Octant's preferences. Those of the wheel, which is no add-on, last for the process."""
    addons = bpy.context.preferences.addons
    if MODULE not in addons:
        addons.new().module = MODULE
    return addons[MODULE].preferences


def user_folder(name: str) -> Path:
    if MODULE.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(MODULE, path=name))
    return Path(bpy.utils.user_resource("DATAFILES", path=f"octant_{name}"))
