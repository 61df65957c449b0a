"""The statistics record of a scene, and an octree of it for scripts."""

import bpy
import numpy as np

from ...core.octree import Octree
from ...core.stats import Stats
from ..base import feature
from ..features.culling import explaining, results
from ..scene import view_layers
from ..scene.inventory import Inventory, limits_of


def scene_stats(scene: bpy.types.Scene) -> Stats:
    stats, view_layer = Stats(), view_layers.active_in(scene)
    view_layer.update()
    feature.each(lambda each: each.add_stats(stats, view_layer))
    return stats


def foresee_render(scene: bpy.types.Scene) -> None:
    """Fill in `Stats.render` as a culled render of this frame would, without rendering."""
    # A render leaves the figures of its last view layer.
    layer = [view_layers.active_in(scene), *(each for each in scene.view_layers if each.use)][-1]
    with feature.suspended():
        needs = explaining.foresee(layer)
    stats = Stats.of_objects(needs.reasons, needs.triangles)
    results.of(scene).render = results.RenderPass(stats, needs.uids, needs.reasons)


def object_tree(scene: bpy.types.Scene) -> tuple[Octree, list[bpy.types.Object]]:
    inventory = Inventory(view_layers.evaluated(view_layers.active_in(scene)), lit=False)
    rows = np.flatnonzero(inventory.known)
    return Octree(inventory.boxes[rows], limits=limits_of(scene)), inventory.pick(rows)
