"""The pixels that a box, a lasso or a brush covers, and the splats that fall on them."""

from itertools import pairwise

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask, ranges
from ..model import BLOCK

Size = tuple[int, int]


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

    def test(start: int) -> Mask:
        clip = matrix[:, :3] @ centres[start : start + BLOCK].T + matrix[:, 3:]
        found = (np.abs(clip[:2]).max(axis=0) < clip[3]) & (np.abs(clip[2]) <= clip[3])
        clip = clip.compress(found, axis=1)
        x, y = ((clip[:2] / clip[3] + 1) * half).astype(np.int32)
        found[found] = covered.take(y * width + x, mode="clip")
        return found

    return np.concatenate(
        [np.zeros(0, bool), *parallel.mapped(test, range(0, len(centres), BLOCK))]
    )


def around(centres: Floats, radii: Floats, rows: Ints, to_clip: Floats) -> Mask:
    """Which of the spheres at (n, 3) centres may cover any of some rows' centres in a view."""
    matrix = to_clip.astype(np.float32)
    sample = matrix[:, :3] @ centres[rows].T + matrix[:, 3:]
    low, high = (extreme(sample[:2] / sample[3], axis=1)[:, None] for extreme in (np.min, np.max))
    planes = np.vstack(
        [matrix[:2] - (low - 0.01) * matrix[3], (high + 0.01) * matrix[3] - matrix[:2]]
    )
    planes /= np.linalg.norm(planes[:, :3], axis=1, keepdims=True)

    def test(start: int) -> Mask:
        block = slice(start, start + BLOCK)
        return (planes[:, :3] @ centres[block].T + planes[:, 3:]).min(axis=0) >= -radii[block]

    return np.concatenate(list(parallel.mapped(test, range(0, len(centres), BLOCK))))


def _middles(count: int) -> Floats:
    return np.arange(count) + 0.5
