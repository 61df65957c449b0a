"""The demo's picture: two frames side by side, each over bars of its time and its memory."""

from pathlib import Path

import blf
import bpy
import imbuf
import numpy as np

from ....core.arrays import Floats
from ..verify import as_image
from .frames import Frame, gains

_FONT = 0  # Blender's own
_PAPER, _WHITE, _GREY = (0.09, 0.1, 0.12), (0.96, 0.96, 0.96), (0.64, 0.66, 0.7)
_BARS = (0.42, 0.44, 0.49), (0.3, 0.8, 0.5)
# Lengths are the pixels beside a frame of this width, and heights count from the bottom.
_WIDTH, _GAP, _FOOT = 640, 8, 156
_MARGIN, _BAR_START, _BAR_LENGTH = 20, 104, 270
_TITLE, _ROWS, _NOTE = 120, (84, 54), 16


def write(path: Path, frames: tuple[Frame, Frame], pictures: list[Floats], note: str) -> None:
    """The `pictures` are those of the frames, with their bottom row first."""
    zoom = -(-_WIDTH // pictures[0].shape[1])  # so that the words stay legible
    pictures = [each.repeat(zoom, axis=0).repeat(zoom, axis=1) for each in pictures]
    height, width, _ = pictures[0].shape
    scale = width / _WIDTH

    def at(length: float) -> int:
        return round(length * scale)

    sheet = np.full((height + at(_FOOT), 2 * width + at(_GAP), 3), _PAPER)
    words = [(note, _MARGIN, _NOTE, 15, _GREY)]
    costs = np.array([(frame.seconds, frame.peak_bytes) for frame in frames])
    remarks = ("", ""), [f"   {each}" for each in gains(*frames)]
    for side, (title, frame) in enumerate(zip(("Without", "With"), frames, strict=True)):
        left = side * (_WIDTH + _GAP)
        sheet[-height:, side * (width + at(_GAP)) :][:, :width] = pictures[side]
        words.append((f"{title} Octant", left + _MARGIN, _TITLE, 24, _WHITE))
        for row, (name, figure) in enumerate((("Time", frame.time), ("Memory", frame.memory))):
            start, y = left + _BAR_START, _ROWS[row]
            end = start + _BAR_LENGTH * costs[side, row] / costs[:, row].max()
            sheet[at(y - 2) : at(y + 15), at(start) : at(end)] = _BARS[side]
            words.append((name, left + _MARGIN, y, 18, _GREY))
            words.append((figure + remarks[side][row], end + 12, y, 18, _WHITE))
    (image := as_image(path.name, sheet)).save(filepath=str(path))
    bpy.data.images.remove(image)

    picture = imbuf.load(str(path))
    with blf.bind_imbuf(_FONT, picture):
        for text, x, y, size, colour in words:
            blf.size(_FONT, size * scale)
            blf.color(_FONT, *colour, 1)
            blf.position(_FONT, at(x), at(y), 0)
            blf.draw_buffer(_FONT, text)
    imbuf.write(picture, filepath=str(path))
