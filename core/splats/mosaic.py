"""A capture that comes in chunks, such as a tileset's tiles, and is drawn as one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Mask
from . import packing
from .detail.cut import Sight
from .loading import StoredSplats
from .model import REACH_SIGMAS, sh_count
from .packing import POSITION, SCALE, SH, Attributes, Encoding, Layout
from .rays import Ray

_PROBES = 64  # centres of a chunk, which tell how much of it is in view


@dataclass(eq=False)
class Chunk:
    """Packed splats with no detail tree, in the frame of the whole capture. They never change."""

    stored: StoredSplats
    error: float = 0.0  # of drawing it in place of finer chunks
    coarser: "Chunk | None" = None  # what may be drawn in place of it and its siblings

    @cached_property
    def probes(self) -> Floats:
        rows = (np.arange(_PROBES) + 0.5) * self.stored.count / _PROBES
        return self.stored.attributes[POSITION][rows.astype(int)]

    @property
    def shapes(self) -> StoredSplats:
        """Its splats without their harmonics."""
        layout = self.stored.layout.without_harmonics()
        attributes = {name: self.stored.attributes[name] for name in (POSITION, *layout.data_types)}
        return replace(self.stored, attributes=attributes, layout=layout)

    def may_meet(self, ray: Ray) -> bool:
        ends = (self._box - ray.origin) / np.where(ray.direction == 0, 1e-30, ray.direction)
        return bool(max(ends.min(axis=0).max(), 0) <= min(ends.max(axis=0).min(), ray.end))

    @cached_property
    def _box(self) -> Floats:
        """The (2, 3) corners around all that it shows."""
        attributes = self.stored.attributes
        reach = REACH_SIGMAS * np.exp(packing.largest_log_scale(attributes[SCALE]))
        return np.array([((x - reach).min(), (x + reach).max()) for x in attributes[POSITION].T]).T


class Mosaic:
    """The chunks that are shown at one moment, and the coarser ones above them."""

    def __init__(self, shown: Iterable[Chunk] = ()) -> None:
        self.shown = list(shown)
        places: dict[Chunk, int] = {}
        lines = [_line_down_to(chunk) for chunk in self.shown]
        for line in lines:
            for chunk in line:
                places.setdefault(chunk, len(places))
        self.chunks = list(places)  # a coarser one comes before those that it stands for
        self.counts = np.array([chunk.stored.count for chunk in self.chunks], int)
        self._parents = np.array([places[c.coarser] if c.coarser else -1 for c in places], int)
        self._lines = np.array([places[chunk] for line in lines for chunk in line], int)
        self._ends = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
        self.finest: Mask = np.isin(np.arange(len(places)), [places[c] for c in self.shown])
        self.count = int(self.counts[self.finest].sum())
        self.layout = _layout_of(chunk.stored for chunk in self.chunks)
        self.antialiased = any(chunk.stored.antialiased for chunk in self.chunks)

    def cut(self, sight: Sight, budget: int) -> tuple[Mask, float]:
        """The chunks with about `budget` splats in view at most, and how many they have there.

        It covers what the shown ones do, once. The coarsest may exceed the budget.
        """
        probes = self._probes.reshape(-1, 3).T
        seen = (sight.depth_outside(probes) <= 0).reshape(-1, _PROBES)
        away = np.linalg.norm(sight.from_eye[:, :3] @ probes + sight.from_eye[:, 3:], axis=0)
        closeness = (seen / np.maximum(away, sight.nearest).reshape(seen.shape)).max(axis=1)
        sizes = np.array([chunk.stored.count for chunk in self.shown], float)
        shares = self._summed(sizes * seen.mean(axis=1)) / self._summed(sizes)
        costs, need = shares * self.counts, np.zeros(len(self.chunks))
        np.maximum.at(need, self._lines, closeness[self._ends])

        below = self._parents >= 0
        gains = np.bincount(self._parents[below], costs[below], len(costs)) - costs
        order = np.argsort(-need * self._errors, kind="stable")
        order = order[~self.finest[order] & (need[order] > 0)]
        fits = costs[~below].sum() + np.cumsum(gains[order]) <= budget
        refined = np.zeros(len(costs) + 1, bool)
        refined[[-1, *order[np.logical_and.accumulate(fits)]]] = True
        chosen = refined[self._parents] & ~refined[:-1]
        return chosen, float(costs[chosen].sum())

    @cached_property
    def _probes(self) -> Floats:
        return np.array([chunk.probes for chunk in self.shown])

    @cached_property
    def _errors(self) -> Floats:
        """Each chunk's, raised to that of the finer ones, which some tilesets make larger."""
        errors = np.array([chunk.error for chunk in self.chunks])
        for place in np.flatnonzero(self._parents >= 0)[::-1]:
            errors[self._parents[place]] = max(errors[self._parents[place]], errors[place])
        return errors

    def _summed(self, of_shown: Floats) -> Floats:
        return np.bincount(self._lines, of_shown[self._ends], len(self.chunks))


def joined(parts: Sequence[StoredSplats], most: int = 0) -> StoredSplats:
    """All the splats, or about `most`, as one capture of the highest SH degree among them."""
    layout = _layout_of(parts)
    step = sum(part.count for part in parts) // most + 1 if most else 1
    every = [widened(part, layout) for part in parts]
    attributes = {name: np.concatenate([each[name][::step] for each in every]) for name in every[0]}
    antialiased = any(part.antialiased for part in parts)
    return StoredSplats(attributes, layout, len(attributes[POSITION]), [], antialiased)


def widened(stored: StoredSplats, layout: Layout) -> Attributes:
    """Its attributes in a layout of a higher SH degree, with zeros for what it lacks."""
    attributes, own = dict(stored.attributes), stored.layout
    if own == layout:
        return attributes
    zeros = packing.pack_sh(np.zeros((sh_count(layout.sh_degree) - 1, 3, 1), np.float32))[:, 0]
    for k in range(own.sh_words, layout.sh_words):
        attributes[SH.format(k)] = np.full(stored.count, zeros[k], np.int32)
    if own.sh_degree and sh_count(own.sh_degree) % 2:  # its last word has a slot to spare
        last = own.sh_words - 1
        spare = zeros[last] >> packing.SLOT_BITS << packing.SLOT_BITS
        attributes[SH.format(last)] = attributes[SH.format(last)] | spare
    return attributes


def _layout_of(parts: Iterable[StoredSplats]) -> Layout:
    return Layout(Encoding.PACKED, max((part.layout.sh_degree for part in parts), default=0))


def _line_down_to(chunk: Chunk) -> list[Chunk]:
    line = [chunk]
    while coarser := line[-1].coarser:
        line.append(coarser)
    return line[::-1]
