"""Revealing and selecting the objects that have one reason."""

import bpy
import numpy as np

from ....core.reasons import Reason
from ...scene import view_layers
from . import cullers, results


def select_by_reason(context: bpy.types.Context, reason: Reason, in_render: bool) -> int:
    """Reveal and select them, and return their number. What the user hid stays hidden."""
    view_layer = context.view_layer
    view_layers.evaluated(view_layer)
    culler, rendered = cullers.of(view_layer), results.of(context.scene).render
    uids = np.zeros(0, np.int32)
    if in_render and rendered:
        uids = rendered.uids[rendered.reasons == reason]
    elif culler and not in_render:
        uids = culler.inventory.table["uid"][culler.reasons == reason]
    if culler:
        hidden = culler.hidden
        hidden.apply(hidden.hidden & ~culler.inventory.mask_of(uids), hidden.disabled)
    wanted = set(uids.tolist())
    for obj in list(view_layer.objects):
        obj.select_set(obj.session_uid in wanted)
    return len(view_layer.objects.selected)
