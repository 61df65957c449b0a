"""What the splats around each splat are like, in measures that have no unit and no direction."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...parallel import each_block
from ...progress import Job, part
from ..covariance import of_axes, rotation_matrices
from ..model import Splats, to_bytes
from .neighbours import COUNT, nearest

_FORM_STEPS = 127
_BLOCK = 8192


def length(vectors: Floats) -> Floats:
    return np.sqrt(np.square(vectors).sum(axis=0))


def typical(values: Floats) -> float:
    return float(np.median(values[:: len(values) // 50_000 + 1].astype(np.float32)))


@dataclass(eq=False)
class Neighbourhoods:
    """One for each of `rows`. The measures are in half precision, to save memory."""

    splats: Splats
    rows: Ints
    points: Floats  # (3, n)
    near: Ints  # (COUNT, n)
    spacing: Floats  # the mean distance to the neighbours
    cover: Floats  # how well they fill that space: about 0.3 on a surface, and at most 1
    opacity: Floats  # their mean
    thickness: Floats  # their geometric mean, in spacings
    bulk: Floats  # 0 if they lie in a plane or along a line, and about 0.1 if scattered
    agreement: Floats  # 1 if they are shaped and turned like the splat, and about 0 by chance
    alignment: Floats  # positive if they lie along its longer axes, and about 0 by chance
    oddness: Floats  # how far its colour is from the most similar of theirs

    @classmethod
    def of(cls, splats: Splats, rows: Ints) -> Job["Neighbourhoods"]:
        """`rows` come from `neighbours.distinct`."""
        count = len(rows)
        points = splats.position.take(rows, axis=1)
        near = yield from part(nearest(points), 0, 0.6)
        spacing = np.empty(count, np.float32)
        made = cls(splats, rows, points, near, spacing, *np.empty((7, count), np.float16))
        width, thickness, opacity, turn = np.empty((4, count), np.float32)
        forms, colour = np.empty((6, count), np.int8), np.empty((3, count), np.uint8)

        def read(some: slice) -> None:
            own = made.shapes(some)
            size = np.maximum(own.log_scale, -80)
            width[some] = np.exp((size.sum(axis=0) - size.min(axis=0)) / 2)
            thickness[some] = size.min(axis=0)
            opacity[some], forms[:, some] = own.opacity, _forms(size, own.unit_rotation)
            turn[some] = np.einsum("i,in->n", np.sqrt([2, 3, 5, 7]), own.rotation)
            colour[:, some] = to_bytes(own.colour * 255)

        def measure(some: slice) -> None:
            others, offsets = near[:, some].astype(np.intp), made.offsets(some)
            spacing[some] = mean = length(offsets).mean(axis=0).clip(1e-18, 1e18)
            made.cover[some] = np.square(np.minimum(width[others], mean) / mean).mean(axis=0)
            made.opacity[some] = opacity[others].mean(axis=0)
            made.thickness[some] = np.exp(
                (thickness[others].mean(axis=0) - np.log(mean)).clip(-9, 9)
            )
            offsets /= mean
            spread = of_axes(offsets)
            made.bulk[some] = _bulk(spread - of_axes(offsets.sum(axis=1)[:, None]) / (COUNT + 1))
            spread[3:] *= np.sqrt(2)
            along = (spread * forms[:, some]).sum(axis=0) / _FORM_STEPS
            made.alignment[some] = along / np.maximum(spread[:3].sum(axis=0), 1e-9)
            # Training never turns two splats exactly alike, so those that are prove nothing.
            theirs = forms.take(others, axis=1) * (turn[others] != turn[some])
            alike = (theirs.sum(axis=1, dtype=np.float32) * forms[:, some]).sum(axis=0)
            made.agreement[some] = alike / (COUNT * _FORM_STEPS**2)
            unlike = colour.take(others, axis=1).astype(np.float32) - colour[:, None, some]
            made.oddness[some] = length(unlike).min(axis=0) / 255

        yield from part(each_block(count, read, _BLOCK), 0.6, 0.7)
        yield from part(each_block(count, measure, _BLOCK), 0.7, 1)
        return made

    def shapes(self, some: slice | Ints) -> Splats:
        return self.splats.with_sh_degree(0)[self.rows[some]]

    def offsets(self, some: slice) -> Floats:
        """(3, COUNT, n) steps to the neighbours."""
        return self.points.take(self.near[:, some], axis=1) - self.points[:, None, some]

    def around(self, values: Floats, some: slice) -> Floats:
        """The mean of a measure over the neighbours."""
        return values.take(self.near[:, some]).mean(axis=0, dtype=np.float32)

    def accord(self, some: slice) -> Floats:
        """The lesser of a splat's agreement and its neighbours', which is seldom high by chance."""
        return np.minimum(self.around(self.agreement, some), self.agreement[some])


def _forms(log_scale: Floats, unit_rotation: Floats) -> Floats:
    """Vectors whose dot product tells how alike two splats are stretched. A ball's is zero."""
    stretch = np.maximum(log_scale - log_scale.max(axis=0), -3)
    stretch -= stretch.mean(axis=0)
    stretch /= np.maximum(length(stretch), 0.7)
    forms = of_axes(rotation_matrices(unit_rotation) * np.sqrt(stretch + 1))
    forms[:3] -= 1
    forms[3:] *= np.sqrt(2)
    return np.rint(forms * _FORM_STEPS)


def _bulk(covariance: Floats) -> Floats:
    """Nearly the share of the variance that lies along the thinnest direction."""
    xx, yy, zz, xy, xz, yz = covariance
    minors, trace = xx * yy + (xx + yy) * zz - xy * xy - xz * xz - yz * yz, xx + yy + zz
    volume = xx * yy * zz + 2 * xy * xz * yz - xx * yz * yz - yy * xz * xz - zz * xy * xy
    return volume / (minors * trace + 1e-3 * trace**3 + 1e-20)
