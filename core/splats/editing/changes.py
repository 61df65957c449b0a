"""The edits that leave every splat in its row: hiding, deleting, moving and recolouring."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask
from ...progress import Job, part
from .. import grading, palette, states
from ..model import BLOCK, Splats
from ..packing import PALETTE, PALETTE_ENTRY, Attributes, Encoding
from ..states import DELETED, HIDDEN, MIXED, STATE
from ..transforming import Transform
from . import mending
from .table import Table

# Mending copies whole attributes into an undo step. So it waits until this share of the merged
# splats is stale; until then the cut opens them sooner, which costs it a few splats.
_STALE_SHARE = 1 / 128

Change = Callable[[Splats], Splats]


def remove(table: Table, chosen: Mask, state: int) -> Job[None]:
    """Make chosen originals HIDDEN or DELETED."""
    rows, nodes = np.flatnonzero(chosen), table.tree
    if nodes:
        lost = nodes.count(chosen & states.present(table.states))
        left = (nodes.shown_counts - lost).astype(np.int32)
    table.write(rows, {STATE: table.states[rows] | state})
    if nodes:
        _note_the_empty(table, left)
        mending.mark_stale(table, (lost > 0) & (left > 0))
        if mending.stale(table).sum() > len(nodes) * _STALE_SHARE:
            yield from mending.mend(table)


def reveal(table: Table) -> Job[Mask]:
    """Show the hidden splats again, and say which they are."""
    hidden = table.states & states.GONE == HIDDEN
    rows = np.flatnonzero(hidden)
    table.write(rows, {STATE: table.states[rows] & ~HIDDEN})
    if nodes := table.tree:
        _note_the_empty(table, nodes.count(states.present(table.states)))
        mixed = table.states[: len(nodes)] & MIXED != 0
        mending.mark_stale(table, (nodes.count(hidden) > 0) & mixed)
        yield from mending.mend(table)  # or they would have more children than a budget allows for
    return hidden


def transform(table: Table, chosen: Mask, matrix: Floats) -> Job[None]:
    """Move chosen originals by a matrix of the capture's own frame."""
    linear = matrix[:3, :3]
    turns = not np.allclose(linear, linear[0, 0] * np.eye(3), atol=1e-6) or linear[0, 0] < 0
    rigid = np.allclose(linear.T @ linear, np.eye(3), atol=1e-5)
    yield from _change(table, chosen, Transform(matrix), turns, keeps_errors=rigid)


def recolour(table: Table, chosen: Mask, matrix: Floats) -> Job[None]:
    yield from _change(table, chosen, partial(grading.graded, matrix=matrix), True, True)


def _note_the_empty(table: Table, shown_counts: Ints) -> None:
    """Have just those merged splats deleted that have no original left."""
    assert table.tree
    table.tree.note_shown(shown_counts)
    own = table.states[: len(shown_counts)]
    rows = np.flatnonzero((shown_counts == 0) != (own & DELETED != 0))
    table.write(rows, {STATE: own[rows] ^ DELETED})


def _change(
    table: Table, chosen: Mask, change: Change, harmonics: bool, keeps_errors: bool
) -> Job[None]:
    """Change originals, and the merged splats that stand mostly for them."""
    table.take_over()
    changing = chosen.copy()
    if nodes := table.tree:
        some, every = nodes.count(chosen), nodes.count(states.present(table.states))
        changing[: len(nodes)] = 2 * some > every
        mending.mark_stale(table, (some > 0) & ((some < every) | (not keeps_errors)))
    rows = np.flatnonzero(changing)
    layout = table.layout if harmonics else table.layout.without_harmonics()
    if layout.encoding is Encoding.PALETTE:
        layout = (
            layout.without_harmonics() if _changed_palette(table, rows, change) else table.layout
        )
    read = table.reader(layout)

    def changed(block: Ints) -> tuple[Ints, Attributes]:
        before = read(block)
        return block, table.packed(block, before, change(before), layout)

    blocks = (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))
    for number, (block, values) in enumerate(parallel.mapped(changed, blocks)):
        table.write(block, values)
        yield 0.7 * number * BLOCK / len(rows)
    yield from part(mending.mend(table), 0.7, 1)


def _changed_palette(table: Table, rows: Ints, change: Change) -> bool:
    """Give rows changed copies of their entries. With no room for them, give up the palette."""
    table.need(table.layout.data_types)
    if made := palette.with_changed(table.attributes, table.layout, rows, change):
        table.attributes |= made
        table.changed |= {PALETTE, PALETTE_ENTRY}
    else:
        table.attributes, table.layout = palette.dissolved(table.attributes, table.layout)
    return bool(made)
