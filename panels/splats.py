"""The sidebar's panels for the active splat object."""

from typing import Any

import bpy

from ..addon.base.nodes.inputs import Input
from ..addon.features.splats import converting, cropping, edit_tracking, panel_counts
from ..addon.features.splats.matching import advice, colours, record
from ..addon.features.splats.sorted import status
from ..addon.geometry import capture_proxies
from ..addon.geometry.splats import controls, storage
from ..addon.geometry.splats.output_nodes import has_native_splats
from .base import SidebarPanel, notice, stat_rows, wrapped


def capture_of(context: bpy.types.Context) -> Any:
    """The active splat object, or the one whose crop is active."""
    return cropping.capture_for(context.object)


class OCTANT_PT_splats(SidebarPanel):
    bl_label = "Splats"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.split_layout(), capture_of(context) or context.object
        row = layout.row(align=True)
        row.operator("octant.import_splats", text="Import", icon="IMPORT")
        row.operator("octant.stream_splats", text="As Tiles")
        if note := edit_tracking.note_on(obj):
            notice(layout, *wrapped(note))
        if obj and converting.is_native(obj):
            layout.operator("octant.splats_from_native")
        if obj and capture_proxies.capture_of(obj):
            layout.prop(obj, "show_instancer_for_viewport", text="Show Proxy")
            layout.operator("octant.make_proxy", text="Renew Proxy", icon="FILE_REFRESH")
        if not (info := storage.info(obj)):
            return
        row.operator("octant.export_splats", text="Export", icon="EXPORT")
        rows: dict[str, int | str] = {"Stored": info.count - info.deleted}
        rows |= panel_counts.latest(obj)
        rows |= {"Size": f"{info.bytes / 1e6:,.1f} MB", "SH degree": info.layout.sh_degree}
        stat_rows(layout, rows, share=0.45)
        if not storage.modifier_of(obj):
            notice(layout, "Its modifier is missing", icon="ERROR")
            return
        if info.fault:
            notice(layout, *wrapped(info.fault), icon="ERROR")
        draw_match(layout, context.scene, obj)
        split = layout.split(factor=0.4)
        split.alignment, split.use_property_split = "RIGHT", False
        split.label(text="Up Axis")
        axes = split.grid_flow(row_major=True, columns=3, even_columns=True, align=True)
        axes.prop(obj.octant, "up_axis", expand=True)
        draw_display(layout, context, obj)
        layout.prop(obj.octant, "output")
        if obj.octant.output == "NATIVE" and not has_native_splats():
            notice(layout, "Native needs Blender 5.3:", "using instances here")
        if has_native_splats():
            layout.operator("octant.splats_to_native")
        layout.operator("octant.make_proxy", icon="MESH_ICOSPHERE")


def draw_display(
    layout: bpy.types.UILayout, context: bpy.types.Context, obj: bpy.types.Object
) -> None:
    layout.prop(obj.octant, "display")
    if status.Status.get().failure:
        notice(layout, *wrapped(status.Status.get().failure), icon="ERROR")
    elif because := status.Status.get().geometry_because.get(obj.session_uid):
        notice(layout, "Shown as geometry", because)
    elif obj.octant.drawn_sorted:
        if because := status.Status.get().numpy_because:
            notice(layout, *wrapped(f"Sorting is slow here, as {because}."), icon="ERROR")
        if context.preferences.view.render_display_type == "NONE":
            notice(layout, *wrapped("Set Display to Geometry for Viewport Render Image"))


def draw_match(layout: bpy.types.UILayout, scene: bpy.types.Scene, obj: bpy.types.Object) -> None:
    if not record.is_matched(scene):
        box = notice(layout, "Renders will look different")
        box.operator("octant.match_viewport", icon="RENDER_STILL")
        return
    row = layout.box().row()
    row.label(text="Renders are matched", icon="CHECKMARK")
    row.operator("octant.unmatch_viewport", text="", icon="X", emboss=False)
    if sentence := advice.on(scene, obj):
        notice(layout, *wrapped(sentence), icon="ERROR")
    if colours.can_be_exact(scene):
        layout.prop(scene.octant, "exact_colours")
    if colours.is_exact(scene):
        stat_rows(layout, {"Compositor's view": colours.view_of(scene).transform})


class SplatSubpanel(SidebarPanel):
    """Shows the modifier's own inputs, so that they can be keyed from here."""

    bl_parent_id = "OCTANT_PT_splats"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(storage.modifier_of(capture_of(context)))

    def inputs(self, labels: dict[Input, str]) -> None:
        modifier = storage.modifier_of(capture_of(bpy.context))
        column = self.split_layout().column(align=True)
        for control, label in labels.items():
            column.prop(*control.slot(modifier), text=label)


class OCTANT_PT_splat_detail(SplatSubpanel):
    bl_label = "Detail"
    bl_order = 1

    def draw(self, context: bpy.types.Context) -> None:
        settings = capture_of(context).octant
        if settings.drawn_sorted:
            self.split_layout().prop(settings, "automatic_budget")
        # An override can change only the modifier's inputs.
        can_switch = settings.drawn_sorted and not settings.id_data.override_library
        if can_switch and settings.automatic_budget:
            self.inputs({controls.RENDER_BUDGET: "Budget Render"})
        else:
            self.inputs({controls.VIEWPORT_BUDGET: "Budget View", controls.RENDER_BUDGET: "Render"})
        if (info := storage.info(capture_of(context))) and not info.merged:
            notice(self.layout, "No levels of detail:", "budgets thin it out")
            self.layout.operator("octant.build_splat_levels")
            return
        self.inputs({controls.PIXEL_ERROR: "Pixel Error"})
        self.inputs({controls.MARGIN: "Margin", controls.OUTSIDE: "Off Screen"})
        self.inputs({controls.SHOW_LEVELS: "Show Levels"})


class OCTANT_PT_splat_look(SplatSubpanel):
    bl_label = "Look"
    bl_order = 1
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, _context: bpy.types.Context) -> None:
        self.inputs({controls.EXPOSURE: "Exposure", controls.TINT: "Tint"})
        self.inputs({controls.TEMPERATURE: "Temperature", controls.SATURATION: "Saturation"})
        self.inputs({controls.CONTRAST: "Contrast"})
        self.inputs({controls.BLACK_POINT: "Black Point", controls.WHITE_POINT: "White"})
        self.inputs({controls.OPACITY: "Opacity"})
        self.inputs({controls.SCALE: "Splat Scale", controls.SH_DEGREE: "SH Degree"})


class OCTANT_PT_splat_light(SplatSubpanel):
    bl_label = "Light"
    bl_order = 1
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.split_layout(), capture_of(context).octant
        layout.prop(settings, "receive_shadows")
        if settings.receive_shadows:
            self.inputs({controls.SHADOW_STRENGTH: "Strength"})
        if record.is_matched(context.scene):
            self.inputs({controls.RELIGHT: "Relight", controls.BOUNCE_BUDGET: "Bounce Budget"})
        else:
            layout.prop(settings, "relight")  # which matches the scene
        notice(layout, "Shown in final renders", boxed=False)


ORDER = 4
CLASSES = [OCTANT_PT_splats, OCTANT_PT_splat_detail, OCTANT_PT_splat_look]
CLASSES += [OCTANT_PT_splat_light]
