"""A rough stand-in for a capture that is being read, which sharpens as its blocks come in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Floats
from . import origins, packing
from .model import Capture, Lazy, Splats
from .origins import Point
from .packing import POSITION, Attributes, Encoding, Layout

LAYOUT = Layout(Encoding.PACKED, 0)
MOST = 1_000_000  # splats in a sketch
_FEW = 200_000  # splats, which are read about as soon as glimpsed
_MOST_GROWTH = 6  # of a glimpsed splat, in typical sizes


@dataclass(eq=False)
class Sketch:
    attributes: Attributes
    origin: Point  # of the file, that the centres are relative to


class Sketcher:
    """Watches `capture` being read on any thread, after a glimpse: at once, if that is quick."""

    def __init__(self, capture: Capture) -> None:
        self._original, self.capture = capture, replace(capture, blocks=self._blocks)
        self._glimpsed: Attributes = {}
        self._parts: dict[int, tuple[int, Attributes]] = {}  # by block, with its length
        if not capture.glimpse_is_slow:
            self._take_glimpse()

    @property
    def share_read(self) -> float:
        return sum(length for length, _ in list(self._parts.values())) / self.capture.count

    @property
    def has_begun(self) -> bool:
        return bool(self._glimpsed or self._parts)

    def sketch(self) -> Sketch | None:
        """What has been read, and the glimpse of what has not."""
        parts = [part for _, part in list(self._parts.values())]
        if glimpsed := self._glimpsed:
            start = round(self.share_read * len(glimpsed[POSITION]))
            parts.append({name: values[start:] for name, values in glimpsed.items()})
        if not any(len(part[POSITION]) for part in parts):
            return None
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        origin = origins.choose(joined[POSITION])
        if any(origin):
            joined[POSITION] = joined[POSITION] - np.array(origin)
        joined[POSITION] = joined[POSITION].astype(np.float32, copy=False)
        return Sketch(joined, origin)

    def _take_glimpse(self) -> None:
        count, glimpse = self._original.count, self._original.glimpse
        if count > _FEW and glimpse and len(some := _usable(glimpse(1))):
            self._glimpsed = packing.pack(_blurred(some, count / len(some)), LAYOUT)

    def _blocks(self) -> Iterator[Lazy[Splats]]:
        if self._original.glimpse_is_slow and not self.has_begun:
            self._take_glimpse()
        for number, decode in enumerate(self._original.blocks()):
            yield partial(self._watched, number, decode)

    def _watched(self, number: int, decode: Lazy[Splats]) -> Splats:
        splats, share = decode(), MOST / self.capture.count
        kept = _thinned(_usable(splats), share, np.random.default_rng(number))
        self._parts[number] = len(splats), packing.pack(kept, LAYOUT)
        return splats


def _usable(splats: Splats) -> Splats:
    plain = splats.with_sh_degree(0)
    wanted = plain.is_valid() & plain.is_visible()
    return plain if wanted.all() else plain[wanted]


def _blurred(some: Splats, times_more: float) -> Splats:
    """Widen a random few to fill the gaps between them. Large ones would smear if they grew too."""
    growth = np.log(np.clip(times_more - 1, 1e-9, _MOST_GROWTH**2)) / 2
    blur = np.float32(np.median(_log_area(some)) / 2 + growth)
    return replace(some, log_scale=np.logaddexp(2 * some.log_scale, 2 * blur) / 2)


def _thinned(splats: Splats, share: float, rng: np.random.Generator) -> Splats:
    """Keep splats by their light, and give each the area of those that it stands for."""
    if share >= 1 or not len(splats):
        return splats
    area = _log_area(splats)
    light = np.exp(np.clip(area - np.median(area[::16]), -20, 20)) * splats.opacity
    chance = light * np.float32(share / light.mean())
    for _ in range(4):  # what the largest cannot use goes to the others
        chance = np.minimum(chance, 1)
        chance *= np.float32(share / chance.mean())
    rows = np.flatnonzero(rng.random(len(splats), np.float32) < chance)
    kept = splats[rows]
    return replace(kept, log_scale=kept.log_scale - np.log(np.minimum(chance[rows], 1)) / 2)


def _log_area(splats: Splats) -> Floats:
    sizes = np.maximum(splats.log_scale, -40)
    return sizes.sum(axis=0) - sizes.min(axis=0)
