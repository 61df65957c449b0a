"""A PLY's header, and its elements' rows in blocks."""

import io
import math
import re
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import DTypeLike, NDArray
from plyfile import PlyData, PlyElement, PlyListProperty, PlyParseError

from ...errors import OctantError
from ...reading import FETCH_AGAIN
from ..model import BLOCK, Capture, sh_count
from .refusals import check_count, cut_short

MAX_HEADER_BYTES = 1 << 18
STANDARD = "export it as a standard 3DGS PLY"

_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r?\n|\r)")
# As Brush and Postshot write it.
_ANTIALIASED = re.compile(r"SplatRenderMode:\s*mip|anti_?alias\w*\W+(1|true)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    path: Path
    data: PlyData
    length: int

    @property
    def count(self) -> int:
        return self.data["vertex"].count

    @property
    def comments(self) -> list[str]:
        return [*self.data.comments, *(line for each in self.data for line in each.comments)]

    def names(self, element: str) -> list[str]:
        return [each.name for each in self.data[element].properties] if element in self.data else []

    def rows(self, name: str) -> Callable[[], Iterator[Callable[[], NDArray[Any]]]]:
        """Checks that the file holds the element. Its blocks are (rows, properties) arrays."""
        element = self.data[name]
        if _has_lists(element):
            raise OctantError(f"{self.path.name} has lists in its splats; {STANDARD}.")
        earlier = self.data.elements[: self.data.elements.index(element)]
        row, count = element.dtype(self.data.byte_order), element.count
        if self.data.text:
            skipped = sum(e.count for e in earlier)
            needed = self.length + skipped + count * len(row) * 2 - 1  # a digit and a space each
            blocks = partial(self._text_blocks, skipped, count, len(row))
        else:
            offset = self._offset_after(earlier)
            needed, blocks = (
                offset + count * row.itemsize,
                partial(self._blocks, offset, count, row),
            )
        if needed > self.path.stat().st_size:
            raise cut_short(self.path, self.count)
        return blocks

    def _offset_after(self, elements: Iterable[PlyElement]) -> int:
        offset = self.length
        for element in elements:
            if offset + element.count > self.path.stat().st_size:
                raise cut_short(self.path, self.count)
            if not _has_lists(element):
                offset += element.count * element.dtype().itemsize
                continue
            with self.path.open("rb") as file:  # rows with lists have no fixed length
                file.seek(offset)
                try:
                    element._read(file, False, self.data.byte_order, False)
                except (PlyParseError, ValueError, OverflowError):
                    raise cut_short(self.path, self.count) from None
                offset = file.tell()
        return offset

    def _blocks(
        self, offset: int, count: int, row: np.dtype[Any]
    ) -> Iterator[Callable[[], NDArray[Any]]]:
        def read(start: int) -> NDArray[Any]:
            block = np.empty(min(BLOCK, count - start), row)
            with self.path.open("rb", buffering=0) as file:
                file.seek(offset + start * row.itemsize)
                if file.readinto(block.view(np.uint8).data) < block.nbytes:
                    raise cut_short(self.path, self.count)
            return structured_to_unstructured(block)

        return (partial(read, start) for start in range(0, count, BLOCK))

    def _text_blocks(
        self, skipped: int, count: int, width: int
    ) -> Iterator[Callable[[], NDArray[Any]]]:
        with self.path.open("rb") as file:
            file.seek(self.length)
            lines = io.TextIOWrapper(file, "latin-1")
            for start in range(0, count, BLOCK):
                wanted = min(BLOCK, count - start)
                try:
                    with warnings.catch_warnings(action="ignore"):  # it warns of blank lines
                        block = np.loadtxt(lines, skiprows=skipped, max_rows=wanted, ndmin=2)
                except ValueError:
                    raise OctantError(
                        f"{self.path.name} has a damaged row among splats {start + 1:,} to "
                        f"{start + wanted:,}, with a word for a number or another length; "
                        f"{FETCH_AGAIN}."
                    ) from None
                if len(block) < wanted:
                    raise cut_short(self.path, self.count)
                if block.shape[1] != width:
                    raise OctantError(
                        f"{self.path.name} has {block.shape[1]} values in a row where its header "
                        f"names {width}; {FETCH_AGAIN}."
                    )
                skipped = 0
                yield block.view

    def higher_sh(self, element: str) -> tuple[int, list[str]]:
        """The degree, and its properties coefficient by coefficient."""
        found = {name for name in self.names(element) if name.startswith("f_rest_")}
        degree = math.isqrt(len(found) // 3 + 1) - 1
        if found != set(sh_names(degree)):
            raise OctantError(
                f"{self.path.name} has {len(found)} f_rest properties that make no whole SH "
                f"degree; {STANDARD}."
            )
        return degree, sh_names(degree)


def read(path: Path) -> Header:
    with path.open("rb") as file:
        start = file.read(MAX_HEADER_BYTES)
    end = _END.search(start)
    length = end.end() if end else len(start)
    # plyfile refuses comments in other scripts, blank lines and mixed line ends.
    lines = filter(None, map(bytes.strip, start[:length].removeprefix(BOM_UTF8).splitlines()))
    text = io.StringIO(b"\n".join([*lines, b""]).decode("ascii", "ignore"))
    try:
        # plyfile has no public way to stop after the header; its version is pinned.
        data = PlyData._parse_header(text)
    except (PlyParseError, ValueError):
        raise OctantError(f"{path.name} has a damaged header; {FETCH_AGAIN}.") from None
    check_count(path, data["vertex"].count if "vertex" in data else 0)
    if any(element.count < 0 for element in data):
        raise OctantError(f"{path.name} has a negative count in its header; {FETCH_AGAIN}.")
    return Header(path, data, length)


def write(file: IO[bytes], capture: Capture, **elements: tuple[int, DTypeLike]) -> None:
    """Each element is a count and a row type."""
    described = [
        PlyElement.describe(np.broadcast_to(np.zeros(1, row), count), name)
        for name, (count, row) in elements.items()
    ]
    axis = capture.up_axis.replace("NEGATIVE_", "-").lower()
    comments = [
        "Exported from Octant",
        f"Vertical axis: { {'-y': 'y', 'y': '+y'}.get(axis, axis) }",
    ]
    comments += ["SplatRenderMode: mip"] * capture.antialiased
    file.write(PlyData(described, byte_order="<", comments=comments).header.encode() + b"\n")


def sh_names(degree: int) -> list[str]:
    """A file numbers all of red, then green, then blue; the model goes by coefficient."""
    each = sh_count(degree) - 1
    return [f"f_rest_{channel * each + k}" for k in range(each) for channel in range(3)]


def up_axis(comments: list[str]) -> str:
    """Trainers keep COLMAP's axes, where Y points down. Brush's plain "y" means that too."""
    stated = re.search(r"vertical axis:\s*([+-]?)([xyz])\b", "\n".join(comments), re.IGNORECASE)
    sign, axis = (stated[1], stated[2].upper()) if stated else ("", "Y")
    return f"NEGATIVE_{axis}" if sign == "-" or (axis == "Y" and not sign) else axis


def is_antialiased(comments: list[str]) -> bool:
    return bool(_ANTIALIASED.search("\n".join(comments)))


def _has_lists(element: PlyElement) -> bool:
    return any(isinstance(prop, PlyListProperty) for prop in element.properties)
