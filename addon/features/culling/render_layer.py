"""What each rendered frame needs, by view layer. Renders and the bake both step through this."""

import bpy
import numpy as np

from ....core.arrays import Mask
from ....core.reasons import Reason
from ...base import bulk, visibility
from ...geometry import hidden_cells
from ...scene import cameras, links, method
from ...scene.influence import Influence
from ...scene.inventory import Inventory
from ...scene.proxies import Proxies
from ...scene.render_views import cameras_with, exposure
from .decision import decide, keep
from .measured import MeasuredLayer, Needs


class RenderScene:
    """What the view layers of one render or bake share.

    Without `rendering`, it reads the viewport's depsgraphs, and the caller must have the `scatters`
    show all their instances there. With `objects_stay`, only instances are culled.
    """

    def __init__(self, scene: bpy.types.Scene, rendering: bool, objects_stay: bool = False) -> None:
        influence, settings, measured = Influence(), scene.octant, method.is_measured(scene)
        self.objects_stay, self.linked = objects_stay, links.from_libraries()
        self.layers: dict[str, RenderLayer] = {}  # by name
        self.scatters = hidden_cells.scatters(scene) if measured else []
        self.changing = set(influence.changing(set(self.scatters)))
        self.unlike_render = [] if rendering else influence.different_in_renders()
        self.kept = {
            Reason.SIMULATED: np.array(influence.simulated(), np.int32),
            Reason.NEEDED: links.used_by_others(but_instanced=measured),
        }
        self.restreamed: list[int] = []  # frozen tilesets whose tiles are about to be replaced
        self.proxies: Proxies | None = None
        if measured:
            varying = self.changing.union(influence.with_keyed_visibility())
            if settings.max_distance or settings.min_pixels:  # which a scatter applies itself
                varying |= {obj.session_uid for obj in self.scatters}
            blurred = self.changing if scene.render.use_motion_blur else set()
            self.proxies = Proxies(scene, self.scatters, varying, blurred, set(self.unlike_render))

    def is_current(self, scene: bpy.types.Scene) -> bool:
        return all(each.is_current(scene.view_layers[name]) for name, each in self.layers.items())

    def needs(self, depsgraph: bpy.types.Depsgraph) -> Needs:
        if (name := depsgraph.view_layer.name) not in self.layers:
            self.layers[name] = RenderLayer(self, depsgraph)
        return self.layers[name].needs(depsgraph)

    def to_evaluate(self) -> set[bpy.types.Object]:
        """The objects that must not be hidden when a frame starts, as only it can place them."""
        if self.proxies:
            return self.proxies.evaluated_every_frame
        return {o for each in self.layers.values() for o in each.inventory.pick(each.unpredictable)}


class RenderLayer:
    def __init__(self, shared: RenderScene, depsgraph: bpy.types.Depsgraph) -> None:
        self._changing, self._kept, proxies = shared.changing, shared.kept, shared.proxies
        self._objects_stay = shared.objects_stay
        self.inventory = inventory = Inventory(
            depsgraph, True, True, proxies.predictor if proxies else None
        )
        inventory.table["streams"] |= inventory.mask_of(shared.restreamed)
        predictable = inventory.table["predictable"]
        # Only evaluating these tells where they are at a frame.
        self.unpredictable = inventory.mask_of(list(self._changing)) & ~predictable
        self._unrendered = self._hidden_by_user(depsgraph.view_layer)
        self._measured = proxies and MeasuredLayer(inventory, self._unrendered, proxies)
        if not proxies:
            inventory.distrust(inventory.mask_of(shared.unlike_render) & ~predictable)

    def is_current(self, view_layer: bpy.types.ViewLayer) -> bool:
        """False once a script has added, removed or moved what was taken to be still."""
        inventory = self.inventory
        if not inventory.has_members_of(view_layer):
            return False
        return bool(self.unpredictable[inventory.edited_poses(view_layer)].all())

    def needs(self, depsgraph: bpy.types.Depsgraph) -> Needs:
        inventory, table, scene = self.inventory, self.inventory.table, depsgraph.scene_eval
        # After `frame_set`, the evaluated scene still has the camera from before a marker's cut.
        active = cameras.camera_at(depsgraph.scene, scene.frame_current)
        exposures = [
            exposure(camera, depsgraph, camera.session_uid in self._changing)
            for camera in cameras_with(active, scene)
        ]
        if self._measured and exposures:
            return self._measured.measure(depsgraph, exposures, self._kept, self._objects_stay)
        stale = self.unpredictable | table["unevaluated"] | table["keyed_visibility"]
        inventory.remeasure(np.flatnonzero(stale & ~self._unrendered), depsgraph)
        views = [view for each in exposures for view in each.frames()]
        reasons, _ = decide(inventory, views, self._unrendered, depsgraph)
        for reason in (Reason.NEEDED, Reason.SIMULATED):
            keep(reasons, inventory.mask_of(self._kept[reason]), reason)
        if scene.render.use_motion_blur:
            keep(reasons, self.unpredictable, Reason.MOTION_BLUR)
        return Needs(inventory.objects, table["uid"].copy(), reasons, table["triangles"])

    def _hidden_by_user(self, view_layer: bpy.types.ViewLayer) -> Mask:
        inventory, objects = self.inventory, view_layer.objects
        disabled = inventory.mask_of(bulk.uids(objects)[bulk.flags(objects, "hide_render")])
        record = visibility.FLAG_RECORDS["hide_render"]
        disabled[disabled] = [record not in obj for obj in inventory.pick(disabled)]
        rendered = np.zeros(len(inventory), bool)
        branches = [view_layer.layer_collection]
        while branches:
            branch = branches.pop()
            if not branch.collection.hide_render:
                branches += branch.children
                if not branch.exclude:
                    rendered[inventory.rows_of(bulk.uids(branch.collection.objects))] = True
        return (disabled & ~inventory.table["keyed_visibility"]) | ~rendered
