"""How far each level of a subdivision surface is from the user's level, as a length.

A change of shading counts as the shift of an edge that would change the picture as much: a turn of
the normal times the length over which it is wrong, or a change of mean brightness times a share of
the object's width.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..tracing.shapes import cross, dots, lengths, unit

SPACINGS = 2.0 ** np.arange(-12, 9)  # at which a texture's roughness is sampled
_PEAK = 2.0  # a bump's height, in standard deviations
_TURN = 0.25  # the contrast that a radian's turn of a matte surface makes, against an edge's
_SLIDE = 0.25  # how far a reflection moves along a smooth face, as a share of its width
_WIDTH = 0.25  # of a disc: its area over its outline


@dataclass(frozen=True)
class Look:
    """What makes a surface's errors show."""

    smooth: bool
    glossy: bool
    displacement: float = 0.0  # by its materials


@dataclass(frozen=True)
class Bumps:
    """A displacement's standard deviations at each spacing, in the object's units."""

    spacings: Floats
    heights: Floats  # of a point, from the middle of two others that far apart
    slopes: Floats  # between those two
    offset: float  # the most that it moves anything

    def at(self, spacing: Floats) -> tuple[Floats, Floats]:
        known, asked = np.log(self.spacings), np.log(spacing)
        steps = np.interp(asked, known, self.slopes * self.spacings)
        return np.interp(asked, known, self.heights), steps / spacing.clip(self.spacings[0])


@dataclass(eq=False)
class Cage:
    vertices: Floats
    normals: Floats
    corners: Ints  # the vertex of each
    starts: Ints  # each face's first corner
    edges: Ints  # the edge that leaves each corner

    def __post_init__(self) -> None:
        ends = np.append(self.starts[1:], len(self.corners))
        self.sizes = ends - self.starts
        self.following = np.arange(1, len(self.corners) + 1)
        self.following[ends - 1] = self.starts
        self.on_border = np.bincount(self.edges)[self.edges] == 1

    def border(self) -> Floats:
        return self.vertices[self.corners[self.on_border]]


def predicted(
    cage: Cage, levels: int, rounds: bool, creased: bool, look: Look, bumps: Sequence[Bumps]
) -> Floats:
    """The errors of levels 0 to `levels`, from the cage alone."""
    first, second = cage.corners, cage.corners[cage.following]
    sides = cage.vertices[second] - cage.vertices[first]
    spans, shares = lengths(sides).clip(1e-12), 0.5 ** np.arange(levels + 1)
    # An edge's length times the angle by which the surface turns along it.
    bends = np.abs(dots(cage.normals[first], sides)) + np.abs(dots(cage.normals[second], sides))
    bend, turn, longest = bends.max(), (bends / spans).max(), spans.max()
    if rounds:
        pull = _pull(cage, first, second, sides)
        errors = max(bend / 4, pull / 2) * shares**2 * (1.5 if look.smooth else 3)
        errors[0] = max(errors[0], pull)
    else:
        errors = _twist(cage, sides) / 4 * shares**2
    if look.smooth and (creased or not rounds):  # a crease's normals spread over one face
        errors = np.maximum(errors, _TURN * bend * shares)
    if look.glossy and (rounds or look.smooth):  # a reflection slides along the surface
        curved = spans[bends > 0.01 * spans].max(initial=0)
        errors = np.maximum(errors, (_SLIDE if rounds and look.smooth else 0.5) * curved * shares)

    typical = (spans**3).sum() / (spans**2).sum()
    lost = np.zeros(levels + 1)
    for each in bumps:
        heights, slopes = each.at(longest * shares)[0], each.at(typical * shares)[1]
        errors = errors + _PEAK * heights + each.offset * turn * shares * _TURN * (not rounds)
        lost += 2 * slopes**2
    width = float(np.ptp(cage.vertices, axis=0).max())
    return _finished(errors, lost, longest * shares, width, look)


def _pull(cage: Cage, first: Ints, second: Ints, sides: Floats) -> float:
    """The farthest that a vertex is from its neighbours' middle. On a border, only those count."""
    count = len(cage.vertices)
    inner = np.ones(count, bool)
    inner[first[cage.on_border]] = False
    ends, steps = np.concatenate([first, second]), np.concatenate([sides, -sides])
    counted = inner[ends] | np.tile(cage.on_border, 2)
    sums = np.column_stack([np.bincount(ends, step * counted, count) for step in steps.T])
    return float((lengths(sums) / np.bincount(ends, counted, count).clip(1)).max())


def _twist(cage: Cage, sides: Floats) -> float:
    """How far faces are from being parallelograms, or if they are not quads, from being flat."""
    quads = np.repeat(cage.sizes == 4, cage.sizes)
    opposite = sides[cage.following[cage.following]]
    normals = unit(np.add.reduceat(cross(sides, sides[cage.following]), cage.starts))
    warps = 4 * np.abs(dots(sides, np.repeat(normals, cage.sizes, axis=0)))
    return float(np.where(quads, lengths(sides + opposite), warps).max())


def measured(vertices: Floats, quads: Ints, sizes: Ints, levels: int, look: Look) -> Floats:
    """The errors of levels 0 to `levels`, from the surface at the last of them.

    Its `quads` come in one run for each face of the cage, whose faces have `sizes` corners.
    """
    errors, lost, spacings = np.zeros((3, levels + 1))
    size_of, area = np.repeat(sizes, sizes * 4 ** (levels - 1)), 0.0
    for size in np.unique(sizes).tolist():
        faces = quads[size_of == size].reshape(-1, size * 4**levels)
        places = _grids(faces[0].tolist(), 2 ** (levels - 1))  # the same in all faces of a size
        fine = vertices[faces[:, places]].reshape(-1, *places.shape[1:], 3)
        normals = _normals(fine)
        weights, normals = lengths(normals), unit(normals)
        area += float(weights.sum())
        for level in range(1, levels + 1):
            step = 2 ** (levels - level)
            coarse = fine[:, ::step, ::step]
            spread = _spread(coarse, step)
            turns = lengths(unit(_normals(spread)) - normals)
            spacing = max(lengths(np.diff(coarse, axis=axis)).max() for axis in (1, 2))
            errors[level] = max(errors[level], 1.5 * lengths(spread - fine).max())
            spacings[level] = max(spacings[level], spacing)
            lost[level] -= (turns**2 * weights).sum()
    width = float(np.ptp(vertices, axis=0).max())
    errors[0] = np.inf  # the cage is not on the surface
    if look.glossy:
        errors = np.maximum(errors, _SLIDE * spacings)
    return _finished(errors, lost / max(area, 1e-30), spacings, width, look)


def _grids(corners: list[int], width: int) -> Ints:
    """Places in one subdivided face's list of corners, as a grid from each corner of that face."""

    def turned(place: int, by: int) -> int:
        return place - place % 4 + (place + by) % 4

    edges = {(vertex, corners[turned(place, 1)]): place for place, vertex in enumerate(corners)}

    def across(place: int) -> int:
        return edges.get((corners[turned(place, 1)], corners[place]), place)

    _, firsts, counts = np.unique(corners, return_index=True, return_counts=True)
    grids = np.empty(((counts == 1).sum(), width + 1, width + 1), int)
    for grid, start in zip(grids, firsts[counts == 1].tolist(), strict=True):
        for row in range(width):
            place, start = start, across(turned(start, 2))
            for column in range(width):
                grid[row, column : column + 2] = place, turned(place, 1)
                grid[row + 1, column : column + 2] = turned(place, 3), turned(place, 2)
                place = turned(across(turned(place, 1)), 1)
    return grids


def _spread(grids: Floats, step: int) -> Floats:
    """Grids made `step` times finer, by straight lines."""
    size = grids.shape[1]
    places = np.arange((size - 1) * step + 1) / step
    below = np.minimum(places.astype(int), size - 2)
    share = (places - below).astype(grids.dtype)[:, None]
    grids = grids[:, :, below] * (1 - share) + grids[:, :, below + 1] * share
    return grids[:, below] * (1 - share[:, None]) + grids[:, below + 1] * share[:, None]


def _normals(grids: Floats) -> Floats:
    return np.cross(grids[:, 1:, 1:] - grids[:, :-1, :-1], grids[:, 1:, :-1] - grids[:, :-1, 1:])


def _finished(errors: Floats, slopes: Floats, spacings: Floats, width: float, look: Look) -> Floats:
    """Add what the loss of bumps does to the shading. `slopes` is their variance at each level."""
    if look.displacement:  # of which only the height is known
        errors = errors + np.minimum(2 * look.displacement, spacings)
        slopes = slopes + np.minimum(look.displacement / spacings.clip(1e-12) / 2, 1) ** 2
    lost = (slopes[-1] - slopes).clip(0)
    # A mirror that turns moves its image of things that are about its own width away.
    turned = (2 * np.sqrt(lost)).clip(max=_WIDTH) * look.glossy
    errors = np.maximum(errors, np.maximum(turned, (1 - (1 + lost) ** -0.5) * _WIDTH) * width)
    errors[-1] = 0
    return errors
