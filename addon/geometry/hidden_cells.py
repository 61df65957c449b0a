"""Telling a scatter's culling modifier which cells a measured render leaves out.

The modifier itself is the instancing feature's. Here are the inputs that culling needs of it.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from ...core.tracing.cells import Cells
from ..base import stamps
from ..base.nodes.inputs import HIDDEN, Input
from ..base.nodes.modifier_groups import StampedGroup
from ..base.session import Hold
from . import cell_nodes

CULLERS = StampedGroup(stamps.CULLING_GROUP)
SCENE_ID = "octant_scene_id"
_STAMP = "octant_hidden_cells_v3"  # on a list's object, with a digest of its cells

RENDER = Input(
    "Render", "Bool", "Leave out of renders what each frame does not need", {"default_value": True}
)
NEVER_CULL = Input("Never Cull", "Bool", "Octant copies this from the scene", HIDDEN)
# Nodes cannot tell that another scene or file has placed their object elsewhere, so they cull only
# in the scene that their rules came from.
HOME = Input("Home Scene", "Float", "Octant copies this from the scene", HIDDEN)
MEASURED = Input("Measured Cells", "Object", "Set by Octant during a render", HIDDEN)
MEASURING = Input("Measuring", "Bool", "Set by Octant while it reads the instances", HIDDEN)
BAKED = Input("Baked Cells", "Object", "Set by Octant's bake", HIDDEN)
BAKE_LIFTED = Input("Bake Lifted", "Bool", "Set by Octant while its bake must not act", HIDDEN)

AS_ON_A_FARM = Hold()  # baked cells are not measured again, unless objects are
_SHOWING_ALL = Hold()


def scatters(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The objects whose culling modifier may cull in this scene's renders, and comes last."""
    found = [obj for obj in CULLERS.users_in(scene) if obeys(obj, scene)]
    if AS_ON_A_FARM and not scene.octant.cull_render:
        return [obj for obj in found if not BAKED.get(CULLERS.on(obj))]
    return found


def obeys(obj: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    modifier = CULLERS.on(obj)
    acting = [each for each in obj.modifiers if each.show_render or each.show_viewport]
    return bool(
        modifier
        and modifier.show_render
        and modifier == acting[-1]
        and RENDER.get(modifier)
        and not NEVER_CULL.get(modifier)
        and HOME.get(modifier) == scene.get(SCENE_ID, 0)
    )


def hide(obj: bpy.types.Object, cells: Cells | None) -> None:
    """Have renders leave out the instances in these cells, whatever the rules or a bake say.

    The limits on distance and size still apply. It lasts until `release`.
    """
    modifier = CULLERS.on(obj)
    if not (holder := MEASURED.get(modifier)):
        holder = cell_nodes.new_list(".Octant Hidden Cells")
        holder[_STAMP] = ""
        MEASURED.set(modifier, holder)
    coordinates = np.reshape(cells.coordinates if cells else [], (-1, 3)).astype(np.int32)
    sizes = np.full(len(coordinates), cells.size if cells else 0, np.float32)
    if holder[_STAMP] != (digest := str(hash((coordinates.tobytes(), sizes.tobytes())))):
        holder[_STAMP] = digest
        cell_nodes.write(holder.data, coordinates, sizes)


def release() -> None:
    """Undo every `hide` in the file, and what a crash left of `showing_all`. A bake stays."""
    for modifier in map(CULLERS.on, CULLERS.users()):
        MEASURED.update(modifier, None)
        if not _SHOWING_ALL:
            MEASURING.update(modifier, False)
    if CULLERS.is_in_file():
        cell_nodes.remove_lists([obj for obj in bpy.data.objects if _STAMP in obj])


@contextmanager
def showing_all(objects: Iterable[bpy.types.Object]) -> Iterator[None]:
    """Give the viewport's depsgraph the instances that a render has after `hide(obj, None)`."""
    uids = {obj.session_uid for obj in objects if not MEASURING.get(CULLERS.on(obj))}

    def write(measuring: bool) -> None:
        for obj in CULLERS.users() if uids else ():
            if obj.session_uid in uids:
                MEASURING.update(CULLERS.on(obj), measuring)

    try:
        with _SHOWING_ALL:
            write(True)
            yield
    finally:
        write(False)
