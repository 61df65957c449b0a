"""Splats as weighted moments, in which merging is a sum."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Mask
from ..covariance import area, covariance_of, principal_axes
from ..model import Splats, logit

# The rows of an array of moments. Those that are SUMMED have been multiplied by the weight.
WEIGHT, COVARIANCE, LOG_AREA, MEAN, COLOUR = 0, slice(1, 7), 7, slice(8, 11), slice(11, 14)
SUMMED, AVERAGED, ROWS = slice(0, 8), slice(8, 14), 14

# These gave the best detail PSNR in benchmarks/splat_detail.py.
_BLURRING = 0.1  # what growing costs where the colours agree
_TINTING = 0.1  # what mixing colours costs where nothing grows
_WIDENING = 0.15  # the power of a stack's depth by which it grows
_DEEPEST = 100  # so that it at most doubles


def of(splats: Splats) -> Floats:
    """The moments, in float32 if it can hold the fourth power of every length."""
    log_scale = np.clip(splats.log_scale, -30, 30)
    log_size = log_scale.max(axis=0)
    ordinary = log_size.min() > -14 and log_size.max() < 12 and np.abs(splats.position).max() < 1e8
    rows = np.empty((ROWS, len(splats)), np.float32 if ordinary else np.float64)
    scale = np.exp(np.maximum(log_scale, log_size - 7), dtype=rows.dtype)
    covariance = covariance_of(scale, splats.unit_rotation)
    covered = area(covariance)
    rows[WEIGHT] = splats.opacity.clip(1e-4, 1) * covered
    np.multiply(covariance, rows[WEIGHT], out=rows[COVARIANCE])
    rows[LOG_AREA] = np.log(covered) * rows[WEIGHT]
    rows[MEAN], rows[COLOUR] = splats.position, splats.colour.clip(0, 1)
    return rows


def of_stored(splats: Splats, is_merged: Mask) -> Floats:
    """`of`, with what `to_splats` did to the merged ones undone, so that it does not add up."""
    excess = np.log1p(-(splats.opacity.clip(0, 0.998) ** 4)) * is_merged / -4
    rows = of(replace(splats, log_scale=splats.log_scale - _WIDENING * excess))
    rows[SUMMED] *= np.exp(excess)
    return rows


def merged(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """The moments of each pair together, what that costs, and the share of them that is `b`'s."""
    rows = np.empty(a.shape, a.dtype)
    step, share, cost = _add(a, b, rows[SUMMED])
    step *= share
    np.add(a[AVERAGED], step, out=rows[AVERAGED])
    return rows, cost, share


def cost(a: Floats, b: Floats) -> Floats:
    """What merging each pair costs: the squared difference in the picture, over its area."""
    return _add(a, b, np.empty(b[SUMMED].shape, b.dtype))[2]


def _add(a: Floats, b: Floats, summed: Floats) -> tuple[Floats, Floats, Floats]:
    """Fill in `summed`. Returns the step in the averaged rows, the share and the cost."""
    np.add(a[SUMMED], b[SUMMED], out=summed)
    weight, covariance = summed[WEIGHT], summed[COVARIANCE]
    step, share = b[AVERAGED] - a[AVERAGED], b[WEIGHT] / weight
    mixing = a[WEIGHT] * share
    offset, pull = step[:3], step[:3] * mixing
    covariance[3:5] += pull[0] * offset[1:]
    covariance[5] += pull[1] * offset[2]
    pull *= offset
    covariance[:3] += pull
    log_area = np.log(area(covariance / weight))
    log_area *= weight
    growth = (log_area - summed[LOG_AREA]).clip(0, np.inf)
    summed[LOG_AREA] = log_area
    tint = np.einsum("i...,i...->...", step[3:], step[3:])
    mixing *= _TINTING
    mixing += growth
    tint *= mixing
    growth *= _BLURRING
    growth += tint
    return step, share, growth


def to_splats(rows: Floats, sh: Floats) -> Splats:
    covariance = rows[COVARIANCE] / rows[WEIGHT]
    log_scale, rotation = principal_axes(covariance)
    # A stack of splats never gets quite opaque, and is nearly so farther out than one splat is.
    depth = np.minimum(rows[WEIGHT] / area(covariance), _DEEPEST)
    excess = np.log1p(np.square(depth * depth)) / 4
    opacity = logit(np.minimum(depth / np.exp(excess), 1))
    parts = rows[MEAN], log_scale + _WIDENING * excess, rotation, opacity, sh
    return Splats(*(part.astype(np.float32, copy=False) for part in parts))
