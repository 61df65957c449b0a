"""Making merged splats stand again for what is beneath them."""

from collections.abc import Callable

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask, ranges
from ...progress import Job
from .. import anchors, packing, states
from ..detail import branches, moments, tree
from ..model import BLOCK, Splats
from ..packing import POSITION, Attributes
from ..states import MIXED, STALE, STATE
from .table import Table


def mark_stale(table: Table, merged: Mask) -> None:
    rows = np.flatnonzero(merged)
    table.write(rows, {STATE: table.states[rows] | STALE | MIXED})


def stale(table: Table) -> Mask:
    """The merged splats that are stale and can be drawn."""
    return table.states[: len(table.tree or ())] & (STALE | states.GONE) == STALE


def mend(table: Table) -> Job[None]:
    """Merge each stale splat afresh from its children. Its view-dependent colour stays."""
    if (wanted := stale(table)).any():
        table.take_over()
    if not (nodes := table.tree) or not wanted.any():
        return
    layout = table.layout.without_harmonics()
    read, words = table.reader(layout), table.attributes[tree.NODE]
    below = wanted.take(nodes.parent, mode="clip") & states.present(table.states)
    children = np.flatnonzero(below[1:]) + 1
    children = children[np.argsort(nodes.parent[children], kind="stable")]
    counts = np.bincount(nodes.parent[children], minlength=len(nodes))
    ends = np.cumsum(counts)

    def merge(rows: Ints) -> tuple[Ints, Attributes, Ints]:
        its = children[ranges(ends[rows] - counts[rows], ends[rows])]
        splats, shapes, origins = _merged(nodes, read, its, counts[rows])
        values = table.packed(rows, None, splats, layout) | {tree.NODE: shapes}
        return rows, values | {STATE: table.states[rows] & ~STALE}, origins

    done, total = 0, int(wanted.sum())
    for wave in nodes.waves:
        wave = wave[wanted[wave]]
        blocks = (wave[start : start + BLOCK // 2] for start in range(0, len(wave), BLOCK // 2))
        for rows, values, origins in parallel.mapped(merge, blocks):
            table.write(rows, values)
            levels = words[rows + len(nodes)] & tree.MOST_LEVEL
            table.write(rows + len(nodes), {tree.NODE: origins | levels})
            done += len(rows)
            yield done / total


def mark_strayed(table: Table) -> None:
    """Mark what is above rows that lie outside their parent's sphere, as Edit Mode can leave."""
    found = np.zeros(len(table), bool)
    if nodes := table.tree:
        position, to_own = table.attributes[POSITION], np.linalg.inv(table.applied)
        # Applying a transform rounds every position.
        limit = nodes.radius * 1.01 + 1e-6 * np.abs(anchors.moved(nodes.centre.T, to_own)).max(
            axis=1
        )
        for start in range(1, len(table), 16 * BLOCK):
            rows = slice(start, start + 16 * BLOCK)
            parent = nodes.parent[rows]
            step = anchors.moved(position[rows] - position.take(parent, axis=0), to_own)
            found[rows] = np.einsum("ij,ij->i", step, step) > np.square(limit[parent])
        found &= states.present(table.states)
        above = found[: len(nodes)] | (nodes.count(found) > 0)
        for wave in nodes.waves[:-1]:
            above[nodes.parent[wave[above[wave]]]] = True
        mark_stale(table, above)


def _merged(
    nodes: tree.DetailTree, read: Callable[[Ints], Splats], children: Ints, counts: Ints
) -> tuple[Splats, Ints, Ints]:
    """Merge runs of children. Gives the splats, their shape words and their origin words."""
    splats, is_merged = read(children), children < len(nodes)
    rows, reach = moments.of_stored(splats, is_merged), branches.reach_of(splats)
    own = branches.own_of(splats)
    shapes, origins = (
        each[children[is_merged]] for each in (nodes.shape_words, nodes.origin_words)
    )
    steps = origins >> tree.OWN_SIZE_BIT & 1023
    own[is_merged, 1] = steps * packing.LOG_SCALE_STEP + packing.LOG_SCALE_MIN
    own[is_merged, 0] = (origins >> tree.LEVEL_BITS & 255) / 255
    reach[is_merged] = tree.length_of(shapes >> tree.LENGTH_BITS)
    least_error = np.zeros(len(children), np.int32)
    least_error[is_merged] = (shapes & 2**tree.LENGTH_BITS - 1) + 1

    first = np.cumsum(counts) - counts
    whole, cost = _together(rows, first, counts)
    shares = rows[moments.WEIGHT] / whole[moments.WEIGHT].repeat(counts)
    merged = moments.to_splats(whole, np.add.reduceat(splats.sh * shares, first, axis=2))
    own = np.add.reduceat(own * shares[:, None], first)
    # As when the tree is built, a parent's sphere and error exceed its children's.
    offset = splats.position - merged.position.repeat(counts, axis=1).astype(float)
    outer = np.maximum.reduceat(np.linalg.norm(offset, axis=0) + reach, first)
    radius = tree.length_code(np.maximum(outer, branches.reach_of(merged)) * 1.001)
    error = tree.length_code(branches.error_of(cost, counts))
    error = np.maximum(error, np.maximum.reduceat(least_error, first))
    return merged, tree.shape_words(error, radius, counts), branches.origin_words(own)


def _together(rows: Floats, first: Ints, counts: Ints) -> tuple[Floats, Floats]:
    """The moments of each run of columns, and what merging it costs."""
    whole, cost = rows[:, first], np.zeros(len(first))
    for k in range(1, counts.max()):
        more = np.flatnonzero(counts > k)
        whole[:, more], added, _ = moments.merged(whole[:, more], rows[:, first[more] + k])
        cost[more] += added
    return whole, cost
