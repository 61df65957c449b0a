"""Arrays as textures: entry i lies at (i mod width, i div width), with a power of two as width."""

import gpu
import numpy as np

from .....core.arrays import Floats, Ints

SLOT_SHIFT = 11  # for working arrays
_CHANNEL_BYTES = {"R32F": 4, "R32UI": 4, "RG32F": 8, "RG32UI": 8, "RGBA16F": 8, "RGBA32F": 16}


def most_slots() -> int:
    return gpu.capabilities.max_texture_size_get() << SLOT_SHIFT


def size_for(count: int, shift: int = SLOT_SHIFT) -> tuple[int, int]:
    return 1 << shift, max(-(-count >> shift), 1)


def new(size: tuple[int, int], kind: str, **options: object) -> gpu.types.GPUTexture:
    try:
        return gpu.types.GPUTexture(size, format=kind, **options)
    except RuntimeError as error:  # Blender's only sign that the GPU refused the memory
        raise MemoryError from error


def empty(count: int, kind: str) -> gpu.types.GPUTexture:
    return new(size_for(count), kind)


def of_columns(
    columns: list[Floats | Ints], kind: str = "RGBA32F", shift: int = SLOT_SHIFT
) -> gpu.types.GPUTexture:
    """Upload each column as a channel. Its 32 bits go up unchanged, whatever they mean."""
    count, size = len(columns[0]), size_for(len(columns[0]), shift)
    texels = np.zeros((size[0] * size[1], _CHANNEL_BYTES[kind] // 4), np.int32)
    for start in range(0, count, 16384):  # in pieces that fit the cache
        for channel, column in enumerate(columns):
            piece = column[start : start + 16384]
            texels[start : start + len(piece), channel] = piece.view(np.int32)
    return of_floats(texels.view(np.float32), size, kind)


def of_floats(values: Floats, size: tuple[int, int], kind: str) -> gpu.types.GPUTexture:
    data = gpu.types.Buffer("FLOAT", values.size, values.ravel())
    return new(size, kind, data=data)


def read(texture: gpu.types.GPUTexture, channels: int) -> Floats:
    buffer = texture.read()
    buffer.dimensions = texture.width * texture.height * channels  # its strides are wrong otherwise
    return np.asarray(buffer).reshape(-1, channels)
