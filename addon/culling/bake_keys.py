"""Writing baked visibility into objects, and taking it out again.

The keys go into an NLA track of their own, so no action of the user's is touched, shared or not.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np

from ...core import timeline
from ...core.arrays import Floats, Ints, Mask
from ..overrides import overridden
from . import hiding

RECORD = "octant_baked_v1"
TRACK = "Octant Bake"
_FLAGS = ("hide_viewport", "hide_render")
_ACTION_STAMP = "octant_bake_action"


def can_be_keyed(obj: bpy.types.Object) -> bool:
    """Whether one more NLA track leaves the object's own animation as it plays now."""
    data = obj.animation_data
    if not data:
        return True
    plain = (data.action_blend_type, data.action_extrapolation, data.action_influence) == (
        "REPLACE",
        "HOLD",
        1,
    )
    solo = any(track.is_solo for track in data.nla_tracks)
    return data.use_nla and plain and not (data.use_tweak_mode or solo)


def write(
    objects: list[bpy.types.Object], visible: Mask, first_frame: int, whole_shot: bool
) -> None:
    """`visible` is (frames, objects). In a whole shot, what is never seen needs no keys."""
    actions: dict[tuple[bytes, tuple[str, ...]], bpy.types.Action] = {}
    always_hidden: dict[str, list[bpy.types.Object]] = {flag: [] for flag in _FLAGS}
    for obj, frames in zip(objects, visible.T, strict=True):
        flags = tuple(flag for flag in _FLAGS if not getattr(obj, flag))
        obj[RECORD] = {
            "flags": " ".join(flags),
            "had_animation": obj.animation_data is not None,
            "selected": obj.select_get(),
        }
        if whole_shot and not frames.any():
            for flag in flags:
                always_hidden[flag].append(obj)
            continue
        if (pattern := (frames.tobytes(), flags)) not in actions:
            actions[pattern] = visibility_action(*timeline.keys(frames, first_frame), flags)
        _add_track(obj, actions[pattern])
    for flag, hidden in always_hidden.items():
        hiding.set_flag(flag, hidden, [])


def clear(objects: list[bpy.types.Object]) -> None:
    baked = [obj for obj in objects if RECORD in obj and obj.is_editable]
    for obj in baked:
        for track in _tracks(obj):
            obj.animation_data.nla_tracks.remove(track)
        data = obj.animation_data
        unused = data and not (data.action or data.drivers or data.nla_tracks)
        if unused and not obj[RECORD]["had_animation"]:
            obj.animation_data_clear()
    for flag in _FLAGS:
        hiding.set_flag(flag, [], [obj for obj in baked if flag in obj[RECORD]["flags"]])
    members = set(bpy.context.view_layer.objects)
    for obj in baked:
        if obj[RECORD]["selected"] and obj in members:
            obj.select_set(True)
        del obj[RECORD]
    bpy.data.batch_remove([a for a in bpy.data.actions if _ACTION_STAMP in a and not a.users])


@contextmanager
def lifted(objects: list[bpy.types.Object]) -> Iterator[None]:
    """The objects as if they had not been baked."""
    baked = [obj for obj in objects if RECORD in obj]
    with ExitStack() as undo:
        for track in (track for obj in baked for track in _tracks(obj)):
            undo.enter_context(overridden(track, mute=True))
        for flag in _FLAGS:
            hidden = [obj for obj in baked if getattr(obj, flag) and flag in obj[RECORD]["flags"]]
            hiding.set_flag(flag, [], hidden)
            undo.callback(hiding.set_flag, flag, hidden, [])
        yield


def _tracks(obj: bpy.types.Object) -> list[bpy.types.NlaTrack]:
    tracks = obj.animation_data.nla_tracks if obj.animation_data else ()
    return [
        t
        for t in tracks
        if t.strips and all(s.action and _ACTION_STAMP in s.action for s in t.strips)
    ]


def visibility_action(
    frames: Ints | Floats, hidden: Mask, flags: tuple[str, ...] = _FLAGS
) -> bpy.types.Action:
    action = bpy.data.actions.new(f".{TRACK}")
    action[_ACTION_STAMP] = True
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


def _add_track(obj: bpy.types.Object, action: bpy.types.Action) -> None:
    tracks = (obj.animation_data or obj.animation_data_create()).nla_tracks
    active, track = tracks.active, tracks.new()
    track.name, track.select = TRACK, False
    strip = track.strips.new(TRACK, int(action.frame_range[0]), action)
    strip.action_slot, strip.extrapolation, strip.select = action.slots[0], "HOLD", False
    tracks.active = active
