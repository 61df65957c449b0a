"""A report's two pictures as one icon for the sidebar, which adds nothing to the file."""

from dataclasses import dataclass, field
from typing import Any

import bpy.utils.previews
import numpy as np

from ....core.optimizing.search import Check
from ...base.session import State

_GAP = 4  # pixels


@dataclass
class _Icons(State):
    survives_undo = True
    previews: Any = field(default_factory=bpy.utils.previews.new)
    shown: Check | None = None

    def close(self) -> None:
        bpy.utils.previews.remove(self.previews)


def icon_of(check: Check) -> int:
    """An icon is square, so wide pictures go one above the other, and tall ones side by side."""
    icons = _Icons.get()
    if icons.shown is not check:
        opaque = np.pad(check.sheet, ((0, 0), (0, 0), (0, 1)), constant_values=1)
        before, after, _ = np.split(opaque, 3, axis=1)
        if is_stacked(check):  # rows run upwards
            pixels = np.vstack([after, np.zeros_like(after[:_GAP]), before])
        else:
            pixels = np.hstack([before, np.zeros_like(after[:, :_GAP]), after])
        icons.previews.clear()
        icons.shown, preview = check, icons.previews.new("pictures")
        preview.image_size = pixels.shape[1::-1]
        preview.image_pixels_float.foreach_set(pixels.astype(np.float32).ravel())
    return icons.previews["pictures"].icon_id


def is_stacked(check: Check) -> bool:
    return check.sheet.shape[1] >= 3 * check.sheet.shape[0]
