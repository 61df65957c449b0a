"""Writing a splat file whole, or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...errors import OctantError
from ...progress import Job
from ..model import Capture
from . import compressed_ply, dot_splat, ply, sog_writing, spz


@dataclass(frozen=True)
class Writer:
    extension: str
    label: str
    description: str
    write: Callable[[IO[bytes], Capture], Job[list[str]]]  # gives notes on what was lost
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
        ".spz", "SPZ", "A tenth of the size, for Scaniverse and the web", spz.write, spz.UP_AXIS
    ),
    "SPLAT": Writer(
        ".splat",
        ".splat",
        "For older viewers; no view-dependent colour",
        dot_splat.write,
        dot_splat.UP_AXIS,
    ),
    "SOG": Writer(
        ".sog",
        "SOG",
        "The smallest, for PlayCanvas and the web",
        sog_writing.write,
        sog_writing.UP_AXIS,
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


def save(capture: Capture) -> Job[list[str]]:
    """Write to `capture.path`, in the format that its name asks for. Returns notes."""
    path, writer = capture.path, writer_for(capture.path)
    # On Windows `tempfile` gives an owner-only file, and can hang in a read-only folder.
    target = Path(os.path.realpath(path))  # a link stays one
    unfinished = target.with_name(f".octant-{secrets.token_hex(4)}")
    try:
        if target.is_file() and not os.access(target, os.W_OK):
            raise OctantError(f"{path.name} is read-only; choose another name, or unlock it.")
        with unfinished.open("xb") as file:
            notes = yield from writer.write(file, capture)
        yield 1
        with suppress(OSError):  # it is new, or its disk has no permissions
            shutil.copymode(target, unfinished)
        unfinished.replace(target)
    except OSError as error:
        raise OctantError(
            f"{path.name} was not written ({error.strerror}); choose another place."
        ) from None
    finally:
        with suppress(OSError):
            unfinished.unlink()
    return notes
