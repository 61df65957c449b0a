"""The octree's overlay, and how the octree is built."""

import bpy

from ..addon.features.culling import cullers
from .base import SidebarPanel


class OCTANT_PT_overlay(SidebarPanel):
    bl_label = "Octree Overlay"
    bl_parent_id = "OCTANT_PT_statistics"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.scene.octant, "show_overlay", text="")

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        layout.active = settings.show_overlay
        if settings.show_overlay and not cullers.of(context.view_layer):
            layout.operator("octant.build_tree")
        layout.prop(settings, "overlay_colour")
        column = layout.column(align=True)
        column.prop(settings, "overlay_min_depth", text="Levels From")
        column.prop(settings, "overlay_max_depth", text="To")
        column = layout.column(heading="Show", align=True)
        for name in ("overlay_counts", "overlay_frustum", "overlay_splats"):
            column.prop(settings, name)


class OCTANT_PT_tree(SidebarPanel):
    bl_label = "Octree Settings"
    bl_parent_id = "OCTANT_PT_statistics"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.split_layout()
        for name in ("node_capacity", "max_depth", "min_node_size"):
            layout.prop(context.scene.octant, name)
        layout.operator("octant.build_tree")


ORDER = 5.2
CLASSES = [OCTANT_PT_overlay, OCTANT_PT_tree]
