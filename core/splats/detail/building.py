"""Building the detail tree over packed splats, in blocks that bound the memory it takes."""

import numpy as np

from ... import parallel
from ...arrays import Ints, take
from ...progress import Job
from ..packing import POSITION, Attributes, Layout
from . import branches, curves, moments, tree
from .branches import Branches, Nodes

BLOCK = 65536
_BLOCK_SHRINKS = 16
_MOST_ADDED = 0.8  # of the bytes without a tree


def room_for(count: int) -> int:
    """The most merged splats that a tree over so many has."""
    return count // 2


def add_tree(attributes: Attributes, layout: Layout, roomy: Attributes | None = None) -> Job[None]:
    """Put merged splats ahead of the given ones, and link them. It needs two splats or more.

    An attribute is not copied if `roomy` has an array that ends with it, after `room_for` more.
    """
    count, fewest = len(attributes[POSITION]), _fewest_children(attributes)
    wide = dict(roomy or {})
    for name, values in attributes.items():
        if name not in wide:
            wide[name] = np.empty((room_for(count) + count, *values.shape[1:]), values.dtype)
            wide[name][-count:] = values
            attributes[name] = wide[name][-count:]
    # Until the end, a splat's number is its row counted from the back: -1 is the last original.
    parent, first = np.empty(room_for(count) + count, np.int32), -count
    words = np.empty((2, room_for(count) + count), np.int32)
    numbers, tops, waiting = np.arange(-count, 0, dtype=np.int32), None, count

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
        workers = min(len(blocks) // 4, parallel.MOST_WORKERS)  # each takes about 50 MB
        left_numbers, left = [], []
        for given, part, links, top in parallel.mapped(merge_block, blocks, workers):
            made = slice(first - len(part.shape_words), first)
            nodes = np.concatenate([given, np.arange(made.start, first)[::-1]])
            parent[nodes], first = first - 1 - links, made.start
            words[:, made] = part.shape_words[::-1], part.origin_words[::-1]
            for name, values in part.attributes.items():
                wide[name][made] = values[::-1]
            left_numbers.append(nodes[links < 0])
            left.append(top)
            waiting -= len(given) - len(left_numbers[-1])
            yield 0.95 * (1 - waiting / count)
        numbers, tops = np.concatenate(left_numbers), Nodes.joined(left)
        del left

    parent = parent[first:]
    parent -= first
    parent[0] = first
    attributes |= {name: values[first:] for name, values in wide.items()}
    shapes, origins = words[:, first:-count]
    attributes |= {tree.PARENT: parent, tree.NODE: tree.node_words(shapes, origins, -first)}
    yield 1


def _fewest_children(attributes: Attributes) -> int:
    """The fewest children a stored parent may have, so that the tree stays within its size."""
    size = sum(values[0].nbytes for values in attributes.values())
    return 3 if (size + 8) * 1.5 <= size * (1 + _MOST_ADDED) else 4
