"""Finding what hangs in the air: lone splats, small clumps and haze.

It works by elimination. The capture is the large connected bodies of splats that cover the space
between them, with whatever lies close to those.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...progress import Job, part
from ..covariance import rotation_matrices
from ..model import Splats
from . import neighbours
from .neighbours import COUNT, each_block

P = {
    "cover": 0.06,
    "dense": 2.5,
    "flat": 0.12,
    "faint": 0.5,
    "link": 1.6,
    "near": 1.8,
    "sig": 3.0,
    "rounds": 3,
    "big": 4,
    "lie": 0.5,
    "hazy": 0.55,
    "own": 1.5,
}


@dataclass(eq=False)
class _Cloud:
    splats: Splats
    rows: Ints
    points: Floats
    near: Ints
    opacity: Floats
    size: Floats
    area: Floats
    spacing: Floats

    def offsets(self, some: slice | Ints) -> Floats:
        return self.points.take(self.near[:, some], axis=1) - self.points[:, None, some]

    def sigmas(self, owners: Ints, offsets: Floats, least: Floats) -> Floats:
        shapes = self.splats[self.rows[owners]]
        local = (rotation_matrices(shapes.unit_rotation) * offsets[:, None]).sum(axis=0)
        return _length(local / np.maximum(np.exp(shapes.log_scale), least))


def _length(vectors: Floats) -> Floats:
    return np.sqrt(np.square(vectors).sum(axis=0))


def _typical(values: Floats) -> float:
    return float(np.median(values[:: len(values) // 50_000 + 1]))


def find(splats: Splats, sensitivity: float = 1.0) -> Job[Mask]:
    """The floaters. A greater `sensitivity` takes larger clumps, and goes closer to surfaces."""
    if len(splats) < 50 or sensitivity <= 0:
        return np.zeros(len(splats), bool)
    rows, place = neighbours.distinct(splats.position)
    count = len(rows)
    if count < 50:
        return np.zeros(len(splats), bool)
    points = splats.position.take(rows, axis=1)
    near = yield from part(neighbours.nearest(points), 0.05, 0.5)
    scale = np.sort(np.exp(splats.log_scale.take(rows, axis=1)), axis=0)
    c = _Cloud(
        splats,
        rows,
        points,
        near,
        splats.opacity[rows],
        scale[2],
        scale[1] * scale[2],
        np.empty(count, "f4"),
    )
    cover, tone, flat = np.empty((3, count), "f4")

    def measure(some: slice) -> None:
        off = c.offsets(some)
        c.spacing[some] = sp = np.maximum(_length(off).mean(axis=0), 1e-18)
        cover[some] = np.minimum(c.area[near[:, some]] / sp**2, 1).mean(axis=0)
        tone[some] = c.opacity[near[:, some]].mean(axis=0)

    yield from part(each_block(count, measure), 0.5, 0.6)
    usual = _typical(c.spacing)
    faint = min(0.2, P["faint"] * _typical(tone)) * sensitivity**0.5
    middle = np.median(points[:, :: count // 5000 + 1], axis=1, keepdims=True)
    away = _length(points - middle)
    dense = c.spacing <= P["dense"] * usual * np.maximum(away / (1.5 * _typical(away)), 1)
    body = cover >= P["cover"] * _typical(cover) * sensitivity
    doubt = np.flatnonzero(body & ~(dense & (tone >= faint)))
    off = c.offsets(doubt) / c.spacing[doubt]
    off -= off.sum(axis=1, keepdims=True) / (COUNT + 1)
    e = np.linalg.eigvalsh(np.einsum("ikn,jkn->nij", off, off))
    flat[:] = 0
    flat[doubt] = e[:, 0] / e.sum(axis=1)
    f2 = (flat[near[:, doubt]].sum(axis=0) + flat[doubt]) / (COUNT + 1)
    body[doubt] = np.maximum(f2, flat[doubt] / 2) < P["flat"] / 2
    blob = scale[0] > P["big"] / sensitivity * c.spacing
    body &= ~blob

    def links(some: slice) -> tuple[Ints, Ints]:
        other = near[:, some]
        ok = _length(c.offsets(some)) <= P["link"] * np.minimum(c.spacing[other], c.spacing[some])
        k, i = np.nonzero(ok & body[other] & body[some])
        return i + some.start, other[k, i]

    from ...arrays import components

    a, b = np.concatenate((yield from part(each_block(count, links), 0.6, 0.8)), axis=1)
    label = components(a, b, count)
    members = np.bincount(label)
    least = min(np.clip(count / 1000, 120, 400) * sensitivity, members.max() / 20)
    real = (members >= max(least, 2)) & (
        np.bincount(label, c.opacity) / members
        >= min(0.2, P["hazy"] * _typical(tone)) * sensitivity**0.5
    )
    kept = real[label] & body
    if not kept.any():
        return np.zeros(len(splats), bool)
    reach = np.where(kept, c.spacing * P["near"] / sensitivity, 0)
    for _ in range(int(P["rounds"])):
        k, i = np.nonzero(kept[near] != kept)
        j = near[k, i]
        i, j = np.where(kept[i], j, i), np.where(kept[i], i, j)
        off = points[:, i] - points[:, j]
        d = _length(off)
        ok = (d <= reach[j]) | (c.sigmas(j, off, reach[j] / 6) <= P["sig"] / sensitivity)
        ok |= (c.sigmas(i, off, reach[j] / 3) <= P["own"] / sensitivity) & (
            scale[0, i] < reach[j] / 2
        )
        ok &= ~blob[i]
        np.maximum.at(reach, i[ok], reach[j[ok]] * 0.8)
        kept[i[ok]] = True
    return ~kept[place]
