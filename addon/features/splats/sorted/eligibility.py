"""Which splat objects the sorted viewport can stand in for. The others show their geometry."""

import inspect

import bpy

from ....geometry.splats import controls, storage
from ....scene import cameras

_VIEWPORT_RENDER = "RENDER_OT_opengl"


def needs_geometry_everywhere() -> str:
    """Draw handlers light nothing, and do not run in a Viewport Render."""
    if _has_modal_viewport_render():
        return "for Viewport Render"
    if any(area.spaces.active.shading.type == "RENDERED" for area in cameras.viewports()):
        return "for a Rendered view"
    return ""


def _has_modal_viewport_render() -> bool:
    return any(_VIEWPORT_RENDER in w.modal_operators for w in bpy.context.window_manager.windows)


def in_viewport_render() -> bool:
    """Blender announces a script's `render.opengl` to no handler, so look at who is calling."""
    frame = inspect.currentframe()
    while frame and "opengl" not in frame.f_code.co_names:
        frame = frame.f_back
    return frame is not None or _has_modal_viewport_render()


def needs_geometry(obj: bpy.types.Object) -> str:
    if controls.INSTANCED.get(storage.modifier_of(obj)):
        return "as it is instanced"
    if obj.mode != "OBJECT" or obj.data.is_editmode:
        return "outside Object Mode"
    if (info := storage.info(obj)) and info.fault:
        return "as it is damaged"
    if [modifier for modifier in obj.modifiers if modifier.show_viewport] != [
        storage.modifier_of(obj)
    ]:
        return "for its modifiers"
    if obj.display_type == "BOUNDS":
        return "as its bounds"
    return ""
