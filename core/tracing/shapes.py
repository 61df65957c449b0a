"""The cheap version of a scene: shapes, what their surfaces do to light, and where they stand."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import boxes as box
from ..arrays import Columns, Floats, Ints, Mask

_BLOCK = 8192
_BOX_QUADS = np.array(
    [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]
)
BOX_TRIANGLES = np.concatenate([_BOX_QUADS[:, :3], _BOX_QUADS[:, [0, 2, 3]]])


class Finish(NamedTuple):
    """A material in grey. Where it varies, each figure errs towards letting light travel."""

    diffuse: float = 0.8
    gloss: float = 0.0  # reflectance, head on, of a reflection that shows shapes
    roughness: float = 0.0  # of that, and of refraction
    refraction: float = 0.0
    ior: float = 1.5
    clear: float = 0.0  # the share of light that goes straight through
    translucent: bool = False
    emission: float = 0.0
    unsure: bool = False  # it may emit far more
    bump: float = 0.0  # radians by which the shading normal may stray
    opaque: bool = True  # surely stops every camera ray, from both sides
    foggy: bool = False  # has a volume, which shows shadows
    portal: bool = False  # may show any part of the scene
    displacement: float = 0.0  # infinite where it has no plain limit


FINISH = np.dtype(list(Finish.__annotations__.items()))
HAZY = Finish(diffuse=0.5, clear=0.7, translucent=True, opaque=False, foggy=True)


@dataclass(eq=False)
class Shape:
    vertices: Floats
    triangles: Ints  # (n, 3)
    finishes: Ints  # for each triangle, a row of the finishes
    bounds: Floats  # around all that is rendered
    error: float = 0.0  # how far the rendered surface can be from this one; infinite if unknown
    bends: Floats | None = None  # for each triangle, radians by which shading turns its normal
    boost: float = 1.0  # how many times its own area it stands for
    padding: float = 0.0  # around the bounds, in the world's units

    @classmethod
    def of_box(cls, bounds: Floats, finish: int) -> "Shape":
        """A stand-in for something of which only the bounds are known."""
        return cls(box.corners(bounds), BOX_TRIANGLES, np.full(12, finish), bounds, math.inf)


@dataclass(eq=False)
class Copies(Columns):
    """Placed shapes, a row for each. A unit is what can be hidden as one, such as an object."""

    shapes: Ints
    matrices: Floats  # (n, 4, 4)
    units: Ints
    rays: Ints  # the kinds of ray that can hit it
    steady: Mask  # surely rendered, and just there for the whole shutter

    @classmethod
    def of(
        cls,
        shapes: Ints | list[int],
        matrices: Floats,
        units: Ints | list[int] | int,
        rays: Ints | list[int] | int,
        steady: Mask | list[bool] | bool,
    ) -> "Copies":
        count = len(shapes)
        return cls(
            np.asarray(shapes, np.int32),
            np.reshape(matrices, (count, 4, 4)).astype(np.float32, copy=False),
            np.broadcast_to(np.asarray(units, np.int32), count),
            np.broadcast_to(np.asarray(rays, np.uint8), count),
            np.broadcast_to(np.asarray(steady, bool), count),
        )

    def boxes(self, shapes: list[Shape]) -> Floats:
        """The box around each copy, as (6, n): rows are several times faster for a million."""
        local, padding = np.zeros((len(shapes), 6), np.float32), np.zeros(len(shapes), np.float32)
        used = np.flatnonzero(np.bincount(self.shapes))
        local[used] = np.reshape([shapes[each].bounds for each in used], (-1, 6))
        padding[used] = [shapes[each].padding for each in used]
        centres, extents = box.centres(local).T.copy(), box.extents(local).T.copy()
        found = np.empty((6, len(self)), np.float32)
        for start in range(0, len(self), _BLOCK):
            part = slice(start, start + _BLOCK)
            matrices, which = self.matrices[part].transpose(1, 2, 0)[:3].copy(), self.shapes[part]
            centre = (matrices[:, :3] * centres.take(which, 1)).sum(axis=1) + matrices[:, 3]
            extent = (np.abs(matrices[:, :3]) * extents.take(which, 1)).sum(axis=1)
            extent += padding[which] + 1e-6 * np.abs(centre)  # and rounding
            found[:3, part], found[3:, part] = centre - extent, centre + extent
        return found


def stretches(matrices: Floats) -> Floats:
    """A bound on how much each matrix lengthens anything, which is exact without shear."""
    linear = matrices[:, :3, :3]
    return np.sqrt(np.abs(linear.swapaxes(1, 2) @ linear).sum(axis=2).max(axis=1))


def cross(a: Floats, b: Floats) -> Floats:
    """`np.cross` for vectors of one shape, at a fifth of its cost for a few."""
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T


def face_vectors(triangles: Floats) -> Floats:
    """Each triangle's normal, as long as twice its area."""
    return cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def areas(triangles: Floats) -> Floats:
    return lengths(face_vectors(triangles)) / 2


def dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dots(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(lengths(vectors), 1e-30)[..., None]
