"""Building the detail tree over packed splats, in blocks that bound the memory it takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import parallel
from ...arrays import Ints, take
from ...progress import Job
from ..packing import POSITION, Attributes, Layout
from . import branches, curves, moments, tree
from .branches import Branches, Nodes

BLOCK = 65536
_BLOCK_SHRINKS = 16
_MOST_ADDED = 0.8  # of the bytes without a tree


def add_tree(attributes: Attributes, layout: Layout) -> Job[None]:
    """Put merged splats ahead of the given ones, and link them. It needs two splats or more."""
    count, fewest = len(attributes[POSITION]), _fewest_children(attributes)
    # Until the end, merged splats are numbered on from the originals, in the order they are made.
    parent, made = np.empty(2 * count, np.int32), count
    numbers, tops, waiting = np.arange(count, dtype=np.int32), None, count
    parts: list[Branches] = []

    def merge_block(rows: Ints) -> tuple[Ints, Branches, Ints, Nodes]:
        if tops is None:
            given = Nodes.of({k: take(v, rows, 0) for k, v in attributes.items()}, layout)
        else:
            given = tops[rows]
        most = 1 if len(rows) == len(numbers) else len(rows) // _BLOCK_SHRINKS
        return take(numbers, rows), *branches.build(given, most, fewest, layout)

    while len(numbers) > 1:
        centres = attributes[POSITION].T if tops is None else tops.rows[moments.MEAN]
        blocks = curves.in_blocks(centres, BLOCK)
        left_numbers, left = [], []
        for given, part, links, top in parallel.mapped(merge_block, blocks):
            nodes = np.concatenate([given, np.arange(made, made + len(part.shape_words))])
            parent[nodes] = links + made
            made += len(part.shape_words)
            parts.append(part)
            left_numbers.append(nodes[links < 0])
            left.append(top)
            waiting -= len(given) - len(left_numbers[-1])
            yield 0.95 * (1 - waiting / count)
        numbers, tops = np.concatenate(left_numbers), Nodes.joined(left)

    def whole(name: str) -> tuple[str, NDArray[Any]]:
        merged = [part.attributes.pop(name)[::-1] for part in reversed(parts)]
        return name, np.concatenate([*merged, attributes[name]])

    attributes.update(parallel.mapped(whole, list(attributes)))
    attributes |= _links(parts, parent[:made], count)
    yield 1


def _fewest_children(attributes: Attributes) -> int:
    """The fewest children a stored parent may have, so that the tree stays within its size."""
    size = sum(values[0].nbytes for values in attributes.values())
    return 3 if (size + 8) * 1.5 <= size * (1 + _MOST_ADDED) else 4


def _links(parts: list[Branches], parent: Ints, originals: int) -> Attributes:
    """The stored attributes, in which the merged splat that was made last comes first."""
    total = len(parent)
    parent = np.concatenate([parent[originals:][::-1], parent[:originals]])
    np.subtract(total - 1, parent, out=parent)
    parent[0] = -total
    shapes = np.concatenate([part.shape_words for part in parts])[::-1]
    origins = np.concatenate([part.origin_words for part in parts])[::-1]
    return {tree.PARENT: parent, tree.NODE: tree.node_words(shapes, origins, total)}
