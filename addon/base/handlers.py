"""Application handlers and timers that are attached only while they have work to do.

Blender would print an error in either as a traceback, and end the timer. Here it is logged.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any

import bpy

from ...core.errors import Bugs
from .session import Hold

_RETRY_SECONDS = 0.5

SILENT = Hold()  # no handler of ours runs
_attached: set["Handlers | DrawHandler"] = set()
_listed: set["Handlers"] = set()  # also those that wait to leave Blender's lists
_RUNNING: dict[str, Hold] = defaultdict(Hold)  # by event

_guards: dict[Callable[..., Any], Callable[..., Any]] = {}  # Blender knows a timer by identity


class Handlers:
    def __init__(self, **by_event: Callable[..., Any]) -> None:
        self._by_event = by_event
        self._attached: dict[str, Callable[..., Any]] = {}

    @property
    def is_attached(self) -> bool:
        return self in _attached

    def attach(self, wanted: bool = True) -> None:
        (_attached.add if wanted else _attached.discard)(self)
        for event in self._by_event if wanted else ():
            if self._attached.get(event) not in (listed := getattr(bpy.app.handlers, event)):
                self._attached[event] = bpy.app.handlers.persistent(self._callback(event))
                listed.append(self._attached[event])
        _listed.add(self)
        for each in [each for each in _listed if not each.is_attached]:
            each._unlist()

    def _unlist(self) -> None:
        """Leave Blender's lists, but not one that it is going through: it would skip a handler."""
        for event in [event for event in self._attached if not _RUNNING[event]]:
            if (callback := self._attached.pop(event)) in getattr(bpy.app.handlers, event):
                getattr(bpy.app.handlers, event).remove(callback)
        if not self._attached:
            _listed.discard(self)

    def _callback(self, event: str) -> Callable[..., Any]:
        guard = _guarded(self._by_event[event], event)

        @wraps(guard)
        def callback(*arguments: object) -> None:
            if self.is_attached:
                with _RUNNING[event]:
                    guard(*arguments)

        return callback


class DrawHandler:
    """Draws in every 3D viewport, or every editor of the type `space`, while it is attached."""

    def __init__(self, function: Callable[[], None], stage: str, space: Any = None) -> None:
        self._space = space or bpy.types.SpaceView3D
        self._function, self._stage, self._handle = function, stage, None

    def attach(self, wanted: bool = True) -> None:
        (_attached.add if wanted else _attached.discard)(self)
        if wanted and not self._handle:
            self._handle = self._space.draw_handler_add(
                _guarded(self._function, "draw"), (), "WINDOW", self._stage
            )
        elif self._handle and not wanted:
            self._handle = self._space.draw_handler_remove(self._handle, "WINDOW")


def has_foreign(*events: str) -> bool:
    """Whether a script or another add-on handles any of these events."""
    ours = [callback for each in _listed for callback in each._attached.values()]
    return any(each not in ours for event in events for each in getattr(bpy.app.handlers, event))


def detach_all() -> None:
    for each in [*_attached, *_listed]:
        each.attach(False)
    for function in list(_guards):
        run_timer(function, False)


def run_timer(function: Callable[[], float | None], wanted: bool = True, delay: float = 0) -> None:
    running = function in _guards and bpy.app.timers.is_registered(_guards[function])
    if wanted and not running:
        _guards[function] = _guarded(function, "timer", _RETRY_SECONDS)
        bpy.app.timers.register(_guards[function], first_interval=delay, persistent=True)
    elif running and not wanted:
        bpy.app.timers.unregister(_guards.pop(function))


def _guarded(
    function: Callable[..., Any], event: str, after_error: float | None = None
) -> Callable[..., Any]:
    bugs = Bugs()
    # As Blender does, give a handler that names one argument only the first.
    most = 1 if getattr(getattr(function, "__code__", None), "co_argcount", 0) == 1 else None

    @wraps(function)
    def guard(*arguments: object) -> Any:
        with bugs.logged(f"Blender's {event} callback"):
            return None if SILENT else function(*arguments[:most])
        return after_error

    return guard
