"""What the user can change about a splat object without touching its stored splats."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, Mask
from .crops import Crop
from .grading import graded
from .model import MAX_SH_DEGREE, Splats, logit, sh_count

UNGRADED = tuple(np.eye(4).ravel().tolist())
# Original splats, then merged ones by level, over and over.
LEVEL_COLOURS = np.array(
    [
        [0.7, 0.7, 0.7],
        [0.3, 0.45, 1.0],
        [0.15, 0.85, 0.95],
        [0.35, 0.95, 0.3],
        [1.0, 0.9, 0.15],
        [1.0, 0.5, 0.1],
        [1.0, 0.25, 0.6],
    ]
)


def level_colours(levels: Ints) -> Floats:
    return LEVEL_COLOURS[np.where(levels > 0, (levels - 1) % (len(LEVEL_COLOURS) - 1) + 1, 0)]


@dataclass(frozen=True)
class Edits:
    crop: Crop | None = None
    min_opacity: float = 0.0
    max_size: float = 0.0  # 0 is no limit
    sh_degree: int = MAX_SH_DEGREE
    scale: float = 1.0
    opacity: float = 1.0
    grade_cells: tuple[float, ...] = UNGRADED  # of `grade`, so that edits can be compared
    by_level: bool = False

    @property
    def grade(self) -> Floats:
        return np.reshape(self.grade_cells, (4, 4))

    @property
    def has_limits(self) -> bool:
        return bool(self.min_opacity or self.max_size)

    @property
    def changes_values(self) -> bool:
        return (self.scale, self.opacity, self.grade_cells) != (1, 1, UNGRADED)

    def within(self, matrix: Floats) -> "Edits":
        """The same edits, for splats that the matrix takes to where the crop is."""
        return replace(self, crop=self.crop and self.crop.within(matrix))

    def within_limits(self, originals: Splats) -> Mask:
        kept = originals.opacity >= self.min_opacity
        if self.max_size:
            kept &= originals.log_scale.max(axis=0) <= math.log(self.max_size)
        return kept

    def restyled(self, splats: Splats) -> Splats:
        """Apply the SH degree, scale, opacity and grade. At their defaults they change no bit."""
        splats = replace(splats, sh=splats.sh[: sh_count(self.sh_degree)])
        if self.scale != 1:
            splats.log_scale = splats.log_scale + math.log(max(self.scale, 1e-9))
        if self.opacity != 1:
            opacity = (splats.opacity * np.float32(self.opacity)).clip(1e-6, 1 - 1e-6)
            splats.logit_opacity = logit(opacity)
        return splats if self.grade_cells == UNGRADED else graded(splats, self.grade)
