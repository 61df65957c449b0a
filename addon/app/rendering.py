"""Running the features' render hooks, in their order and on the main thread."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field

import bpy

from ...core.progress import Job
from ..base import feature, main_thread, visibility
from ..base.handlers import Handlers
from ..base.session import State

_STEP_SECONDS = 0.2  # of a long hook, between which the window can draw


@dataclass
class _Render(State):
    survives_undo = True
    undo: ExitStack = field(default_factory=ExitStack)

    def close(self) -> None:
        _FRAME_HANDLERS.attach(False)
        self.undo.close()


def watch() -> None:
    idle: list[bool] = []  # a feature that fails to answer gets its hooks
    feature.each(lambda each: idle.append(not each.acts_in_renders()))
    wanted = sum(idle) < len(feature.active)
    _HANDLERS.attach(wanted)
    main_thread.serve(wanted)
    if not wanted:
        _Render.get().close()


def _begin(scene: bpy.types.Scene, *_: object) -> None:
    def enter() -> None:
        _Render.get().close()
        _Render.get().undo = feature.entered(lambda each: each.rendering(scene))
        _FRAME_HANDLERS.attach()
        visibility.resync_all()

    main_thread.call(enter)


def _before_frame(scene: bpy.types.Scene, *_: object) -> None:
    _run(feature.each_in_turn(lambda each: each.before_frame(scene)))


def _run(job: Job[None]) -> None:
    running = [True]

    def step() -> None:
        deadline = time.monotonic() + _STEP_SECONDS
        while running and time.monotonic() < deadline:
            if next(job, None) is None:
                running.clear()

    while running and main_thread.call(step):
        pass


def _after_evaluation(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.mode == "RENDER":
        _run(feature.each_in_turn(lambda each: each.after_evaluation(depsgraph)))


def _end(*_: object) -> None:
    main_thread.call(_Render.get().close, or_later=True)


_HANDLERS = Handlers(
    render_init=_begin, render_pre=_before_frame, render_complete=_end, render_cancel=_end
)
_FRAME_HANDLERS = Handlers(frame_change_post=_after_evaluation)
