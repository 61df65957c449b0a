"""The cheap version of a frame, and what in it can cover other things."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..view import Projection, View
from .caster import Ray
from .coverage import CELLS, Occluders
from .lighting import Sky
from .models import Model, Trait
from .rays import Lens
from .shapes import stretches

_MOST_OCCLUDERS, _MOST_TRIANGLES = 1500, 150_000
_SMALLEST = 6  # cells of the coverage grid, across


@dataclass(eq=False)
class Stage:
    model: Model
    copy_boxes: Floats  # (6, copies)
    boxes: Floats  # of the units; NaN where unknown, or where there is nothing
    finishes: NDArray[Any]
    sky: Sky = field(default_factory=Sky)
    lenses: list[Lens] = field(default_factory=list)
    white: float = 1.0  # the radiance that the picture shows as white
    all_linked: bool = False  # any light may pass by any object
    probes: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # that capture reflections

    @cached_property
    def _may_cover(self) -> Mask:
        copies = self.model.copies
        exact = np.isfinite([shape.error for shape in self.model.shapes])
        return copies.steady & (copies.rays & Ray.CAMERA != 0) & exact[copies.shapes]

    def occluders(self, view: View, staying: Mask) -> Occluders:
        """The opaque triangles of the `staying` units that cover most for their cost."""
        shapes, copies = self.model.shapes, self.model.copies
        low, high = self.copy_boxes[:3], self.copy_boxes[3:]
        eye = view.eye.astype(np.float32)[:, None]
        sides, gaps = high - low, np.maximum(np.maximum(low - eye, eye - high), 0)
        size = np.sqrt((sides * np.roll(sides, 1, axis=0)).sum(axis=0))
        cells = size * view.pixels_per_unit(np.sqrt((gaps * gaps).sum(axis=0)))
        cells *= CELLS / max(view.size)
        rows = np.flatnonzero((cells > _SMALLEST) & self._may_cover & staying[copies.units])
        if view.projection is not Projection.PANORAMIC:
            rows = rows[view.frustum().touches(self.copy_boxes[:, rows].T)]
        counts = np.array([len(shape.triangles) for shape in shapes], int)[copies.shapes[rows]]
        order = np.argsort((counts + 200) / np.minimum(cells[rows], CELLS) ** 2, kind="stable")
        order = order[counts[order] <= _MOST_TRIANGLES][:_MOST_OCCLUDERS]
        rows = rows[order[np.cumsum(counts[order]) <= _MOST_TRIANGLES]]

        matrices, opaque = copies.matrices[rows].astype(float), self.finishes["opaque"]
        scales = np.maximum(stretches(matrices), 1)
        vertices, triangles, errors = [np.zeros((0, 3))], [np.zeros((0, 3), int)], [np.zeros(0)]
        first = 0
        for number, matrix, scale in zip(copies.shapes[rows], matrices, scales, strict=True):
            shape = shapes[number]
            vertices.append(shape.vertices @ matrix[:3, :3].T + matrix[:3, 3])
            triangles.append(shape.triangles[opaque[shape.finishes]] + first)
            errors.append(np.full(len(triangles[-1]), shape.error * scale))
            first += len(shape.vertices)
        return Occluders(np.vstack(vertices), np.vstack(triangles), np.concatenate(errors))


def boxes_of(model: Model) -> tuple[Floats, Floats]:
    """The boxes of a model's copies, as (6, n), and those of its units."""
    copy_boxes, count = model.copies.boxes(model.shapes), len(model.units)
    boxes = np.repeat(np.array([np.inf, -np.inf], np.float32), 3)[:, None].repeat(count, axis=1)
    with np.errstate(invalid="ignore"):
        for axis, extreme in enumerate([np.minimum] * 3 + [np.maximum] * 3):
            extreme.at(boxes[axis], model.copies.units, copy_boxes[axis])
    boxes[:, ~np.isfinite(boxes).all(axis=0) | model.units.have(Trait.BOUNDLESS)] = np.nan
    return copy_boxes, boxes.T.astype(float)
