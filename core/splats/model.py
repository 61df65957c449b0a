"""The one splat model that every format is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..arrays import Floats, Ints, Mask

MAX_SPLATS = 200_000_000
MAX_SH_DEGREE = 3
SH_C0 = 0.28209479177387814  # colour = 0.5 + SH_C0 * the constant term
MIN_OPACITY = 1 / 255  # viewers draw nothing fainter
REACH_SIGMAS = 3.33  # where an opaque splat has faded to that


def sh_count(degree: int) -> int:
    """The coefficients of one colour channel, the constant term included."""
    return (degree + 1) ** 2


@dataclass
class Splats:
    """float32 values as a trainer stores them. The splat is the last axis, for numpy's speed."""

    position: Floats  # (3, n)
    log_scale: Floats  # (3, n)
    rotation: Floats  # (4, n), w first, of any length
    logit_opacity: Floats  # (n,)
    sh: Floats  # (coefficients, 3, n), the constant term first

    def __len__(self) -> int:
        return len(self.logit_opacity)

    def __getitem__(self, chosen: Ints | Mask | slice) -> "Splats":
        return Splats(*(values[..., chosen] for values in vars(self).values()))

    @property
    def opacity(self) -> Floats:
        return 0.5 + 0.5 * np.tanh(self.logit_opacity / 2)

    @property
    def unit_rotation(self) -> Floats:
        length = np.sqrt(np.square(self.rotation).sum(axis=0))
        unit = self.rotation / np.maximum(length, 1e-30)
        unit[0, length == 0] = 1
        return unit

    def is_valid(self) -> Mask:
        """False for splats with NaN. Infinite opacity and a scale of zero are meaningful."""
        with np.errstate(all="ignore"):
            total = self.position.sum(axis=0) + np.square(self.rotation).sum(axis=0)
            total += self.sh.sum(axis=(0, 1)) + np.exp(self.log_scale.max(axis=0))
        return np.isfinite(total) & ~np.isnan(self.logit_opacity)

    def is_visible(self) -> Mask:
        return (self.opacity >= MIN_OPACITY) & (self.log_scale.max(axis=0) > -np.inf)


def logit(opacity: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(opacity) - np.log1p(-opacity)


def within_full_opacity(log_scale: Floats, opacity: Floats) -> tuple[Floats, Floats]:
    """The log scale and logit opacity of splats whose opacity may exceed 1.

    A stack of splats is opaque farther out than one is, so some of the excess is traded for size.
    This much measured better than clamping alone, and far better than keeping opacity times area.
    """
    growth = np.minimum(np.maximum(opacity, 1) ** 0.15, 2)
    return log_scale + np.log(growth), logit(np.clip(opacity, 0, 1))


@dataclass
class Capture:
    """An opened file. Its blocks are read in turn and can be decoded on any thread."""

    path: Path
    count: int
    sh_degree: int
    up_axis: str
    blocks: Callable[[], Iterator[Callable[[], Splats]]]
    notes: list[str] = field(default_factory=list)
