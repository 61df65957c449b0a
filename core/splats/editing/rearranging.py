"""The edits that make new rows: a part of a capture as a capture, and two captures as one."""

import numpy as np

from ...arrays import Ints, Mask
from ...progress import Job, part
from .. import anchors, palette, states
from ..detail import building, tree
from ..packing import PALETTE, PALETTE_ENTRY, POSITION, SH, Attributes, Encoding
from ..states import DELETED, HIDDEN, MIXED, STALE, STATE
from . import changes, mending
from .table import Table

_NOT_BY_ROW = {tree.PARENT, tree.NODE, PALETTE}


def part_of(table: Table, chosen: Mask) -> Job[Table]:
    """Some originals, bit for bit, under what is left of the tree. It uses up `table`."""
    table.need(table.layout.data_types)
    kept = np.zeros(len(table), bool)
    kept[tree.originals(table.attributes)] = True
    leaving = kept & ~chosen & (table.states & DELETED == 0)
    kept &= chosen & (table.states & DELETED == 0)
    links: Attributes = {}
    if nodes := table.tree:
        yield from changes.remove(table, leaving, DELETED)
        yield from mending.mend(table)
        # A merged splat over hidden originals must be mended when they are revealed.
        hidden = np.flatnonzero(nodes.count(kept & ~states.present(table.states)))
        table.states[hidden] |= MIXED
        kept[: len(nodes)] = nodes.count(kept) > 0
        kept, links = _pruned(nodes, kept)
    rows = np.flatnonzero(kept)
    by_row = {k: v.take(rows, axis=0) for k, v in table.attributes.items() if k not in _NOT_BY_ROW}
    return _table_of(by_row | links, table)


def together(first: Table, second: Table) -> Job[Table]:
    """Two parts of one capture as one: the merged splats of both, then the originals of both."""
    if first.layout != second.layout:
        for each in (first, second):
            each.attributes, each.layout = palette.dissolved(each.attributes, each.layout)
    a, b = len(first.tree or ()), len(second.tree or ())
    root = 1 if first.tree and (second.tree or len(second) == 1) else 0
    by_row = {}
    for name in [name for name in first.attributes if name not in _NOT_BY_ROW]:
        ours, theirs = first.attributes.pop(name), second.attributes.pop(name)
        by_row[name] = np.concatenate([ours[:root], ours[:a], theirs[:b], ours[a:], theirs[b:]])
    if root:
        by_row |= _grafted(first.tree, second.tree)
        by_row[STATE][0] = STALE | MIXED
    both = _table_of(by_row, first)
    yield from mending.mend(both)
    return both


def without_tree(table: Table) -> Table:
    """The originals of a table that holds all its attributes."""
    first = len(table.tree or ())
    return _table_of(
        {k: v[first:] for k, v in table.attributes.items() if k not in _NOT_BY_ROW}, table
    )


def with_tree(table: Table) -> Job[Table]:
    """A table of originals alone, with a tree built over them."""
    if len(table) < 2:
        return table
    position, hidden = table.attributes[POSITION], ~states.present(table.states)
    attributes, layout = palette.dissolved(table.attributes, table.layout)
    attributes = {name: attributes[name] for name in layout.data_types}
    attributes[POSITION] = anchors.moved(position, np.linalg.inv(table.applied))
    yield from part(building.add_tree(attributes, layout), 0, 0.9)
    merged = len(attributes[POSITION]) - len(position)
    heads = {name: values[:merged] for name, values in attributes.items()}
    heads[POSITION] = anchors.moved(heads[POSITION], table.applied)
    if PALETTE in table.attributes:
        words = [heads[SH.format(k)] for k in range(layout.sh_words)]
        job = palette.nearest_entries(words, table.attributes[PALETTE], layout)
        heads[PALETTE_ENTRY] = yield from part(job, 0.9, 1)
    made = {name: attributes[name] for name in (tree.PARENT, tree.NODE)}
    for name in table.attributes.keys() - _NOT_BY_ROW:
        values = table.attributes[name]
        made[name] = np.concatenate([heads.get(name, np.zeros(merged, values.dtype)), values])
    whole = _table_of(made, table)
    yield from part(changes.remove(whole, np.pad(hidden, (merged, 0)), HIDDEN), 1, 1)
    return whole


def _pruned(nodes: tree.DetailTree, kept: Mask) -> tuple[Mask, Attributes]:
    """Drop the merged splats with one child as well, and link the rows that stay."""
    children = np.bincount(nodes.parent[1:][kept[1:]], minlength=len(nodes))
    kept[: len(nodes)] = children > 1
    merged, rows = np.flatnonzero(children > 1), np.flatnonzero(kept)
    if not len(merged):
        return kept, {}
    above = nodes.parent[rows[1:]]
    while len(skipping := np.flatnonzero(~kept[above])):
        above[skipping] = nodes.parent[above[skipping]]
    parent = np.concatenate([[-len(rows)], (np.cumsum(kept[: len(nodes)]) - 1)[above]])
    words = tree.node_words(nodes.shape_words[merged], nodes.origin_words[merged], len(rows))
    return kept, {tree.PARENT: parent.astype(np.int32), tree.NODE: words}


def _grafted(first: tree.DetailTree | None, second: tree.DetailTree | None) -> Attributes:
    """The links of two trees under a new root. The second may be a lone splat."""
    assert first
    a, b, nothing = len(first), len(second or ()), np.zeros(0, np.int32)

    def moved(nodes: tree.DetailTree | None, by: int) -> Ints:
        return np.concatenate([[0], nodes.parent[1:] + by if nodes else nothing])

    ours, theirs = moved(first, 1), moved(second, 1 + a)
    total = 1 + len(ours) + len(theirs)
    parent = np.concatenate([[-total], ours[:a], theirs[:b], ours[a:], theirs[b:]])
    trees = [each for each in (first, second) if each]
    level = min(max(int(each.level[0]) for each in trees) + 1, tree.MOST_LEVEL)
    shapes = np.concatenate([[-1], *(each.shape_words for each in trees)])
    origins = np.concatenate([[level], *(each.origin_words for each in trees)])
    return {
        tree.PARENT: parent.astype(np.int32),
        tree.NODE: tree.node_words(shapes, origins, total),
    }


def _table_of(attributes: Attributes, source: Table) -> Table:
    """A table of rows from `source`, with its palette if they are enough to hold it."""
    layout, rows = source.layout, len(attributes[STATE])
    if layout.encoding is Encoding.PALETTE:
        words = attributes[PALETTE] = source.attributes[PALETTE]
        if len(words) > rows:
            attributes, layout = palette.dissolved(attributes, layout)
    return Table(layout, attributes, source.applied)
