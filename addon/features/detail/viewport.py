"""Keeping the viewport within its triangle budget while the user works."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product

import bpy

from ....core.errors import as_user_error
from ....core.progress import Job
from ....core.view import View
from ...base import main_thread, session
from ...base.handlers import Handlers, run_timer
from ...base.session import Hold, State
from ...scene import cameras
from . import applying, budget, nodes
from .budget import Budget
from .plan import Plan, Purpose

_LIFTED, _OWN = Hold(), Hold()
_POLL, _SLICE = 0.25, 0.1  # seconds
BEFORE_DRAWING = 10  # seconds for reading, where Blender would otherwise draw everything in full


@dataclass
class _Keys(State):
    """Meshes' cache keys by session uid. That of an edited one is empty, as undo may change it."""

    survives_undo = True
    known: dict[int, str] = field(default_factory=dict)


@dataclass
class Viewport(State):
    layer: tuple[int, str] | None = None
    budget: Budget | None = None
    plan: Plan = field(default_factory=Plan)
    reading: Job[Budget] | None = None
    done: float = 0.0  # of the reading
    seen: object = None  # all that the plan depends on, at the last look
    planned: object = None  # and when it was made
    objects: int = 0
    moved: int = 0
    edited: set[bpy.types.Object] = field(default_factory=set)
    fault: str = ""

    def follow(self, plan: Plan) -> None:
        applying.change(self.plan, plan, Purpose.VIEWPORT)
        self.plan = plan

    def close(self) -> None:
        if self.reading:
            self.reading.close()
        self.reading = None


def is_on() -> bool:
    return any(scene.octant.limit_triangles for scene in bpy.data.scenes)


def stop() -> None:
    state = Viewport.get()
    state.close()
    state.budget, state.plan, state.fault = None, Plan(), ""
    applying.remove_all(Purpose.VIEWPORT)


def restart(seconds: float = _SLICE) -> None:
    """Read the scene again. With a window, what takes longer goes on in the background."""
    stop()
    _HANDLERS.attach(is_on())
    run_timer(_tick, is_on() and not bpy.app.background)
    fit(seconds)


@contextmanager
def lifted() -> Iterator[None]:
    """Every object with its own mesh. The block may change anything."""
    if not is_on():
        yield
        return
    stop()
    try:
        with _LIFTED:
            yield
    finally:
        restart(BEFORE_DRAWING)


@contextmanager
def set_aside() -> Iterator[None]:
    """`lifted`, for a block that changes nothing."""
    state = Viewport.get()
    plan, state.plan = state.plan, Plan()
    applying.change(applying.in_file(Purpose.VIEWPORT), Plan(), Purpose.VIEWPORT)  # copies too
    try:
        with _LIFTED:
            yield
    finally:
        if state is Viewport.get() and state.budget:
            state.follow(plan)
            _evaluate()


def fit(seconds: float = _SLICE, at_rest: bool = False) -> None:
    """Bring the stand-ins up to date. With `at_rest`, only if nothing has moved since last time."""
    state, layer = Viewport.get(), bpy.context.view_layer
    if (
        _LIFTED
        or state.fault
        or not layer
        or session.JOB_RUNNING
        or bpy.app.is_job_running("RENDER")
    ):
        return
    if not layer.id_data.octant.limit_triangles:
        if state.budget or state.reading:
            stop()
        return
    try:
        with _OWN:
            _fit(state, layer, math.inf if bpy.app.background else seconds, at_rest)
    except ReferenceError:  # an object was deleted, and another added
        state.budget = None
    except Exception as error:
        stop()
        state.fault = str(as_user_error(error, "Limit Viewport"))


def _fit(state: Viewport, layer: bpy.types.ViewLayer, seconds: float, at_rest: bool) -> None:
    layer.update()
    selected, where = set(layer.objects.selected), (layer.id_data.session_uid, layer.name)
    if state.edited - selected or (state.layer, state.objects) != (where, len(layer.objects)):
        state.close()
        state.budget, state.layer, state.objects, state.edited = (
            None,
            where,
            len(layer.objects),
            set(),
        )
    if not (views := _views(layer)) or not (state.budget or _read(state, layer, seconds)):
        return
    triangles = layer.id_data.octant.triangle_budget
    now = [view.fingerprint() for view in views], triangles, selected, state.moved
    before, state.seen = state.seen, now
    if state.budget and now != state.planned and not (at_rest and state.planned and now != before):
        state.follow(state.budget.plan(views, triangles, layer))
        if not state.planned:
            applying.remove_parts(Purpose.VIEWPORT, but=state.budget.parts())
        state.planned = now
        layer.update()
        cameras.redraw_viewports("UI")


def _views(layer: bpy.types.ViewLayer) -> list[View]:
    if views := cameras.viewport_views(layer):
        return views
    camera = cameras.active_camera(layer.id_data)
    return [cameras.camera_view(camera, layer.id_data, layer.depsgraph)] if camera else []


def _evaluate() -> None:
    with _OWN:  # or the next update would take these changes for the user's
        bpy.context.view_layer.update()


def _read(state: Viewport, layer: bpy.types.ViewLayer, seconds: float) -> bool:
    """Meshes keep the stand-ins that they have meanwhile."""
    state.follow(Plan(stand_ins=state.plan.stand_ins))
    job, state.reading = state.reading or budget.read(layer, _Keys.get().known), None
    deadline, state.planned = time.monotonic() + seconds, None
    try:
        while time.monotonic() < deadline:
            state.done = next(job)
        state.reading = job
    except StopIteration as end:
        state.budget = end.value
    cameras.redraw_viewports("UI")
    return bool(state.budget)


def _tick() -> float:
    windows = bpy.context.window_manager.windows
    if not any(
        each.bl_idname.startswith("TRANSFORM_") for w in windows for each in w.modal_operators
    ):
        fit(at_rest=True)
    return 0.01 if Viewport.get().reading else _POLL


def _after_update(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if _OWN or session.OWN_UPDATE or not main_thread.is_current() or depsgraph.mode == "RENDER":
        return
    state, keys = Viewport.get(), _Keys.get().known
    read = {*state.budget.ladders, *state.budget.scatters} if state.budget else set()
    selected = set(depsgraph.view_layer.objects.selected)
    for update in () if depsgraph.id_type_updated("IMAGE") else depsgraph.updates:
        block = update.id.original
        if block.id_type == "MESH" and update.is_updated_geometry:
            keys[block.session_uid] = ""
        elif block.id_type == "OBJECT":
            state.moved += update.is_updated_transform
            if update.is_updated_geometry and (block in read or block in selected):
                state.edited.add(block)
    # An operator such as Convert or Join must find the user's own mesh.
    wanted = (
        obj for obj in budget.worked_on(depsgraph.view_layer) | state.edited if _is_alive(obj)
    )
    if ours := {obj for obj in wanted if any(map(nodes.is_shown_in_viewport, obj.modifiers))}:
        state.follow(state.plan.without(ours))
        for obj, group in product(ours, (nodes.STAND_IN, nodes.INSTANCES)):  # a script's copies
            applying.remove_modifier(group, obj, Purpose.VIEWPORT)
        _evaluate()


def _is_alive(obj: bpy.types.Object) -> bool:
    try:
        return bool(obj.name)
    except ReferenceError:
        return False


_HANDLERS = Handlers(depsgraph_update_post=_after_update)
