"""While a splat tool is active, the keys that the user has for Edit Mode act on splats."""

from string import ascii_uppercase
from typing import Any

import bpy

from ..addon.features.splats import navigating
from ..addon.features.splats.editing import target
from ..addon.geometry.splats import storage
from ..core.errors import OctantError
from .base import Operator

# What each of these does in the user's keymap is looked up when it is pressed.
KEYS = [*ascii_uppercase, "DEL", "BACK_SPACE", "NUMPAD_PERIOD", "LEFT_BRACKET", "RIGHT_BRACKET"]

# By Blender's operator, menu or tool: Octant's operator, and the properties that it takes over.
_IN_PLACE_OF = {
    "mesh.select_all": ("select_all_splats", "action"),
    "mesh.select_linked": ("select_linked_splats",),
    "mesh.delete": ("delete_splats",),
    "VIEW3D_MT_edit_mesh_delete": ("delete_splats",),
    "mesh.hide": ("hide_splats", "unselected"),
    "mesh.reveal": ("reveal_splats", "select"),
    "mesh.separate": ("separate_splats",),
    "mesh.duplicate_move": ("duplicate_splats",),
    "transform.translate": ("translate_splats",),
    "transform.rotate": ("rotate_splats",),
    "transform.resize": ("resize_splats",),
    "builtin.move": ("translate_splats",),
    "builtin.rotate": ("rotate_splats",),
    "builtin.scale": ("resize_splats",),
}
_NEED_NO_SELECTION = {"select_all_splats", "reveal_splats"}
_NAMERS = {"wm.call_menu", "wm.tool_set_by_id"}
_MODIFIERS = "shift", "ctrl", "alt", "oskey"
_RADIUS_STEPS = {"LEFT_BRACKET": 1 / 1.25, "RIGHT_BRACKET": 1.25}


class OCTANT_OT_splat_key(Operator):
    """Do to the splats what this key or click does to vertices in Edit Mode"""

    bl_idname = "octant.splat_key"
    bl_label = "Splat Key"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.region_data and storage.info(context.object))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        try:
            is_taken = self._edit(context, event) or _resize(context, event)
            is_taken = is_taken or _as_in_view(context, event)
        except Exception as error:
            return self.fail(error)
        return {"FINISHED" if is_taken else "PASS_THROUGH"}

    def _edit(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        if not (item := _item_for(context, "Mesh", event)):
            return False
        name = item.properties.name if item.idname in _NAMERS else item.idname
        if name not in _IN_PLACE_OF:
            return False
        operator, *taken = _IN_PLACE_OF[name]
        options = {each: getattr(item.properties, each) for each in taken}
        options |= {"move": True} if operator == "duplicate_splats" else {}
        try:
            edited = target.Target(context.object)
            if operator not in _NEED_NO_SELECTION:
                edited.required_selection()
        except OctantError as refusal:  # an error's pop-up would swallow the next keys
            self.report({"WARNING"}, str(refusal))
        else:
            getattr(bpy.ops.octant, operator)("INVOKE_DEFAULT", True, **options)
        return True  # even if refused, or what was meant for some splats would delete the object


def _resize(context: bpy.types.Context, event: bpy.types.Event) -> bool:
    tool = context.workspace.tools.from_space_view3d_mode("OBJECT")
    is_step = event.type in _RADIUS_STEPS and event.value == "PRESS"
    if not (is_step and tool.idname == "octant.splats_brush"):
        return False
    brush, step = tool.operator_properties("octant.select_splats_brush"), _RADIUS_STEPS[event.type]
    brush.radius = round(brush.radius * step) + (step > 1 and brush.radius < 3)
    context.area.tag_redraw()
    return True


def _as_in_view(context: bpy.types.Context, event: bpy.types.Event) -> bool:
    """Frame Selected frames the selected splats, and a click on nothing deselects them."""
    item = _item_for(context, "3D View", event)
    if not item or target.why_not(context.object):
        return False
    if item.idname == "view3d.view_selected" and not item.properties.use_all_regions:
        edited = target.Target(context.object)
        return navigating.frame(context, edited.places(edited.selected()))
    if item.idname == "view3d.select" and item.properties.deselect_all:
        pixel = event.mouse_region_x, event.mouse_region_y
        if "FINISHED" not in bpy.ops.view3d.select("EXEC_DEFAULT", True, location=pixel):
            bpy.ops.octant.select_all_splats("EXEC_DEFAULT", True, action="DESELECT")
        return True
    return False


def _item_for(context: bpy.types.Context, keymap: str, event: bpy.types.Event) -> Any:
    """Blender's `match_event` would pass over the operators that need Edit Mode."""

    def matches(item: bpy.types.KeyMapItem) -> bool:
        is_held = all(getattr(item, key) in {-1, getattr(event, key)} for key in _MODIFIERS)
        is_same = (item.type, item.value, item.key_modifier) == (event.type, event.value, "NONE")
        return item.active and is_held and is_same

    found = context.window_manager.keyconfigs.user.keymaps.get(keymap)
    return next(filter(matches, found.keymap_items if found else ()), None)


CLASSES = [OCTANT_OT_splat_key]
