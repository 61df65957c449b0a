"""The tiles that Blender holds for one root. Those shown are linked into a collection."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import bpy

from ....core.tiles.scheduler import Decoded
from ....core.tiles.tile import Tile
from ...base import bulk, feature
from ...base.membership import every_collection
from . import blocks
from .building import Builder
from .importer import NeedsObjectMode


@dataclass
class _TileBlocks:
    """One tile's data-blocks, by session uid, since an undo leaves no reference valid."""

    objects: list[int]
    blocks: list[int]
    shared: list[Hashable]
    has_nodes: bool


class TileObjects:
    def __init__(self, root: bpy.types.Object) -> None:
        self.root = root
        self.blocks: dict[int, bpy.types.ID] = {}
        self.await_object_mode: set[Tile] = set()
        self._held: dict[Tile, _TileBlocks] = {}
        self._uses: Counter[int] = Counter()
        self._shared: dict[Hashable, int] = {}
        self._collection = 0

    def objects_of(self, tiles: Iterable[Tile]) -> list[bpy.types.Object]:
        held = (self._held[tile] for tile in tiles if tile in self._held)
        return [self.blocks[uid] for holding in held for uid in holding.objects]

    def commit(self, tile: Tile, decoded: Decoded) -> None:
        builder = Builder(tile.name, lambda key: self.blocks.get(self._shared.get(key, 0)))
        try:
            objects = [builder.object_for(part) for part in decoded.parts]
            for obj in objects:
                obj.parent = builder.anchor_under(self.root)
        except BaseException as error:
            blocks.remove(block for block in builder.used if block.session_uid not in self.blocks)
            if isinstance(error, NeedsObjectMode):
                self.await_object_mode.add(tile)
            raise
        used = {block.session_uid: block for block in builder.used}
        self.blocks |= used
        self._uses.update(used.keys())
        self._shared |= {key: block.session_uid for key, block in builder.shared.items()}
        uids, has_nodes = [obj.session_uid for obj in objects], any(o.modifiers for o in objects)
        self._held[tile] = _TileBlocks(uids, list(used), list(builder.shared), has_nodes)

    def show(self, coming: Sequence[Tile], going: Sequence[Tile]) -> None:
        members = self._own_collection().objects
        for obj in self.objects_of(going):
            members.unlink(obj)
        for obj in self.objects_of(coming):
            members.link(obj)
        if any(self._held[tile].has_nodes for tile in (*coming, *going) if tile in self._held):
            feature.announce()

    def evict(self, tiles: Sequence[Tile]) -> None:
        unused = []
        holdings = [self._held.pop(tile) for tile in tiles if tile in self._held]
        for holding in holdings:
            for uid in holding.blocks:
                self._uses[uid] -= 1
                if not self._uses[uid]:
                    del self._uses[uid]
                    unused.append(self.blocks.pop(uid, None))
            for key in holding.shared:
                if self._shared.get(key) not in self._uses:
                    self._shared.pop(key, None)
        blocks.remove(block for block in unused if block is not None)

    def reconcile(self, present: dict[int, bpy.types.ID], shown: Sequence[Tile]) -> list[Tile]:
        """Catch up with an undo or the user's edits. Returns the tiles no longer whole."""
        self.blocks = {uid: present[uid] for uid in self.blocks if uid in present}
        lost = [t for t, held in self._held.items() if not all(b in present for b in held.blocks)]
        self.evict(lost)
        if shown or self._collection in self.blocks:
            members, wanted = self._own_collection().objects, set(self.objects_of(shown))
            for obj in set(members) - wanted:
                members.unlink(obj)
            for obj in wanted - set(members):
                members.link(obj)
        return lost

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

    def _own_collection(self) -> bpy.types.Collection:
        if self._collection not in self.blocks:
            own = bpy.data.collections.new(f"{self.root.name} Tiles")
            blocks.mark(own)
            own.hide_select, self._collection = True, own.session_uid
            self.blocks[self._collection] = own
            self.follow_root()
        return self.blocks[self._collection]
