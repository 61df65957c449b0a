"""The statistics record of a scene, and an octree of it for scripts."""

import bpy
import numpy as np

from ...core.octree import Octree
from ...core.stats import Stats
from ..base import feature
from ..scene import view_layers
from ..scene.inventory import Inventory, limits_of


def scene_stats(scene: bpy.types.Scene) -> Stats:
    stats, view_layer = Stats(), view_layers.active_in(scene)
    view_layer.update()
    feature.each(lambda each: each.add_stats(stats, view_layer))
    return stats


def object_tree(scene: bpy.types.Scene) -> tuple[Octree, list[bpy.types.Object]]:
    inventory = Inventory(view_layers.evaluated(view_layers.active_in(scene)), lit=False)
    rows = np.flatnonzero(inventory.known)
    return Octree(inventory.boxes[rows], limits=limits_of(scene)), inventory.pick(rows)
