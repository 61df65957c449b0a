"""Judging what rounding does to splats. Arrays have a row for each splat."""

import math

import numpy as np

from ..arrays import Floats, Ints, Mask
from . import origins

VISIBLE = 0.25  # of a splat's size: an error that begins to show
FEW = 0.01  # a share of the splats that is not worth changing the whole capture for
_SAMPLED = 16384
_FEWEST = 32  # sampled splats that can make a subject
_APART = 8  # radii of the subject, from which the rest is a sky
_WIDEST = 1e4  # sizes in a subject's radius; anything sparser is dust


def sampled(count: int) -> Ints:
    return np.arange(0, count, count // _SAMPLED + 1)


def subject(centres: Floats, log_scale: Floats) -> Ints:
    """A sample of rows, without the sky of large distant splats that may outnumber the rest.

    Small splats that huddle together are a subject. Strewn among the others, they are dust.
    """
    rows = sampled(len(centres))
    places, logs = centres[rows], log_scale[rows].max(axis=1)
    order, inside = np.argsort(logs, kind="stable"), np.ones(len(rows), bool)
    order = order[np.isfinite(logs[order])]
    (_, whole), typical = origins.bulk(places), typical_size(log_scale)
    while len(order := order[: len(order) // 2]) >= _FEWEST:
        middle, radius = origins.bulk(places[order])
        size = math.exp(logs[order[len(order) // 2]])
        if _APART * radius < whole and 2 * size < typical and radius < _WIDEST * size:
            inside = np.abs(places - middle).max(axis=1) <= 2 * radius
            whole, typical = radius, typical_size(logs[inside, None])
    return rows[inside]


def typical_size(log_scale: Floats) -> float:
    logs = log_scale[sampled(len(log_scale))].max(axis=1)
    logs = logs[np.isfinite(logs)]
    return math.exp(np.median(logs)) if len(logs) else 1.0


def tolerance(log_scale: Floats, typical: float) -> Floats:
    """How far each splat may be off. Dust is judged as a typical splat is: no one looks closer."""
    return VISIBLE * np.maximum(np.exp(log_scale.max(axis=1), dtype=float), typical)


def moved(centres: Floats, rounded: Floats, allowed: Floats | float) -> Mask:
    return np.abs(rounded - centres).max(axis=1) > allowed


def resized(log_scale: Floats, least: float, most: float, typical: float = 0) -> Mask:
    """Which splats would visibly change if their log scales were clamped."""
    change = np.exp(log_scale.clip(least, most), dtype=float) - np.exp(log_scale, dtype=float)
    return np.abs(change).max(axis=1) > tolerance(log_scale, typical or typical_size(log_scale))


def share_of(harmed: Mask) -> str:
    """The share of a sample in words, or "" if it is too small to mention."""
    share = harmed.mean()
    return f"{100 * float(f'{share:.2g}'):g}% of the splats" if share > 0.001 else ""
