"""Stand-ins: local collections that list an instanced one's members, less the unneeded.

A member cannot carry the bake itself: a linked one saves nothing, and a local one would be hidden
wherever else it is used. Blender also evaluates every member that a collection lists, even hidden.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import bpy
import numpy as np

from ....core import timeline
from ....core.arrays import Mask
from ...base import stamps
from ...base.animation import visibility_action
from ...scene import bounds, links, surfaces
from .bake_survey import Survey

_NAME = ".Octant Bake"
_DEEPEST = 5  # levels of instances in a member that gets one more; Blender draws 8
_SHOWN, _HIDDEN = (False, False), (True, True)  # a collection's hide_viewport and hide_render


class Pruned(NamedTuple):
    stand_in: bpy.types.Collection | None  # none where it would hide nothing
    complete: bool  # whether no unneeded member is left shown


class StandIns:
    """Makes the stand-ins of one bake. With `whole_range`, what is never needed is not listed."""

    def __init__(self, scene: bpy.types.Scene, found: Survey, whole_range: bool, bake: str) -> None:
        self._found, self._whole_range, self._bake = found, whole_range, bake
        self._columns = {obj: column for column, obj in enumerate(found.objects)}
        self._overrides = [layer.material_override for layer in scene.view_layers]
        blocks = (*bpy.data.materials, *bpy.data.lights)
        self._random = {block for block in blocks if surfaces.reads_random(block)}
        self._fillers: list[bpy.types.Object] = []
        self._actions: dict[bytes, bpy.types.Action] = {}
        self._needed: dict[bpy.types.Collection, Mask] = {}
        self._nested: dict[object, Pruned] = {}

    def can_spare(self, collection: bpy.types.Collection, frames: Mask) -> bool:
        """Whether any member, however deep, is not needed on one of these frames."""
        members = (obj for obj in links.with_members(collection.all_objects) if obj.type != "EMPTY")
        return not all(self._needed_at(obj)[frames].all() for obj in members)

    def make(self, original: bpy.types.Collection, frames: Mask) -> Pruned:
        """The stand-in for instances that are shown on `frames`."""
        stand_in, complete = self._pruned(original, frames, _DEEPEST)
        if stand_in:
            stand_in.name = f".{original.name} Baked"
            stand_in.use_fake_user = True  # nothing else uses it while the bake is lifted
            # Blender would evaluate a collection that the stand-in named, but not a text's.
            stand_in[stamps.STAND_IN] = self._marked(bpy.data.texts.new(_NAME))
            stand_in[stamps.STAND_IN][stamps.STAND_IN] = original
        return Pruned(stand_in, complete)

    def _pruned(self, original: bpy.types.Collection, frames: Mask, room: int) -> Pruned:
        hidden_in, members = _hidden_in(original), list(original.all_objects)
        groups: dict[tuple[bool, bool], list[bpy.types.Object]] = defaultdict(list)
        timed: dict[bytes, list[bpy.types.Object]] = defaultdict(list)
        complete = True
        for obj in members:
            needed, flags = self._needed_at(obj), hidden_in[obj]
            if flags[1]:  # no render shows it, so nothing was measured
                groups[flags].append(obj)
            elif needed.any() or not self._whole_range:
                placed, spared_all = self._with_less_inside(obj, needed & frames, room)
                wanted = not needed[frames].all()
                can = wanted and flags == _SHOWN and not self._varies(obj) and _depth(obj) <= room
                (timed[needed.tobytes()] if can else groups[flags]).append(placed)
                complete &= spared_all and can == wanted
        listed = {obj for objects in groups.values() for obj in objects}
        if listed == set(members):
            return Pruned(None, complete)
        groups[_SHOWN] += [self._switch(np.frombuffer(key, bool), timed[key]) for key in timed]
        children = self._in_their_places(members, listed)
        children += [self._collection(objects, flags) for flags, objects in groups.items()]
        stand_in = self._collection(children, _SHOWN)
        stand_in.instance_offset = original.instance_offset
        return Pruned(stand_in, complete)

    def _with_less_inside(
        self, obj: bpy.types.Object, frames: Mask, room: int
    ) -> tuple[bpy.types.Object, bool]:
        """The member, or for a nested instance a local copy with a stand-in of its own."""
        held = obj.instance_collection
        if obj.type != "EMPTY" or not bounds.draws(obj) or not self.can_spare(held, frames):
            return obj, True
        if self._varies(obj) or self._found.unread[self._columns[obj]]:
            return obj, False
        if (key := (held, frames.tobytes(), room)) not in self._nested:
            self._nested[key] = self._pruned(held, frames, room - 2)  # the copy, and its switch
        stand_in, complete = self._nested[key]
        if stand_in:
            obj = self._marked(obj.copy())
            obj.name, obj.instance_collection = _NAME, stand_in
        return obj, complete

    def _needed_at(self, obj: bpy.types.Object) -> Mask:
        needed = self._found.visible[:, self._columns[obj]]
        if obj.type != "EMPTY":
            return needed
        if not bounds.draws(obj):
            return np.ones_like(needed)
        if (held := obj.instance_collection) not in self._needed:
            inside = (o for o in links.with_members(held.all_objects) if o.type != "ARMATURE")
            columns = [self._columns[o] for o in inside if o.type != "EMPTY" or bounds.draws(o)]
            self._needed[held] = self._found.visible[:, columns].any(axis=1)
        return needed | self._needed[held]

    def _varies(self, obj: bpy.types.Object) -> bool:
        """Whether its look may follow Object Info's Random, which follows names and places."""
        if obj.type == "EMPTY":
            return bounds.draws(obj) and any(map(self._varies, obj.instance_collection.all_objects))
        if bounds.may_instance(obj):
            return bool(self._random)
        return not self._random.isdisjoint(
            [obj.data, *bounds.slot_materials(obj), *self._overrides]
        )

    def _in_their_places(
        self, members: list[bpy.types.Object], listed: set[bpy.types.Object]
    ) -> list[bpy.types.Collection]:
        """A hidden list in which empties fill the gaps, so that Random gives the same values."""
        members, varying = members.copy(), set(filter(self._varies, listed))
        while members and members[-1] not in varying:
            members.pop()
        fillers = map(self._filler, count())
        order = [obj if obj in varying else next(fillers) for obj in members]
        return [self._collection(order, _HIDDEN)] if order else []

    def _filler(self, number: int) -> bpy.types.Object:
        if number == len(self._fillers):
            self._fillers.append(self._marked(bpy.data.objects.new(_NAME, None)))
        return self._fillers[number]

    def _switch(self, needed: Mask, members: list[bpy.types.Object]) -> bpy.types.Object:
        """A keyed empty that shows these members on the frames that need them."""
        empty = self._marked(bpy.data.objects.new(_NAME, None))
        empty.instance_type, empty.empty_display_size = "COLLECTION", 0
        empty.instance_collection = self._collection(members, _SHOWN)
        if (key := needed.tobytes()) not in self._actions:
            keys = timeline.keys(needed, self._found.frames.start)
            self._actions[key] = self._marked(visibility_action(*keys))
        data = empty.animation_data_create()
        data.action = self._actions[key]
        data.action_slot = data.action.slots[0]
        return empty

    def _collection(
        self, contents: list[bpy.types.ID], flags: tuple[bool, bool]
    ) -> bpy.types.Collection:
        made = self._marked(bpy.data.collections.new(_NAME))
        if any(flags):
            made.hide_viewport, made.hide_render = flags
        for block in contents:
            (made.objects if block.id_type == "OBJECT" else made.children).link(block)
        return made

    def _marked(self, block: bpy.types.ID) -> bpy.types.ID:
        block[stamps.BAKE_PART] = self._bake
        return block


def _hidden_in(collection: bpy.types.Collection) -> dict[bpy.types.Object, tuple[bool, bool]]:
    """Whether every collection that holds a member hides it, in viewports and in renders."""
    found: dict[bpy.types.Object, tuple[bool, bool]] = {}
    for branch, (viewport, render) in _branches(collection, _SHOWN):
        for obj in branch.objects:
            before = found.get(obj, _HIDDEN)
            found[obj] = before[0] and viewport, before[1] and render
    return found


def _branches(
    collection: bpy.types.Collection, above: tuple[bool, bool]
) -> Iterator[tuple[bpy.types.Collection, tuple[bool, bool]]]:
    flags = above[0] or collection.hide_viewport, above[1] or collection.hide_render
    yield collection, flags
    for child in collection.children:
        yield from _branches(child, flags)


def _depth(obj: bpy.types.Object) -> float:
    if not bounds.may_instance(obj):
        return 0
    if obj.type != "EMPTY":
        return math.inf
    return 1 + max(map(_depth, obj.instance_collection.all_objects), default=0)
