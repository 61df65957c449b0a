"""Which splats a view shows. `to_clip` takes their coordinates to OpenGL's clip space."""

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask
from ...progress import Job
from ..model import BLOCK, BLUR, MIN_OPACITY, REACH_SIGMAS, Splats
from .footprints import GUARD, Lens, Samples
from .front import on_surface

__all__ = ["ever_seen", "on_surface", "seen"]

_UNSEEN = 0.005  # what gets less light than this to the eye changes a pixel by about one step
_SAMPLES = 160_000
_SLABS = 96


def seen(splats: Splats, to_clip: Floats, size: tuple[int, int], least: float) -> Mask:
    """The splats of which some part is in frame, with at least the share `least` of its light
    getting past those in front. In doubt a splat is seen, as is one that is only clipped away.
    """
    shown = np.zeros(len(splats), bool)
    for _ in _look(splats, Lens(to_clip, size), least, shown):
        pass
    return shown


def ever_seen(splats: Splats, views: list[tuple[Floats, tuple[int, int]]]) -> Job[Mask]:
    """The splats without which one of the views, each a `to_clip` and a size, would change."""
    shown = np.zeros(len(splats), bool)
    lenses = {(np.array(to_clip).tobytes(), *size): Lens(to_clip, size) for to_clip, size in views}
    for number, lens in enumerate(lenses.values()):
        for done in _look(splats, lens, _UNSEEN, shown):
            yield (number + done) / len(lenses)
    return shown


def _look(splats: Splats, lens: Lens, least: float, shown: Mask) -> Job[None]:
    """Draw slabs of splats from front to back, and mark those that reach a place still open."""
    rows = _in_frame(splats, lens)
    size = 2 * lens.half
    step = max(float(np.sqrt(size.prod() / _SAMPLES)), 1)
    columns, lines = np.ceil((size[:, 0] - 1) / step).astype(int) + 1
    samples = Samples(np.full((2, 1), 0.5), step, (columns, lines))
    covered, opaque = np.zeros(columns * lines), -np.log(max(least, 1e-30))
    slab = int(np.clip(len(rows) // _SLABS, 256, 2 * BLOCK))
    for start in range(0, len(rows), slab):
        some = rows[start : start + slab]
        prints = lens.footprints(splats, some)
        # The margin takes in the samples on every side, for gaps that lie between them.
        low, high = samples.boxes(prints, prints.reach(BLUR) + (step if step > 1 else 0))
        showing = samples.any_within(covered <= opaque, low, high)
        shown[some[showing]] = True
        # Viewers leave out what is clipped or far out of frame, so it must hide nothing.
        clip = lens.clip(splats.position.take(some, axis=1))
        showing &= (np.abs(clip[:3]) <= np.array([[GUARD], [GUARD], [1]]) * clip[3]).all(axis=0)
        for _, sample, depth in samples.fragments(prints[showing], 0):
            np.add.at(covered, sample, depth.astype(float))
        yield start / len(rows)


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
