"""What a camera or viewport sees: frustum planes, eye, and pixels per unit at a distance."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from .arrays import Floats
from .boxes import CORNER_SIDES
from .shapes import Convex

_WIDEST = math.radians(89.9)


class Projection(Enum):
    PERSPECTIVE = "PERSPECTIVE"
    ORTHOGRAPHIC = "ORTHOGRAPHIC"
    PANORAMIC = "PANORAMIC"


@dataclass(frozen=True, eq=False)
class View:
    """In Blender's convention: looking down -Z, with +Y up."""

    to_world: Floats  # 4x4 with unit axes
    projection: Projection
    low: Floats  # the frame's lower left corner, at unit depth in perspective
    high: Floats
    near: float
    far: float
    size: tuple[int, int]  # pixels

    @classmethod
    def from_matrices(
        cls,
        to_world: Floats,
        window: Floats,
        clip: tuple[float, float],
        size: tuple[int, int],
        panoramic: bool = False,
    ) -> "View":
        """From an object's matrix and an OpenGL projection matrix.

        The clip range comes separately because a float32 matrix cannot hold a distant far plane.
        """
        pose = np.array(to_world, np.float64)
        lengths = np.linalg.norm(pose[:3, :3], axis=0)
        pose[:3, :3] /= np.where(lengths > 0, lengths, 1)  # Blender ignores a camera's scale
        orthographic = window[3, 3] != 0
        zoom = np.diag(window)[:2].astype(np.float64)
        centre = -window[:2, 3] if orthographic else window[:2, 2]
        projection = Projection.ORTHOGRAPHIC if orthographic else Projection.PERSPECTIVE
        if panoramic or not abs(np.linalg.det(pose)) > 1e-6:  # no direction to trust
            projection = Projection.PANORAMIC
        return cls(pose, projection, (centre - 1) / zoom, (centre + 1) / zoom, *clip, size)

    @property
    def eye(self) -> Floats:
        return self.to_world[:3, 3]

    def fingerprint(self) -> tuple[object, ...]:
        return tuple(v.tobytes() if isinstance(v, np.ndarray) else v for v in vars(self).values())

    def same_as(self, other: "View") -> bool:
        return self.fingerprint() == other.fingerprint()

    def step_to(self, other: "View") -> tuple[float, float]:
        """The distance and the angle between two views."""
        cosine = (np.sum(self.to_world[:3, :3] * other.to_world[:3, :3]) - 1) / 2
        return float(np.linalg.norm(self.eye - other.eye)), math.acos(np.clip(cosine, -1, 1))

    def with_margin(self, share: float) -> "View":
        """The frame extended on every side by a share of its width and height."""
        extra = (self.high - self.low) * share
        return replace(self, low=self.low - extra, high=self.high + extra)

    def widened(self, offset: float, angle: float) -> "View":
        """A view that covers this one seen from up to `offset` aside and turned by `angle`."""
        if self.projection is Projection.ORTHOGRAPHIC:
            extra = offset + math.tan(min(angle, _WIDEST)) * self.far
            return replace(self, low=self.low - extra, high=self.high + extra)
        # Stepping back widens a frustum at every depth; a lopsided one is made to span its axis.
        corner = math.hypot(1, *np.maximum(-self.low, self.high))
        angle *= corner * (1 + angle)  # a turn moves the frame's corners more than its middle
        low = np.tan(np.clip(np.arctan(self.low) - angle, -_WIDEST, -1e-3))
        high = np.tan(np.clip(np.arctan(self.high) + angle, 1e-3, _WIDEST))
        back = offset / math.sin(math.atan(min(-low.max(), high.min())))
        pose = self.to_world.copy()
        pose[:3, 3] += pose[:3, 2] * back
        far = self.far * (1 + angle * corner) + back + offset
        return replace(self, to_world=pose, low=low, high=high, near=back - offset, far=far)

    def frustum(self) -> Convex:
        if self.projection is Projection.PANORAMIC:
            return Convex(np.zeros((0, 4)))
        (left, bottom), (right, top) = self.low, self.high
        if self.projection is Projection.ORTHOGRAPHIC:
            sides = [[1, 0, 0, -left], [-1, 0, 0, right], [0, 1, 0, -bottom], [0, -1, 0, top]]
        else:
            sides = [[1, 0, left, 0], [-1, 0, -right, 0], [0, 1, bottom, 0], [0, -1, -top, 0]]
        local = np.array([*sides, [0, 0, -1, -self.near], [0, 0, 1, self.far]])
        planes = local @ np.linalg.inv(self.to_world)
        return Convex(planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True))

    def corners(self) -> Floats:
        """The frustum's eight corners, in the order of a box's."""
        depth = np.where(CORNER_SIDES[:, 2:], self.far, self.near)
        across = np.where(CORNER_SIDES[:, :2], self.high, self.low)
        if self.projection is not Projection.ORTHOGRAPHIC:
            across = across * depth
        return np.column_stack([across, -depth]) @ self.to_world[:3, :3].T + self.eye

    def pixels_per_unit(self, distance: Floats) -> Floats:
        """The pixels that a unit of length covers at each distance from the eye."""
        focal = float(np.max(self.size / (self.high - self.low)))
        if self.projection is Projection.ORTHOGRAPHIC:
            return np.full_like(distance, focal)
        if self.projection is Projection.PANORAMIC:
            focal = max(self.size)  # enough for a panorama one radian wide or wider
        return focal / np.maximum(distance, 1e-9)
