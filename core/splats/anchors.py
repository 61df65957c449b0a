"""Finding the matrix that was applied to a capture's centres, from a few pairs of them.

Blender's Apply Transform moves vertices and no other attribute. So shapes and harmonics stay in
the capture's own frame, and each anchor keeps the step between two centres in that frame.
"""

import numpy as np

from ..arrays import Floats, Ints, Mask

STEP = "octant_anchor"  # on edges
SPARE = "octant_spare"  # marks vertices that are no splats, and only give a flat capture depth

_MOST = 16
_SAMPLED = 2048
_THINNEST = 2e-3  # of a capture's length; rounding would swamp anything thinner
_TOLERANCE = 1e-3  # of an anchor's length
_TRIALS = 64


def choose(centres: Floats) -> Ints | None:
    """The anchors of (n, 3) centres as (k, 2) rows, of which three span space. None if flat."""
    rows = _bulk(centres)
    offsets = centres[rows].astype(float) - centres[rows[-1]]
    pairs, heights = [], []
    for _ in range(3):
        lengths = np.linalg.norm(offsets, axis=1)
        farthest = lengths.argmax()
        heights.append(lengths[farthest])
        if heights[-1] <= heights[0] * _THINNEST:
            return None
        pairs.append((rows[farthest], rows[-1]))
        axis = offsets[farthest] / lengths[farthest]
        offsets -= np.outer(offsets @ axis, axis)
    return completed(pairs, centres)


def completed(spanning: list[tuple[int, int]], centres: Floats) -> Ints:
    """Add pairs that check the spanning ones, and one that marks the first and last rows."""
    others = np.random.default_rng(0).choice(_bulk(centres), (_MOST - 4, 2))
    pairs = np.sort([*spanning, (0, len(centres) - 1), *others.tolist()]).tolist()
    return np.array(list(dict.fromkeys((a, b) for a, b in pairs if a != b)))


def spares(centres: Floats) -> Floats:
    """Four corners that span space, beside a capture that does not."""
    bulk = centres[_bulk(centres)]
    size = max(np.ptp(bulk, axis=0).max() / 2, np.abs(bulk).max() / 100) or 1.0
    return bulk.mean(axis=0) + (np.eye(4, 3) - 0.25) * size


def fit(own: Floats, now: Floats, known: Floats) -> tuple[Floats, bool]:
    """The 3x3 matrix that takes most of the (k, 3) `own` steps to `now`, and whether it takes all.

    Where too few agree, as after an edit of single vertices, the `known` matrix stands.
    """
    if len(own) >= 3 and np.array_equal(own, now):
        return np.eye(3), True
    own, now = own.astype(float), now.astype(float)
    if (whole := _solved(own, now)) is not None and _agreeing(whole, own, now).all():
        return whole, True
    best, most = known, max(int(_agreeing(known, own, now).sum()), len(own) // 2, 3)
    rng = np.random.default_rng(0)
    for _ in range(_TRIALS):
        three = rng.permutation(len(own))[:3]
        if (trial := _solved(own[three], now[three])) is not None:
            agreeing = int(_agreeing(trial, own, now).sum())
            best, most = (trial, agreeing) if agreeing > most else (best, most)
    return best, False


def motion(before: Floats, now: Floats, turn: Floats) -> Floats:
    """The 4x4 matrix with this 3x3 part that takes most (k, 3) places from `before` to `now`.

    The identity if there is none, as when the places are no longer those of the same vertices.
    """
    if before.shape != now.shape or not len(now) or np.array_equal(before, now):
        return np.eye(4)
    steps, matrix = now - before @ turn.T, widened(turn)
    matrix[:3, 3] = np.median(steps, axis=0)
    allowed = _TOLERANCE * np.ptp(now, axis=0).max() + 1e-6 * np.abs(now).max()
    agreeing = np.abs(steps - matrix[:3, 3]).max(axis=1) <= allowed
    return matrix if agreeing.mean() > 0.5 else np.eye(4)


def moved(centres: Floats, matrix: Floats) -> Floats:
    """(n, 3) centres under a 3x3 matrix. The identity changes no bit, and costs nothing."""
    return centres if np.array_equal(matrix, np.eye(3)) else centres @ matrix.T.astype(np.float32)


def widened(matrix: Floats) -> Floats:
    """A 3x3 matrix as a 4x4 one."""
    wide = np.eye(4)
    wide[:3, :3] = matrix
    return wide


def _bulk(centres: Floats) -> Ints:
    """A sample of rows from the middle outwards, without floaters, which get deleted."""
    rows = np.arange(0, len(centres), len(centres) // _SAMPLED + 1)
    distances = np.linalg.norm(centres[rows] - np.median(centres[rows], axis=0), axis=1)
    return rows[np.argsort(distances, kind="stable")[: len(rows) - len(rows) // 20]]


def _solved(own: Floats, now: Floats) -> Floats | None:
    if len(own) < 3 or not np.isfinite([own, now]).all():
        return None
    weights = 1 / _reach(own)[:, None]
    solution, _, rank, spans = np.linalg.lstsq(own * weights, now * weights, rcond=1e-5)
    left, stretches, right = np.linalg.svd(matrix := solution.T)
    if rank < 3 or stretches[2] <= stretches[0] * 1e-6:
        return None
    # Centres are rounded, and that noise must not pass for a turn or a stretch.
    noise = 4 * np.abs((own @ solution - now) * weights).max() / spans[2] + 1e-7 * stretches[0]
    if np.abs(matrix - np.eye(3)).max() <= noise:
        return np.eye(3)
    return left @ right * stretches.mean() if np.ptp(stretches) <= noise else matrix


def _agreeing(matrix: Floats, own: Floats, now: Floats) -> Mask:
    return np.linalg.norm(own @ matrix.T - now, axis=1) <= _TOLERANCE * _reach(now)


def _reach(steps: Floats) -> Floats:
    """The length by which each step's rounding is judged: a short one's is as coarse as any."""
    lengths = np.linalg.norm(steps, axis=1)
    return lengths + lengths[:3].max(initial=1e-30)
