"""Showing everything for an export, which would otherwise leave out what Octant hides."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
from bpy_extras.io_utils import ExportHelper

from .culling import bake_guard, render, viewport
from .handlers import run_timer
from .instancing import rules

_POLL_SECONDS = 0.1

_dialog: list[ExitStack] = []  # at most one


@contextmanager
def unculled() -> Iterator[None]:
    with (
        viewport.suspended(),
        render.paused(),
        bake_guard.lifted(bpy.data.scenes),
        rules.showing_all(),
    ):
        bpy.context.view_layer.update()
        yield


def is_dialog_open() -> bool:
    return bool(_dialog)


def watch() -> None:
    """Blender announces an export to no handler, but its file browser can be seen."""
    run_timer(_poll, not bpy.app.background)


def stop() -> None:
    run_timer(_poll, False)
    _cull_again()


def _cull_again() -> None:
    while _dialog:
        _dialog.pop().close()


def _poll() -> float:
    manager = bpy.context.window_manager
    if any(map(_exports, _file_browser_operators(manager))):
        if not _dialog:
            _dialog.append(ExitStack())
            _dialog[0].enter_context(unculled())
    elif not manager.is_interface_locked:  # USD and Alembic go on after their dialog has closed
        _cull_again()
    return _POLL_SECONDS


def _file_browser_operators(manager: bpy.types.WindowManager) -> Iterator[bpy.types.Operator]:
    for window in manager.windows:
        for area in window.screen.areas:
            if area.type == "FILE_BROWSER" and area.spaces.active.active_operator:
                yield area.spaces.active.active_operator


def _exports(operator: bpy.types.Operator) -> bool:
    named = f"{operator.bl_idname} {operator.bl_label}".lower()
    return ("export" in named or isinstance(operator, ExportHelper)) and "octant" not in named
