"""KTX2 textures as PNG, which every Blender can pack, draw and render."""

import io
import struct
import zlib

import numpy as np
import zstandard
from numpy.typing import NDArray

from ...gltf import decoders
from ...reading import decompressing, fields

MAGIC = b"\xabKTX 20\xbb\r\n\x1a\n"
_PLAIN_CHANNELS = {23: 3, 29: 3, 37: 4, 43: 4}  # Vulkan's RGB8 and RGBA8, linear and sRGB
_UNCOMPRESSED, _ZSTANDARD = 0, 2


def size(data: bytes) -> tuple[int, int]:
    width, height = fields("<II", data, 20)
    return width, max(height, 1)


def as_png(data: bytes, owner: str) -> bytes:
    return png_of(_pixels(data, owner))


def png_of(pixels: NDArray[np.uint8]) -> bytes:
    height, width, channels = pixels.shape
    rows = np.zeros((height, 1 + width * channels), np.uint8)  # each starts with its filter: none
    rows[:, 1:] = pixels.reshape(height, -1)
    header = struct.pack(">IIBB3x", width, height, 8, {3: 2, 4: 6}[channels])
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.data, 1), b"IEND"
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])


def _pixels(data: bytes, owner: str) -> NDArray[np.uint8]:
    kind, scheme, start, length = fields("<12xI28xI32xQQ", data)
    if kind not in _PLAIN_CHANNELS or scheme not in {_UNCOMPRESSED, _ZSTANDARD}:
        return decoders.basis(data, owner)
    (width, height), stored = size(data), data[start : start + length]
    count = height * width * _PLAIN_CHANNELS[kind]
    if scheme == _ZSTANDARD:
        with decompressing():
            stored = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(stored)).read(count)
    if not 0 < count <= len(stored):
        raise EOFError
    return np.frombuffer(stored, np.uint8, count).reshape(height, width, -1)
