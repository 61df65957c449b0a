"""The toolbar's splat tools. While one is active, Blender's editing keys act on splats."""

from typing import Any

import bpy
import numpy as np

from .splat_keys import KEYS
from .splat_strokes import circle, draw_lines

KeymapItem = tuple[str, dict[str, Any], dict[str, Any] | None]


def _key(operator: str, keys: str, value: str = "PRESS", **properties: Any) -> KeymapItem:
    *held, key = keys.split()
    event = {"type": key, "value": value} | dict.fromkeys(held, True)
    return (
        f"octant.{operator}",
        event,
        {"properties": list(properties.items())} if properties else None,
    )


_EDITING = [_key("splat_key", f"any {key}", "ANY") for key in KEYS]


def _tool(shape: str, description: str, icon: str, value: str, **extras: Any) -> type:
    operator = f"select_splats_{shape}"

    def draw_settings(_context: bpy.types.Context, layout: bpy.types.UILayout, tool: Any) -> None:
        properties = tool.operator_properties(f"octant.{operator}")
        for name in ("mode", "depth"):
            row = layout.row(align=True)
            row.use_property_split = False
            row.prop(properties, name, expand=True, icon_only=name == "mode")
        if value == "PRESS":
            layout.prop(properties, "radius")

    modes = {"shift": "ADD", "ctrl": "SUB", "shift ctrl": "AND"}
    strokes = [
        _key(operator, f"{held} LEFTMOUSE", value, mode=mode) for held, mode in modes.items()
    ]
    if value != "PRESS":
        strokes.append(_key("splat_key", "LEFTMOUSE", "CLICK"))
    members = {
        "bl_space_type": "VIEW_3D",
        "bl_context_mode": "OBJECT",
        "bl_idname": f"octant.splats_{shape}",
        "bl_label": f"Splats by {shape.title()}",
        "bl_description": f"{description}. Blender's editing keys then act on splats",
        "bl_icon": icon,
        "bl_keymap": (_key(operator, "LEFTMOUSE", value), *strokes, *_EDITING),
        "draw_settings": draw_settings,
    }
    return type(f"OCTANT_TOOL_splats_{shape}", (bpy.types.WorkSpaceTool,), members | extras)


def _draw_brush(_context: bpy.types.Context, tool: Any, xy: tuple[int, int]) -> None:
    draw_lines(
        [circle(np.array(xy), tool.operator_properties("octant.select_splats_brush").radius)]
    )


TOOLS = [
    _tool("box", "Select splats in a rectangle", "ops.sculpt.border_mask", "CLICK_DRAG"),
    _tool("lasso", "Select splats inside a line", "ops.sculpt.lasso_mask", "CLICK_DRAG"),
    _tool(
        "brush",
        "Select splats by painting over them",
        "ops.generic.select_paint",
        "PRESS",
        draw_cursor=_draw_brush,
    ),
    _tool("sphere", "Select splats about a point", "ops.mesh.primitive_sphere_add_gizmo", "PRESS"),
]
