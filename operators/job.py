"""The base of operators that take long."""

import time
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import IntProperty

from ..addon.base import session
from ..core.errors import summary_of
from ..core.progress import Job, finish
from .base import Operator

_running: list["JobOperator"] = []


def cancel_all() -> None:
    """Blender does not cancel a disabled add-on's operators, whose threads block quitting."""
    for each in _running[:]:
        each.cancel(bpy.context)


class FrameRange:
    if not TYPE_CHECKING:
        frame_start: IntProperty(
            name="Start",
            description="The first frame, by default the scene's",
            options={"SKIP_SAVE"},
        )
        frame_end: IntProperty(
            name="End", description="The last frame, by default the scene's", options={"SKIP_SAVE"}
        )

    def frames(self: Any, scene: bpy.types.Scene) -> range:
        start, end = (
            getattr(self if self.properties.is_property_set(name) else scene, name)
            for name in ("frame_start", "frame_end")
        )
        return range(start, end + 1)


class JobOperator(Operator):
    """Runs a long job: from the interface with progress and Esc, from a script blocking."""

    blocks_input = True  # for jobs that an edit would upset
    stage = ""  # what the job is doing now, if it has several things to do
    _status = ""

    def job(self, context: bpy.types.Context) -> Job[None]:
        raise NotImplementedError

    @property
    def is_modal(self) -> bool:
        return self.options.is_invoke and not self.options.is_repeat and not bpy.app.background

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return self.execute(context)

    def execute(self, context: bpy.types.Context) -> set[str]:
        self._job = self._undisturbed(context) if self.blocks_input else self.job(context)
        if self.is_modal:
            self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
            context.window_manager.modal_handler_add(self)
            _running.append(self)
            return {"RUNNING_MODAL"}
        try:
            finish(self._job)
        except Exception as error:
            return self.fail(error)
        return {"FINISHED"}

    def modal(self, context: bpy.types.Context, event: Any) -> set[str]:
        if event.type == "ESC" and event.value == "PRESS" and not event.is_repeat:
            self.cancel(context)
            self.report({"INFO"}, f"{self.bl_label} was cancelled")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"RUNNING_MODAL" if self.blocks_input else "PASS_THROUGH"}
        running = False
        try:
            deadline = time.monotonic() + (0.2 if self.blocks_input else 0.01)
            done = next(self._job)
            while time.monotonic() < deadline:
                done = next(self._job)
            running = True
        except StopIteration:
            return {"FINISHED"}
        except Exception as error:
            return self.fail(error)
        finally:
            if not running:
                self.cancel(context)
        if (text := f"{self.stage or self.bl_label}: {done:.0%}") == self._status:
            return {"RUNNING_MODAL"}  # a redraw would only slow the job
        self._status = text

        def draw_progress(header: bpy.types.Header, _context: bpy.types.Context) -> None:
            row = header.layout.row()
            row.ui_units_x = 18 if self.stage else 14
            row.progress(factor=done, text=text)
            header.layout.label(icon="EVENT_ESC")
            header.layout.label(text="Cancel")

        context.workspace.status_text_set(draw_progress)
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        if timer := getattr(self, "_timer", None):  # a dismissed file browser also cancels
            self._timer = None
            _running[:] = [each for each in _running if each is not self]
            context.window_manager.event_timer_remove(timer)
            self._job.close()
            if context.workspace:
                context.workspace.status_text_set(None)

    def warn_of(self, faults: list[str]) -> None:
        if faults:
            self.report({"WARNING"}, summary_of(faults))

    def _undisturbed(self, context: bpy.types.Context) -> Job[None]:
        with session.JOB_RUNNING:
            yield from self.job(context)
