"""Handing splat objects to the sorted viewport, and back to their modifier.

`Object.octant.drawn_sorted` drives the modifier. Without Octant that property does not exist, so
a file shows its geometry however it was saved.
"""

from dataclasses import dataclass

import bpy

from ....base import bulk
from ....base.handlers import Handlers, run_timer
from ....base.session import Hold, State
from ....geometry.splats import modifiers
from ....scene import cameras
from .. import registry
from . import drawing, eligibility, status
from .upload import upload

FINAL_RENDER = Hold()


@dataclass
class _Seen(State):
    edited: bool = True
    windows: object = None


def sync() -> None:
    objects = registry.objects()
    # Solid mode draws Blender's own points without their colour.
    displays = {"SORTED", "POINTS"} if modifiers.sorts_by_default() else {"SORTED"}
    possible = not (bpy.app.background or status.Status.get().failure)
    wanted = [obj for obj in objects if possible and obj.octant.display in displays]
    everywhere = eligibility.needs_geometry_everywhere()
    scenes = {window.scene for window in bpy.context.window_manager.windows}
    reasons = status.Status.get().geometry_because = {
        obj.session_uid: everywhere or eligibility.needs_geometry(obj)
        for obj in wanted
        if any(bulk.contains(scene.objects, obj) for scene in scenes)
    }
    for obj in objects:
        _hand_over(obj, reasons.get(obj.session_uid) == "")
    registry.discard(upload, sparing=wanted)
    drawing.watch(bool(wanted))
    _watch(bool(objects) and not bpy.app.background)
    _Seen.get().edited = False


def display_changed(to_sorted: bool) -> None:
    if to_sorted:
        status.Status.get().failure = ""  # the user is trying again
    sync()


def stop() -> None:
    for obj in registry.objects():
        _hand_over(obj, False)


def _hand_over(obj: bpy.types.Object, drawn: bool) -> None:
    if obj.octant.drawn_sorted != drawn:
        obj.octant.drawn_sorted = drawn
        obj.update_tag()
        cameras.redraw_viewports()


def _watch(wanted: bool) -> None:
    _HANDLERS.attach(wanted)
    run_timer(_poll, wanted)


def _poll() -> float:
    """On every turn of the event loop: only then does it come before a Viewport Render's frame."""
    windows = (
        [w.scene.session_uid for w in bpy.context.window_manager.windows],
        eligibility.needs_geometry_everywhere(),
        status.Status.get().failure,
    )
    if (_Seen.get().edited or windows != _Seen.get().windows) and not bpy.app.is_job_running(
        "RENDER"
    ):
        _Seen.get().windows = windows
        sync()
    return 0.0


def _after_edit(*_: object) -> None:
    _Seen.get().edited = True


def _before_evaluation(*_: object) -> None:
    """A Viewport Render's job calls this from its own thread, with the main thread held."""
    if not FINAL_RENDER and eligibility.in_viewport_render():
        for obj in registry.objects():
            _hand_over(obj, False)
        _Seen.get().edited = True


_HANDLERS = Handlers(
    depsgraph_update_pre=_before_evaluation,
    frame_change_pre=_before_evaluation,
    depsgraph_update_post=_after_edit,
)
