"""Array types and index arithmetic shared by the hierarchies."""

from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_PIECE = 256
MORTON_BITS = 21
_SPREAD_STEPS = (
    (32, 0x001F00000000FFFF),
    (16, 0x001F0000FF0000FF),
    (8, 0x100F00F00F00F00F),
    (4, 0x10C30C30C30C30C3),
    (2, 0x1249249249249249),
)


def ranges(starts: Ints, ends: Ints) -> Ints:
    """Every index of the half-open ranges, in order."""
    lengths = ends - starts
    return np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def take(values: NDArray[Any], places: Ints, axis: int = -1) -> NDArray[Any]:
    """`np.take` for places that are known to be in range. Checking them would double its time."""
    return values.take(places, axis, mode="wrap")


def columns_of(rows: NDArray[Any], wanted: list[int]) -> NDArray[Any]:
    """`rows.T[wanted]`, which takes half the time in pieces that fit the cache."""
    if len(rows) % _PIECE:
        return rows.T[wanted]
    pieces = np.ascontiguousarray(rows.reshape(-1, _PIECE, rows.shape[1]).swapaxes(1, 2))
    places = np.add.outer(wanted, np.arange(len(pieces)) * rows.shape[1])
    return take(pieces.reshape(-1, _PIECE), places, 0).reshape(len(wanted), len(rows))


def batches(costs: Ints, budget: int) -> list[slice]:
    """Consecutive slices that cover `costs`, each of which adds up to about `budget`."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // budget, prepend=-1))
    return [slice(*ends) for ends in pairwise([*cuts.tolist(), len(costs)])]


def components(a: Ints, b: Ints, count: int) -> Ints:
    """Number the connected parts of a graph of `count` nodes, whose edges join `a` to `b`."""
    labels = np.arange(count)
    while len(a):
        np.minimum.at(labels, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(roots := labels[labels], labels):
            labels = roots
        apart = labels[a] != labels[b]
        a, b = labels[a[apart]], labels[b[apart]]
    return np.unique(labels, return_inverse=True)[1]


def morton(cells: Ints) -> Ints:
    """Interleave (n, 3) cell coordinates of up to MORTON_BITS bits, x in the lowest bit."""
    code = np.zeros(len(cells), np.int64)
    for axis in range(3):
        bits = cells[:, axis].astype(np.int64)
        for shift, mask in _SPREAD_STEPS:
            bits |= bits << shift
            bits &= mask
        code |= bits << axis
    return code


@dataclass(eq=False)
class Columns:
    """Arrays of one length, which are picked from and joined together."""

    def _arrays(self) -> list[NDArray[Any]]:
        return [getattr(self, each.name) for each in fields(self)]

    def __len__(self) -> int:
        return len(self._arrays()[0])

    def __getitem__(self, rows: Ints | Mask) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return type(self)(*(array.take(rows, axis=0) for array in self._arrays()))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part._arrays() for part in parts), strict=True)))
