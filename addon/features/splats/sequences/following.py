"""Having sequences follow the timeline, in viewports, scripts and renders."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import bpy

from .....core.errors import log
from ....base import main_thread
from ....base.handlers import Handlers
from ....base.session import Hold, State
from . import fetching, folders, holders, record, showing

_AHEAD, _AHEAD_IN_RENDERS = 24, 2  # frames
_FOLLOWING = Hold()  # filling a mesh can make Blender update


@dataclass
class _Playback(State):
    survives_undo = True
    frames: dict[int, int] = field(default_factory=dict)  # by scene, the last that was followed
    logged: set[str] = field(default_factory=set)


@dataclass
class _Render(State):
    survives_undo = True
    running: bool = False
    ready: set[int] = field(default_factory=set)  # the scenes that have this frame's splats
    faults: dict[str, None] = field(default_factory=dict)  # of the last render, in order


def sync() -> None:
    """Start or stop following, after sequences have come or gone."""
    objects = record.objects()
    fetching.keep_only(objects)
    _HANDLERS.attach(bool(objects))


def follow(scene: bpy.types.Scene, but: list[bpy.types.Object] | None = None) -> None:
    """Give the scene's sequences the splats of its present frame, and read on from there."""
    if _FOLLOWING:
        return
    objects = [obj for obj in record.objects_in(scene) if obj not in (but or ())]
    coming, first_users = _coming_frames(scene), dict[bpy.types.Mesh, int]()
    with _FOLLOWING:
        for obj in objects:
            now, *later = fetching.numbers_at(obj, scene, [scene.frame_float, *coming])
            if first_users.setdefault(obj.data, now) != now and _can_own_a_mesh(obj):
                obj.data = obj.data.copy()  # a linked duplicate that has been given another timing
            before = record.HELD in obj.data and record.held_by(obj.data)
            showing.show(obj, now)
            if coming or (before and before != record.held_by(obj.data)):
                fetching.expect(obj, [number for number in later if number != now])


def is_rendering() -> bool:
    return _Render.get().running


def render_faults() -> list[str]:
    """What the last render's sequences lacked."""
    return list(_Render.get().faults)


@contextmanager
def rendering(scene: bpy.types.Scene) -> Iterator[None]:
    render = _Render.get()
    render.running, render.faults = True, {}
    try:
        yield
    finally:
        render.running = False
        follow(scene)


def before_rendered_frame(scene: bpy.types.Scene) -> None:
    _Render.get().ready.clear()
    _follow_in_render(scene)


def _follow_in_render(scene: bpy.types.Scene) -> None:
    render = _Render.get()
    follow(scene)
    if scene.session_uid not in render.ready:
        render.ready.add(scene.session_uid)
        for obj in (obj for obj in record.objects_in(scene) if not obj.hide_render):
            if fault := showing.fault_of(obj):
                render.faults[fault] = None
                log.warning('Octant: "%s" at frame %d: %s', obj.name, scene.frame_current, fault)


def _log_new_faults(scene: bpy.types.Scene) -> None:
    """Name each once, for playblasts, exporters and scripts, where nobody sees the sidebar."""
    for obj in record.objects_in(scene):
        if (fault := showing.fault_of(obj)) and fault not in _Playback.get().logged:
            _Playback.get().logged.add(fault)
            log.warning('Octant: "%s": %s', obj.name, fault)


def _coming_frames(scene: bpy.types.Scene) -> list[float]:
    """The frames that are likely next, round the playback range. None unless the frame changed."""
    frames, now = _Playback.get().frames, scene.frame_current
    before, frames[scene.session_uid] = frames.get(scene.session_uid, now), now
    if before == now:
        return []
    if is_rendering():
        later = range(now + scene.frame_step, scene.frame_end + 1, scene.frame_step)
        return list(later[:_AHEAD_IN_RENDERS])
    start, end = scene.frame_start, scene.frame_end
    if scene.use_preview_range:
        start, end = scene.frame_preview_start, scene.frame_preview_end
    length = end - start + 1
    step = -1 if 0 < (before - now) % length <= min(length // 2 - 1, _AHEAD // 4) else 1
    ahead = [now + step * k for k in range(1, _AHEAD + 1)]
    return [start + (each - start) % length if start <= now <= end else each for each in ahead]


def _can_own_a_mesh(obj: bpy.types.Object) -> bool:
    return obj.is_editable and not obj.data.is_editmode


def _before_frame(scene: bpy.types.Scene, *_: object) -> None:
    render = _Render.get()
    if not render.running:
        follow(scene)
        _log_new_faults(scene)
    elif main_thread.is_current() and bpy.app.is_job_running("RENDER"):
        pass  # the user is scrubbing, while the render reads these meshes
    elif not (scene.render.use_motion_blur and scene.session_uid in render.ready):
        main_thread.call(partial(_follow_in_render, scene))  # an open shutter keeps one file


def _before_update(scene: bpy.types.Scene, *_: object) -> None:
    """Follow what changes no frame: another scene, leaving Edit Mode, setting `frame_current`."""
    if is_rendering() or not main_thread.is_current():
        return
    fetching.keep_only(record.objects())
    if holders.are_in(scene):
        holders.withdraw()
    # Two windows at different frames would take an object from each other without end.
    shown = [window.scene for window in bpy.context.window_manager.windows]
    earlier = shown[: shown.index(scene)] if scene in shown else []
    follow(scene, but=[obj for each in earlier for obj in record.objects_in(each)])


def _before_save(filepath: str, *_: object) -> None:
    folders.relate_to(record.objects(), filepath)


def _after_save(*_: object) -> None:
    folders.relate_to(record.objects(), bpy.data.filepath)  # which a saved copy leaves as it was


_HANDLERS = Handlers(
    frame_change_pre=_before_frame,
    depsgraph_update_pre=_before_update,
    save_pre=_before_save,
    save_post=_after_save,
    save_post_fail=_after_save,
)
