"""The data-blocks that one root's tiles are made of, each counted by its holders."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import bpy

from ....core.tiles.content.model import Part
from ...base.stamps import TILE
from . import blocks
from .building import Builder

_editions = itertools.count(2)  # 1 is True, which a new data-block is marked with


@dataclass
class _Holding:
    objects: list[int]
    blocks: list[int]


class Holdings:
    """It knows data-blocks by session uid, since an undo leaves no reference valid."""

    def __init__(self) -> None:
        self.blocks: dict[int, bpy.types.ID] = {}
        self.uses: Counter[int] = Counter()
        self._held: dict[Hashable, _Holding] = {}
        self._shared: dict[Hashable, int] = {}
        self._keys: dict[int, set[Hashable]] = {}  # of each shared data-block
        self._editions: dict[int, int] = {}

    def __contains__(self, holder: Hashable) -> bool:
        return holder in self._held

    def objects_of(self, holders: Iterable[Hashable]) -> list[bpy.types.Object]:
        held = (self._held[holder] for holder in holders if holder in self._held)
        return [self.blocks[uid] for holding in held for uid in holding.objects]

    def shared(self, key: Hashable) -> int:
        """The uid of the data-block that was made for a key, or 0."""
        return self._shared.get(key, 0)

    def build(
        self, holder: Hashable, name: str, parts: Sequence[Part], root: bpy.types.Object
    ) -> list[bpy.types.Object]:
        builder = Builder(name, self._find)
        try:
            objects = [builder.object_for(part) for part in parts]
            for obj in objects:
                obj.parent = builder.anchor_under(root)
        except BaseException:
            blocks.remove(block for block in builder.used if block.session_uid not in self.blocks)
            raise
        used = {block.session_uid: block for block in builder.used}
        self.blocks |= used
        self.uses.update(used.keys())
        for key, block in builder.shared.items():
            self._share(key, block.session_uid)
        self._held[holder] = _Holding([obj.session_uid for obj in objects], list(used))
        return objects

    def hold_images(self, holder: Hashable, of: Iterable[Hashable]) -> None:
        """Keep some holders' images for as long as another lasts."""
        held = {uid for each in of if each in self._held for uid in self._held[each].blocks}
        images = [uid for uid in held if isinstance(self.blocks[uid], bpy.types.Image)]
        self.uses.update(images)
        self._held[holder] = _Holding([], images)

    def note_refill(self, block: bpy.types.ID, key: Hashable = None) -> None:
        """Note that it now holds something else, by which an undo's older copy is known."""
        block[TILE] = self._editions[block.session_uid] = next(_editions)
        if key is not None:
            self._unshare(block.session_uid)
            self._share(key, block.session_uid)

    def forget_materials(self, obj: bpy.types.Object) -> None:
        """Make no more tiles from its materials, which the user may have changed."""
        for material in filter(None, obj.data.materials):
            self._unshare(material.session_uid)

    def release(self, holders: Iterable[Hashable]) -> None:
        unused = []
        for holding in [self._held.pop(holder) for holder in holders if holder in self._held]:
            for uid in holding.blocks:
                self.uses[uid] -= 1
                if not self.uses[uid]:
                    del self.uses[uid]
                    self._unshare(uid)
                    self._editions.pop(uid, None)
                    unused.append(self.blocks.pop(uid, None))
        blocks.remove_unborrowed([block for block in unused if block is not None])

    def reconcile(self, present: dict[int, bpy.types.ID]) -> list[Hashable]:
        """Catch up with an undo or the user's edits. Releases and returns who is not whole."""
        self.blocks = {uid: present[uid] for uid in self.blocks if uid in present}
        sound = {
            uid for uid, each in self.blocks.items() if each[TILE] == self._editions.get(uid, 1)
        }
        lost = [holder for holder, held in self._held.items() if not sound.issuperset(held.blocks)]
        self.release(lost)
        return lost

    def _find(self, key: Hashable) -> bpy.types.ID | None:
        block = self.blocks.get(self.shared(key))
        return block if block is not None and TILE in block else None  # or it is the user's now

    def _share(self, key: Hashable, uid: int) -> None:
        self._shared[key] = uid
        self._keys.setdefault(uid, set()).add(key)

    def _unshare(self, uid: int) -> None:
        for key in self._keys.pop(uid, ()):
            if self._shared.get(key) == uid:
                del self._shared[key]
