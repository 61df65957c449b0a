"""Merging one block of splats pair by pair, until few are left."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from . import moments, pairing

_VIEW_TINTING = 0.15 / (4 * np.pi)  # what mixing higher SH costs


@dataclass
class Clusters:
    """Original splats, or merged ones."""

    rows: Floats  # moments
    higher_sh: Floats  # (n, coefficients * 3)
    children: Ints  # 1 for an original
    cost: Floats  # of merging those children

    def __len__(self) -> int:
        return len(self.cost)

    def __getitem__(self, chosen: Ints) -> "Clusters":
        rows, higher_sh = self.rows.take(chosen, axis=1), self.higher_sh.take(chosen, axis=0)
        return Clusters(rows, higher_sh, self.children[chosen], self.cost[chosen])

    @classmethod
    def joined(cls, parts: list["Clusters"]) -> "Clusters":
        rows, *others = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(np.concatenate(rows, axis=1), *map(np.concatenate, others))


def reduce(given: Clusters, most: int, fewest_children: int) -> tuple[Clusters, Ints]:
    """Merge down to `most`. Returns the given clusters then all merged ones, and parents or -1.

    A merged cluster with under `fewest_children` hands them on to its parent, so that it need not
    be stored.
    """
    count, room = len(given), len(given) - 1
    every = Clusters(
        np.pad(given.rows, ((0, 0), (0, room))),
        np.pad(np.ascontiguousarray(given.higher_sh), ((0, room), (0, 0))),
        np.pad(given.children, (0, room)),
        np.pad(given.cost, (0, room)),
    )
    parent = np.full(len(every), -1, np.int32)
    features_of, rng = pairing.Features(given.rows), np.random.default_rng(0)
    active, features, turn = np.arange(count), _float32(features_of(given.rows)), 0
    while len(active) > most:
        turn += 1
        order = pairing.curve_order(features[moments.MEAN], turn)
        active, features = active[order], features.take(order, axis=1)
        first, second = pairing.cheapest_pairs(features, rng)
        a, b, new = every[active[first]], every[active[second]], slice(count, count + len(first))

        every.rows[:, new], share = moments.merged(a.rows, b.rows)
        step = b.higher_sh - a.higher_sh
        every.higher_sh[new] = a.higher_sh + step * share.astype(np.float32)[:, None]
        cost = pairing.cost(features_of(a.rows), features_of(b.rows)) * features_of.unit_area
        view_tint = np.fmin(np.einsum("ij,ij->i", step, step), 100)
        every.cost[new] = cost + _VIEW_TINTING * view_tint * a.rows[moments.WEIGHT] * share
        for side in (a, b):
            handed_on = side.children < fewest_children
            every.children[new] += np.where(handed_on, side.children, 1)
            every.cost[new] += side.cost * handed_on

        parent[active[first]] = parent[active[second]] = np.arange(new.start, new.stop)
        active[first] = parent[active[first]]
        features[:, first] = _float32(features_of(every.rows[:, new]))
        left = np.delete(np.arange(len(active)), second)
        active, features, count = active[left], features.take(left, axis=1), new.stop
    return every, parent[:count]


def _float32(features: Floats) -> Floats:
    return features.clip(-1e18, 1e18).astype(np.float32)
