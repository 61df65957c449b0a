"""What each rendered frame of one view layer needs. Renders and the bake both step through this."""

import bpy
import numpy as np

from ....core.arrays import Ints, Mask
from ....core.reasons import Reason
from ...base import bulk, visibility
from ...scene import cameras, links
from ...scene.influence import Influence
from ...scene.inventory import Inventory
from ...scene.render_views import cameras_with, render_views
from .decision import decide, keep


class RenderLayer:
    def __init__(self, depsgraph: bpy.types.Depsgraph) -> None:
        self.inventory = inventory = Inventory(depsgraph, lit=True, for_render=True)
        influence, table = Influence(), inventory.table
        self._changing = set(influence.changing())
        self._simulated = inventory.mask_of(influence.simulated())
        self._needed = inventory.mask_of(links.used_by_others())
        # Only evaluating these tells where they are at a frame.
        self.unpredictable = inventory.mask_of(list(self._changing)) & ~table["predictable"]
        if depsgraph.mode != "RENDER":
            different = inventory.mask_of(influence.different_in_renders())
            inventory.distrust(different & ~table["predictable"])
        self._unrendered = self._hidden_by_user(depsgraph.view_layer)

    def is_current(self, view_layer: bpy.types.ViewLayer) -> bool:
        """False once a script has added, removed or moved what was taken to be still."""
        inventory = self.inventory
        if not inventory.has_members_of(view_layer):
            return False
        return bool(self.unpredictable[inventory.edited_poses(view_layer)].all())

    def reasons(self, depsgraph: bpy.types.Depsgraph) -> Ints:
        inventory, table = self.inventory, self.inventory.table
        stale = self.unpredictable | table["unevaluated"] | table["keyed_visibility"]
        inventory.remeasure(np.flatnonzero(stale & ~self._unrendered), depsgraph)
        scene = depsgraph.scene_eval
        # After `frame_set`, the evaluated scene still has the camera from before a marker's cut.
        active = cameras.camera_at(depsgraph.scene, scene.frame_current)
        views = [
            view
            for camera in cameras_with(active, scene)
            for view in render_views(camera, depsgraph, camera.session_uid in self._changing)
        ]
        reasons, _ = decide(inventory, views, self._unrendered, depsgraph)
        keep(reasons, self._needed, Reason.NEEDED)
        keep(reasons, self._simulated, Reason.SIMULATED)
        if scene.render.use_motion_blur:
            keep(reasons, self.unpredictable, Reason.MOTION_BLUR)
        return reasons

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
