"""Culling one view layer in the viewport."""

import time
from enum import Enum, auto

import bpy
import numpy as np

from ....core.arrays import Ints, Mask
from ....core.lookahead import Lookahead
from ....core.reasons import Reason, is_culled, is_kept
from ....core.stats import Stats
from ....core.view import View
from ...base import bulk
from ...scene import cameras
from ...scene.inventory import Inventory
from ...scene.view_layers import is_lit
from . import covering
from .decision import decide, keep
from .hidden_set import HiddenSet

_SLACK = 0.05  # of the frame: how far past the margin an object must be before it is hidden again
_WORTH_A_CHANGE = 0.25  # of the shown objects


class Pace(Enum):
    EXACT = auto()
    SETTLE = auto()  # exact, but for objects that cost more to hide than to draw
    LIVE = auto()  # show early, hide late


def followed_views(depsgraph: bpy.types.Depsgraph, new_frame: bool = False) -> list[View]:
    """The views to cull for. `frame_set` switches to a marker's camera after its handlers."""
    scene = depsgraph.scene
    if scene.octant.follow == "VIEWPORT" and (
        views := cameras.viewport_views(depsgraph.view_layer)
    ):
        return views
    camera = cameras.active_camera(scene)
    if new_frame:
        camera = cameras.camera_at(scene, scene.frame_current)
    return [cameras.camera_view(camera, scene, depsgraph)] if camera else []


class LayerCuller:
    def __init__(self, depsgraph: bpy.types.Depsgraph) -> None:
        self.inventory = Inventory(depsgraph, is_lit(depsgraph.view_layer))
        self.hidden = HiddenSet(self.inventory, depsgraph.view_layer)
        self.views = followed_views(depsgraph)
        self.reasons: Ints = np.zeros(len(self.inventory), np.int8)
        self.stats = Stats(tree_depth=self.inventory.tree.depth)
        self.outdated = True  # something other than the views has changed since the last pass
        self.covering: covering.Covering | None = None
        self._lookahead = Lookahead()
        self._spared = 0  # objects out of view that the last change left shown on purpose

    def follow(self, depsgraph: bpy.types.Depsgraph, edited: bool, unexplained: bool) -> None:
        """Take in a depsgraph's updates.

        `edited` is false for a plain change of frame. `unexplained` says that something was edited
        which the depsgraph does not hold, and so cannot name.
        """
        inventory = self.inventory
        moved: list[int] = []
        touched: list[int] = []
        meshes, regrouped = [], False
        for update in depsgraph.updates:
            block = update.id
            if isinstance(block, bpy.types.Object):
                reshaped = update.is_updated_transform or update.is_updated_geometry
                (moved if reshaped else touched).append(block.original.session_uid)
            elif isinstance(block, bpy.types.Mesh):
                meshes.append(block.original.session_uid)
            elif isinstance(block, bpy.types.Scene | bpy.types.Collection):
                regrouped = True

        extra = []
        if edited and (
            regrouped or unexplained or not inventory.has_members_of(depsgraph.view_layer)
        ):
            extra.append(self.sync_with_layer(depsgraph))
        table = inventory.table
        rows, listed = inventory.rows_of(moved), inventory.rows_of(touched)
        if self.covering:
            repainted = edited and depsgraph.id_type_updated("MATERIAL")
            self.covering.forget(None if repainted else np.union1d(rows, listed), not edited)
            self.outdated |= self.covering.check_proxies(depsgraph.view_layer)
        rows = np.concatenate([rows, listed[table["instances"][listed]]])  # their sources moved
        waiting = np.flatnonzero(table["unevaluated"] & ~self.hidden.by_user)
        if not edited:
            lamp_moved = inventory.lit and bool(table["is_light"][rows].any())
            self.outdated |= inventory.remeasure(np.union1d(rows, waiting), depsgraph) or lamp_moved
            return

        if (disabled := self.hidden.disabled).any():
            rows = np.concatenate([rows, inventory.edited_poses(depsgraph.view_layer)])
            extra.append(
                np.flatnonzero(disabled & (unexplained | np.isin(table["data_uid"], meshes)))
            )
        rows = np.unique(np.concatenate([inventory.with_descendants(rows), waiting, *extra]))
        inventory.inspect(rows, depsgraph)
        if self.covering:
            self.covering.forget(rows)
        if table["instances"][rows].any():
            self.hidden.forget_links()
        self.outdated = True

    def sync_with_layer(self, depsgraph: bpy.types.Depsgraph) -> Ints:
        """Follow the layer's members and the user's hiding. Returns rows that need inspecting."""
        arrivals = self.inventory.sync_members(depsgraph.view_layer)
        self.inventory.inspect(arrivals, depsgraph)
        self.reasons = np.pad(self.reasons, (0, len(arrivals)))
        self.hidden.forget_links()
        return self.hidden.reconcile()

    def enable_shared(self, may_disable: bool) -> None:
        """Hide by the eye what another scene, view layer or object has come to need."""
        if self.hidden.disabled.any():
            self.hidden.forget_links()
            can_disable = self.hidden.can_disable(may_disable)
            if (self.hidden.disabled & ~can_disable).any():
                hide = self.hidden.affordable(self.hidden.hidden, can_disable)
                self.hidden.apply(hide, can_disable)
                self.outdated = True

    def sees_anew(self, views: list[View]) -> bool:
        return len(views) != len(self.views) or not all(map(View.same_as, views, self.views))

    def cull(
        self, depsgraph: bpy.types.Depsgraph, may_disable: bool, pace: Pace, new_frame: bool = False
    ) -> None:
        start = time.perf_counter()
        views = followed_views(depsgraph, new_frame)
        if (covering.is_wanted(depsgraph.view_layer) and not self.inventory.lit) != bool(
            self.covering
        ):
            self.covering = None if self.covering else covering.Covering(self.inventory)
            self.outdated = True
        if pace is Pace.LIVE and not self.outdated and not self.sees_anew(views):
            return
        if views and self.sees_anew(views):
            self._lookahead.record(views[0])
        reasons, hits = decide(self.inventory, views, self.hidden.by_user, depsgraph)
        if self.covering:
            ahead = self._lookahead.views() if self.sees_anew(views) else views
            coming = ahead if pace is Pace.LIVE else None
            in_view, table = reasons == Reason.IN_VIEW, self.inventory.table
            drawn = is_kept(reasons) | (reasons == Reason.OUTSIDE)
            covered = self.covering.covered(views, coming, in_view, drawn, depsgraph)
            spared = table["never_cull"] | self.inventory.in_opted_out_collection
            reasons[covered & in_view & ~spared & ~table["keyed_visibility"]] = Reason.COVERED
        keep(reasons, self._in_use(depsgraph.view_layer), Reason.SELECTED)
        can_disable = self.hidden.can_disable(may_disable)
        unneeded = is_culled(reasons)
        if pace is Pace.LIVE:
            hide = self._paced(reasons, can_disable, views, depsgraph)
        else:
            self._spared = 0
            hide = unneeded if pace is Pace.EXACT else self.hidden.affordable(unneeded, can_disable)

        decided = time.perf_counter()
        apply_ms = self.stats.apply_ms  # of the last change; most passes make none
        if hide is not None:
            self.hidden.apply(hide, can_disable)
            apply_ms = (time.perf_counter() - decided) * 1000
        keep(reasons, ~self.hidden.hidden, Reason.NOT_WORTH_HIDING)
        self.views, self.reasons, self.outdated = views, reasons, False
        self.stats = Stats.of_objects(reasons, self.inventory.table["triangles"])
        self.stats.nodes_visited = sum(hit.visited for hit in hits)
        self.stats.tree_depth = self.inventory.tree.depth
        self.stats.query_ms = (decided - start) * 1000
        self.stats.apply_ms = apply_ms

    def _in_use(self, view_layer: bpy.types.ViewLayer) -> Mask:
        in_use = self.inventory.mask_of(bulk.uids(view_layer.objects.selected))
        if (active := view_layer.objects.active) and active.mode != "OBJECT":
            edited = [active, *getattr(bpy.context, "objects_in_mode", ())]
            in_use |= self.inventory.mask_of([obj.session_uid for obj in edited])
        return in_use

    def _paced(
        self, reasons: Ints, can_disable: Mask, views: list[View], depsgraph: bpy.types.Depsgraph
    ) -> Mask | None:
        """What to hide now, or None to change nothing: any change costs a depsgraph rebuild."""
        hidden, unneeded = self.hidden.hidden, is_culled(reasons)
        overdue = (hidden & ~unneeded).any() or (self.hidden.disabled & ~can_disable).any()
        shown = self.inventory.table["draws"] & ~hidden & ~self.hidden.by_user
        surplus = np.count_nonzero(self.hidden.affordable(unneeded, can_disable) & shown)
        if not overdue and surplus - self._spared <= _WORTH_A_CHANGE * np.count_nonzero(shown):
            return None

        def unneeded_by(others: list[View]) -> Mask:
            found = decide(self.inventory, others, self.hidden.by_user, depsgraph)[0]
            return is_culled(found) | (reasons == Reason.COVERED)

        hide = unneeded & (hidden | unneeded_by([view.with_margin(_SLACK) for view in views]))
        if coming := self._lookahead.views():
            hide &= unneeded_by(coming)
        hide = self.hidden.affordable(hide, can_disable)
        self._spared = int((self.hidden.affordable(unneeded, can_disable) & ~hide).sum())
        return hide if (hide != hidden).any() or overdue else None
