"""Telling from a sample whether a writer kept scales as logarithms, and opacities as logits.

Writers get this wrong both ways, and no header says so. Each test is passed only by values that
the format's own convention could not sensibly give.
"""

import numpy as np

from ...arrays import Floats
from .. import origins

LOG_SCALES = "its scales are logarithms, against its format, and were read as such"
PLAIN_SCALES = "its scales are not logarithms, against its format, and were read as lengths"
LOGITS = "its opacities are logits, against its format, and were read as such"
PLAIN_OPACITIES = "its opacities run from 0 to 1, against its format, and were read as such"

_ENOUGH = 100  # splats, for their being within a range to be no chance
_STRETCHES, _STRETCH = 16, 256
_SMALL = 0.2
_ABSURD = 1e19


def stretches(count: int) -> list[tuple[int, int]]:
    """The start and size of some runs of rows, spread over a file that may be sorted."""
    step = max(count // _STRETCHES, _STRETCH)
    return [(start, min(_STRETCH, count - start)) for start in range(0, count, step)]


def are_logs(lengths: Floats) -> bool:
    """Whether what should be lengths are logarithms. Small ones of either sign are lengths."""
    negative = lengths[lengths < 0]
    return bool(negative.size) and not (
        negative.size < 0.75 * lengths.size and np.nanmedian(np.abs(lengths)) < _SMALL
    )


def are_lengths(logs: Floats, centres: Floats) -> bool:
    """Whether what should be (3, n) logarithms are lengths.

    None is negative, and as logarithms they would all be about 1, or as large as the capture.
    """
    usable = np.isfinite(logs).all(axis=0) & np.isfinite(centres).all(axis=0)
    if usable.sum() < _ENOUGH or logs[:, usable].min() < 0:
        return False
    typical, radius = np.median(logs[:, usable]), origins.bulk(centres[:, usable].T)[1]
    return bool(typical > 0 and (typical < _SMALL or typical > np.log(radius / 2)))


def are_noise(centres: Floats) -> bool:
    """Whether (3, n) centres are other bytes read as floats, of which a quarter are absurdly large
    and a quarter absurdly small.
    """
    sizes = np.abs(centres[:, :: centres.shape[1] // _STRETCH + 1])
    huge, tiny = (sizes > _ABSURD) & (sizes < np.inf), (sizes < 1 / _ABSURD) & (sizes > 0)
    return bool(min(huge.sum(), tiny.sum()) > max(2, sizes.size / 20))


def are_logits(opacities: Floats) -> bool:
    """Whether what should be opacities are logits. Merged splats may be somewhat above 1."""
    return bool((opacities < -0.01).any() or (opacities > 1.01).mean() > 0.9)


def are_opacities(logits: Floats, with_lengths: bool) -> bool:
    """Whether what should be logits are opacities: as logits they would span only 0.5 to 0.73."""
    known = logits[~np.isnan(logits)]
    within = len(known) >= _ENOUGH and known.min() >= 0 and known.max() <= 1
    return bool(within and (with_lengths or np.ptp(known) > 0.5))
