"""Final renders wait for each frame's tiles.

They load in `render_pre`, before the frame's depsgraph exists, and on the main thread while the
render's own waits.
"""

import time

import bpy

from ...core.errors import log
from ...core.progress import Job, finish
from .. import main_thread
from ..handlers import Handlers
from . import registry, views
from .stream import Stream

_STEP_SECONDS = 0.2


def watch(wanted: bool) -> None:
    _HANDLERS.attach(wanted)
    main_thread.serve(__name__, wanted)


def load_frame(stream: Stream, scene: bpy.types.Scene, frame: float) -> Job[None]:
    stream.scheduler.forget_history()
    viewers = views.rendered(stream, scene, frame)
    yield from stream.settle(viewers, views.render_rules(stream.stage.root, scene))


def _load(scene: bpy.types.Scene) -> Job[None]:
    for tileset in registry.in_scene(scene):
        try:
            stream = yield from tileset.opened(scene)
            yield from load_frame(stream, scene, scene.frame_float)
        except Exception as error:
            tileset.fail(error)
        for fault in tileset.faults:
            log.warning("Octant: frame %d lacks tiles. %s", scene.frame_current, fault)
        registry.note_own_edits()


def _before_frame(scene: bpy.types.Scene, *_: object) -> None:
    job, running = _load(scene), [True]

    def step() -> None:
        deadline = time.monotonic() + _STEP_SECONDS
        while running and time.monotonic() < deadline:
            if next(job, None) is None:
                running.clear()

    if main_thread.is_current():
        return finish(job)
    while running and main_thread.call(step):
        pass


_HANDLERS = Handlers(render_pre=_before_frame)
