"""Culling, its statistics and its overlay."""

import bpy

from ..addon.app import exports
from ..addon.features.culling import bake_record, cullers, results
from ..addon.features.instancing import statistics
from ..addon.scene import cameras, method
from ..core.reasons import LABELS, Reason
from ..core.stats import Stats
from .base import SidebarPanel, notice, stat_rows, wrapped

_NO_DIALOG = "Collection exporters and scripts skip hidden objects; File > Export does not"


class OCTANT_PT_culling(SidebarPanel):
    bl_label = "Culling"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        column = layout.column(heading="Cull", align=True)
        column.prop(settings, "cull_viewport")
        column.prop(settings, "cull_covered")
        column.prop(settings, "cull_render")
        if settings.cull_render and not context.scene.render.use_lock_interface:
            box = notice(
                layout, "Renders in a window are", "culled only with this on", icon="ERROR"
            )
            box.use_property_split = False
            box.prop(context.scene.render, "use_lock_interface")
        layout.prop(settings, "method")
        if settings.method == "MEASURED" and (obstacle := method.obstacle(context.scene)):
            notice(layout, *wrapped(f"{obstacle}, so the rules decide"), icon="ERROR")
        layout.prop(settings, "follow")
        layout.prop(settings, "margin")
        camera = cameras.active_camera(context.scene)
        if camera is None and settings.follow == "CAMERA":
            notice(layout, "No active camera:", "nothing is culled")
        elif camera and cameras.is_panoramic(camera):
            notice(layout, "Panoramic camera:", "nothing is culled by direction")
        row = layout.row(align=True)
        row.operator("octant.cull")
        row.operator("octant.restore")
        if exports.is_dialog_open():
            notice(layout, *wrapped("Everything is shown while you export"))
        elif cullers.of(context.view_layer) or bake_record.of(context.scene):
            notice(layout, *wrapped(_NO_DIALOG))


class CullingSubpanel(SidebarPanel):
    bl_parent_id = "OCTANT_PT_culling"
    bl_options = {"DEFAULT_CLOSED"}


class OCTANT_PT_keep(CullingSubpanel):
    bl_label = "Keep"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        layout.prop(settings, "keep_shadows")
        layout.prop(settings, "keep_distance")
        column = layout.column(heading="Never Cull", align=True)
        for block in (context.object, context.collection):
            if block and not block.is_embedded_data:
                column.prop(block.octant, "never_cull", text=block.name, translate=False)


class OCTANT_PT_limits(CullingSubpanel):
    bl_label = "Also Cull"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.split_layout()
        layout.prop(context.scene.octant, "max_distance")
        layout.prop(context.scene.octant, "min_pixels")


class OCTANT_PT_tree(CullingSubpanel):
    bl_label = "Octree"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.split_layout()
        for name in ("node_capacity", "max_depth", "min_node_size"):
            layout.prop(context.scene.octant, name)
        layout.operator("octant.build_tree")


class OCTANT_PT_statistics(SidebarPanel):
    bl_label = "Statistics"

    def draw(self, context: bpy.types.Context) -> None:
        shown, culled = statistics.totals(context.view_layer)
        if shown or culled:
            stat_rows(self.layout, {"Instances shown": shown, "Instances culled": culled})
        if not (culler := cullers.of(context.view_layer)):
            self.layout.label(text="Objects are not culled")
            return
        stats = culler.stats
        rows: dict[str, int | str] = {
            "Objects shown": stats.objects_shown,
            "Objects culled": stats.objects_culled,
            "Kept, selected": stats.kept_selected,
            "Triangles saved": stats.triangles_saved,
            "Nodes visited": stats.nodes_visited,
            "Tree depth": stats.tree_depth,
            "Query": f"{stats.query_ms:.1f} ms",
            "Apply": f"{stats.apply_ms:.1f} ms",
        }
        stat_rows(self.layout, rows)


class OCTANT_PT_reasons(SidebarPanel):
    bl_label = "Reasons"
    bl_parent_id = "OCTANT_PT_statistics"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cullers.of(context.view_layer) is not None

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


class OCTANT_PT_overlay(SidebarPanel):
    bl_label = "Overlay"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.scene.octant, "show_overlay", text="")

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), context.scene.octant
        layout.active = settings.show_overlay
        if not cullers.of(context.view_layer):
            layout.operator("octant.build_tree")
        layout.prop(settings, "overlay_colour")
        column = layout.column(align=True)
        column.prop(settings, "overlay_min_depth")
        column.prop(settings, "overlay_max_depth")
        column = layout.column(heading="Show", align=True)
        column.prop(settings, "overlay_counts")
        column.prop(settings, "overlay_frustum")
        column.prop(settings, "overlay_splats")


ORDER = 1
CLASSES = [
    OCTANT_PT_culling,
    OCTANT_PT_keep,
    OCTANT_PT_limits,
    OCTANT_PT_tree,
    OCTANT_PT_statistics,
    OCTANT_PT_reasons,
    OCTANT_PT_last_render,
    OCTANT_PT_overlay,
]
