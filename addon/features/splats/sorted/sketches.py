"""Captures that are still being imported, as the viewport draws them. They are in no file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

import bpy
import numpy as np

from .....core.arrays import Floats
from .....core.splats import origins
from .....core.splats.axes import upright
from .....core.splats.detail.cut import Detail
from .....core.splats.edits import Edits
from .....core.splats.packing import POSITION
from .....core.splats.sketching import LAYOUT, Sketch, Sketcher
from ....base.session import State
from ....geometry.splats.storage import SplatInfo
from . import textures, upload
from .params import AUTOMATIC_BUDGET, Placed

_PATIENCE = 6  # a sketch stays for this many times as long as it took to make and draw


@dataclass(eq=False)
class Arriving:
    sketcher: Sketcher
    up_axis: str
    scene_uid: int
    _placed: Placed | None = None
    _share_shown: float = -1
    _shown_at: float = 0
    _cost: float | None = 0  # None until the redraw that made the sketch is over

    def is_due(self) -> bool:
        """Whether a redraw would show a sharper sketch, and is worth what it takes from reading."""
        if self._cost is None:
            self._cost = monotonic() - self._shown_at
        share = self.sketcher.share_read
        if not self.sketcher.has_begun or share == self._share_shown:
            return False
        return share >= 1 or monotonic() > self._shown_at + _PATIENCE * self._cost

    def placed(self) -> Placed | None:
        """It needs a GPU context."""
        if self.is_due():
            self._share_shown, self._shown_at = self.sketcher.share_read, monotonic()
            self._cost, sketch = None, self.sketcher.sketch()
            self._placed = self._uploaded(sketch) if sketch else None
        return self._placed

    def _uploaded(self, sketch: Sketch) -> Placed:
        count, antialiased = len(sketch.attributes[POSITION]), self.sketcher.capture.antialiased
        info = SplatInfo(count, 0, 0, LAYOUT, antialiased, False, "", 0, 0, 0)
        to_world = upright(self.up_axis) @ _place(sketch)
        flags = textures.of_columns([np.zeros(count // 32 + 1, np.int32)] * 4)
        splats, detail = (
            upload.of_arrays(info, sketch.attributes, {}, {}),
            Detail(budget=AUTOMATIC_BUDGET),
        )
        return Placed(None, splats, to_world, detail, Edits(), False, flags)


@dataclass
class _All(State):
    survives_undo = True
    arriving: list[Arriving] = field(default_factory=list)


def arriving() -> list[Arriving]:
    return _All.get().arriving


@contextmanager
def showing(sketcher: Sketcher, up_axis: str) -> Iterator[None]:
    (listed := arriving()).append(own := Arriving(sketcher, up_axis, bpy.context.scene.session_uid))
    try:
        yield
    finally:
        listed.remove(own)


def placed_in(scene: bpy.types.Scene) -> list[Placed]:
    own = (each.placed() for each in arriving() if each.scene_uid == scene.session_uid)
    return list(filter(None, own))


def _place(sketch: Sketch) -> Floats:
    drawable = origins.is_drawable(sketch.origin, origins.bulk(sketch.attributes[POSITION])[1])
    return origins.translation(sketch.origin if drawable else origins.ZERO)
