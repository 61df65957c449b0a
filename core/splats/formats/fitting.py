"""Making a capture fit a format of limited range and precision, and saying what that took.

The shape of the subject comes first. So a capture is scaled, moved to the origin, or has its
outliers drawn in, but only where the format would otherwise spoil it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from .. import origins, precision

_OUTLIER_RADII = 16384, 2048, 256, 32, 4  # how near outliers may be drawn, in the bulk's radii


def as_float32(centres: Floats, _typical: float = 0) -> Floats:
    return centres.astype(np.float32)


@dataclass(frozen=True)
class Limits:
    rounded: Callable[[Floats, float], Floats]  # centres as read back, given the typical size
    log_scales: tuple[float, float] = (-80, 80)
    reach: float = 1e37


class Fitted(NamedTuple):
    centres: Floats
    log_scale: Floats
    typical: float  # the size of the subject's splats
    notes: list[str]


def fit(centres: Floats, log_scale: Floats, limits: Limits) -> Fitted:
    """Centres and log scales, each (n, 3), as they should be written, and notes for the user."""
    notes = []
    rows = precision.sampled(len(centres))
    # The extremes set a format's ranges, so the sample must have them.
    bounding = np.concatenate([rows, centres.argmin(axis=0), centres.argmax(axis=0)])
    subject = precision.subject(centres, log_scale)
    factor = _factor(centres[subject], log_scale[subject], limits)
    typical = precision.typical_size(log_scale[subject]) * factor
    sample, logs = centres[bounding].astype(float) * factor, log_scale[bounding] + math.log(factor)
    scaled = centres[subject].astype(float) * factor
    (middle, radius), own_origin = origins.bulk(scaled), origins.middle_of(scaled)
    distant = np.abs(sample - middle).max(axis=1) > _OUTLIER_RADII[-1] * radius

    def harmed(origin: origins.Point, reach: float) -> Mask:
        places, sizes, _ = _drawn_in(sample, logs, middle, reach)
        places = places - origin
        if np.abs(places).max() > limits.reach:
            return np.ones(len(rows), bool)
        allowed = precision.tolerance(sizes, typical)
        return precision.moved(places, limits.rounded(places, typical), allowed)[: len(rows)]

    def shrunk(reach: float) -> Mask:
        """The distant splats that are too large for the format, unless drawn nearer."""
        sizes = _drawn_in(sample, logs, middle, reach)[1].max(axis=1)
        return (distant & (sizes > limits.log_scales[1] + precision.VISIBLE))[: len(rows)]

    reaches = math.inf, *(radii * radius for radii in _OUTLIER_RADII)
    ways = [(origin, reach) for origin in (origins.ZERO, own_origin) for reach in reaches]
    shares = [(harmed(origin, reach) | shrunk(reach)).mean() for origin, reach in ways]
    good_enough = max(precision.FEW, min(1.5 * min(shares), (1 + min(shares)) / 2))
    in_range = [share < 1 for share in shares] if min(shares) < 1 else [False] * (len(ways) - 1)
    chosen = (
        w for w, s, fits in zip(ways, shares, in_range, strict=False) if fits and s <= good_enough
    )
    origin, reach = next(chosen, ways[-1])

    if factor != 1:
        centres, log_scale = (
            centres.astype(float) * factor,
            log_scale + np.float32(math.log(factor)),
        )
        notes.append(f"it was scaled by {factor:g}, as the format cannot hold its size")
    if reach < math.inf:
        centres, log_scale, count = _drawn_in(centres, log_scale, middle, reach)
        notes.append(
            f"{count:,} distant splats were drawn in to {reach:.3g} units and shrunk to match, "
            "so that the rest keep their precision"
        )
    if any(origin):
        centres = centres - np.array(origin)
        notes.append(
            f"its point {origins.spelled(origin)} was moved to the origin, as the format would "
            "lose its shape so far out"
        )
    if share := precision.share_of(harmed(origin, reach)):
        notes.append(f"{share} moved visibly, for the format's precision; a PLY keeps them")
    if share := precision.share_of(precision.resized(log_scale[rows], *limits.log_scales, typical)):
        notes.append(f"{share} are too large or small for the format; a PLY keeps their size")
    return Fitted(centres, log_scale.clip(*limits.log_scales), typical, notes)


def _factor(centres: Floats, log_scale: Floats, limits: Limits) -> float:
    """The power of ten nearest to 1 that brings the capture within the format's range."""
    room = limits.reach / (origins.bulk(centres)[1] * 4 * _OUTLIER_RADII[-1])
    if room >= 1 and precision.resized(log_scale, *limits.log_scales).mean() <= 10 * precision.FEW:
        return 1.0
    typical = math.log(precision.typical_size(log_scale))
    least, most = limits.log_scales
    wanted = min(max(typical, least + 4), most - 4) - typical
    return 10.0 ** min(round(wanted / math.log(10)), math.floor(math.log10(room)))


def _drawn_in(
    centres: Floats, log_scale: Floats, middle: Floats, reach: float
) -> tuple[Floats, Floats, int]:
    """Splats beyond `reach` brought to it, so that they look the same from `middle`."""
    offsets = centres - middle
    shrink = 1 / np.maximum(np.abs(offsets).max(axis=1, keepdims=True) / reach, 1)
    centres = np.where(shrink < 1, middle + offsets * shrink, centres)
    return centres, log_scale + np.log(shrink).astype(np.float32), int((shrink < 1).sum())
