"""How much light the splats stop in each cell of a grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...arrays import Floats, Ints, Mask, ranges
from ...progress import Job
from .blobs import Blobs
from .framing import Grid

_BLOCK = 1 << 17  # splats, or samples of them, that are worked on at once
_REACH = 2.5  # standard deviations that are sampled
_STEP = 0.8  # cells between samples
_POINT = 0.45  # cells; along an axis with a smaller deviation, one sample is enough
_LEAST = 0.1  # cells; viewers too draw no splat thinner than a part of a pixel
_MOST_SAMPLES = 12_000_000  # of the splats that need several


@dataclass(eq=False)
class Density:
    grid: Grid
    mass: Floats  # flat: optical depth times area, in cells
    moments: Floats  # (3, cells): mass times its offset from the cell's middle
    centres: Ints  # the cells of a sample of the splats

    @cached_property
    def depths(self) -> Floats:
        """The optical depth of a sheet through the upper corner of each cell.

        Eight cells meet there, so a sheet counts in full however it lies between them.
        """
        total = self.mass / 4
        for stride in self.grid.strides:
            for start in range(0, len(total) - stride, 8 * _BLOCK):  # in place, to save memory
                end = min(start + 8 * _BLOCK, len(total) - stride)
                total[start:end] += total[start + stride : end + stride]
        return total

    def at(self, points: Floats) -> Floats:
        """The optical depth for each cell's length of a ray, at (3, n) points."""
        lowest = np.floor(points - 1)
        shares = (points - 1 - lowest).astype(np.float32)
        return self._blended(self.grid.index(lowest.T), shares, 0) / 2

    def _blended(self, cells: Ints, shares: Floats, axis: int) -> Floats:
        if axis == 3:
            return self.depths.take(cells, mode="clip")
        low = self._blended(cells, shares, axis + 1)
        high = self._blended(cells + self.grid.strides[axis], shares, axis + 1)
        return low + (high - low) * shares[axis]

    def along(self, points: Floats, directions: Floats, length: int) -> Floats:
        """(length, n) optical depths that rays have met after each cell's length."""
        return np.cumsum([self.at(points + directions * (k + 0.5)) for k in range(length)], axis=0)


def density_of(blobs: Blobs, grid: Grid, grain: float) -> Job[Density]:
    """Spread the splats over the grid. `grain` is the width of a typical one."""
    cells, rng = int(np.prod(grid.shape)), np.random.default_rng(0)
    sample = grid.in_cells(blobs.position[:: len(blobs) // (4 * _BLOCK) + 1])
    centres = grid.index(sample[grid.holds(sample)])
    density = Density(grid, np.zeros(cells, "f4"), np.zeros((3, cells), "f4"), centres)

    wide = []
    for start in range(0, len(blobs), _BLOCK):
        block = blobs[np.arange(start, min(start + _BLOCK, len(blobs)))]
        place, sizes = grid.in_cells(block.position), block.sizes() / np.float32(grid.cell)
        small = sizes[2] < _POINT
        _add(density, place[small], _mass(sizes[:, small], block.opacity[small]))
        rows = np.flatnonzero(~small & ~_is_haze(sizes, block.opacity, grain / grid.cell))
        outside = np.maximum(-place[rows], place[rows] - grid.shape).max(axis=1)
        wide.append(start + rows[outside < np.minimum(_REACH * sizes[2, rows], max(grid.shape))])
        yield 0.4 * start / len(blobs)

    rows = np.concatenate(wide)
    sizes = _flattened(blobs[rows].sizes() / np.float32(grid.cell))
    counts = _sample_counts(sizes, max(grid.shape))
    for done, batch in _batches(counts.prod(axis=0)):
        _add(density, *_samples(blobs[rows[batch]], sizes[:, batch], counts[:, batch], grid, rng))
        yield 0.4 + 0.6 * done
    return density


def _is_haze(sizes: Floats, opacity: Floats, grain: float) -> Mask:
    """Splats too thick to say where a surface is, and large ones that hide little."""
    thick = sizes[0] > max(3, 8 * grain)
    return thick | ((opacity < 0.2) & (sizes[1] > max(2, 6 * grain)))


def _mass(sizes: Floats, opacity: Floats) -> Floats:
    """The integral of -log(1 - alpha) over a splat seen face on. The series is a dilogarithm's."""
    depth = opacity * (1 + opacity * (0.25 + 0.39 * opacity * opacity))
    return 2 * np.pi * np.maximum(sizes[1], _LEAST) * np.maximum(sizes[2], _LEAST) * depth


def _flattened(sizes: Floats) -> Floats:
    """A flat splat is seen at its middle plane, and only a round one has a body."""
    sizes[0] *= sizes[0] / np.maximum(sizes[1], 1e-9)
    return sizes


def _sample_counts(sizes: Floats, across: int) -> Ints:
    """Samples along each axis. Too many mean much overlap, which fills the gaps between fewer."""
    spans, step = 2 * np.minimum(_REACH * sizes, across), _STEP
    while True:
        counts = np.where(sizes < _POINT, 1, np.maximum(np.ceil(spans / step), 3)).astype(np.int64)
        total = counts.prod(axis=0)
        if total[total > 27].sum() <= _MOST_SAMPLES:
            return counts
        step *= 1.15


def _batches(counts: Ints) -> Iterator[tuple[float, slice]]:
    """Runs of splats with about a block of samples each, after the share that is done."""
    ends = np.cumsum(counts)
    cuts = np.flatnonzero(np.diff(ends // _BLOCK)) + 1
    for start, end in pairwise([0, *cuts.tolist(), len(counts)] if len(counts) else []):
        yield ends[start] / ends[-1], slice(start, end)


def _samples(
    blobs: Blobs, sizes: Floats, counts: Ints, grid: Grid, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A lattice of points in each splat, and the mass that each point stands for."""
    total = counts.prod(axis=0)
    number = ranges(np.zeros_like(total), total).astype(np.int32)
    # However thick a splat is, its middle is as opaque as it looks.
    mass = _mass(sizes, blobs.opacity) * np.maximum(sizes[0] * np.sqrt(np.pi / 2), 1)
    sigmas = np.maximum(sizes, _POINT)
    steps = 2 * np.minimum(_REACH, max(grid.shape) / sigmas) / counts * (counts > 1)
    mass = mass * np.where(counts > 1, steps / np.sqrt(2 * np.pi), 1).prod(axis=0)
    first = (counts - 1) / 2 + rng.uniform(-0.5, 0.5, counts.shape) * (counts > 3)
    axes = (blobs.directions() * sizes.T[..., None]).astype(np.float32)

    points = grid.in_cells(blobs.position).T.repeat(total, axis=1)
    squares = np.zeros(len(number), np.float32)
    for axis in np.flatnonzero((counts > 1).any(axis=1)):
        number, along = np.divmod(number, counts[axis].astype(np.int32).repeat(total))
        offset = along.astype(np.float32) - first[axis].astype(np.float32).repeat(total)
        offset *= steps[axis].astype(np.float32).repeat(total)
        points += axes[:, axis].T.repeat(total, axis=1) * offset
        squares += offset * offset
    return points.T, mass.astype(np.float32).repeat(total) * np.exp(-squares / 2)


def _add(density: Density, points: Floats, mass: Floats) -> None:
    inside = density.grid.holds(points)
    points, mass = points[inside], mass[inside].astype(np.float32)
    cells = density.grid.index(points)
    np.add.at(density.mass, cells, mass)
    for moment, along in zip(density.moments, points.T, strict=True):
        np.add.at(moment, cells, mass * (along - np.floor(along) - np.float32(0.5)))
