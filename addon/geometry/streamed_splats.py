"""The one capture that shows all of a tileset's splat tiles.

The tiles are arrays, which the sorted viewport draws as they are. The capture's mesh holds them
only while something reads its geometry, and otherwise a few thousand of them.
"""

import random
import time
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import bpy
import numpy as np

from ...core.splats import mosaic
from ...core.splats.loading import StoredSplats
from ...core.splats.mosaic import Mosaic
from ..base.handlers import run_timer
from ..base.session import JOB_RUNNING, State
from ..scene import cameras
from .splats import modifiers, storage
from .splats.node_group import SPLATS

_SAMPLED = 4096
_LEAST_WAIT = 0.25  # seconds between fillings while tiles arrive
_PATIENCE = 4  # times as long as the last filling or redraw took, in which tiles load instead
_QUIET = 1.0  # seconds with no new tile, after which loading is taken to be over
_LONGEST_WAIT = 1.5  # seconds between redraws


@dataclass(eq=False)
class Feed:
    """What a capture shows now. It lasts as long as the tileset holds it."""

    mosaic: Mosaic = field(default_factory=Mosaic)
    revision: int = 0  # that of the mesh, once it holds just these splats


@dataclass
class _Feeds(State):
    survives_undo = True
    by_object: WeakValueDictionary[int, Feed] = field(default_factory=WeakValueDictionary)
    filling_seconds: float = 0.0
    arrived_at: float = 0.0
    awaits_redraw: bool = False
    tagged_at: float | None = None  # while the viewports redraw for new tiles


def mosaic_of(obj: bpy.types.Object) -> Mosaic | None:
    feed = _Feeds.get().by_object.get(obj.session_uid)
    return feed.mosaic if feed else None


def sample_of(shown: Mosaic) -> StoredSplats:
    return mosaic.joined([chunk.stored for chunk in shown.shown], _SAMPLED)


def show(obj: bpy.types.Object, shown: Mosaic) -> Feed:
    """Give a capture other splats. Its geometry, if it shows that, follows a moment later."""
    feed = _Feeds.get().by_object[obj.session_uid] = Feed(shown, random.randrange(1, 2**31))
    _Feeds.get().awaits_redraw = True
    run_timer(_redraw)
    catch_up_soon()
    return feed


def note_arrival() -> None:
    _Feeds.get().arrived_at = time.monotonic()


def are_arriving() -> bool:
    """Whether tiles are still loading, which a viewport's refining would slow, and in vain."""
    feeds = _Feeds.get()
    return feeds.awaits_redraw or time.monotonic() < feeds.arrived_at + _QUIET


def catch_up_soon() -> None:
    run_timer(_catch_up_later, delay=max(_LEAST_WAIT, _PATIENCE * _Feeds.get().filling_seconds))


def catch_up(for_render: bool = False) -> bool:
    """Have every streamed capture's mesh hold what its readers need. False if there is none."""
    if are_any := bool(_Feeds.get().by_object):
        for obj in SPLATS.users():
            fill(obj, for_render)
    return are_any


def fill(obj: bpy.types.Object, for_render: bool = False) -> None:
    feeds, start = _Feeds.get(), time.monotonic()
    if not ((feed := feeds.by_object.get(obj.session_uid)) and feed.mosaic.shown):
        return
    is_read = for_render or not obj.octant.drawn_sorted
    if obj.data[storage.STAMP].get("revision", 0) == (revision := feed.revision * is_read):
        return
    parts = [chunk.stored for chunk in feed.mosaic.shown]
    storage.fill(obj.data, mosaic.joined(parts, 0 if is_read else _SAMPLED), np.eye(3))
    obj.data[storage.STAMP]["revision"] = revision
    modifiers.follow_mesh(obj)
    obj.data.update_tag()
    feeds.filling_seconds = time.monotonic() - start


def _redraw() -> float | None:
    """Redraw for new tiles, but not so often that a slow viewport leaves no time to load them."""
    feeds, now = _Feeds.get(), time.monotonic()
    if feeds.tagged_at is not None:
        took, feeds.tagged_at = now - feeds.tagged_at, None
        return min(_PATIENCE * took, _LONGEST_WAIT)
    if not feeds.awaits_redraw:
        return None
    cameras.redraw_viewports("WINDOW")
    feeds.awaits_redraw, feeds.tagged_at = False, now
    return 0.001


def _catch_up_later() -> float | None:
    if JOB_RUNNING or bpy.app.is_job_running("RENDER"):
        return _LEAST_WAIT
    catch_up()
    return None
