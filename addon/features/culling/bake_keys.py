"""Writing baked visibility into objects, and taking it out again.

The keys go into an NLA track of their own, so no action of the user's is touched, shared or not.
A library override cannot save a custom property, so there the track is the only record.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import bpy

from ....core import timeline
from ....core.arrays import Mask
from ...base import animation, stamps, visibility
from ...base.animation import ACTION_STAMP, VISIBILITY_FLAGS, visibility_action

TRACK = "Octant Bake"


@dataclass(frozen=True)
class Baked:
    """An object that a bake hides, by keys or else on every frame."""

    obj: bpy.types.Object
    bake: str  # the id of the bake, which is empty in format 1
    flags: tuple[str, ...]  # those that were off, and that the bake now owns
    had_animation: bool
    selected: bool
    strips: list[bpy.types.NlaStrip]

    def is_hidden_at(self, frame: float) -> bool:
        if not self.strips:
            return True
        return any(curve.evaluate(frame) for curve in animation.action_curves(self.strips[0]))


def baked_among(objects: Iterable[bpy.types.Object]) -> list[Baked]:
    return list(filter(None, map(of, objects)))


def of(obj: bpy.types.Object) -> Baked | None:
    strips = _strips(obj) if obj.animation_data else []
    if record := obj.get(stamps.BAKED):
        flags, bake = tuple(record["flags"].split()), record.get("bake", "")
        return Baked(obj, bake, flags, record["had_animation"], record["selected"], strips)
    if strips and isinstance(bake := strips[0].action[ACTION_STAMP], str):
        flags = tuple(curve.data_path for curve in animation.action_curves(strips[0]))
        reference = obj.override_library and obj.override_library.reference
        return Baked(obj, bake, flags, bool(reference and reference.animation_data), False, strips)
    return None


def is_from_library(baked: Baked) -> bool:
    """Whether the bake is a library's, which can be lifted in memory but not cleared."""
    obj = baked.obj
    return bool(obj.library or (obj.override_library and of(obj.override_library.reference)))


def free_flags(obj: bpy.types.Object) -> tuple[str, ...]:
    """The flags that a bake may set. Apply Transform on a parent would move a disabled child."""
    flags = ("hide_render",) if obj.parent else VISIBILITY_FLAGS
    return tuple(flag for flag in flags if not (getattr(obj, flag) or unbaked_value(obj, flag)))


def unbaked_value(obj: bpy.types.Object, flag: str) -> bool:
    """What a baked flag goes back to: off, but for an override whose library has it on."""
    reference = obj.override_library and obj.override_library.reference
    return bool(reference and getattr(reference, flag) and not of(reference))


def can_be_keyed(obj: bpy.types.Object) -> bool:
    """Whether one more NLA track leaves the object's own animation as it plays now."""
    data = obj.animation_data
    return not data or (data.use_nla and animation.plays_plainly(data))


def write(
    objects: list[bpy.types.Object], visible: Mask, first_frame: int, whole_range: bool, bake: str
) -> None:
    """Key (frames, objects) visibility. With the whole range, what is never seen needs no keys."""
    actions: dict[tuple[bytes, tuple[str, ...]], bpy.types.Action] = {}
    always_hidden: dict[str, list[bpy.types.Object]] = {flag: [] for flag in VISIBILITY_FLAGS}
    for obj, frames in zip(objects, visible.T, strict=True):
        flags = free_flags(obj)
        if not obj.override_library:
            obj[stamps.BAKED] = {
                "bake": bake,
                "flags": " ".join(flags),
                "had_animation": obj.animation_data is not None,
                "selected": obj.select_get(),
            }
            if whole_range and not frames.any():
                for flag in flags:
                    always_hidden[flag].append(obj)
                continue
        if (pattern := (frames.tobytes(), flags)) not in actions:
            actions[pattern] = visibility_action(*timeline.keys(frames, first_frame), flags)
            actions[pattern][ACTION_STAMP] = bake
        _add_track(obj, actions[pattern])
    for flag, hidden in always_hidden.items():
        visibility.set_flag(flag, hidden, [])


def clear(baked: list[Baked]) -> None:
    """Show the objects, and leave no trace of the bake in them."""
    _show(baked)
    for each in baked:
        obj, data = each.obj, each.obj.animation_data
        for track in list(data.nla_tracks) if each.strips else ():
            ours = [strip for strip in track.strips if _is_ours(strip)]
            if len(ours) < len(track.strips):  # the user has put strips of their own there
                for strip in ours:
                    track.strips.remove(strip)
            elif ours:
                data.nla_tracks.remove(track)
        unused = each.strips and not (data.action or data.drivers or data.nla_tracks)
        if unused and not each.had_animation:
            obj.animation_data_clear()
        obj.pop(stamps.BAKED, None)
    if baked:
        bpy.data.batch_remove([a for a in bpy.data.actions if ACTION_STAMP in a and not a.users])


def lift(baked: list[Baked]) -> None:
    """Show the objects as if they had not been baked, until `reapply`."""
    for strip in (strip for each in baked for strip in each.strips if not strip.mute):
        strip.mute = True
    _show(baked)


def hide_from_exporters(baked: list[Baked], hidden: bool = True) -> None:
    """Keep FBX from making takes of our actions: it skips one whose curves do not resolve."""
    strips = {strip.action: strip for each in baked for strip in each.strips}
    for curve in (curve for strip in strips.values() for curve in animation.action_curves(strip)):
        curve.array_index = hidden


def reapply(baked: list[Baked], frame: float) -> None:
    hide_from_exporters(baked, False)
    for strip in (strip for each in baked for strip in each.strips):
        strip.mute = False
    hidden = [each for each in baked if each.is_hidden_at(frame)]
    for flag in VISIBILITY_FLAGS:
        visibility.set_flag(flag, [each.obj for each in hidden if flag in each.flags], [])


def _show(baked: list[Baked]) -> None:
    for flag in VISIBILITY_FLAGS:
        owned = [each.obj for each in baked if flag in each.flags]
        wrong = [obj for obj in owned if getattr(obj, flag) != unbaked_value(obj, flag)]
        shown = [obj for obj in wrong if getattr(obj, flag)]
        visibility.set_flag(flag, [obj for obj in wrong if not getattr(obj, flag)], shown)


def _is_ours(strip: bpy.types.NlaStrip) -> bool:
    return bool(strip.action and ACTION_STAMP in strip.action)


def _strips(obj: bpy.types.Object) -> list[bpy.types.NlaStrip]:
    return [s for track in obj.animation_data.nla_tracks for s in track.strips if _is_ours(s)]


def _add_track(obj: bpy.types.Object, action: bpy.types.Action) -> None:
    tracks = (obj.animation_data or obj.animation_data_create()).nla_tracks
    active, track = tracks.active, tracks.new()
    track.name, track.select = TRACK, False
    strip = track.strips.new(TRACK, int(action.frame_range[0]), action)
    strip.action_slot, strip.extrapolation, strip.select = action.slots[0], "HOLD", False
    tracks.active = active
