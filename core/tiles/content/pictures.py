"""A tile's textures, encoded as Blender reads them. Their headers give their cost."""

import hashlib
from dataclasses import dataclass, field

from ... import images
from ...errors import OctantError
from ...reading import Damaged, fields
from . import ktx

LONGEST_SIDE = 16_384
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


@dataclass(frozen=True)
class Picture:
    key: bytes  # equal for equal files
    data: bytes = field(compare=False, repr=False)
    pixels: int

    @classmethod
    def of(cls, data: bytes, owner: str) -> "Picture":
        width, height = _size(data)
        if max(width, height) > LONGEST_SIDE:
            raise OctantError(
                f"{owner} has a texture over {LONGEST_SIDE:,} pixels across; tile it more finely."
            )
        key = hashlib.sha256(data).digest()
        readable = ktx.as_png(data, owner) if data.startswith(ktx.MAGIC) else data
        return cls(key, readable, width * height)

    @property
    def bytes(self) -> int:
        return 4 * self.pixels + len(self.data)


def _size(data: bytes) -> tuple[int, ...]:
    """A picture's width and height, without decoding."""
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return images.size(data)
    # These can claim gigabytes, so no library sees them first: OpenImageIO decodes a progressive
    # JPEG as it opens it, and imbuf decodes everything.
    if data.startswith(b"\x89PNG"):
        return fields(">II", data, 16)
    if data.startswith(b"\xff\xd8"):
        at = 2
        while (marker := fields("B", data, at + 1)[0]) not in _JPEG_FRAMES:
            at += 1 if marker == 0xFF else 2 + fields(">H", data, at + 2)[0]
        return fields(">HH", data, at + 5)[::-1]
    if data.startswith(ktx.MAGIC):
        return ktx.size(data)
    if data.startswith(b"BM"):
        return tuple(map(abs, fields("<ii", data, 18)))
    raise Damaged("an image in it is not JPEG, PNG, WebP, KTX2 or BMP")
