"""Tiles in a final render: each frame gets its tiles and credits, or else the render stops.

Python cannot cancel a render or give it an error. A frame with no camera does both, so the camera
is taken away until the render has ended.
"""

import atexit
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

import bpy

from ....core.errors import OctantError, log, summary_of
from ....core.progress import Job
from ...base import main_thread
from ...base.handlers import Handlers
from ...base.session import State
from ...base.temporary import overridden
from . import attribution, registry, streaming

_RETRY_SECONDS, _PATIENCE = 30, 4  # between tries, and that many times as long as one took
_RENDER_FLAGS = {"-a", "--render-anim", "-f", "--render-frame"}


@dataclass
class _Render(State):
    survives_undo = True
    undo: ExitStack = field(default_factory=ExitStack)
    credit: Callable[[list[str]], None] = lambda _credits: None
    retry_at: float = -math.inf
    failure: str = ""  # it stays until the next render


@contextmanager
def rendering(scene: bpy.types.Scene) -> Iterator[None]:
    render = _Render.get()
    render.retry_at, render.failure = -math.inf, ""
    with render.undo:
        render.credit = render.undo.enter_context(attribution.stamped(scene, scene.render))
        _LAST.attach()
        render.undo.callback(_LAST.attach, False)
        yield
    if render.failure:
        _announce(render.failure)


def tidy() -> None:
    """Take back what a render had borrowed when its file, or an undo step, was saved."""
    if not _LAST.is_attached:
        for scene in bpy.data.scenes:
            attribution.give_back(scene)


def before_frame(scene: bpy.types.Scene) -> Job[None]:
    render, stops = _Render.get(), scene.octant.missing_tiles == "STOP"
    # A render that goes on would wait for the same failures in every frame.
    retries = (start := time.monotonic()) >= render.retry_at
    faults = yield from streaming.load_for_render(scene, retry=stops or retries)
    if retries:
        now = time.monotonic()
        render.retry_at = now + max(_RETRY_SECONDS, _PATIENCE * (now - start) * bool(faults))
    for stream in filter(None, (each.stream for each in registry.in_scene(scene))):
        stream.store.note_render(stream.scheduler.shown if scene.render.use_persistent_data else ())
    registry.note_own_edits()
    render.credit(attribution.rendered(scene))
    if faults and stops:
        render.failure = f"The render stopped at frame {scene.frame_current}: {summary_of(faults)}"


def render_frame(scene: bpy.types.Scene) -> None:
    """Render a frame. If a tile stops that, the error names the tile and not the camera."""
    try:
        bpy.ops.render.render(scene=scene.name)
    finally:
        if registry.tilesets() and (failure := _Render.get().failure):
            _Render.get().failure = ""
            raise OctantError(failure)


def _stop(scene: bpy.types.Scene) -> None:
    render = _Render.get()
    if render.failure:
        for owner in (scene, *scene.timeline_markers):
            render.undo.enter_context(overridden(owner, camera=None))


def _announce(failure: str) -> None:
    advice = "Blender reports this as a missing camera. Set Missing Tiles to Warn to render anyway."
    log.warning("Octant: %s %s", failure, advice)
    if not bpy.app.background:
        _show(failure)
    elif bpy.app.binary_path and _RENDER_FLAGS & set(_blender_arguments()):
        atexit.unregister(_exit_with_failure)
        atexit.register(_exit_with_failure)


def _show(failure: str) -> None:
    def draw(menu: bpy.types.UIPopupMenu, _context: bpy.types.Context) -> None:
        menu.layout.label(text=failure, translate=False)

    manager = bpy.context.window_manager
    if bpy.context.window:
        manager.popup_menu(draw, title="A Tile Is Missing", icon="ERROR")


def _blender_arguments() -> list[str]:
    return sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv


def _exit_with_failure() -> None:
    """Tell a farm, as Blender itself exits with 0 after a failed render."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(1)


def _after_every_feature(scene: bpy.types.Scene, *_: object) -> None:
    if _Render.get().failure:
        main_thread.call(partial(_stop, scene))


# It joins Blender's list during the render, behind the features' hooks, which need the camera.
_LAST = Handlers(render_pre=_after_every_feature)
