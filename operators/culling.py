"""Viewport culling."""

import bpy

from ..addon.culling import viewport
from ..core.errors import OctantError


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


CLASSES = [OCTANT_OT_build_tree, OCTANT_OT_cull, OCTANT_OT_restore]
