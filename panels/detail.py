"""Reducing detail in renders and in the viewport."""

import bpy

from ..addon.features.detail import render, viewport
from ..addon.scene import method
from .base import SidebarPanel, notice, stat_rows, wrapped


class OCTANT_PT_detail(SidebarPanel):
    bl_label = "Detail"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, scene, settings = self.split_layout(), context.scene, context.scene.octant
        layout.column(heading="Reduce").prop(settings, "reduce_detail", text="Render")
        row = layout.row()
        row.active = settings.reduce_detail
        row.prop(settings, "detail_error")
        if settings.reduce_detail:
            _render_notes(layout, scene)
        layout.column(heading="Limit").prop(settings, "limit_triangles", text="Viewport")
        row = layout.row()
        row.active = settings.limit_triangles
        row.prop(settings, "triangle_budget")
        if settings.limit_triangles:
            _viewport_notes(layout, settings.triangle_budget)
        column = layout.column(heading="Never", align=True)
        for block in (context.object, context.collection):
            if block and not block.is_embedded_data:
                column.prop(block.octant, "never_reduce", text=block.name, translate=False)
        layout.operator("octant.build_stand_ins")


def _render_notes(layout: bpy.types.UILayout, scene: bpy.types.Scene) -> None:
    if not method.is_measured(scene):
        cause = method.obstacle(scene) or "The culling method is Rules"
        notice(layout, *wrapped(f"{cause}, so nothing is reduced"), icon="ERROR")
    elif not scene.render.use_lock_interface:
        box = notice(
            layout, *wrapped("Renders in a window are reduced only with this on"), icon="ERROR"
        )
        box.use_property_split = False
        box.prop(scene.render, "use_lock_interface")
    elif (counts := render.Results.get().counts.get(scene.session_uid)) is not None:
        box = notice(layout, "The last frame reduced" + " nothing" * (not counts))
        stat_rows(box, {kind.capitalize(): count for kind, count in counts.items()})


def _viewport_notes(layout: bpy.types.UILayout, triangles: int) -> None:
    state = viewport.Viewport.get()
    if state.fault:
        notice(layout, *wrapped(state.fault), icon="ERROR")
    elif state.reading:
        layout.progress(factor=state.done, text=f"Building stand-ins: {state.done:.0%}")
    elif budget := state.budget:
        stat_rows(layout, {"Drawn": budget.drawn, "Error": f"{budget.error:.1f} px"}, share=0.4)
        if budget.drawn > triangles:
            notice(layout, *wrapped("The rest is selected, or has no stand-in"))


ORDER = 1.2
CLASSES = [OCTANT_PT_detail]
