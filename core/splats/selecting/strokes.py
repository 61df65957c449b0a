"""The pixels that a box, a lasso or a brush covers, and the splats that fall on them."""

from itertools import pairwise

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask, ranges
from ...progress import finish

Size = tuple[int, int]
_BLOCK = 16384  # BLAS would start threads of its own for a larger one, and take ten times as long


def box(size: Size, corners: Floats) -> Mask:
    """A (height, width) picture of the box between two (x, y) corners."""
    low, high = corners.min(axis=0), corners.max(axis=0)
    x, y = ((low[k] <= _middles(size[k])) & (_middles(size[k]) <= high[k]) for k in range(2))
    return y[:, None] & x


def lasso(size: Size, path: Floats) -> Mask:
    """All that a closed path of (k, 2) points goes round, however often it crosses itself."""
    start, end = path, np.roll(path, -1, axis=0)
    lines = np.ceil(np.sort([start[:, 1], end[:, 1]], axis=0) - 0.5).clip(0, size[1]).astype(int)
    edge, y = np.arange(len(path)).repeat(lines[1] - lines[0]), ranges(*lines)
    step = (end - start)[edge]
    x = start[edge, 0] + (y + 0.5 - start[edge, 1]) * step[:, 0] / step[:, 1]
    turns = np.zeros((size[1], size[0] + 1), np.int16)
    np.add.at(
        turns, (y, np.ceil(x - 0.5).clip(0, size[0]).astype(int)), np.sign(step[:, 1]).astype("i2")
    )
    return turns.cumsum(axis=1, dtype=np.int16)[:, :-1] != 0


def brush(size: Size, path: Floats, radius: float) -> Mask:
    """All within a radius of a path of (k, 2) points."""
    covered = np.zeros(size[::-1], bool)
    for start, end in pairwise([*path[:1], *path]):
        left, bottom = (np.minimum(start, end) - radius).clip(0, size).astype(int)
        right, top = (np.maximum(start, end) + radius + 1).clip(0, size).astype(int)
        x, y = _middles(right)[left:] - start[0], _middles(top)[bottom:, None] - start[1]
        dx, dy = end - start
        along = ((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-9)).clip(0, 1)
        covered[bottom:top, left:right] |= np.hypot(x - along * dx, y - along * dy) <= radius
    return covered


def under(covered: Mask, centres: Floats, to_clip: Floats) -> Mask:
    """Which of (n, 3) centres fall on covered pixels, within the clip range."""
    height, width = covered.shape
    half, matrix = np.array([[width], [height]], np.float32) / 2, to_clip.astype(np.float32)

    found = np.zeros(len(centres), bool)
    if not covered.any():
        return found
    # Most splats are outside the box around the stroke, and only its four sides are tried on them.
    spans = np.array([np.flatnonzero(covered.any(axis=k))[[0, -1]] for k in range(2)])
    sides = _sides(matrix, *((spans + np.array([-1, 2])) / half - 1).T[..., None])

    def test(block: slice) -> None:
        inside = sides[:, :3] @ centres[block].T >= -sides[:, 3:]
        rows = np.flatnonzero(inside.all(axis=0)) + block.start
        clip = matrix[:, :3] @ centres.take(rows, axis=0).T + matrix[:, 3:]
        seen = (np.abs(clip[:2]).max(axis=0) < clip[3]) & (np.abs(clip[2]) <= clip[3])
        clip = clip.compress(seen, axis=1)
        x, y = ((clip[:2] / clip[3] + 1) * half).astype(np.int32)
        found[rows[seen]] = covered.take(y * width + x, mode="clip")

    finish(parallel.each_block(len(centres), test, _BLOCK))
    return found


def around(centres: Floats, radii: Floats, rows: Ints, to_clip: Floats) -> Mask:
    """Which of the spheres at (n, 3) centres may cover any of some rows' centres in a view."""
    matrix = to_clip.astype(np.float32)
    sample = matrix[:, :3] @ centres[rows].T + matrix[:, 3:]
    low, high = (extreme(sample[:2] / sample[3], axis=1)[:, None] for extreme in (np.min, np.max))
    planes = _sides(matrix, low - 0.01, high + 0.01)
    planes /= np.linalg.norm(planes[:, :3], axis=1, keepdims=True)

    def test(block: slice) -> Mask:
        return (planes[:, :3] @ centres[block].T + planes[:, 3:]).min(axis=0) >= -radii[block]

    return np.concatenate(finish(parallel.each_block(len(centres), test, _BLOCK)))


def _sides(to_clip: Floats, low: Floats, high: Floats) -> Floats:
    """The four planes around a part of the screen, between (2, 1) corners in clip space."""
    return np.vstack([to_clip[:2] - low * to_clip[3], high * to_clip[3] - to_clip[:2]], dtype="f4")


def _middles(count: int) -> Floats:
    return np.arange(count) + 0.5
