"""What the picture needs, and why the active object is kept."""

import bpy

from ..addon.features.culling import explaining, results
from ..addon.scene import method
from .base import SidebarPanel, notice, stat_rows, wrapped

_LEGEND = {
    "STRIP_COLOR_04": "In view",
    "STRIP_COLOR_05": "Mirrored",
    "STRIP_COLOR_06": "Shadow",
    "STRIP_COLOR_07": "Blocks sky",
    "STRIP_COLOR_02": "Bounce",
    "STRIP_COLOR_03": "Emitter",
    "STRIP_COLOR_09": "Other",
    "STRIP_COLOR_01": "Culled",
}


class OCTANT_PT_contribution(SidebarPanel):
    bl_label = "Why It Is Kept"
    bl_parent_id = "OCTANT_PT_statistics"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return method.is_measured(context.scene)

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        layout.operator("octant.trace_frame")
        if not (findings := results.of(context.scene).findings):
            return
        stat_rows(layout, {"Traced at frame": str(findings.frame)})
        if obj := context.object:
            text, figures = explaining.explain(obj, context.scene)
            lines = *wrapped(obj.name), *wrapped(text or "Not rendered")
            box = notice(layout, *lines, icon="OBJECT_DATA")
            if width := figures.pop("Width", ""):
                stat_rows(box, {"Width in the picture": width}, share=0.65)
            if figures:
                box.label(text="Share of the picture's light:")
                stat_rows(box, dict(figures), share=0.65)
        column = layout.column(heading="Overlay", align=True)
        column.prop(settings, "overlay_contribution")
        if settings.overlay_contribution:
            column.prop(settings, "overlay_culled")
            grid = layout.grid_flow(row_major=True, columns=2, align=True)
            for icon, text in _LEGEND.items():
                grid.label(text=text, icon=icon)


ORDER = 5.1
CLASSES = [OCTANT_PT_contribution]
