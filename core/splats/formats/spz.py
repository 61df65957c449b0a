"""Niantic's SPZ: one section of bytes for each attribute, under gzip or, from version 4, zstd."""

import gzip
import io
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import zstandard

from ...arrays import Ints
from ...errors import OctantError
from ...progress import Job, part
from ...reading import Damaged, decompressing, fields
from ..model import BLOCK, MAX_SH_DEGREE, Capture, Lazy, Splats, logit, sh_count, to_bytes
from ..packing import ROTATION_STEP, from_smallest_three, smallest_three
from .refusals import check_count, cut_short

UP_AXIS = "Y"
SIGNATURES = (b"NGSP", b"\x1f\x8b\x08")

_HEADER = struct.Struct("<4sIIBBBB")
_ANTIALIASED, _HAS_EXTENSIONS = 1, 2
_COORDINATE_SYSTEM = 0xADBE0003
_COLOUR_GAIN = 0.15
_DEFLATE_RATIO, _ZSTD_RATIO = 1032, 32768  # the most that each can expand


@dataclass(frozen=True)
class _Header:
    magic: bytes
    version: int
    count: int
    sh_degree: int
    fraction_bits: int
    flags: int
    streams: int

    @property
    def widths(self) -> list[int]:
        """Bytes a splat of position, opacity, colour, scale, rotation and higher SH."""
        position, rotation = 6 if self.version == 1 else 9, 3 if self.version < 3 else 4
        return [position, 1, 3, 3, rotation, 3 * sh_count(self.sh_degree) - 3]


def open_file(path: Path, reopen: Callable[[], IO[bytes]]) -> Capture:
    with reopen() as file:
        zipped, size = file.read(2) == SIGNATURES[1][:2], file.seek(0, io.SEEK_END)
        file.seek(0)
        with decompressing():
            first = (gzip.GzipFile(fileobj=file) if zipped else file).read(_HEADER.size)
        header = _Header(*fields(_HEADER.format, first))
        _check(path, header)
        in_streams = header.version == 4 and not zipped
        starts, up_axis = _contents(path, header, file, size) if in_streams else ([], UP_AXIS)
    most = size * (_DEFLATE_RATIO if zipped else _ZSTD_RATIO if in_streams else 1)
    if header.count * sum(header.widths) > most:
        raise cut_short(path, header.count)

    def blocks() -> Iterator[Lazy[Splats]]:
        with ExitStack() as opened, decompressing():
            sections: list[Any] = []
            for start in starts:
                (file := opened.enter_context(reopen())).seek(start)
                sections.append(zstandard.ZstdDecompressor().stream_reader(file))
            if not in_streams:
                file = opened.enter_context(reopen())
                whole = gzip.GzipFile(fileobj=file) if zipped else file
                whole.seek(_HEADER.size)
                sections = [io.BytesIO(whole.read(header.count * w)) for w in header.widths[:-1]]
                sections.append(whole)
            for start in range(0, header.count, BLOCK):
                count = min(BLOCK, header.count - start)
                data = [s.read(count * w) for s, w in zip(sections, header.widths, strict=False)]
                if sum(map(len, data)) < count * sum(header.widths):
                    raise cut_short(path, header.count)
                yield partial(_decode, header, count, data)
            sections[-1].read(1)  # gzip checks its sum at the end

    antialiased = bool(header.flags & _ANTIALIASED)
    return Capture(path, header.count, header.sh_degree, up_axis, blocks, antialiased)


def write(file: IO[bytes], capture: Capture) -> Job[None]:
    """Write version 3, which more viewers read than 4."""

    def encode(splats: Splats) -> tuple[Any, ...]:
        three, largest = smallest_three(np.roll(splats.unit_rotation, -1, axis=0))
        codes = np.rint(np.abs(three) / ROTATION_STEP).clip(0, 511).astype(np.uint32)
        codes |= (three < 0) * np.uint32(512)
        rotation = largest.astype(np.uint32) << 30 | codes[0] << 20 | codes[1] << 10 | codes[2]
        higher = splats.sh[1:].reshape(3 * len(splats.sh) - 3, len(splats))
        colour, scale = (splats.sh[0] * _COLOUR_GAIN + 0.5) * 255, (splats.log_scale + 10) * 16
        before = [to_bytes(values).T for values in (splats.opacity * 255, colour, scale)]
        return splats.position.T, *before, rotation, to_bytes(higher * 128 + 128).T

    position, *sections = yield from part(capture.gathered(encode), 0, 0.2)
    # Twelve bits of fraction reach 2,048 units; a larger capture gives some up.
    bits = min(12, 23 - int(np.abs(position).max() + 1).bit_length())
    if bits < 0:
        raise OctantError(f"{capture.path.name} cannot hold splats so far out; export a PLY.")
    fixed = np.rint(position * 2**bits).astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3]
    flags = _ANTIALIASED * capture.antialiased
    sections = [each.reshape(-1).view(np.uint8) for each in (fixed, *sections)]
    header = _HEADER.pack(SIGNATURES[0], 3, capture.count, capture.sh_degree, bits, flags, 0)
    with gzip.GzipFile("", "wb", 6, file, mtime=0) as stream:
        stream.write(header)
        for section in sections:
            for start in range(0, len(section), 1 << 20):
                stream.write(section[start : start + (1 << 20)].data)
                yield min(0.2 + 0.8 * stream.tell() / sum(map(len, sections)), 1)


def _check(path: Path, header: _Header) -> None:
    if header.magic != SIGNATURES[0]:
        raise OctantError(f"{path.name} is gzipped, but is no SPZ; unpack it first.")
    if not 1 <= header.version <= 4:
        raise OctantError(
            f"{path.name} is SPZ version {header.version}, and Octant reads 1 to 4; "
            "convert it to a PLY."
        )
    if header.sh_degree > 4 or header.fraction_bits > 31:
        raise Damaged("its header is out of range")
    check_count(path, header.count)


def _contents(path: Path, header: _Header, file: IO[bytes], size: int) -> tuple[list[int], str]:
    """Where each stream of version 4 starts, and the up axis that an extension may name."""
    (table_at,) = fields("<I12x", file.read(16))
    up_axis = UP_AXIS
    while header.flags & _HAS_EXTENSIONS and file.tell() + 12 <= min(table_at, 1 << 20):
        kind, length, value = fields("<III", file.read(12))
        if kind == _COORDINATE_SYSTEM and 1 <= value <= 16:
            up_axis = ("" if (value - 1) & 2 else "NEGATIVE_") + ("Y" if value <= 8 else "Z")
        file.seek(length - 4, io.SEEK_CUR)
    file.seek(table_at)
    table = [fields("<QQ", file.read(16)) for _ in range(header.streams)]
    starts = [file.tell() + sum(packed for packed, _ in table[:k]) for k in range(len(table) + 1)]
    expected = [header.count * width for width in header.widths if width]
    if starts[-1] > size or [length for _, length in table[: len(expected)]] != expected:
        raise cut_short(path, header.count)
    return starts[: len(expected)], up_axis


def _decode(header: _Header, count: int, data: list[bytes]) -> Splats:
    def columns(section: int) -> Ints:
        return np.ascontiguousarray(np.frombuffer(data[section], np.uint8).reshape(count, -1).T)

    if header.version == 1:
        position = np.frombuffer(data[0], "<f2").reshape(count, 3).T.astype(np.float32)
    else:
        low, middle, high = columns(0).reshape(3, 3, count).swapaxes(0, 1)
        fixed = high.view(np.int8).astype(np.int32) << 16 | middle.astype(np.int32) << 8 | low
        position = fixed.astype(np.float32) / 2**header.fraction_bits
    sh = np.empty((sh_count(min(header.sh_degree, MAX_SH_DEGREE)), 3, count), np.float32)
    sh[0] = (columns(2) / np.float32(255) - 0.5) / _COLOUR_GAIN
    if header.sh_degree:
        higher = columns(5).reshape(-1, 3, count)[: len(sh) - 1]
        np.multiply(higher, np.float32(1 / 128), out=sh[1:])
        sh[1:] -= 1
    opacity, log_scale = columns(1)[0] / np.float32(255), columns(3) / np.float32(16) - 10
    if header.version < 3:
        rotation = from_smallest_three(columns(4) / np.float32(127.5) - 1, np.full(count, 3))
    else:
        word = np.frombuffer(data[4], "<u4")
        codes = np.array([word >> 20, word >> 10, word])
        three = (codes & 511).astype(np.float32) * ROTATION_STEP
        rotation = from_smallest_three(np.where(codes & 512, -three, three), word >> 30)
    return Splats(position, log_scale, np.roll(rotation, 1, axis=0), logit(opacity), sh)
