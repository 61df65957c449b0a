"""Checking that culling is right, and that it pays."""

import bpy

from ..addon.features.culling import results
from ..core.verdict import Verdict
from .base import figure_table, notice, stat_rows, wrapped
from .switches import SwitchesSubpanel


class OCTANT_PT_check(SwitchesSubpanel):
    bl_label = "Check"

    def draw(self, context: bpy.types.Context) -> None:
        layout, found = self.layout, results.of(context.scene)
        layout.operator("octant.verify")
        if found.verdict:
            _verdict(layout, found.verdict)
        row = layout.row(align=True)
        row.operator("octant.measure").render = True
        row.operator("octant.measure", text="Playback Only").render = False
        if found.playback_ms:
            _measured(layout, found)


def _verdict(layout: bpy.types.UILayout, verdict: Verdict) -> None:
    if verdict.passed:
        box = notice(layout, "The picture is the same", icon="CHECKMARK")
    else:
        lines = *wrapped(verdict.fault()), *wrapped(verdict.cause())
        box = notice(layout, "The picture differs", *lines, icon="ERROR")
    difference = verdict.difference
    rows: dict[str, int | str] = {
        "Worst spot": f"{difference.block:.1%}",
        "Brightness": f"{difference.brightness:+z.2%}",
        "PSNR": f"{min(verdict.decibels.values()):.1f} dB",
    }
    stat_rows(box, rows)
    box.operator("octant.show_difference")


def _measured(layout: bpy.types.UILayout, found: results.Results) -> None:
    rows = [("Culling", "Off", "On")]
    for name, pair, form, unit in (
        ("Playback", found.playback_ms, "{:,.1f} ms", 1),
        ("Render", found.render_seconds, "{:,.2f} s", 1),
        ("Memory", found.render_bytes, "{:,.0f} MB", 2**20),
    ):
        if pair:
            rows.append((name, form.format(pair[0] / unit), form.format(pair[1] / unit)))
    figure_table(layout.column(align=True), rows)


ORDER = 6.3
CLASSES = [OCTANT_PT_check]
