"""Finding copies of objects, and turning them into instances."""

import bpy

from ..addon.features.instancing import report
from ..addon.features.instancing.report import Line
from .base import SidebarPanel, stat_rows
from .instancing import has_nodes, makes_instances

_MOST_GROUPS = 8


class OCTANT_PT_duplicates(SidebarPanel):
    bl_label = "Duplicates"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        layout.prop(settings, "duplicates_in")
        whole_scene = settings.duplicates_in == "SCENE"
        column = layout.column(align=True)
        column.operator("octant.find_duplicates", icon="VIEWZOOM").whole_scene = whole_scene
        row = column.row(align=True)
        for text, link_only in (("Make Instances", False), ("Link Meshes", True)):
            button = row.operator("octant.instance_duplicates", text=text)
            button.whole_scene, button.link_only = whole_scene, link_only
        if has_nodes(context.object) and not makes_instances(context):  # it may in renders
            layout.operator("octant.cull_instances")
        if not (found := report.last(context.scene)):
            return
        if found.groups:
            rows: dict[str, int | str] = {"Objects saved": found.objects - len(found.groups)}
            rows["Meshes saved"] = found.meshes_saved
            rows["Memory saved"] = f"{found.megabytes_saved:,.1f} MB"
            stat_rows(layout, rows)
            more = len(found.groups) - _MOST_GROUPS
            title = f"Groups ({more:,} more)" if more > 0 else "Groups"
            _lines(layout, title, found.groups[:_MOST_GROUPS], 0)
        if found.staying:
            _lines(layout, "Staying as objects", found.staying, len(found.groups))


def _lines(layout: bpy.types.UILayout, title: str, lines: list[Line], first: int) -> None:
    column = layout.box().column(align=True)
    column.label(text=title)
    for number, line in enumerate(lines, first):
        row = column.row()
        stat_rows(row, {line.label: len(line.uids)}, share=0.68)
        row.operator(
            "octant.select_duplicates", text="", icon="RESTRICT_SELECT_OFF", emboss=False
        ).line = number


ORDER = 7
CLASSES = [OCTANT_PT_duplicates]
