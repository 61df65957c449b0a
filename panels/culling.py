"""Tuning what culling hides."""

import bpy

from ..addon.base.layouts import limit
from .switches import SwitchesSubpanel, obstacle_note


class OCTANT_PT_culling(SwitchesSubpanel):
    bl_label = "Culling"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        layout.prop(settings, "method")
        if not settings.cull_render:  # or the panel above says it
            obstacle_note(layout, context.scene)
        layout.prop(settings, "margin")
        layout.column(heading="Keep").prop(settings, "keep_shadows")
        limit(layout, settings, "keep_distance", zero="Off")
        layout.separator()
        column = layout.column(align=True)
        limit(column, settings, "max_distance")
        limit(column, settings, "min_pixels")
        layout.separator()
        layout.column(heading="Viewport").prop(settings, "cull_covered")
        layout.prop(settings, "follow")
        row = layout.row(align=True)
        row.operator("octant.cull")
        row.operator("octant.restore")


ORDER = 6.1
CLASSES = [OCTANT_PT_culling]
