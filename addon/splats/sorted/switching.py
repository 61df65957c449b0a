"""Handing splat objects to the sorted viewport, and back to their modifier.

`Object.octant.drawn_sorted` drives the modifier. Without Octant that property does not exist, so
a file shows its geometry however it was saved.
"""

from dataclasses import dataclass

import bpy

from ... import bulk, cameras
from ...handlers import Handlers, run_timer
from .. import registry
from . import drawing, eligibility, status
from .upload import upload


@dataclass
class _Seen:
    edited: bool = True
    rendering: bool = False
    windows: object = None


_seen = _Seen()


def is_default() -> bool:
    return not bpy.app.background and bpy.app.version >= (5, 0)


def sync() -> None:
    objects = registry.objects()
    # Solid mode draws Blender's own points without their colour.
    displays = {"SORTED", "POINTS"} if is_default() else {"SORTED"}
    possible = not (bpy.app.background or status.now.failure)
    wanted = [obj for obj in objects if possible and obj.octant.display in displays]
    everywhere = eligibility.needs_geometry_everywhere()
    scenes = {window.scene for window in bpy.context.window_manager.windows}
    reasons = status.now.geometry_because = {
        obj.session_uid: everywhere or eligibility.needs_geometry(obj)
        for obj in wanted
        if any(bulk.contains(scene.objects, obj) for scene in scenes)
    }
    for obj in objects:
        _hand_over(obj, reasons.get(obj.session_uid) == "")
    registry.discard(upload, sparing=wanted)
    (drawing.start if wanted else drawing.stop)()
    _watch(bool(objects) and not bpy.app.background)
    _seen.edited = False


def display_changed(to_sorted: bool) -> None:
    if to_sorted:
        status.now.failure = ""  # the user is trying again
    sync()


def stop() -> None:
    for obj in registry.objects():
        _hand_over(obj, False)
    drawing.stop()
    _watch(False)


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
        status.now.failure,
    )
    if (_seen.edited or windows != _seen.windows) and not bpy.app.is_job_running("RENDER"):
        _seen.windows = windows
        sync()
    return 0.0


def _after_edit(*_: object) -> None:
    _seen.edited = True


def _before_evaluation(*_: object) -> None:
    """A Viewport Render's job calls this from its own thread, with the main thread held."""
    if not _seen.rendering and eligibility.in_viewport_render():
        for obj in registry.objects():
            _hand_over(obj, False)
        _seen.edited = True


def _render_started(*_: object) -> None:
    _seen.rendering = True


def _render_ended(*_: object) -> None:
    _seen.rendering = False


_HANDLERS = Handlers(
    depsgraph_update_pre=_before_evaluation,
    frame_change_pre=_before_evaluation,
    depsgraph_update_post=_after_edit,
    render_init=_render_started,
    render_complete=_render_ended,
    render_cancel=_render_ended,
)
