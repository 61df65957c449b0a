"""The splats of one tile in a form that can be merged further, and merging them."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, take
from ..detail import curves, moments, pairing
from ..detail.branches import VIEW_TINTING, error_of
from ..formats import spz
from ..model import Splats
from . import rows as records

_BOLDNESS = 0.45  # the share of the merges still needed that one round may make
_CHEAPEST = 0.45  # the share of the pairs on offer that it may take
_CLOSE_ENOUGH = 0.06  # of the count


@dataclass
class Patch:
    origin: Floats  # in doubles; the centres are relative to it
    rows: Floats  # moments
    sh: Floats  # (n, values), the constant terms first
    cost: float = 0.0  # of the dearest merges in it
    error: float = 0.0  # a length: while it is under a pixel, the last merging does not show

    def __len__(self) -> int:
        return len(self.sh)

    @classmethod
    def of(cls, splats: Splats, higher: Ints, origin: Floats) -> "Patch":
        sh = np.hstack([splats.sh[0].T, records.sh_values(higher)])
        return cls(origin, moments.of(splats), sh)

    @classmethod
    def joined(cls, parts: list["Patch"]) -> "Patch":
        """Relative to the smallest of them, whose splats need the most precision."""
        origin = min(parts, key=lambda each: np.ptp(each.rows[moments.MEAN], axis=1).max()).origin
        steps = np.array([each.origin - origin for each in parts]).T
        rows = np.hstack([each.rows for each in parts])
        if np.abs(steps).max() > 1e8:
            rows = rows.astype(float)
        rows[moments.MEAN] += steps.repeat(list(map(len, parts)), axis=1)
        sh = np.vstack([each.sh for each in parts])
        return cls(origin, rows, sh, max(each.cost for each in parts))

    def splats(self) -> tuple[Splats, Ints]:
        """The splats with their base colours, and the codes of their higher SH."""
        splats = moments.to_splats(self.rows, self.sh[:, :3].T[None])
        return splats, spz.sh_codes(self.sh[:, 3:])

    def merged(self, most: int) -> "Patch":
        """At most so many splats, by the cheapest merges. It overwrites this patch's colours.

        What is as cheap as the merges already in it is merged too, so that one error holds for all.
        """
        rows, sh, limit, spent = self.rows, self.sh, self.cost, 0.0
        numbers = np.arange(len(self))
        gone, turn, aim = numbers[:0], 0, most * (1 - _CLOSE_ENOUGH)
        while (count := len(numbers) - len(gone)) > 1:
            order = curves.block_order(rows[moments.MEAN], turn := turn + 1, without=gone)
            rows = take(rows, np.concatenate([order, order[:1].repeat(pairing.REACH)]))
            numbers, pairs = take(numbers, order), pairing.cheapest_pairs(rows)
            both, cost, share = moments.merged(take(rows, pairs[0]), take(rows, pairs[1]))
            first, step = take(sh, owners := take(numbers, pairs), 0)
            step -= first
            tint = np.fmin(np.einsum("ij,ij->i", step[:, 3:], step[:, 3:]), 100)
            cost = cost + both[moments.WEIGHT] * share * (1 - share) * VIEW_TINTING * tint
            cost = np.nan_to_num(cost)
            wanted = max(min(int((count - aim) * _BOLDNESS), int(len(cost) * _CHEAPEST)), 1)
            if count > most:
                limit = max(limit, float(np.partition(cost, wanted - 1)[wanted - 1]))
            chosen = np.flatnonzero(cost <= limit)
            spent += take(cost, chosen).sum(dtype=float)
            step *= share.astype(np.float32, copy=False)[:, None]
            step += first
            sh[take(owners[0], chosen)] = take(step, chosen, 0)
            rows[:, pairs[0, chosen]] = take(both, chosen)
            rows, gone = rows[:, :count], pairs[1, chosen]
            if count - len(chosen) <= most and len(chosen) < count / 8:
                break
        left = np.delete(np.arange(len(numbers)), gone)
        error = float(error_of(np.array(spent), np.array(len(self) - len(left) + 1)))
        return Patch(self.origin, take(rows, left), take(sh, take(numbers, left), 0), limit, error)
