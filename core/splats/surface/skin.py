"""The closed, manifold skin of a grid's solid points, drawn tight onto the splats.

Each point is the upper corner of a cell. The skin has a vertex in every cell whose corners differ.
"""

from itertools import product

import numpy as np

from ...arrays import Floats, Ints, Mask, components
from ...progress import Job
from .clustering import clustered
from .density import Density

_CORNERS = np.array(list(product((0, 1), repeat=3)))
_STAND_OFF = 0.25  # cells; it keeps the two sides of a thin sheet apart
_MOST_PULL = 1.5  # cells, towards the mass nearby
_PROBED = 4  # cells along a normal, from one outside the skin


def skin_of(solid: Mask, density: Density) -> Job[tuple[Floats, Ints]]:
    """(n, 3) vertices in cells, and triangles that face outwards. It adds points to `solid`."""
    strides = density.grid.strides
    _mend(solid, strides)
    yield 0.2
    lowest, quads = _quads(solid.reshape(-1), strides)
    cells = lowest + strides.sum()
    places = np.array(np.unravel_index(cells, solid.shape))
    yield 0.3
    smooth = _Smoother(quads)
    vertices = smooth(smooth(places + 0.5))
    normals = _unit(smooth(_normals(vertices, quads)))
    yield 0.4
    to_mass = places + 0.5 + _offsets_to_mass(density, cells, strides) - vertices
    pull = np.clip(-(to_mass * normals).sum(axis=0), 0, _MOST_PULL)
    yield 0.6
    # The mass places a sharp sheet within its cell. A soft one is seen deeper than that.
    pull = np.maximum(pull, _median_depths(density, vertices, normals))
    vertices = smooth(vertices - normals * (pull - _STAND_OFF), 0.5)
    yield 0.7
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return clustered(vertices.T, normals.T, triangles, strides @ (places // 2))


def _median_depths(density: Density, vertices: Floats, normals: Floats) -> Floats:
    """How far in half of the light has been stopped, but short of a faint sheet's middle."""
    met = density.along(vertices + normals, -normals, _PROBED)
    wanted = np.minimum(np.log(2), met[-1] / 4)
    gained = np.diff(met, axis=0, prepend=0)
    return np.clip((wanted - (met - gained)) / np.maximum(gained, 1e-9), 0, 1).sum(axis=0) - 1


def _pinching_codes() -> Mask:
    """For each way to fill a cell's corners, whether the solid or the air touches only itself."""
    a, b = np.nonzero(np.abs(_CORNERS[:, None] - _CORNERS).sum(axis=2) == 1)
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    code, edge = np.nonzero(bits[:, a] == bits[:, b])
    labels = components(code * 8 + a[edge], code * 8 + b[edge], bits.size).reshape(-1, 8)
    pinching = np.ptp(labels, axis=1) > 1
    for axis, side in product(range(3), (0, 1)):
        p, q, r, s = bits[:, _CORNERS[:, axis] == side].T
        pinching |= (p == s) & (q == r) & (p != q)
    return pinching


def _mend(solid: Mask, strides: Ints) -> None:
    """Fill the cells in which the skin would touch itself, since those cannot be simplified."""
    flat, corners, pinching = solid.reshape(-1), _CORNERS @ strides, _pinching_codes()
    cells = np.unique(np.concatenate([_crossings(flat, stride) for stride in strides]))
    cells = np.unique(cells - corners[:4, None])
    while len(cells):
        codes = sum(flat[cells + corner].astype(int) << bit for bit, corner in enumerate(corners))
        points = np.unique(cells[pinching[codes], None] + corners)
        flat[added := points[~flat[points]]] = True
        cells = np.unique(added[:, None] - corners)


def _crossings(flat: Mask, stride: int) -> Ints:
    """The points that differ from the next along an axis."""
    return np.flatnonzero(flat[:-stride] != flat[stride:])


def _quads(flat: Mask, strides: Ints) -> tuple[Ints, Ints]:
    """The lowest corner of each vertex's cell, and a quad around each edge out of the solid."""
    parts = []
    for axis in range(3):
        along, u, v = np.roll(strides, -axis)
        points = _crossings(flat, along)
        ring = points[:, None] - np.array([u + v, v, 0, u])
        parts.append(np.where(flat[points, None], ring, ring[:, ::-1]))
    cells, quads = np.unique(np.concatenate(parts).ravel(), return_inverse=True)
    return cells, quads.reshape(-1, 4)


class _Smoother:
    """Moves each of (3, n) values towards the mean of its neighbours'."""

    def __init__(self, quads: Ints) -> None:
        self._own, self._next = quads.ravel(), np.roll(quads, 1, axis=1).ravel()
        self._counts = np.bincount(self._own)

    def __call__(self, values: Floats, share: float = 0.7) -> Floats:
        sums = np.array([np.bincount(self._own, row[self._next]) for row in values])
        return values + (sums / self._counts - values) * share


def _normals(vertices: Floats, quads: Ints) -> Floats:
    a, b, c, d = (vertices[:, corner] for corner in quads.T)
    faces = np.cross(c - a, d - b, axis=0)
    return _unit(np.array([np.bincount(quads.ravel(), row.repeat(4)) for row in faces]))


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-9)


def _offsets_to_mass(density: Density, cells: Ints, strides: Ints) -> Floats:
    """From the middle of each cell to the centre of the mass in and around it."""
    total, moment = np.full(len(cells), 1e-6, "f4"), np.zeros((3, len(cells)), "f4")
    for step in np.array(list(product((-1, 0, 1), repeat=3))):
        near = cells + step @ strides
        mass = density.mass.take(near, mode="clip")
        total += mass
        moment += density.moments.take(near, axis=1, mode="clip")
        moment += mass * step[:, None].astype(np.float32)
    return moment / total
