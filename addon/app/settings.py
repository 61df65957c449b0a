"""`Scene.octant`, `Object.octant`, `Collection.octant` and the preferences, from all features."""

from typing import Any

import bpy

from ..base import preferences
from .features import FEATURES
from .overlay import OverlaySettings


def _parts(owner: str) -> list[Any]:
    return [each.settings[owner] for each in FEATURES if owner in each.settings]


def _mixed(owner: str, *bases: type, **members: object) -> type:
    return type(f"{owner}Settings", (*_parts(owner), *bases), members)


def _draw_preferences(self: bpy.types.AddonPreferences, context: bpy.types.Context) -> None:
    self.layout.use_property_split, self.layout.use_property_decorate = True, False
    for part in _parts("Preferences"):
        part.draw(self, context)


OWNERS = {
    bpy.types.Scene: _mixed("Scene", OverlaySettings, bpy.types.PropertyGroup),
    bpy.types.Object: _mixed("Object", bpy.types.PropertyGroup),
    bpy.types.Collection: _mixed("Collection", bpy.types.PropertyGroup),
}
CLASSES = [
    *(cls for each in FEATURES for cls in each.classes),
    _mixed(
        "Preferences",
        bpy.types.AddonPreferences,
        bl_idname=preferences.MODULE,
        draw=_draw_preferences,
    ),
    *OWNERS.values(),
]
