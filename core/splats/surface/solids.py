"""Tidying a grid of solid and empty points: floaters go, and so do hollows that nobody sees."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Ints, Mask, components, ranges

_FEW_SPLATS, _FEWEST = 0.002, 8  # a share of those in the richest piece, and a count
_BULKY = 0.1  # of the largest piece: so much is no floater, however few splats it has
_ROOMY = 0.15  # of the box around everything: a smaller hollow is no room
_WALL = 6  # cells


@dataclass(eq=False)
class _Pieces:
    """The connected parts of a mask, as runs of its flat indices."""

    starts: Ints
    ends: Ints
    labels: Ints

    @classmethod
    def of(cls, mask: Mask) -> "_Pieces":
        """Runs may wrap around the grid's sides, where all points are alike."""
        edges = np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False))
        starts, ends = edges[::2], edges[1::2]
        pairs = []
        for stride in (mask.shape[2], mask.shape[1] * mask.shape[2]):
            first = np.searchsorted(ends, starts + stride, "right")
            last = np.searchsorted(starts, ends + stride)
            pairs.append([np.arange(len(starts)).repeat(last - first), ranges(first, last)])
        a, b = np.concatenate(pairs, axis=1)
        return cls(starts, ends, components(a, b, len(starts)))

    def volumes(self) -> Ints:
        return np.bincount(self.labels, self.ends - self.starts).astype(int)

    def holding(self, points: Ints) -> Ints:
        """The piece of each point, which must be in one."""
        return self.labels[np.searchsorted(self.ends, points, "right")]

    def points(self, chosen: Mask) -> Ints:
        runs = chosen[self.labels]
        return ranges(self.starts[runs], self.ends[runs])


def remove_floaters(solid: Mask, centres: Ints) -> None:
    """Clear the pieces that are small and made of few splats, whose cells are `centres`."""
    pieces, flat = _Pieces.of(solid), solid.reshape(-1)
    volumes = pieces.volumes()
    splats = np.bincount(pieces.holding(centres[flat[centres]]), minlength=len(volumes))
    enough = min(max(_FEW_SPLATS * splats.max(), _FEWEST), splats.max() / 8)
    flat[pieces.points((splats < enough) & (volumes < _BULKY * volumes.max()))] = False


def fill_hollows(solid: Mask, keep_rooms: bool) -> None:
    """Fill closed hollows. A large one stays if asked, or if it holds more than its walls."""
    pieces, flat = _Pieces.of(~solid), solid.reshape(-1)
    volumes = pieces.volumes()
    filled = volumes < _ROOMY * np.prod(np.ptp(box_of(solid), axis=0) + 1)
    filled[outside := pieces.labels[0]] = False
    flat[pieces.points(filled)] = True
    rooms = ~filled & (np.arange(len(volumes)) != outside)
    if keep_rooms or not rooms.any():
        return
    near_outside = ~solid
    near_outside.reshape(-1)[inner := pieces.points(rooms)] = False
    for _ in range(_WALL):
        _grow(near_outside)
    runs = rooms[pieces.labels]
    walls = np.concatenate([pieces.starts[runs] - 1, pieces.ends[runs]])
    if near_outside.reshape(-1)[walls].mean() > 0.99:
        flat[inner] = True


def box_of(solid: Mask) -> Ints:
    """The lowest and the highest index of the solid points, along each axis."""
    plan = solid.any(axis=2)
    shadows = plan.any(axis=1), plan.any(axis=0), solid.any(axis=0).any(axis=0)
    return np.array([np.flatnonzero(shadow)[[0, -1]] for shadow in shadows]).T


def _grow(mask: Mask) -> None:
    for axis in range(3):
        view = mask.swapaxes(0, axis)
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
