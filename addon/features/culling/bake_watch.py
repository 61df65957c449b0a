"""Noticing, as the user works and before a render, that a bake must give way or has gone stale."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import bpy

from ....core.errors import log
from ....core.progress import Job
from ...base import main_thread
from ...base.handlers import Handlers, run_timer
from ...base.session import State
from ...geometry import hidden_cells
from ...scene import cameras
from . import bake_guard, bake_instances, bake_keys, bake_record, results

TRUSTED = hidden_cells.AS_ON_A_FARM  # renders use even a stale bake
_DELAY, _SLICE = 0.3, 0.01  # seconds


@dataclass
class _Checks(State):
    changes: dict[int, str | None] = field(default_factory=dict)  # by scene
    current: set[int] = field(default_factory=set)
    running: tuple[int, Job[str | None]] | None = None
    edited_at: float = 0.0
    evaluated_last: object = None


def is_needed() -> bool:
    """Whether the file has a bake, or links objects from one."""
    if any(map(bake_record.of, bpy.data.scenes)):
        return True
    linked = [obj for obj in (bpy.data.objects if bpy.data.libraries else ()) if obj.library]
    return any(map(bake_keys.of, linked)) or bool(bake_instances.owners_among(linked))


def is_attached() -> bool:
    return _HANDLERS.is_attached


def watch() -> None:
    _Checks.get().current.clear()
    _HANDLERS.attach(is_needed())
    bake_guard.note_frame(bpy.context.scene)


def last_known_change(scene: bpy.types.Scene) -> str | None:
    """Why the bake is stale, for the sidebar. Objects are read on a timer, not as it draws."""
    if not bake_record.of(scene):
        return None
    if scene.session_uid not in _Checks.get().current:
        run_timer(_check_on_timer)
    return bake_record.camera_or_range_change(scene) or _Checks.get().changes.get(scene.session_uid)


@contextmanager
def rendering(scene: bpy.types.Scene) -> Iterator[None]:
    """Lift a stale bake for the length of a render."""
    bake_guard.yield_to_user(scene)
    bake_guard.release_strays()
    record = bake_record.of(scene)
    in_use = record and not (record.lifted or TRUSTED)
    change = results.of(scene).stale_bake = bake_record.outdated_by(scene) if in_use else None
    with ExitStack() as undo:
        if change:
            cause = f'The bake of scene "{scene.name}" is stale ({change.lower()})'
            log.warning("%s, so this render shows every object; bake again.", cause)
            undo.enter_context(bake_guard.lifted([scene]))
        yield


def _before_update(scene: bpy.types.Scene, *_: object) -> None:
    if main_thread.is_current() and bpy.context.scene == scene:
        depsgraph = bpy.context.view_layer.depsgraph
        if depsgraph and any(map(depsgraph.id_type_updated, ("COLLECTION", "ACTION"))):
            for each in bpy.data.scenes:
                bake_guard.yield_to_user(each)


def _after_update(depsgraph: bpy.types.Depsgraph, edited: bool) -> None:
    scene, checks = depsgraph.scene, _Checks.get()
    if depsgraph != depsgraph.view_layer.depsgraph:  # a render's or an exporter's
        return
    if depsgraph.view_layer == bpy.context.view_layer:
        bake_guard.note_frame(scene)
    else:
        bake_guard.doubt_frame(scene)
    where = scene.session_uid, [bool(each.background_set) for each in bpy.data.scenes]
    regrouped = edited and depsgraph.id_type_updated("COLLECTION")
    if not bake_guard.OWN_WRITE and (where != checks.evaluated_last or regrouped):
        checks.evaluated_last = where
        bake_guard.release_strays()
    if edited:
        checks.current.clear()
        checks.running, checks.edited_at = None, time.monotonic()


def _check_on_timer() -> float | None:
    scene, now, checks = bpy.context.scene, time.monotonic(), _Checks.get()
    if now < checks.edited_at + _DELAY or bpy.app.is_job_running("RENDER"):
        return _DELAY
    if not checks.running or checks.running[0] != scene.session_uid:
        checks.running = scene.session_uid, bake_record.content_change(scene)
    try:
        while time.monotonic() < now + _SLICE:
            next(checks.running[1])
    except ReferenceError:  # an object was deleted between two slices
        checks.running = None
    except StopIteration as end:
        checks.changes[scene.session_uid], checks.running = end.value, None
        checks.current.add(scene.session_uid)
        cameras.redraw_viewports("UI")
        return None
    return _SLICE


_HANDLERS = Handlers(
    depsgraph_update_pre=_before_update,
    frame_change_pre=_before_update,
    depsgraph_update_post=lambda _scene, depsgraph: _after_update(depsgraph, edited=True),
    frame_change_post=lambda _scene, depsgraph: _after_update(depsgraph, edited=False),
)
