"""What one view layer's frames need, found by tracing a cheap version of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import bpy
import numpy as np

from ....core.arrays import Floats, Ints, Mask
from ....core.detail.sizes import Sizes
from ....core.findings import Findings
from ....core.reasons import Reason, is_culled, is_kept
from ....core.tracing import needs
from ....core.tracing.cells import Cells
from ....core.tracing.models import Trait, Units
from ....core.tracing.stage import Stage
from ....core.view import View
from ...scene import embree
from ...scene.inventory import Inventory
from ...scene.proxies import Proxies
from ...scene.render_views import Exposure
from ...scene.staging import Staging
from .lighting import keep_indirect


@dataclass
class Needs:
    """One frame of one view layer: a row for each of its objects, then for each other member."""

    objects: list[bpy.types.Object]
    uids: Ints
    reasons: Ints
    triangles: Ints
    cells: dict[bpy.types.Object, Cells] = field(default_factory=dict)  # that a scatter can lose
    members: Ints | None = None  # the session uids of what collection instances show
    findings: Findings | None = None
    sizes: Sizes | None = None  # if detail is to be reduced


class MeasuredLayer:
    def __init__(self, inventory: Inventory, unrendered: Mask, proxies: Proxies) -> None:
        self._inventory, self._unrendered, self._proxies = inventory, unrendered, proxies
        self._staging = Staging(inventory, ~unrendered, proxies)
        self._has_line_art = any(
            modifier.type == "LINEART" and modifier.show_render
            for obj in inventory.pick(inventory.table["draws"] & ~inventory.table["predictable"])
            for modifier in obj.modifiers
        )

    def measure(
        self,
        depsgraph: bpy.types.Depsgraph,
        exposures: Sequence[Exposure],
        kept: dict[Reason, Ints],
        objects_stay: bool,
    ) -> Needs:
        """`kept` has the session uids of the objects that stay whatever they give."""
        scene, settings = depsgraph.scene_eval, depsgraph.scene.octant
        stage = self._staging.at(depsgraph)
        units = stage.model.units
        owners = np.append(self._inventory.table["uid"], -1)[units.owners]
        uids = np.where(units.members >= 0, units.members, owners)  # what would be hidden for each
        self._inform_inventory(stage)
        views = [view for each in exposures for view in each.frames()]
        frames = [view.with_margin(settings.margin) for view in views]
        # Lines are drawn for hidden edges too.
        lines = self._has_line_art or (
            scene.render.use_freestyle and depsgraph.view_layer.use_freestyle
        )
        eyes = [each.as_one() for each in exposures if not lines]
        eyes = [(view.with_margin(settings.margin), offset) for view, offset in eyes]
        shot = needs.Shot(frames, eyes, settings.keep_shadows, settings.keep_distance)
        stage.lenses = [lens for each in exposures for lens in each.lenses()]

        given = needs.limited(stage.boxes, views, settings.max_distance, settings.min_pixels)
        if objects_stay:  # only what might be hidden is looked for in mirrors and shadows
            given[units.cells < 0] = Reason.NONE if settings.reduce_detail else Reason.OPTED_OUT
        for reason, objects in kept.items():
            given[np.isin(uids, objects)] = reason
        if (override := depsgraph.view_layer.material_override) and self._changes_all(override):
            given[:] = Reason.UNKNOWN_BOUNDS
        self._allow_for_unread(given, stage, frames, depsgraph)
        framed = self._framed(stage, frames)
        reasons, found = needs.decide(stage, shot, framed, given, embree.EmbreeCaster)
        if objects_stay:
            reasons[(units.cells < 0) & is_culled(reasons)] = Reason.OPTED_OUT
        findings = Findings(scene.frame_current, owners, uids, stage.boxes, reasons, found)
        needed = self._by_object(units, findings)
        if settings.reduce_detail and not lines:  # which follow a mesh's own edges
            untraced = (given != Reason.NONE) & ~is_culled(given)
            fine = needs.resolutions(stage, views, reasons, untraced, found)
            shown = needed.uids[is_kept(needed.reasons)]
            needed.sizes = Sizes(stage.model, stage.boxes, uids, fine, self._proxies.grids, shown)
        return needed

    def _changes_all(self, override: bpy.types.Material) -> bool:
        finishes = self._proxies.finishes
        finish = finishes.rows[finishes.row_of(override)]
        return bool(finish.emission or finish.displacement or finish.portal)

    def _inform_inventory(self, stage: Stage) -> None:
        units, count = stage.model.units, len(self._inventory)
        boxes = _boxes_by_owner(stage, count)
        triangles = np.bincount(units.owners + 1, units.triangles, count + 1)[1:].astype(int)
        emits = np.bincount(units.owners + 1, units.have(Trait.EMITS), count + 1)[1:] > 0
        self._inventory.supply(boxes, triangles, emits)

    def _framed(self, stage: Stage, frames: list[View]) -> Mask:
        """The octree finds the objects in the frame, and only their units are tested."""
        owners, framed = stage.model.units.owners, np.zeros(len(stage.boxes), bool)
        for frustum in (frame.frustum() for frame in frames):
            candidates = np.append(~self._inventory.known, True)
            candidates[self._inventory.tree.query(frustum).ids] = True
            rows = np.flatnonzero(candidates[owners] & ~framed)
            framed[rows] = frustum.touches(stage.boxes[rows])
        return framed

    def _allow_for_unread(
        self, given: Ints, stage: Stage, frames: list[View], depsgraph: bpy.types.Depsgraph
    ) -> None:
        """No ray lands on tiles or on what could not be read, so the rules speak for those."""
        inventory, units = self._inventory, stage.model.units
        streams = inventory.table["streams"] & ~self._unrendered
        if not (units.have(Trait.MISSING).any() or streams.any()):
            return
        ruled = np.where(inventory.known, Reason.OUTSIDE, Reason.UNKNOWN_BOUNDS).astype(np.int8)
        for frame in frames:
            ruled[inventory.tree.query(frame.frustum()).ids] = Reason.IN_VIEW
        keep_indirect(ruled, self._unrendered, inventory, frames, depsgraph)
        ruled[ruled == Reason.IN_VIEW] = Reason.SHADOW
        ruled = np.append(ruled, Reason.NEEDED)[units.owners]
        spared = (given == Reason.NONE) & ~is_culled(ruled)
        given[spared] = ruled[spared]

    def _by_object(self, units: Units, findings: Findings) -> Needs:
        """An object gets the best reason of its units. A member's count for its instance too."""
        inventory, table, reasons = self._inventory, self._inventory.table, findings.reasons
        in_member = np.flatnonzero(units.members >= 0)
        members = np.unique(units.members[in_member])
        others = np.setdiff1d(members, table["uid"])
        every = np.concatenate([table["uid"], others])
        order, owned = np.argsort(every), np.flatnonzero(units.owners >= 0)
        as_member = order[np.searchsorted(every, units.members[in_member], sorter=order)]
        best = np.full(len(every), len(Reason), np.int8)
        np.minimum.at(best, units.owners[owned], reasons[owned])
        np.minimum.at(best, as_member, reasons[in_member])
        best[best == len(Reason)] = Reason.NONE

        own = best[: len(inventory)]
        absent = (own == Reason.NONE) & table["draws"]
        own[absent] = np.where(self._unrendered, Reason.USER_HIDDEN, Reason.OWN_VISIBILITY)[absent]
        own[table["is_light"]] = Reason.NONE
        # A member's triangles are its instance's too, and must be saved only once.
        placed = ~is_culled(np.append(own, Reason.NONE)[units.owners[in_member]])
        triangles = np.bincount(as_member, units.triangles[in_member] * placed, len(every)).astype(
            int
        )
        triangles[: len(inventory)] += table["triangles"]
        objects = inventory.objects + [self._proxies.members[uid] for uid in others.tolist()]
        cells = self._unneeded_cells(units, reasons)
        return Needs(objects, every, best, triangles, cells, members, findings)

    def _unneeded_cells(self, units: Units, reasons: Ints) -> dict[bpy.types.Object, Cells]:
        found = {}
        for obj in self._proxies.scatters:
            for row in self._inventory.rows_of([obj.session_uid]):
                if not self._unrendered[row] and (grid := self._proxies.cells_of(obj)):
                    mine = (units.owners == row) & (units.cells >= 0)
                    hidden = units.cells[mine & is_culled(reasons)]
                    found[obj] = Cells(grid.size, grid.coordinates[hidden])
        return found


def _boxes_by_owner(stage: Stage, count: int) -> Floats:
    """The box around each owner's units, which is unknown if that of any one is."""
    units = stage.model.units
    rows = np.flatnonzero(np.isfinite(stage.boxes[:, 0]) | units.have(Trait.BOUNDLESS))
    low, high = np.full((count + 1, 3), np.inf), np.full((count + 1, 3), -np.inf)
    with np.errstate(invalid="ignore"):
        np.minimum.at(low, units.owners[rows], stage.boxes[rows, :3])
        np.maximum.at(high, units.owners[rows], stage.boxes[rows, 3:])
    return np.hstack([low, high])[:count]
