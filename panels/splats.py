"""The active splat object."""

import bpy

from ..addon.splats import look, storage
from ..addon.splats.output_nodes import has_native_splats
from .base import SidebarPanel, figures, notice


class OCTANT_PT_splats(SidebarPanel):
    bl_label = "Splats"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.split_layout(), context.object
        layout.operator("octant.import_splats", icon="IMPORT")
        if not (info := storage.info(obj)):
            return
        rows: dict[str, int | str] = {
            "Splats": info.count,
            "Size": f"{info.bytes / 1e6:,.1f} MB",
            "SH degree": info.layout.sh_degree,
        }
        figures(layout, rows)
        if not storage.modifier_of(obj):
            notice(layout, "Its modifier is missing", icon="ERROR")
            return
        for problem in look.problems(context.scene, obj):
            box = notice(layout, problem.text, icon="ERROR")
            box.operator("octant.fix_look", text=problem.remedy).problem = problem.key
        layout.prop(obj.octant, "display")
        layout.prop(obj.octant, "output")
        if obj.octant.output == "NATIVE" and not has_native_splats():
            notice(layout, "Native needs Blender 5.3:", "using instances here")
        column = layout.column(align=True)
        column.prop(obj.octant, "viewport_budget", text="Budget View")
        column.prop(obj.octant, "render_budget", text="Render")


CLASSES = [OCTANT_PT_splats]
