"""The cheap version of a view layer, frame by frame."""

from collections.abc import Iterator
from dataclasses import replace

import bpy
import numpy as np

from ...core import boxes as box
from ...core.arrays import Floats, Ints, Mask
from ...core.tracing import models
from ...core.tracing.caster import Ray
from ...core.tracing.models import Model, Trait
from ...core.tracing.stage import Stage, boxes_of
from ..base import bulk
from . import links, render_views
from .inventory import Inventory
from .proxies import Proxies
from .sky import sky_of


class Staging:
    """Builds stages whose units are owned by the inventory's rows, or -1 in a background set."""

    def __init__(self, inventory: Inventory, rendered: Mask, proxies: Proxies) -> None:
        self._inventory, self._proxies = inventory, proxies
        table = inventory.table
        shown, varying = (
            table["draws"] | table["is_light"],
            inventory.mask_of(list(proxies.varying)),
        )
        self._still_rows = np.flatnonzero(rendered & shown & ~varying)
        self._varying_rows = np.flatnonzero(rendered & shown & varying)
        self._blurred = rendered & table["draws"] & inventory.mask_of(list(proxies.blurred))
        others = inventory.pick(rendered & ~shown)
        self._probes = [o for o in others if o.type == "LIGHT_PROBE" and o.data.type == "SPHERE"]
        self._still: tuple[Model, Floats, Floats] | None = None

    def at(self, depsgraph: bpy.types.Depsgraph) -> Stage:
        proxies, scene = self._proxies, depsgraph.scene_eval
        proxies.follow(depsgraph)
        if not self._still:
            still = self._model(self._still_rows, depsgraph.view_layer)
            self._still = still, *boxes_of(still)
        model, copy_boxes, boxes = self._still
        rest = [self._model(self._varying_rows, depsgraph.view_layer), self._background(scene)]
        if len((varying := models.joined(rest)).units):
            more_copies, more = boxes_of(varying)
            self._sweep(varying, more, scene)
            model = models.joined([model, varying])
            copy_boxes, boxes = np.hstack([copy_boxes, more_copies]), np.vstack([boxes, more])
        finishes = proxies.finishes.table(depsgraph.view_layer.material_override)
        stage = Stage(model, copy_boxes, boxes, finishes, sky_of(depsgraph, proxies.eevee))
        stage.white, stage.all_linked = 2**-scene.view_settings.exposure, proxies.links_light
        if proxies.eevee and self._probes:
            probes = (each.evaluated_get(depsgraph) for each in self._probes)
            stage.probes = np.array([each.matrix_world.translation for each in probes])
        return stage

    def _model(self, rows: Ints, view_layer: bpy.types.ViewLayer) -> Model:
        indirect = any(each.indirect_only for each in _branches(view_layer.layer_collection))
        owners, placements = [], []
        for row, obj in zip(rows.tolist(), self._inventory.pick(rows), strict=True):
            if not (placement := self._proxies.placement(obj)):
                continue
            if indirect and obj.indirect_only_get(view_layer=view_layer):
                placement = placement._replace(steady=False)
                if not (
                    self._proxies.eevee or obj.is_holdout or obj.holdout_get(view_layer=view_layer)
                ):
                    placement = placement._replace(rays=placement.rays & ~Ray.CAMERA)
            owners.append(row)
            placements.append(placement)
        model = models.assembled(placements)
        owned = np.array(owners, np.int32)[model.units.owners]
        return replace(model, units=replace(model.units, owners=owned))

    def _background(self, scene: bpy.types.Scene) -> Model:
        """What background sets add, which is never hidden and, to be safe, covers nothing."""
        objects: list[bpy.types.Object] = []
        for behind in links.backgrounds(scene.original):
            objects += [obj for obj in behind.objects if not obj.hide_render or obj.animation_data]
        found = filter(None, map(self._proxies.placement, objects))
        model = models.assembled([each._replace(steady=False) for each in found])
        traits = model.units.traits | np.uint8(Trait.FUSED)
        owners = np.full(len(traits), -1, np.int32)
        return replace(model, units=replace(model.units, owners=owners, traits=traits))

    def _sweep(self, model: Model, boxes: Floats, scene: bpy.types.Scene) -> None:
        """Stretch the boxes of what moves over the whole shutter, or mark it if that is unknown."""
        proxies, units = self._proxies, model.units
        blurred = zip(
            np.flatnonzero(self._blurred), self._inventory.pick(self._blurred), strict=True
        )
        moving = {row: proxies.poses.of(o) for row, o in blurred if not proxies.predictor.matrix(o)}
        keyed = {row: pose for row, pose in moving.items() if pose}
        unknown = list(moving.keys() - keyed.keys())
        units.traits[np.isin(units.owners, unknown)] |= np.uint8(Trait.DEFORMS)
        if not keyed:
            return
        moments = [scene.frame_float, *render_views.moments(scene, scene.frame_float)]
        poses = [bulk.array_of([pose(moment) for pose in keyed.values()]) for moment in moments]
        rows = np.flatnonzero(np.isin(units.owners, list(keyed)))
        which, (present, *others) = (
            np.searchsorted(list(keyed), units.owners[rows]),
            np.array(poses, float),
        )
        flat = ~(np.abs(np.linalg.det(present)) > 1e-12)
        present[flat] = np.eye(4)
        units.traits[rows[flat[which]]] |= np.uint8(Trait.DEFORMS)
        moves = (others @ np.linalg.inv(present))[:, which]
        corners = (
            box.corners(boxes[rows]) @ moves[..., :3, :3].swapaxes(2, 3) + moves[..., None, :3, 3]
        )
        step = np.linalg.norm(np.diff(corners, axis=0), axis=3).max(axis=(0, 2))
        swept = np.hstack([corners.min(axis=(0, 2)), corners.max(axis=(0, 2))])
        boxes[rows] = box.grown(box.merged(swept, boxes[rows]), step / 2)


def _branches(branch: bpy.types.LayerCollection) -> Iterator[bpy.types.LayerCollection]:
    yield branch
    for child in branch.children:
        yield from _branches(child)
