"""Viewport culling."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty

from ..addon.features.culling import explaining, selecting, viewport
from ..core.reasons import LABELS, Reason
from .base import Operator


class OCTANT_OT_build_tree(Operator):
    """Read every object's bounds afresh and sort them into the octree, hiding nothing"""

    bl_idname = "octant.build_tree"
    bl_label = "Build Octree"

    def run(self, context: bpy.types.Context) -> None:
        inventory = viewport.build_tree(context.view_layer).inventory
        self.report({"INFO"}, f"{inventory.known.sum():,} objects, depth {inventory.tree.depth}")


class OCTANT_OT_cull(Operator):
    """Hide in the viewport what is out of view now, until you press Restore"""

    bl_idname = "octant.cull"
    bl_label = "Cull Once"
    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        stats = viewport.cull_once(context.view_layer).stats
        self.report(
            {"INFO"}, f"{stats.objects_culled:,} objects culled, {stats.objects_shown:,} shown"
        )


class OCTANT_OT_restore(Operator):
    """Switch viewport culling off and show everything that it hid"""

    bl_idname = "octant.restore"
    bl_label = "Restore"
    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        context.scene.octant.cull_viewport = False  # its update restores, even if it was off


class OCTANT_OT_trace_frame(Operator):
    """Find what a render of this frame would keep and why, without rendering or hiding anything"""

    bl_idname = "octant.trace_frame"
    bl_label = "Trace Frame"

    def run(self, context: bpy.types.Context) -> None:
        stats = explaining.trace_frame(context.view_layer)
        total = stats.objects_culled + stats.objects_shown
        self.report({"INFO"}, f"A render would cull {stats.objects_culled:,} of {total:,} objects")


class OCTANT_OT_select_by_reason(Operator):
    """Reveal and select the objects that were kept or culled for this reason"""

    bl_idname = "octant.select_by_reason"
    bl_label = "Select by Reason"
    bl_options = {"UNDO"}

    if TYPE_CHECKING:
        reason: str
        render: bool
    else:
        reason: EnumProperty(
            name="Reason",
            description="Why the objects were kept or culled",
            items=[(r.name, text, f"The objects counted as: {text}") for r, text in LABELS.items()],
        )
        render: BoolProperty(
            name="Render",
            description="Go by the last render, not the viewport",
            options={"SKIP_SAVE"},
        )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def run(self, context: bpy.types.Context) -> None:
        count = selecting.select_by_reason(context, Reason[self.reason], self.render)
        self.report({"INFO"}, f"{count:,} objects selected")


CLASSES = [
    OCTANT_OT_build_tree,
    OCTANT_OT_cull,
    OCTANT_OT_restore,
    OCTANT_OT_trace_frame,
    OCTANT_OT_select_by_reason,
]
