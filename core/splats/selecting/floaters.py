"""Finding what hangs in the air: lone splats, small clumps and haze.

It works by elimination. The capture is the large connected bodies of splats that look like a
surface, with whatever lies close to those. benchmarks/splat_floaters.py measures the constants.
"""

import numpy as np

from ...arrays import Floats, Ints, Mask, components
from ...parallel import each_block
from ...progress import Job, part
from ..covariance import rotation_matrices
from ..model import Splats
from .neighbourhoods import Neighbourhoods, length, typical
from .neighbours import COUNT, distinct

_DENSE = 3.0  # times the capture's typical spacing
_LONE = 1.6  # times the neighbours' spacing
_LEAST_COVER, _FULL_COVER = 0.08, 0.35  # a share of the typical cover, and a cover
_FLAT = 0.035  # bulk
_ORDERLY, _KINDRED = 0.15, 0.35  # agreement
_ODD = 0.25  # the distance between two colours
_FIRM = 0.4  # opacity
_PUFFY, _BLOATED = 0.35, 1.2  # thickness in spacings: of haze, and of no splat on a surface
_ALIGNED = 0.05  # alignment
_SCRAP, _CLUMP, _LARGEST_CLUMP = 10, 70, 400  # splats
_ROUNDS = 5
_BLOCK = 32768


def find(splats: Splats, sensitivity: float = 1.0) -> Job[Mask]:
    """The floaters. A greater `sensitivity` takes larger clumps, and goes closer to surfaces."""
    nothing = np.zeros(len(splats), bool)
    rows, place = distinct(splats.position)
    if len(rows) <= 2 * COUNT or sensitivity <= 0:
        return nothing
    hoods = yield from part(Neighbourhoods.of(splats, rows), 0.05, 0.7)
    like = yield from part(_surface_like(hoods, sensitivity), 0.7, 0.8)
    kept = yield from part(_in_large_bodies(hoods, like, sensitivity), 0.8, 0.9)
    if not kept.any():
        return nothing
    yield from part(_add_fringe(hoods, kept, sensitivity), 0.9, 1)
    return ~kept[place]


def _surface_like(hoods: Neighbourhoods, sensitivity: float) -> Job[Mask]:
    """Splats that fill the space between them, and are dense, or flat, or turned the same way."""
    least_cover = _LEAST_COVER * min(typical(hoods.cover), 0.4) * sensitivity
    dense = hoods.spacing <= _DENSE * typical(hoods.spacing)
    faint, puffy = _faint(hoods), max(_PUFFY, 2 * typical(hoods.thickness))

    def judge(some: slice) -> Mask:
        spacing, cover, opacity = hoods.spacing[some], hoods.cover[some], hoods.opacity[some]
        flat = np.maximum(hoods.around(hoods.bulk, some), hoods.bulk[some] / 2) < _FLAT
        accord, aligned = hoods.accord(some), hoods.around(hoods.alignment, some) > _ALIGNED
        orderly = accord > np.where(dense[some] | aligned, _ORDERLY, _KINDRED)
        misty = (opacity < faint) | (hoods.thickness[some] > puffy) & (opacity < _FIRM)
        solid = dense[some] & ~misty | (opacity > _FIRM) & (cover > _FULL_COVER)
        like = (cover >= least_cover) & (orderly | solid) | flat & (cover >= least_cover / 4)
        like |= flat & (accord > 2 * _KINDRED) & (hoods.alignment[some] > 0.5)  # a wire of needles
        like &= dense[some] | flat | (hoods.oddness[some] < _ODD)
        like &= spacing <= _LONE * hoods.around(hoods.spacing, some)
        thickest = np.maximum(_BLOATED / sensitivity, 3 * hoods.thickness[some]) * spacing
        return like & (_thinnest(hoods.shapes(some)) <= thickest)

    def confirm(some: slice) -> Mask:
        """A few scattered splats pass by chance, but not most of those around them."""
        others = hoods.near[:, some]
        peers = (hoods.spacing[others] * _LONE >= hoods.spacing[some]) | _kindred(hoods, some)
        return like[some] & (dense[some] | ((like[others] & peers).sum(axis=0) >= COUNT / 2))

    like = np.concatenate((yield from part(each_block(len(dense), judge, _BLOCK), 0, 0.7)))
    return np.concatenate((yield from part(each_block(len(dense), confirm, _BLOCK), 0.7, 1)))


def _faint(hoods: Neighbourhoods) -> float:
    return min(0.3, 0.6 * typical(hoods.opacity))


def _thinnest(splats: Splats) -> Floats:
    return np.exp(splats.log_scale.min(axis=0))


def _kindred(hoods: Neighbourhoods, some: slice) -> Mask:
    """Splats so like their neighbours that a change of density does not part them."""
    return hoods.accord(some) > _KINDRED


def _in_large_bodies(hoods: Neighbourhoods, like: Mask, sensitivity: float) -> Job[Mask]:
    """Those of the splats `like` a surface whose connected part is neither a clump nor haze."""
    body = (yield from _bodies(hoods, like))[like]
    if not len(body):
        return like
    members = np.bincount(body)

    def mean(measure: Floats) -> Floats:
        return np.bincount(body, measure[like]) / members.clip(1)

    agreement, alignment, bulk = mean(hoods.agreement), mean(hoods.alignment), mean(hoods.bulk)
    orderly, sparseness = agreement > _ORDERLY, mean(hoods.spacing) / typical(hoods.spacing)
    clump = np.where(orderly, _CLUMP, np.clip(len(like) / 300, _CLUMP, _LARGEST_CLUMP))
    background, wire = sparseness > 2 * _DENSE, bulk < _FLAT / 20  # which come in scraps
    clump[orderly & (alignment > 2 * _ALIGNED) & (background | wire)] = _SCRAP

    faint = mean(hoods.opacity) < np.where(orderly, _faint(hoods), _FIRM)
    scattered = (sparseness > _DENSE) & (mean(hoods.cover) < 1.5 * _FULL_COVER)
    scattered &= (alignment < _ALIGNED) & (agreement < 1.5 * _KINDRED)
    haze = (bulk > _FLAT) & (faint | scattered)
    real = (members >= clump * sensitivity) & ~haze | (members > members.max() / 8)
    kept = like.copy()
    kept[like] = real[body]
    return kept


def _bodies(hoods: Neighbourhoods, like: Mask) -> Job[Ints]:
    """Number the connected parts: first within each block, since all links would fill memory."""
    label = np.empty(len(like), np.int32)

    def within(some: slice) -> tuple[int, Ints]:
        others, distance = hoods.near[:, some], length(hoods.offsets(some))
        # The last neighbours of a clump of only a few are far off, and no part of it.
        close = _kindred(hoods, some) & (distance <= 3 * distance[2])
        close |= distance <= 2 * hoods.spacing[others]
        linked = np.flatnonzero(close & like[others] & like[some])
        size = some.stop - some.start
        a, b = linked % size, others.ravel()[linked] - some.start
        local = (b >= 0) & (b < size)
        label[some] = parts = components(a[local], b[local], size)
        return int(parts.max()) + 1, np.array([a[~local], b[~local]], np.int32) + some.start

    counts, links = zip(*(yield from each_block(len(like), within, _BLOCK)), strict=True)
    label += (np.cumsum(counts) - counts).astype(np.int32).repeat(_BLOCK)[: len(like)]
    a, b = label[np.concatenate(links, axis=1)]
    return components(a, b, sum(counts)).astype(np.int32)[label]


def _add_fringe(hoods: Neighbourhoods, kept: Mask, sensitivity: float) -> Job[None]:
    """Keep what lies close to what is kept, in rounds that reach less and less far."""
    usual = typical(hoods.spacing)

    def own_reach(some: slice) -> Floats:
        spacing = np.minimum(hoods.spacing[some], hoods.around(hoods.spacing, some))
        # A sparse surface is not as much thicker than a dense one.
        return np.maximum(usual * (spacing / usual) ** 0.6, spacing / 2) * kept[some]

    def joining(some: slice) -> tuple[Ints, Floats]:
        others = hoods.near[:, some]
        which, own = np.nonzero(kept[others] != kept[some])
        a, b = own + some.start, others[which, own]
        loose, held = np.where(kept[a], b, a), np.where(kept[a], a, b)
        close = _is_close(hoods, loose, held, reach[held] / sensitivity)
        return loose[close], reach[held[close]] * 0.8

    reach = np.concatenate((yield from part(each_block(len(kept), own_reach, _BLOCK), 0, 0)))
    for number in range(_ROUNDS):
        joined = each_block(len(kept), joining, _BLOCK)
        for rows, left in (yield from part(joined, number / _ROUNDS, (number + 1) / _ROUNDS)):
            np.maximum.at(reach, rows, left)
            kept[rows] = True


def _is_close(hoods: Neighbourhoods, loose: Ints, held: Ints, reach: Floats) -> Mask:
    """Whether each loose splat is within reach of a held one, or lies across it.

    One that is turned like its neighbours, or has the held one's colour, may be farther off.
    """
    own, offsets = hoods.shapes(loose), hoods.points[:, loose] - hoods.points[:, held]
    theirs = hoods.shapes(held)
    tint = length(own.colour - theirs.colour)
    slack = (1 + 1.4 * hoods.agreement[loose].clip(0, 0.5)) * (2 - np.minimum(tint / (3 * _ODD), 1))
    local = (rotation_matrices(own.unit_rotation) * offsets[:, None]).sum(axis=0)
    extent = np.maximum(0.8 * np.exp(own.log_scale), reach / 2.5)
    close = (length(offsets) <= 1.1 * reach * slack) | (length(local / extent) <= slack)
    thickest = np.maximum(_BLOATED * reach, 2 * _thinnest(theirs) * (own.opacity > _FIRM))
    return close & (_thinnest(own) <= thickest)
