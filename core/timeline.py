"""Visibility over time, as (frames, objects) masks."""

import numpy as np

from .arrays import Ints, Mask


def extended(visible: Mask, frames: int) -> Mask:
    """Shown `frames` earlier and hidden as many later."""
    result = visible.copy()
    for shift in range(1, frames + 1):
        result[shift:] |= visible[:-shift]
        result[:-shift] |= visible[shift:]
    return result


def without_short_gaps(visible: Mask, longest: int) -> Mask:
    """An object that would vanish for up to `longest` frames stays instead."""
    result = visible.copy()
    for gap in range(1, min(longest, len(visible) - 2) + 1):
        bridged = visible[: -gap - 1] & visible[gap + 1 :]
        for step in range(1, gap + 1):
            result[step : step + len(bridged)] |= bridged
    return result


def keys(visible: Mask, first_frame: int) -> tuple[Ints, Mask]:
    """The frames at which one object's visibility changes, and whether it is hidden from each.

    Nothing is known of the frames before and after, so it is shown there.
    """
    padded = np.concatenate([[True], visible, [True]])
    changes = np.flatnonzero(padded[1:] != padded[:-1]) + 1
    places = np.concatenate([changes[:1] - 1, changes])
    return places + first_frame - 1, ~padded[places]
