"""Niantic's SPZ: one section of bytes for each attribute, under gzip or, from version 4, zstd."""

import gzip
import io
import math
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import zstandard

from ...arrays import Floats, Ints, Mask
from ...errors import OctantError
from ...progress import Job, part
from ...reading import FETCH_AGAIN, Damaged, compiled_library, damaged_on, decompressing, fields
from ..axes import upright
from ..model import (
    BLOCK,
    MAX_SH_DEGREE,
    Capture,
    Lazy,
    Splats,
    logit,
    sh_count,
    to_bytes,
    within_full_opacity,
)
from ..packing import ROTATION_STEP, from_smallest_three, smallest_three
from ..transforming import Transform
from . import fitting, glimpses, spz_extensions
from .refusals import check_count, cut_short
from .spz_extensions import Extensions

UP_AXIS = "Y"
SIGNATURES = (b"NGSP", b"\x1f\x8b\x08")
LOG_SCALES = (-10, 255 / 16 - 10)
REACH = 2**23 - 16  # of a centre, in its 24 bits

_HEADER = struct.Struct("<4sIIBBBB")
_ANTIALIASED, _HAS_EXTENSIONS = 1, 2
_HAS_LEVELS = 0x80  # Spark's: merged splats lie among the others, and opacity spans 0 to 2
_GLTF_AXES = Extensions(system=7).to_upright  # left, up, front
_MOST_HELD = 25_000_000  # splats, at 20 bytes each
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


def open_file(path: Path, reopen: Callable[[], IO[bytes]], in_gltf: bool = False) -> Capture:
    with reopen() as file, decompressing():
        zipped, size = file.read(2) == SIGNATURES[1][:2], file.seek(0, io.SEEK_END)
        file.seek(0)
        plain: Any = gzip.GzipFile(fileobj=file) if zipped else file
        header = _Header(*fields(_HEADER.format, plain.read(_HEADER.size)))
        in_streams = header.version == 4 and not zipped
        _check(path, header, in_streams)
        most = size * (_DEFLATE_RATIO if zipped else _ZSTD_RATIO if in_streams else 1)
        if header.count * sum(header.widths) > most:
            raise cut_short(path, header.count)
        starts, extensions = (
            _contents(path, header, file, size) if in_streams else ([], Extensions())
        )
        leaves = None
        if not in_streams and header.flags & (_HAS_EXTENSIONS | _HAS_LEVELS):
            plain.seek(_HEADER.size + header.count * sum(header.widths))
            if header.flags & _HAS_LEVELS:
                leaves = _leaves(path, header, plain)
            else:
                extensions = spz_extensions.read(path, plain)
    turn = np.eye(4)
    if extensions.system:
        turn = (_GLTF_AXES if in_gltf else upright(extensions.up_axis)).T @ extensions.to_upright
    transform = Transform(turn)

    def decode(start: int, count: int, data: list[bytes]) -> Splats:
        splats = transform(_decode(header, count, data))
        return splats if leaves is None else splats[leaves[start : start + count]]

    @contextmanager
    def opened_sections() -> Iterator[list[Any]]:
        with ExitStack() as opened, decompressing():
            sections: list[Any] = []
            for start in starts:
                (file := opened.enter_context(reopen())).seek(start)
                sections.append(zstandard.ZstdDecompressor().stream_reader(file))
            for k in () if in_streams else range(len(header.widths)):
                # A large file is unpacked once for each section, so that none is held in memory.
                if not k or header.count > _MOST_HELD:
                    file = opened.enter_context(reopen())
                    whole = opened.enter_context(_unzipped(path, file)) if zipped else file
                    whole.seek(_HEADER.size + header.count * sum(header.widths[:k]))
                is_held = header.count <= _MOST_HELD and k < len(header.widths) - 1
                size = header.count * header.widths[k]
                sections.append(io.BytesIO(whole.read(size)) if is_held else whole)
            yield sections

    def glimpse(share: float) -> Splats:
        rows, few = glimpses.chosen(header.count, share), []
        with opened_sections() as sections:
            for section, width in zip(sections, header.widths[:-1], strict=False):
                if len(data := section.read(header.count * width)) < header.count * width:
                    raise cut_short(path, header.count)
                few.append(np.frombuffer(data, f"V{width}")[rows].tobytes())
        splats = transform(_decode(replace(header, sh_degree=0), len(rows), few))
        return splats if leaves is None else splats[leaves[rows]]

    def blocks() -> Iterator[Lazy[Splats]]:
        with opened_sections() as sections:
            for start in range(0, header.count, BLOCK):
                count = min(BLOCK, header.count - start)
                read = [s.read(count * w) for s, w in zip(sections, header.widths, strict=False)]
                if sum(map(len, read)) < count * sum(header.widths):
                    raise cut_short(path, header.count)
                yield partial(decode, start, count, read)
            sections[-1].read(1)  # gzip checks its sum at the end

    antialiased = bool(header.flags & _ANTIALIASED)
    count, notes = header.count if leaves is None else int(leaves.sum()), extensions.notes
    if count < header.count:
        notes.append(f"{header.count - count:,} splats of Spark's levels of detail were left out")
    if unknown := header.flags & ~(_ANTIALIASED | _HAS_EXTENSIONS | _HAS_LEVELS):
        notes.append(f"its flag 0x{unknown:02X} is unknown, and was ignored")
    if np.linalg.det(turn) < 0:
        notes.append("its left-handed axes were made right-handed")
    capture = Capture(path, count, header.sh_degree, extensions.up_axis, blocks, antialiased, notes)
    return replace(capture, glimpse=glimpse, glimpse_is_slow=True)


def write(file: IO[bytes], capture: Capture) -> Job[list[str]]:
    """Write version 3, which more viewers read than 4."""
    position, log_scale, *sections = yield from part(capture.gathered(encode), 0, 0.2)
    limits = fitting.Limits(_rounded, LOG_SCALES, reach=REACH)
    position, log_scale, typical, notes = fitting.fit(position, log_scale, limits)
    bits = _fraction_bits(position, typical)
    sections = laid_out([position, log_scale, *sections], bits, capture.antialiased)
    with gzip.GzipFile("", "wb", 6, file, mtime=0) as stream:
        for section in sections:
            for start in range(0, len(section), 1 << 20):
                stream.write(section[start : start + (1 << 20)].data)
                yield min(0.2 + 0.8 * stream.tell() / sum(map(len, sections)), 1)
    return notes


def encode(splats: Splats) -> tuple[Any, ...]:
    """Centres and log scales, then the codes of opacity, colour, rotation and higher SH."""
    three, largest = smallest_three(np.roll(splats.unit_rotation, -1, axis=0))
    codes = np.rint(np.abs(three) / ROTATION_STEP).clip(0, 511).astype(np.uint32)
    codes |= (three < 0) * np.uint32(512)
    rotation = largest.astype(np.uint32) << 30 | codes[0] << 20 | codes[1] << 10 | codes[2]
    higher = splats.sh[1:].reshape(3 * len(splats.sh) - 3, len(splats))
    colour = (splats.sh[0] * _COLOUR_GAIN + 0.5) * 255
    before = [to_bytes(values).T for values in (splats.opacity * 255, colour)]
    return (
        splats.position.T,
        splats.log_scale.T,
        *before,
        rotation,
        sh_codes(higher).T,
    )


def sh_codes(higher: Floats) -> Ints:
    return to_bytes(higher * 128 + 128)


def laid_out(encoded: list[Any], fraction_bits: int, antialiased: bool) -> list[Ints]:
    """The bytes of version 3 before gzip, from what `encode` gave: the header and each section."""
    position, log_scale, opacity, colour, rotation, higher = encoded
    fixed = np.rint(position * 2**fraction_bits).astype("<i4", order="C")
    degree, flags = math.isqrt(higher.shape[1] // 3 + 1) - 1, _ANTIALIASED * antialiased
    header = _HEADER.pack(SIGNATURES[0], 3, len(position), degree, fraction_bits, flags, 0)
    sections = [np.frombuffer(header, np.uint8), fixed.view(np.uint8).reshape(-1, 4)[:, :3]]
    sections += [opacity, colour, to_bytes((log_scale + 10) * 16), rotation, higher]
    return [each.reshape(-1).view(np.uint8) for each in sections]


@contextmanager
def _unzipped(path: Path, file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Unpacking is most of the reading, and Python's own zlib takes half as long again."""
    library = compiled_library("zlib_ng.gzip_ng", "gzip", path.name)
    with damaged_on((library.zlib_ng.error,), "it cannot be decompressed"):
        yield library.GzipNGFile(fileobj=file)


def _fraction_bits(centres: Floats, typical: float) -> int:
    """Twelve as a rule, which reach 2,047 units; more for small splats, and fewer to reach all."""
    wanted = max(12, math.ceil(math.log2(4 / typical)))
    return min(wanted, 23 - math.frexp(float(np.abs(centres).max()) * (1 + 1e-6))[1], 24)


def _rounded(centres: Floats, typical: float) -> Floats:
    steps = 2.0 ** _fraction_bits(centres, typical)
    return np.rint(centres * steps) / steps


def _check(path: Path, header: _Header, in_streams: bool) -> None:
    if header.magic != SIGNATURES[0]:
        raise OctantError(f"{path.name} is gzipped, but is no SPZ; unpack it first.")
    if not 1 <= header.version <= 4:
        raise OctantError(
            f"{path.name} is SPZ version {header.version}, and Octant reads 1 to 4; "
            "convert it to a PLY."
        )
    if header.sh_degree > 4 or header.fraction_bits > 31:
        raise Damaged("its header is out of range")
    if header.flags & _HAS_LEVELS and (in_streams or header.flags & _HAS_EXTENSIONS):
        raise OctantError(
            f"{path.name} has Spark's level-of-detail flag with version 4 or with extensions, "
            "which Octant does not read; import the file that it was built from."
        )
    check_count(path, header.count)


def _leaves(path: Path, header: _Header, file: IO[bytes]) -> Mask:
    """Which splats have no children, and so are the capture itself."""
    if len(children := file.read(2 * header.count)) < 2 * header.count:
        raise OctantError(
            f"{path.name} has Spark's level-of-detail flag, but is cut short of its tree; "
            f"{FETCH_AGAIN}."
        )
    return np.frombuffer(children, "<u2") == 0


def _contents(
    path: Path, header: _Header, file: IO[bytes], size: int
) -> tuple[list[int], Extensions]:
    """Where each stream of version 4 starts, and its extensions."""
    (table_at,) = fields("<I12x", file.read(16))
    length = table_at - file.tell() if header.flags & _HAS_EXTENSIONS else 0
    extensions = spz_extensions.read(path, file, length)
    file.seek(table_at)
    table = [fields("<QQ", file.read(16)) for _ in range(header.streams)]
    starts = [file.tell() + sum(packed for packed, _ in table[:k]) for k in range(len(table) + 1)]
    expected = [header.count * width for width in header.widths if width]
    if starts[-1] > size or [length for _, length in table[: len(expected)]] != expected:
        raise cut_short(path, header.count)
    return starts[: len(expected)], extensions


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
        sh[1:] = (higher ^ 128).view(np.int8)
        sh[1:] *= 1 / 128
    opacity = columns(1)[0] / np.float32(255)
    log_scale: Floats = columns(3) / np.float32(16) - 10
    if header.version < 3:
        rotation = from_smallest_three(columns(4) / np.float32(127.5) - 1, np.full(count, 3))
    else:
        word = np.frombuffer(data[4], "<u4")
        codes = np.array([word >> 20, word >> 10, word])
        three = (codes & 511).astype(np.float32) * ROTATION_STEP
        three.view(np.uint32)[:] |= (codes & 512) << 22  # the sign
        rotation = from_smallest_three(three, word >> 30)
    if header.flags & _HAS_LEVELS:  # 1 to 2 stands for 1 to 4
        log_scale, logits = within_full_opacity(log_scale, np.maximum(2 * opacity, 6 * opacity - 2))
    else:
        logits = logit(opacity)
    return Splats(position, log_scale, np.roll(rotation, 1, axis=0), logits, sh)
