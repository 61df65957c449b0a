"""Visibility over time, as (frames, objects) masks."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

import numpy as np

from .arrays import Ints, Mask

Thing = TypeVar("Thing", bound=Hashable)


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


class Spans(Generic[Thing]):
    """When things are hidden, gathered frame by frame, for things that are not known beforehand."""

    def __init__(self) -> None:
        self._frames = 0
        self._since: dict[Thing, int] = {}
        self._ended: list[tuple[Thing, int, int]] = []

    def add(self, hidden: set[Thing]) -> None:
        for thing in self._since.keys() - hidden:
            self._ended.append((thing, self._since.pop(thing), self._frames))
        self._since |= dict.fromkeys(hidden - self._since.keys(), self._frames)
        self._frames += 1

    def steady(self, longest_gap: int, extension: int) -> Iterator[tuple[Thing, int, int]]:
        """Each thing, from and until, as `without_short_gaps` and `extended` would leave them."""
        last = self._frames
        for thing, start, stop in (*self._ended, *((*each, last) for each in self._since.items())):
            if stop - start > longest_gap or start == 0 or stop == last:
                span = start + extension * (start > 0), stop - extension * (stop < last)
                if span[0] < span[1]:
                    yield thing, *span
