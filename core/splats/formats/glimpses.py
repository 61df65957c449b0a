"""A few rows from all over a large file, read in a moment, for a first picture of it."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints

_RUN, _RUNS = 4, 16384
_SECONDS = 0.25  # a slow disk gives fewer rows

Glimpse = tuple[Ints, NDArray[Any]]  # the numbers of some rows, in order, and those rows


def read(path: Path, row: np.dtype[Any], offset: int, count: int) -> Glimpse:
    runs = count // _RUN
    starts = np.random.default_rng(0).choice(runs, min(runs, _RUNS), replace=False) * _RUN
    found, deadline = {}, time.monotonic() + _SECONDS
    with path.open("rb", buffering=0) as file:
        for start in starts.tolist():
            file.seek(offset + start * row.itemsize)
            found[start] = file.read(_RUN * row.itemsize)
            if time.monotonic() > deadline:
                break
    starts = np.array(sorted(found), int)
    rows = np.frombuffer(b"".join(map(found.__getitem__, starts.tolist())), row)
    return np.add.outer(starts, np.arange(_RUN)).ravel()[: len(rows)], rows
