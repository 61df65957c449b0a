"""Writing a splat file whole, or not at all."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...errors import OctantError
from ...progress import Job
from ..model import Capture
from . import compressed_ply, dot_splat, ply, spz


@dataclass(frozen=True)
class Writer:
    extension: str
    label: str
    description: str
    write: Callable[[IO[bytes], Capture], Job[None]]
    up_axis: str | None = None  # where the format has no way to say which it is


WRITERS = {
    "COMPRESSED_PLY": Writer(
        ".compressed.ply",
        "Compressed PLY",
        "A quarter of the size, for SuperSplat",
        compressed_ply.write,
    ),
    "PLY": Writer(".ply", "PLY", "Every value, for any tool", ply.write),
    "SPZ": Writer(
        ".spz", "SPZ", "The smallest, for Scaniverse and the web", spz.write, spz.UP_AXIS
    ),
    "SPLAT": Writer(
        ".splat",
        ".splat",
        "For older viewers; no view-dependent colour",
        dot_splat.write,
        dot_splat.UP_AXIS,
    ),
}


def writer_for(path: Path) -> Writer:
    for writer in WRITERS.values():
        if path.name.lower().endswith(writer.extension):
            return writer
    extensions = ", ".join(writer.extension for writer in WRITERS.values())
    raise OctantError(
        f"{path.name} names no format that Octant writes; end it in one of {extensions}."
    )


def save(capture: Capture) -> Job[None]:
    """Write to `capture.path`, in the format that its name asks for."""
    path, writer = capture.path, writer_for(capture.path)
    try:
        with tempfile.TemporaryDirectory(prefix=".octant-", dir=path.parent) as folder:
            unfinished = Path(folder) / "unfinished"
            with unfinished.open("wb") as file:
                yield from writer.write(file, capture)
            unfinished.replace(path)
    except OSError as error:
        raise OctantError(
            f"{path.name} was not written ({error.strerror}); choose another place."
        ) from None
