"""What culling has done in the viewport and in the last render."""

import bpy

from ..addon.features.culling import cullers, results
from ..addon.features.instancing import statistics
from ..core.reasons import LABELS, Reason
from ..core.stats import Stats
from .base import SidebarPanel, stat_rows


class OCTANT_PT_statistics(SidebarPanel):
    bl_idname = "OCTANT_PT_statistics"
    bl_label = "Statistics"
    bl_description = "Show what culling has hidden, and why"
    bl_options = {"DEFAULT_CLOSED"}
    bl_ui_units_x = 13

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        row = self.layout.row()
        row.emboss = "NORMAL"
        row.prop(context.scene.octant, "show_overlay", text="Octree", icon="CUBE")
        self.layout.separator()

    def draw(self, context: bpy.types.Context) -> None:
        shown, culled = statistics.totals(context.view_layer)
        if shown or culled:
            stat_rows(self.layout, {"Instances shown": shown, "Instances culled": culled})
        culler = cullers.of(context.view_layer)
        if not (culler and culler.stats.reasons):  # the overlay's octree culls nothing
            self.layout.label(text="No objects are culled in the viewport")
            return
        stats = culler.stats
        rows: dict[str, int | str] = {
            "Objects shown": stats.objects_shown,
            "Objects culled": stats.objects_culled,
            "Kept as selected": stats.kept_selected,
            "Triangles saved": stats.triangles_saved,
            "Octree nodes visited": stats.nodes_visited,
            "Octree depth": stats.tree_depth,
            "Time to decide": f"{stats.query_ms:.1f} ms",
            "Time to hide": f"{stats.apply_ms:.1f} ms",
        }
        stat_rows(self.layout, rows)


class OCTANT_PT_reasons(SidebarPanel):
    bl_label = "Reasons"
    bl_parent_id = "OCTANT_PT_statistics"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool((culler := cullers.of(context.view_layer)) and culler.stats.reasons)

    def draw(self, context: bpy.types.Context) -> None:
        if culler := cullers.of(context.view_layer):
            _reasons(self.layout, culler.stats, render=False)


class OCTANT_PT_last_render(SidebarPanel):
    bl_label = "Last Render"
    bl_parent_id = "OCTANT_PT_statistics"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return results.of(context.scene).render is not None

    def draw(self, context: bpy.types.Context) -> None:
        if rendered := results.of(context.scene).render:
            stat_rows(self.layout, {"Triangles saved": rendered.stats.triangles_saved})
            _reasons(self.layout, rendered.stats, render=True)


def _reasons(layout: bpy.types.UILayout, stats: Stats, render: bool) -> None:
    column = layout.column(align=True)
    for name, count in stats.reasons.items():
        row = column.row()
        stat_rows(row, {LABELS[Reason[name]]: count}, share=0.72)
        button = row.row()
        button.enabled = name != Reason.USER_HIDDEN.name
        select = button.operator(
            "octant.select_by_reason", text="", icon="RESTRICT_SELECT_OFF", emboss=False
        )
        select.reason, select.render = name, render


ORDER = 5
CLASSES = [OCTANT_PT_statistics, OCTANT_PT_reasons, OCTANT_PT_last_render]
