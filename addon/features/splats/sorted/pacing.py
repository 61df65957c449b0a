"""A viewport's picture: as detailed as the frame rate allows, and in full once the view rests."""

import time
from contextlib import suppress

from .....core.arrays import Floats
from .....core.progress import Job
from .....core.splats.detail.budgets import AdaptiveBudget, shared_out
from .....core.view import View
from . import textures
from .device import Device
from .params import AUTOMATIC_BUDGET, Placed
from .renderer import Renderer

REST_SECONDS = 0.2
_SHARE_OF_FRAME = 0.75  # Blender needs the rest
_LONGEST_SECONDS = 0.5  # of refining in one redraw
_MOST_SPLATS = 20_000_000  # at rest; sorting them takes a gigabyte


class PacedPicture:
    def __init__(self, device: Device) -> None:
        self._device, self._quick = device, Renderer(device)
        self.shown = self._quick
        self.budget = AdaptiveBudget(AUTOMATIC_BUDGET)
        self._drawn_for: object = None
        self._depth: Floats | None = None
        self._changed_at: float | None = None  # while refining is still to be done
        self._updated_at = 0.0
        self._refining: Job[Renderer] | None = None

    def update(
        self,
        objects: list[Placed],
        view: View,
        window: Floats,
        depth: Floats,
        frame_seconds: float,
    ) -> None:
        """Spend about a frame on `shown`."""
        inputs = [(placed.block(view, window), placed.key) for placed in objects]
        seconds = frame_seconds * _SHARE_OF_FRAME
        if inputs != self._drawn_for or depth is not self._depth:
            self._drawn_for, self._refining, self.shown = None, None, self._quick
            self._draw_quickly(objects, view, window, depth, seconds)
            self._drawn_for, self._depth = inputs, depth
            self._changed_at = time.monotonic() if any(o.is_automatic for o in objects) else None
        elif self.wait() == 0:
            began = self._refining is not None
            self._refining = self._refining or self._refined(objects, view, window, depth)
            # Where Blender's own redraw is slow, it would otherwise take nearly all of the time.
            between = min(time.monotonic() - self._updated_at, _LONGEST_SECONDS)
            self._go_on(self._refining, max(seconds, between if began else 0))
        self._updated_at = time.monotonic()

    def wait(self) -> float | None:
        """The seconds until there is refining to do, or None if the picture is final."""
        if self._changed_at is None:
            return None
        return max(self._changed_at + REST_SECONDS - time.monotonic(), 0)

    def _draw_quickly(
        self, objects: list[Placed], view: View, window: Floats, depth: Floats, seconds: float
    ) -> None:
        objects = [placed.favouring_seen() for placed in objects]
        if not (wanted := sum(_wanted(objects))):
            self._quick.render(objects, view, window, depth)
            return
        while True:
            shares = shared_out(self.budget.splats, _wanted(objects))
            within = [o.within(n) if n else o for o, n in zip(objects, shares, strict=True)]
            start = time.perf_counter()
            try:
                self._quick.render(within, view, window, depth)
                break
            except MemoryError:
                if not self.budget.lower_ceiling():
                    raise
        self._device.wait()
        self.budget.adapt((time.perf_counter() - start) / seconds, min(wanted, _most_splats()))

    def _refined(
        self, objects: list[Placed], view: View, window: Floats, depth: Floats
    ) -> Job[Renderer]:
        full, shares = Renderer(self._device), shared_out(_most_splats(), _wanted(objects))
        resting = [o.at_rest(n) if n else o for o, n in zip(objects, shares, strict=True)]
        with suppress(MemoryError):  # the quick picture will do
            yield from full.steps(resting, view, window, depth, self.budget.splats)
            full.ellipses = None  # they are large, and any change starts from the quick ones
            return full
        return self._quick

    def _go_on(self, job: Job[Renderer], seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        try:
            while True:
                next(job)
                self._device.wait()
                if time.perf_counter() >= deadline:
                    return
        except ReferenceError:  # an undo has replaced the objects, so start over
            self._refining = None
        except StopIteration as end:
            self.shown, self._refining, self._changed_at = end.value, None, None


def _wanted(objects: list[Placed]) -> list[int]:
    return [o.splats.info.count * o.is_automatic for o in objects]


def _most_splats() -> int:
    return min(_MOST_SPLATS, textures.most_slots() // 2)
