"""Judging what rounding does to splats. Arrays have a row for each splat."""

import math

import numpy as np

from ..arrays import Floats, Ints, Mask

VISIBLE = 0.25  # of a splat's size: an error that begins to show
FEW = 0.01  # a share of the splats that is not worth changing the whole capture for
_SAMPLED = 16384


def sampled(count: int) -> Ints:
    return np.arange(0, count, count // _SAMPLED + 1)


def typical_size(log_scale: Floats) -> float:
    logs = log_scale[sampled(len(log_scale))].max(axis=1)
    logs = logs[np.isfinite(logs)]
    return math.exp(np.median(logs)) if len(logs) else 1.0


def tolerance(log_scale: Floats, typical: float) -> Floats:
    """How far each splat may be off. Dust is judged as a typical splat is: no one looks closer."""
    return VISIBLE * np.maximum(np.exp(log_scale.max(axis=1), dtype=float), typical)


def moved(centres: Floats, rounded: Floats, allowed: Floats | float) -> Mask:
    return np.abs(rounded - centres).max(axis=1) > allowed


def resized(log_scale: Floats, least: float, most: float) -> Mask:
    """Which splats would visibly change if their log scales were clamped."""
    change = np.exp(log_scale.clip(least, most), dtype=float) - np.exp(log_scale, dtype=float)
    return np.abs(change).max(axis=1) > tolerance(log_scale, typical_size(log_scale))


def share_of(harmed: Mask) -> str:
    """The share of a sample in words, or "" if it is too small to mention."""
    share = harmed.mean()
    return f"{100 * float(f'{share:.2g}'):g}% of the splats" if share > 0.001 else ""
