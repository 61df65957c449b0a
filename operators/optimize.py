"""Optimize Shot, its offers and its report."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ExportHelper

from ..addon.app.optimizing import offers, shots
from ..addon.app.optimizing.record import Mark
from ..addon.base.selection import select_only
from ..addon.scene import cameras
from ..core.errors import OctantError
from ..core.optimizing import page
from ..core.optimizing.report import Outcome, Report
from ..core.progress import Job
from .base import Operator
from .job import JobOperator


class OCTANT_OT_optimize(JobOperator):
    """Try culling and reduced detail on a copy of this shot, and switch on what saves time or \
memory and keeps the picture. It takes as long as preparing several frames"""

    bl_idname = "octant.optimize"
    bl_label = "Optimize Shot"
    bl_options = {"UNDO"}

    if TYPE_CHECKING:
        frames: int
        width: int
    else:
        frames: IntProperty(
            name="Frames",
            description="How many to verify, spread over the range. The current one is among them",
            default=shots.FRAMES,
            min=1,
            options={"SKIP_SAVE"},
        )
        width: IntProperty(
            name="Width",
            description="Of the pictures that are compared, if the render is not smaller",
            subtype="PIXEL",
            default=shots.WIDTH,
            min=16,
            max=8192,
            options={"SKIP_SAVE"},
        )

    def job(self, context: bpy.types.Context) -> Job[None]:
        def say(stage: str) -> None:
            self.stage = stage

        report = yield from shots.optimize(context.scene, self.frames, self.width, say)
        is_well = report.outcome in {Outcome.OPTIMIZED, Outcome.NOTHING_PAYS}
        self.report({"INFO" if is_well else "WARNING"}, report.summary())
        cameras.redraw_viewports()


class OCTANT_OT_remove_optimizations(JobOperator):
    """Take back what Optimize Shot switched on, and the offers that you took. \
Your own settings stay"""

    bl_idname = "octant.remove_optimizations"
    bl_label = "Remove Optimizations"
    bl_options = {"UNDO"}

    def job(self, context: bpy.types.Context) -> Job[None]:
        for sentence in (yield from shots.remove(context.scene)):
            self.report({"WARNING"}, sentence)
        cameras.redraw_viewports()


class OCTANT_OT_take_offer(JobOperator):
    """Make this change to the scene's structure. Remove Optimizations takes it back"""

    bl_idname = "octant.take_offer"
    bl_label = "Take Offer"
    bl_options = {"UNDO"}

    if TYPE_CHECKING:
        step: str
    else:
        step: EnumProperty(
            name="Step",
            description="What to change",
            items=[(kind.upper(), *words) for kind, words in offers.WORDS.items()],
        )

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Go to Object Mode first")
        return context.mode == "OBJECT"

    def job(self, context: bpy.types.Context) -> Job[None]:
        yield from shots.take_offer(context.scene, Mark(self.step.lower()))
        cameras.redraw_viewports()


class OCTANT_OT_select_heavy(Operator):
    """Select this object"""

    bl_idname = "octant.select_heavy"
    bl_label = "Select Object"
    bl_options = {"UNDO", "INTERNAL"}

    if TYPE_CHECKING:
        row: int
    else:
        row: IntProperty(name="Row", description="In the list of the heaviest objects", min=0)

    def run(self, context: bpy.types.Context) -> None:
        heavy = _report_of(context.scene).objects[self.row]
        for obj in context.view_layer.objects:
            if (obj.name, obj.library and obj.library.name) == (heavy.name, heavy.library):
                return select_only([obj])
        raise OctantError(
            f'"{heavy.name}" is not in this view layer; look in the collections that it instances.'
        )


class OCTANT_OT_open_report(Operator):
    """Show the whole report, with its pictures, in your web browser"""

    bl_idname = "octant.open_report"
    bl_label = "Open Report"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        report = _report_of(context.scene)
        path = Path(tempfile.mkdtemp(dir=bpy.app.tempdir), "report.html")
        page.write(report, path, path.with_suffix(".json"))
        bpy.ops.wm.url_open(url=path.as_uri())


class OCTANT_OT_save_report(Operator, ExportHelper):
    """Write the report as one HTML page with its pictures, and as JSON beside it"""

    bl_idname = "octant.save_report"
    bl_label = "Save Report"
    filename_ext = ".html"

    if not TYPE_CHECKING:
        filter_glob: StringProperty(default="*.html", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        path = Path(bpy.path.ensure_ext(bpy.path.abspath(self.filepath), ".html"))
        if path.name == ".html":
            raise OctantError("The report has no name; give it one.")
        if (beside := path.with_suffix(".json")).exists() and not path.exists():
            raise OctantError(f"{beside.name} would be overwritten; give the report another name.")
        page.write(_report_of(context.scene), path, beside)
        self.report({"INFO"}, f"Wrote {path.name} and {path.stem}.json")


def _report_of(scene: bpy.types.Scene) -> Report:
    if not (report := shots.last_report(scene)):
        raise OctantError(f'Scene "{scene.name}" has no report; run Optimize Shot first.')
    return report


CLASSES = [
    OCTANT_OT_optimize,
    OCTANT_OT_remove_optimizations,
    OCTANT_OT_take_offer,
    OCTANT_OT_select_heavy,
    OCTANT_OT_open_report,
    OCTANT_OT_save_report,
]
