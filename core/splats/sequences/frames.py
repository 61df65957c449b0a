"""Reading a sequence's files so that they all fit one object: one layout, up axis and origin."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ...errors import OctantError
from ...progress import Job, finish
from ..axes import upright
from ..formats.opening import open_capture
from ..loading import Quality, StoredSplats, load
from ..model import Lazy, Splats
from ..origins import Point
from ..transforming import Transform

_DECODED_IN_SURVEY = 4_000_000  # splats; of the files after those, only the headers are checked


@dataclass(frozen=True)
class Recipe:
    """How every frame is stored."""

    quality: Quality
    lod: bool
    sh_degree: int
    up_axis: str
    origin: Point | None  # None until the first frame has chosen it


@dataclass(frozen=True)
class Source:
    """A file as it is now, and how to store it. Equal sources give equal splats."""

    path: Path
    version: str
    recipe: Recipe

    @classmethod
    def at(cls, path: Path, recipe: Recipe) -> "Source":
        with suppress(OSError):  # reading it will say why
            status = (path / "meta.json" if path.is_dir() else path).stat()
            return cls(path, f"{path.name} {status.st_size} {status.st_mtime_ns}", recipe)
        return cls(path, path.name, recipe)

    def read(self) -> Job[StoredSplats]:
        capture, recipe = open_capture(self.path), self.recipe
        turn = Transform(upright(recipe.up_axis).T @ upright(capture.up_axis), doubles=True)

        def fitted(decode: Lazy[Splats]) -> Splats:
            return turn(decode()).with_sh_degree(recipe.sh_degree)

        def blocks() -> Iterator[Lazy[Splats]]:
            return (partial(fitted, decode) for decode in capture.blocks())

        alike = replace(capture, file_sh_degree=recipe.sh_degree, blocks=blocks)
        return load(alike, recipe.quality, recipe.lod, origin=recipe.origin)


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
            capture = open_capture(folder / name)
            if (total := total + capture.count) <= _DECODED_IN_SURVEY:
                finish(capture.each(len, int))
        except OctantError as error:
            found.faults[number] = str(error)
            continue
        found.up_axis = found.up_axis or capture.up_axis
        found.sh_degree = max(found.sh_degree, capture.sh_degree)
        found.most_splats = max(found.most_splats, capture.count)
    return found
