"""Application handlers and timers that are attached only while they have work to do.

Blender would print an error in either as a traceback, and end the timer. Here it is logged.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import bpy

from ...core.errors import Bugs
from .session import Hold

_RETRY_SECONDS = 0.5

SILENT = Hold()  # no handler of ours runs
_attached: set["Handlers | DrawHandler"] = set()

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
        for event, function in self._by_event.items():
            attached, guard = getattr(bpy.app.handlers, event), self._attached.get(event)
            if wanted and guard not in attached:
                self._attached[event] = bpy.app.handlers.persistent(_guarded(function, event))
                attached.append(self._attached[event])
            elif not wanted and guard in attached:
                attached.remove(guard)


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
    ours = [h for each in _attached if isinstance(each, Handlers) for h in each._attached.values()]
    return any(each not in ours for event in events for each in getattr(bpy.app.handlers, event))


def detach_all() -> None:
    for each in list(_attached):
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
