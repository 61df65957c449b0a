"""Reading what a data-block's animation touches, and keying visibility."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import bpy
import numpy as np

from ...core.arrays import Floats, Ints, Mask

VISIBILITY_FLAGS = ("hide_viewport", "hide_render")
ACTION_STAMP = "octant_bake_action"
DETAIL_VARIABLE = (
    "octant_detail"  # marks a driver of prepared detail, whose first key is the user's
)
_COPIED_ALONG = "data", "shape_keys", "node_tree"


def action_curves(user: bpy.types.AnimData | bpy.types.NlaStrip) -> Iterator[bpy.types.FCurve]:
    if user.action and user.action_slot:
        for layer in user.action.layers:
            for strip in layer.strips:
                if bag := strip.channelbag(user.action_slot):
                    yield from bag.fcurves


def all_curves(action: bpy.types.Action) -> Iterator[bpy.types.FCurve]:
    for strip in (strip for layer in action.layers for strip in layer.strips):
        for bag in strip.channelbags:
            yield from bag.fcurves


def curves(block: bpy.types.ID) -> Iterator[bpy.types.FCurve]:
    """The curves of a data-block: in its action, its playing NLA strips and its own drivers."""
    if data := getattr(block, "animation_data", None):
        yield from action_curves(data)
        yield from (each for each in data.drivers if DETAIL_VARIABLE not in each.driver.variables)
        for strip in _playing_strips(data):
            yield from action_curves(strip)


def _playing_strips(data: bpy.types.AnimData) -> Iterator[bpy.types.NlaStrip]:
    strips = [strip for track in data.nla_tracks if not track.mute for strip in track.strips]
    while strips:
        if not (strip := strips.pop()).mute:
            strips += strip.strips
            yield strip


def replay(written: Iterable[bpy.types.ID]) -> None:
    """Give a rendered frame its keyed values again, for data-blocks written after its evaluation.

    Blender copies those anew from the originals, which have the values of the viewport's frame.
    """
    waiting, actions = list(written), set()
    while waiting:
        with suppress(ReferenceError):  # a script has deleted it
            block = waiting.pop()
            waiting += filter(None, (getattr(block, part, None) for part in _COPIED_ALONG))
            if data := getattr(block, "animation_data", None):
                actions |= {data.action, *(strip.action for strip in _playing_strips(data))}
    for action in actions - {None}:
        action.update_tag(refresh={"TIME"})


def detail_drivers(block: bpy.types.ID) -> list[bpy.types.FCurve]:
    data = getattr(block, "animation_data", None)
    return (
        [each for each in data.drivers if DETAIL_VARIABLE in each.driver.variables] if data else []
    )


def undriven(block: bpy.types.ID) -> dict[str, int]:
    """The user's value for each data path that prepared detail drives."""
    return {each.data_path: round(each.keyframe_points[0].co.y) for each in detail_drivers(block)}


def paths(block: bpy.types.ID) -> set[str]:
    return {curve.data_path for curve in curves(block)}


def plays_plainly(data: bpy.types.AnimData) -> bool:
    """Whether the action's curves give their own values, at their own frames."""
    blending = data.action_blend_type, data.action_extrapolation, data.action_influence
    solo = any(track.is_solo for track in data.nla_tracks)
    return blending == ("REPLACE", "HOLD", 1) and not (data.use_tweak_mode or solo)


def keys_visibility(obj: bpy.types.Object) -> bool:
    return bool(obj.animation_data and paths(obj) & {"hide_viewport", "hide_render"})


def own_curve(obj: bpy.types.Object, path: str) -> bpy.types.FCurve | None:
    """The keys or the driver that the user has put on a property, outside the NLA."""
    if not (data := obj.animation_data):
        return None
    return next((c for c in (*action_curves(data), *data.drivers) if c.data_path == path), None)


def unhide_keys(curve: bpy.types.FCurve) -> None:
    """Correct keys that the user set while Octant had the flag on, and so hold our value."""
    for key in curve.keyframe_points:
        key.co_ui.y = 0
    if curve.driver and curve.driver.expression == "True":  # a new driver copies the value
        curve.driver.expression = "False"


def visibility_action(
    frames: Ints | Floats, hidden: Mask, flags: tuple[str, ...] = VISIBILITY_FLAGS
) -> bpy.types.Action:
    """Constant keys that hide an object from each frame at which `hidden` is true."""
    action = bpy.data.actions.new(".Octant Bake")
    action[ACTION_STAMP] = True
    strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
    curves = strip.channelbag(action.slots.new("OBJECT", "Visibility"), ensure=True).fcurves
    for flag in flags:
        keys = curves.new(flag).keyframe_points
        keys.add(len(frames))
        keys.foreach_set("co", np.column_stack([frames, hidden]).astype(np.float32).ravel())
        for key in keys:
            key.interpolation = "CONSTANT"
        keys.handles_recalc()
    return action


def largest(owner: bpy.types.bpy_struct, name: str) -> float:
    """The greatest size that a number can take at any frame; infinite where that is not plain."""
    size = abs(getattr(owner, name))
    data = owner.id_data.animation_data
    if not data:
        return size
    path = owner.path_from_id(name)
    for curve in (curve for curve in curves(owner.id_data) if curve.data_path == path):
        keys = curve.keyframe_points
        blended = (
            curve.driver or curve not in action_curves(data) or data.action_blend_type != "REPLACE"
        )
        overshoots = any(key.interpolation in {"BACK", "ELASTIC"} for key in keys)
        if (
            blended
            or overshoots
            or curve.modifiers
            or curve.extrapolation != "CONSTANT"
            or not keys
        ):
            return float("inf")
        size = max(size, *(abs(p.y) for k in keys for p in (k.co, k.handle_left, k.handle_right)))
    return size
