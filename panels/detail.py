"""Tuning reduced detail, and exempting objects from it and from culling."""

import bpy

from ..addon.features.detail import render, viewport
from .base import notice, stat_rows, wrapped
from .switches import SwitchesSubpanel


class OCTANT_PT_detail(SwitchesSubpanel):
    bl_label = "Detail"

    def draw(self, context: bpy.types.Context) -> None:
        layout, scene, settings = self.split_layout(), context.scene, context.scene.octant
        column = layout.column()
        column.active = settings.reduce_detail
        column.label(text="Render")
        column.prop(settings, "detail_error")
        counts = render.Results.get().counts.get(scene.session_uid)
        if settings.reduce_detail and counts is not None:
            box = notice(layout, "The last frame reduced" + " nothing" * (not counts))
            stat_rows(box, {kind.capitalize(): count for kind, count in counts.items()})
        column = layout.column()
        column.active = settings.limit_triangles
        column.label(text="Viewport")
        column.prop(settings, "triangle_budget")
        if settings.limit_triangles and (budget := viewport.Viewport.get().budget):
            error = f"{budget.error:.1f} px"
            stat_rows(layout, {"Triangles drawn": budget.drawn, "Pixel error": error}, share=0.5)
            if budget.drawn > settings.triangle_budget:
                notice(layout, *wrapped("The rest is selected, or has no stand-in"))
        layout.operator("octant.build_stand_ins")


class OCTANT_PT_exceptions(SwitchesSubpanel):
    bl_label = "Exceptions"

    def draw(self, context: bpy.types.Context) -> None:
        active = {"OBJECT_DATA": context.object, "OUTLINER_COLLECTION": context.collection}
        blocks = {icon: each for icon, each in active.items() if each and not each.is_embedded_data}
        for icon, block in blocks.items():
            column = self.layout.column(align=True)
            column.label(text=block.name, icon=icon, translate=False)
            row = column.row()
            row.prop(block.octant, "never_cull")
            row.prop(block.octant, "never_reduce")
        if not blocks:
            self.layout.label(text="Select an object or a collection")


ORDER = 6.2
CLASSES = [OCTANT_PT_detail, OCTANT_PT_exceptions]
