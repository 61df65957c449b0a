"""The sidebar's panel for the active capture, and the base of those inside it."""

from typing import Any

import bpy

from ..addon.base.layouts import limit
from ..addon.base.nodes.inputs import Input
from ..addon.features.splats import converting, cropping, edit_tracking
from ..addon.features.splats.matching import advice, colours, record
from ..addon.features.splats.sorted import status
from ..addon.geometry import capture_proxies
from ..addon.geometry.splats import storage
from .base import SidebarPanel, notice, stat_rows, wrapped
from .first import FirstPanel


def capture_of(context: bpy.types.Context) -> Any:
    """The active splat object, or the one whose crop is active."""
    return cropping.capture_for(context.object)


class OCTANT_PT_capture(FirstPanel):
    bl_label = "Splats"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(obj := context.object) and bool(
            capture_of(context)
            or capture_proxies.capture_of(obj)
            or converting.is_native(obj)
            or edit_tracking.note_on(obj)
        )

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.split_layout(), capture_of(context) or context.object
        if (owner := capture_proxies.capture_of(obj) or obj) != context.object:
            role = "Crop" if owner == obj else "Proxy"
            notice(layout, *wrapped(f"{role} of {owner.name}"), icon="OBJECT_DATA", boxed=False)
        if note := edit_tracking.note_on(obj):
            notice(layout, *wrapped(note))
        if converting.is_native(obj):
            layout.operator("octant.splats_from_native")
        if capture_proxies.capture_of(obj):
            layout.prop(obj, "show_instancer_for_viewport", text="Show Proxy")
            layout.operator("octant.make_proxy", text="Renew Proxy", icon="FILE_REFRESH")
        if not (info := storage.info(obj)):
            return
        stat_rows(layout, {"Splats": info.count - info.deleted})
        if storage.modifier_of(obj):
            if info.fault:
                notice(layout, *wrapped(info.fault), icon="ERROR")
            draw_match(layout, context.scene, obj)
            draw_display(layout, context, obj)
            layout.prop(obj.octant, "up_axis")
        else:
            notice(layout, "Its modifier is missing", icon="ERROR")
        layout.operator("octant.export_splats", icon="EXPORT")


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
            notice(layout, *wrapped(f"Drawing is slow here, as {because}."), icon="ERROR")
        if context.preferences.view.render_display_type == "NONE":
            notice(layout, *wrapped("Viewport Render Image needs them shown as Geometry"))


def offer_match(layout: bpy.types.UILayout) -> None:
    box = notice(layout, "Renders will look different")
    row = box.row()
    row.scale_y = 1.3
    row.operator("octant.match_viewport", icon="RENDER_STILL")


def draw_match(layout: bpy.types.UILayout, scene: bpy.types.Scene, obj: bpy.types.Object) -> None:
    if not record.is_matched(scene):
        offer_match(layout)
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

    bl_parent_id = "OCTANT_PT_capture"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(storage.modifier_of(capture_of(context)))

    def inputs(self, labels: dict[Input, str]) -> None:
        modifier = storage.modifier_of(capture_of(bpy.context))
        column = self.split_layout().column(align=True)
        for control, label in labels.items():
            column.prop(*control.slot(modifier), text=label)

    def limits(self, labels: dict[Input, str]) -> None:
        """Inputs whose 0 is no limit."""
        modifier = storage.modifier_of(capture_of(bpy.context))
        column = self.layout.column(align=True)
        for control, label in labels.items():
            limit(column, *control.slot(modifier), label)


ORDER = 1
CLASSES = [OCTANT_PT_capture]
