"""Keeping the tiles that a frame range needs as ordinary objects with keyed visibility."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np

from ....core.arrays import Mask
from ....core.errors import OctantError
from ....core.progress import Job, in_turn, part
from ....core.tiles import services
from ....core.tiles.scheduler import Decoded
from ....core.tiles.tile import Tile
from ...base import animation, feature, session, stamps
from ...base.feature import Change
from ...base.membership import every_collection
from ...scene import cameras
from ...scene.camera_fingerprint import fingerprint
from . import blocks, capture_settings, registry, roots, streaming
from .splat_tiles import SplatTiles
from .stream import Opening, Source, Stream

MOST_FRAMES = 100_000


class MayNotKeep(OctantError):
    """A tileset's terms forbid freezing it."""


class _Collector(SplatTiles):
    """A tile store for freezing: it shows nothing, and keeps every tile that a frame showed."""

    uses_pool = False

    def __init__(self, root: bpy.types.Object, frames: int) -> None:
        super().__init__(root)
        self.visible: dict[Tile, Mask] = defaultdict(lambda: np.zeros(frames, bool))

    def commit(self, tile: Tile, decoded: Decoded) -> None:
        if tile not in self.visible:
            super().commit(tile, decoded)

    def show(self, coming: Sequence[Tile], going: Sequence[Tile]) -> None:
        pass

    def evict(self, tiles: Sequence[Tile]) -> None:
        super().evict([tile for tile in tiles if tile not in self.visible])


class Freezer:
    """Freezes one tileset. `gather` is slow and can be cancelled; `apply` changes the file."""

    def __init__(self, root: bpy.types.Object, scene: bpy.types.Scene, frames: range) -> None:
        cameras.require_camera(scene)
        if not 0 < len(frames) <= MOST_FRAMES:
            raise OctantError(
                f"Frames {frames.start} to {frames.stop - 1} cannot be frozen; "
                f"give a range of 1 to {MOST_FRAMES:,} frames."
            )
        if root.library or root.override_library:
            raise OctantError(f'"{root.name}" is linked; freeze it in its own file.')
        self.root, self._scene, self._frames = root, scene, frames
        self._store = _Collector(root, len(frames))
        self.faults: list[str] = []
        self.credits: dict[str, None] = {}

    def gather(self) -> Job[None]:
        with ExitStack() as undo:
            self._check_terms(services.terms_of(roots.source_of(self.root)))
            opening = Opening(Source.of(self.root))
            undo.callback(opening.loader.close)
            yield from opening.waiting()
            self._check_terms(opening.loader.terms)  # ion tells only now whose tiles they are
            stream, count = Stream(opening, self._store, self._scene), len(self._frames)
            undo.callback(stream.scheduler.cancel_all)
            for step, frame in enumerate(self._frames):
                job = streaming.load_frame(stream, self._scene, frame)
                yield from part(job, step / count, (step + 1) / count)
                if stream.loader.is_outdated:
                    raise OctantError(f'The session of "{self.root.name}" ended; freeze it again.')
                for tile in stream.scheduler.shown:
                    self._store.visible[tile][step] = True
                self.credits |= dict.fromkeys(stream.credits)
                yield (step + 1) / count
            self.faults = stream.faults

    def apply(self) -> int:
        """Put the gathered tiles in the file, and return the number of objects."""
        root, frames = self.root, self._frames
        if streamed := registry.of(root):
            streamed.note_settings()
        _remove_frozen(root)
        collection = bpy.data.collections.new(f"{root.name} Frozen")
        collection[stamps.FROZEN_TILE] = True
        for home in root.users_collection:
            home.children.link(collection)
        actions: dict[bytes, bpy.types.Action] = {}
        for tile, visible in self._store.visible.items():
            for obj in self._store.objects_of([tile]):
                obj[stamps.FROZEN_TILE] = True
                collection.objects.link(obj)
                if not visible.all():
                    _key(obj, visible, frames.start, actions)
        if capture := self._store.frozen_capture(self._store.visible, frames.start):
            capture[stamps.FROZEN_TILE] = True
            collection.objects.link(capture)
        root[stamps.FROZEN_TILESET] = {
            "start": frames.start,
            "end": frames.stop - 1,
            "objects": len(collection.objects),
            "camera": fingerprint(self._scene),
            "credits": "\n".join(self.credits),
        }
        return len(collection.objects)

    def _check_terms(self, terms: services.Terms) -> None:
        if not terms.may_keep:
            raise MayNotKeep(
                f'"{self.root.name}" cannot be frozen, as Google\'s terms forbid storing tiles; '
                "render it online, with Octant and a key."
            )


@contextmanager
def freezers(
    targets: list[bpy.types.Object], scene: bpy.types.Scene, frames: range
) -> Iterator[list[Freezer]]:
    """A freezer for each root. What they load and do not apply is removed at the end."""
    try:
        with session.JOB_RUNNING:
            yield [Freezer(root, scene, frames) for root in targets]
    finally:
        _finish(scene)


def freeze(
    targets: list[bpy.types.Object], scene: bpy.types.Scene, frames: range
) -> Job[tuple[int, list[str]]]:
    """Freeze tilesets. Returns the number of objects, and a sentence for each failure."""
    with freezers(targets, scene, frames) as every:
        yield from in_turn([each.gather() for each in every])
        return sum(each.apply() for each in every), [f for each in every for f in each.faults]


def unfreeze(targets: list[bpy.types.Object], scene: bpy.types.Scene) -> None:
    for root in targets:
        _remove_frozen(root)
    _finish(scene)


def outdated_by(root: bpy.types.Object, scene: bpy.types.Scene) -> str | None:
    record = root[stamps.FROZEN_TILESET]
    if record["camera"] != fingerprint(scene):
        return "The camera has changed"
    if scene.frame_start < record["start"] or scene.frame_end > record["end"]:
        return "The frame range is longer"
    return None


def _key(
    obj: bpy.types.Object, visible: Mask, start: int, actions: dict[bytes, bpy.types.Action]
) -> None:
    if (pattern := visible.tobytes()) not in actions:
        # Between frames, so that no key falls inside an open shutter.
        changes = np.flatnonzero(np.diff(visible, prepend=~visible[:1]))
        actions[pattern] = animation.visibility_action(changes + start - 0.5, ~visible[changes])
    data = obj.animation_data or obj.animation_data_create()
    data.action, data.action_slot = actions[pattern], actions[pattern].slots[0]


def _finish(scene: bpy.types.Scene) -> None:
    streaming.sync()
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    feature.announce(Change.SCENE)


def _remove_frozen(root: bpy.types.Object) -> None:
    """Delete a root's frozen tiles, with the data that nothing else uses."""
    if not root.is_editable or root.pop(stamps.FROZEN_TILESET, None) is None:
        return
    capture_settings.rescue_frozen(root)
    going = {obj for obj in root.children_recursive if stamps.FROZEN_TILE in obj}
    kinds = {"OBJECT", "MESH", "MATERIAL", "NODETREE", "IMAGE", "ACTION"}
    users = bpy.data.user_map(key_types=kinds)
    while unused := {
        block
        for block, others in users.items()
        if block not in going and others - {block} and others - {block} <= going
        if block != root and not block.use_fake_user
    }:
        going |= unused
    frozen = (each for each in every_collection() if stamps.FROZEN_TILE in each)
    emptied = [each for each in frozen if not each.children and set(each.objects) <= going]
    blocks.remove([*going, *emptied])
