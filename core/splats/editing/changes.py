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
    rows = np.flatnonzero(chosen)
    table.write(rows, {STATE: table.states[rows] | state})
    if nodes := table.tree:
        mending.mark_stale(table, (nodes.count(chosen) > 0) & _note_the_empty(table))
        if mending.stale(table).sum() > len(nodes) * _STALE_SHARE:
            yield from mending.mend(table)


def reveal(table: Table) -> Job[Mask]:
    """Show the hidden splats again, and say which they are."""
    hidden = table.states & states.GONE == HIDDEN
    rows = np.flatnonzero(hidden)
    table.write(rows, {STATE: table.states[rows] & ~HIDDEN})
    if nodes := table.tree:
        _note_the_empty(table)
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


def _note_the_empty(table: Table) -> Mask:
    """Delete the merged splats that have no original left, and say which still have one."""
    assert table.tree
    filled = table.tree.count(states.present(table.states)) > 0
    own = table.states[: len(filled)]
    table.write(np.arange(len(own)), {STATE: np.where(filled, own & ~DELETED, own | DELETED)})
    return filled


def _change(
    table: Table, chosen: Mask, change: Change, harmonics: bool, keeps_errors: bool
) -> Job[None]:
    """Change originals, and the merged splats that stand mostly for them."""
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
