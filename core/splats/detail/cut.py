"""Which splats of a detail tree a view draws. The modifier and the shaders compute the same."""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...view import Projection, View
from .. import states
from ..crops import Crop, stretch_of
from .tree import DetailTree

RANKS_PER_OCTAVE = 64
RANK_LIMIT = 4096  # ranks lie within this on either side of zero
FALLOFF = 100  # one unit outside the frustum counts as this many units farther away
STALE_OCTAVES = 5  # a stale merged splat gives way to its children this much sooner
THINNING_PERIOD = 32768


@dataclass(frozen=True)
class Detail:
    pixel_error: float = 1.0  # 0 is full detail
    budget: int = 0  # 0 is no limit
    margin: float = 0.05
    outside: float = 0.125  # the detail outside the frame, as a share of that inside


@dataclass(frozen=True, eq=False)
class Sight:
    """A view as functions of a splat's own coordinates. They give lengths in the world."""

    planes: Floats  # (6, 4): how far inside the frustum
    from_eye: Floats  # (3, 4): zero where distance does not matter
    stretch: float  # the most that the object's transform lengthens anything
    nearest: float  # distances count as at least this
    focal: float  # pixels that a unit covers at a distance of one

    @classmethod
    def of(cls, view: View | None, to_world: Floats, margin: float) -> "Sight":
        planes, from_eye, stretch = np.zeros((6, 4)), np.zeros((3, 4)), stretch_of(to_world)
        if view is None:
            return cls(planes, from_eye, stretch, 1, 1)
        if view.projection is not Projection.PANORAMIC:
            planes = view.with_margin(margin).frustum().planes @ to_world
        if view.projection is Projection.ORTHOGRAPHIC:
            nearest = float(view.high[0] - view.low[0])
        else:
            nearest, from_eye = view.near, np.column_stack([np.eye(3), -view.eye]) @ to_world
        focal = float(view.pixels_per_unit(np.array(nearest))) * nearest
        return cls(planes, from_eye, stretch, nearest, focal)

    def depth_outside(self, points: Floats) -> Floats:
        """How far each of (3, n) points is outside the frustum; negative inside it."""
        return -_applied(self.planes, points).min(axis=0)


def ranks(tree: DetailTree, sight: Sight, outside: float, crop: Crop | None = None) -> Floats:
    """Each merged splat's error in pixels, on a logarithmic scale. It never grows down the tree."""
    radius = tree.radius * np.float32(sight.stretch)
    from_eye = _applied(sight.from_eye, tree.centre)
    distance = np.maximum(np.sqrt(np.square(from_eye).sum(axis=0)) - radius, sight.nearest)
    beyond = np.maximum(sight.depth_outside(tree.centre) - radius, 0)
    distance = np.minimum(distance + FALLOFF * beyond, distance / max(outside, 1e-6))
    octaves = tree.log2_error + np.log2(max(sight.focal * sight.stretch, 1e-30) / distance)
    own = tree.states[: len(tree)]
    octaves[own & states.STALE != 0] += STALE_OCTAVES
    result = np.clip(octaves * RANKS_PER_OCTAVE, 1 - RANK_LIMIT, RANK_LIMIT - 1)
    result[~states.present(own)] = -RANK_LIMIT
    if crop:
        result[~crop.touches(tree.centre, tree.radius)] = -RANK_LIMIT
    return result


def least_rank(pixel_error: float) -> float:
    """The rank from which merged splats are too coarse."""
    return max(RANKS_PER_OCTAVE * math.log2(max(pixel_error, 1e-30)), 1 - RANK_LIMIT)


def least_rank_within(budget: int, rank: Floats, gained: Ints) -> int:
    """The lowest whole rank from which refining everything keeps the count within the budget."""
    gains = np.bincount((np.floor(rank) + RANK_LIMIT).astype(np.int16), gained, 2 * RANK_LIMIT)
    affordable = np.searchsorted(1 + np.cumsum(gains[::-1]), budget, side="right")
    return RANK_LIMIT - int(affordable)


def cut(
    tree: DetailTree, view: View | None, to_world: Floats, detail: Detail, crop: Crop | None = None
) -> Ints:
    """The rows to draw: each original splat, or exactly one of its ancestors.

    With no view there are no pixels, so only the budget limits the detail.
    """
    rank = ranks(tree, Sight.of(view, to_world, detail.margin), detail.outside, crop)
    least = least_rank(detail.pixel_error if view else 0)
    if detail.budget:
        least = max(least, least_rank_within(detail.budget, rank, tree.gained))
    return _beneath(tree, rank >= least)


def of_count(tree: DetailTree, most: int) -> Ints:
    """The rows of the cut with the least error for any view, and no more than `most` splats."""
    order = np.argsort(-tree.log2_error, kind="stable")
    refined = np.zeros(len(tree), bool)
    refined[order[np.cumsum(tree.gained[order]) < most]] = True
    return _beneath(tree, refined)


def _beneath(tree: DetailTree, refined: Mask) -> Ints:
    chosen = refined.take(tree.parent, mode="clip")
    chosen[0] = True
    chosen[: len(tree)] &= ~refined
    return np.flatnonzero(chosen & states.present(tree.states))


def thinning_rate(count: int, budget: int) -> int:
    """How many of every THINNING_PERIOD splats a budget keeps, where there is no tree."""
    over = 0 < budget < count
    return int(budget / count * THINNING_PERIOD * 0.999999) if over else THINNING_PERIOD


def thinned(count: int, rate: int) -> Mask:
    return np.resize(np.arange(THINNING_PERIOD) * rate % THINNING_PERIOD < rate, count)


def _applied(rows: Floats, points: Floats) -> Floats:
    rows = rows.astype(np.float32)
    return rows[:, :3] @ points + rows[:, 3:]
