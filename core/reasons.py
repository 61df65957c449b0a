"""Why an object is kept or culled."""

from enum import IntEnum, auto

import numpy as np

from .arrays import Ints, Mask


class Reason(IntEnum):
    """Where parts of an object differ, it gets the first of their reasons."""

    NONE = 0  # nothing to draw, or not decided
    USER_HIDDEN = auto()
    IN_VIEW = auto()
    SELECTED = auto()
    OPTED_OUT = auto()
    UNKNOWN_BOUNDS = auto()
    OWN_VISIBILITY = auto()
    NOT_WORTH_HIDING = auto()
    EMISSIVE = auto()
    REFLECTED = auto()
    SHADOW = auto()
    SKY = auto()
    BOUNCE = auto()
    NEARBY = auto()
    NEEDED = auto()
    SIMULATED = auto()
    MOTION_BLUR = auto()
    COVERED = auto()
    OUTSIDE = auto()
    TOO_FAR = auto()
    TOO_SMALL = auto()


LABELS = {
    Reason.USER_HIDDEN: "Hidden or baked",
    Reason.IN_VIEW: "In view",
    Reason.SELECTED: "Selected or edited",
    Reason.OPTED_OUT: "Never cull",
    Reason.UNKNOWN_BOUNDS: "Bounds unknown",
    Reason.OWN_VISIBILITY: "Keyed visibility",
    Reason.NOT_WORTH_HIDING: "Cheaper to keep",
    Reason.SHADOW: "Casts a shadow",
    Reason.SKY: "Blocks the sky",
    Reason.BOUNCE: "Bounces light",
    Reason.EMISSIVE: "Gives light",
    Reason.NEARBY: "Near the view",
    Reason.REFLECTED: "Seen in a mirror",
    Reason.NEEDED: "Used by others",
    Reason.SIMULATED: "In a simulation",
    Reason.MOTION_BLUR: "Motion blur",
    Reason.COVERED: "Covered",
    Reason.OUTSIDE: "Out of view",
    Reason.TOO_FAR: "Too far",
    Reason.TOO_SMALL: "Too small",
}


_CULLED = np.isin(list(Reason), [Reason.COVERED, Reason.OUTSIDE, Reason.TOO_FAR, Reason.TOO_SMALL])
_KEPT = ~_CULLED & ~np.isin(list(Reason), [Reason.NONE, Reason.USER_HIDDEN])


def is_culled(reasons: Ints) -> Mask:
    return _CULLED.take(reasons)


def is_kept(reasons: Ints) -> Mask:
    """Drawn, and neither culled nor hidden by the user."""
    return _KEPT.take(reasons)


def tally(reasons: Ints) -> dict[str, int]:
    """How many objects have each reason that occurs, by the reason's name."""
    counts = np.bincount(reasons, minlength=len(Reason))
    return {reason.name: int(counts[reason]) for reason in LABELS if counts[reason]}
