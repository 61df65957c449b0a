"""The part of the detail tree that lies over one block of neighbouring splats."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, take
from .. import packing
from ..model import REACH_SIGMAS, Splats
from ..packing import Attributes, Layout
from . import harmonics, moments, tree
from .merging import Merges

VIEW_TINTING = 0.25 / (4 * np.pi)  # what mixing higher SH costs
_PIXELS_PER_ERROR = 11.0  # sets the scale of errors, so that one pixel of them cannot be seen
_SPARE = 1.001  # of a radius, for rounding
_STORED_RADIUS = _SPARE * 2 ** (1 / tree.STEPS_PER_OCTAVE)  # at most, as a multiple of the true one


@dataclass
class Nodes:
    """Splats that have no parent yet, original or merged."""

    rows: Floats  # moments
    sh: Iterable[Floats]  # as `harmonics` has them; originals' are unpacked when they are needed
    own: Floats  # see `own_of`
    bounds: Floats  # (3, n): the radius, the error's code and the level

    @classmethod
    def of(cls, attributes: Attributes, layout: Layout) -> "Nodes":
        splats = packing.unpack(attributes, layout.without_harmonics())
        bounds = np.zeros((3, len(splats)), np.float32)
        bounds[0] = reach_of(splats)
        sh = harmonics.unpack(attributes, layout, splats.sh[0])
        return cls(moments.of(splats), sh, own_of(splats), bounds)

    @classmethod
    def joined(cls, parts: list["Nodes"]) -> "Nodes":
        rows, sh, own, bounds = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(np.hstack(rows), np.hstack(sh), np.vstack(own), np.hstack(bounds))

    def __getitem__(self, chosen: Ints) -> "Nodes":
        sh, own = [take(each, chosen, 0) for each in self.sh], take(self.own, chosen, 0)
        return Nodes(take(self.rows, chosen), sh, own, take(self.bounds, chosen))


@dataclass
class Branches:
    """The merged splats over a block, each before its parent."""

    attributes: Attributes
    shape_words: Ints
    origin_words: Ints


def build(given: Nodes, most: int, fewest: int, layout: Layout) -> tuple[Branches, Ints, Nodes]:
    """Merge nodes down to about `most`, under parents with `fewest` children or more.

    Also returns the parent among those of each given node and each of those, and the nodes
    that have -1 for one.
    """
    merges = Merges(given.rows, most, fewest)
    rows, parent = merges.moments(), merges.parents()
    tops = np.flatnonzero(parent < 0)

    differences, stored_sh, top_sh = merges.zeros(), [], []
    for channel in given.sh:  # one at a time fits the cache
        every = merges.means(channel, differences)
        stored_sh.append(take(every, merges.stored, 0))
        top_sh.append(take(every, merges.nodes[tops], 0))
    sh, own = np.stack(stored_sh), merges.means(given.own)
    splats = moments.to_splats(rows, sh[None, :, :, 0].copy())
    attributes = packing.pack(splats, layout.without_harmonics()) | harmonics.pack(sh, layout)

    cost = merges.costs(VIEW_TINTING * np.fmin(differences, 100))
    bounds = _bounds(merges, given, splats, error_of(cost, merges.children), parent)
    radius, error, level = bounds[:, merges.given :]
    radius_code = tree.length_code(radius * _SPARE)
    shapes = tree.shape_words(error.astype(np.int32), radius_code, merges.children)
    origins = origin_words(take(own, merges.stored, 0))
    origins |= level.clip(0, tree.MOST_LEVEL).astype(np.int32)

    old, new = np.split(tops, [np.searchsorted(tops, merges.given)])
    top_rows = np.hstack([take(given.rows, old), take(rows, new - merges.given)])
    left = Nodes(top_rows, top_sh, take(own, merges.nodes[tops], 0), take(bounds, tops))
    return Branches(attributes, shapes, origins), parent, left


def _bounds(merges: Merges, given: Nodes, stored: Splats, error: Floats, parent: Ints) -> Floats:
    """A parent's sphere holds its children's and its error exceeds theirs, each with room to spare
    for rounding. So no view refines a splat without its parent, and a cut needs no traversal.
    """
    least = np.stack([reach_of(stored), tree.length_code(error), np.ones(len(stored))], dtype="f4")
    centres = np.hstack([given.rows[moments.MEAN], stored.position], dtype=np.float32)
    offset = np.subtract(centres, take(stored.position, parent), dtype=given.rows.dtype)
    step = np.ones((3, len(parent)), np.float32)
    step[0] = np.sqrt(np.square(offset).sum(axis=0)).clip(0, 1e30)
    factor = np.array([[_STORED_RADIUS], [1], [1]], np.float32)
    return merges.bounds(np.hstack([given.bounds, least]), factor, step)


def reach_of(splats: Splats) -> Floats:
    return REACH_SIGMAS * np.exp(splats.log_scale.max(axis=0).clip(-np.inf, 30))


def own_of(splats: Splats) -> Floats:
    """(n, 2): the opacity and log size, whose means over its originals a merged splat keeps."""
    return np.stack([splats.opacity, splats.log_scale.max(axis=0).clip(-30, 30)], axis=1)


def error_of(cost: Floats, children: Ints) -> Floats:
    """From the cost for each splat saved: refining in that order spends a budget best."""
    return np.sqrt(cost / np.maximum(children - 1, 1)) * _PIXELS_PER_ERROR


def origin_words(own: Floats) -> Ints:
    """What merged splats store of their originals, with room left for the level."""
    opacity = np.rint(own[:, 0] * 255).astype(np.int32)
    return opacity << tree.LEVEL_BITS | packing.pack_log_scale(own[:, 1]) << tree.OWN_SIZE_BIT
