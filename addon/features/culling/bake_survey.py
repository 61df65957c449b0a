"""Stepping through a frame range to find what a bake may hide."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ....core import timeline
from ....core.arrays import Floats, Ints, Mask
from ....core.progress import Job, part
from ....core.reasons import Reason, is_culled, is_kept
from ...base import stamps
from ...base.feature import Follower
from ...geometry import hidden_cells
from ...scene import links, method
from .measured import Needs
from .render_layer import RenderScene

LONGEST_GAP = 6  # frames

Cell = tuple[float, ...]  # x, y, z and size


@dataclass
class Survey:
    frames: range
    objects: list[bpy.types.Object]  # the scene's own, and then the other members of instances
    own: int  # how many are the scene's
    visible: Mask  # (frames, objects)
    rendered: Mask  # some frame would have them, were nothing culled
    keyed: Mask  # only their own keys kept them
    unread: Mask  # on some frame, what they draw was not known
    cells: dict[bpy.types.Object, tuple[Floats, Floats]]  # with the frames that hide each
    unlike_render: list[bpy.types.Object]  # the scatters whose rendered instances were not seen


def subjects(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    own = list(scene.objects)
    return own + list(links.with_members(own) - set(own) if method.is_measured(scene) else ())


def survey(
    scene: bpy.types.Scene, frames: range, refreezing: bool, followers: Sequence[Follower]
) -> Job[Survey]:
    """A thing is hidden only where no view layer needs it. Any earlier bake must be lifted."""
    objects, own = subjects(scene), len(scene.objects)
    uids = np.array([obj.session_uid for obj in objects], np.int32)
    by_uid = np.argsort(uids)
    layers = [layer for layer in scene.view_layers if layer.use] or list(scene.view_layers)
    visible = np.empty((len(frames), len(uids)), bool)
    rendered, keyed, unread, nested = np.zeros((4, len(uids)), bool)
    nested[own:] = [obj.type == "EMPTY" for obj in objects[own:]]  # their members speak for them
    read = RenderScene(scene, rendering=False)
    if refreezing:
        read.restreamed = [obj.session_uid for obj in objects[:own] if stamps.is_tileset(obj)]
    unlike = [obj for obj in read.scatters if obj.session_uid in read.unlike_render]
    spans = {obj: timeline.Spans[Cell]() for obj in read.scatters if obj not in unlike}
    with hidden_cells.showing_all(read.scatters):
        for step, frame in enumerate(frames):
            scene.frame_set(frame)
            culled, needed = nested.copy(), np.zeros(len(uids), bool)
            by_layer = [read.needs(layer.depsgraph) for layer in layers]
            for layer, needs in zip(layers, by_layer, strict=True):
                for follow in followers:
                    yield from part(
                        follow(needs.sizes, layer.depsgraph),
                        step / len(frames),
                        (step + 1) / len(frames),
                    )
                columns, reasons = _in_columns(needs, uids, by_uid)
                culled[columns] |= is_culled(reasons)
                needed[columns] |= is_kept(reasons)
                keyed[columns] |= reasons == Reason.OWN_VISIBILITY
                unread[columns] |= reasons == Reason.UNKNOWN_BOUNDS
            visible[step] = needed | ~culled
            rendered |= needed | culled
            for obj, hidden in spans.items():
                hidden.add(_unneeded_cells(obj, by_layer))
            yield (step + 1) / len(frames)

    # A change must not fall inside an open shutter.
    shutter = math.ceil(scene.render.motion_blur_shutter) if scene.render.use_motion_blur else 0
    visible = timeline.extended(timeline.without_short_gaps(visible, LONGEST_GAP), shutter)
    cells = {}
    for obj, hidden in spans.items():
        rows = [(*cell, *span) for cell, *span in hidden.steady(LONGEST_GAP, shutter)]
        table = np.array(rows, float).reshape(-1, 6)
        cells[obj] = table[:, :4], table[:, 4:] + frames.start
    return Survey(frames, objects, own, visible, rendered, keyed, unread, cells, unlike)


def _in_columns(needs: Needs, uids: Ints, by_uid: Ints) -> tuple[Ints, Ints]:
    rows = np.flatnonzero(np.isin(needs.uids, uids))
    return by_uid[np.searchsorted(uids, needs.uids[rows], sorter=by_uid)], needs.reasons[rows]


def _unneeded_cells(scatter: bpy.types.Object, by_layer: list[Needs]) -> set[Cell]:
    each: list[set[Cell]] = []
    for needs in by_layer:
        if cells := needs.cells.get(scatter):
            each.append({(*place, cells.size) for place in cells.coordinates.tolist()})
        elif (needs.reasons[needs.uids == scatter.session_uid] != Reason.USER_HIDDEN).any():
            return set()
    return set.intersection(*each) if each else set()
