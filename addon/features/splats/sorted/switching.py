"""Deciding which splat objects the sorted viewport draws, and which show their geometry.

`Object.octant.drawn_sorted` drives the modifier. Without Octant that property does not exist, so
a file shows its geometry however it was saved.
"""

import bpy

from ....base import bulk, main_thread
from ....base.handlers import DrawHandler, Handlers, run_timer
from ....base.session import Hold
from ....geometry.splats import controls, modifiers, storage
from ....scene import cameras
from .. import registry
from . import drawing
from .status import Status
from .upload import upload

FINAL_RENDER = Hold()
_RENDER_WAIT_SECONDS = 0.2


def sync() -> None:
    objects, status = registry.objects(), Status.get()
    # Solid mode draws Blender's own points without their colour.
    displays = {"SORTED", "POINTS"} if modifiers.sorts_by_default() else {"SORTED"}
    possible = not (bpy.app.background or status.failure)
    wanted = [obj for obj in objects if possible and obj.octant.display in displays]
    scenes = {window.scene for window in bpy.context.window_manager.windows}
    status.synced_for = _window_state()
    shown = (obj for obj in wanted if any(bulk.contains(scene.objects, obj) for scene in scenes))
    status.geometry_because = {obj.session_uid: _geometry_reason(obj) for obj in shown}
    for obj in objects:
        _set_drawn_sorted(obj, status.geometry_because.get(obj.session_uid) == "")
    registry.discard(upload, sparing=wanted)
    drawing.attach(bool(wanted))
    for handlers in _HANDLERS:
        handlers.attach(bool(objects) and not bpy.app.background)


def show_geometry() -> None:
    """Hand every object back to its modifier, until the next `sync`."""
    Status.get().synced_for = None
    for obj in registry.objects():
        _set_drawn_sorted(obj, False)


def _set_drawn_sorted(obj: bpy.types.Object, drawn: bool) -> None:
    if obj.octant.drawn_sorted != drawn:
        obj.octant.drawn_sorted = drawn
        obj.update_tag()
        cameras.redraw_viewports()


def _geometry_reason(obj: bpy.types.Object) -> str:
    """Why the object must show its geometry, for the sidebar. Empty if it can be drawn sorted."""
    modifier, info = storage.modifier_of(obj), storage.info(obj)
    reasons = {
        "for Viewport Render": _in_modal_viewport_render(),  # it runs no draw handlers
        "for a Rendered view": _has_rendered_view(),  # draw handlers light nothing
        "as it is instanced": controls.INSTANCED.get(modifier),
        "outside Object Mode": obj.mode != "OBJECT" or obj.data.is_editmode,
        "as it is damaged": info and info.fault,
        "for its modifiers": [each for each in obj.modifiers if each.show_viewport] != [modifier],
        "as its bounds": obj.display_type == "BOUNDS",
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def _window_state() -> object:
    """What `sync` depends on that changes with no depsgraph update, but with a redraw."""
    scenes = [window.scene.session_uid for window in bpy.context.window_manager.windows]
    return scenes, _has_rendered_view(), _in_modal_viewport_render(), Status.get().failure


def _has_rendered_view() -> bool:
    return any(area.spaces.active.shading.type == "RENDERED" for area in cameras.viewports())


def _in_modal_viewport_render() -> bool:
    return any("RENDER_OT_opengl" in w.modal_operators for w in bpy.context.window_manager.windows)


def _sync_after_renders() -> float | None:
    if bpy.app.is_job_running("RENDER"):
        return _RENDER_WAIT_SECONDS
    sync()
    return _RENDER_WAIT_SECONDS if _in_modal_viewport_render() else None


def _on_depsgraph_update(*_: object) -> None:
    if main_thread.is_current():
        run_timer(_sync_after_renders)


def _on_viewport_redraw() -> None:
    if Status.get().synced_for != _window_state():
        run_timer(_sync_after_renders)


def _before_frame(*_: object) -> None:
    """Show geometry in each frame of Viewport Render Animation, which no render handler announces.

    From a menu it is a modal operator, and calls this on its own thread with the main one held.
    From a script it is a blocking render, during which Blender refuses to jump to another frame.
    """
    blocking = bpy.context.window and bpy.context.screen and not bpy.ops.screen.frame_jump.poll()
    if not FINAL_RENDER and (blocking or _in_modal_viewport_render()):
        show_geometry()


def _before_still() -> None:
    """Show geometry in Viewport Render Image, which draws at the next event and evaluates nothing.

    The Image Editor that will show it is drawn first, so this runs in that editor's draw handler.
    """
    if _in_modal_viewport_render() and any(obj.octant.drawn_sorted for obj in registry.objects()):
        show_geometry()
        for window in bpy.context.window_manager.windows:
            window.view_layer.update()


_HANDLERS = (
    Handlers(frame_change_pre=_before_frame, depsgraph_update_post=_on_depsgraph_update),
    DrawHandler(_on_viewport_redraw, "POST_PIXEL"),
    DrawHandler(_before_still, "POST_PIXEL", bpy.types.SpaceImageEditor),
)
