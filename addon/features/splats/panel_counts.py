"""The sidebar's counts for a splat object. They are worked out on a timer, never while it draws."""

from dataclasses import dataclass, field

import bpy

from ...base.handlers import run_timer
from ...base.session import State
from ...geometry.splats import storage
from ...scene import cameras
from . import statistics

_SECONDS = 0.3


@dataclass
class _Counts(State):
    survives_undo = True
    by_object: dict[int, dict[str, int | str]] = field(default_factory=dict)


def of(obj: bpy.types.Object) -> dict[str, int | str]:
    """The last counts. Asking brings new ones soon."""
    run_timer(_refresh, delay=_SECONDS)
    return _Counts.get().by_object.get(obj.session_uid, {"In view": "", "Drawn": ""})


def _refresh() -> None:
    if bpy.app.is_job_running("RENDER"):
        return
    counts = _Counts.get()
    before, counts.by_object = counts.by_object, {}
    for window in bpy.context.window_manager.windows:
        obj, depsgraph = window.view_layer.objects.active, window.view_layer.depsgraph
        if storage.info(obj) and depsgraph:
            depsgraph.update()
            counts.by_object[obj.session_uid] = {
                "In view": statistics.in_view(obj, statistics.camera_view(depsgraph)),
                "Drawn": statistics.drawn(obj, depsgraph),
            }
    if counts.by_object != before:
        cameras.redraw_viewports("UI")
