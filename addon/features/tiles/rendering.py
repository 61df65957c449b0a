"""Loading all the tiles that a rendered frame needs, before its depsgraph exists."""

import bpy

from ....core.errors import log
from ....core.progress import Job
from . import registry, views
from .stream import Stream


def load_frame(stream: Stream, scene: bpy.types.Scene, frame: float) -> Job[None]:
    stream.scheduler.forget_history()
    viewers = views.rendered(stream, scene, frame)
    yield from stream.settle(viewers, views.render_rules(stream.store.root, scene))


def load_all(scene: bpy.types.Scene) -> Job[None]:
    for tileset in registry.in_scene(scene):
        try:
            stream = yield from tileset.opened(scene)
            yield from load_frame(stream, scene, scene.frame_float)
        except Exception as error:
            tileset.fail(error)
        for fault in tileset.faults:
            log.warning("Octant: frame %d lacks tiles. %s", scene.frame_current, fault)
        registry.note_own_edits()
