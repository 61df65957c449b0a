"""Volumes that the octree can be asked about. Each tests many boxes at once."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from . import boxes as box
from .arrays import Floats, Mask


class Shape(Protocol):
    def touches(self, boxes: Floats) -> Mask: ...

    def contains(self, boxes: Floats) -> Mask: ...


@dataclass(frozen=True)
class Convex:
    """The space inside (k, 4) planes, each a unit inward normal and an offset.

    A box touches it unless one plane alone rules the box out, so errors are on the visible side.
    """

    planes: Floats

    @classmethod
    def of_box(cls, bounds: Floats) -> "Convex":
        normals = np.concatenate([np.eye(3), -np.eye(3)])
        return cls(np.column_stack([normals, bounds * [-1, -1, -1, 1, 1, 1]]))

    def depths(self, boxes: Floats) -> Floats:
        """(k, n): how far inside each plane the deepest corner of each box lies."""
        normals = self.planes[:, :3]
        weights = np.concatenate([np.minimum(normals, 0), np.maximum(normals, 0)], axis=1)
        return weights @ boxes.T + self.planes[:, 3:]

    def touches(self, boxes: Floats) -> Mask:
        return np.logical_and.reduce(self.depths(boxes) >= 0)

    def contains(self, boxes: Floats) -> Mask:
        # With its corners swapped, a box's deepest corner is its shallowest.
        return self.touches(np.roll(boxes, 3, axis=1))

    def grown(self, distance: float) -> "Convex":
        return Convex(self.planes + np.array([0, 0, 0, distance]))

    def __and__(self, other: "Convex") -> "Convex":
        return Convex(np.concatenate([self.planes, other.planes]))


@dataclass(frozen=True)
class Box:
    bounds: Floats

    def touches(self, boxes: Floats) -> Mask:
        overlap = (boxes[:, :3] <= self.bounds[3:]) & (boxes[:, 3:] >= self.bounds[:3])
        return np.logical_and.reduce(overlap, axis=1)

    def contains(self, boxes: Floats) -> Mask:
        return box.within(boxes, self.bounds)


@dataclass(frozen=True)
class Sphere:
    centre: Floats
    radius: float

    def touches(self, boxes: Floats) -> Mask:
        return box.distances(boxes, self.centre) <= self.radius

    def contains(self, boxes: Floats) -> Mask:
        farthest = np.maximum(self.centre - boxes[:, :3], boxes[:, 3:] - self.centre)
        return np.linalg.norm(farthest, axis=1) <= self.radius


@dataclass(frozen=True)
class Ray:
    """The points origin + t * direction, for t from 0 to `length`."""

    origin: Floats
    direction: Floats
    length: float = np.inf

    def entries(self, boxes: Floats) -> Floats:
        """The t at which the ray enters each box; NaN for a miss."""
        low, high = boxes[:, :3] - self.origin, boxes[:, 3:] - self.origin
        moves = self.direction != 0
        with np.errstate(over="ignore"):
            a, b = low[:, moves] / self.direction[moves], high[:, moves] / self.direction[moves]
        enter = np.minimum(a, b).max(axis=1, initial=0)
        leave = np.maximum(a, b).min(axis=1, initial=self.length)
        level = ((low[:, ~moves] <= 0) & (high[:, ~moves] >= 0)).all(axis=1)
        return np.where(level & (enter <= leave), enter, np.nan)

    def touches(self, boxes: Floats) -> Mask:
        return ~np.isnan(self.entries(boxes))

    def contains(self, boxes: Floats) -> Mask:
        return np.zeros(len(boxes), bool)
