"""Reading the rows of a PLY's elements in blocks, so that memory stays bounded."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray
from plyfile import PlyElement, PlyListProperty

from ...errors import OctantError
from ...reading import FETCH_AGAIN
from ..model import BLOCK, Blocks, Lazy, Loss, in_blocks
from . import glimpses
from .ply_header import STANDARD, Header

Rows = NDArray[Any]  # (rows, properties)


def of(header: Header, name: str) -> Blocks[Rows]:
    """One element's rows. A file that is too short for them is refused before any is read."""
    return _source(header, name, BLOCK)


def sample(header: Header, name: str) -> Rows:
    """Some of an element's rows: from all over a binary file, and from the start of a text."""
    if header.data.text:
        return next(_source(header, name, 1024)())()
    readers = list(_source(header, name, max(256, header.counts[name] >> 16))())
    return np.concatenate([read() for read in readers[:: len(readers) // 16 + 1]])


def glimpse(header: Header, name: str, share: float) -> glimpses.Glimpse:
    """For an element of a binary file, which `of` has checked."""
    row, offset = header.data[name].dtype(header.data.byte_order), _start_of(header, name)
    numbers, rows = glimpses.read(header.path, row, offset, header.counts[name], share)
    return numbers, structured_to_unstructured(rows)


def _source(header: Header, name: str, size: int) -> Blocks[Rows]:
    element, count = header.data[name], header.counts[name]
    if _has_lists(element):
        raise OctantError(f"{header.path.name} has lists in its splats; {STANDARD}.")
    earlier = header.data.elements[: header.data.elements.index(element)]
    row = element.dtype(header.data.byte_order)
    if header.data.text:
        skipped = sum(header.counts[each.name] for each in earlier)
        _require(header, header.length + skipped + count * len(row) * 2 - 1)  # a digit and a space
        return partial(_text_blocks, header, skipped, name, len(row), size)
    offset = _start_of(header, name)
    end = offset + count * row.itemsize
    _require(header, end)
    if surplus := header.path.stat().st_size - end:
        _refuse_text_mode(header)
        if surplus >= row.itemsize:
            _note_surplus(header, name)

    is_uniform = len({row[k] for k in range(len(row))}) == 1 and row[0].isnative
    plain = np.dtype((row[0], (len(row),))) if is_uniform else row

    def read(start: int, size: int) -> Rows:
        block = np.fromfile(header.path, plain, size, offset=offset + start * row.itemsize)
        if len(block) < size:
            raise header.cut_short()
        return structured_to_unstructured(block) if plain is row else block

    return in_blocks(count, read, size)


def _start_of(header: Header, name: str) -> int:
    offset, elements = header.length, header.data.elements
    for each in elements[: elements.index(header.data[name])]:
        offset = _end_of(header, each, offset)
    return offset


def _require(header: Header, length: int) -> None:
    if length > header.path.stat().st_size:
        raise header.cut_short()


def _refuse_text_mode(header: Header) -> None:
    """Refuse a binary file in which a carriage return has been put before every line feed."""
    with header.path.open("rb") as file:
        file.seek(header.length - 2)
        start = file.read(1 << 16)
    if start.startswith(b"\r\n") and start.count(b"\n") > 2 and not re.search(rb"[^\r]\n", start):
        raise OctantError(
            f"{header.path.name} was copied as text, which changed its bytes; copy it again in "
            "binary mode, or mark it as binary in Git."
        )


def _note_surplus(header: Header, name: str) -> None:
    """Note that an element's rows are followed by more, unless the header has a use for those."""
    later = header.data.elements[header.data.elements.index(header.data[name]) + 1 :]
    note = Loss(
        f"it goes on after the {header.counts['vertex']:,} splats in its header, and the rest was "
        f"left out; if splats are missing, {FETCH_AGAIN}"
    )
    if not any(header.counts[each.name] for each in later) and note not in header.notes:
        header.notes.append(note)


def _has_lists(element: PlyElement) -> bool:
    return any(isinstance(prop, PlyListProperty) for prop in element.properties)


def _end_of(header: Header, element: PlyElement, start: int) -> int:
    """Where a binary element ends. Rows with lists vary in length, so they are walked."""
    count = header.counts[element.name]
    _require(header, start + count)
    if not _has_lists(element):
        return start + count * element.dtype().itemsize
    with header.path.open("rb") as file:
        file.seek(start)
        for _ in range(count):
            for prop in element.properties:
                items = _list_length(header, prop, file) if isinstance(prop, PlyListProperty) else 1
                file.seek(items * np.dtype(prop.val_dtype).itemsize, io.SEEK_CUR)
        return file.tell()


def _list_length(header: Header, prop: PlyListProperty, file: io.BufferedReader) -> int:
    length = np.zeros(1, prop.list_dtype(header.data.byte_order)[0])
    if file.readinto(length.data) < length.nbytes or not 0 <= length.item() < 2**32:
        raise header.cut_short()
    return int(length.item())


def _text_blocks(
    header: Header, skipped: int, name: str, width: int, size: int
) -> Iterator[Lazy[Rows]]:
    count = header.counts[name]
    with header.path.open("rb") as file:
        file.seek(header.length)
        lines = io.TextIOWrapper(file, "latin-1")
        for start in range(0, count, size):
            wanted = min(size, count - start)
            try:
                with warnings.catch_warnings(action="ignore"):  # it warns of blank lines
                    block = np.loadtxt(lines, skiprows=skipped, max_rows=wanted, ndmin=2)
            except ValueError:
                raise OctantError(
                    f"{header.path.name} has a damaged row among splats {start + 1:,} to "
                    f"{start + wanted:,}, with a word for a number or another length; "
                    f"{FETCH_AGAIN}."
                ) from None
            if len(block) < wanted:
                raise header.cut_short()
            if block.shape[1] != width:
                raise OctantError(
                    f"{header.path.name} has {block.shape[1]} values in a row where its header "
                    f"names {width}; {FETCH_AGAIN}."
                )
            skipped = 0
            if start + wanted == count and len(lines.read(1 << 16).split()) >= width:
                _note_surplus(header, name)
            yield block.view
