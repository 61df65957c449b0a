"""Optimize Shot and its report."""

import bpy

from ..addon.app.optimizing import record, shots, thumbnail
from ..addon.app.optimizing.running import Running
from ..core.optimizing.costs import size
from ..core.optimizing.report import Outcome, Report, State, Step
from .base import SidebarPanel, figure_table, notice, stat_rows, wrapped
from .first import FirstPanel

_OUTCOME_ICONS = {Outcome.OPTIMIZED: "CHECKMARK", Outcome.NOTHING_PAYS: "INFO"}
_STATE_ICONS = {State.OFF: "REMOVE", State.OFFERED: "QUESTION"}


class OCTANT_PT_optimize(FirstPanel):
    bl_label = "Optimize Shot"

    def draw(self, context: bpy.types.Context) -> None:
        layout, scene = self.layout, context.scene
        if (running := Running.get()).stage:
            layout.progress(factor=running.percent / 100, text=f"{running.percent}%")
            _text(layout, f"{running.stage}. Esc cancels.")
            return
        report, is_optimized = shots.last_report(scene), record.exists(scene)
        row = layout.row()
        row.scale_y = 1 if report or is_optimized else 1.5
        row.operator("octant.optimize", text="Optimize Again" if report else "Optimize Shot")
        if report:
            _result(layout, report)
        elif is_optimized:
            notice(layout, "This shot is optimized", icon="CHECKMARK", boxed=False)
        else:
            _text(layout, "Finds what makes this shot render faster, and checks the picture")
        if is_optimized:
            layout.operator("octant.remove_optimizations", icon="LOOP_BACK")


def _result(layout: bpy.types.UILayout, report: Report) -> None:
    icon = _OUTCOME_ICONS.get(report.outcome, "ERROR")
    box = notice(layout, *wrapped(report.headline()), icon=icon)
    box.separator()
    header = [report.columns()] if report.after else []
    figure_table(box, (*header, *report.figures()))
    if check := report.check:
        column = layout.column(align=True)
        width = bpy.context.region.width / bpy.context.preferences.system.ui_scale
        column.template_icon(thumbnail.icon_of(check), scale=min((width - 60) / 20, 16))
        places = ("above", "below") if thumbnail.is_stacked(check) else ("left", "right")
        _text(column, "Before {}, after {}".format(*places))
    for text in filter(None, (report.picture(), report.action(), *report.notes)):
        _text(layout, text)
    for step in report.steps:
        if step.state is State.OFFERED:
            _offer(_step(layout, step), step)
        elif step.state is State.TAKEN:
            notice(layout, *wrapped(f"Taken: {step.title.lower()}"), icon="CHECKMARK", boxed=False)
    row = layout.row(align=True)
    row.operator("octant.open_report", icon="URL")
    if report.check:
        row.operator("octant.show_difference", text="", icon="IMAGE_DATA")
    row.operator("octant.save_report", text="", icon="FILE_TICK")


def _step(layout: bpy.types.UILayout, step: Step) -> bpy.types.UILayout:
    box = notice(layout, step.title, icon=_STATE_ICONS.get(step.state, "CHECKMARK"))
    _text(box, step.finding)
    return box


def _offer(layout: bpy.types.UILayout, step: Step) -> None:
    layout.separator()
    layout.operator("octant.take_offer").step = step.name.upper()


def _text(layout: bpy.types.UILayout, text: str) -> None:
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in wrapped(text, indented=False):
        column.label(text=line, translate=False)


class ReportPanel(SidebarPanel):
    bl_parent_id = "OCTANT_PT_optimize"
    bl_options = {"DEFAULT_CLOSED"}
    lists = "steps"  # the field of the report

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(getattr(shots.last_report(context.scene), cls.lists, None))

    def draw(self, context: bpy.types.Context) -> None:
        if report := shots.last_report(context.scene):
            self.draw_report(report)


class OCTANT_PT_optimize_steps(ReportPanel):
    bl_label = "What Each Step Saves"

    def draw_report(self, report: Report) -> None:
        for step in report.steps:
            _step(self.layout, step)
        _text(self.layout, report.basis())


class OCTANT_PT_heaviest_objects(ReportPanel):
    bl_label = "Heaviest Objects"
    lists = "objects"

    def draw_report(self, report: Report) -> None:
        for number, heavy in enumerate(report.objects):
            column = self.layout.column(align=True)
            row = column.row()
            row.label(text=heavy.title(), translate=False)
            select = row.operator(
                "octant.select_heavy", text="", icon="RESTRICT_SELECT_OFF", emboss=False
            )
            select.row = number
            _text(column, f"{heavy.weight()}. {heavy.gives()}")


class OCTANT_PT_heaviest_textures(ReportPanel):
    bl_label = "Heaviest Textures"
    lists = "textures"

    def draw_report(self, report: Report) -> None:
        for heavy in report.textures:
            column = self.layout.column(align=True)
            stat_rows(column, {heavy.name: size(heavy.memory_bytes)}, share=0.7)
            _text(column, f"{heavy.width} by {heavy.height} px. {heavy.gives()}")


ORDER = 4
CLASSES = [
    OCTANT_PT_optimize,
    OCTANT_PT_optimize_steps,
    OCTANT_PT_heaviest_objects,
    OCTANT_PT_heaviest_textures,
]
