"""Deciding which splat objects the sorted viewport draws, and which show their geometry.

`Object.octant.drawn_sorted` and `drawn_solid` drive the modifier. Without Octant those properties
do not exist, so a file shows its geometry however it was saved.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ....base import bulk, main_thread
from ....base.handlers import DrawHandler, Handlers, run_timer
from ....base.session import Hold
from ....geometry import frozen_splats, streamed_splats
from ....geometry.splats import controls, modifiers, storage
from ....scene import cameras
from .. import registry
from . import drawing, pooling, sketches
from .status import Status

FINAL_RENDER = Hold()
_HELD = Hold()  # the objects stay as they have been switched
_NO_CHIPS = Hold()
_RENDER_WAIT_SECONDS = 0.2


def sync() -> None:
    if _HELD:
        return
    objects, status = registry.objects(), Status.get()
    possible = not (bpy.app.background or status.failure)
    wanted = [obj for obj in objects if possible and _can_sort(obj)]
    scenes = {window.scene for window in bpy.context.window_manager.windows}
    status.synced_for = _window_state()
    shown = (obj for obj in wanted if any(bulk.contains(scene.objects, obj) for scene in scenes))
    status.geometry_because = {obj.session_uid: _geometry_reason(obj) for obj in shown}
    for obj in objects:
        _switch(obj, status.geometry_because.get(obj.session_uid) == "", _needs_chips(obj))
    pooling.discard(sparing=wanted)
    drawing.attach(bool(wanted or sketches.arriving()))
    for handlers in _HANDLERS:
        handlers.attach(bool(objects) and not bpy.app.background)


def show_geometry(with_chips: bool = False) -> None:
    """Hand every object back to its modifier, until the next `sync`."""
    Status.get().synced_for = None
    for obj in registry.objects():
        _switch(obj, False, with_chips and _needs_chips(obj))


@contextmanager
def without_chips() -> Iterator[None]:
    """Give whatever reads the viewport's geometry the quads that a render gets."""
    try:
        with _NO_CHIPS:
            sync()
            yield
    finally:
        sync()


@contextmanager
def held() -> Iterator[None]:
    """Let only `switch_all` switch the objects, whatever the viewports show."""
    try:
        with _HELD:
            yield
    finally:
        sync()


def switch_all(solid: bool) -> list[bpy.types.Object]:
    """Switch to sorted all that can be, however it is shown, and return those objects."""
    for obj in registry.objects():
        _switch(obj, not _own_reason(obj), solid)
    return [obj for obj in registry.objects() if obj.octant.drawn_sorted]


def _switch(obj: bpy.types.Object, drawn_sorted: bool, drawn_solid: bool) -> None:
    for name, value in {"drawn_sorted": drawn_sorted, "drawn_solid": drawn_solid}.items():
        if getattr(obj.octant, name) != value:
            if value:
                setattr(obj.octant, name, True)
            else:
                obj.octant.property_unset(name)  # so that it leaves no trace in the file
            obj.update_tag()
            streamed_splats.fill(obj, for_render=bool(FINAL_RENDER))
            cameras.redraw_viewports()


def _can_sort(obj: bpy.types.Object) -> bool:
    # Solid mode draws Blender's own points without their colour.
    return obj.octant.display in (
        {"SORTED", "POINTS"} if modifiers.sorts_by_default() else {"SORTED"}
    )


def _needs_chips(obj: bpy.types.Object) -> bool:
    """Whether its geometry is for Solid mode. All viewports share it, and a Rendered one wins."""
    if bpy.app.background or _NO_CHIPS:
        return False
    if not (shadings := _shadings()):  # the picture of a Viewport Render can take their place
        return obj.octant.drawn_solid
    in_solid = "SOLID" in shadings and "RENDERED" not in shadings
    return in_solid and (obj.octant.display == "GEOMETRY" or _can_sort(obj))


def _geometry_reason(obj: bpy.types.Object) -> str:
    """Why the object must show its geometry, for the sidebar. Empty if it can be drawn sorted."""
    if _in_modal_viewport_render():  # it runs no draw handlers
        return "for Viewport Render"
    if "RENDERED" in _shadings():  # draw handlers light nothing
        return "for a Rendered view"
    return _own_reason(obj)


def _own_reason(obj: bpy.types.Object) -> str:
    modifier, info = storage.modifier_of(obj), storage.info(obj)
    others = {each for each in obj.modifiers if each.show_viewport} - {frozen_splats.FRAMES.on(obj)}
    reasons = {
        "as it is instanced": controls.INSTANCED.get(modifier),
        "outside Object Mode": obj.mode != "OBJECT" or obj.data.is_editmode,
        "as it is damaged": info and info.fault,
        "for its modifiers": others != {modifier},
        "as its bounds": obj.display_type == "BOUNDS",
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def _window_state() -> object:
    """What `sync` depends on that changes with no depsgraph update, but with a redraw."""
    scenes = [window.scene.session_uid for window in bpy.context.window_manager.windows]
    return scenes, _shadings(), _in_modal_viewport_render(), Status.get().failure


def _shadings() -> set[str]:
    return {area.spaces.active.shading.type for area in cameras.viewports()}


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
    if not (FINAL_RENDER or _HELD) and (blocking or _in_modal_viewport_render()):
        show_geometry(with_chips=True)


def _before_still() -> None:
    """Show geometry in Viewport Render Image, which draws at the next event and evaluates nothing.

    The Image Editor that will show it is drawn first, so this runs in that editor's draw handler.
    """
    if _in_modal_viewport_render() and any(obj.octant.drawn_sorted for obj in registry.objects()):
        show_geometry(with_chips=True)
        for window in bpy.context.window_manager.windows:
            window.view_layer.update()


_HANDLERS = (
    Handlers(frame_change_pre=_before_frame, depsgraph_update_post=_on_depsgraph_update),
    DrawHandler(_on_viewport_redraw, "POST_PIXEL"),
    DrawHandler(_before_still, "POST_PIXEL", bpy.types.SpaceImageEditor),
)
