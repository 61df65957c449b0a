"""Splats without their colour, which is all that a surface needs."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Columns, Floats
from ...progress import Job, part
from ..assembling import Piece
from ..covariance import rotation_matrices
from ..model import BLOCK, MIN_OPACITY

_LARGEST = 1e12  # of a coordinate or a size, whose square must fit a float32


@dataclass(eq=False)
class Blobs(Columns):
    position: Floats  # (n, 3)
    scale: Floats  # (n, 3) standard deviations
    rotation: Floats  # (n, 4) unit quaternions
    opacity: Floats

    def sizes(self) -> Floats:
        """(3, n) standard deviations: thickness, width and length."""
        a, b, c = self.scale.T
        low, high = np.minimum(a, b), np.maximum(a, b)
        return np.array([np.minimum(low, c), np.clip(c, low, high), np.maximum(high, c)])

    def directions(self) -> Floats:
        """(n, 3, 3) unit vectors along the thickness, the width and the length, a row each."""
        order = np.argsort(self.scale, axis=1, kind="stable")
        return np.take_along_axis(rotation_matrices(self.rotation.T).T, order[..., None], axis=1)


def blobs_of(piece: Piece) -> Job[Blobs]:
    """The original splats that a piece shows, in the capture's own frame."""
    piece = piece.without_harmonics()
    rows = yield from part(piece.kept_rows(), 0, 0.3)
    whole = Blobs(*(np.empty((len(rows), *shape), "f4") for shape in ([3], [3], [4], [])))
    filled = 0
    for start in range(0, len(rows), BLOCK):
        splats = piece.splats(rows[start : start + BLOCK])
        with np.errstate(all="ignore"):
            scale = np.exp(splats.log_scale) * piece.edits.scale
            opacity = np.minimum(splats.opacity * piece.edits.opacity, 1)
            block = Blobs(splats.position.T, scale.T, splats.unit_rotation.T, opacity)
            longest = scale.max(axis=0)
            sound = np.abs(splats.position).max(axis=0) + longest < _LARGEST
            block = block[sound & splats.is_valid() & (longest > 0) & (block.opacity > MIN_OPACITY)]
        for name, values in vars(block).items():
            getattr(whole, name)[filled : filled + len(block)] = values
        filled += len(block)
        yield 0.3 + 0.7 * start / len(rows)
    return Blobs(*(values[:filled] for values in vars(whole).values()))
