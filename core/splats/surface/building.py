"""From splats to the dense mesh of their surface, and how opaque the capture is behind it."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints, Mask, ranges
from ...progress import Job, part
from . import solids
from .blobs import Blobs
from .density import Density, density_of
from .framing import Grid, subject_of
from .skin import skin_of

_SOLID = 0.7  # the optical depth that stops half of the light
_FAINT, _SOFT = 0.2, 1.4  # a soft sheet has this much at a point, and this much over its thickness
_SPAN = (-2, -1, 0, 1, 2)
_ERROR = 3  # cells between a face and the splats that give it its opacity
_BLOCK = 65536
_MOST_QUADS = 1_000_000  # more would take minutes to simplify


@dataclass(eq=False)
class Surface:
    density: Density
    vertices: Floats  # (n, 3), in the grid's cells
    triangles: Ints

    @property
    def error(self) -> float:
        return _ERROR * self.density.grid.cell

    def opacities(self, vertices: Floats, triangles: Ints) -> Job[Floats]:
        """The least share of light that the splats stop, on each triangle of a simpler mesh."""
        a, b, c = vertices[triangles].swapaxes(0, 1)
        normals = np.cross(b - a, c - a)
        doubled_area = np.linalg.norm(normals, axis=1)
        normals /= np.maximum(doubled_area, 1e-9)[:, None]
        counts = np.ceil(doubled_area / 2).astype(int) + 2
        row, number = np.arange(len(a)).repeat(counts), ranges(np.zeros_like(counts), counts)
        out, across = np.sqrt((number + 0.5) / counts[row])[:, None], (number * 0.618 % 1)[:, None]
        points = a[row] + out * ((b - a)[row] + across * (c - b)[row])
        depths = np.empty(len(row))
        for start in range(0, len(row), _BLOCK):
            block = slice(start, start + _BLOCK)
            outward = normals[row[block]].T
            met = self.density.along(points[block].T + _ERROR * outward, -outward, 2 * _ERROR + 1)
            depths[block] = met[-1]
            yield start / len(row)
        return -np.expm1(-np.minimum.reduceat(depths, np.cumsum(counts) - counts))


def surface_of(
    blobs: Blobs, resolution: int, cropped: bool = False, hollow: bool = False
) -> Job[Surface | None]:
    """The surface at which the splats stop half of the light. None if they nowhere do."""
    subject = subject_of(blobs, cropped)
    grid, start = subject.grid(resolution), 0.0
    for end in (0.5, 0.65, 0.7):
        density = yield from part(density_of(blobs, grid, subject.grain), start, end)
        solid = _solid(density)
        if not solid.any():
            return None
        yield (start := end)
        solids.remove_floaters(solid, density.centres)

        # Floaters may have made the cells too large, and foliage may need larger ones.
        box = grid.placed(solids.box_of(solid) + np.array([[-2.0], [4.0]]))
        subject = replace(subject, box=box, size=float(np.ptp(box, axis=0).max()))
        quads = sum(np.count_nonzero(np.diff(solid, axis=axis)) for axis in range(3))
        least = grid.cell * np.sqrt(quads / _MOST_QUADS)
        better = Grid.over(box, max(min(subject.grid(resolution).cell, grid.cell), least))
        if 0.7 < better.cell / grid.cell < 1.1:
            break
        grid = better
    solids.fill_hollows(solid, hollow)
    yield 0.75
    vertices, faces = yield from part(skin_of(solid, density), 0.75, 1)
    return Surface(density, vertices, faces)


def _solid(density: Density) -> Mask:
    """The points of sheets that stop half of the light, within two cells or over a few more."""
    depths = density.depths
    solid = depths > _SOLID
    faint = np.flatnonzero((depths > _FAINT) & ~solid)
    across = np.zeros(len(faint), np.float32)
    for stride in density.grid.strides:
        # What is solid already does not count, or every surface would swell.
        across += sum(depths.take(faint + k * stride, mode="clip").clip(0, _SOLID) for k in _SPAN)
    solid[faint[across / 3 > _SOFT]] = True
    return solid.reshape(density.grid.shape)
