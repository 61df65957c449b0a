"""Culling during final renders, through `hide_render`.

Only the depsgraph given to `frame_change_post` has the frame's poses, and a change made there
still takes effect in that frame. By then Blender has evaluated whatever was not hidden, so objects
with predictable bounds are hidden beforehand and shown again if the frame needs them.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import bpy

from ...core.arrays import Mask
from ...core.reasons import Reason, is_culled
from ...core.stats import Stats
from .. import main_thread, results
from ..handlers import Handlers
from . import animation, hiding, links
from .decision import keep
from .hidden_set import LARGE_LAYER
from .inventory import Inventory
from .prediction import Predictor
from .shot import Shot

_LOCKED_BY_US = "octant_locked_interface"


@dataclass
class _Run:
    scene: bpy.types.Scene
    shots: dict[str, Shot] = field(default_factory=dict)  # by view layer
    hidden: set[bpy.types.Object] = field(default_factory=set)
    done: set[str] = field(default_factory=set)  # layers of this frame; motion blur revisits them

    def hide_only(self, objects: set[bpy.types.Object]) -> None:
        hiding.set_recorded("hide_render", list(objects - self.hidden), list(self.hidden - objects))
        self.hidden = objects


_runs: list[_Run] = []  # at most one
_pauses: list[None] = []


def switched(scene: bpy.types.Scene) -> None:
    """A render in a window can change visibility safely only while the interface is locked."""
    if not scene.octant.cull_render:
        unlock(scene)
    elif not scene.render.use_lock_interface:
        scene.render.use_lock_interface = scene[_LOCKED_BY_US] = True
    sync()


def unlock(scene: bpy.types.Scene) -> None:
    if scene.pop(_LOCKED_BY_US, False):
        scene.render.use_lock_interface = False


def sync() -> None:
    wanted = any(scene.octant.cull_render for scene in bpy.data.scenes)
    _RENDER_HANDLERS.attach(wanted)
    main_thread.serve(__name__, wanted)
    if not wanted:
        _finish()


def stop() -> None:
    _RENDER_HANDLERS.attach(False)
    main_thread.serve(__name__, False)
    _finish()


@contextmanager
def paused() -> Iterator[None]:
    _pauses.append(None)
    try:
        yield
    finally:
        _pauses.pop()


def forget() -> None:
    _runs.clear()
    _FRAME_HANDLERS.attach(False)


def _finish() -> None:
    if _runs:
        forget()
        hiding.restore_flag("hide_render", bpy.data.objects)


def _begin_frame(scene: bpy.types.Scene) -> None:
    if not _runs:
        _runs.append(run := _Run(scene))
        _FRAME_HANDLERS.attach()
        run.hide_only(_worth_hiding_early(scene))
    run = _runs[0]
    run.done.clear()
    if not all(shot.is_current(scene.view_layers[name]) for name, shot in run.shots.items()):
        _finish()
        return _begin_frame(scene)
    moving = {obj for shot in run.shots.values() for obj in shot.inventory.pick(shot.unpredictable)}
    return run.hide_only(run.hidden - moving)


def _worth_hiding_early(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    predictor, needed = Predictor(), set(links.used_by_others().tolist())
    return {
        obj
        for obj in scene.objects
        if obj.modifiers and not obj.hide_render and obj.session_uid not in needed
        if not animation.keys_visibility(obj)
        if predictor.matrix(obj) and predictor.box(obj) is not None
    }


def _cheaper_to_render(inventory: Inventory) -> Mask:
    """Hiding one linked object takes as long as loading a triangle for every ten in the layer."""
    light = inventory.table["triangles"] * 10 < len(inventory)
    return ~inventory.table["editable"] & light & (len(inventory) > LARGE_LAYER)


def _cull_layer(run: _Run, depsgraph: bpy.types.Depsgraph) -> None:
    start, name = time.perf_counter(), depsgraph.view_layer.name
    try:
        if name not in run.shots:
            run.shots[name] = Shot(depsgraph)
        inventory = run.shots[name].inventory
        reasons = run.shots[name].reasons(depsgraph)
        keep(reasons, _cheaper_to_render(inventory), Reason.NOT_WORTH_HIDING)
    except BaseException:
        run.hide_only(set())  # a fault here must not cost the picture
        raise
    decided = time.perf_counter()
    run.hide_only(set(inventory.pick(is_culled(reasons))))
    stats = Stats.of_objects(reasons, inventory.table["triangles"])
    stats.tree_depth = inventory.tree.depth
    stats.query_ms, stats.apply_ms = (
        (decided - start) * 1000,
        (time.perf_counter() - decided) * 1000,
    )
    results.of(run.scene).render = results.Pass(stats, inventory.table["uid"].copy(), reasons)


def _before_frame(scene: bpy.types.Scene, *_: object) -> None:
    safe = main_thread.is_current() or scene.render.use_lock_interface
    if scene.octant.cull_render and safe and not _pauses:
        main_thread.call(partial(_begin_frame, scene))


def _after_evaluation(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if not _runs or depsgraph.mode != "RENDER":
        return
    run, step = _runs[0], None
    if depsgraph.scene != run.scene:  # the compositor or the sequencer wants another scene
        step = partial(run.hide_only, set()) if run.hidden else None
    elif depsgraph.view_layer.name not in run.done:
        run.done.add(depsgraph.view_layer.name)
        step = partial(_cull_layer, run, depsgraph)
    if step:
        main_thread.call(step)


def _after_render(*_: object) -> None:
    if _runs:
        main_thread.call(_finish, or_later=True)


_RENDER_HANDLERS = Handlers(
    render_pre=_before_frame, render_complete=_after_render, render_cancel=_after_render
)
_FRAME_HANDLERS = Handlers(frame_change_post=_after_evaluation)
