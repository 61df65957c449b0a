"""The reason for each object, given the views. The viewport, renders and the bake all ask this."""

import bpy
import numpy as np

from ....core.arrays import Ints, Mask
from ....core.octree import Hits
from ....core.reasons import Reason, is_culled
from ....core.tracing.needs import limited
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
        limits = limited(inventory.boxes, views, settings.max_distance, settings.min_pixels)
        reasons = np.where(np.isin(reasons, _LIMITED) & is_culled(limits), limits, reasons)
        keep(reasons, glows, Reason.EMISSIVE)
    keep(reasons, table["keyed_visibility"], Reason.OWN_VISIBILITY)
    keep(reasons, table["never_cull"] | inventory.in_opted_out_collection, Reason.OPTED_OUT)
    return reasons, hits


def keep(reasons: Ints, rows: Mask, reason: Reason) -> None:
    """Spare those of `rows` that would be culled."""
    reasons[rows & is_culled(reasons)] = reason
