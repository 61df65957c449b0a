"""The splat modifier of an object, whose nodes must suit what its mesh stores."""

from typing import Any

import bpy

from ....core.splats.packing import Layout
from ...base.nodes.inputs import Input
from . import controls, storage
from .node_group import SPLATS
from .output_nodes import has_native_splats


def sorts_by_default() -> bool:
    return not bpy.app.background and bpy.app.version >= (5, 0)


def add(obj: bpy.types.Object, layout: Layout | None = None) -> bpy.types.NodesModifier:
    layout = layout or storage.required_info(obj).layout
    modifier = SPLATS.add_to(obj, _suffix(layout), **_variant(layout))
    modifier.show_in_editmode = False
    controls.NATIVE.set(modifier, has_native_splats())
    controls.SORTED.set(modifier, sorts_by_default())
    if hasattr(obj, "cycles"):  # two cuts of one size are not one shape that has moved
        obj.cycles.use_deform_motion = False
    return modifier


def follow_mesh(obj: bpy.types.Object) -> None:
    """Switch the modifier's node group after the mesh has come to store its splats another way."""
    modifier, layout = storage.modifier_of(obj), storage.required_info(obj).layout
    if modifier and modifier.node_group[SPLATS.stamp]["variant"].to_dict() != _variant(layout):
        values = settings(modifier) | {slot.shape: shape for slot, shape in crops(modifier).items()}
        modifier.node_group = SPLATS.tree(_suffix(layout), _variant(layout))
        set_all(modifier, values)


def settings(modifier: bpy.types.NodesModifier) -> dict[Input, Any]:
    """All that the user sets but the crop objects, as values that outlive the modifier."""
    return {
        control: tuple(control.get(modifier)) if control is controls.TINT else control.get(modifier)
        for control in controls.ALL
        if not control.driven and control.socket_type != "Object"
    }


def crops(modifier: bpy.types.NodesModifier) -> dict[controls.CropSlot, bpy.types.Object]:
    """The crops that are in use, and their objects."""
    return {slot: shape for slot in controls.CROPS if (shape := slot.shape.get(modifier))}


def set_all(modifier: bpy.types.NodesModifier, values: dict[Input, Any]) -> None:
    for control, value in values.items():
        control.set(modifier, value)


def _variant(layout: Layout) -> dict[str, Any]:
    return {"encoding": layout.encoding.value, "sh_degree": layout.sh_degree}


def _suffix(layout: Layout) -> str:
    return f" ({layout.encoding.title()}, SH {layout.sh_degree})"
