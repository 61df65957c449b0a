"""The objects out of view that a lit picture still needs."""

import math

import bpy
import numpy as np

from ....core import boxes as box
from ....core import indirect
from ....core.arrays import Floats, Ints, Mask
from ....core.indirect import Lamp, Sun
from ....core.reasons import Reason
from ....core.shapes import Convex
from ....core.view import View
from ...scene import bounds
from ...scene.inventory import Inventory
from ...scene.lights import is_boundless, lamp_radius, sun_spread
from ...scene.prediction import Predictor

_SMALLEST_MIRROR = 0.02  # of the frame's width; a smaller one changes too few pixels to matter
_MOST_MIRRORS = 32


def keep_indirect(
    reasons: Ints,
    user_hidden: Mask,
    inventory: Inventory,
    views: list[View],
    depsgraph: bpy.types.Depsgraph,
) -> None:
    """Give a reason to those of the OUTSIDE objects that light, shade or mirror the view."""
    settings, boxes = depsgraph.scene.octant, inventory.boxes
    seen = reasons == Reason.IN_VIEW

    def keep(rows: Ints | Mask, reason: Reason) -> None:
        reasons[rows] = np.where(reasons[rows] == Reason.OUTSIDE, reason, reasons[rows])

    frustums = [view.frustum() for view in views]
    receivers = frustums
    # A shadow ends beyond the last thing that could show it.
    if (
        seen.any()
        and not is_boundless(inventory, depsgraph.scene)
        and Reason.UNKNOWN_BOUNDS not in reasons
    ):
        around_seen = Convex.of_box(box.union(boxes[seen]))
        receivers = [frustum & around_seen for frustum in frustums]

    if settings.keep_distance > 0:
        mirrors = np.flatnonzero(seen & inventory.table["reflects"])
        for view in views:
            for rows, region in _reflections(mirrors, inventory, view, depsgraph):
                keep(rows, Reason.REFLECTED)
                receivers = [*receivers, region] if region else receivers
    if settings.keep_shadows:
        lights = _lights(inventory, ~user_hidden, depsgraph)
        for region in receivers:
            outside = np.flatnonzero(reasons == Reason.OUTSIDE)
            keep(outside[indirect.shades(boxes[outside], lights, region)], Reason.SHADOW)
    if settings.keep_distance > 0:
        for frustum in frustums:
            keep(inventory.tree.query(frustum.grown(settings.keep_distance)).ids, Reason.NEARBY)


def _reflections(
    mirrors: Ints, inventory: Inventory, view: View, depsgraph: bpy.types.Depsgraph
) -> list[tuple[Ints, Convex | None]]:
    """For each mirror that matters, the rows that it shows, and its region if it is flat."""
    boxes = inventory.boxes
    pixels = 2 * box.radii(boxes[mirrors])
    pixels *= view.pixels_per_unit(box.distances(boxes[mirrors], view.eye))
    pixels = np.minimum(pixels, max(view.size))
    large = pixels >= _SMALLEST_MIRROR * view.size[0]
    if large.sum() > _MOST_MIRRORS:
        return [(np.flatnonzero(inventory.known), None)]
    found: list[tuple[Ints, Convex | None]] = []
    for row, width in zip(mirrors[large], pixels[large], strict=True):
        region = None
        obj = inventory.objects[row].evaluated_get(depsgraph)
        if obj.is_evaluated and not inventory.table["instances"][row]:
            local = np.array(bounds.own_box(obj))
            region = indirect.mirrored_region(view, local, np.array(obj.matrix_world, float))
        if region:
            found.append((inventory.tree.query(region).ids, region))
        else:
            shown = indirect.seen_in_curved_mirror(boxes, boxes[row], width)
            found.append((np.flatnonzero(shown), None))
    return found


def _lights(
    inventory: Inventory, enabled: Mask, depsgraph: bpy.types.Depsgraph
) -> list[Sun | Lamp]:
    table = inventory.table
    glowing = (table["emits"] | table["holds_lights"]) & enabled
    lights: list[Sun | Lamp] = []
    lamps: list[Floats] = list(inventory.boxes[glowing & inventory.known])
    for original in inventory.pick(table["is_light"] & enabled):
        obj = original.evaluated_get(depsgraph)
        pose = obj.matrix_world if obj.is_evaluated else Predictor().matrix(original)
        if pose is None:  # disabled in the viewport, and moving: it could shine from anywhere
            return [Sun(np.zeros(3), 1)]
        light, matrix = obj.data, np.array(pose, float)
        if light.type == "SUN":
            direction = -matrix[:3, 2] / max(float(np.linalg.norm(matrix[:3, 2])), 1e-30)
            lights.append(Sun(direction, sun_spread(light)))
            continue
        radius = lamp_radius(light, matrix)
        lamps.append(box.grown(np.tile(matrix[:3, 3], 2), radius / math.sqrt(3)))
    return lights + indirect.lamps_around(np.reshape(lamps, (-1, 6)))
