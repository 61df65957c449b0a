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
from .. import file_frame, registry
from ..file_frame import Site
from . import textures, upload
from .params import AUTOMATIC_BUDGET, Placed

_PATIENCE = 6  # a sketch stays for this many times as long as it took to make and draw


@dataclass(eq=False)
class Arriving:
    sketcher: Sketcher
    up_axis: str
    scene_uid: int
    _site: tuple[Site, Floats] | None = None  # if far off, with its file's matrix to the world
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
        to_world = self._from_file(sketch) @ origins.translation(sketch.origin)
        flags = textures.of_columns([np.zeros(count // 32 + 1, np.int32)] * 4)
        splats, detail = (
            upload.of_arrays(info, sketch.attributes, {}, {}),
            Detail(budget=AUTOMATIC_BUDGET),
        )
        return Placed(None, splats, to_world, detail, Edits(), False, flags)

    def _from_file(self, sketch: Sketch) -> Floats:
        """The matrix to the world that `file_frame.place` will give the capture."""
        if not any(sketch.origin):
            return upright(self.up_axis)
        radius = origins.bulk(sketch.attributes[POSITION])[1]
        neighbours = self._neighbours()
        sites = (site for site, _ in neighbours)
        if site := file_frame.site_to_share(sites, sketch.origin, radius, self.up_axis):
            matrix = next(matrix for each, matrix in neighbours if each == site)
        else:
            drawable = origins.is_drawable(sketch.origin, radius)
            site = Site(origins.ZERO if drawable else sketch.origin, self.up_axis)
            matrix = upright(self.up_axis) @ origins.translation(np.negative(site.point))
        self._site = site, matrix
        return matrix

    def _neighbours(self) -> list[tuple[Site, Floats]]:
        captures = (obj for obj in registry.objects() if bpy.context.scene in obj.users_scene)
        found = [(site, file_frame.to_world(obj)) for obj in captures if (site := Site.of(obj))]
        earlier = arriving()[: arriving().index(self)]
        return found + [e._site for e in earlier if e._site and e.scene_uid == self.scene_uid]


@dataclass
class _All(State):
    survives_undo = True
    arriving: list[Arriving] = field(default_factory=list)


def arriving() -> list[Arriving]:
    return _All.get().arriving


@contextmanager
def showing(sketcher: Sketcher, up_axis: str, scene_uid: int) -> Iterator[None]:
    (listed := arriving()).append(own := Arriving(sketcher, up_axis, scene_uid))
    try:
        yield
    finally:
        listed.remove(own)


def placed_in(scene: bpy.types.Scene) -> list[Placed]:
    own = (each.placed() for each in arriving() if each.scene_uid == scene.session_uid)
    return list(filter(None, own))
