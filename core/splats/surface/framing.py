"""Which part of space is the capture's subject, and the grid of cells that is laid over it."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, Mask
from .blobs import Blobs

BORDER = 4  # empty cells on every side
_MOST_CELLS = 48_000_000
_SAMPLED = 100_000
_FARTHEST = 10  # median distances from the middle; coarse splats beyond it are background
_COARSE = 6  # times the width of the splats near the middle


@dataclass(frozen=True, eq=False)
class Grid:
    origin: Floats
    cell: float
    shape: tuple[int, int, int]

    @classmethod
    def over(cls, box: Floats, cell: float) -> "Grid":
        """Cells of this size over a (2, 3) box, or larger ones if there would be too many."""
        while (shape := np.ceil((box[1] - box[0]) / cell) + 2 * BORDER + 1).prod() > _MOST_CELLS:
            cell *= 1.03
        x, y, z = map(int, shape)
        return cls(box[0] - (BORDER + 0.5) * cell, cell, (x, y, z))

    @property
    def strides(self) -> Ints:
        return np.array([self.shape[1] * self.shape[2], self.shape[2], 1])

    def in_cells(self, points: Floats) -> Floats:
        return ((points - self.origin) / self.cell).astype(np.float32)

    def placed(self, in_cells: Floats) -> Floats:
        return in_cells * self.cell + self.origin

    def holds(self, in_cells: Floats) -> Mask:
        """Which of (n, 3) points are inside the border."""
        x, y, z = ((in_cells >= BORDER) & (in_cells < np.array(self.shape, "f4") - BORDER)).T
        return x & y & z

    def index(self, in_cells: Floats) -> Ints:
        """The flat index of the cell that each point is in."""
        x, y, z = in_cells.astype(np.int32).T
        return (x * self.shape[1] + y) * self.shape[2] + z


@dataclass(frozen=True, eq=False)
class Subject:
    box: Floats  # (2, 3), with room for what sticks out
    size: float  # its longest side without that room
    grain: float  # the width of a typical splat

    def grid(self, resolution: int) -> Grid:
        """Cells much finer than the splats would show nothing more."""
        return Grid.over(self.box, max(self.size / resolution, min(self.grain / 2, self.size / 24)))


def subject_of(blobs: Blobs, cropped: bool) -> Subject:
    """Where the capture is, without its sky and its strays. A crop says how far it may reach."""
    if len(blobs) > _SAMPLED:
        blobs = blobs[np.random.default_rng(0).integers(len(blobs), size=_SAMPLED)]
    if (firm := blobs.opacity > 0.2).mean() > 0.1:
        blobs = blobs[firm]
    distance = np.linalg.norm(blobs.position - np.median(blobs.position, axis=0), axis=1)
    width, typical = blobs.sizes()[1], float(np.median(distance))
    grain = float(np.median(width[distance <= typical]))
    limit = min(_first_gap(distance, typical), np.inf if cropped else _FARTHEST * typical)
    wanted = distance <= limit
    # Something far off is a second subject if it is as finely and as densely captured.
    wanted |= (width <= _COARSE * grain) & _in_crowds(blobs.position, max(typical, grain))
    blobs = blobs[wanted]

    reach = 2 * np.linalg.norm(blobs.directions() * blobs.sizes().T[..., None], axis=1)
    if len(blobs) > 100:  # a few huge splats must not decide
        reach = np.minimum(reach, np.ptp(blobs.position, axis=0).max() / 4 + 4 * grain)
    low, high = (blobs.position - reach).astype(float), (blobs.position + reach).astype(float)
    bulk = np.array([np.percentile(low, 1, axis=0), np.percentile(high, 99, axis=0)])
    # Far from the origin, a float32 cannot tell the sides of a smaller box apart.
    size = max(float(np.ptp(bulk, axis=0).max()), 1e-4 * float(np.abs(bulk).max()), 1e-9)
    low = np.maximum(low.min(axis=0) - size / 20, bulk[0] - size / 3)
    high = np.minimum(high.max(axis=0) + size / 20, bulk[1] + size / 3)
    return Subject(np.array([low, high]), size, grain)


def _first_gap(distance: Floats, start: float) -> float:
    """The first distance from `start` on with next to nothing out to twice as far."""
    ordered = np.sort(distance[distance >= start])
    beyond = np.searchsorted(ordered, 2 * ordered, "right") - np.arange(1, len(ordered) + 1)
    return 2 * float(ordered[np.argmax(beyond <= len(distance) // 2000)])


def _in_crowds(points: Floats, cell: float) -> Mask:
    """The points that share a cell with a hundredth of them all."""
    cells = np.floor(points / max(cell, 1e-9)).astype(float) @ [1, np.pi * 1e3, np.e * 1e6]
    _, which, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return counts[which] > max(len(points) // 100, 8)
