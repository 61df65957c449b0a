"""The one splat model that every format is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import parallel
from ..arrays import Floats, Ints, Mask
from ..errors import OctantError
from ..progress import Job

T = TypeVar("T")
Lazy = Callable[[], T]  # makes one block, on any thread
Blocks = Callable[[], Iterator[Lazy[T]]]  # each call starts again at the first

MAX_SPLATS = 200_000_000  # in memory
MAX_TILED_SPLATS = 2_000_000_000
MAX_SH_DEGREE = 3
BLOCK = 16384  # splats that are worked on at once
SH_C0 = 0.28209479177387814  # colour = 0.5 + SH_C0 * the constant term
MIN_OPACITY = 1 / 255  # viewers draw nothing fainter
BLUR = 0.3  # square pixels, which trainers add to every splat
REACH_SIGMAS = 3.33  # where an opaque splat has faded to that


def sh_count(degree: int) -> int:
    """The coefficients of one colour channel, the constant term included."""
    return (degree + 1) ** 2


@dataclass
class Splats:
    """float32 values as a trainer stores them. The splat is the last axis, for numpy's speed."""

    position: Floats  # (3, n); float64 on the way from or to a file, where that holds more
    log_scale: Floats  # (3, n)
    rotation: Floats  # (4, n), w first, of any length
    logit_opacity: Floats  # (n,)
    sh: Floats  # (coefficients, 3, n), the constant term first

    def __len__(self) -> int:
        return len(self.logit_opacity)

    def __getitem__(self, chosen: Ints | Mask | slice) -> "Splats":
        return Splats(*(values[..., chosen] for values in vars(self).values()))

    @classmethod
    def joined(cls, parts: list["Splats"]) -> "Splats":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(each, axis=-1) for each in columns))

    @property
    def opacity(self) -> Floats:
        return 0.5 + 0.5 * np.tanh(self.logit_opacity / 2)

    @property
    def colour(self) -> Floats:
        """The base colour: the average over all views, in the capture's own encoding."""
        return self.sh[0] * SH_C0 + 0.5

    @property
    def unit_rotation(self) -> Floats:
        length = np.sqrt(np.square(self.rotation).sum(axis=0))
        unit = self.rotation / np.maximum(length, 1e-30)
        unit[0, length == 0] = 1
        return unit

    def with_sh_degree(self, degree: int) -> "Splats":
        sh = self.sh[: sh_count(degree)]
        lacking = sh_count(degree) - len(sh)
        return replace(self, sh=np.pad(sh, ((0, lacking), (0, 0), (0, 0))) if lacking else sh)

    def is_valid(self) -> Mask:
        """Which splats have no NaN. Infinite opacity and a scale of zero are meaningful."""
        with np.errstate(all="ignore"):
            total = self.position.sum(axis=0) + np.square(self.rotation).sum(axis=0)
            total += self.sh.sum(axis=(0, 1)) + np.exp(self.log_scale.max(axis=0))
        return np.isfinite(total) & ~np.isnan(self.logit_opacity)

    def is_visible(self) -> Mask:
        return (self.opacity >= MIN_OPACITY) & (self.log_scale.max(axis=0) > -np.inf)


def logit(opacity: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(opacity) - np.log1p(-opacity)


def constant_term(colour: Floats) -> Floats:
    return (colour - 0.5) / SH_C0


def to_bytes(values: Floats) -> Ints:
    return (values.clip(0, 255) + 0.5).astype(np.uint8)


def within_full_opacity(log_scale: Floats, opacity: Floats) -> tuple[Floats, Floats]:
    """The log scale and logit opacity of splats whose opacity may exceed 1.

    A stack of splats is opaque farther out than one is, so some of the excess is traded for size.
    This much measured better than clamping alone, and far better than keeping opacity times area.
    """
    growth = np.minimum(np.maximum(opacity, 1) ** 0.15, 2)
    return log_scale + np.log(growth), logit(np.clip(opacity, 0, 1))


def in_blocks(count: int, read: Callable[[int, int], T], size: int = BLOCK) -> Blocks[T]:
    """The blocks of a source that `read(start, size)` can enter at any row."""
    return lambda: (partial(read, at, min(size, count - at)) for at in range(0, count, size))


class NothingToDraw(OctantError):
    """A sound file with no splat to show. It is no capture, but may be a frame of a sequence."""


class Loss(str):
    """A note that part of a file did not come in as it was, which makes the report a warning."""


@dataclass
class Capture:
    """A file being read or written. Its blocks come in turn and can be decoded on any thread."""

    path: Path
    count: int
    file_sh_degree: int
    up_axis: str
    blocks: Blocks[Splats]
    antialiased: bool = False
    notes: list[str] = field(default_factory=list)  # for the user, on how it was read
    # A few splats from all over it, in order. A part of a file is asked for its share of them.
    glimpse: Callable[[float], Splats] | None = None
    glimpse_is_slow: bool = False  # as the file must be unpacked for it

    @property
    def sh_degree(self) -> int:
        return min(self.file_sh_degree, MAX_SH_DEGREE)

    def each(self, work: Callable[[Splats], T], take: Callable[[T], object]) -> Job[None]:
        """Run `work` on several blocks at once, and hand the results to `take` in order."""

        def worked(decode: Lazy[Splats]) -> tuple[T, int]:
            splats = decode()
            return work(splats), len(splats)

        done = 0
        for result, size in parallel.mapped(worked, self.blocks()):
            take(result)
            done += size
            yield done / self.count

    def gathered(
        self, work: Callable[[Splats], tuple[NDArray[Any], ...]], room: int = 0
    ) -> Job[list[NDArray[Any]]]:
        """Run `work` on every block and join its arrays, which have up to a row for a splat.

        They come after `room` rows that are left unset, and take no memory until they are.
        """
        whole: list[NDArray[Any]] = []
        filled = room

        def take(arrays: tuple[NDArray[Any], ...]) -> None:
            nonlocal filled
            if not whole:
                whole.extend(np.empty((room + self.count, *a.shape[1:]), a.dtype) for a in arrays)
            for k, array in enumerate(arrays):
                if not np.can_cast(array.dtype, whole[k].dtype):
                    before, whole[k] = (
                        whole[k],
                        np.empty_like(whole[k], np.result_type(whole[k], array)),
                    )
                    whole[k][room:filled] = before[room:filled]
                whole[k][filled : filled + len(array)] = array
            filled += len(arrays[0])

        yield from self.each(work, take)
        return [array[:filled] for array in whole]
