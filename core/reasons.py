"""Why an object is kept or culled."""

from enum import IntEnum

import numpy as np

from .arrays import Ints, Mask


class Reason(IntEnum):
    NONE = 0  # nothing to draw, or not decided
    USER_HIDDEN = 1
    IN_VIEW = 2
    SELECTED = 3
    OPTED_OUT = 4
    UNKNOWN_BOUNDS = 5
    OWN_VISIBILITY = 6
    NOT_WORTH_HIDING = 7
    SHADOW = 8
    EMISSIVE = 9
    NEARBY = 10
    REFLECTED = 11
    NEEDED = 12
    SIMULATED = 13
    MOTION_BLUR = 14
    OUTSIDE = 15
    TOO_FAR = 16
    TOO_SMALL = 17


LABELS = {
    Reason.USER_HIDDEN: "Hidden or baked",
    Reason.IN_VIEW: "In view",
    Reason.SELECTED: "Selected or edited",
    Reason.OPTED_OUT: "Never cull",
    Reason.UNKNOWN_BOUNDS: "Bounds unknown",
    Reason.OWN_VISIBILITY: "Keyed visibility",
    Reason.NOT_WORTH_HIDING: "Cheaper to keep",
    Reason.SHADOW: "Casts a shadow",
    Reason.EMISSIVE: "Gives light",
    Reason.NEARBY: "Near the view",
    Reason.REFLECTED: "Seen in a mirror",
    Reason.NEEDED: "Used by others",
    Reason.SIMULATED: "In a simulation",
    Reason.MOTION_BLUR: "Motion blur",
    Reason.OUTSIDE: "Out of view",
    Reason.TOO_FAR: "Too far",
    Reason.TOO_SMALL: "Too small",
}


def is_culled(reasons: Ints) -> Mask:
    return reasons >= Reason.OUTSIDE


def tally(reasons: Ints) -> dict[str, int]:
    """How many objects have each reason that occurs, by the reason's name."""
    counts = np.bincount(reasons, minlength=len(Reason))
    return {reason.name: int(counts[reason]) for reason in LABELS if counts[reason]}
