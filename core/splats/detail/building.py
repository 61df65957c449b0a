"""Building the detail tree over packed splats, in blocks that bound the memory it takes."""

from dataclasses import dataclass

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints
from ...progress import Job
from .. import packing
from ..model import REACH_SIGMAS, Splats
from ..packing import POSITION, Attributes, Layout
from . import merging, moments, tree
from .merging import Clusters
from .pairing import curve_order

BLOCK = 32768
_BLOCK_SHRINKS = 16
_PIXELS_PER_ERROR = 11.0  # sets the scale of errors, so that one pixel of them cannot be seen
_MOST_ADDED = 0.8  # of the bytes without a tree


@dataclass
class _Merged:
    """What a block adds to the tree."""

    attributes: Attributes  # of the clusters that are stored
    stored: Ints  # which those are
    children: Ints
    error: Floats
    reach: Floats
    origin_words: Ints


def add_tree(attributes: Attributes, layout: Layout) -> Job[None]:
    """Put merged splats ahead of the given ones, and link them. It needs two splats or more."""
    count, fewest = len(attributes[POSITION]), _fewest_children(attributes)
    parent = np.full(2 * count - 1, -1, np.int32)  # over originals and every pair that was merged
    reach = np.empty(count, np.float32)
    ids, tops, made = np.arange(count), None, count
    parts: list[_Merged] = []

    def merge_block(rows: Ints) -> tuple[Ints, Ints, Clusters, _Merged]:
        if tops is None:
            block = {name: values.take(rows, axis=0) for name, values in attributes.items()}
            splats = packing.unpack(block, layout)
            reach[rows] = reach_of(splats)
            given = Clusters(*moments.of(splats), np.ones(len(rows), np.int8), np.zeros(len(rows)))
        else:
            given = tops[rows]
        last = len(rows) == len(ids)
        every, links = merging.reduce(given, 1 if last else len(rows) // _BLOCK_SHRINKS, fewest)
        wanted = every.children[len(rows) : len(links)] >= fewest
        wanted[-1] |= last
        stored = np.flatnonzero(wanted)
        part = _describe(every[stored + len(rows)], stored, layout)
        return rows, links, every[np.flatnonzero(links < 0)], part

    while len(ids) > 1:
        order = curve_order(attributes[POSITION].T if tops is None else tops.rows[moments.MEAN])
        blocks = np.array_split(order, -(-len(order) // BLOCK))
        left_ids, left = [], []
        for rows, links, top, part in parallel.mapped(merge_block, map(np.sort, blocks)):
            names = np.concatenate([ids[rows], made + np.arange(len(links) - len(rows))])
            parent[names] = np.where(links < 0, -1, names[links])
            part.stored += made
            made += len(links) - len(rows)
            parts.append(part)
            left_ids.append(names[links < 0])
            left.append(top)
            yield 0.9 * (made - count) / count
        ids, tops = np.concatenate(left_ids), Clusters.joined(left)

    for name in list(attributes):
        merged = [part.attributes.pop(name)[::-1] for part in reversed(parts)]
        attributes[name] = np.concatenate([*merged, attributes[name]])
    yield 0.93
    attributes |= _links(parts, parent, reach, attributes[POSITION])


def _fewest_children(attributes: Attributes) -> int:
    """The fewest children a stored parent may have, so that the tree stays within its size."""
    size = sum(values[0].nbytes for values in attributes.values())
    return 3 if (size + 8) * 1.5 <= size * (1 + _MOST_ADDED) else 4


def reach_of(splats: Splats) -> Floats:
    return REACH_SIGMAS * np.exp(np.minimum(splats.log_scale.max(axis=0), 30))


def error_of(cost: Floats, children: Ints) -> Floats:
    """From the cost for each splat saved: refining in that order spends a budget best."""
    return np.sqrt(cost / np.maximum(children - 1, 1)) * _PIXELS_PER_ERROR


def origin_words(rows: Floats) -> Ints:
    """What merged splats' moments say of their originals, with room left for the level."""
    opacity = np.rint(rows[moments.OWN_OPACITY] * 255).astype(np.int32)
    size = packing.pack_log_scale(rows[moments.OWN_LOG_SIZE])
    return opacity << tree.LEVEL_BITS | size << tree.OWN_SIZE_BIT


def _describe(clusters: Clusters, stored: Ints, layout: Layout) -> _Merged:
    splats = moments.to_splats(clusters.rows, clusters.higher_sh)
    error, origin = error_of(clusters.cost, clusters.children), origin_words(clusters.rows)
    packed = packing.pack(splats, layout)
    return _Merged(packed, stored, clusters.children, error, reach_of(splats), origin)


def _links(parts: list[_Merged], pairs: Ints, reach: Floats, positions: Floats) -> Attributes:
    """The stored attributes, from the parents of the pairwise merges."""

    def column(name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in parts])[::-1]

    stored = column("stored")
    merged, total = len(stored), len(positions)
    row_of = np.full(len(pairs), -1, np.int32)
    row_of[stored] = np.arange(merged)
    above = np.concatenate([pairs[stored], pairs[: len(reach)]])
    parent = row_of[above]
    while len(skipping := np.flatnonzero(parent < 0)):
        above[skipping] = pairs[above[skipping]]
        parent[skipping] = row_of[above[skipping]]

    # A parent's sphere holds its children's and its error exceeds theirs, each with room to spare
    # for rounding. So no view refines a splat without its parent, and a cut needs no traversal.
    radius = np.concatenate([column("reach"), reach])
    error, level = tree.length_code(column("error")), np.ones(merged, np.int32)
    waiting = column("children").astype(np.int32)
    rows = np.arange(merged, total)
    while len(rows) and rows[0]:
        for start in range(0, len(rows), 8 * BLOCK):
            block = rows[start : start + 8 * BLOCK]
            offset = np.subtract(positions[block], positions[parent[block]], dtype=np.float64)
            outer = np.sqrt(np.einsum("ij,ij->i", offset, offset)) + radius[block]
            np.maximum.at(radius, parent[block], np.minimum(outer, 1e30).astype(np.float32))
        if rows[0] < merged:
            np.maximum.at(error, parent[rows], error[rows] + 1)
            np.maximum.at(level, parent[rows], level[rows] + 1)
        waiting -= np.bincount(parent[rows], minlength=merged)
        rows = np.flatnonzero(waiting == 0)
        waiting[rows] = -1
        radius[rows] = tree.length_of(tree.length_code(radius[rows] * 1.001))

    shapes = tree.shape_words(error, tree.length_code(radius[:merged] * 0.9995), column("children"))
    origins = column("origin_words") | level.clip(0, tree.MOST_LEVEL)
    parent[0] = -total
    return {tree.PARENT: parent, tree.NODE: tree.node_words(shapes, origins, total)}
