"""PlayCanvas's compressed PLY: values as shares of their range in each chunk of 256 splats."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np

from ...arrays import Floats, Ints
from ...progress import Job, part
from ...reading import Damaged
from ..model import BLOCK, Capture, Lazy, Splats, constant_term, logit
from ..packing import from_smallest_three, smallest_three
from . import chunking, fitting, ply_header, ply_rows
from .chunking import CHUNK
from .ply_header import Header

_MOST_LOG = 20  # of a scale; early writers left a flat splat's at minus infinity
_WORDS = ["packed_position", "packed_rotation", "packed_scale", "packed_color"]
_RANGED = [["x", "y", "z"], ["scale_x", "scale_y", "scale_z"], ["r", "g", "b"]]
_BOUNDS = [f"{end}_{name}" for names in _RANGED for end in ("min", "max") for name in names]
_VECTOR_BITS, _ROTATION_BITS, _COLOUR_BITS = (11, 10, 11), (10, 10, 10), (8, 8, 8, 8)


def fits(header: Header) -> bool:
    return _WORDS[0] in header.names("vertex")


def open_file(header: Header) -> Capture:
    degree, higher = header.higher_sh("sh")
    has_colour_range = "min_r" in header.names("chunk")
    words, sh_columns = _columns(header, "vertex", _WORDS), _columns(header, "sh", higher)
    bound_columns = _columns(header, "chunk", _BOUNDS[: 18 if has_colour_range else 12])
    chunks, vertices = ply_rows.of(header, "chunk"), ply_rows.of(header, "vertex")
    sh_rows = ply_rows.of(header, "sh") if degree else lambda: itertools.repeat(None)
    count = header.counts["vertex"]
    if header.counts["chunk"] * CHUNK < count or (degree and header.counts["sh"] != count):
        raise header.cut_short()

    def decode(bounds: Floats, read: Lazy[ply_rows.Rows], read_sh: Any) -> Splats:
        centre, rotation, scale, colour = read().T[words].astype(np.uint32, copy=False)
        low, high = bounds[..., : len(centre)].swapaxes(0, 1)
        rgba = _shares(colour, _COLOUR_BITS)
        position = np.subtract(high[0], low[0], dtype=float)
        position *= _shares(centre, _VECTOR_BITS)
        position += low[0]
        log_scale, base = (
            low[k] * (1 - shares) + high[k] * shares
            for k, shares in ((1, _shares(scale, _VECTOR_BITS)), (2, rgba[:3]))
        )
        sh = np.empty((1 + len(sh_columns) // 3 if read_sh else 1, 3, len(centre)), np.float32)
        sh[0] = constant_term(base)
        if read_sh:
            coded = read_sh().T[sh_columns].astype(np.uint8, copy=False)
            _decode_sh(coded.reshape(sh[1:].shape), sh[1:])
        three = (_shares(rotation, _ROTATION_BITS) - 0.5) * math.sqrt(2)
        rotation = from_smallest_three(three, rotation >> 30)
        splats = Splats(position, log_scale, rotation, logit(rgba[3]), sh)
        return splats[colour != 0] if header.is_ours and not colour.all() else splats

    def read_bounds() -> Floats:
        table = np.concatenate([read() for read in chunks()]).T[bound_columns]
        bounds = np.zeros((3, 2, 3, table.shape[1]), np.float32)
        bounds[2, 1] = 1
        bounds.reshape(18, -1)[: len(table)] = table
        bounds[1] = np.nan_to_num(bounds[1], nan=np.nan, neginf=-_MOST_LOG, posinf=_MOST_LOG)
        return bounds

    def glimpse(share: float) -> Splats:
        numbers, rows = ply_rows.glimpse(header, "vertex", share)
        return decode(read_bounds()[..., numbers // CHUNK], lambda: rows, None)

    def blocks() -> Iterator[Lazy[Splats]]:
        bounds, starts = read_bounds(), range(0, count, BLOCK)
        for start, read, read_sh in zip(starts, vertices(), sh_rows(), strict=False):
            own = bounds[..., start // CHUNK : -(-(start + BLOCK) // CHUNK)]
            yield partial(decode, own.repeat(CHUNK, axis=-1), read, read_sh)

    return replace(header.capture(degree, blocks), glimpse=None if header.data.text else glimpse)


def write(file: IO[bytes], capture: Capture) -> Job[list[str]]:
    higher = len(ply_header.sh_names(capture.sh_degree))

    def encode(splats: Splats) -> tuple[Any, ...]:
        three, largest = smallest_three(splats.unit_rotation)
        rotation = _word(three / math.sqrt(2) + 0.5, _ROTATION_BITS)
        rotation |= largest.astype(np.uint32) << 30
        rgba = np.vstack([splats.colour, splats.opacity])
        sh = splats.sh[1:].swapaxes(0, 1).reshape(higher, len(splats))
        sh = ((sh + 4) * 32).clip(0, 255).astype(np.uint8)
        return splats.position.T, splats.log_scale.T, rgba.T, rotation, sh.T

    centres, log_scale, rgba, rotation, sh = yield from part(capture.gathered(encode), 0, 0.7)
    limits = fitting.Limits(fitting.as_float32, (-_MOST_LOG, _MOST_LOG))
    centres, log_scale, typical, notes = fitting.fit(centres, log_scale, limits)
    order, padding, more_notes = chunking.arrange(centres, log_scale, typical)
    count, bounds, words = len(order), [], []
    for start in range(0, count, BLOCK):
        rows = order[start : start + BLOCK]
        whole = np.pad(rows, (0, -len(rows) % CHUNK), "edge")
        block = np.hstack([centres[whole], log_scale[whole], rgba[whole]]).T.reshape(10, -1, CHUNK)
        low, high = (
            end(block[:9], axis=2, keepdims=True).astype("<f4") for end in (np.min, np.max)
        )
        block[:9] = (block[:9] - low) / np.maximum(high - low, 1e-30)
        shares = block.reshape(10, -1)[:, : len(rows)]
        ranges = np.stack([low.reshape(3, 3, -1), high.reshape(3, 3, -1)], axis=1)
        bounds.append(ranges.reshape(18, -1).T)
        position, scale = _word(shares[:3], _VECTOR_BITS), _word(shares[3:6], _VECTOR_BITS)
        # Only padding has a colour word of zero, by which Octant drops it again.
        colour = _word(shares[6:], _COLOUR_BITS)
        colour[colour == 0] = 1 << 8
        colour[padding[start : start + BLOCK]] = 0
        words.append(np.column_stack([position, rotation[rows], scale, colour]))
        yield 0.7 + 0.25 * start / count

    elements = {
        "chunk": (-(-count // CHUNK), [(name, "<f4") for name in _BOUNDS]),
        "vertex": (count, [(name, "<u4") for name in _WORDS]),
        "sh": (count, [(f"f_rest_{i}", "u1") for i in range(higher)]),
    }
    ply_header.write(file, capture, **{name: each for name, each in elements.items() if each[1]})
    file.writelines(block.tobytes() for block in (*bounds, *words, sh[order]))
    return notes + more_notes


def _columns(header: Header, element: str, wanted: list[str]) -> list[int]:
    names = header.names(element)
    if missing := [name for name in wanted if name not in names]:
        raise Damaged(f"it lacks '{missing[0]}'")
    return [names.index(name) for name in wanted]


def _decode_sh(coded: Ints, sh: Floats) -> None:
    """A byte is the middle of one of 256 steps from -4 to 4; the first and last are the ends."""
    halves = coded.astype(np.int16)
    halves += halves - 255
    halves += (coded == 255).view(np.int8) - (coded == 0).view(np.int8)
    sh[:] = halves
    sh *= 1 / 64


def _fields(bits: tuple[int, ...]) -> list[tuple[int, int]]:
    """The mask and the shift of each bit field of a word, highest first."""
    return [(2**n - 1, sum(bits[k + 1 :])) for k, n in enumerate(bits)]


def _shares(word: Ints, bits: tuple[int, ...]) -> Floats:
    masks, shifts = np.array(_fields(bits), np.int32).T[..., None]
    shares = (word.view(np.int32) >> shifts & masks).astype(np.float32)
    shares /= masks.astype(np.float32)
    return shares


def _word(shares: Floats, bits: tuple[int, ...]) -> Ints:
    word = np.zeros(shares.shape[1], np.uint32)
    for share, (mask, at) in zip(shares, _fields(bits), strict=True):
        word |= (share.clip(0, 1) * mask + 0.5).astype(np.uint32) << at
    return word
