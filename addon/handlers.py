"""Application handlers that are attached only while they have work to do."""

from collections.abc import Callable
from typing import Any

import bpy


class Handlers:
    def __init__(self, **by_event: Callable[..., Any]) -> None:
        self._by_event = {
            event: bpy.app.handlers.persistent(function) for event, function in by_event.items()
        }

    def attach(self, wanted: bool = True) -> None:
        for event, function in self._by_event.items():
            attached = getattr(bpy.app.handlers, event)
            if wanted and function not in attached:
                attached.append(function)
            elif not wanted and function in attached:
                attached.remove(function)


def run_timer(function: Callable[[], float | None], wanted: bool = True) -> None:
    running = bpy.app.timers.is_registered(function)
    if wanted and not running:
        bpy.app.timers.register(function, persistent=True)
    elif running and not wanted:
        bpy.app.timers.unregister(function)
