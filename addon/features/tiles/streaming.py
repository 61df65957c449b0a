"""Loading tiles: a little on each timer tick, or all that the views or a rendered frame need."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import bpy

from ....core.errors import log
from ....core.progress import Job, part
from ....core.tiles.scheduler import Limits
from ....core.tiles.selection import Rules
from ...base.handlers import run_timer
from ...base.session import JOB_RUNNING, OWN_UPDATE, Hold, State
from ...geometry import streamed_splats
from ...scene import cameras, view_layers
from . import attribution, registry, roots, views
from .registry import Tileset
from .stream import Stream

_BUSY_SECONDS, _IDLE_SECONDS = 0.005, 0.05
_FRAME_SHARE, _LONGEST_TICK = 0.3, 0.05
_REGROUP_SECONDS = 0.5
_EDIT_SECONDS = 0.5  # of rest, in which the user may have done something with a tile
_SPARE_SECONDS = 10.0  # of rest, after which spare objects are removed
_EXACT = Hold()
_JOBS = ("RENDER", "OBJECT_BAKE")


@dataclass
class _Ticks(State):
    regrouped_at: float = 0.0
    busy_at: float = math.inf  # when the last tick ended, if it left work
    on_panel: object = None


def sync() -> None:
    registry.refresh()
    attribution.watch()
    run_timer(_on_timer, bool(registry.tilesets()))


def update(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> Job[list[str]]:
    """Load all that the views need. Returns a sentence for each failure."""
    sync()
    tilesets = [t for t in registry.in_scene(scene) if t.root.visible_get(view_layer=view_layer)]
    for number, tileset in enumerate(tilesets):
        job = tileset.loaded(scene, partial(_load_views, view_layer))
        yield from part(job, number / len(tilesets), (number + 1) / len(tilesets))
    registry.note_own_edits()
    streamed_splats.catch_up()
    view_layer.update()
    return [fault for tileset in tilesets for fault in tileset.faults]


def _load_views(view_layer: bpy.types.ViewLayer, stream: Stream) -> Job[None]:
    depsgraph, root = view_layers.evaluated(view_layer), stream.store.root
    seen = views.on_screen(stream, depsgraph)
    viewers = views.viewers(seen, stream.to_world(root), view_layer.id_data)
    return stream.settle(viewers, views.viewport_rules(root, depsgraph))


@contextmanager
def without_spares() -> Iterator[None]:
    """Keep the empty objects that wait for tiles out of the scene, as for an export."""
    with _EXACT:
        if any(each.stream and each.stream.store.has_spares for each in registry.existing()):
            registry.refresh()
            for stream in filter(None, (each.stream for each in registry.tilesets())):
                stream.store.remove_spares()
            registry.note_own_edits()
        yield


def load_frame(stream: Stream, scene: bpy.types.Scene, frame: float) -> Job[None]:
    stream.scheduler.forget_history()
    viewers = views.rendered(stream, scene, frame)
    yield from stream.settle(viewers, views.render_rules(stream.store.root, scene))


def load_for_render(scene: bpy.types.Scene, retry: bool = False) -> Job[list[str]]:
    """Load the current frame's tiles, before its depsgraph exists.

    Logs and returns a sentence for each that it lacks. With `retry`, old failures get a new chance.
    """
    own = registry.in_scene(scene)
    lacking = [
        f'"{each.root.name}" is in an instanced collection, where tiles do not stream; '
        "put that collection itself in the scene, or freeze the tileset in its own file."
        for each in registry.tilesets()
        if each not in own and roots.is_instanced_in(each.root, scene)
    ]
    for tileset in own:
        counts = roots.is_rendered(tileset.root, scene)
        try:
            if not roots.may_be_rendered(tileset.root, scene):  # a service would bill for it
                if tileset.stream and tileset.root.hide_render:
                    yield from tileset.stream.settle([], Rules())
                    registry.note_own_edits()
                continue
            if retry and counts and tileset.faults:
                tileset.retry()
            load = partial(load_frame, scene=scene, frame=scene.frame_float)
            stream = yield from tileset.loaded(scene, load)
            faults = [tile.fault for tile in stream.scheduler.lacking]
        except Exception as error:
            tileset.fail(error)
            faults = [tileset.fault]
        lacking += faults if counts else []
        registry.note_own_edits()
    for fault in (lacking := list(dict.fromkeys(lacking))):
        log.warning("Octant: frame %d lacks tiles. %s", scene.frame_current, fault)
    return lacking


def tick() -> bool:
    """Advance every tileset for a few milliseconds. Returns whether there is more to do."""
    registry.refresh_if_edited()
    tilesets = registry.tilesets()
    depsgraphs = [view_layers.evaluated(layer) for layer in view_layers.shown()]
    # Where Blender takes long to draw, a few more milliseconds are not felt.
    frame_seconds = time.monotonic() - _Ticks.get().busy_at
    seconds = min(max(Limits.seconds, _FRAME_SHARE * frame_seconds), _LONGEST_TICK)
    limits = Limits(
        seconds=seconds / max(len(tilesets), 1),
        commits=int(Limits.commits * seconds / Limits.seconds),
    )
    regroup = time.monotonic() - _Ticks.get().regrouped_at > _REGROUP_SECONDS
    busy = False
    for tileset in tilesets:
        try:
            if regroup and tileset.stream:
                tileset.stream.store.follow_root()
                _Ticks.get().regrouped_at = time.monotonic()
            busy |= _tick(tileset, depsgraphs, limits)
        except ReferenceError:  # the user deleted a tile's mesh, material or image
            registry.refresh()
            break
        except Exception as error:  # the other tilesets stream on
            tileset.fail(error)
    registry.note_own_edits()
    _Ticks.get().busy_at = time.monotonic() if busy else math.inf
    return busy


def _tick(tileset: Tileset, depsgraphs: list[bpy.types.Depsgraph], limits: Limits) -> bool:
    root = tileset.root
    showing = [each for each in depsgraphs if root.visible_get(view_layer=each.view_layer)]
    showing.sort(key=lambda depsgraph: depsgraph.scene.session_uid)
    stream = tileset.advance(showing[0].scene) if showing else tileset.stream
    if not stream:
        return bool(showing and not tileset.faults)
    first, to_world = (showing or depsgraphs)[0], stream.to_world(root)
    seen = [view for depsgraph in showing for view in views.on_screen(stream, depsgraph)]
    viewers = views.viewers(seen, to_world, first.scene)
    ahead = views.viewers(tileset.motion.ahead(seen), to_world, first.scene)
    store, rested = stream.store, time.monotonic() - tileset.changed_at
    store.is_rendered_live = _is_rendered_live()  # it would not notice that an image has changed
    store.may_reuse = bool(showing) and not (_EXACT or store.is_rendered_live)
    store.was_left_alone |= rested > _EDIT_SECONDS
    stream.tick(viewers, views.viewport_rules(root, first), limits, ahead)
    if not (is_idle := stream.scheduler.is_idle) or stream.scheduler.changes != tileset.changes:
        tileset.changes, tileset.changed_at = stream.scheduler.changes, time.monotonic()
        rested = 0
    if is_idle and store.has_spares and (rested > _SPARE_SECONDS or not store.may_reuse):
        store.remove_spares()
    return not is_idle


def _is_rendered_live() -> bool:
    return any(
        area.spaces.active.shading.type == "RENDERED"
        for window in bpy.context.window_manager.windows
        if not window.scene.render.engine.startswith("BLENDER_")
        for area in cameras.viewports(window.view_layer)
    )


def _on_timer() -> float:
    manager = bpy.context.window_manager
    if JOB_RUNNING or manager.is_interface_locked or any(map(bpy.app.is_job_running, _JOBS)):
        return _IDLE_SECONDS
    busy = bool(manager.windows) and tick()
    with OWN_UPDATE:  # culling is then spared reading the layer
        for window in manager.windows:
            window.view_layer.depsgraph.update()
    on_panel = [(t.stream and t.stream.scheduler.changes, t.faults) for t in registry.tilesets()]
    if on_panel != _Ticks.get().on_panel:
        _Ticks.get().on_panel = on_panel
        cameras.redraw_viewports(None if bpy.context.scene.octant.show_overlay else "UI")
    return _BUSY_SECONDS if busy else _IDLE_SECONDS
