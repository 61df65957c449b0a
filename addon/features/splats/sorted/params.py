"""One splat object in one view, as the uniform block of params.glsl."""

from dataclasses import dataclass

import bpy
import gpu
import numpy as np

from .....core.arrays import Floats
from .....core.splats.detail import cut
from .....core.splats.edits import LEVEL_COLOURS, Edits, stretch_of
from .....core.view import Projection, View
from ....geometry.splats import storage
from ....geometry.splats.proxy_nodes import dots_of
from .. import modifier_values, registry
from . import textures
from .upload import Uploaded, upload

_POINT_SIGMA = 0.7  # pixels
_BLUR_MARGIN = 0.01  # of the frame: even a splat of no size covers a pixel or two


@dataclass(frozen=True, eq=False)
class Placed:
    obj: bpy.types.Object
    splats: Uploaded
    to_world: Floats
    detail: cut.Detail
    edits: Edits

    @classmethod
    def of(cls, obj: bpy.types.Object) -> "Placed":
        modifier, to_world = storage.modifier_of(obj), registry.to_world(obj)
        splats = registry.derived(obj, upload)
        return cls(
            obj,
            splats,
            to_world,
            modifier_values.viewport_detail(modifier),
            modifier_values.edits(modifier),
        )

    @property
    def most_drawn(self) -> int:
        return min(self.detail.budget or textures.most_slots(), self.splats.info.count)

    @property
    def dots(self) -> tuple[int, int]:
        return dots_of(self.splats.info.count)

    def block(self, view: View, window: Floats) -> bytes:
        info, edits, crop = self.splats.info, self.edits, self.edits.crop
        as_points = self.obj.octant.display == "POINTS"
        sight = cut.Sight.of(view, self.to_world, self.detail.margin)
        to_view = np.linalg.inv(view.to_world) @ self.to_world
        eye = (
            np.linalg.pinv(self.to_world)
            @ view.to_world[:, 2 if view.projection is Projection.ORTHOGRAPHIC else 3]
        )
        to_crop = crop.to_unit if crop else np.eye(4)
        floats = [
            to_view.T,
            window.T,
            to_crop.T,
            sight.planes,
            cut.Sight.of(view, self.to_world, _BLUR_MARGIN).planes,
            sight.from_eye,
            eye,
            [*edits.gain, 1],
            np.pad(LEVEL_COLOURS, ((0, 0), (0, 1))),
            [sight.stretch, sight.nearest, sight.focal, self.detail.outside],
            [cut.least_rank(self.detail.pixel_error), stretch_of(to_crop)],
            [edits.min_opacity, edits.max_size, edits.scale, *view.size, _POINT_SIGMA * as_points],
        ]
        budget = self.most_drawn * (self.most_drawn < info.count)
        ints = [
            *(self.splats.rows, info.merged, self.splats.row_shift, budget),
            cut.thinning_rate(self.splats.rows, budget),
            *((1 + crop.sphere, crop.inverted) if crop else (0, 0)),
            *(min(edits.sh_degree, info.layout.sh_degree), edits.by_level, info.antialiased),
            *self.dots,
        ]
        numbers = np.concatenate([np.ravel(part) for part in floats])
        return numbers.astype(np.float32).tobytes() + np.array(ints, np.int32).tobytes()

    def inputs(self, block: bytes) -> dict[str, object]:
        return {**self.splats.textures, "p": gpu.types.GPUUniformBuf(block)}
