"""The PLY that Gaussian splat trainers write, read by property name."""

import io
import math
import re
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray
from plyfile import PlyData, PlyElement, PlyListProperty, PlyParseError

from ...errors import OctantError
from ..model import MAX_SH_DEGREE, MAX_SPLATS, Capture, Splats, sh_count

MAX_HEADER_BYTES = 1 << 18
BLOCK_ROWS = 16384

_POSITION = ["x", "y", "z"]
_SCALE = ["scale_0", "scale_1", "scale_2"]
_ROTATION = ["rot_0", "rot_1", "rot_2", "rot_3"]
_BASE_COLOUR = ["f_dc_0", "f_dc_1", "f_dc_2"]
_REQUIRED = [*_POSITION, *_SCALE, *_ROTATION, "opacity", *_BASE_COLOUR]
_TRAINED_FILE = "pick the trainer's result, such as point_cloud/iteration_30000/point_cloud.ply"
_FETCH_AGAIN = "export or copy it again"


def open_ply(path: Path) -> Capture:
    """Check the header against the file. No splat is read until the blocks are."""
    header, offset, file_size = _read_header(path)
    vertex = _splat_element(path, header)
    row = vertex.dtype(header.byte_order)
    stored_degree = _sh_degree(path, row.names)
    degree = min(stored_degree, MAX_SH_DEGREE)

    earlier = header.elements[: header.elements.index(vertex)]
    if header.text:
        skipped = sum(element.count for element in earlier)
        rows = partial(_text_rows, path, offset, skipped, vertex.count, len(row))
        needed = offset + vertex.count * len(row) * 2 - 1  # a digit and a space for each value
    else:
        if any(map(_has_lists, earlier)):
            raise OctantError(f"{path.name} has lists ahead of its splats; {_TRAINED_FILE}.")
        offset += sum(element.count * element.dtype().itemsize for element in earlier)
        rows = partial(_binary_rows, path, offset, vertex.count, row)
        needed = offset + vertex.count * row.itemsize
    if needed > file_size:
        raise _cut_short(path, vertex.count)

    # The file lists all of red, then green, then blue; the model goes coefficient by coefficient.
    per_channel = sh_count(stored_degree) - 1
    higher = [
        f"f_rest_{c * per_channel + k}" for k in range(sh_count(degree) - 1) for c in range(3)
    ]
    columns = [row.names.index(name) for name in _REQUIRED + higher]

    def blocks() -> Iterator[Callable[[], Splats]]:
        return (partial(_decode, block, columns) for block in rows())

    capture = Capture(
        path, vertex.count, degree, _up_axis(header.comments + vertex.comments), blocks
    )
    if stored_degree > degree:
        capture.notes.append(f"SH degree {stored_degree} was cut to {degree}")
    return capture


def _read_header(path: Path) -> tuple[PlyData, int, int]:
    """The header, its length and the file's."""
    try:
        with path.open("rb") as file:
            start = file.read(MAX_HEADER_BYTES)
        file_size = path.stat().st_size
    except OSError as error:
        raise OctantError(
            f"{path.name} cannot be read ({error.strerror}); check its path."
        ) from None
    if not start:
        raise OctantError(f"{path.name} is empty; {_FETCH_AGAIN}.")
    # plyfile refuses comments in other scripts. One character for each byte keeps offsets right.
    text = io.StringIO(start.decode("ascii", "replace").replace("\ufffd", "?"), newline="")
    text.seek(len(BOM_UTF8) * start.startswith(BOM_UTF8))  # Notepad adds one
    if not start.startswith(b"ply", text.tell()):
        raise OctantError(f'{path.name} does not begin with "ply", as a PLY does; {_TRAINED_FILE}.')
    try:
        # plyfile has no public way to stop after the header; its version is pinned.
        return PlyData._parse_header(text), text.tell(), file_size
    except (PlyParseError, ValueError) as error:
        raise OctantError(f"{path.name} has a damaged header ({error}); {_FETCH_AGAIN}.") from None


def _splat_element(path: Path, header: PlyData) -> PlyElement:
    if "vertex" not in header or header["vertex"].count <= 0:
        raise OctantError(f"{path.name} holds no splats; {_TRAINED_FILE}.")
    vertex = header["vertex"]
    names = {prop.name for prop in vertex.properties}
    if missing := [name for name in _REQUIRED if name not in names]:
        if "face" in header and header["face"].count:
            cause = "is a mesh, not Gaussian splats; use File > Import > Stanford PLY"
        elif "packed_position" in names:
            cause = "is a compressed PLY, which Octant does not read; export it uncompressed"
        elif names.isdisjoint(_SCALE + _ROTATION):
            cause = f"is a plain point cloud, not Gaussian splats; {_TRAINED_FILE}"
        else:
            cause = f"lacks {', '.join(missing)}; export it as a standard 3DGS PLY"
        raise OctantError(f"{path.name} {cause}.")
    if _has_lists(vertex):
        raise OctantError(f"{path.name} has lists in its splats; export it as a standard 3DGS PLY.")
    if any(element.count < 0 for element in header):
        raise OctantError(f"{path.name} has a negative count in its header; {_FETCH_AGAIN}.")
    if vertex.count > MAX_SPLATS:
        raise OctantError(
            f"{path.name} promises {vertex.count:,} splats, over the limit of {MAX_SPLATS:,}; "
            "split or decimate it."
        )
    return vertex


def _has_lists(element: PlyElement) -> bool:
    return any(isinstance(prop, PlyListProperty) for prop in element.properties)


def _sh_degree(path: Path, names: tuple[str, ...]) -> int:
    found = {name for name in names if name.startswith("f_rest_")}
    degree = math.isqrt(len(found) // 3 + 1) - 1
    if found != {f"f_rest_{i}" for i in range(3 * (sh_count(degree) - 1))}:
        raise OctantError(
            f"{path.name} has {len(found)} f_rest properties that make no whole SH degree; "
            "export it as a standard 3DGS PLY."
        )
    return degree


def _up_axis(comments: list[str]) -> str:
    """Trainers keep COLMAP's axes, where Y points down. Brush's "y" means that too."""
    stated = re.search(r"vertical axis:\s*([xyz])\b", "\n".join(comments), re.IGNORECASE)
    axis = stated[1].upper() if stated else "Y"
    return "NEGATIVE_Y" if axis == "Y" else axis


def _cut_short(path: Path, count: int) -> OctantError:
    return OctantError(
        f"{path.name} is cut short of the {count:,} splats in its header; {_FETCH_AGAIN}."
    )


def _binary_rows(path: Path, offset: int, count: int, row: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    with path.open("rb") as file:
        file.seek(offset)
        for start in range(0, count, BLOCK_ROWS):
            block = np.empty(min(BLOCK_ROWS, count - start), row)
            if file.readinto(block.view(np.uint8).data) < block.nbytes:
                raise _cut_short(path, count)
            yield structured_to_unstructured(block)


def _text_rows(
    path: Path, offset: int, skipped: int, count: int, width: int
) -> Iterator[NDArray[Any]]:
    with path.open("rb") as file:
        file.seek(offset)
        lines = io.TextIOWrapper(file, "latin-1")
        for start in range(0, count, BLOCK_ROWS):
            wanted = min(BLOCK_ROWS, count - start)
            try:
                with warnings.catch_warnings(action="ignore"):  # it warns of blank lines
                    block = np.loadtxt(lines, skiprows=skipped, max_rows=wanted, ndmin=2)
            except ValueError as error:
                raise OctantError(
                    f"{path.name} has a damaged row after splat {start:,} "
                    f"({str(error).split(';')[0].rstrip('.')}); {_FETCH_AGAIN}."
                ) from None
            if len(block) < wanted:
                raise _cut_short(path, count)
            if block.shape[1] != width:
                raise OctantError(
                    f"{path.name} has {block.shape[1]} values in a row where its header names "
                    f"{width}; {_FETCH_AGAIN}."
                )
            skipped = 0
            yield block


def _decode(rows: NDArray[Any], columns: list[int]) -> Splats:
    values = np.empty((len(columns), len(rows)), np.float32)
    # Turning rows into columns is several times faster in pieces that fit the cache.
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), 1024):
            values[:, start : start + 1024] = rows[start : start + 1024].T[columns]
    sh = values[11:].reshape(-1, 3, len(rows))
    return Splats(values[0:3], values[3:6], values[6:10], values[10], sh)
