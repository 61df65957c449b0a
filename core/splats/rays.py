"""Where a ray meets a capture's visible surface."""

from dataclasses import dataclass

import numpy as np

from .. import parallel
from ..arrays import Columns, Floats, Ints
from .assembling import Piece
from .covariance import rotation_matrices
from .detail import tree
from .detail.curves import curve_order
from .model import BLOCK, BLUR, MIN_OPACITY, REACH_SIGMAS, Splats
from .packing import POSITION

_GROUP = 128  # splats in a box
_LEAST_COVER = 0.1  # a ray that loses less has met only haze, or the fringe of something
_MOST_ALPHA = 0.99  # as in every viewer


@dataclass(frozen=True, eq=False)
class Ray:
    """The points `origin + t * direction`, for t from 0 to `end`.

    A ray through a pixel is `width + t * widening` wide. Viewers draw no splat much smaller than a
    pixel, so such a ray meets tiny splats that a line would slip between.
    """

    origin: Floats
    direction: Floats
    end: float = np.inf
    width: float = 0.0
    widening: float = 0.0

    def at(self, t: float) -> Floats:
        return self.origin + t * self.direction

    def t_of(self, point: Floats) -> float:
        return float((point - self.origin) @ self.direction / (self.direction @ self.direction))

    def moved(self, matrix: Floats) -> "Ray":
        """The same ray in another space, where each t is still the same point."""
        linear = matrix[:3, :3]
        growth = float(np.cbrt(abs(np.linalg.det(linear))))
        origin, direction = linear @ self.origin + matrix[:3, 3], linear @ self.direction
        return Ray(origin, direction, self.end, self.width * growth, self.widening * growth)

    def blur_at(self, centres: Floats) -> Floats:
        """The standard deviation that a viewer adds to splats at (3, n) centres."""
        t = self.direction @ (centres - self.origin[:, None]) / (self.direction @ self.direction)
        return BLUR**0.5 * (self.width + self.widening * np.maximum(t, 0))


@dataclass(eq=False)
class Hits(Columns):
    """The splats that a ray passes through."""

    t: Floats  # where each is densest on the ray
    alpha: Floats

    @classmethod
    def of(cls, splats: Splats, ray: Ray) -> "Hits":
        sigma = np.exp(splats.log_scale.astype(float))
        sigma = np.hypot(sigma, ray.blur_at(splats.position))
        sigma = np.maximum(sigma, sigma.max(axis=0) * 1e-6 + 1e-30)  # some discs have no thickness
        # In this frame each splat is a unit Gaussian about the origin.
        axes = rotation_matrices(splats.unit_rotation.astype(float)) / sigma
        start = (axes * (ray.origin[:, None] - splats.position)[:, None]).sum(axis=0)
        step = (axes * ray.direction[:, None, None]).sum(axis=0)
        t = -(start * step).sum(axis=0) / np.square(step).sum(axis=0)
        alpha = splats.opacity * np.exp(-np.square(start + t * step).sum(axis=0) / 2)
        met = (alpha >= MIN_OPACITY) & (t > 0) & (t < ray.end)
        return cls(t[met], np.minimum(alpha[met], _MOST_ALPHA))

    def surface(self) -> float | None:
        """The t by which the ray has lost half of all that it loses; None if that is little.

        Unlike a mean, it is always on a splat, and haze before or a sky behind does not move it.
        """
        order = np.argsort(self.t)
        cover = 1 - np.cumprod(1 - self.alpha[order])
        if not len(cover) or cover[-1] < _LEAST_COVER:
            return None
        return float(self.t[order[np.searchsorted(cover, cover[-1] / 2)]])


@dataclass(frozen=True, eq=False)
class RayIndex:
    """A capture's original splats in small boxes, so that a ray need decode only a few of them.

    It holds for any crop, limit and Splat Scale.
    """

    rows: Ints  # (boxes, _GROUP), with -1 where the last box has room left
    middle: Floats  # (3, boxes)
    half: Floats  # (3, boxes): half the size of the box around the centres
    reach: Floats  # (boxes,): how far past that box a splat may be seen

    @classmethod
    def of(cls, piece: Piece) -> "RayIndex":
        rows = tree.originals(piece.stored.attributes).astype(np.int32)
        if not len(rows):
            return cls(rows.reshape(0, _GROUP), np.zeros((3, 0)), np.zeros((3, 0)), np.zeros(0))
        blocks = (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))
        sizes = parallel.mapped(lambda block: piece.splats(block).log_scale.max(axis=0), blocks)
        log_size = np.concatenate(list(sizes))
        centres = piece.stored.attributes[POSITION].take(rows, axis=0)
        # Large splats get boxes of their own, or each would swell a box of small ones.
        usual = np.median(log_size[:: len(rows) // 1024 + 1].clip(-80))
        size_class = (log_size - usual).clip(0, 20).astype(np.uint8)
        order = curve_order(centres.T)
        order = order[np.argsort(size_class[order], kind="stable")]
        starts, centres = np.arange(0, len(rows), _GROUP), centres.take(order, axis=0)
        low = np.minimum.reduceat(centres, starts).T.astype(float, order="C")
        high = np.maximum.reduceat(centres, starts).T.astype(float, order="C")
        reach = REACH_SIGMAS * np.exp(np.maximum.reduceat(log_size[order], starts).astype(float))
        padded = np.pad(rows[order], (0, -len(rows) % _GROUP), constant_values=-1)
        return cls(padded.reshape(-1, _GROUP), (low + high) / 2, (high - low) / 2, reach)

    def rows_near(self, ray: Ray, scale: float = 1.0) -> Ints:
        """The rows of all the splats that the ray may meet, and of some more."""
        farthest = self.middle + self.half * np.sign(ray.direction)[:, None]
        half = self.half + self.reach * scale + REACH_SIGMAS * ray.blur_at(farthest)
        step = np.where(ray.direction == 0, 1e-30, ray.direction)[:, None]
        middle, half = (self.middle - ray.origin[:, None]) / step, half / np.abs(step)
        enters, leaves = (middle - half).max(axis=0), (middle + half).min(axis=0)
        rows = self.rows[np.maximum(enters, 0) <= np.minimum(leaves, ray.end)]
        return rows[rows >= 0]

    def hits(self, piece: Piece, ray: Ray) -> Hits:
        """What a ray in the capture's own frame meets, among the splats that the piece shows."""
        if not len(rows := self.rows_near(ray, piece.edits.scale)):  # as with most tiles
            return Hits(np.zeros(0), np.zeros(0))
        return Hits.of(piece.edits.restyled(piece.splats(rows[piece.keeps(rows)])), ray)
