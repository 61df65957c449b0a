"""Choosing which splats to merge: the nearby pairs whose merging changes the picture least."""

import numpy as np

from ...arrays import MORTON_BITS, Floats, Ints, morton
from ..covariance import area, spread
from .moments import COLOUR, COVARIANCE, MEAN, WEIGHT

# These gave the best detail PSNR in benchmarks/splat_detail.py.
_NEIGHBOURS = 3  # on each side, along a space-filling curve
_CHEAPEST_SHARE = 0.6  # of the splats may merge in one round
_BLURRING = 0.1  # what growing costs where the colours agree
_TINTING = 0.15  # what mixing colours costs where nothing grows


def curve_order(positions: Floats, turn: int = 0) -> Ints:
    """The order of points along a Morton curve. Each `turn` puts its seams elsewhere."""
    sample = positions[:, :: positions.shape[1] // 256 + 1].astype(np.float64)
    middle = np.median(sample, axis=1, keepdims=True)
    size = float(np.median(np.abs(sample - middle).max(axis=0))) * 8 or 1.0
    shift = (np.array([[0.8191725], [0.6710436], [0.5497005]]) * turn) % 1
    codes = np.empty(positions.shape[1], np.int64)
    for start in range(0, len(codes), 65536):
        place = positions[:, start : start + 65536] - middle
        # Far things are drawn in, so that a sky shell does not use up the grid's precision.
        place /= size + np.abs(place).max(axis=0)
        cells = (np.roll(place, turn, axis=0) + 1 + shift) * (2**MORTON_BITS / 3.0001)
        codes[start : start + 65536] = morton(cells.T)
    return np.argsort(codes)


class Features:
    """What `cost` reads, in units that keep a block's values within float32."""

    def __init__(self, rows: Floats) -> None:
        sample = rows[:, :: rows.shape[1] // 256 + 1]
        self._middle = np.median(sample[MEAN], axis=1, keepdims=True)
        self.unit_area = float(np.median(sample[WEIGHT]))

    def __call__(self, rows: Floats) -> Floats:
        features = rows[: COLOUR.stop + 1] / self.unit_area
        features[MEAN] = (rows[MEAN] - self._middle) / np.sqrt(self.unit_area)
        features[COLOUR] = rows[COLOUR].clip(0, 1)
        features[-1] = np.log(area(features[COVARIANCE]))
        return features


def cost(a: Floats, b: Floats) -> Floats:
    """An estimate of the squared difference in the picture, summed over its area."""
    weight = a[WEIGHT] + b[WEIGHT]
    share = b[WEIGHT] / weight
    step = b - a
    covariance = a[COVARIANCE] + step[COVARIANCE] * share + spread(step[MEAN], share)
    growth = np.maximum(np.log(area(covariance)) - a[-1] - step[-1] * share, 0)
    colour = np.square(step[COLOUR]).sum(axis=0)
    return growth * weight * (_BLURRING + colour) + _TINTING * colour * a[WEIGHT] * share


def cheapest_pairs(features: Floats, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Pairs of columns that are each other's cheapest neighbour. They come in curve order."""
    count = features.shape[1]
    places = np.arange(count)
    best, gaps = np.full(count, np.inf, np.float32), np.zeros(count, np.int8)
    for gap in range(1, min(_NEIGHBOURS + 1, count)):
        with np.errstate(all="ignore"):
            costs = np.fmin(cost(features[:, :-gap], features[:, gap:]), 1e30) + 1e-9
        # Among equal costs, as duplicates and grids have, few choices would be mutual.
        costs *= 1 + rng.random(len(costs), np.float32) / 32
        for side, step in ((slice(gap, None), -gap), (slice(None, -gap), gap)):
            gaps[side] += (costs < best[side]) * (np.int8(step) - gaps[side])
            np.minimum(best[side], costs, out=best[side])
    partner = places + gaps
    limit = np.quantile(best[:: count // 512 + 1], _CHEAPEST_SHARE)
    first = np.flatnonzero((gaps > 0) & (partner[partner] == places) & (best <= limit))
    if len(first) <= count // 64:  # keeps the number of rounds logarithmic
        return places[:-1:2], places[1::2]
    return first, partner[first]
