"""Splats as a view draws them: ellipses, which are sampled on a grid coarser than its pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Columns, Floats, Ints, Mask, batches, ranges
from ..covariance import rotation_matrices
from ..model import BLUR, Splats

GUARD = 1.3  # half frames from the middle; viewers flatten what lies farther out as if it lay there
_FRAGMENTS = 1 << 16


class Lens:
    """A view, in pixels from its lower left corner."""

    def __init__(self, to_clip: Floats, size: tuple[int, int]) -> None:
        self.to_clip = np.array(to_clip, np.float64)
        self.half = np.array(size, np.float32)[:, None] / 2
        self.perspective = bool(self.to_clip[3, :3].any())

    def clip(self, position: Floats) -> Floats:
        """In double precision, since a capture may lie far from its origin."""
        clip = self.to_clip[:, :3] @ position.astype(np.float64)
        clip += self.to_clip[:, 3:]
        return clip.astype(np.float32)

    def depth(self, clip: Floats) -> Floats:
        return clip[3 if self.perspective else 2]

    @property
    def focal(self) -> float:
        """The pixels that a unit covers where the clip space's W is 1."""
        across, forward = self.to_clip[:2, :3], self.to_clip[3, :3]
        if self.perspective:
            across = np.cross(across, forward / np.linalg.norm(forward))
        return float(np.sqrt((np.linalg.norm(across, axis=1) * self.half[:, 0]).prod()))

    def footprints(self, splats: Splats, rows: Ints) -> "Footprints":
        """Those of splats that lie ahead of the eye."""
        shapes = splats[rows]
        clip = self.clip(shapes.position)
        place = clip[:2] / clip[3]
        axes = rotation_matrices(shapes.unit_rotation) * np.exp(shapes.log_scale)
        x, y, w = np.einsum("ij,jkn->ikn", self.to_clip[[0, 1, 3], :3].astype(np.float32), axes)
        slope, zoom = place.clip(-GUARD, GUARD), self.half / clip[3].astype(np.float64)
        x, y = (x - slope[0] * w) * zoom[0], (y - slope[1] * w) * zoom[1]
        moments = ((a * b).sum(axis=0) for a, b in ((x, x), (x, y), (y, y)))
        across, up = (place + 1) * self.half
        xx, xy, yy = moments
        return Footprints(across, up, xx, xy, yy, shapes.opacity)


@dataclass(eq=False)
class Footprints(Columns):
    """Centres and covariances, in pixels."""

    x: Floats
    y: Floats
    xx: Floats
    xy: Floats
    yy: Floats
    opacity: Floats

    def reach(self, faintest: float) -> Floats:
        """How far along X and Y each is stronger than `faintest`."""
        fall = 2 * np.log(np.maximum(self.opacity / faintest, 1))
        return np.sqrt(fall * (np.array([self.xx, self.yy]) + BLUR))

    def sharp_share(self) -> Floats:
        """What is left of the opacity in a viewer that dims a splat as much as it blurs it."""
        sharp = np.maximum(self.xx * self.yy - self.xy**2, 0)
        return np.sqrt(sharp / (sharp + BLUR * (self.xx + self.yy + BLUR)))


@dataclass(frozen=True, eq=False)
class Samples:
    """A grid of places in a picture."""

    first: Floats  # (2, 1), in pixels
    step: float
    shape: tuple[int, int]  # columns and rows

    def boxes(self, prints: Footprints, reach: Floats) -> tuple[Ints, Ints]:
        """The half-open ranges of columns and rows within `reach` of each centre."""
        centre, most = np.array([prints.x, prints.y]) - self.first, np.array(self.shape)[:, None]
        low, high = np.ceil((centre - reach) / self.step), np.floor((centre + reach) / self.step)
        return np.fmin(np.fmax(low, 0), most).astype(int), np.fmin(
            np.fmax(high + 1, 0), most
        ).astype(int)

    def any_within(self, chosen: Mask, low: Ints, high: Ints) -> Mask:
        """Which boxes hold a sample that is `chosen`, which is flat, row after row."""
        total = np.zeros((self.shape[1] + 1, self.shape[0] + 1), np.int32)
        chosen.reshape(self.shape[::-1]).cumsum(axis=1, out=total[1:, 1:])
        total.cumsum(axis=0, out=total)
        (left, bottom), (right, top) = low, high
        return total[top, right] - total[top, left] > total[bottom, right] - total[bottom, left]

    def fragments(self, prints: Footprints, faintest: float) -> Iterator[tuple[Ints, Ints, Floats]]:
        """A footprint, a sample that it covers, and its opacity there; some at a time."""
        low, high = self.boxes(prints, prints.reach(faintest))
        width, height = high - low
        fall = 2 * np.log(np.maximum(prints.opacity / faintest, 1))
        yy = (prints.yy + BLUR) / self.step**2 + 1e-12
        shear = prints.xy / self.step**2 / yy
        xx = np.maximum((prints.xx + BLUR) / self.step**2 - shear**2 * yy, 1e-12)  # along one row
        x, y = (np.array([prints.x, prints.y]) - self.first) / self.step
        drawn = np.flatnonzero(width * height * fall > 0)
        for some in batches((width * height)[drawn], _FRAGMENTS):
            which = drawn[some]
            row, which = ranges(low[1, which], high[1, which]), which.repeat(height[which])
            rise = row - y[which]
            spent, middle = rise**2 / yy[which], x[which] + shear[which] * rise
            chord = np.sqrt(np.maximum(fall[which] - spent, 0) * xx[which])
            left = np.ceil(middle - chord).clip(0, self.shape[0]).astype(int)
            right = np.floor(middle + chord + 1).clip(0, self.shape[0]).astype(int)
            count, start = right - left, row * self.shape[0]
            sample = ranges(start + left, start + right)
            aside = (sample - (start + middle).repeat(count)).astype(np.float32)
            alpha = np.exp(aside * aside * (-0.5 / xx[which]).astype(np.float32).repeat(count))
            peak = np.minimum(prints.opacity[which], 0.99) * np.exp(-spent / 2)
            alpha *= peak.astype(np.float32).repeat(count)
            yield which.repeat(count), sample, alpha


def spread(image: Floats, choose: np.ufunc) -> Floats:
    """The least or the greatest of each three by three samples."""
    image = image.copy()
    for view in (image, image.T):
        view[1:] = choose(view[1:], view[:-1])
        view[:-1] = choose(view[:-1], view[1:])
    return image
