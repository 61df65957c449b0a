"""Showing everything for an export, which would otherwise leave out what Octant hides."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import bpy
from bpy_extras.io_utils import ExportHelper

from ..base import feature
from ..base.handlers import run_timer
from ..base.session import State

_POLL_SECONDS = 0.1


@dataclass
class _Dialog(State):
    survives_undo = True
    unculled: ExitStack | None = None

    def close(self) -> None:
        if self.unculled:
            stack, self.unculled = self.unculled, None
            stack.close()


def unculled() -> ExitStack:
    stack = feature.entered(lambda each: each.unculled())
    bpy.context.view_layer.update()
    return stack


def is_dialog_open() -> bool:
    return _Dialog.get().unculled is not None


def watch() -> None:
    """Watch for an export's file browser, since Blender announces an export to no handler."""
    run_timer(_poll, not bpy.app.background)


def _poll() -> float:
    manager, dialog = bpy.context.window_manager, _Dialog.get()
    if any(map(_exports, _file_browser_operators(manager))):
        dialog.unculled = dialog.unculled or unculled()
    elif not manager.is_interface_locked:  # USD and Alembic go on after their dialog has closed
        dialog.close()
    return _POLL_SECONDS


def _file_browser_operators(manager: bpy.types.WindowManager) -> Iterator[bpy.types.Operator]:
    for window in manager.windows:
        for area in window.screen.areas:
            if area.type == "FILE_BROWSER" and area.spaces.active.active_operator:
                yield area.spaces.active.active_operator


def _exports(operator: bpy.types.Operator) -> bool:
    named = f"{operator.bl_idname} {operator.bl_label}".lower()
    return ("export" in named or isinstance(operator, ExportHelper)) and "octant" not in named
