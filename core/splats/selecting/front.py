"""The front surface of a view, with its thickness: what a stroke on the visible surface takes."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...parallel import each_block
from ...progress import finish
from ..model import BLUR, MIN_OPACITY, REACH_SIGMAS, Splats
from .footprints import Lens, Samples, spread

_OPAQUE = 0.9  # the optical depth at which a surface hides what is behind it
_FAINTEST = 0.02  # less than this of a splat hides nothing
_GAP = 6  # empty layers end a surface
_THICKEST = 30  # layers
_CELLS, _MOST_CELLS = 20_000, 100_000
_FRAGMENTS = 300_000
_LAYER_BITS = 14
_LAYERS = 1 << _LAYER_BITS
_BLOCK = 16384
_SAMPLED = 4096


def on_surface(
    splats: Splats, to_clip: Floats, size: tuple[int, int], among: Mask | None = None
) -> Mask:
    """The splats whose centres are in frame, and in or before the first opaque surface there.

    With `among` only those are chosen from, and the smaller their part of the picture, the finer
    it is judged. The others still hide what is behind them.
    """
    lens = Lens(to_clip, size)
    x, y, depth, radius, mass = flat = _flattened(splats, lens)
    asked = (x >= 0) & (x <= size[0]) & (y >= 0) & (y <= size[1])
    if among is not None:
        asked &= among
    if not asked.any():
        return asked
    few = np.flatnonzero(asked)
    few = few[:: len(few) // _SAMPLED + 1].copy()
    samples = _samples_over(flat, asked, float(np.median(radius[few])))
    step, (columns, lines), middle = samples.step, samples.shape, float(np.median(depth[few]))

    def count(some: slice) -> tuple[Ints, Ints]:
        """Turn pixels into cells, and depth into layers that are half as deep as a cell is wide."""
        flat[:2, some] = (flat[:2, some] - samples.first.astype(np.float32)) / step
        layer = (depth[some] - middle) * (2 / step) + _LAYERS // 2
        depth[some] = np.floor(layer.clip(0, _LAYERS - 1))
        u, v, reach = x[some], y[some], radius[some] / step
        outside = np.maximum(np.maximum(-u, u - (columns - 1)), np.maximum(-v, v - (lines - 1)))
        small = np.flatnonzero((reach <= 1) & (outside < 0))
        cell = v[small].astype(np.int32) * columns + u[small].astype(np.int32)
        large = np.flatnonzero((reach > 1) & (outside < REACH_SIGMAS * reach))
        return _packed(cell, depth[some][small], mass[some][small]), large + some.start

    # A small splat is shared among the four samples around it, and a large one is drawn.
    small, large_ones = zip(*finish(each_block(len(splats), count, _BLOCK)), strict=True)
    cell, layer, amount = _summed(small)
    corners = 0, 1, columns, columns + 1
    found = [_packed(cell + corner, layer, amount / (4 * step**2)) for corner in corners]
    large = np.concatenate(large_ones)
    for which, sample, alpha in samples.fragments(lens.footprints(splats, large), _FAINTEST):
        found.append(_packed(sample, depth[large[which]], -np.log(1 - alpha)))
    back = _without_pinholes(_backs(*_summed(found), columns * lines).reshape(lines, columns))

    def choose(some: slice) -> None:
        u, v = ((along[some].clip(0, 30_000) + 0.5).astype(np.int32) for along in (x, y))
        asked[some] &= depth[some] <= back.take(v * columns + u, mode="clip")

    finish(each_block(len(splats), choose, _BLOCK))
    return asked


def _flattened(splats: Splats, lens: Lens) -> Floats:
    """X, Y, depth, largest radius, and optical depth times area seen face on, all in pixels."""
    flat, focal = np.empty((5, len(splats)), np.float32), lens.focal
    forward = float(np.linalg.norm(lens.to_clip[3 if lens.perspective else 2, :3]))

    def fill(some: slice) -> None:
        block, out = splats[some], flat[:, some]
        clip = lens.clip(block.position)
        clipped = np.flatnonzero(~(np.abs(clip[2]) < clip[3]))
        clip[:, clipped] = [[-9], [-9], [0], [1]]
        out[:2] = (clip[:2] / clip[3] + 1) * lens.half
        out[2] = np.log(clip[3]) if lens.perspective else clip[2] / clip[3]
        out[2] *= focal / (forward or 1)
        a, b, c = block.log_scale
        low, high = np.minimum(a, b), np.maximum(a, b)
        zoom, opacity = focal / clip[3], block.opacity
        out[3] = np.minimum(np.exp(np.maximum(high, c)) * zoom, 1e6)
        second = np.minimum(np.exp(np.maximum(low, np.minimum(high, c))) * zoom, 1e6)
        out[4] = np.sqrt((out[3] ** 2 + BLUR) * (second**2 + BLUR)) * opacity * (2 * np.pi)
        out[3] *= opacity >= MIN_OPACITY
        out[3:, clipped] = 0

    finish(each_block(len(splats), fill, _BLOCK))
    return flat


def _samples_over(flat: Floats, asked: Mask, usual_radius: float) -> Samples:
    """The finest grid around those centres that takes about as long as reading the splats did."""
    count = flat.shape[1]
    low, high = np.array([(at.min(), at.max()) for at in (flat[0][asked], flat[1][asked])]).T
    stride = count // _SAMPLED + 1
    some = flat[:, ::stride]
    centre, radius = some[:2], some[3]
    step = max(usual_radius, 1)  # finer cells would see between the splats
    while True:
        shape = ((high - low) / step).astype(int) + 4
        box = np.minimum(centre + 2 * radius, high[:, None] + step)
        box -= np.maximum(centre - 2 * radius, low[:, None] - step)
        areas = box.clip(0).prod(axis=0)[radius > step] / step**2
        work = stride * (areas.sum() / 2 + 8 * np.count_nonzero(areas))
        fits = shape.prod() <= np.clip(count / 50, _CELLS, _MOST_CELLS)
        if (fits and work <= _FRAGMENTS + count / 5) or shape.max() <= 8:
            return Samples(low[:, None] - 1.5 * step, step, (int(shape[0]) + 1, int(shape[1]) + 1))
        step *= 1.15


def _packed(sample: Ints, layer: Floats | Ints, amount: Floats) -> Ints:
    """All in one number, since sorting is several times faster than finding an order."""
    halves = np.empty((len(sample), 2), "<i4")
    halves[:, 0] = amount.astype(np.float32, copy=False).view(np.int32)
    halves[:, 1] = sample << _LAYER_BITS | layer.astype(np.int32)
    return halves.view("<i8").ravel()


def _summed(packed: Sequence[Ints]) -> tuple[Ints, Ints, Floats]:
    """Each sample and layer once, in order, with the sum of its amounts."""
    whole = np.concatenate(packed)
    whole.sort()
    keys, amounts = whole.view("<i4")[1::2], whole.view("<f4")[::2]
    first = np.flatnonzero(np.append(keys[:1] >= 0, keys[1:] != keys[:-1]))
    keys = keys[first]
    return keys >> _LAYER_BITS, keys & _LAYERS - 1, np.add.reduceat(amounts, first)


def _backs(sample: Ints, layer: Ints, amounts: Floats, count: int) -> Floats:
    """The last layer of the front surface at each sample, which is infinite if none is opaque."""
    total = np.cumsum(amounts, dtype=np.float64)
    bounds = np.searchsorted(sample, np.arange(count + 1))
    front = np.searchsorted(total, np.append(0, total)[bounds[:-1]] + _OPAQUE)
    opaque = np.flatnonzero(front < bounds[1:])
    front = front[opaque]
    ends = np.flatnonzero(np.append((np.diff(layer) > _GAP) | (np.diff(sample) > 0), True))
    back = np.full(count, np.inf, np.float32)
    last = layer[ends[np.searchsorted(ends, front)]]
    back[opaque] = np.minimum(last + 1, layer[front] + _THICKEST)
    return back


def _without_pinholes(back: Floats) -> Floats:
    """A surface is seldom opaque at every sample, and a stroke must not go through it there."""
    return np.minimum(back, spread(spread(back, np.minimum), np.maximum) + 2 * _GAP).ravel()
