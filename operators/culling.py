"""Viewport culling."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty

from ..addon.culling import selecting, viewport
from ..core.errors import OctantError
from ..core.reasons import LABELS, Reason


class OCTANT_OT_build_tree(bpy.types.Operator):
    """Read every object's bounds afresh and sort them into the octree, hiding nothing"""

    bl_idname = "octant.build_tree"
    bl_label = "Build Tree"

    def execute(self, context: bpy.types.Context) -> set[str]:
        inventory = viewport.build_tree(context.scene, context.view_layer).inventory
        self.report({"INFO"}, f"{inventory.known.sum():,} objects, depth {inventory.tree.depth}")
        return {"FINISHED"}


class OCTANT_OT_cull(bpy.types.Operator):
    """Hide what is out of view at this frame, once"""

    bl_idname = "octant.cull"
    bl_label = "Cull Once"
    bl_options = {"REGISTER", "UNDO"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            stats = viewport.cull_once(context.scene, context.view_layer).stats
        except OctantError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report(
            {"INFO"}, f"{stats.objects_culled:,} objects culled, {stats.objects_shown:,} shown"
        )
        return {"FINISHED"}


class OCTANT_OT_restore(bpy.types.Operator):
    """Switch viewport culling off and show everything that it hid"""

    bl_idname = "octant.restore"
    bl_label = "Restore"
    bl_options = {"REGISTER", "UNDO"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        context.scene.octant.cull_viewport = False  # its update restores, even if it was off
        return {"FINISHED"}


class OCTANT_OT_select_by_reason(bpy.types.Operator):
    """Reveal and select the objects that were kept or culled for this reason"""

    bl_idname = "octant.select_by_reason"
    bl_label = "Select by Reason"
    bl_options = {"UNDO"}

    if TYPE_CHECKING:
        reason: str
        render: bool
    else:
        reason: EnumProperty(
            name="Reason", items=[(r.name, text, "") for r, text in LABELS.items()]
        )
        render: BoolProperty(
            name="Render",
            description="Go by the last render, not the viewport",
            options={"SKIP_SAVE"},
        )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[str]:
        count = selecting.select_by_reason(context, Reason[self.reason], self.render)
        self.report({"INFO"}, f"{count:,} objects selected")
        return {"FINISHED"}


CLASSES = [OCTANT_OT_build_tree, OCTANT_OT_cull, OCTANT_OT_restore, OCTANT_OT_select_by_reason]
