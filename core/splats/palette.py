"""Higher SH as a gain times one of a few thousand shared shapes: the COMPACT quality.

The palette needs no data-block of its own. Its words lie along one more vertex attribute, so word
w of entry e is on vertex e * words + w, and a splat costs eight bytes of SH at any capture size.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Job
from . import packing
from .packing import PALETTE, PALETTE_ENTRY, SH, SLOT_BITS, Attributes, Layout

MAX_ENTRIES = 2048
_TRAINING_SPLATS = 32768
_ROUNDS = 8
_BLOCK = 2048


def pays_off(layout: Layout, count: int) -> bool:
    return 2 < layout.sh_words <= count


def compress(attributes: Attributes, layout: Layout) -> Job[None]:
    """Turn PACKED attributes into PALETTE ones, in place."""
    count = len(attributes[packing.POSITION])
    rng = np.random.default_rng(0)
    rows = np.sort(rng.choice(count, min(count, _TRAINING_SPLATS), replace=False))
    sample = packing.unpack({name: values[rows] for name, values in attributes.items()}, layout)
    # A splat shows in proportion to its area; the root keeps a sky shell from taking every entry.
    weights = sample.opacity * np.exp(sample.log_scale.max(axis=0))
    entries = min(count // layout.sh_words, MAX_ENTRIES)
    words = packing.pack_sh(_train(_vectors(sample.sh[1:]), weights, entries, rng))
    words[0] = words[0] >> SLOT_BITS << SLOT_BITS | packing.GAIN_ONE
    shapes = _vectors(packing.unpack_sh(words, layout.sh_degree))
    lengths = np.maximum(np.linalg.norm(shapes, axis=1), 1e-9)
    directions = shapes / lengths[:, None]

    stored = [attributes.pop(SH.format(k)) for k in range(layout.sh_words)]
    chosen = np.empty(count, np.int32)
    for start in range(0, count, _BLOCK):
        block = np.stack([word[start : start + _BLOCK] for word in stored])
        entry, along = _nearest(_vectors(packing.unpack_sh(block, layout.sh_degree)), directions)
        gain = packing.pack_gain(along / lengths[entry])
        chosen[start : start + _BLOCK] = gain | entry << SLOT_BITS
        yield start / count
    attributes[PALETTE_ENTRY] = chosen
    attributes[PALETTE] = np.pad(words.T.ravel(), (0, count - words.size))


def expand(attributes: Attributes, layout: Layout) -> Attributes:
    """PALETTE attributes as the PACKED ones that they stand for."""
    entry = attributes[PALETTE_ENTRY]
    first = (entry >> SLOT_BITS) * layout.sh_words
    words = [attributes[PALETTE][first + k] for k in range(layout.sh_words)]
    words[0] = words[0] >> SLOT_BITS << SLOT_BITS | entry & 2**SLOT_BITS - 1
    return attributes | {SH.format(k): word for k, word in enumerate(words)}


def words_in(attributes: Attributes, layout: Layout) -> Ints:
    """The palette itself, without most of the padding that makes an attribute of it."""
    return attributes[PALETTE][: MAX_ENTRIES * layout.sh_words]


def _vectors(higher: Floats) -> Floats:
    return np.ascontiguousarray(higher.reshape(-1, higher.shape[-1]).T)


def _nearest(vectors: Floats, directions: Floats) -> tuple[Ints, Floats]:
    """The direction that each vector goes farthest along, and how far."""
    starts = range(0, len(vectors), _BLOCK)
    best = np.concatenate([(vectors[s : s + _BLOCK] @ directions.T).argmax(axis=1) for s in starts])
    return best, np.einsum("ij,ij->i", vectors, directions[best])


def _train(vectors: Floats, weights: Floats, entries: int, rng: np.random.Generator) -> Floats:
    """Weighted k-means on directions, as (coefficients, 3, entries)."""
    energy = weights * np.square(vectors).sum(axis=1, dtype=np.float64) + 1e-30
    sums = vectors[np.argsort(rng.exponential(size=len(vectors)) / energy)[:entries]]
    for _ in range(_ROUNDS):
        directions = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-20)
        best, along = _nearest(vectors, directions)
        pulls = vectors.T * (weights * along)
        sums = np.stack([np.bincount(best, pull, entries) for pull in pulls], axis=1)
        sums = (sums / np.maximum(np.abs(sums).max(axis=1, keepdims=True), 1e-300)).astype("f4")
    return sums.T.reshape(-1, 3, entries)
