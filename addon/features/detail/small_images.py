"""Smaller copies of an image, averaged in linear light, and cached on disk."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import bpy
import numpy as np

from ....core import pictures
from ....core.arrays import Floats
from ....core.detail.meshes import digest
from ...base import stamps
from . import cache
from .plan import Purpose

_SMALLEST, _WORTH_IT = 16, 256  # pixels along the shorter side
_MOST_PIXELS = 2**27
_LINEAR = pictures.to_linear(np.arange(256, dtype=np.float32) / 255)


@dataclass(eq=False)
class Copies:
    image: bpy.types.Image
    key: str
    sides: list[int]  # the shorter one, from the image's own down
    is_float: bool
    made: dict[int, bpy.types.Image] = field(default_factory=dict)

    def at_least(self, pixels: float, purpose: Purpose) -> bpy.types.Image | None:
        """The smallest copy with so many pixels along each side, if any has them."""
        side = min((each for each in self.sides[1:] if each >= pixels), default=0)
        if side and side not in self.made and (data := cache.get(self.key, side)):
            image = self.image
            self.made[side] = small = bpy.data.images.new(
                f".{image.name[:40]} {side}", 1, 1, float_buffer=self.is_float
            )
            small[stamps.DETAIL_PART], small[stamps.ORIGINAL_IMAGE] = purpose.value, image
            small.pack(data=data, data_len=len(data))
            small.source = "FILE"
            space, alpha = image.colorspace_settings, image.alpha_mode
            if space.is_data or not self.is_float:  # floats were read as the scene's linear light
                small.colorspace_settings.name = space.name
            small.alpha_mode = "PREMUL" if self.is_float and alpha == "STRAIGHT" else alpha
            small.use_half_precision = image.use_half_precision
        return self.made.get(side)


def is_a_file(image: bpy.types.Image) -> bool:
    """Whether it is one still picture, with no unsaved paint."""
    return image.source == "FILE" and not (image.is_dirty or image.use_multiview)


def packed_copy(image: bpy.types.Image, purpose: Purpose) -> bpy.types.Image | None:
    """The same pixels, unless its files cannot be read."""
    copy = image.copy()
    copy[stamps.DETAIL_PART], copy[stamps.ORIGINAL_IMAGE] = purpose.value, image
    with suppress(RuntimeError):
        copy.pack()
    return copy if copy.packed_file and not image.is_dirty else None


def path_of(image: bpy.types.Image) -> Path:
    return Path(bpy.path.abspath(image.filepath, library=image.library))


def copies_of(image: bpy.types.Image) -> Copies | None:
    try:
        data = image.packed_file.data if image.packed_file else path_of(image).read_bytes()
    except OSError:
        return None  # Blender shows that it is missing
    working = getattr(getattr(bpy.data, "colorspace", None), "working_space", "")
    reading = f"image {image.colorspace_settings.name} {image.alpha_mode} {working}"
    key = digest([np.frombuffer(data, np.uint8), reading])
    index = json.loads(cache.get(key) or "null")
    if not index or not all(cache.has(key, side) for side in index[0][1:2]):
        cache.put(json.dumps(index := _build(image, key)).encode(), key)
    return Copies(image, key, *index)


def _build(image: bpy.types.Image, key: str) -> tuple[list[int], bool]:
    space, copy = image.colorspace_settings, image.copy()  # whose pixels go with it
    try:
        (width, height), is_float = copy.size, copy.is_float
        encoded = not is_float and space.name == "sRGB"
        known = is_float or encoded or space.is_data or space.name.startswith("Linear")
        if not known or min(width, height) < _WORTH_IT or width * height > _MOST_PIXELS:
            return [], is_float
        pixels = np.empty((height, width, copy.channels), np.float32)
        copy.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(copy)
    if pixels.shape[2] != 4:
        return [], is_float
    weighed = image.alpha_mode == "STRAIGHT" and not (is_float or space.is_data)
    if encoded:
        pixels[..., :3] = _LINEAR.take((pixels[..., :3] * 255 + 0.5).astype(np.uint8))
    if weighed:  # or what is not seen would tint the edges
        pixels[..., :3] *= pixels[..., 3:] + 1e-4
    sides = [min(width, height)]
    while min(pixels.shape[:2]) // 2 >= _SMALLEST:
        small = (pixels := _halved(_halved(pixels).swapaxes(0, 1)).swapaxes(0, 1)).copy()
        if weighed:
            small[..., :3] /= small[..., 3:] + 1e-4
        if encoded:
            small[..., :3] = pictures.to_srgb(small[..., :3])
        sides.append(min(small.shape[:2]))
        cache.put(_as_file(small, is_float, space.is_data), key, sides[-1])
    return sides, is_float


def _halved(rows: Floats) -> Floats:
    """Half as many rows, each the mean over its share of the height."""
    count = len(rows) // 2
    if not len(rows) % 2:
        return (rows[::2] + rows[1::2]) / 2
    place = np.arange(count, dtype=np.float32)[:, None, None]
    weighed = rows[:-1:2] * (count - place) + rows[1::2] * count + rows[2::2] * (place + 1)
    return weighed / len(rows)


def _as_file(pixels: Floats, is_float: bool, is_data: bool) -> bytes:
    """A PNG, or an OpenEXR for floats."""
    size = pixels.shape[1], pixels.shape[0]
    image = bpy.data.images.new(
        ".Octant Scratch", *size, alpha=True, float_buffer=is_float, is_data=is_data
    )
    try:
        image.pixels.foreach_set(np.ascontiguousarray(pixels, np.float32).ravel())
        image.pack()
        return image.packed_file.data
    finally:
        bpy.data.images.remove(image)
