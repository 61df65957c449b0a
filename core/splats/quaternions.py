"""Quaternions as (4, n) arrays."""

import numpy as np

from ..arrays import Floats, Ints


def smallest_three(unit: Floats) -> tuple[Floats, Ints]:
    """The other components in order, signed so that the largest is positive, and which that is."""
    size = np.abs(unit)
    late = np.maximum(size[2], size[3]) > np.maximum(size[0], size[1])
    largest = (late * 2 + np.where(late, size[3] > size[2], size[1] > size[0])).astype(np.int32)
    three = np.where(largest <= np.arange(3)[:, None], unit[1:], unit[:3])
    sign = np.sign(unit.max(axis=0) + unit.min(axis=0))
    sign[sign == 0] = np.sign(unit[largest[sign == 0], sign == 0])
    return three * sign, largest


def from_smallest_three(three: Floats, largest: Ints) -> Floats:
    a, b, c = three
    d = np.sqrt(np.maximum(1 - a * a - b * b - c * c, 0))
    second, third = np.where(largest == 0, a, b), np.where(largest == 3, c, b)
    return np.where(largest == np.arange(4)[:, None], d, np.stack([a, second, third, c]))
