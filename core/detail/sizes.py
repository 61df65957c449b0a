"""How large a measured frame shows each object, by the route that shows it largest."""

from dataclasses import dataclass

import numpy as np

from .. import boxes as box
from ..arrays import Floats, Ints, Mask
from ..tracing.cells import Cells
from ..tracing.models import Model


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
