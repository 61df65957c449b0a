"""Making renders show splats as the viewport does, and taking that back."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty

from ..addon.features.splats.matching import record, scenes
from ..addon.features.tiles import streaming
from ..core.progress import finish
from .base import Operator

_COLOURS = [
    (
        "AUTO",
        "Automatic",
        "Exact if the view transform would dull the capture, unless the scene writes EXR or HDR "
        "or has a File Output node",
    ),
    (
        "EXACT",
        "Exact",
        "Apply the view transform in the compositor, and set the scene's to Standard",
    ),
    ("VIEW", "Through View", "Keep the scene's view transform, though it dulls very pure colours"),
]


class OCTANT_OT_match_viewport(Operator):
    """Make renders show splats as the viewport does, in Cycles and EEVEE, and without Octant"""

    bl_idname = "octant.match_viewport"
    bl_label = "Match Viewport"
    bl_options = {"UNDO"}

    if not TYPE_CHECKING:
        colours: EnumProperty(
            name="Colours",
            description="How a capture keeps its colours under the view transform",
            items=_COLOURS,
            options={"SKIP_SAVE"},
        )

    def run(self, context: bpy.types.Context) -> None:
        exact = None if self.colours == "AUTO" else self.colours == "EXACT"
        if not scenes.captures_in(context.scene):  # a script's tiles have had no time to arrive
            finish(streaming.update(context.scene, context.view_layer))
        notes = scenes.match(context.scene, exact)
        self.report(
            {"WARNING" if notes else "INFO"}, " ".join(notes) or "Renders match the viewport"
        )


class OCTANT_OT_unmatch_viewport(Operator):
    """Render plain splats again, and take back all that Match Viewport changed in this scene"""

    bl_idname = "octant.unmatch_viewport"
    bl_label = "Remove Match"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return record.is_matched(context.scene) and context.scene.is_editable

    def run(self, context: bpy.types.Context) -> None:
        scenes.unmatch(context.scene)


CLASSES = [OCTANT_OT_match_viewport, OCTANT_OT_unmatch_viewport]
