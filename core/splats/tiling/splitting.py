"""Dividing splats in two, so that each half has a small box around it."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Mask
from . import rows as records
from .rows import Rows

REACH = (
    1.0  # sigmas that a box holds; with more, large splats would pull in detail from out of view
)
_SAMPLED = 1024
_SIZE, _DISTANCE = 3, 4  # keys, after the three axes
_LEAST_SHARE = 0.4  # of the splats, on each side of a plane
_FEWEST_APART = 1 / 64  # the share of large or distant splats that may get tiles of their own
_WORTH_PARTING = 0.7  # of a plane's cost


@dataclass(frozen=True)
class Split:
    """By a plane, or else parting large or distant splats, such as a sky, from the others."""

    key: int
    middle: Floats
    value: float
    luck: float  # divides those that have just that value

    def is_first(self, rows: Rows) -> Mask:
        keys = _keys(rows, self.key, self.middle)
        return (keys < self.value) | ((keys == self.value) & (rows["luck"] <= self.luck))


def choose(rows: Rows) -> Split:
    """The split of two or more splats that is best for a sample of them."""
    rows = rows[:: len(rows) // _SAMPLED + 1].copy()
    count, middle = len(rows), np.median(rows["position"], axis=0)
    keys = np.array([_keys(rows, key, middle) for key in range(5)])
    order = np.lexsort((np.broadcast_to(rows["luck"], keys.shape), keys))
    place, reach = (rows["position"] - middle).T, REACH * keys[_SIZE]
    ends = np.vstack([reach - place, reach + place])[:, order]
    before, after = _squared_sizes(ends)[:, :-1], _squared_sizes(ends[..., ::-1])[:, -2::-1]
    share = np.arange(1, count) / count
    cost = before * share + after * (1 - share)
    cost *= 1 + np.abs(share - 0.5) / 100  # where all else is equal
    cost += np.abs(share - 0.5) * 1e-300
    cost[:_SIZE, np.abs(share - 0.5) > 0.5 - _LEAST_SHARE + 0.5 / count] = np.inf
    cost[_SIZE:, np.abs(share - 0.5) > 0.5 - _FEWEST_APART] = np.inf
    cost[_SIZE:] /= _WORTH_PARTING
    key, last = np.unravel_index(np.argmin(cost), cost.shape)
    row = order[key, last]
    return Split(int(key), middle, keys[key, row], rows["luck"][row])


def _keys(rows: Rows, key: int, middle: Floats) -> Floats:
    if key == _SIZE:
        return records.sizes(rows)
    if key == _DISTANCE:
        return np.abs(rows["position"] - middle).max(axis=1)
    return rows["position"][:, key]


def _squared_sizes(ends: Floats) -> Floats:
    """The squared diagonal of the box around the first splat, the first two, and so on."""
    box = np.maximum.accumulate(ends, axis=-1)
    return np.square(box[:3] + box[3:]).sum(axis=0)
