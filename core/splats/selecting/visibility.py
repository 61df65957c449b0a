"""Which splats a view shows. `to_clip` takes their coordinates to OpenGL's clip space."""

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask
from ...progress import Job
from ..model import BLOCK, BLUR, MIN_OPACITY, REACH_SIGMAS, Splats
from .footprints import GUARD, Footprints, Lens, Samples, spread

_UNSEEN = 1 / 255
_SAMPLES = 160_000
_SLABS = 128
_ALLOWANCE = 3  # times the least, for all that is left out at one place


def ever_seen(splats: Splats, views: list[tuple[Floats, tuple[int, int]]]) -> Job[Mask]:
    """The splats without which one of the views, each a `to_clip` and a size, would change.

    In doubt a splat is seen, as is one that is only clipped away, and as are faint ones that
    together give much.
    """
    shown = np.zeros(len(splats), bool)
    lenses = {(np.array(to_clip).tobytes(), *size): Lens(to_clip, size) for to_clip, size in views}
    for number, lens in enumerate(lenses.values()):
        for done in _look(splats, lens, _UNSEEN, shown):
            yield (number + done) / len(lenses)
    return shown


def _look(splats: Splats, lens: Lens, least: float, shown: Mask) -> Job[None]:
    """Draw slabs of splats from front to back, and mark those that the picture needs."""
    rows, picture = _in_frame(splats, lens), _Picture(2 * lens.half, least)
    slab = int(np.clip(len(rows) // _SLABS, 256, 2 * BLOCK))
    for start in range(0, len(rows), slab):
        some = rows[start : start + slab]
        # Viewers leave out what is clipped or far out of frame, so it must hide nothing.
        clip = lens.clip(splats.position.take(some, axis=1))
        drawn = (np.abs(clip[:3]) <= np.array([[GUARD], [GUARD], [1]]) * clip[3]).all(axis=0)
        shown[some] |= picture.add(lens.footprints(splats, some), drawn)
        yield start / len(rows)


class _Picture:
    """How much light still gets through at each sample, and how much has been left out there."""

    def __init__(self, size: Floats, least: float) -> None:
        step = max(float(np.sqrt(size.prod() / _SAMPLES)), 1)
        columns, lines = np.ceil((size[:, 0] - 1) / step).astype(int) + 1
        self._samples = Samples(np.full((2, 1), 0.5), step, (columns, lines))
        self._least = least
        self._covered = np.zeros(columns * lines, np.float32)  # optical depth
        self._left_out = np.zeros(columns * lines, np.float32)

    def add(self, prints: Footprints, hiding: Mask) -> Mask:
        """Which of the next splats are needed. Those of them that are `hiding` are drawn."""
        samples, least, light = self._samples, self._least, self._light()
        low, high = samples.boxes(prints, prints.reach(MIN_OPACITY) + samples.step - 1)
        needed = samples.any_within(light >= least / 2, low, high)
        rows = np.flatnonzero(needed)
        prints, hiding = prints[rows], hiding[rows]
        # A small splat can fall between the samples.
        (x, y), columns = (low + high - 1)[:, rows] // 2, samples.shape[0]
        shows = prints.opacity * light[y * columns + x] >= least
        strength = (prints.sharp_share() * hiding).astype(np.float32)
        for which, sample, alpha in samples.fragments(prints, MIN_OPACITY):
            weight = alpha * light[sample]
            shows[which[weight >= least]] = True
            # Many splats that each give little must not add up to much.
            weak = np.flatnonzero(~shows[which])
            np.add.at(self._left_out, sample[weak], weight[weak])
            shows[which[weak[self._left_out[sample[weak]] > _ALLOWANCE * least]]] = True
            weak = weak[shows[which[weak]]]
            np.add.at(self._left_out, sample[weak], -weight[weak])
            np.add.at(self._covered, sample, -np.log(1 - alpha * (strength * shows)[which]))
        needed[rows] = shows
        return needed

    def _light(self) -> Floats:
        """The most that gets through at or beside each sample, since gaps lie between them."""
        covered = self._covered.reshape(self._samples.shape[::-1])
        if self._samples.step > 1:
            covered = spread(covered, np.minimum)
        return np.exp(-np.minimum(covered.ravel(), 30))


def _in_frame(splats: Splats, lens: Lens) -> Ints:
    """The rows of the splats whose bounding spheres reach into the frame, nearest first."""
    across, forward = np.linalg.norm(lens.to_clip[:2, :3], axis=1), lens.to_clip[3, :3]
    growth = REACH_SIGMAS * (across + GUARD * np.linalg.norm(forward)).astype(np.float32)[:, None]
    frame = 1 + REACH_SIGMAS * np.sqrt(BLUR) / lens.half

    def keys(start: int) -> Ints:
        block = splats[start : start + 4 * BLOCK]
        clip, radius = lens.clip(block.position), np.exp(block.log_scale.max(axis=0))
        near = (np.abs(clip[:2]) <= frame * clip[3] + growth * radius).all(axis=0)
        rows = np.flatnonzero(near & (clip[3] > 0) & (block.opacity >= MIN_OPACITY))
        bits = lens.depth(clip)[rows].view(np.int32).astype(np.int64)
        return (
            np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) << 32 | rows + start
        )  # sorts as floats do

    found = parallel.mapped(keys, range(0, len(splats), 4 * BLOCK))
    ordered = np.concatenate([np.zeros(0, np.int64), *found])
    ordered.sort()
    return ordered.astype(np.int32)
