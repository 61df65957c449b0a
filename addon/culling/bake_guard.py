"""Keeping a bake inside its shot, and out of the user's way.

Baked flags live on the objects, so they would follow an object into another scene or file, and
would fight the user for its visibility. Such an object leaves the bake.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import bpy

from ...core.errors import log
from ...core.progress import Job
from .. import bulk, cameras, main_thread, results
from ..handlers import Handlers, run_timer
from . import animation, bake_keys, bake_record, links
from .bake_keys import Baked
from .bake_record import Unbaked

_CHECK_DELAY, _CHECK_SLICE = 0.3, 0.01  # seconds


@dataclass
class _State:
    paused: int = 0
    trusted: int = 0
    lifts: Counter[int] = field(default_factory=Counter)  # by scene
    frames: dict[int, float] = field(default_factory=dict)  # by scene: the last one evaluated
    evaluated_last: object = None
    changes: dict[int, str | None] = field(default_factory=dict)  # by scene, for the sidebar
    checked: set[int] = field(default_factory=set)
    checking: tuple[int, Job[str | None]] | None = None
    edited_at: float = 0.0
    rendering: ExitStack = field(default_factory=ExitStack)


_state = _State()


def sync() -> None:
    """After a load, an undo or an append."""
    forget()
    if not _state.paused:
        _release_strays()
        for scene in bpy.data.scenes:
            if not _state.lifts[scene.session_uid]:
                _reapply(scene)
    wanted = any(map(bake_record.of, bpy.data.scenes)) or any(map(bake_keys.of, _linked_objects()))
    _HANDLERS.attach(wanted)
    main_thread.serve(__name__, wanted)
    scene = bpy.context.scene
    _state.frames[scene.session_uid] = scene.frame_float


def forget() -> None:
    _state.frames.clear()
    _state.checked.clear()
    _state.checking = None


def stop() -> None:
    _state.rendering.close()
    forget()
    _HANDLERS.attach(False)
    main_thread.serve(__name__, False)
    run_timer(_check_on_timer, False)


@contextmanager
def paused() -> Iterator[None]:
    """For Octant's own writes to baked flags."""
    _state.paused += 1
    try:
        yield
    finally:
        _state.paused -= 1


@contextmanager
def trusted() -> Iterator[None]:
    """Renders use even a stale bake, as a farm would."""
    _state.trusted += 1
    try:
        yield
    finally:
        _state.trusted -= 1


@contextmanager
def lifted(scenes: Iterable[bpy.types.Scene]) -> Iterator[None]:
    """The scenes as if they had not been baked. The block may change anything."""
    uids = []
    for scene in scenes:
        yield_to_user(scene)
        if (record := bake_record.of(scene)) and not record.lifted:
            bake_record.store(scene, replace(record, lifted=True))
            bake_keys.lift(baked_in(scene))
        uids.append(scene.session_uid)
    _state.lifts.update(uids)
    try:
        yield
    finally:
        _state.lifts.subtract(uids)
        for scene in bpy.data.scenes:
            if scene.session_uid in uids and not _state.lifts[scene.session_uid]:
                _reapply(scene)


def baked_in(scene: bpy.types.Scene) -> list[Baked]:
    """Those that the scene's own bake hides, and not a library's."""
    baked = bake_keys.baked_among(scene.objects)
    return baked if scene.library else [b for b in baked if not bake_keys.is_from_library(b)]


def baked_by_libraries() -> list[Baked]:
    """The linked objects that Octant shows, and that a Blender without it would not."""
    return [each for each, _, _ in _strays() if bake_keys.is_from_library(each)]


def yield_to_user(scene: bpy.types.Scene, flags_written: bool | None = None) -> None:
    """Take out of the bake the objects whose visibility the user has changed or keyed."""
    record, frame = bake_record.of(scene), _state.frames.get(scene.session_uid)
    if not record or record.lifted or _state.paused or scene.library:
        return
    # The keys have set the flags only of objects that the viewport evaluates.
    layer = bpy.context.view_layer if bpy.context.scene == scene else None
    evaluated = set(bulk.uids(layer.objects).tolist()) if layer and frame is not None else set()
    if flags_written is None:
        flags_written = bool(layer and layer.depsgraph and _wrote_flags(layer.depsgraph))
    edited = []
    for baked in baked_in(scene):
        known = baked.obj.session_uid in evaluated and "hide_viewport" in baked.flags
        hidden = baked.is_hidden_at(frame or 0) if known or not baked.strips else None
        if (ours := _untouched_flags(baked, hidden, flags_written)) != baked.flags:
            edited.append(replace(baked, flags=ours))
    _release(scene, [(each, Unbaked.EDITED) for each in edited])


def last_known_change(scene: bpy.types.Scene) -> str | None:
    """For the sidebar: objects are read on a timer, a slice at a time, and never while it draws."""
    if not bake_record.of(scene):
        return None
    if scene.session_uid not in _state.checked:
        run_timer(_check_on_timer)
    return bake_record.shot_change(scene) or _state.changes.get(scene.session_uid)


def _untouched_flags(baked: Baked, hidden: bool | None, flags_written: bool) -> tuple[str, ...]:
    """`hidden` is what the bake last set them to, where that is known."""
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
    _state.frames[scene.session_uid] = scene.frame_float


def _release(scene: bpy.types.Scene | None, leaving: list[tuple[Baked, Unbaked]]) -> None:
    bake_keys.clear([baked for baked, _ in leaving])
    if leaving and scene and (record := bake_record.of(scene)):
        record.objects = max(record.objects - len(leaving), 0)
        record.leave_unbaked((baked.obj, reason) for baked, reason in leaving)
        bake_record.store(scene, record)


def _strays() -> Iterator[tuple[Baked, list[bpy.types.Scene], Unbaked]]:
    """The baked objects that something outside their shot can show, and that shot's scenes."""
    if not (every := bake_keys.baked_among(bpy.data.objects)):
        return
    homes, ids = defaultdict(list), {}
    for scene in bpy.data.scenes:
        ids[scene] = (record := bake_record.of(scene)) and record.id
        for shown in filter(None, (scene, scene.background_set)):
            for uid in bulk.uids(shown.objects).tolist():
                homes[uid].append(scene)
    assets, used = (set(each.tolist()) for each in (links.in_assets(), links.used_by_others()))
    for baked in every:
        uid, library = baked.obj.session_uid, bake_keys.is_from_library(baked)
        own = [s for s in homes[uid] if ids[s] == baked.bake and bool(s.library) == library]
        if len(homes[uid]) > 1 or not own:
            yield baked, own, Unbaked.SHARED
        elif uid in assets or uid in used:
            yield baked, own, Unbaked.ASSET if uid in assets else Unbaked.USED


def _release_strays(*_: object) -> None:
    by_scene, linked = defaultdict(list), []
    for baked, scenes, reason in _strays():
        if bake_keys.is_from_library(baked):
            linked.append(baked)
        else:
            by_scene[scenes[0] if scenes else None].append((baked, reason))
    bake_keys.lift(linked)
    for scene, leaving in by_scene.items():
        _release(scene, leaving)


def _linked_objects() -> Iterator[bpy.types.Object]:
    return (obj for obj in (bpy.data.objects if bpy.data.libraries else ()) if obj.library)


def _wrote_flags(depsgraph: bpy.types.Depsgraph) -> bool:
    """Writing an object's disable flag is an update of every collection."""
    return depsgraph.id_type_updated("COLLECTION")


def _before_update(scene: bpy.types.Scene, *_: object) -> None:
    if not main_thread.is_current() or bpy.context.scene != scene:
        return
    depsgraph = bpy.context.view_layer.depsgraph
    if depsgraph and (_wrote_flags(depsgraph) or depsgraph.id_type_updated("ACTION")):
        yield_to_user(scene, _wrote_flags(depsgraph))


def _after_update(depsgraph: bpy.types.Depsgraph, edited: bool) -> None:
    scene = depsgraph.scene
    if depsgraph.mode != "VIEWPORT" or depsgraph != depsgraph.view_layer.depsgraph:
        return
    if scene == bpy.context.scene and depsgraph.view_layer == bpy.context.view_layer:
        _state.frames[scene.session_uid] = scene.frame_float
    where = scene.session_uid, [bool(each.background_set) for each in bpy.data.scenes]
    if not _state.paused and (
        where != _state.evaluated_last or (edited and _wrote_flags(depsgraph))
    ):
        _state.evaluated_last = where
        _release_strays()
    if edited:
        _state.checked.clear()
        _state.checking, _state.edited_at = None, time.monotonic()


def _check_on_timer() -> float | None:
    scene, now = bpy.context.scene, time.monotonic()
    if now < _state.edited_at + _CHECK_DELAY or bpy.app.is_job_running("RENDER"):
        return _CHECK_DELAY
    if not _state.checking or _state.checking[0] != scene.session_uid:
        _state.checking = scene.session_uid, bake_record.content_change(scene)
    try:
        while time.monotonic() < now + _CHECK_SLICE:
            next(_state.checking[1])
    except ReferenceError:  # an object was deleted between two slices
        _state.checking = None
    except StopIteration as end:
        _state.changes[scene.session_uid], _state.checking = end.value, None
        _state.checked.add(scene.session_uid)
        cameras.redraw_viewports("UI")
        return None
    return _CHECK_SLICE


def _begin_render(scene: bpy.types.Scene) -> None:
    yield_to_user(scene)
    _release_strays()
    in_use = not (_state.trusted or _state.lifts[scene.session_uid])
    change = results.of(scene).stale_bake = bake_record.outdated_by(scene) if in_use else None
    if change:
        log.warning(
            'The bake of scene "%s" is stale (%s), so this render shows every object; bake again.',
            scene.name,
            change.lower(),
        )
        _state.rendering.enter_context(lifted([scene]))


def _before_render(scene: bpy.types.Scene, *_: object) -> None:
    main_thread.call(partial(_begin_render, scene))


def _after_render(*_: object) -> None:
    main_thread.call(_state.rendering.close, or_later=True)


def _after_edit(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    _after_update(depsgraph, edited=True)


def _after_frame(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    _after_update(depsgraph, edited=False)


_HANDLERS = Handlers(
    depsgraph_update_pre=_before_update,
    frame_change_pre=_before_update,
    depsgraph_update_post=_after_edit,
    frame_change_post=_after_frame,
    render_init=_before_render,
    render_complete=_after_render,
    render_cancel=_after_render,
    save_pre=_release_strays,
)
