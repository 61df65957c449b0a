"""The sidebar's counts for a splat object. They are worked out on a timer, never while it draws."""

import bpy

from .. import cameras
from ..handlers import run_timer
from . import census, storage

_SECONDS = 0.3

_shown: dict[int, dict[str, int | str]] = {}


def of(obj: bpy.types.Object) -> dict[str, int | str]:
    """The last counts. Asking brings new ones soon."""
    run_timer(_refresh, delay=_SECONDS)
    return _shown.get(obj.session_uid, {"In view": "", "Drawn": ""})


def stop() -> None:
    run_timer(_refresh, False)


def _refresh() -> None:
    if bpy.app.is_job_running("RENDER"):
        return
    before = _shown.copy()
    _shown.clear()
    for window in bpy.context.window_manager.windows:
        obj, depsgraph = window.view_layer.objects.active, window.view_layer.depsgraph
        if storage.info(obj) and depsgraph:
            depsgraph.update()
            _shown[obj.session_uid] = {
                "In view": census.in_view(obj, census.camera_view(depsgraph)),
                "Drawn": census.drawn(obj, depsgraph),
            }
    if _shown != before:
        cameras.redraw_viewports("UI")
