"""The sidebar's panels for duplicates, and for the active object's instances."""

import bpy

from ..addon.base import stamps
from ..addon.features.instancing import cull_nodes, report, rules, statistics
from ..addon.features.instancing.report import Line
from ..addon.geometry import hidden_cells
from ..addon.geometry.splats import storage
from .base import SidebarPanel, notice, stat_rows, wrapped

_MOST_GROUPS = 8


class OCTANT_PT_instances(SidebarPanel):
    bl_label = "Instances"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        layout.prop(settings, "duplicates_in")
        whole_scene = settings.duplicates_in == "SCENE"
        column = layout.column(align=True)
        column.operator("octant.find_duplicates", icon="VIEWZOOM").whole_scene = whole_scene
        row = column.row(align=True)
        for text, link_only in (("Instance", False), ("Link Meshes", True)):
            button = row.operator("octant.instance_duplicates", text=text)
            button.whole_scene, button.link_only = whole_scene, link_only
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


class OCTANT_PT_instancer(SidebarPanel):
    bl_label = "Active Object"
    bl_parent_id = "OCTANT_PT_instances"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        return bool(obj and not storage.info(obj) and any(m.type == "NODES" for m in obj.modifiers))

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.split_layout(), context.object
        if modifier := cull_nodes.CULLER.on(obj):
            shown, total = statistics.counts(obj)
            stat_rows(layout, {"Instances": total, "Shown": shown})
            column = layout.column(heading="Cull", align=True)
            for control in (cull_nodes.VIEWPORT, hidden_cells.RENDER):
                column.prop(*control.slot(modifier), text=control.name)
            if hidden_cells.RENDER.get(modifier):
                _in_renders(layout, obj, context.scene)
        else:
            layout.operator("octant.cull_instances")
        if stamps.is_instancer(obj):
            layout.operator("octant.release_instances")
            notice(layout, *wrapped("Most exporters leave out instances; release them first"))


def _in_renders(layout: bpy.types.UILayout, obj: bpy.types.Object, scene: bpy.types.Scene) -> None:
    if rules.is_measurable(obj, scene) and not scene.render.use_lock_interface:
        box = notice(layout, "Renders in a window are", "measured only with this on", icon="ERROR")
        box.use_property_split = False
        box.prop(scene.render, "use_lock_interface")
    if reason := rules.why_renders_keep_all(obj, scene):
        notice(layout, "The rules keep them all:", reason)


ORDER = 3
CLASSES = [OCTANT_PT_instances, OCTANT_PT_instancer]
