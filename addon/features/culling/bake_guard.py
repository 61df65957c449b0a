"""Keeping a bake inside its shot, and out of the user's way.

Baked flags live on the objects, so they would follow an object into another scene or file, and
would fight the user for its visibility. Such an object leaves the bake.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import bpy

from ...base import animation, bulk
from ...base.session import Hold, State
from ...scene import links, view_layers
from . import bake_instances, bake_keys, bake_record
from .bake_instances import Owner
from .bake_keys import Baked
from .bake_record import Unbaked

OWN_WRITE = Hold()  # Octant itself is writing baked flags


@dataclass
class _Lifts(State):
    survives_undo = True
    by_scene: Counter[int] = field(default_factory=Counter)


@dataclass
class _Frames(State):
    # The frame whose keys last set the flags, and the view layer whose objects they reached.
    by_scene: dict[int, tuple[float, str]] = field(default_factory=dict)


def note_frame(scene: bpy.types.Scene) -> None:
    _Frames.get().by_scene[scene.session_uid] = scene.frame_float, view_layers.active_in(scene).name


def _apply_frame(scene: bpy.types.Scene) -> None:
    """Set the keyed flags of a scene that is not shown, so that a user's change stands out."""
    if (record := bake_record.of(scene)) and not (record.lifted or OWN_WRITE):
        keyed = [each for each in baked_in(scene) if each.strips]
        bake_keys.lift([each for each in keyed if not each.is_hidden_at(scene.frame_float)])
        bake_keys.reapply(keyed, scene.frame_float)
        note_frame(scene)


def doubt_frame(scene: bpy.types.Scene) -> None:
    """Follow an evaluation of a layer that is not shown, whose keys may not reach the objects."""
    if _Frames.get().by_scene.get(scene.session_uid, (None, ""))[0] != scene.frame_float:
        _Frames.get().by_scene.pop(scene.session_uid, None)


def repair() -> None:
    """Put right the strays and lifted bakes that a load, an undo or an append can bring."""
    release_strays()
    bake_instances.remove_unowned()
    for scene in bpy.data.scenes:
        if not _Lifts.get().by_scene[scene.session_uid]:
            _reapply(scene)
        if scene != bpy.context.scene:
            _apply_frame(scene)


@contextmanager
def lifted(scenes: Iterable[bpy.types.Scene]) -> Iterator[None]:
    """The scenes as if they had not been baked. The block may change anything."""
    uids, lifts = [], _Lifts.get().by_scene
    for scene in scenes:
        yield_to_user(scene)
        if (record := bake_record.of(scene)) and not record.lifted:
            bake_record.store(scene, replace(record, lifted=True))
            bake_keys.lift(baked := baked_in(scene))
            bake_keys.hide_from_exporters(baked)
            bake_instances.lift(owners_in(scene))
            bake_instances.hide_from_exporters(record.id)
        uids.append(scene.session_uid)
    lifts.update(uids)
    try:
        yield
    finally:
        lifts.subtract(uids)
        for scene in bpy.data.scenes:
            if scene.session_uid in uids and not lifts[scene.session_uid]:
                _reapply(scene)


def baked_in(scene: bpy.types.Scene) -> list[Baked]:
    """The objects that the scene's own bake hides, and not a library's."""
    baked = bake_keys.baked_among(scene.objects)
    return baked if scene.library else [b for b in baked if not bake_keys.is_from_library(b)]


def owners_in(scene: bpy.types.Scene) -> list[Owner]:
    """The objects whose instances the scene's own bake hides."""
    owners = bake_instances.owners_among(scene.objects)
    return [each for each in owners if scene.library or not each.is_from_library]


def baked_by_libraries() -> list[bpy.types.Object]:
    """The linked objects that Octant shows, and that a Blender without it would not."""
    return [each.obj for each, _, _ in _strays() if _is_from_library(each)]


def yield_to_user(scene: bpy.types.Scene) -> None:
    """Take out of the bake the objects whose visibility the user has changed or keyed."""
    record = bake_record.of(scene)
    if not record or record.lifted or OWN_WRITE or scene.library:
        return
    # The keys have set the flags only of objects that the viewport evaluates.
    frame, name = _Frames.get().by_scene.get(scene.session_uid, (0, ""))
    layer = scene.view_layers.get(name)
    evaluated = set(bulk.uids(layer.objects).tolist()) if layer else set()
    # Writing an object's disable flag is an update of every collection.
    depsgraph = bpy.context.view_layer.depsgraph
    flags_written = bool(depsgraph and depsgraph.id_type_updated("COLLECTION"))
    edited = []
    for baked in baked_in(scene):
        known = baked.obj.session_uid in evaluated
        known &= "hide_viewport" in baked.flags or not baked.obj.hide_viewport
        hidden = baked.is_hidden_at(frame) if known or not baked.strips else None
        if (ours := _untouched_flags(baked, hidden, flags_written)) != baked.flags:
            edited.append(replace(baked, flags=ours))
    _release(scene, [(each, Unbaked.EDITED) for each in edited])


def _untouched_flags(baked: Baked, hidden: bool | None, flags_written: bool) -> tuple[str, ...]:
    """The flags that are still the bake's. `hidden` is what it last set them to, if known."""
    ours = []
    for flag in baked.flags:
        value = getattr(baked.obj, flag)
        if curve := animation.own_curve(baked.obj, flag):
            if value and hidden and not flags_written:
                animation.unhide_keys(curve)
                setattr(baked.obj, flag, False)
        elif hidden is None or value == hidden:
            ours.append(flag)
    return tuple(ours)


def _reapply(scene: bpy.types.Scene) -> None:
    if not (record := bake_record.of(scene)) or not record.lifted:
        return
    every = baked_in(scene)
    ours = [_untouched_flags(baked, hidden=False, flags_written=True) for baked in every]
    edited = [
        replace(b, flags=flags) for b, flags in zip(every, ours, strict=True) if flags != b.flags
    ]
    bake_record.store(scene, replace(record, lifted=False))
    _release(scene, [(each, Unbaked.EDITED) for each in edited])
    bake_keys.reapply(baked_in(scene), scene.frame_float)
    bake_instances.hide_from_exporters(record.id, False)
    bake_instances.reapply(owners_in(scene))
    note_frame(scene)


def _release(
    scene: bpy.types.Scene | None, leaving: Sequence[tuple[Baked | Owner, Unbaked]]
) -> None:
    keyed, owners = _by_kind([each for each, _ in leaving])
    bake_keys.clear(keyed)
    if owners:
        bake_instances.clear(owners)
    if leaving and scene and (record := bake_record.of(scene)):
        record.objects = max(record.objects - len(keyed), 0)
        record.instancers = max(record.instancers - len(owners), 0)
        record.leave_unbaked((baked.obj, reason) for baked, reason in leaving)
        bake_record.store(scene, record)


def _by_kind(every: list[Baked | Owner]) -> tuple[list[Baked], list[Owner]]:
    return [b for b in every if isinstance(b, Baked)], [b for b in every if isinstance(b, Owner)]


def _is_from_library(baked: Baked | Owner) -> bool:
    return baked.is_from_library if isinstance(baked, Owner) else bake_keys.is_from_library(baked)


def _strays() -> Iterator[tuple[Baked | Owner, list[bpy.types.Scene], Unbaked]]:
    """The baked objects that something outside their shot can show, and that shot's scenes."""
    every: list[Baked | Owner] = [*bake_keys.baked_among(bpy.data.objects)]
    every += bake_instances.owners_among(bpy.data.objects)
    if not every:
        return
    homes, ids = defaultdict(list), {}
    for scene in bpy.data.scenes:
        ids[scene] = (record := bake_record.of(scene)) and record.id
        for shown in filter(None, (scene, scene.background_set)):
            for uid in bulk.uids(shown.objects).tolist():
                homes[uid].append(scene)
    assets, used = (set(each.tolist()) for each in (links.in_assets(), links.used_by_others()))
    for baked in every:
        uid, library = baked.obj.session_uid, _is_from_library(baked)
        own = [s for s in homes[uid] if ids[s] == baked.bake and bool(s.library) == library]
        if len(homes[uid]) > 1 or not own:
            yield baked, own, Unbaked.SHARED
        elif uid in assets or uid in used:
            yield baked, own, Unbaked.ASSET if uid in assets else Unbaked.USED


def release_strays() -> None:
    by_scene, linked = defaultdict(list), []
    for baked, scenes, reason in _strays():
        if _is_from_library(baked):
            linked.append(baked)
        else:
            by_scene[scenes[0] if scenes else None].append((baked, reason))
    keyed, owners = _by_kind(linked)
    bake_keys.lift(keyed)
    bake_instances.lift(owners)
    for scene, leaving in by_scene.items():
        _release(scene, leaving)
