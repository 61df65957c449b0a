"""The files that a document names, in a folder or a zip. No name reaches outside it."""

import io
import lzma
import os
import posixpath
import zipfile
import zlib
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ...errors import OctantError
from ...reading import damaged_on, parse_json, printable

MAX_MEMBER_BYTES = 2 << 30  # of one image or document, decompressed
# zipfile has no one error for a bad archive.
_DECODER_ERRORS = zipfile.BadZipFile, zlib.error, lzma.LZMAError
_ZIP_ERRORS = *_DECODER_ERRORS, RuntimeError, ValueError, OverflowError, OSError


@dataclass(frozen=True)
class Folder:
    opened: Path  # what the user picked, for messages
    root: Path | zipfile.Path

    @classmethod
    def at(cls, opened: Path, root: Path) -> "Folder":
        return cls(opened, root.resolve())

    @classmethod
    def of_zip(cls, opened: Path, archive: Path | bytes) -> "Folder":
        with _unzipping():
            root = zipfile.Path(io.BytesIO(archive) if isinstance(archive, bytes) else archive)
        return cls(opened, root)

    def locate(self, name: str) -> Any:
        tidy = posixpath.normpath(name.replace("\\", "/").replace("\0", " "))
        found = self.root / tidy
        outside = PureWindowsPath(tidy).anchor or tidy.split("/")[0] == ".." or "://" in name
        if isinstance(found, Path) and not outside:  # a link may still lead out
            outside = not Path(os.path.realpath(found)).is_relative_to(str(self.root))
        if outside:
            raise OctantError(
                f"{self.opened.name} names {_quoted(name)}, which is outside its folder; "
                "export it as one file, or with its parts beside it."
            )
        if not found.is_file():
            raise OctantError(
                f"{self.opened.name} lacks its part {_quoted(name)}; copy all of it again."
            )
        return found

    def read(self, name: str) -> bytes:
        found = self.locate(name)
        on_disk = isinstance(found, Path)
        size = found.stat().st_size if on_disk else found.root.getinfo(found.at).file_size
        if size > MAX_MEMBER_BYTES:
            raise OctantError(
                f"{self.opened.name} has a part of {size:,} bytes, over the limit of "
                f"{MAX_MEMBER_BYTES:,}; split or decimate it."
            )
        with nullcontext() if on_disk else _unzipping(), found.open("rb") as file:
            return file.read(size)

    def json(self, name: str) -> Any:
        return parse_json(self.read(name))


def _unzipping() -> AbstractContextManager[None]:
    return damaged_on(_ZIP_ERRORS, "its zip is broken, or has a password")


def _quoted(name: str) -> str:
    """A name for messages, without its query, which may hold a key."""
    return repr(printable(name.partition("?")[0]))
