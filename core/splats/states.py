"""What has become of each splat, as bits. An edit changes these, so rows keep their numbers."""

import numpy as np

from ..arrays import Ints, Mask
from .packing import POSITION, Attributes

STATE = "octant_state"  # eight bits; absent until the first edit

HIDDEN = 1
DELETED = 2  # also on a merged splat that has nothing left to stand for
GONE = HIDDEN | DELETED
STALE = 4  # a merged splat that still looks as it did before some of its originals went
MIXED = 8  # a merged splat that has been stale, so it will be again when they come back


def of(attributes: Attributes) -> Ints:
    if STATE in attributes:
        return attributes[STATE]
    return np.zeros(len(attributes[POSITION]), np.int8)


def present(states: Ints) -> Mask:
    return states & GONE == 0
