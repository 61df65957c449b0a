"""Sorting a capture on disk into buckets of neighbouring splats, each of which fits in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ... import parallel
from ...arrays import Ints
from ...errors import OctantError
from ...progress import Job
from ..model import Capture, Loss, Splats
from . import rows as records
from . import splitting
from .rows import Rows

BUCKET = 600_000  # the most splats, as far as a sample can tell
_SAMPLED = 1024  # of each bucket
_FEWEST_SAMPLED = 16384
_PIECE_BYTES = 48 << 20


@dataclass
class Spool:
    """A capture's visible splats, in files that are deleted as they are used."""

    kind: np.dtype[Any]
    sample: Rows
    pieces: list[Path] = field(default_factory=list)
    count: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass
class Cell:
    """A part of space: either a bucket with its file, or two halves."""

    path: Path | None = None
    split: splitting.Split | None = None
    halves: tuple["Cell", ...] = ()

    def buckets(self) -> list[Path]:
        return [self.path] if self.path else [p for half in self.halves for p in half.buckets()]


def spool(capture: Capture, folder: Path) -> Job[Spool]:
    """Read a capture once, which is all that some formats allow at a fair speed."""
    kind, random = records.record(capture.sh_degree), np.random.default_rng(0)
    made, samples, invalid, filled = Spool(kind, np.empty(0, kind)), [], 0, _PIECE_BYTES
    rate = max(_SAMPLED / BUCKET, _FEWEST_SAMPLED / capture.count)
    luckiest = made.sample

    def encode(splats: Splats) -> tuple[Rows, int]:
        valid = splats.is_valid() & (np.abs(splats.position).max(axis=0) < 1e30)
        with np.errstate(all="ignore"):
            rows, wanted = records.of(splats, kind), valid & splats.is_visible()
        return rows if wanted.all() else rows.compress(wanted), len(rows) - int(valid.sum())

    def take(result: tuple[Rows, int]) -> None:
        nonlocal invalid, filled, luckiest
        rows, invalid = result[0], invalid + result[1]
        rows["luck"] = random.random(len(rows), np.float32)
        samples.append(rows.compress(rows["luck"] < rate))
        luckiest = luckiest if len(luckiest) else rows[:1]
        if filled >= _PIECE_BYTES:
            made.pieces.append(folder / f"piece-{len(made.pieces)}")
            filled = 0
        filled += _append(made.pieces[-1], rows)
        made.count += len(rows)

    yield from capture.each(encode, take)
    unseen = capture.count - invalid - made.count
    if not made.count:
        what = "only invisible splats" if unseen else "only splats with NaN"
        raise OctantError(f"{capture.path.name} holds {what}; train or export it again.")
    made.sample = np.concatenate(samples) if any(map(len, samples)) else luckiest
    if invalid:
        made.notes.append(Loss(f"{invalid:,} splats with NaN were dropped"))
    if unseen:
        made.notes.append(f"{unseen:,} invisible splats were dropped")
    return made


def into_buckets(spooled: Spool, folder: Path) -> Job[Cell]:
    names, most = count(), max(BUCKET * len(spooled.sample) / spooled.count, 1)

    def planned(sample: Rows) -> Cell:
        if len(sample) > most:
            first = (split := splitting.choose(sample)).is_first(sample)
            if not first.all():
                return Cell(None, split, tuple(planned(sample[side]) for side in (first, ~first)))
        (path := folder / f"bucket-{next(names)}").touch()
        return Cell(path)

    def routed(piece: Path) -> list[tuple[Path, Rows]]:
        rows = read(piece, spooled.kind)
        return [(path, rows.take(own)) for path, own in _route(root, rows, np.arange(len(rows)))]

    root = planned(spooled.sample)
    for done, parts in enumerate(parallel.mapped(routed, spooled.pieces), 1):
        for path, rows in parts:
            _append(path, rows)
        yield done / len(spooled.pieces)
    return root


def read(path: Path, kind: np.dtype[Any]) -> Rows:
    """Read a file, and delete it to make room for what is made of it."""
    rows = np.fromfile(path, kind)
    path.unlink()
    return rows


def _route(cell: Cell, rows: Rows, numbers: Ints) -> Iterator[tuple[Path, Ints]]:
    if cell.path:
        yield cell.path, numbers
    elif cell.split:
        first = cell.split.is_first(rows.take(numbers))
        for half, side in zip(cell.halves, (first, ~first), strict=True):
            if side.any():
                yield from _route(half, rows, numbers.compress(side))


def _append(path: Path, rows: Rows) -> int:
    with path.open("ab") as file:  # `tofile` would hide why it failed
        return file.write(rows.view(np.uint8).data)
