"""A few rows from all over a large file, for a first picture of it."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints
from ...gltf.buffers import Accessor, Span

_RUN, _RUNS = 4, 16384
_SECONDS = 0.25  # a slow disk gives fewer rows

T = TypeVar("T")
Glimpse = tuple[Ints, NDArray[Any]]  # the numbers of some rows, in order, and those rows


def read(path: Path, row: np.dtype[Any], offset: int, count: int, share: float) -> Glimpse:
    def run_at(start: int) -> bytes:
        file.seek(offset + start * row.itemsize)
        return file.read(_RUN * row.itemsize)

    with path.open("rb", buffering=0) as file:
        numbers, runs = _runs(run_at, count, share, _RUN)
    rows = np.frombuffer(b"".join(runs), row)
    return numbers[: len(rows)], rows


def of_accessors(accessors: list[Accessor], share: float) -> tuple[Ints, list[Accessor]]:
    """The numbers of some elements, and accessors of only those."""
    length = 4 * _RUN  # as each run takes a seek for every accessor

    def run_at(start: int) -> list[bytes]:
        for each, file in zip(accessors, files, strict=True):
            file.seek(each.span.start + start * each.stride)
        sizes = (length * each.stride for each in accessors)
        return [file.read(size) for file, size in zip(files, sizes, strict=True)]

    with ExitStack() as opened:
        files = [opened.enter_context(each.span.reopen()) for each in accessors]
        numbers, runs = _runs(run_at, accessors[0].count, share, length)
    spans = (Span.of_bytes(b"".join(column)) for column in zip(*runs, strict=True))
    pairs = zip(accessors, spans, strict=True)
    return numbers, [replace(each, span=span, count=len(numbers)) for each, span in pairs]


def chosen(count: int, share: float) -> Ints:
    """The rows to take of a file that has to be unpacked whole."""
    return np.sort(_starts(count, share, 1))


def _starts(count: int, share: float, length: int) -> Ints:
    """Where the runs start, in a random order."""
    runs = max(count // length, 1)
    wanted = min(runs, max(round(share * _RUN * _RUNS / length), 1))
    return np.random.default_rng(0).choice(runs, wanted, replace=False) * length


def _runs(
    run_at: Callable[[int], T], count: int, share: float, length: int
) -> tuple[Ints, list[T]]:
    found, deadline = {}, time.monotonic() + _SECONDS * share
    for start in _starts(count, share, length).tolist():
        found[start] = run_at(start)
        if time.monotonic() > deadline:
            break
    numbers = np.add.outer(starts := sorted(found), np.arange(length)).ravel()
    return numbers[:count], [found[start] for start in starts]
