"""Deciding, from the frames' own times, when work that should speed them up is worth its cost."""

_INTEREST = 0.01  # the share of all time that may go on attempts which do not pay
_LONGEST_FRAME = 2.0  # seconds; a longer gap is a pause
_MOST_CREDIT = 2.0
_MARGIN = 1.5  # work that has barely paid will not pay next time


class Payback:
    def __init__(self) -> None:
        self._credit = self._cost = self._promise = self._plain = 0.0
        self._last: float | None = None

    def frame(self, now: float, helped: bool) -> None:
        """Note the end of a frame, and whether the work was in force for it."""
        took, self._last = now - (now if self._last is None else self._last), now
        if not 0 < took < _LONGEST_FRAME:
            return
        if not helped:
            self._plain = min(took, (self._plain + took) / 2) if self._plain else took
        saved = self._plain - took if helped and self._plain else 0
        self._credit = min(self._credit + saved + _INTEREST * took, _MOST_CREDIT)

    def is_worth_trying(self, frames: int) -> bool:
        """Whether work that would last so many frames is paid for, or promises to pay twice."""
        promising = self._promise * self._plain * frames > 2 * self._cost
        return self._credit >= (0 if promising else self._cost)

    def worked(self, start: float, end: float, promise: float, in_a_pause: bool) -> None:
        """Note the work, and the share of a frame that it promises to save."""
        self._cost, self._promise = end - start, promise
        if in_a_pause:
            self._last = None
        else:
            # What earlier work saved is the user's, and pays for no more.
            self._credit, self._last = min(self._credit, 0) - _MARGIN * self._cost, end
