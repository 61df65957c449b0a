"""The reason for each object, given the views. The viewport, renders and the bake all ask this."""

import bpy
import numpy as np

from ....core import boxes as box
from ....core.arrays import Ints, Mask
from ....core.octree import Hits
from ....core.reasons import Reason, is_culled
from ....core.view import View
from ...scene.inventory import Inventory
from .lighting import keep_indirect

_LIMITED = (Reason.IN_VIEW, Reason.NEARBY, Reason.SHADOW, Reason.REFLECTED)


def decide(
    inventory: Inventory, views: list[View], user_hidden: Mask, depsgraph: bpy.types.Depsgraph
) -> tuple[Ints, list[Hits]]:
    """Each row's reason, and the octree's hits. With no view, everything is in view."""
    settings, table = depsgraph.scene.octant, inventory.table
    framed = [view.with_margin(settings.margin) for view in views]
    hits = [inventory.tree.query(view.frustum()) for view in framed]
    reasons = np.full(len(inventory), Reason.OUTSIDE if views else Reason.IN_VIEW, np.int8)
    for hit in hits:
        reasons[hit.ids] = Reason.IN_VIEW
    reasons[~inventory.known] = Reason.UNKNOWN_BOUNDS
    reasons[user_hidden] = Reason.USER_HIDDEN
    reasons[~table["draws"]] = Reason.NONE

    glows = table["holds_lights"] | table["emits"]
    keep(reasons, glows, Reason.EMISSIVE)
    if inventory.lit and views:
        keep_indirect(reasons, user_hidden, inventory, framed, depsgraph)
    if views and (settings.max_distance > 0 or settings.min_pixels > 0):
        _apply_limits(reasons, inventory, views, settings)
        keep(reasons, glows, Reason.EMISSIVE)
    keep(reasons, table["keyed_visibility"], Reason.OWN_VISIBILITY)
    keep(reasons, table["never_cull"] | inventory.in_opted_out_collection, Reason.OPTED_OUT)
    return reasons, hits


def keep(reasons: Ints, rows: Mask, reason: Reason) -> None:
    """Spare those of `rows` that would be culled."""
    reasons[rows & is_culled(reasons)] = reason


def _apply_limits(
    reasons: Ints, inventory: Inventory, views: list[View], settings: bpy.types.PropertyGroup
) -> None:
    rows = np.flatnonzero(np.isin(reasons, _LIMITED))
    boxes = inventory.boxes[rows]
    distances = [box.distances(boxes, view.eye) for view in views]
    scales = [view.pixels_per_unit(d) for view, d in zip(views, distances, strict=True)]
    pixels = 2 * box.radii(boxes) * np.max(scales, axis=0)
    reasons[rows[pixels < settings.min_pixels]] = Reason.TOO_SMALL
    if settings.max_distance > 0:
        reasons[rows[np.min(distances, axis=0) > settings.max_distance]] = Reason.TOO_FAR
