"""Checking that culling is right and that it pays, and baking it."""

import bpy

from ..addon import results
from ..addon.culling import bake, verify
from .base import SidebarPanel, figures, notice


class OCTANT_PT_check(SidebarPanel):
    bl_label = "Check"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, found = self.layout, results.of(context.scene)
        layout.operator("octant.verify", text="Verify Picture")
        if found.verified_db:
            frame = min(found.verified_db, key=found.verified_db.__getitem__)
            decibels = found.verified_db[frame]
            passed = decibels >= verify.PASSING_DB
            box = notice(
                layout,
                "The picture is the same" if passed else "The picture differs",
                f"{decibels:.1f} dB at frame {frame}",
                icon="CHECKMARK" if passed else "ERROR",
            )
            box.operator("octant.show_difference")
        layout.operator("octant.measure", text="Measure Playback")
        if found.playback_ms:
            off, on = found.playback_ms
            figures(layout, {"Culling off": f"{off:.1f} ms", "Culling on": f"{on:.1f} ms"})


class OCTANT_PT_bake(SidebarPanel):
    bl_label = "Bake and Farm"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        if bake.outdated_by(context.scene):
            self.layout.label(icon="ERROR")

    def draw(self, context: bpy.types.Context) -> None:
        layout, record = self.layout, bake.of(context.scene)
        layout.operator("octant.prepare", icon="NETWORK_DRIVE")
        row = layout.row(align=True)
        row.operator("octant.bake", text="Bake" if record else "Bake Culling")
        if record:
            row.operator("octant.clear_bake", text="Clear")
            figures(
                layout, {"Frames": f"{record.start} to {record.end}", "Objects": record.objects}
            )
        if change := bake.outdated_by(context.scene):
            notice(layout, f"{change}:", "bake again", icon="ERROR")


CLASSES = [OCTANT_PT_check, OCTANT_PT_bake]
