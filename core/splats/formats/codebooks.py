"""Weighted k-means for SOG: a few levels for single values, and a palette for higher SH."""

import heapq
import math
from functools import partial

import numpy as np

from ... import parallel
from ...arrays import Floats, Ints
from ...progress import Job

LEVELS = 256
_SAMPLED = 1 << 20
PALETTE_SIZES = 1024, 4096, 16384, 65536
_CELLS = 128  # a vector is compared only with the entries of its own cell
_ROUNDS = 6
_BLOCK = 2048


def levels(values: Floats, weights: Floats, finest: float = 0) -> Floats:
    """Up to 256 rising levels for (n, k) values with (n,) weights, about `finest` apart or more."""
    step = values.size // _SAMPLED + 1
    sample = np.append(values[::step], [values.min(), values.max()]).astype(float)
    known, which = np.unique(sample, return_inverse=True)
    if len(known) <= LEVELS and not finest:
        return known
    each = np.append(weights[::step].repeat(values.shape[1]), [weights.mean()] * 2)
    mass = np.bincount(which, each)
    total, moment = (np.append(0, np.cumsum(mass * known**power)) for power in (0, 1))

    def cell(start: int, stop: int) -> tuple[float, int, int, int]:
        """Minus its squared error, its ends, and where to split it."""
        inside, weight = known[start:stop], mass[start:stop]
        mean = inside @ weight / weight.sum()
        wide = inside[-1] - inside[0] > 1.4 * finest
        split = min(max(int(np.searchsorted(inside, mean)), 1), len(inside) - 1)
        return -float(np.square(inside - mean) @ weight) * wide, start, stop, start + split

    # Splitting the worst cell again and again gives an outlier one level, and not half of them.
    cells = [cell(0, len(known))]
    while len(cells) < LEVELS and cells[0][0] < 0:
        _, start, stop, split = heapq.heappop(cells)
        heapq.heappush(cells, cell(start, split))
        heapq.heappush(cells, cell(split, stop))
    edges = np.array([*sorted(each[1] for each in cells), len(known)])
    for _ in range(50):
        means = np.diff(moment[edges]) / np.maximum(np.diff(total[edges]), 1e-300)
        means = means.clip(known[edges[:-1]], known[edges[1:] - 1])
        edges = np.unique([0, *np.searchsorted(known, (means[1:] + means[:-1]) / 2), len(known)])
    return means


def codes(values: Floats, book: Floats) -> Ints:
    """The nearest level of each value."""
    return np.searchsorted((book[1:] + book[:-1]) / 2, values).astype(np.uint8)


def palette(vectors: Floats, weights: Floats, error: float) -> Job[tuple[Floats, Ints]]:
    """Entries for (n, k) vectors, and each one's label.

    It has as few entries as bring their weighted RMS distance down to `error`, or 65,536.
    """
    rng, step = np.random.default_rng(0), len(vectors) // _SAMPLED + 1
    keys = np.einsum("ij,j->i", vectors[::step], rng.normal(size=vectors.shape[1]))
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    sample, mass = vectors[::step][firsts].astype(np.float32), np.bincount(which, weights[::step])
    few = slice(None, None, len(sample) // 65536 + 1)
    middles = _means(sample[few], mass[few], min(_CELLS, len(sample) // 1024 + 1))[0]
    yield 0.05
    cells = _grouped(_nearest(sample, middles))
    middles = middles[list(cells)]
    groups = [(sample[rows], mass[rows]) for rows in cells.values()]
    counts = np.array([len(rows) for rows in cells.values()])
    spreads = np.array([_means(*group, 1)[1] for group in groups])
    for size in PALETTE_SIZES:
        jobs = zip(groups, _shared_out(size, counts, spreads), strict=True)
        found = []
        for each in parallel.mapped(lambda job: _means(*job[0], job[1]), jobs):
            found.append(each)
            yield 0.05 + 0.75 * size * (1 + 3 * len(found) / len(groups)) / 4 / PALETTE_SIZES[-1]
        if sum(each[1] for each in found) <= error**2 * mass.sum():
            break

    books = [each[0] for each in found]
    offsets, labels = np.cumsum([0, *map(len, books)]), np.empty(len(vectors), np.uint16)
    for number, rows in _grouped(_nearest(vectors, middles)).items():
        labels[rows] = offsets[number] + _nearest(vectors[rows], books[number])
        yield 0.8 + 0.2 * number / len(books)
    return np.concatenate(books), labels


def _grouped(labels: Ints) -> dict[int, Ints]:
    order = np.argsort(labels, kind="stable")
    used, starts = np.unique(labels[order], return_index=True)
    return dict(zip(used.tolist(), np.split(order, starts[1:]), strict=True))


def _shared_out(size: int, counts: Ints, spreads: Floats) -> Ints:
    """Entries for each cell, by its squared error. None gets more than it has vectors."""
    wants, low, high = np.maximum(spreads / (spreads.max() or 1), 1e-12) ** 0.8, 0.0, 60.0
    for _ in range(40):
        middle = (low + high) / 2
        fits = np.clip(wants * math.exp(middle), 1, counts).astype(int).sum() <= size
        low, high = (middle, high) if fits else (low, middle)
    return np.clip(wants * math.exp(low), 1, counts).astype(int)


def _means(vectors: Floats, weights: Floats, count: int) -> tuple[Floats, float]:
    """`count` weighted means, and the weighted sum of squared distances to them."""
    if count >= len(vectors):
        return vectors, 0.0
    rng = np.random.default_rng(0)
    means = vectors[np.argsort(rng.exponential(size=len(vectors)) / weights)[:count]]
    pulls = np.ascontiguousarray(vectors.T * weights)
    for _ in range(_ROUNDS if count > 1 else 1):
        labels = _nearest(vectors, means)
        total = np.bincount(labels, weights, count)
        sums = np.stack(list(map(partial(np.bincount, labels, minlength=count), pulls)), axis=1)
        means[total > 0] = sums[total > 0] / total[total > 0, None]
    return means, float(np.square(vectors - means[labels]).sum(axis=1) @ weights)


def _nearest(vectors: Floats, means: Floats) -> Ints:
    halves, labels = np.square(means).sum(axis=1) / 2, np.empty(len(vectors), np.int32)
    for start in range(0, len(vectors), _BLOCK):
        scores = vectors[start : start + _BLOCK].astype(np.float32, copy=False) @ means.T
        scores -= halves
        labels[start : start + _BLOCK] = scores.argmax(axis=1)
    return labels
