"""An origin in doubles for a far-off capture, whose shape float32 could not hold where it is."""

import numpy as np

from ..arrays import Floats

Point = tuple[float, float, float]
ZERO: Point = (0.0, 0.0, 0.0)

_SAMPLED = 4096
_FAR_RADII, _FAR_UNITS = 1024, 10_000  # where rounding nears a tenth of a splat, or a millimetre
_NEAR_RADII = 4  # an origin so close would gain only two bits
_DRAWABLE = 100_000  # in units, or in radii of a smaller capture


def bulk(centres: Floats) -> tuple[Floats, float]:
    """The middle of (n, 3) centres, and a radius that holds all but their outliers."""
    sample = centres[:: len(centres) // _SAMPLED + 1].astype(float)
    middle = np.quantile(sample, 0.5, axis=0, method="lower")
    return middle, float(np.quantile(np.abs(sample - middle).max(axis=1), 0.9)) or 1.0


def choose(centres: Floats) -> Point:
    """The origin from which to store (n, 3) centres: zero, unless they are far off."""
    middle, radius = bulk(centres)
    return (
        middle_of(centres) if np.abs(middle).max() > min(_FAR_RADII * radius, _FAR_UNITS) else ZERO
    )


def middle_of(centres: Floats) -> Point:
    """A round point among (n, 3) centres, from which a float32 is subtracted exactly."""
    middle, radius = bulk(centres)
    step = 2 ** np.floor(np.log2(radius))
    x, y, z = np.where(np.abs(middle) > _NEAR_RADII * radius, np.rint(middle / step) * step, 0)
    return float(x), float(y), float(z)


def is_drawable(place: Floats | Point, radius: float) -> bool:
    """Whether Blender, whose world is float32, can show a capture of that radius there."""
    return bool(np.abs(place).max() <= _DRAWABLE * min(radius, 1))


def translation(step: Floats | Point) -> Floats:
    matrix = np.eye(4)
    matrix[:3, 3] = step
    return matrix


def spelled(point: Floats | Point) -> str:
    return "(" + ", ".join(f"{value + 0:.15g}" for value in point) + ")"
