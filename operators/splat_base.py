"""What the operators that edit the active capture's splats share."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty

from ..addon.features.splats.editing import target

MODES = [
    ("SET", "Set", "Make a new selection", "SELECT_SET", 0),
    ("ADD", "Extend", "Add to the selection", "SELECT_EXTEND", 1),
    ("SUB", "Subtract", "Take from the selection", "SELECT_SUBTRACT", 2),
    ("AND", "Intersect", "Keep only what was selected already", "SELECT_INTERSECT", 3),
]


class OnSplats:
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        if reason := target.why_not(context.object):
            cls.poll_message_set(reason)
        return not reason


class Selects(OnSplats):
    if not TYPE_CHECKING:
        mode: EnumProperty(
            name="Mode",
            description="What happens to the present selection",
            items=MODES,
            options={"SKIP_SAVE"},
        )
