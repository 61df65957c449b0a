"""Shapes that say which splats to keep."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Mask
from ..progress import finish
from .selecting import inside

MOST_SHAPES = 8


def stretch_of(matrix: Floats) -> float:
    """The most that a matrix lengthens anything: exact without shear, and a bound with it."""
    return float(np.sqrt(np.abs(matrix[:3, :3].T @ matrix[:3, :3]).sum(axis=0).max()))


@dataclass(frozen=True)
class Shape:
    """A box, a sphere or a mesh. Its fields are plain values, so that shapes can be compared."""

    cells: tuple[float, ...]  # of `to_unit`
    sphere: bool = False
    inverted: bool = False
    triangles: bytes = b""  # a mesh's float32 corners, which span -1 to 1

    @property
    def to_unit(self) -> Floats:
        """The matrix from the splats' space to where the shape spans -1 to 1."""
        return np.reshape(self.cells, (4, 4))

    def beyond(self, centres: Floats) -> Floats:
        """How far (3, n) centres are outside the sphere or the box, in its own units."""
        place = self._placed(centres)
        size = np.sqrt(np.square(place).sum(axis=0)) if self.sphere else np.abs(place).max(axis=0)
        return size - 1

    def holds(self, centres: Floats) -> Mask:
        held = self.beyond(centres) <= 0
        if self.triangles:
            corners = np.frombuffer(self.triangles, np.float32).reshape(-1, 3, 3)
            held[held] = finish(inside.of_mesh(self._placed(centres[:, held]), corners))
        return held

    def _placed(self, centres: Floats) -> Floats:
        matrix = self.to_unit.astype(np.float32)
        return matrix[:3, :3] @ centres + matrix[:3, 3:]


@dataclass(frozen=True)
class Crop:
    """Keeps what is inside any plain shape, or all if there is none, and inside no inverted one."""

    shapes: tuple[Shape, ...]

    @property
    def encloses(self) -> bool:
        return not all(shape.inverted for shape in self.shapes)

    @property
    def has_mesh(self) -> bool:
        return any(shape.triangles for shape in self.shapes)

    def within(self, matrix: Floats) -> "Crop":
        """The same crop, for splats that the matrix takes to where this one is."""
        moved = (replace(s, cells=tuple((s.to_unit @ matrix).ravel())) for s in self.shapes)
        return Crop(tuple(moved))

    def keeps(self, centres: Floats) -> Mask:
        """Whether each of (3, n) centres is kept."""
        kept = np.full(centres.shape[1], not self.encloses)
        for shape in sorted(self.shapes, key=lambda shape: shape.inverted):
            kept = kept & ~shape.holds(centres) if shape.inverted else kept | shape.holds(centres)
        return kept

    def touches(self, centres: Floats, radii: Floats) -> Mask:
        """Whether any part of the spheres around the centres may be kept."""
        reached = np.full(centres.shape[1], not self.encloses)
        for shape in sorted(self.shapes, key=lambda shape: shape.inverted):
            beyond, reach = shape.beyond(centres), radii * stretch_of(shape.to_unit)
            if not shape.inverted:
                reached |= beyond <= reach
            elif not shape.triangles:
                reached &= beyond > -reach
        return reached
