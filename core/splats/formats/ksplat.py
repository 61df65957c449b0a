"""GaussianSplats3D's .ksplat: sections of rows, whose centres may be offsets from buckets."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Floats, Ints
from ...errors import OctantError
from ...gltf.buffers import Span
from ...reading import Damaged
from ..model import Blocks, Capture, Lazy, Splats, constant_term, in_blocks, logit, sh_count
from .refusals import check_count, cut_short

UP_AXIS = "NEGATIVE_Y"

_HEADER_BYTES, _SECTION_BYTES = 4096, 1024
_HEADER, _SECTION = struct.Struct("<BB2xI12xH14xff"), struct.Struct("<IIIIfH2xI4xIIH")
_MOST_SECTIONS = 65536
_SH_REACH, _OFFSET_REACH = 1.5, 32767  # for headers that leave these at zero
# By compression level: the types of a centre, of scale and rotation, and of higher SH.
_TYPES = ("<f4", "<f4", "<f4"), ("<u2", "<f2", "<f2"), ("<u2", "<f2", "u1")


@dataclass(frozen=True)
class _Section:
    count: int
    room: int  # the rows that it has space for
    bucket_size: int
    buckets: int
    bucket_width: float
    bucket_bytes: int
    offset_reach: int
    full_buckets: int
    partial_buckets: int
    sh_degree: int

    def row(self, level: int) -> np.dtype[Any]:
        centre, shape, higher = _TYPES[level]
        parts = [("centre", centre, 3), ("scale", shape, 3), ("rotation", shape, 4)]
        parts += [("rgba", "u1", 4), ("sh", higher, 3 * sh_count(self.sh_degree) - 3)]
        return np.dtype([(name, kind, (width,)) for name, kind, width in parts])

    @property
    def table_bytes(self) -> int:
        return 4 * self.partial_buckets + self.buckets * self.bucket_bytes


def open_file(path: Path) -> Capture:
    whole = Span.of_file(path)
    major, minor, listed, level, least, most = _HEADER.unpack(whole.within(0, _HEADER.size).read())
    if major or not minor:
        raise OctantError(
            f"{path.name} is .ksplat version {major}.{minor}, and Octant reads 0.1; "
            "import the PLY that it was made from."
        )
    if level >= len(_TYPES) or listed > _MOST_SECTIONS:
        raise Damaged("its header is out of range")
    headers = whole.within(_HEADER_BYTES, listed * _SECTION_BYTES).read()
    sections = [_Section(*_SECTION.unpack_from(headers, k * _SECTION_BYTES)) for k in range(listed)]
    count = sum(each.room for each in sections)
    check_count(path, count)
    parts, start = [], _HEADER_BYTES + len(headers)
    for section in sections:
        if section.sh_degree > 3:
            raise Damaged("its header is out of range")
        length = section.table_bytes + section.room * section.row(level).itemsize
        if start + length > whole.length:
            raise cut_short(path, count)
        sh_range = least or -_SH_REACH, most or _SH_REACH
        parts.append(_blocks(section, whole.within(start, length), level, sh_range))
        start += length

    def blocks() -> Iterator[Lazy[Splats]]:
        return (decode for each in parts for decode in each())

    count = sum(map(_filled, sections))
    return Capture(path, count, max(each.sh_degree for each in sections), UP_AXIS, blocks)


def _filled(section: _Section) -> int:
    """The rows that hold splats. A file saved while it was loading may leave its count at 0."""
    return min(section.count, section.room) or section.room


def _blocks(
    section: _Section, data: Span, level: int, sh_range: tuple[float, float]
) -> Blocks[Splats]:
    row, rows = section.row(level), data.after(section.table_bytes)
    buckets = _buckets(section, data) if level and section.room else None

    def decode(start: int, size: int) -> Splats:
        block = np.frombuffer(rows.within(start * row.itemsize, size * row.itemsize).read(), row)
        centre, scale, rotation, rgba, higher = (
            block[name].T.astype(np.float32, order="C") for name in row.names or ()
        )
        position: Floats = centre
        if buckets:
            ends, middles = buckets
            reach = section.offset_reach or _OFFSET_REACH
            own = middles[np.searchsorted(ends, np.arange(start, start + size), "right")]
            position = own.T + (centre.astype(float) - reach) * (section.bucket_width / 2 / reach)
        if level == 2:
            higher = sh_range[0] + higher * ((sh_range[1] - sh_range[0]) / 255)
        # Each band holds all of its red, then its green, then its blue.
        bands = [
            higher[3 * band**2 - 3 : 3 * sh_count(band) - 3].reshape(3, -1, size).swapaxes(0, 1)
            for band in range(1, section.sh_degree + 1)
        ]
        sh = np.concatenate([constant_term(rgba[:3] / 255)[None], *bands])
        return Splats(position, np.log(np.abs(scale)), rotation, logit(rgba[3] / 255), sh)

    return in_blocks(_filled(section), decode)


def _buckets(section: _Section, data: Span) -> tuple[Ints, Floats]:
    """The row at which each bucket ends, and its middle. Full ones come first."""
    used = section.full_buckets + section.partial_buckets
    if section.bucket_bytes != 12 or used > section.buckets:
        raise Damaged("its buckets do not match its header")
    table = data.within(0, section.table_bytes).read()
    partial = np.frombuffer(table, "<u4", section.partial_buckets)
    lengths = np.concatenate([np.full(section.full_buckets, section.bucket_size), partial])
    if lengths.sum() < _filled(section):
        raise Damaged("its buckets hold too few splats")
    return np.cumsum(lengths), np.frombuffer(table, "<f4", offset=partial.nbytes).reshape(-1, 3)
