"""Writing a bake into scatters and collection instances, and taking it out again.

Each such owner carries the bake's id, and so does every data-block that was made for one.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import bpy
import numpy as np

from ....core.arrays import Mask
from ...base import animation, stamps
from ...base.nodes import modifier_groups
from ...geometry import baked_cells
from ...scene import bounds
from .bake_members import StandIns
from .bake_record import Unbaked
from .bake_survey import Survey

_OWNER = "octant_baked_instances_v3"


@dataclass(frozen=True)
class Owner:
    obj: bpy.types.Object
    bake: str

    @property
    def is_from_library(self) -> bool:
        return bool(self.obj.library or self.obj.override_library)


def owners_among(objects: Iterable[bpy.types.Object]) -> list[Owner]:
    return [Owner(obj, obj[_OWNER]) for obj in objects if _OWNER in obj]


def write_cells(
    found: Survey, obstacles: dict[bpy.types.Object, Unbaked], bake: str
) -> dict[bpy.types.Object, Unbaked]:
    """Returns the scatters that are left to the rules. An empty list, too, overrules those."""
    left = dict.fromkeys(found.unlike_render, Unbaked.UNLIKE_RENDER)
    for scatter, (cells, spans) in found.cells.items():
        if scatter in obstacles:
            left[scatter] = obstacles[scatter]
        else:
            holder = baked_cells.store(scatter, cells, spans)
            holder[stamps.BAKE_PART] = holder.data[stamps.BAKE_PART] = scatter[_OWNER] = bake
    return left


def write_members(
    stand_ins: StandIns,
    found: Survey,
    shown: Mask,
    obstacles: dict[bpy.types.Object, Unbaked],
    bake: str,
) -> dict[bpy.types.Object, Unbaked]:
    """Returns the empties that keep unneeded members. `shown` is as their own keys leave them."""
    left: dict[bpy.types.Object, Unbaked] = {}
    placing = defaultdict(list)
    for column, obj in enumerate(found.objects[: found.own]):
        if obj.type == "EMPTY" and bounds.draws(obj) and found.rendered[column]:
            cause = obstacles.get(obj, Unbaked.MEMBERS if found.unread[column] else None)
            placing[obj.instance_collection, cause].append(column)
    for (original, cause), columns in placing.items():
        empties = [found.objects[column] for column in columns if shown[:, column].any()]
        frames = np.any(shown[:, columns], axis=1)
        if not (empties and stand_ins.can_spare(original, frames)):
            continue
        stand_in, complete = (None, False) if cause else stand_ins.make(original, frames)
        for empty in empties if stand_in else ():
            empty.instance_collection, empty[_OWNER] = stand_in, bake
        if not complete:
            left |= dict.fromkeys(empties, cause or Unbaked.MEMBERS)
    return left


def lift(owners: list[Owner]) -> None:
    """Show the instances as if they had not been baked, until `reapply`."""
    for obj in (each.obj for each in owners):
        baked_cells.lift(obj, True)
        if (original := stamps.instanced_by(obj)) != obj.instance_collection:
            obj.instance_collection = original


def reapply(owners: list[Owner]) -> None:
    stand_ins = {(c[stamps.BAKE_PART], stamps.original_of(c)): c for c in _stand_ins()}
    for each in owners:
        baked_cells.lift(each.obj, False)
        if stand_in := stand_ins.get((each.bake, each.obj.instance_collection)):
            each.obj.instance_collection = stand_in


def hide_from_exporters(bake: str, hidden: bool = True) -> None:
    """Keep FBX from making takes of the stand-ins' actions, as `bake_keys` does for its own."""
    for action in (each for each in bpy.data.actions if each.get(stamps.BAKE_PART) == bake):
        for curve in animation.all_curves(action):
            curve.array_index = hidden


def clear(owners: list[Owner]) -> None:
    """Show the instances, and leave no trace of the bake in their owners."""
    lift(owners)
    for each in owners:
        baked_cells.detach(each.obj)
        del each.obj[_OWNER]
    remove_unowned()


def remove_unowned() -> None:
    """Remove what was made for a bake that no object carries any more."""
    data = bpy.data
    if not (baked_cells.FRAME_PICKER.is_in_file() or _stand_ins()):
        return
    in_use = {each.bake for each in owners_among(data.objects) if not each.is_from_library}
    unused = [
        block
        for kind in (data.objects, data.meshes, data.collections, data.texts, data.actions)
        for block in kind
        if stamps.BAKE_PART in block and not block.library and block[stamps.BAKE_PART] not in in_use
    ]
    for stand_in in set(_stand_ins()).intersection(unused):
        if stand_in.users > stand_in.use_fake_user and (original := stamps.original_of(stand_in)):
            stand_in.user_remap(original)  # the user has pointed something else at it
    if unused:
        data.batch_remove(unused)
        modifier_groups.remove_unused([baked_cells.FRAME_PICKER])


def _stand_ins() -> list[bpy.types.Collection]:
    return [each for each in bpy.data.collections if stamps.STAND_IN in each]
