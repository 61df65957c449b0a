"""SH as (splats, coefficients) for each colour channel, so that a splat's values lie together.

Merging picks splats out by number, which is several times slower in the layout of `Splats`. Turning
one layout into the other is slow too, so packed words are read and written here without it.
"""

from collections.abc import Iterator

import numpy as np

from ...arrays import Floats
from .. import packing
from ..model import sh_count
from ..packing import SH, SH_LEVELS, SLOT_BITS, Attributes, Encoding, Layout


def unpack(attributes: Attributes, layout: Layout, constant: Floats) -> Iterator[Floats]:
    """Each channel in turn, of splats whose (3, n) constant terms are known."""
    used = sh_count(layout.sh_degree)
    if layout.encoding is Encoding.FLOAT or not layout.sh_degree:
        for channel in range(3):
            higher = (attributes[SH.format(k)][:, channel] for k in range(used - 1))
            yield np.stack([constant[channel], *higher], axis=1)
        return
    words = np.stack([attributes[SH.format(k)] for k in range(layout.sh_words)], axis=1)
    words += words & -(2**SLOT_BITS)  # which gives each slot its own half of the word
    slots = np.ascontiguousarray(words.view(np.int16)[:, :used])
    step = (packing.unpack_gain(slots[:, 0]) / SH_LEVELS).repeat(used).reshape(-1, used)
    for channel in range(3):
        levels = slots & 31 << 5 * channel  # left where they are, which the step makes up for
        levels -= SH_LEVELS << 5 * channel
        values = levels.astype(np.float32)
        values *= step
        step *= 1 / 32
        values[:, 0] = constant[channel]
        yield values


def pack(sh: Floats, layout: Layout) -> Attributes:
    """The attributes of the higher coefficients of all three channels. It overwrites `sh`."""
    _, count, used = sh.shape
    if layout.encoding is Encoding.FLOAT or not layout.sh_degree:
        return {SH.format(k - 1): sh[:, :, k].T for k in range(1, used)}
    sh[:, :, 0] = 0
    largest = np.ascontiguousarray(np.abs(sh).max(axis=0).T).max(axis=0, initial=2.0**-24)
    sh *= (SH_LEVELS / largest)[:, None]
    sh += SH_LEVELS + 0.5
    red, green, blue = sh.astype(np.int16)
    slots = np.zeros((count, 2 * layout.sh_words), np.int16)
    slots[:, :used] = red + green * 32 + blue * 1024  # numpy shifts shorts far more slowly
    slots[:, 0] = packing.pack_gain(largest)
    words = slots.view(np.int32)
    words -= words >> 16 << SLOT_BITS
    return {SH.format(k): word for k, word in enumerate(np.ascontiguousarray(words.T))}
