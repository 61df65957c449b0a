"""The sidebar's splat counts, refreshed on a timer so that drawing never counts."""

from dataclasses import dataclass, field

import bpy

from ...base.handlers import run_timer
from ...base.session import State
from ...scene import cameras
from . import cropping, registry
from .sorted import flags
from .statistics import camera_view, drawn, in_view

_PANEL_SECONDS = 0.3


@dataclass
class _PanelCounts(State):
    survives_undo = True
    by_object: dict[int, dict[str, int | str]] = field(default_factory=dict)


def latest(obj: bpy.types.Object) -> dict[str, int | str]:
    run_timer(_refresh_panel_counts, delay=_PANEL_SECONDS)
    return _PanelCounts.get().by_object.get(
        obj.session_uid, dict.fromkeys(("After crops", "In camera", "Drawn"), "")
    )


def selected(obj: bpy.types.Object) -> int | str:
    if obj.data.is_editmode:
        return obj.data.total_vert_sel
    return registry.derived(obj, flags.selected_plane)[1]


def _refresh_panel_counts() -> None:
    if bpy.app.is_job_running("RENDER"):
        return
    counts = _PanelCounts.get()
    before, counts.by_object = counts.by_object, {}
    for window in bpy.context.window_manager.windows:
        obj = cropping.capture_for(window.view_layer.objects.active)
        depsgraph = window.view_layer.depsgraph
        if obj and depsgraph:
            depsgraph.update()
            counts.by_object[obj.session_uid] = {
                "After crops": in_view(obj, None),
                "In camera": in_view(obj, camera_view(depsgraph)),
                "Drawn": drawn(obj, depsgraph),
            }
    if counts.by_object != before:
        cameras.redraw_viewports("UI")
