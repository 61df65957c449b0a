"""What the user can change about a splat object without touching its stored splats."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, Mask
from .model import MAX_SH_DEGREE, Splats, constant_term, sh_count

GAMMA = 2.2  # a gain in light is this root of it in a capture's own colours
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


def stretch_of(matrix: Floats) -> float:
    """The most that a matrix lengthens anything: exact without shear, and a bound with it."""
    return float(np.sqrt(np.abs(matrix[:3, :3].T @ matrix[:3, :3]).sum(axis=0).max()))


@dataclass(frozen=True)
class Crop:
    cells: tuple[float, ...]  # of `to_unit`, so that crops can be compared
    sphere: bool = False
    inverted: bool = False

    @property
    def to_unit(self) -> Floats:
        """The matrix from the splats' space to where the shape spans -1 to 1."""
        return np.reshape(self.cells, (4, 4))

    def touches(self, centres: Floats, radii: Floats | float = 0.0) -> Mask:
        """Whether any part of the spheres around (3, n) centres may be kept."""
        matrix = self.to_unit.astype(np.float32)
        place = matrix[:3, :3] @ centres + matrix[:3, 3:]
        size = np.sqrt(np.square(place).sum(axis=0)) if self.sphere else np.abs(place).max(axis=0)
        return ((1 - size) if self.inverted else (size - 1)) <= radii * stretch_of(self.to_unit)


@dataclass(frozen=True)
class Edits:
    crop: Crop | None = None
    min_opacity: float = 0.0
    max_size: float = 0.0  # 0 is no limit
    sh_degree: int = MAX_SH_DEGREE
    scale: float = 1.0
    gain: tuple[float, ...] = (1.0, 1.0, 1.0)  # of the capture's own colours
    by_level: bool = False

    @property
    def leaves_some_out(self) -> bool:
        return bool(self.crop or self.min_opacity or self.max_size)

    def within(self, matrix: Floats) -> "Edits":
        """The same edits, for splats that the matrix takes to where the crop is."""
        crop = self.crop and replace(self.crop, cells=tuple((self.crop.to_unit @ matrix).ravel()))
        return replace(self, crop=crop)

    def keeps(self, originals: Splats) -> Mask:
        kept = originals.opacity >= self.min_opacity
        if self.max_size:
            kept &= originals.log_scale.max(axis=0) <= math.log(self.max_size)
        return kept & self.crop.touches(originals.position) if self.crop else kept

    def restyled(self, splats: Splats) -> Splats:
        """Apply the SH degree, scale and gain. At their defaults they change no bit."""
        splats = replace(splats, sh=splats.sh[: sh_count(self.sh_degree)])
        if self.scale != 1:
            splats.log_scale = splats.log_scale + math.log(max(self.scale, 1e-9))
        if self.gain != (1, 1, 1):
            gain = np.array(self.gain, np.float32)[:, None]
            colour, splats.sh = splats.colour * gain, splats.sh * gain
            splats.sh[0] = constant_term(colour)
        return splats
