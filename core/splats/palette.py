"""Higher SH as a gain times one of a few thousand shared shapes: the COMPACT quality.

The palette needs no data-block of its own. Its words lie along one more vertex attribute, so word
w of entry e is on vertex e * words + w, and a splat costs eight bytes of SH at any capture size.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Job
from . import packing
from .model import Splats
from .packing import PALETTE, PALETTE_ENTRY, SH, SLOT_BITS, Attributes, Encoding, Layout

MAX_ENTRIES = 2048
_MOST_EDITED_ENTRIES = 2**16
_GAIN = 2**SLOT_BITS - 1  # the bits of it in a word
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
    stored = [attributes.pop(SH.format(k)) for k in range(layout.sh_words)]
    attributes[PALETTE_ENTRY] = yield from nearest_entries(stored, words.T.ravel(), layout)
    attributes[PALETTE] = np.pad(words.T.ravel(), (0, count - words.size))


def nearest_entries(stored: list[Ints], palette: Ints, layout: Layout) -> Job[Ints]:
    """The entry and gain that come nearest to each splat's SH words."""
    shapes = _vectors(packing.unpack_sh(palette.reshape(-1, layout.sh_words).T, layout.sh_degree))
    lengths = np.maximum(np.linalg.norm(shapes, axis=1), 1e-9)
    directions, chosen = shapes / lengths[:, None], np.empty(len(stored[0]), np.int32)
    for start in range(0, len(chosen), _BLOCK):
        block = np.stack([word[start : start + _BLOCK] for word in stored])
        entry, along = _nearest(_vectors(packing.unpack_sh(block, layout.sh_degree)), directions)
        gain = packing.pack_gain(along / lengths[entry])
        chosen[start : start + _BLOCK] = gain | entry << SLOT_BITS
        yield start / len(chosen)
    return chosen


def expand(attributes: Attributes, layout: Layout) -> Attributes:
    """PALETTE attributes as the PACKED ones that they stand for."""
    entry = attributes[PALETTE_ENTRY]
    first = (entry >> SLOT_BITS) * layout.sh_words
    words = [attributes[PALETTE][first + k] for k in range(layout.sh_words)]
    words[0] = words[0] >> SLOT_BITS << SLOT_BITS | entry & _GAIN
    return attributes | {SH.format(k): word for k, word in enumerate(words)}


def dissolved(attributes: Attributes, layout: Layout) -> tuple[Attributes, Layout]:
    """The same splats with no palette, whether or not they had one."""
    if layout.encoding is not Encoding.PALETTE:
        return attributes, layout
    attributes = expand(attributes, layout)
    del attributes[PALETTE], attributes[PALETTE_ENTRY]
    return attributes, Layout(Encoding.PACKED, layout.sh_degree)


def with_changed(
    attributes: Attributes, layout: Layout, rows: Ints, change: Callable[[Splats], Splats]
) -> Attributes | None:
    """A palette and entries by which some rows' SH has had a linear change. None if it cannot fit.

    The rows keep their own gains, and get changed copies of their entries.
    """
    words = attributes[PALETTE].reshape(-1, layout.sh_words)
    entry, gain = attributes[PALETTE_ENTRY] >> SLOT_BITS, attributes[PALETTE_ENTRY] & _GAIN
    sh = np.pad(packing.unpack_sh(words.T, layout.sh_degree), ((1, 0), (0, 0), (0, 0)))
    zeros = np.zeros((4, len(words)), np.float32)
    copies = packing.pack_sh(change(Splats(zeros[:3], zeros[:3], zeros, zeros[0], sh)).sh[1:])
    gain[rows] = (gain[rows] + (copies[0] & _GAIN)[entry[rows]] - packing.GAIN_ONE).clip(0, _GAIN)
    copies[0] = copies[0] & ~_GAIN | packing.GAIN_ONE
    entry[rows] += len(words)
    used = np.bincount(entry, minlength=2 * len(words)) > 0
    words = np.concatenate([words, copies.T])[used]
    if words.size > len(entry) or len(words) > _MOST_EDITED_ENTRIES:
        return None
    entry = (np.cumsum(used) - 1).astype(np.int32)[entry]
    return {PALETTE: words.ravel(), PALETTE_ENTRY: gain | entry << SLOT_BITS}


def words_in(attributes: Attributes, layout: Layout) -> Ints:
    """The palette itself, without the padding that makes an attribute of it."""
    entries = (attributes[PALETTE_ENTRY].max() >> SLOT_BITS) + 1
    return attributes[PALETTE][: entries * layout.sh_words]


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
