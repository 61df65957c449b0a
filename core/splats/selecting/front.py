"""The front surface of a view, with its thickness: what a stroke on the visible surface takes."""

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints, Mask
from ..model import BLOCK, BLUR, MIN_OPACITY, REACH_SIGMAS, Splats
from .footprints import Lens, Samples, spread
from .neighbourhoods import typical

_OPAQUE = 0.9  # the optical depth at which a surface hides what is behind it
_FAINTEST = 0.02  # less than this of a splat hides nothing
_GAP = 5  # empty layers end a surface
_THICKEST = 48  # layers
_FINEST = 1.25  # the least width of a cell, in the radii of typical splats
_CELLS, _MOST_CELLS = 20_000, 100_000
_FRAGMENTS = 300_000
_DEPTH_BITS = 14
_SAMPLED = 4096


def on_surface(
    splats: Splats, to_clip: Floats, size: tuple[int, int], among: Mask | None = None
) -> Mask:
    """The splats whose centres are in frame, and in or before the first opaque surface there.

    With `among` only those are chosen from, and the smaller their part of the picture, the finer
    it is judged. The others still hide what is behind them.
    """
    lens, chosen = Lens(to_clip, size), np.zeros(len(splats), bool)
    x, y, depth, radius, mass = flat = _flattened(splats, lens)
    framed = (x >= 0) & (x <= size[0]) & (y >= 0) & (y <= size[1])
    asked = np.flatnonzero(framed if among is None else framed & among)
    if not len(asked):
        return chosen
    samples = _samples_over(flat, asked)
    step, (columns, lines) = samples.step, samples.shape
    # Depth is counted in layers, each half as deep as a cell is wide.
    depth -= typical(depth[asked])
    layer = (depth * (2 / step) + (1 << _DEPTH_BITS - 1)).clip(0, (1 << _DEPTH_BITS) - 1)
    layer = layer.astype(np.int32)
    x, y = (x - float(samples.first[0, 0])) / step, (y - float(samples.first[1, 0])) / step

    # A small splat is shared among the four samples around it, and a large one is drawn.
    small = np.flatnonzero(
        (radius <= step) & (x >= 0) & (x < columns - 1) & (y >= 0) & (y < lines - 1)
    )
    cell = y[small].astype(np.int32) * columns + x[small].astype(np.int32)
    keys, amounts = _summed([_packed(cell << _DEPTH_BITS | layer[small], mass[small])])
    found = [
        _packed(keys + (corner << _DEPTH_BITS), amounts / (4 * step**2))
        for corner in (0, 1, columns, columns + 1)
    ]
    large = np.flatnonzero(radius > step)
    outside = np.maximum(
        *(np.abs(at[large] - n / 2) - n / 2 for at, n in ((x, columns), (y, lines)))
    )
    large = large[outside * step < REACH_SIGMAS * radius[large]]
    for which, sample, alpha in samples.fragments(lens.footprints(splats, large), _FAINTEST):
        found.append(_packed(sample << _DEPTH_BITS | layer[large[which]], -np.log(1 - alpha)))

    back = _without_pinholes(_backs(*_summed(found), columns * lines).reshape(lines, columns))
    nearest = (y[asked] + 0.5).astype(np.int32) * columns + (x[asked] + 0.5).astype(np.int32)
    chosen[asked] = layer[asked] <= back[nearest]
    return chosen


def _flattened(splats: Splats, lens: Lens) -> Floats:
    """X, Y, depth, largest radius, and optical depth times area seen face on, all in pixels."""
    flat, focal = np.empty((5, len(splats)), np.float32), lens.focal
    forward = float(np.linalg.norm(lens.to_clip[3 if lens.perspective else 2, :3]))

    def fill(start: int) -> None:
        block, out = splats[start : start + 2 * BLOCK], flat[:, start : start + 2 * BLOCK]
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

    for _ in parallel.mapped(fill, range(0, len(splats), 2 * BLOCK)):
        pass
    return flat


def _samples_over(flat: Floats, asked: Ints) -> Samples:
    """The finest grid around those centres that takes about as long as reading the splats did."""
    count = flat.shape[1]
    low, high = np.array(
        [(along.min(), along.max()) for along in (flat[0, asked], flat[1, asked])]
    ).T
    stride = count // _SAMPLED + 1
    some = flat[:, ::stride]
    centre, radius = some[:2], some[3]
    step = max(_FINEST * typical(flat[3, asked]), 1)  # finer cells would see between the splats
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


def _packed(keys: Ints, amounts: Floats) -> Ints:
    """Both in one number, since sorting is several times faster than finding an order."""
    return keys.astype(np.int64) << 32 | amounts.astype(np.float32).view(np.uint32)


def _summed(packed: list[Ints]) -> tuple[Ints, Floats]:
    """Each key once, in order, with the sum of its amounts."""
    whole = np.concatenate(packed)
    whole.sort()
    keys, amounts = (whole >> 32).astype(np.int32), whole.astype(np.uint32).view(np.float32)
    first = np.flatnonzero(np.diff(keys, prepend=-1) != 0)
    return keys[first], np.add.reduceat(amounts, first)


def _backs(keys: Ints, amounts: Floats, count: int) -> Floats:
    """The last layer of the front surface at each sample, which is infinite if none is opaque."""
    sample, layer = keys >> _DEPTH_BITS, keys & (1 << _DEPTH_BITS) - 1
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
    return np.minimum(back, spread(spread(back, np.minimum), np.maximum) + 2 * _GAP).ravel()
