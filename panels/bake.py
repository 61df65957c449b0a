"""Baking culling, and preparing for a farm."""

import bpy

from ..addon.features.culling import bake_record, bake_watch, results
from ..addon.features.detail import farm
from ..addon.features.splats.sequences import staleness
from .base import SidebarPanel, notice, stat_rows, wrapped

_LEAKS = "Clear before others link or append from this file without Octant"


class OCTANT_PT_bake(SidebarPanel):
    bl_label = "Bake and Farm"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        if bake_watch.last_known_change(context.scene) or _unprepared(context.scene):
            self.layout.label(text="Stale ", icon="ERROR")

    def draw(self, context: bpy.types.Context) -> None:
        layout, record = self.layout, bake_record.of(context.scene)
        layout.operator("octant.prepare", icon="NETWORK_DRIVE")
        row = layout.row(align=True)
        row.operator("octant.bake", text="Bake Again" if record else "Bake Culling")
        if record:
            row.operator("octant.clear_bake", text="Clear")
            rows: dict[str, int | str] = {"Frames": f"{record.start} to {record.end}"}
            rows["Objects"] = record.objects
            if record.instancers:
                rows["Scatters and sets"] = record.instancers
            stat_rows(layout, rows)
        if change := bake_watch.last_known_change(context.scene):
            notice(layout, "The bake is stale", *wrapped(f"{change}: bake again"), icon="ERROR")
        elif cause := _unprepared(context.scene):
            notice(layout, *wrapped(f"{cause}: prepare again"), icon="ERROR")
        if record:
            _unbaked(layout, record.unbaked_names)
            notice(layout, *wrapped(_LEAKS))


def _unprepared(scene: bpy.types.Scene) -> str:
    return farm.outdated_by(scene) or staleness.cause_in(scene)


def _unbaked(layout: bpy.types.UILayout, names: dict[str, list[str]]) -> None:
    if names:
        column = layout.box().column(align=True)
        column.label(text="Not baked")
        for reason, each in names.items():
            row = column.row()
            stat_rows(row, {reason: len(each)}, share=0.72)
            row.operator(
                "octant.select_unbaked", text="", icon="RESTRICT_SELECT_OFF", emboss=False
            ).reason = reason


def _stale_bake_in_header(header: bpy.types.Header, context: bpy.types.Context) -> None:
    image = context.space_data.image
    if image and image.type == "RENDER_RESULT" and results.of(context.scene).stale_bake:
        header.layout.label(text="Octant's bake is stale, and was not used", icon="ERROR")


ORDER = 8
CLASSES = [OCTANT_PT_bake]
HEADER_ENTRIES = [(bpy.types.IMAGE_HT_header, _stale_bake_in_header)]
