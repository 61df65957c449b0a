"""Getting the splats for a sequence's number: from its files, or from what Prepare has stored."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

import bpy

from .....core.errors import OctantError
from .....core.reading import reading
from .....core.splats.loading import StoredSplats
from .....core.splats.sequences.frames import Source
from .....core.splats.sequences.numbering import Span
from .....core.splats.sequences.reader import Reader
from ....base.session import State
from ....geometry.splats import storage
from .. import importing
from . import folders, picker, record
from .record import Sequence


@dataclass
class Fetched:
    number: int  # of the file that stands in, if the one asked for cannot be had
    version: str
    splats: StoredSplats | None  # None if the caller has them already
    fault: str


class Feed:
    """One object's files and reader. It refers to no data-block, so it outlives an undo."""

    def __init__(self, sequence: Sequence, folder: Path) -> None:
        bpy.utils.expose_bundled_modules()  # for SOG's images, before another thread needs them
        self.sequence, self.folder, self.reader = sequence, folder, Reader(sequence.frame_bytes)
        self.files: dict[int, str] = {}
        self.span = sequence.span  # with a finer step, once files have come between the others
        self.damaged: set[int] = set()  # of those that have been tried
        self.gaps = self.folder_fault = ""
        self._listed_at: int | None = None

    def relist(self) -> None:
        """Catch up with files that have come or gone."""
        span = self.sequence.span
        try:
            with reading(f"The folder {self.folder.name}"):
                changed_at = self.folder.stat().st_mtime_ns
            if changed_at != self._listed_at:
                files = self.sequence.pattern.files_in(self.folder)
                self.files = {n: name for n, name in files.items() if span.first <= n <= span.last}
                self.span = span.refined(self.files)
                self.gaps = self.span.gaps(self.files)
                self.folder_fault, self._listed_at = "", changed_at
        except OctantError as error:
            self.files, self.gaps, self.folder_fault, self._listed_at = {}, "", str(error), None

    def source(self, number: int) -> Source:
        return Source.at(self.folder / self.files[number], self.sequence.recipe)


@dataclass
class _Feeds(State):
    survives_undo = True
    by_object: dict[int, Feed] = field(default_factory=dict)

    def close(self) -> None:
        keep_only([])


def feed_of(obj: bpy.types.Object) -> Feed:
    feeds, wanted = _Feeds.get().by_object, (Sequence.of(obj), folders.of(obj))
    if not (feed := feeds.get(obj.session_uid)) or (feed.sequence, feed.folder) != wanted:
        forget(obj)
        feed = feeds[obj.session_uid] = Feed(*wanted)
    feed.relist()
    return feed


def span_of(obj: bpy.types.Object) -> Span:
    span = feed_of(obj).span
    return span.refined(picker.Frames(obj).by_number) if span.step > 1 else span


def numbers_at(obj: bpy.types.Object, scene: bpy.types.Scene, frames: Iterable[float]) -> list[int]:
    """The file for each of these frames, after the scene's Time Stretching."""
    stretch = scene.render.frame_map_old / scene.render.frame_map_new
    return record.timing_of(obj).numbers([frame * stretch for frame in frames], span_of(obj))


def known_feed(obj: bpy.types.Object) -> Feed | None:
    """Its feed as last used, for drawing, which must not wait for a disk."""
    return _Feeds.get().by_object.get(obj.session_uid)


def forget(obj: bpy.types.Object) -> None:
    if feed := _Feeds.get().by_object.pop(obj.session_uid, None):
        feed.reader.close()


def keep_only(objects: list[bpy.types.Object]) -> None:
    feeds = _Feeds.get().by_object
    for uid in feeds.keys() - {obj.session_uid for obj in objects}:
        feeds.pop(uid).reader.close()


def fetch(obj: bpy.types.Object, wanted: int, has: Callable[[int, str], bool]) -> Fetched:
    """The splats of a number, or else of the nearest before it that can be read, or after it."""
    feed, fault = feed_of(obj), ""
    prepared = picker.Frames(obj)
    if wanted not in feed.files and wanted not in prepared.by_number:
        missing = f"Frame {wanted} of {feed.sequence.pattern} is missing from {feed.folder.name}"
        fault = feed.folder_fault or f"{missing}; copy it there."
    for number in _nearest_first(wanted, feed.files, prepared):
        if number in feed.files:
            source = feed.source(number)
            version, read = source.version, partial(feed.reader.get, source)
        else:
            holder = prepared.by_number[number]
            version, read = record.held_by(holder.data)[1], partial(storage.read, holder)
        try:
            with importing.in_memory(feed.folder / feed.files.get(number, "")):
                splats = None if has(number, version) else read()
        except OctantError as error:
            fault = fault or str(error)
            feed.damaged.add(number)
        else:
            feed.damaged.discard(number)
            return Fetched(number, version, splats, fault)
    raise OctantError(fault)


def expect(obj: bpy.types.Object, numbers: list[int]) -> None:
    """Read these ahead, so far as the object's budget allows."""
    if feed := known_feed(obj):
        due = [feed.source(number) for number in dict.fromkeys(numbers) if number in feed.files]
        feed.reader.expect(due, obj.octant.sequence.memory_budget * 2**20)


def _nearest_first(wanted: int, files: dict[int, str], prepared: picker.Frames) -> Iterator[int]:
    if wanted in files:  # nearly always, and then nothing is sorted
        yield wanted
    numbers = sorted({*files, *prepared.by_number} - ({wanted} & files.keys()))
    place = bisect_right(numbers, wanted)
    yield from chain(reversed(numbers[:place]), numbers[place:])
