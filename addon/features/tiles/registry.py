"""The file's live tilesets, kept in step with undo and with the user's edits."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import bpy

from ....core.errors import Bugs, OctantError
from ....core.progress import Job
from ...base import bulk, stamps, visibility
from ...base.session import State
from . import blocks, origin
from .splat_tiles import SplatTiles
from .stream import Opening, Source, Stream
from .views import Motion

_MOST_OPENINGS = 3


@dataclass(eq=False)
class Tileset:
    root: bpy.types.Object
    opening: Opening | None = None
    stream: Stream | None = None
    motion: Motion = field(default_factory=Motion)
    fault: str = ""  # of the whole set, until it next advances
    bugs: Bugs = field(default_factory=Bugs)
    changes: int = 0  # the scheduler's count, and when it last grew
    changed_at: float = 0.0

    @property
    def faults(self) -> list[str]:
        opening = self.opening.fault if self.opening else ""
        every = [self.fault, opening, *(self.stream.faults if self.stream else ())]
        return list(dict.fromkeys(filter(None, every)))

    def lacks_place(self, scene: bpy.types.Scene) -> str:
        """What to tell the user if it is a whole globe, and the scene does not say where on it."""
        if not (self.stream and self.stream.is_global) or origin.of(scene):
            return ""
        return (
            f'"{self.root.name}" covers the whole Earth, and the scene has no place on it; '
            "give a latitude and longitude as the Origin."
        )

    def fail(self, error: Exception) -> None:
        self.fault = str(self.bugs.as_user_error(error, f'Streaming "{self.root.name}"'))

    def advance(self, scene: bpy.types.Scene) -> Stream | None:
        """The stream, once it is open. It starts again when the source or origin has changed."""
        self.fault = ""
        source, stream = Source.of(self.root), self.stream
        moved = stream and stream.is_on_earth and origin.of(scene) not in {None, stream.origin}
        if moved or not self.opening or self.opening.source != source:
            self.restart(source)
        elif self.opening.loader.is_outdated:
            self.restart(source, fresh=True)
        if not self.stream and self.opening and self.opening.is_done() and not self.opening.fault:
            self.stream = Stream(self.opening, SplatTiles(self.root), scene)
        return self.stream

    def opened(self, scene: bpy.types.Scene) -> Job[Stream]:
        while not (stream := self.advance(scene)):
            yield from self.opening.waiting() if self.opening else ()
        return stream

    def loaded(self, scene: bpy.types.Scene, load: Callable[[Stream], Job[None]]) -> Job[Stream]:
        """Run `load` on the stream, and again if a new session made it open again meanwhile."""
        for _ in range(_MOST_OPENINGS):
            stream = yield from self.opened(scene)
            yield from load(stream)
            if not stream.loader.is_outdated:
                return stream
        raise OctantError(
            f'The service of "{self.root.name}" keeps ending its sessions; retry later.'
        )

    def restart(self, source: Source, fresh: bool = False) -> None:
        self.note_settings()
        leftovers = list(self.stream.store.blocks.values()) if self.stream else []
        opening = Opening(source, fresh)  # first, or the worker would end with the last tileset
        self.close()
        self.opening = opening
        blocks.remove(leftovers)

    def note_settings(self) -> None:
        if self.stream:
            self.stream.store.note_settings()

    def retry(self) -> None:
        if self.stream:
            self.stream.retry()
        else:
            self.restart(Source.of(self.root), fresh=True)

    def close(self) -> None:
        """Stop loading, without touching Blender's data."""
        if self.stream:
            self.stream.scheduler.cancel_all()
        if self.opening:
            self.opening.loader.close()
        self.opening = self.stream = None


@dataclass
class _Registry(State):
    survives_undo = True  # `refresh` then finds the roots again
    tilesets: dict[int, Tileset] = field(default_factory=dict)  # by their roots' session uids
    frozen: list[bpy.types.Object] = field(default_factory=list)  # the other roots
    counts: tuple[int, ...] | None = None

    def close(self) -> None:
        while self.tilesets:
            self.tilesets.popitem()[1].close()


def tilesets() -> list[Tileset]:
    """The tilesets as of the last `refresh`. A root may have been deleted since."""
    return list(_Registry.get().tilesets.values())


def existing() -> list[Tileset]:
    return list(filter(_exists, tilesets()))


def all_roots() -> list[bpy.types.Object]:
    """The roots that still exist, streaming or frozen."""
    found = [each.root for each in existing()]
    for root in _Registry.get().frozen:
        with suppress(ReferenceError):
            found += [root] * (stamps.FROZEN_TILESET in root)
    return found


def of(root: bpy.types.Object) -> Tileset | None:
    return _Registry.get().tilesets.get(root.session_uid)


def in_scene(scene: bpy.types.Scene) -> list[Tileset]:
    refresh_if_edited()
    return [each for each in tilesets() if bulk.contains(scene.objects, each.root)]


def refresh() -> None:
    """Match the tilesets to the file's roots, and remove stray tiles from an undo or autosave."""
    every = list(filter(stamps.is_tileset, bpy.data.objects))
    live = {root.session_uid: root for root in every if stamps.is_streaming(root)}
    _Registry.get().frozen = [root for root in every if root.session_uid not in live]
    for uid in (gone := _Registry.get().tilesets.keys() - live.keys()):
        _Registry.get().tilesets.pop(uid).close()
    for tileset in filter(_exists, tilesets()):
        with suppress(ReferenceError):  # its collection has been deleted
            if tileset.stream:
                tileset.stream.store.give_away()
    present = blocks.present()
    strays = set(present)
    for uid, root in live.items():
        tileset = _Registry.get().tilesets.setdefault(uid, Tileset(root))
        tileset.root = root
        if stream := tileset.stream:
            stream.store.root = root
            strays -= stream.store.blocks.keys()
            stream.scheduler.lose(stream.store.reconcile(present, stream.scheduler.shown))
            stream.store.follow_root()
    blocks.remove(present[uid] for uid in strays)
    if gone:  # a saved file has their node groups, though it has no tiles
        blocks.remove_unused_nodes()
    note_own_edits()


def refresh_if_edited() -> None:
    if tilesets() and (_Registry.get().counts != _counts() or existing() != tilesets()):
        refresh()


def note_own_edits() -> None:
    _Registry.get().counts = _counts()
    visibility.resync_all()


def unlink_tiles() -> None:
    """Take the tiles out of their scenes, as an undo may free them and keep their collection."""
    refresh_if_edited()
    for tileset in tilesets():
        if tileset.stream:
            tileset.stream.store.unlink_all()
            visibility.resync_all()


def _counts() -> tuple[int, ...]:
    data = bpy.data
    return tuple(map(len, (data.objects, data.collections, data.materials, data.images)))


def _exists(tileset: Tileset) -> bool:
    try:
        return stamps.is_streaming(tileset.root)
    except ReferenceError:
        return False
