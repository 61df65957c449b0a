"""Seeing the events that Blender's cursor and navigation will get, so that they land on splats."""

import bpy

from ..addon.features.splats import navigating, registry
from ..core.errors import Bugs

_BUGS = Bugs()
_BEFORE_VIEW = "3D View Generic"  # Blender asks this keymap just before "3D View"
_CURSOR_TOOL = "3D View Tool: Cursor"
_USE_AUTO_DEPTH = {"view3d.rotate", "view3d.move", "view3d.zoom", "view3d.dolly"}


class _Listener(bpy.types.Operator):
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        in_view = context.region and context.region.type == "WINDOW" and context.region_data
        return bool(in_view and registry.objects())

    def listen(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        """Act on the event. True if nothing is left for Blender to do."""
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        with _BUGS.logged(self.bl_label):  # whatever fails here, the view must still move
            if self.listen(context, event):
                return {"FINISHED"}
        return {"PASS_THROUGH"}


class OCTANT_OT_navigate_splats(_Listener):
    """Let the 3D cursor and the view land on splats. The event goes on to its own operator"""

    bl_idname = "octant.navigate_splats"
    bl_label = "Navigate on Splats"

    def listen(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        keymap = context.window_manager.keyconfigs.user.keymaps.get("3D View")
        item = keymap and keymap.keymap_items.match_event(event)
        name, pixel = item.idname if item else "", (event.mouse_x, event.mouse_y)
        if name == "view3d.cursor3d":
            if _projects(context, item.properties):
                navigating.place_cursor(context, *pixel)
        elif name == "view3d.view_center_pick" or _uses_depth(context, name):
            navigating.pivot_on_surface(context, *pixel)
        elif name == "view3d.view_selected" and not item.properties.use_all_regions:
            return navigating.frame_selected(context)
        return False


class OCTANT_OT_cursor_on_splats(_Listener):
    """Let the Cursor tool land on splats. The click goes on to the tool"""

    bl_idname = "octant.cursor_on_splats"
    bl_label = "Cursor on Splats"

    def listen(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        tool = context.workspace.tools.from_space_view3d_mode(context.mode)
        if _projects(context, tool.operator_properties("view3d.cursor3d")):
            navigating.place_cursor(context, event.mouse_x, event.mouse_y)
        return False


def _projects(context: bpy.types.Context, options: bpy.types.OperatorProperties) -> bool:
    """Whether the cursor is to land on a surface."""
    if options.is_property_set("use_depth"):
        return options.use_depth
    return context.preferences.edit.use_mouse_depth_cursor


def _uses_depth(context: bpy.types.Context, name: str) -> bool:
    inputs = context.preferences.inputs
    if name not in _USE_AUTO_DEPTH or not inputs.use_mouse_depth_navigate:
        return False
    if name == "view3d.rotate":
        return not (inputs.use_rotate_around_active and context.selected_objects)
    # The others only slide and scale the frame of a camera that they cannot move.
    return context.region_data.view_perspective != "CAMERA" or context.space_data.lock_camera


# Whatever these do in the user's keymap is looked up at each event.
_EVENTS = ["LEFTMOUSE", "MIDDLEMOUSE", "RIGHTMOUSE", "BUTTON4MOUSE", "BUTTON5MOUSE"]
_EVENTS += ["WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM", "MOUSEROTATE"]
_EVENTS += ["NUMPAD_PERIOD", "F", "NDOF_BUTTON_FIT"]

CLASSES = [OCTANT_OT_navigate_splats, OCTANT_OT_cursor_on_splats]
KEYMAP_ITEMS = [
    (_CURSOR_TOOL, OCTANT_OT_cursor_on_splats, {"type": "LEFTMOUSE", "value": "PRESS"}),
    *(
        (_BEFORE_VIEW, OCTANT_OT_navigate_splats, {"type": event, "value": "ANY", "any": True})
        for event in _EVENTS
    ),
]
