"""How many instances a culling modifier lets through, and where they are."""

import re

import bpy
import numpy as np

from ....core import wireframe
from ....core.arrays import Floats
from ....core.octree import Octree, Overlap
from ....core.wireframe import Lines
from ...base import bulk
from ...scene.inventory import limits_of
from .cull_nodes import CULLER


def culled_objects(view_layer: bpy.types.ViewLayer) -> list[bpy.types.Object]:
    return [obj for obj in CULLER.recent_users() if obj.visible_get(view_layer=view_layer)]


def totals(view_layer: bpy.types.ViewLayer) -> tuple[int, int]:
    """Count a view layer's instances, as (shown, culled)."""
    each = [counts(obj) for obj in culled_objects(view_layer)]
    return sum(shown for shown, _ in each), sum(total - shown for shown, total in each)


def counts(obj: bpy.types.Object) -> tuple[int, int]:
    """Count an object's instances as (shown, total), from the modifier's last viewport report."""
    for warning in modifier.node_warnings if (modifier := CULLER.on(obj)) else ():
        if found := re.fullmatch(r"(\d+) shown of (\d+)", warning.message):
            return int(found[1]), int(found[2])
    return 0, 0


def shown_places(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Floats:
    """The (n, 3) positions of the instances that are shown, in the object's space."""
    geometry = obj.evaluated_get(depsgraph).evaluated_geometry()
    instances = geometry.instances_pointcloud()
    if not instances or not instances.points:
        return np.zeros((0, 3))
    return bulk.matrices(instances.attributes["instance_transform"].data, "value")[:, :3, 3]


def octree_lines(obj: bpy.types.Object, context: bpy.types.Context) -> Lines:
    """An octree over the instances that are shown."""
    settings, places = context.scene.octant, shown_places(obj, context.view_layer.depsgraph)
    places = places[np.isfinite(places).all(axis=1)]
    tree = Octree(np.hstack([places, places]), limits=limits_of(context.scene))
    inside = (
        np.full(len(tree.nodes), Overlap.INSIDE) if settings.overlay_colour == "STATE" else None
    )
    depths = range(settings.overlay_min_depth, settings.overlay_max_depth + 1)
    return wireframe.draw_nodes(tree, inside, depths).placed(np.array(obj.matrix_world))
