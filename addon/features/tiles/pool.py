"""Objects that show one tile after another, so that Blender need not rebuild its relations.

Linking, unlinking or deleting an object, or giving it another mesh, material or image, makes
Blender rebuild the whole depsgraph. Writing into a mesh or an image does not. So a tile that goes
leaves its object in the scene, empty, and one that comes fills such a spare.
"""

import itertools
import uuid
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.tiles.content.ktx import png_of
from ....core.tiles.content.model import Mesh, Part, Points
from ....core.tiles.content.pictures import Picture
from ....core.tiles.tile import Tile
from ...base.stamps import TILE
from . import blocks, building
from .holdings import Holdings

_MOST_PIXELS = 1024 * 1024  # decoding a larger texture again costs more than the rebuild
_FEWEST_KEPT = 32  # spares
_SPARE = "Spare Tile"
_PART_SECONDS, _BYTE_SECONDS = 0.0007, 2e-9  # to fill an object, and for Blender to draw it first
_BLANK = png_of(np.zeros((1, 1, 3), np.uint8))


@dataclass(eq=False)
class _Slot:
    kinds: int  # which list of materials it has, less their pictures
    images: list[int]  # a uid for each of those that has one
    settings: object = None  # as it was made


def can_hold(parts: Sequence[Part]) -> bool:
    return bool(parts) and all(
        isinstance(part.geometry, Mesh | Points)
        and not building.needs_instancer(part)
        and all(picture.pixels <= _MOST_PIXELS for picture in part.pictures)
        for part in parts
    )


class Pool:
    """A tile that is not shown is only its arrays."""

    def __init__(self, holdings: Holdings) -> None:
        self.parts: dict[Tile, list[Part]] = {}
        self.failures: dict[Tile, Exception] = {}  # to show, until the stream has taken note
        self._holdings = holdings
        self._filled: dict[Tile, list[_Slot]] = {}
        self._spares: dict[_Slot, None] = {}  # the oldest first
        self._kinds: dict[Hashable, int] = {}  # numbered, as they are slow to compare
        self._spare_uses: Counter[int] = Counter()  # of each image

    @property
    def has_spares(self) -> bool:
        return bool(self._spares)

    def slots_of(self, tiles: Iterable[Tile]) -> list[_Slot]:
        return [slot for tile in tiles for slot in self._filled.get(tile, ())]

    def all_slots(self) -> list[_Slot]:
        return [*self.slots_of(self._filled), *self._spares]

    def seconds_to_show(self, tile: Tile) -> float:
        parts = self.parts.get(tile)
        return _PART_SECONDS * len(parts) + _BYTE_SECONDS * tile.bytes if parts else 0.0

    def show(
        self, tiles: Iterable[Tile], root: bpy.types.Object, home: bpy.types.Collection, reuse: bool
    ) -> None:
        """Give these tiles objects. Without `reuse`, no image is given another picture."""
        lacked: dict[int, Part] = {}
        for tile in (tile for tile in tiles if tile in self.parts and tile not in self._filled):
            slots = self._filled[tile] = []
            try:
                for part in self.parts[tile]:
                    if slot := self._spare_for(part, reuse):
                        slots.append(slot)
                        self._fill(slot, tile.name, part)
                    else:
                        slots.append(self._build(tile.name, part, root, home))
                        lacked[slots[-1].kinds] = part
            except ReferenceError:  # the user deleted data that it shares; the caller mends that
                raise
            except Exception as error:
                self._holdings.release(self._filled.pop(tile))
                self.failures[tile] = error
        if not lacked:
            return
        # The relations are rebuilt now anyway, so this is the time to add and remove spares.
        in_use = Counter(slot.kinds for slot in self.slots_of(self._filled))
        self.trim(max(_FEWEST_KEPT, in_use.total() // 2) if reuse else 0)
        for kinds, part in lacked.items() if reuse else ():
            for _ in range(min(in_use[kinds] // 3, _FEWEST_KEPT)):
                self._add_spare(self._build(_SPARE, self._blank(part), root, home))

    def hide(self, tiles: Iterable[Tile]) -> None:
        slots = [slot for tile in tiles for slot in self._filled.pop(tile, ())]
        changed = [slot for slot in slots if not self._is_ours(slot)]
        for obj in self._holdings.objects_of(changed):
            self._holdings.forget_materials(obj)
        self._holdings.release(changed)
        for slot in (slot for slot in slots if slot in self._holdings):
            self._add_spare(slot)
            (obj,) = self._holdings.objects_of([slot])
            obj.name = _SPARE
            obj.data.clear_geometry()
            self._note_refill(obj)

    def trim(self, kept: int) -> None:
        going = list(self._spares)[: max(len(self._spares) - kept, 0)]
        for slot in going:
            self._take_spare(slot)
        self._holdings.release(going)

    def reconcile(self, shown: Sequence[Tile]) -> None:
        """Forget the slots that the holdings have lost. `show` then replaces them."""
        for slot in [slot for slot in self._spares if slot not in self._holdings]:
            self._take_spare(slot)
        staying = set(shown)
        for tile, slots in list(self._filled.items()):
            whole = len(slots) == len(self.parts.get(tile, ())) and tile in staying
            if not (whole and all(slot in self._holdings for slot in slots)):
                self._holdings.release(self._filled.pop(tile))

    def _is_ours(self, slot: _Slot) -> bool:
        """False once the user has changed its object or materials, or has come to use them."""
        (obj,), uses = self._holdings.objects_of([slot]), self._holdings.uses
        data = [obj.data, *filter(None, obj.data.materials)]
        has_others = any(TILE not in each or each.users > uses[each.session_uid] for each in data)
        is_borrowed = has_others or TILE not in obj or blocks.is_linked(obj)
        return not (is_borrowed or obj.hide_get()) and building.settings_of(obj) == slot.settings

    def _spare_for(self, part: Part, reuse: bool) -> _Slot | None:
        """One that has the part's pictures already, or else the oldest that may be given them."""
        kinds = self._kinds_of(part)
        wanted = [self._holdings.shared(picture.key) for picture in part.pictures]
        alike = [slot for slot in self._spares if slot.kinds == kinds]

        def can_change(slot: _Slot) -> bool:
            pairs = zip(slot.images, wanted, strict=True)
            return all(a == b or (self._is_free(a) and not self._is_shown(b)) for a, b in pairs)

        ready = (slot for slot in alike if slot.images == wanted)
        fitting = itertools.chain(ready, filter(can_change, alike if reuse else ()))
        return next(filter(self._is_ours, fitting), None)

    def _is_shown(self, image: int) -> bool:
        return self._holdings.uses[image] > self._spare_uses[image]

    def _is_free(self, image: int) -> bool:
        block = self._holdings.blocks[image]
        return not self._is_shown(image) and TILE in block and block.users == 1

    def _fill(self, slot: _Slot, name: str, part: Part) -> None:
        self._take_spare(slot)
        (obj,) = self._holdings.objects_of([slot])
        self._note_refill(obj)
        obj.name, obj.matrix_basis = name, Matrix(part.places[0])
        building.fill(obj, part.geometry)
        for uid, picture in zip(slot.images, part.pictures, strict=True):
            if self._holdings.shared(picture.key) != uid:
                self._holdings.note_refill(image := self._holdings.blocks[uid], picture.key)
                image.pack(data=picture.data, data_len=len(picture.data))
                image.buffers_free()

    def _note_refill(self, obj: bpy.types.Object) -> None:
        self._holdings.note_refill(obj)
        self._holdings.note_refill(obj.data)

    def _build(
        self, name: str, part: Part, root: bpy.types.Object, home: bpy.types.Collection
    ) -> _Slot:
        slot = _Slot(self._kinds_of(part), [])
        (obj,) = self._holdings.build(slot, name, [part], root)
        home.objects.link(obj)
        slot.settings = building.settings_of(obj)
        slot.images = [self._holdings.shared(picture.key) for picture in part.pictures]
        return slot

    def _blank(self, part: Part) -> Part:
        """An empty part of the same kind. It shares the pictures that several tiles do."""

        def own(picture: Picture | None) -> Picture | None:
            is_shared = not picture or self._holdings.uses[self._holdings.shared(picture.key)] > 1
            return picture if is_shared else Picture(uuid.uuid4().bytes, _BLANK, 1)

        geometry: Any = part.geometry
        arrays: Any = {k: v[:0] for k, v in vars(geometry).items() if isinstance(v, np.ndarray)}
        if isinstance(geometry, Mesh):
            arrays["specs"] = [replace(spec, picture=own(spec.picture)) for spec in geometry.specs]
        return Part(replace(geometry, **arrays), part.places)

    def _add_spare(self, slot: _Slot) -> None:
        self._spares[slot] = None
        self._spare_uses.update(set(slot.images))

    def _take_spare(self, slot: _Slot) -> None:
        del self._spares[slot]
        for image in set(slot.images):
            self._spare_uses[image] -= 1
            if not self._spare_uses[image]:
                del self._spare_uses[image]

    def _kinds_of(self, part: Part) -> int:
        specs = part.geometry.specs if isinstance(part.geometry, Mesh) else []
        return self._kinds.setdefault(tuple(map(building.kind_of, specs)), len(self._kinds))
