"""A capture of tiles on the GPU. They share one set of textures, so any number cost one's passes.

A tile is uploaded once, into free rows. Showing another level changes only a bit for each row.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import bpy
import gpu
import numpy as np

from .....core.arrays import Ints, Mask
from .....core.splats import mosaic
from .....core.splats.detail import cut
from .....core.splats.mosaic import Chunk, Mosaic
from .....core.splats.packing import Layout
from .....core.view import View
from ....base.session import State
from ....geometry.splats import controls, storage
from .. import modifier_values, mosaics, registry
from . import programs, textures, upload
from .device import Device
from .params import Placed
from .status import Status
from .upload import Uploaded

_WORD = 32  # rows, whose flags are one texel; tiles take whole words
_STEP = 2048  # words by which the rows in use grow, since each change allocates the sorter anew
_GROWTH = 1.25


class _Pool:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.mosaic: Mosaic | None = None
        self.uploaded: Uploaded
        self._words: dict[Chunk, Ints] = {}
        self._free: Mask = np.zeros(0, bool)
        self._textures: dict[str, gpu.types.GPUTexture] = {}
        self._flags: dict[bytes, gpu.types.GPUTexture] = {}

    def suits(self, shown: Mosaic) -> bool:
        is_mostly_empty = len(self._free) > 8 * (shown.counts.sum() // _WORD + _STEP)
        return shown.layout.sh_degree <= self.layout.sh_degree and not is_mostly_empty

    def hold(self, shown: Mosaic, device: Device) -> None:
        self.mosaic, self._flags = None, {}
        for chunk in self._words.keys() - set(shown.chunks):
            self._free[self._words.pop(chunk)] = True
        new = [chunk for chunk in shown.chunks if chunk not in self._words]
        if (lacking := sum(map(_words_for, new)) - int(self._free.sum())) > 0:
            self._grow(len(self._free) + lacking, device)
        for chunk in new:
            self._upload(chunk, device)
        rows = _rounded_up(int(np.flatnonzero(~self._free)[-1]) + 1) * _WORD
        every = dict.fromkeys(programs.SH_TEXTURES, self._textures["places"]) | self._textures
        self.uploaded = Uploaded(_info(rows, self.layout, shown), textures.SLOT_SHIFT, every, {})
        self.mosaic = shown

    def flags(self, chosen: Mask) -> gpu.types.GPUTexture:
        """The flags that leave out all but these of the mosaic's chunks."""
        assert self.mosaic
        if (key := chosen.tobytes()) not in self._flags:
            gone = np.full(self.uploaded.rows // _WORD, -1, np.int32)
            for chunk in (self.mosaic.chunks[place] for place in np.flatnonzero(chosen)):
                words, spare = self._words[chunk], -chunk.stored.count % _WORD
                gone[words] = 0
                gone[words[-1]] = -1 << _WORD - spare if spare else 0
            finest = self.mosaic.finest.tobytes()
            self._flags = {each: self._flags[each] for each in self._flags.keys() & {finest}}
            self._flags[key] = textures.of_columns([gone])
        return self._flags[key]

    def _upload(self, chunk: Chunk, device: Device) -> None:
        words = self._words[chunk] = np.flatnonzero(self._free)[: _words_for(chunk)]
        self._free[words] = False
        rows = np.add.outer(words * _WORD, np.arange(_WORD)).astype(np.int32).ravel()
        packed = mosaic.widened(chunk.stored, self.layout)
        for name, columns in upload.columns_by_texture(packed, self.layout).items():
            device.patch(
                self._textures[name], textures.SLOT_SHIFT, rows[: chunk.stored.count], columns
            )

    def _grow(self, words: int, device: Device) -> None:
        """Move to larger textures, without leaving the GPU."""
        most, before = textures.most_slots() // _WORD, len(self._free) * _WORD
        if words > most:
            raise MemoryError
        words = min(_rounded_up(int(words * _GROWTH)), most)
        rows = np.arange(before, dtype=np.int32)
        for name in upload.texture_names(self.layout):
            larger = textures.empty(words * _WORD, "RGBA32F")
            if before:
                device.copy(self._textures[name], larger, textures.SLOT_SHIFT, rows)
            self._textures[name] = larger
        self._free = np.pad(self._free, (0, words - len(self._free)), constant_values=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Pooled(Placed):
    """Within a budget it draws coarser tiles, and if those are too many, some of their splats."""

    pool: _Pool
    shown: Mosaic
    view: View
    room: int  # for the splats that are drawn
    share: float = 1.0

    @property
    def most_drawn(self) -> int:
        return self.room

    @property
    def budget(self) -> int:
        return 0

    @property
    def thinning_rate(self) -> int:
        return max(int(self.share * cut.THINNING_PERIOD), 1)

    def within(self, budget: int) -> Placed:
        detail = replace(self.detail, budget=budget)
        if not 0 < budget < self.shown.count:
            return replace(self, detail=detail)
        sight = cut.Sight.of(self.view, self.to_world, self.detail.margin)
        chosen, in_view = self.shown.cut(sight, budget)
        if in_view < budget / 2:  # the next family of tiles is large, and is better thinned
            chosen, in_view = self.shown.cut(sight, 4 * budget)
        # A power of two, so that the same splats stay from frame to frame.
        share = 0.5 ** max(math.ceil(math.log2(max(in_view, 1) / budget)), 0)
        edits = replace(self.edits, scale=self.edits.scale / math.sqrt(share))
        flags, room = self.pool.flags(chosen), 2 * budget  # what is in view is an estimate
        return replace(self, detail=detail, edits=edits, flags=flags, room=room, share=share)

    def at_rest(self, budget: int) -> Placed:
        return self.within(budget)


@dataclass
class _Held(State):
    survives_undo = True
    pools: dict[int, _Pool] = field(default_factory=dict)  # by object
    joined: dict[int, tuple[Mosaic, Uploaded, gpu.types.GPUTexture]] = field(default_factory=dict)


def placed(
    obj: bpy.types.Object, view: View, device: Device, in_full: bool = False
) -> Placed | None:
    """Any capture, for the viewport or `in_full`. None if it is of tiles, and shows none."""
    if (shown := mosaics.of(obj)) is None:
        return Placed.of(obj).in_full() if in_full else Placed.of(obj)
    if not shown.count:
        return None
    modifier, to_world = storage.modifier_of(obj), registry.to_world(obj)
    detail, edits = modifier_values.viewport_detail(modifier), modifier_values.edits(modifier)
    settings = to_world, detail, edits, obj.octant.display == "POINTS" and not in_full
    if Status.get().can_patch:
        pool = _pool_of(obj, shown, device)
        room = _rounded_up(shown.count // _WORD + 1) * _WORD
        own = obj, pool.uploaded, *settings, pool.flags(shown.finest)
        made: Placed = _Pooled(*own, pool=pool, shown=shown, view=view, room=room)
    else:
        uploaded, flags = _joined(obj, shown)
        made = Placed(None, uploaded, *settings, flags)
    if made.is_automatic and not in_full:
        return made
    budget = controls.RENDER_BUDGET.get(modifier) if in_full else detail.budget
    return made.within(budget or shown.count)


def discard(sparing: Collection[bpy.types.Object] = ()) -> None:
    """Free the textures of all captures but these."""
    spared, held = {obj.session_uid for obj in sparing}, _Held.get()
    held.pools = {uid: each for uid, each in held.pools.items() if uid in spared}
    held.joined = {uid: each for uid, each in held.joined.items() if uid in spared}
    upload.discard(sparing)


def _pool_of(obj: bpy.types.Object, shown: Mosaic, device: Device) -> _Pool:
    pools = _Held.get().pools
    pool = pools.pop(obj.session_uid, None)  # so that one which fails to grow is dropped
    if not (pool and pool.mosaic is shown):
        pool = pool if pool and pool.suits(shown) else _Pool(shown.layout)
        pool.hold(shown, device)
    pools[obj.session_uid] = pool
    return pool


def _joined(obj: bpy.types.Object, shown: Mosaic) -> tuple[Uploaded, gpu.types.GPUTexture]:
    """All the shown tiles uploaded again, for a GPU that cannot overwrite some rows."""
    joined = _Held.get().joined
    if joined.get(obj.session_uid, (None,))[0] is not shown:
        joined.pop(obj.session_uid, None)
        whole = mosaic.joined([chunk.stored for chunk in shown.shown])
        uploaded = upload.of_arrays(
            _info(whole.count, whole.layout, shown), whole.attributes, {}, {}
        )
        flags = textures.of_columns([np.zeros(whole.count // _WORD + 1, np.int32)])
        joined[obj.session_uid] = shown, uploaded, flags
    return joined[obj.session_uid][1:]


def _info(rows: int, layout: Layout, shown: Mosaic) -> storage.SplatInfo:
    return storage.SplatInfo(rows, 0, 0, layout, shown.antialiased, False, "", 0, 0, 0)


def _words_for(chunk: Chunk) -> int:
    return -(-chunk.stored.count // _WORD)


def _rounded_up(words: int) -> int:
    return -(-words // _STEP) * _STEP
