"""`Scene.octant`, `Object.octant`, `Collection.octant` and the preferences, from all features."""

import bpy

from ..base import preferences
from .features import FEATURES
from .overlay import OverlaySettings


def _mixed(owner: str, *bases: type, **members: str) -> type:
    parts = [each.settings[owner] for each in FEATURES if owner in each.settings]
    return type(f"{owner}Settings", (*parts, *bases), members)


OWNERS = {
    bpy.types.Scene: _mixed("Scene", OverlaySettings, bpy.types.PropertyGroup),
    bpy.types.Object: _mixed("Object", bpy.types.PropertyGroup),
    bpy.types.Collection: _mixed("Collection", bpy.types.PropertyGroup),
}
CLASSES = [
    *(cls for each in FEATURES for cls in each.classes),
    _mixed("Preferences", bpy.types.AddonPreferences, bl_idname=preferences.MODULE),
    *OWNERS.values(),
]
