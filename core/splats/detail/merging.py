"""Merging one block of splats pair by pair, until few are left."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, take
from . import curves, moments, pairing


@dataclass
class Round:
    """Pairs that were merged at once. What they make is numbered on from the given splats."""

    pairs: Ints  # (2, n)
    made: slice
    rows: Floats  # the moments of each pair together
    cost: Floats
    share: Floats  # of the weight, that is the second's


def rounds(rows: Floats, most: int) -> list[Round]:
    """Merge the columns of moments until there are no more than `most`."""
    made = slice(0, rows.shape[1])
    numbers = np.arange(made.stop)
    gone: Ints = numbers[:0]
    done: list[Round] = []
    while (count := len(numbers) - len(gone)) > most:
        # Merged pairs are added after the rest. One pass then drops their halves and sorts.
        order = curves.block_order(rows[moments.MEAN, : len(numbers)], len(done) + 1, without=gone)
        padded = np.concatenate([order, order[:1].repeat(pairing.REACH)])
        unsorted, rows = rows, np.empty((len(rows), len(padded) + count // 2), rows.dtype)
        for before, after in zip(unsorted, rows, strict=True):
            before.take(padded, out=after[: len(padded)], mode="wrap")
        pairs = pairing.cheapest_pairs(rows[:, : len(padded)])
        both, cost, share = moments.merged(take(rows, pairs[0]), take(rows, pairs[1]))
        rows[:, count : count + len(cost)], gone = both, pairs.ravel()
        made = slice(made.stop, made.stop + len(cost))
        numbers = np.concatenate([take(numbers, order), np.arange(made.start, made.stop)])
        done.append(Round(take(numbers, pairs), made, both, cost, share))
    return done


class Merges:
    """The merges of a block, and what follows from them for any value that its splats have.

    A merged splat with under `fewest` children is not stored, and hands them on to its parent.
    The given splats and the stored ones, in that order, are the nodes.
    """

    def __init__(self, rows: Floats, most: int, fewest: int) -> None:
        self._rounds = rounds(rows, most)
        self.given, self._total = rows.shape[1], self._rounds[-1].made.stop
        children, handed_on = np.ones((2, self._total), np.int8)
        for each in self._rounds:
            children[each.made] = np.add(*take(handed_on, each.pairs))
            handed_on[each.made] += (children[each.made] - 1) * (children[each.made] < fewest)
        self._is_node = handed_on == 1
        self._is_node[-1] |= most == 1
        self.nodes = np.flatnonzero(self._is_node)
        self.stored = self.nodes[self.given :]
        self.children = take(children, self.stored)

    def moments(self) -> Floats:
        """Of each stored splat."""
        return np.hstack(
            [take(each.rows, np.flatnonzero(self._is_node[each.made])) for each in self._rounds]
        )

    def parents(self) -> Ints:
        """Each node's parent among the stored splats, or -1."""
        own, above = np.full((2, self._total), -1, np.int32)
        own[self.stored] = np.arange(len(self.stored))
        for each in reversed(self._rounds):
            above[each.pairs] = own[each.made] + (above[each.made] + 1) * (own[each.made] < 0)
        return take(above, self.nodes)

    def means(self, values: Floats, differences: Floats | None = None) -> Floats:
        """The weighted means of (n, k) values, for every splat, given or made.

        To `differences` it adds the squared distance between each pair, in all but the first value.
        """
        every = np.empty((self._total, values.shape[1]), np.float32)
        every[: self.given] = values
        for each in self._rounds:
            first, step = take(every, each.pairs, axis=0)
            step -= first
            if differences is not None:
                differences[each.made] += np.einsum("ij,ij->i", step[:, 1:], step[:, 1:])
            step *= each.share.astype(np.float32, copy=False)[:, None]
            np.add(first, step, out=every[each.made])
        return every

    def costs(self, mixing: Floats) -> Floats:
        """What merging each stored splat's children costs, with more for `mixing` each pair."""
        cost, handed_on = np.zeros((2, self._total), self._rounds[0].cost.dtype)
        for each in self._rounds:
            mixed = each.rows[moments.WEIGHT] * each.share * (1 - each.share) * mixing[each.made]
            cost[each.made] = each.cost + mixed + np.add(*take(handed_on, each.pairs))
            handed_on[each.made] = cost[each.made] * ~self._is_node[each.made]
        return take(cost, self.stored)

    def bounds(self, least: Floats, factor: Floats, step: Floats) -> Floats:
        """The least (k, nodes) values that are `factor` times each child's, plus its `step`."""
        bounds, steps = np.zeros((2, len(least), self._total), np.float32)
        for every, values in zip((*bounds, *steps), (*least, *step), strict=True):
            every[self.nodes] = values
        factors = 1 + (factor - 1) * self._is_node
        needed = bounds * factors + steps
        for each in self._rounds:
            made = bounds[:, each.made]
            np.maximum(made, take(needed, each.pairs).max(axis=1), out=made)
            needed[:, each.made] = made * factors[:, each.made] + steps[:, each.made]
        return take(bounds, self.nodes)

    def zeros(self) -> Floats:
        """One for every splat, given or made."""
        return np.zeros(self._total, np.float32)
