"""The statistics record of a scene."""

from dataclasses import replace

import bpy
import numpy as np

from ..core.octree import Octree
from ..core.stats import Stats
from . import results
from .culling import viewport
from .culling.inventory import Inventory, limits_of
from .instancing import census as instances
from .splats import census, registry, storage
from .tiles import census as tiles


def shown_layer(scene: bpy.types.Scene) -> bpy.types.ViewLayer:
    return bpy.context.view_layer if bpy.context.scene == scene else scene.view_layers[0]


def scene_stats(scene: bpy.types.Scene) -> Stats:
    view_layer = shown_layer(scene)
    depsgraph = viewport.evaluated(view_layer)
    culler = viewport.culler_of(view_layer)
    found = results.of(scene)
    rendered = found.render.stats if found.render else None
    stats = replace(culler.stats if culler else rendered or Stats(), render=rendered)
    stats.verified_db = min(found.verified_db.values()) if found.verified_db else None
    stats.playback_ms = found.playback_ms
    stats.instances_shown, stats.instances_culled = instances.totals(view_layer)
    tiles.add_to(stats, scene)
    splats = [obj for obj in registry.objects() if scene in obj.users_scene]
    for info in filter(None, {obj.data: storage.info(obj) for obj in splats}.values()):
        stats.splats_stored += info.count
        stats.splat_bytes += info.bytes
    view = census.camera_view(depsgraph)
    for obj in (obj for obj in splats if obj.visible_get(view_layer=view_layer)):
        stats.splats_in_view += census.in_view(obj, view)
        stats.splats_drawn += census.drawn(obj, depsgraph)
    return stats


def object_tree(scene: bpy.types.Scene) -> tuple[Octree, list[bpy.types.Object]]:
    inventory = Inventory(viewport.evaluated(shown_layer(scene)), lit=False)
    rows = np.flatnonzero(inventory.known)
    return Octree(inventory.boxes[rows], limits=limits_of(scene)), inventory.pick(rows)
