"""How large a measured frame shows each object, by the route that shows it largest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .. import boxes as box
from ..arrays import Floats, Ints, Mask
from ..tracing.cells import Cells
from ..tracing.models import Model

_SLACK = 0.05


@dataclass(eq=False)
class Sizes:
    """A resolution is the pixels that a unit of an object's own space covers, or infinity."""

    model: Model
    boxes: Floats  # of its units
    uids: Ints  # for each unit of the model, the session uid of the object that draws it
    resolutions: Floats  # likewise
    grids: dict[int, Cells]  # of the scatters, by session uid
    shown: Ints  # the session uids of the objects that the frame renders

    def of(self, uids: Ints) -> Floats:
        """The resolution of each object, where it is largest. It is 0 for one that is not shown."""
        known, which = np.unique(np.concatenate([self.uids, uids]), return_inverse=True)
        largest = np.zeros(len(known))
        np.maximum.at(largest, which[: len(self.uids)], self.resolutions)
        return np.where(np.isin(uids, self.shown), largest[which[len(self.uids) :]], 0)

    def by_cell(self, uid: int) -> Floats:
        """A scatter's resolution in each cell of its grid."""
        mine, cells = self.uids == uid, self.model.units.cells
        largest = np.zeros(len(self.grids[uid].coordinates) + 1)
        np.maximum.at(largest, cells[mine], self.resolutions[mine])
        return largest[:-1] if largest[:-1].all() else np.full(len(largest) - 1, np.inf)

    def holding(self, uids: Ints, points: Floats) -> Ints:
        """Those of these objects whose box holds more than one of the points."""
        rows = np.flatnonzero(np.isin(self.uids, uids))
        boxes = box.grown(self.boxes[rows], 1e-3 * box.radii(self.boxes[rows]))
        points = points[np.argsort(points[:, 0])]
        spans = np.searchsorted(points[:, 0], boxes[:, ::3]).tolist()
        counts = [
            ((points[first:last] >= each[:3]) & (points[first:last] <= each[3:])).all(axis=1).sum()
            for each, (first, last) in zip(boxes, spans, strict=True)
        ]
        return np.unique(self.uids[rows[np.array(counts) > 1]])

    def nested(self, uids: Ints) -> Iterator[tuple[int, int, Floats]]:
        """Each of these objects, another of over a pixel in its box, and that one's pose there."""
        copies, units = self.model.copies, self.model.units
        placed = np.flatnonzero(
            (units.cells < 0)[copies.units] & np.isin(self.uids, self.shown)[copies.units]
        )
        _, firsts = np.unique(copies.units[placed], return_index=True)
        poses, rows = copies.matrices[placed[firsts]].astype(float), copies.units[placed[firsts]]
        boxes, owners = self.boxes[rows], self.uids[rows]
        shows = 2 * box.radii(boxes) * self.resolutions[rows] / units.scales[rows] > 1
        order = np.flatnonzero(shows)[np.argsort(boxes[shows, 0])]
        lefts = boxes[order, 0]
        outer = np.flatnonzero(np.isin(owners, uids) & shows)
        for row in outer[np.unique(owners[outer], return_index=True)[1]].tolist():
            around = box.grown(boxes[row], _SLACK * box.radii(boxes[row]))
            near = order[slice(*np.searchsorted(lefts, around[::3]))]
            inside = ((boxes[near, :3] >= around[:3]) & (boxes[near, 3:] <= around[3:])).all(axis=1)
            for other in near[inside & (owners[near] != owners[row])].tolist():
                yield (
                    int(owners[row]),
                    int(owners[other]),
                    np.linalg.pinv(poses[row]) @ poses[other],
                )

    def placements(self, uids: Ints) -> tuple[Ints, Floats]:
        """The session uid and the world matrix of each copy of these objects."""
        copies = self.model.copies
        wanted: Mask = np.isin(self.uids, uids) & (self.model.units.cells < 0)
        rows = np.flatnonzero(wanted[copies.units])
        return self.uids[copies.units[rows]], copies.matrices[rows]


def least(errors: Floats, allowed: Floats | float) -> Ints:
    """The first level, from the coarsest, whose error and all later ones' are allowed."""
    worst = np.maximum.accumulate(errors[::-1])[::-1]
    return np.searchsorted(-worst, -np.asarray(allowed)).clip(max=len(errors) - 1)
