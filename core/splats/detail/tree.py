"""The detail tree as two vertex attributes. docs/format.md gives the bit layout."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats, Ints, Mask
from .. import states
from ..packing import POSITION, Attributes

PARENT = "octant_parent"
NODE = "octant_node"

LENGTH_BITS = 14
STEPS_PER_OCTAVE = 128  # of errors and radii
LENGTH_ONE = 64 * STEPS_PER_OCTAVE
LEVEL_BITS = 5
MOST_LEVEL = 2**LEVEL_BITS - 1
OWN_SIZE_BIT = LEVEL_BITS + 8


@dataclass(frozen=True)
class DetailTree:
    """A tree of merged splats. They come first, the root at 0, and the originals after them."""

    parent: Ints  # of every splat
    centre: Floats  # (3, merged)
    shape_words: Ints  # of the merged splats: their error, radius and children
    origin_words: Ints  # likewise: their level, and the opacity and size of their originals
    states: Ints  # of every splat

    def __len__(self) -> int:
        return len(self.shape_words)

    @classmethod
    def of(cls, attributes: Attributes) -> "DetailTree | None":
        """The stored tree; None if there is none, or deleting or adding vertices broke it."""
        if PARENT not in attributes or NODE not in attributes:
            return None
        parent, words = attributes[PARENT], attributes[NODE]
        if not len(parent) or parent[0] != -len(parent):
            return None
        merged = words[-1]
        centre = np.ascontiguousarray(attributes[POSITION][:merged].T)
        return cls(
            parent, centre, words[:merged], words[merged : 2 * merged], states.of(attributes)
        )

    def with_states(self, equal: Ints) -> "DetailTree":
        """The tree over a copy of its states, with all that has been worked out."""
        vars(other := copy(self))["states"] = equal
        return other

    def note_shown(self, counts: Ints) -> None:
        """Set `shown_counts`, after states have changed."""
        vars(self)["shown_counts"] = counts

    @property
    def log2_error(self) -> Floats:
        return _octaves(self.shape_words)

    @property
    def radius(self) -> Floats:
        """The radius of a sphere that holds the splat and the spheres of its children."""
        return np.exp2(_octaves(self.shape_words >> LENGTH_BITS))

    @property
    def gained(self) -> Ints:
        """How many more splats are drawn when the children replace this one."""
        return self.shape_words >> 2 * LENGTH_BITS & 7

    @property
    def level(self) -> Ints:
        """The longest way down to an original splat."""
        return self.origin_words & MOST_LEVEL

    @cached_property
    def waves(self) -> list[Ints]:
        """The merged rows in groups, each of which has its children in earlier groups."""
        level = self.level.astype(np.uint8)
        ends = np.cumsum(np.bincount(level, minlength=MOST_LEVEL + 1))
        *groups, highest = np.split(np.argsort(level, kind="stable"), ends[:-1])
        # Levels stop at the highest, but a parent's row is always before its children's.
        return [group for group in groups if len(group)] + list(highest[::-1, None])

    @cached_property
    def shown_counts(self) -> Ints:
        """`count` of the originals that are neither hidden nor deleted."""
        return self.count(states.present(self.states)).astype(np.int32)

    def count(self, chosen: Mask) -> Ints:
        """How many chosen originals each merged splat stands for. `chosen` spans all rows."""
        counts = np.bincount(self.parent[len(self) :][chosen[len(self) :]], minlength=len(self))
        filled = counts > 0
        for wave in self.waves[:-1]:  # the last is the root
            rows = wave[filled.take(wave)]
            np.add.at(counts, above := self.parent[rows], counts[rows])
            filled[above] = True
        return counts


def originals(attributes: Attributes) -> Ints:
    """The rows that are not merged splats, even in a broken tree."""
    if NODE not in attributes:
        return np.arange(len(attributes[POSITION]))
    return np.flatnonzero(attributes[NODE] >= 0)


def shape_words(error_code: Ints, radius_code: Ints, children: Ints) -> Ints:
    gained = children.astype(np.int32) - 1
    error_code = error_code.clip(0, 2**LENGTH_BITS - 1)
    return error_code | radius_code << LENGTH_BITS | gained << 2 * LENGTH_BITS | -(2**31)


def node_words(shapes: Ints, origins: Ints, total: int) -> Ints:
    """The NODE attribute of a tree with `total` rows."""
    words = np.zeros(total, np.int32)
    words[: 2 * len(shapes)], words[-1] = np.concatenate([shapes, origins]), len(shapes)
    return words


def length_code(length: Floats) -> Ints:
    """A length as its logarithmic code, rounded up."""
    steps = np.ceil(np.log2(np.maximum(length, 1e-30)) * STEPS_PER_OCTAVE) + LENGTH_ONE
    return steps.clip(0, 2**LENGTH_BITS - 1).astype(np.int32)


def length_of(code: Ints) -> Floats:
    return np.exp2(_octaves(code))


def _octaves(word: Ints) -> Floats:
    return ((word & 2**LENGTH_BITS - 1) - LENGTH_ONE).astype(np.float32) / STEPS_PER_OCTAVE
