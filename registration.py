"""Adding Octant to Blender, and taking it out again."""

import atexit
from contextlib import ExitStack

import bpy

from . import operators, panels
from .addon.app import lifecycle, settings
from .addon.app.cli import parser
from .operators import job

_undo = ExitStack()


def register() -> None:
    if hasattr(bpy.types.Scene, "octant"):
        return
    for cls in (*settings.CLASSES, *operators.CLASSES, *panels.CLASSES):
        bpy.utils.register_class(cls)
        _undo.callback(bpy.utils.unregister_class, cls)
    for owner, group in settings.OWNERS.items():
        owner.octant = bpy.props.PointerProperty(type=group, override={"LIBRARY_OVERRIDABLE"})
        _undo.callback(delattr, owner, "octant")
    for menu, draw in (*operators.MENU_ENTRIES, *panels.HEADER_ENTRIES):
        menu.append(draw)
        _undo.callback(menu.remove, draw)
    place: dict[str, object] = {"separator": True, "group": True}
    for tool in () if bpy.app.background else operators.TOOLS:
        bpy.utils.register_tool(tool, **place)
        _undo.callback(bpy.utils.unregister_tool, tool)
        place = {"after": {tool.bl_idname}}
    _undo.callback(_put_tools_down)
    if keyconfig := not bpy.app.background and bpy.context.window_manager.keyconfigs.addon:
        for name, operator, event in operators.KEYMAP_ITEMS:
            items = keyconfig.keymaps.new(name, space_type="VIEW_3D").keymap_items
            _undo.callback(items.remove, items.new(operator.bl_idname, **event))
    command = bpy.utils.register_cli_command("octant", parser.main)
    _undo.callback(bpy.utils.unregister_cli_command, command)
    lifecycle.start()
    _undo.callback(lifecycle.stop)
    _undo.callback(job.cancel_all)
    # As a Python module, Blender 4.5 hangs at exit while a handler is attached.
    if not bpy.app.binary_path:
        atexit.register(unregister)
        _undo.callback(atexit.unregister, unregister)


def _put_tools_down() -> None:
    """Blender would keep a removed tool active, and a drag with it would move the object."""
    for window in () if bpy.app.background else bpy.context.window_manager.windows:
        tool = window.workspace.tools.from_space_view3d_mode("OBJECT")
        area = next((area for area in window.screen.areas if area.type == "VIEW_3D"), None)
        if area and tool and tool.idname.startswith("octant."):
            with bpy.context.temp_override(window=window, area=area):
                bpy.ops.wm.tool_set_by_id(name="builtin.select_box")


def unregister() -> None:
    _undo.close()
