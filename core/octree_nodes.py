"""Sorting boxes into a loose octree held in flat arrays.

A box belongs to the cell of its centre, no deeper than its size allows, so it is stored once
however many cells it straddles. Boxes are sorted depth first, which makes every subtree one range.
"""

from dataclasses import dataclass

import numpy as np

from . import boxes as box
from .arrays import Floats, Ints, morton

DEPTH_BITS = 5
DEEPEST = 19  # three bits a level and the depth share one int64 key
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Limits:
    capacity: int = 32  # a node with more boxes than this splits
    max_depth: int = 12
    min_size: float = 0.01  # no cell has a shorter edge

    def __post_init__(self) -> None:
        if self.capacity < 1 or not 0 <= self.max_depth <= DEEPEST or self.min_size < 0:
            raise ValueError(f"capacity is at least 1, max_depth 0 to {DEEPEST}, min_size positive")


@dataclass
class Nodes:
    """One row a node, level by level. A node's children are consecutive rows."""

    bounds: Floats  # its cell, and whatever its subtree's boxes overhang
    depth: Ints
    start: Ints  # its subtree holds the sorted boxes from start to end
    own_end: Ints  # the node itself holds those before this
    end: Ints
    first_child: Ints
    child_count: Ints

    def __len__(self) -> int:
        return len(self.depth)


def build(boxes: Floats, limits: Limits) -> tuple[Nodes, Ints]:
    """The nodes over at least one box, and the order in which they hold the boxes."""
    content = box.union(boxes)
    size = max(float(np.max(content[3:] - content[:3])), 1e-30)
    deepest = limits.max_depth
    while deepest and size / 2**deepest < limits.min_size:
        deepest -= 1

    keys = _keys(boxes, content[:3], size, deepest)
    order = np.argsort(keys)
    nodes, corner = _split(keys[order], deepest, limits.capacity)

    edge = (size / 2.0**nodes.depth)[:, None]
    low = content[:3] + corner * edge
    cells = np.concatenate([low, low + edge], axis=1)
    nodes.bounds = np.clip(cells, np.tile(content[:3], 2), np.tile(content[3:], 2))
    _cover_contents(nodes, boxes[order])
    return nodes, order


def empty() -> Nodes:
    """A root that holds nothing."""
    return Nodes(np.zeros((1, 6)), *np.zeros((6, 1), np.int64))


def padded(bounds: Floats) -> Floats:
    """Bounds with room for rounding, so that a node never contradicts the test of its boxes."""
    return box.grown(bounds, np.abs(bounds).max(axis=-1) * _ROUNDING + _ROUNDING)


def _keys(boxes: Floats, origin: Floats, size: float, deepest: int) -> Ints:
    side = 2**deepest
    cells = np.clip((box.centres(boxes) - origin) * (side / size), 0, side - 1).astype(np.int64)
    x, y, z = (boxes[:, 3:] - boxes[:, :3]).T
    longest = np.maximum(np.maximum(x, y), np.maximum(z, size / side))
    depth = np.clip(np.log2(size / longest), 0, deepest).astype(np.int64)
    finer_bits = 3 * (deepest - depth)
    return morton(cells) >> finer_bits << finer_bits << DEPTH_BITS | depth


def _split(keys: Ints, deepest: int, capacity: int) -> tuple[Nodes, Ints]:
    """Nodes without bounds, and each one's cell coordinates at its own depth."""
    prefix = start = np.zeros(1, np.int64)
    end = np.full(1, len(keys))
    corner = np.zeros((1, 3), np.int64)
    levels = []
    for depth in range(deepest + 1):
        splits = (end - start > capacity) & (depth < deepest)
        children = prefix[splits, None] << 3 | np.arange(8)
        shift = 3 * max(deepest - depth - 1, 0) + DEPTH_BITS
        starts = np.searchsorted(keys, children << shift | depth + 1)
        ends = np.column_stack([starts[:, 1:], end[splits]])
        filled = ends > starts

        own_end, child_count = end.copy(), np.zeros(len(end), np.int64)
        own_end[splits], child_count[splits] = starts[:, 0], filled.sum(axis=1)
        levels.append((np.full(len(end), depth), start, own_end, end, child_count, corner))
        prefix, start, end = children[filled], starts[filled], ends[filled]
        corner = (corner[splits, None] * 2 + box.CORNER_SIDES)[filled]

    depths, start, own_end, end, child_count, corner = map(
        np.concatenate, zip(*levels, strict=True)
    )
    first_child = np.cumsum(child_count) - child_count + 1
    return Nodes(np.empty(0), depths, start, own_end, end, first_child, child_count), corner


def _cover_contents(nodes: Nodes, boxes: Floats) -> None:
    def cover(rows: Ints, source: Floats, starts: Ints) -> None:
        low = np.minimum.reduceat(source[:, :3], starts)
        high = np.maximum.reduceat(source[:, 3:], starts)
        nodes.bounds[rows] = box.merged(nodes.bounds[rows], np.concatenate([low, high], axis=1))

    holders = np.flatnonzero(nodes.own_end > nodes.start)
    holders = holders[np.argsort(nodes.start[holders])]
    cover(holders, boxes, nodes.start[holders])
    for depth in reversed(range(nodes.depth[-1])):
        parents = np.flatnonzero((nodes.depth == depth) & (nodes.child_count > 0))
        level_end = np.searchsorted(nodes.depth, depth + 2)
        cover(parents, nodes.bounds[:level_end], nodes.first_child[parents])
