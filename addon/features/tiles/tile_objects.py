"""The tiles that Blender holds for one root. Those shown are linked into a collection."""

import time
from collections import deque
from collections.abc import Iterable, Sequence

import bpy

from ....core.tiles.scheduler import Decoded
from ....core.tiles.tile import Tile
from ...base import bulk, feature
from ...base.membership import every_collection
from ...base.stamps import TILE
from . import blocks, pool
from .holdings import Holdings
from .importer import NeedsObjectMode

_SYNC_SECONDS = 5.0  # within which a viewport's renderer has seen a change


class TileObjects:
    """Most tiles share the objects of a pool. The others have their own from the start.

    Cycles knows an image by its address. So one that it may hold is not deleted, or the next new
    image could get that address and show its picture.
    """

    uses_pool = True

    def __init__(self, root: bpy.types.Object) -> None:
        self.root = root
        self.await_object_mode: set[Tile] = set()
        self.may_reuse = False  # whether spare objects stay in the scene for the tiles to come
        self.was_left_alone = False  # for long enough that the user may have used its tiles
        self.is_rendered_live = False  # by an engine such as Cycles, in a viewport
        self._lingering: deque[tuple[float, object]] = deque()  # since when, and their holder
        self._rendered: list[object] = []  # holders of images
        self.is_behind = False  # showing has failed, and `reconcile` must make up for it
        self._holdings = Holdings()
        self._pool = pool.Pool(self._holdings)
        self._collection = 0

    @property
    def blocks(self) -> dict[int, bpy.types.ID]:
        return self._holdings.blocks

    @property
    def has_spares(self) -> bool:
        return self._pool.has_spares

    @property
    def failures(self) -> dict[Tile, Exception]:
        return self._pool.failures

    def objects_of(self, tiles: Iterable[Tile]) -> list[bpy.types.Object]:
        tiles = list(tiles)
        return self._holdings.objects_of([*tiles, *self._pool.slots_of(tiles)])

    def commit(self, tile: Tile, decoded: Decoded) -> None:
        if self.uses_pool and pool.can_hold(decoded.parts):
            self._pool.parts[tile] = decoded.parts
            return
        try:
            self._holdings.build(tile, tile.name, decoded.parts, self.root)
        except NeedsObjectMode:
            self.await_object_mode.add(tile)
            raise

    def seconds_to_show(self, tile: Tile) -> float:
        return self._pool.seconds_to_show(tile)

    def show(self, coming: Sequence[Tile], going: Sequence[Tile]) -> None:
        home, self.is_behind = self._own_collection(), True
        if bpy.context.mode != "OBJECT":
            self.give_away()
        if going and self.was_left_alone:  # a modifier that targets a tile is no user of it
            self.was_left_alone = False
            blocks.hand_over_borrowed(list(self.blocks.values()))
        while self._lingering and time.monotonic() - self._lingering[0][0] > _SYNC_SECONDS:
            self._holdings.release([self._lingering.popleft()[1]])
        if going and self.is_rendered_live:
            self._lingering.append((time.monotonic(), self._hold_images(going)))
        self._pool.hide(going)
        self._pool.show(coming, self.root, home, self.may_reuse)
        own = self._holdings.objects_of(going), self._holdings.objects_of(coming)
        for change, objects in zip((home.objects.unlink, home.objects.link), own, strict=True):
            for obj in (obj for obj in objects if TILE in obj):
                change(obj)
        self.is_behind = False
        if any(obj.modifiers for objects in own for obj in objects):
            feature.announce()

    def note_render(self, kept: Sequence[Tile]) -> None:
        """Note which tiles' images a renderer keeps after this frame."""
        before, self._rendered = self._rendered, [self._hold_images(kept)]
        if kept and bpy.app.version < (5, 0):  # an unused shader stays, and with it its images
            self._rendered += before
        else:
            self._holdings.release(before)

    def remove_spares(self) -> None:
        self._pool.trim(0)

    def evict(self, tiles: Sequence[Tile]) -> None:
        self._holdings.release(tiles)
        for tile in tiles:
            self._pool.parts.pop(tile, None)

    def reconcile(self, present: dict[int, bpy.types.ID], shown: Sequence[Tile]) -> list[Tile]:
        """Catch up with an undo or the user's edits. Returns the tiles no longer whole."""
        lost = [each for each in self._holdings.reconcile(present) if isinstance(each, Tile)]
        self.evict(lost)
        self._pool.reconcile(shown)
        if shown or self._collection in self.blocks:
            home = self._own_collection()
            self._pool.show(shown, self.root, home, reuse=False)
            wanted = set(self._holdings.objects_of([*shown, *self._pool.all_slots()]))
            for obj in set(home.objects) - wanted:
                home.objects.unlink(obj)
            for obj in wanted - set(home.objects):
                home.objects.link(obj)
        self.is_behind = False
        return lost

    def give_away(self) -> None:
        """Link beside the root a tile that the user is editing, and any copy that they made."""
        if own := self.blocks.get(self._collection):
            homes = [each for each in self.root.users_collection if each.is_editable]
            for obj in own.objects:
                is_theirs = obj.mode != "OBJECT" or not obj.is_runtime_data
                if is_theirs and all(TILE in each for each in obj.users_collection):
                    (homes or [bpy.context.scene.collection])[0].objects.link(obj)

    def unlink_all(self) -> None:
        """Take the tiles out of every scene, until the next `reconcile`."""
        if collection := self.blocks.pop(self._collection, None):
            bpy.data.collections.remove(collection)

    def follow_root(self) -> None:
        """Link the tiles into the root's collections, so that view layers treat them alike."""
        if own := self.blocks.get(self._collection):
            for other in every_collection():
                wanted = bulk.contains(other.objects, self.root)
                if other.is_editable and wanted != (other.children.get(own.name) == own):
                    (other.children.link if wanted else other.children.unlink)(own)
            if not own.users:  # its root is in a linked collection
                bpy.context.scene.collection.children.link(own)

    def _hold_images(self, tiles: Sequence[Tile]) -> object:
        self._holdings.hold_images(holder := object(), [*tiles, *self._pool.slots_of(tiles)])
        return holder

    def _own_collection(self) -> bpy.types.Collection:
        if self._collection not in self.blocks:
            own = bpy.data.collections.new(f"{self.root.name} Tiles")
            blocks.mark(own)
            own.hide_select, self._collection = True, own.session_uid
            self.blocks[self._collection] = own
            self.follow_root()
        return self.blocks[self._collection]
