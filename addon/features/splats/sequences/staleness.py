"""Whether the frames that Prepare stored are still those that Octant would show."""

import math
import time
from dataclasses import dataclass, field

import bpy

from .....core.errors import log
from ....base.session import State
from . import fetching, picker, record
from .holders import PREPARED

UNREAD = "octant_unread_files_v6"  # on the frames' collection: the versions that were damaged
_GLANCE = 0.003  # seconds that a redraw may spend on files


@dataclass
class _Checks(State):
    """By the frames' collection, so that each Prepare starts afresh."""

    due: dict[int, list[int]] = field(default_factory=dict)  # the next one last
    changed: dict[int, int] = field(default_factory=dict)


def cause(obj: bpy.types.Object, scene: bpy.types.Scene, seconds: float = _GLANCE) -> str:
    """Why a farm would show other frames. Files that take longer are checked by the next calls."""
    if not (frames := picker.Frames(obj)).collection:
        return ""
    served = set(map(int, frames.collection.get(PREPARED, "").split()))
    shown = range(scene.frame_start, scene.frame_end + 1)
    if not served.issuperset(fetching.numbers_at(obj, scene, shown)):
        return f'Some frames of "{obj.name}" are not stored'
    name = _changed_file(fetching.feed_of(obj), frames, served, seconds)
    return name and f"{name} has changed"


def cause_in(scene: bpy.types.Scene) -> str:
    return next(filter(None, (cause(obj, scene) for obj in record.objects_in(scene))), "")


def log_all() -> None:
    """Check every file, since what is being saved may go to the farm."""
    for obj in record.objects():
        if obj.users_scene and (found := cause(obj, obj.users_scene[0], math.inf)):
            log.warning("Octant: %s; prepare for the farm again.", found)


def _changed_file(
    feed: fetching.Feed, frames: picker.Frames, served: set[int], seconds: float
) -> str:
    collection: bpy.types.Collection = frames.collection
    checks, uid = _Checks.get(), collection.session_uid
    known = {record.held_by(each.data)[1] for each in frames.by_number.values()}
    known.update(collection.get(UNREAD, "").split("/"))
    if not (due := checks.due.get(uid)) or seconds == math.inf:
        due = checks.due[uid] = sorted({*served, *frames.by_number}, reverse=True)
    if uid in checks.changed:
        due.append(checks.changed.pop(uid))
    end = time.perf_counter() + seconds
    while due:
        if (number := due.pop()) in feed.files and feed.source(number).version not in known:
            checks.changed[uid] = number
            return feed.files[number]
        if time.perf_counter() > end:
            break
    return ""
