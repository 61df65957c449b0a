"""The sidebar's panel for the active splat sequence."""

import bpy

from ..addon.base.layouts import limit
from ..addon.features.splats.sequences import (
    fetching,
    following,
    picker,
    record,
    showing,
    staleness,
)
from .base import SidebarPanel, notice, stat_rows, wrapped


class OCTANT_PT_splat_sequence(SidebarPanel):
    bl_label = "Sequence"
    bl_parent_id = "OCTANT_PT_capture"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return record.is_sequence(context.object)

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        if showing.fault_of(context.object):
            self.layout.label(icon="ERROR")

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.split_layout(), context.object
        settings, span = obj.octant.sequence, record.Sequence.of(obj).span
        self.layout.use_property_split = False
        layout.prop(settings, "folder", text="")
        self.layout.use_property_split = True
        rows = {"Files": f"{span.first} to {span.last}"}
        if not record.is_edited(obj):
            rows["File shown"] = str(record.held_by(obj.data)[0])
        stat_rows(layout, dict(rows), share=0.45)
        if fault := showing.fault_of(obj):
            notice(layout, *wrapped(fault), icon="ERROR")
        if (feed := fetching.known_feed(obj)) and feed.gaps:
            notice(layout, *wrapped(f"Missing: {feed.gaps}"))
        if feed and (damaged := sorted(feed.damaged)):
            more = f" and {len(damaged) - 4:,} more" if damaged[4:] else ""
            notice(layout, *wrapped(f"Damaged: {', '.join(map(str, damaged[:4]))}{more}"))
        column = layout.column(align=True)
        for name in ("offset", "speed"):
            column.prop(settings, name)
        layout.prop(settings, "loop")
        row = layout.row(align=True)
        row.operator("octant.reload_sequence", text="Reload")
        row.operator("octant.make_still")
        if stored := picker.Frames(obj).collection:
            row = layout.box().row()
            row.label(text=f"{len(stored.objects):,} frames stored", icon="NETWORK_DRIVE")
            row.operator("octant.clear_sequence", text="", icon="X", emboss=False)
            if cause := staleness.cause(obj, context.scene):
                notice(layout, *wrapped(f"{cause}: prepare again"), icon="ERROR")


class OCTANT_PT_sequence_cache(SidebarPanel):
    bl_label = "Cache"
    bl_parent_id = "OCTANT_PT_splat_sequence"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        limit(self.layout, context.object.octant.sequence, "memory_budget", zero="Off")
        if feed := fetching.known_feed(context.object):
            stat_rows(self.layout, {"In use": f"{feed.reader.bytes / 2**20:,.0f} MB"})


def _faults_in_header(header: bpy.types.Header, context: bpy.types.Context) -> None:
    image = context.space_data.image
    if image and image.type == "RENDER_RESULT" and (faults := following.render_faults()):
        more = f" (and {len(faults) - 1:,} more)" if faults[1:] else ""
        header.layout.label(text=faults[0].partition("; ")[0] + more, icon="ERROR")


ORDER = 1.2
CLASSES = [OCTANT_PT_splat_sequence, OCTANT_PT_sequence_cache]
HEADER_ENTRIES = [(bpy.types.IMAGE_HT_header, _faults_in_header)]
