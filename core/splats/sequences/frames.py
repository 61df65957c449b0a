"""Reading a sequence's files so that they all fit one object: one layout, up axis and origin."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import OctantError
from ...progress import Job, finish
from .. import packing, states
from ..axes import upright
from ..formats.opening import open_capture
from ..loading import Quality, StoredSplats, load
from ..model import Capture, Lazy, NothingToDraw, Splats, sh_count
from ..origins import Point
from ..packing import Encoding, Layout
from ..transforming import Transform
from .numbering import file_of

_DECODED_IN_SURVEY = 4_000_000  # splats; of the files after those, only the headers are checked


@dataclass(frozen=True)
class Recipe:
    """How every frame is stored."""

    quality: Quality
    lod: bool
    sh_degree: int
    up_axis: str
    origin: Point | None  # None until the first frame has chosen it
    unit: float = 1.0  # chosen with the origin


@dataclass(frozen=True)
class Source:
    """A file as it is now, and how to store it. Equal sources give equal splats."""

    path: Path
    version: str
    recipe: Recipe

    @classmethod
    def at(cls, path: Path, recipe: Recipe) -> "Source":
        with suppress(OSError, OctantError):  # reading it will say why
            file = file_of(path)
            status = (file / "meta.json" if file.is_dir() else file).stat()
            return cls(path, f"{path.name} {status.st_size} {status.st_mtime_ns}", recipe)
        return cls(path, path.name, recipe)

    def read(self) -> Job[StoredSplats]:
        try:
            with _named(self.path):
                return (yield from _load(open_capture(file_of(self.path)), self.recipe))
        except NothingToDraw:
            return _empty(self.recipe)


def is_empty(frame: StoredSplats) -> bool:
    return states.STATE in frame.attributes


@dataclass
class Survey:
    """What a sequence's files have in common, and which of them cannot be read."""

    up_axis: str = ""  # the first sound file's
    sh_degree: int = 0  # the highest
    most_splats: int = 0
    faults: dict[int, str] = field(default_factory=dict)


def survey(folder: Path, files: dict[int, str]) -> Job[Survey]:
    found, total = Survey(), 0
    for done, (number, name) in enumerate(files.items()):
        yield done / len(files)
        try:
            with _named(folder / name):
                capture = open_capture(file_of(folder / name))
                if (total := total + capture.count) <= _DECODED_IN_SURVEY:
                    finish(capture.each(len, int))
        except NothingToDraw:
            continue
        except OctantError as error:
            found.faults[number] = str(error)
            continue
        found.up_axis = found.up_axis or capture.up_axis
        found.sh_degree = max(found.sh_degree, capture.sh_degree)
        found.most_splats = max(found.most_splats, capture.count)
    return found


def _load(capture: Capture, recipe: Recipe) -> Job[StoredSplats]:
    turn = Transform(upright(recipe.up_axis).T @ upright(capture.up_axis), doubles=True)
    unit, origin = recipe.unit, recipe.origin

    def fitted(decode: Lazy[Splats]) -> Splats:
        splats = turn(decode()).with_sh_degree(recipe.sh_degree)
        if unit == 1:
            return splats
        log_scale = splats.log_scale - math.log(unit)
        return replace(splats, position=splats.position / unit, log_scale=log_scale)

    def blocks() -> Iterator[Lazy[Splats]]:
        return (partial(fitted, decode) for decode in capture.blocks())

    alike = replace(capture, file_sh_degree=recipe.sh_degree, blocks=blocks)
    if origin is None:
        return (yield from load(alike, recipe.quality, recipe.lod, origin=None, own_unit=True))
    x, y, z = (each / unit for each in origin)
    stored = yield from load(alike, recipe.quality, recipe.lod, origin=(x, y, z))
    return replace(stored, origin=origin, unit=unit)


def _empty(recipe: Recipe) -> StoredSplats:
    """One deleted splat, since a mesh with no vertices would forget its applied transforms."""
    encoding = Encoding.FLOAT if recipe.quality is Quality.LOSSLESS else Encoding.PACKED
    layout = Layout(encoding, recipe.sh_degree)
    zeros = partial(np.zeros, dtype=np.float32)
    sh, rotation = zeros((sh_count(recipe.sh_degree), 3, 1)), np.eye(4, 1, dtype=np.float32)
    unseen = Splats(zeros((3, 1)), zeros((3, 1)) - 5, rotation, zeros(1) - 20, sh)
    attributes = packing.pack(unseen, layout) | {states.STATE: np.full(1, states.DELETED, np.int8)}
    return StoredSplats(attributes, layout, 1, [], False, unit=recipe.unit)


@contextmanager
def _named(frame: Path) -> Iterator[None]:
    """Add a frame's folder to an error, as the files in such folders all have one name."""
    try:
        yield
    except OctantError as error:
        if not frame.is_dir() or str(error).startswith(frame.name):
            raise
        raise type(error)(f"{frame.name}/{error}") from None
