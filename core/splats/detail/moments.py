"""Splats as weighted moments, in which merging is an average."""

import numpy as np

from ...arrays import Floats
from ..covariance import area, covariance_of, principal_axes, spread
from ..model import Splats, constant_term, within_full_opacity

# The rows of an array of moments, in float64: sizes span too many orders of magnitude for less.
WEIGHT, MEAN, COVARIANCE, COLOUR = 0, slice(1, 4), slice(4, 10), slice(10, 13)
OWN_OPACITY, OWN_LOG_SIZE = 13, 14  # of the original splats, however many were merged


def of(splats: Splats) -> tuple[Floats, Floats]:
    """The moments, and the higher SH with one splat to a row."""
    log_scale = np.clip(splats.log_scale, -30, 30)
    log_size = log_scale.max(axis=0)
    scale = np.exp(np.maximum(log_scale, log_size - 7), dtype=np.float64)
    covariance = covariance_of(scale, splats.unit_rotation)
    weight = np.maximum(splats.opacity, 1e-4) * area(covariance)
    rows = np.vstack([weight, splats.position, covariance, splats.colour, splats.opacity, log_size])
    return rows, splats.sh[1:].reshape(3 * (len(splats.sh) - 1), len(splats)).T


def merged(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The moments of each pair together, and the share of them that is `b`'s."""
    weight = a[WEIGHT] + b[WEIGHT]
    share = b[WEIGHT] / weight
    step = b - a
    rows = a * (a[WEIGHT] / weight) + b * share
    rows[WEIGHT] = weight
    rows[COVARIANCE] += spread(step[MEAN], share)
    return rows, share


def to_splats(rows: Floats, higher_sh: Floats) -> Splats:
    log_scale, rotation = principal_axes(rows[COVARIANCE])
    log_scale, opacity = within_full_opacity(log_scale, rows[WEIGHT] / area(rows[COVARIANCE]))
    sh = np.empty((higher_sh.shape[1] // 3 + 1, 3, len(higher_sh)), np.float32)
    sh[0] = constant_term(rows[COLOUR])
    sh[1:] = higher_sh.T.reshape(sh[1:].shape)
    parts = rows[MEAN], log_scale, rotation, opacity, sh
    return Splats(*(part.astype(np.float32, copy=False) for part in parts))
