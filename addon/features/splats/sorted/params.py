"""One splat object in one view, as the uniform block of params.glsl."""

import re
from dataclasses import dataclass, replace
from typing import Any

import bpy
import gpu
import numpy as np

from .....core.arrays import Floats
from .....core.splats.detail import cut
from .....core.splats.edits import LEVEL_COLOURS, Edits, stretch_of
from .....core.view import Projection, View
from ....geometry.splats import controls, storage
from .. import modifier_values, registry
from . import programs, textures
from .upload import Uploaded, upload

_POINT_SIGMA = 0.7  # pixels
_BLUR_MARGIN = 0.01  # of the frame: even a splat of no size covers a pixel or two
_STD140 = {"int": ("i4", ()), "float": ("f4", ()), "vec4": ("f4", (4,)), "mat4": ("f4", (4, 4))}


def struct_dtype(source: str) -> np.dtype[Any]:
    """The std140 layout of a GLSL struct, as a structured type. Matrices go in by columns."""
    fields: list[Any] = []
    for kind, name, length in re.findall(r"^ +(\w+) (\w+)(?:\[(\w+)\])?;", source, re.MULTILINE):
        scalar, shape = _STD140[kind]
        if (length and not shape) or (shape and np.dtype(fields).itemsize % 16):
            raise ValueError(f"std140 pads {name}: put scalars last, and none in an array")
        count = [int(programs.CONSTANTS.get(length, length))] if length else []
        fields.append((name, scalar, (*count, *shape)))
    return np.dtype(fields)


PARAMS = struct_dtype((programs.FOLDER / "params.glsl").read_text())


def pack(**values: Any) -> bytes:
    """The bytes of a `Params`, from a value for each of its members."""
    if odd := values.keys() ^ set(names := PARAMS.names or ()):
        raise TypeError(f"params.glsl and its values differ in {sorted(odd)}")
    packed = np.array(tuple(values[name] for name in names), PARAMS).tobytes()
    return packed + bytes(-len(packed) % 16)


@dataclass(frozen=True, eq=False)
class Placed:
    """A splat object with all that the shaders need of it, read once for each redraw."""

    obj: bpy.types.Object
    splats: Uploaded
    to_world: Floats
    detail: cut.Detail
    edits: Edits
    as_points: bool

    @classmethod
    def of(cls, obj: bpy.types.Object) -> "Placed":
        modifier = storage.modifier_of(obj)
        detail, edits = modifier_values.viewport_detail(modifier), modifier_values.edits(modifier)
        splats, as_points = registry.derived(obj, upload), obj.octant.display == "POINTS"
        return cls(obj, splats, registry.to_world(obj), detail, edits, as_points)

    def in_full(self) -> "Placed":
        """The object with all the detail that its render budget affords."""
        budget = controls.RENDER_BUDGET.get(storage.modifier_of(self.obj))
        detail = replace(self.detail, pixel_error=0, budget=budget)
        return replace(self, detail=detail, as_points=False)

    @property
    def most_drawn(self) -> int:
        return min(self.detail.budget or textures.most_slots(), self.splats.info.count)

    def block(self, view: View, window: Floats) -> bytes:
        info, edits, crop = self.splats.info, self.edits, self.edits.crop
        sight = cut.Sight.of(view, self.to_world, self.detail.margin)
        eye = view.to_world[:, 2 if view.projection is Projection.ORTHOGRAPHIC else 3]
        to_crop = crop.to_unit if crop else np.eye(4)
        budget = self.most_drawn * (self.most_drawn < info.count)
        return pack(
            to_view=(np.linalg.inv(view.to_world) @ self.to_world).T,
            window=window.T,
            to_crop=to_crop.T,
            detail_planes=sight.planes,
            frame_planes=cut.Sight.of(view, self.to_world, _BLUR_MARGIN).planes,
            from_eye=sight.from_eye,
            eye=np.linalg.pinv(self.to_world) @ eye,
            gain=[*edits.gain, 1],
            level_colours=np.pad(LEVEL_COLOURS, ((0, 0), (0, 1))),
            stretch=sight.stretch,
            nearest=sight.nearest,
            focal=sight.focal,
            outside=self.detail.outside,
            least_rank=cut.least_rank(self.detail.pixel_error),
            crop_stretch=stretch_of(to_crop),
            min_opacity=edits.min_opacity,
            max_size=edits.max_size,
            scale=edits.scale,
            width=view.size[0],
            height=view.size[1],
            point_sigma=_POINT_SIGMA * self.as_points,
            rows=self.splats.rows,
            merged=info.merged,
            row_shift=self.splats.row_shift,
            budget=budget,
            thinning_rate=cut.thinning_rate(self.splats.rows, budget),
            crop_shape=1 + crop.sphere if crop else 0,
            crop_inverted=bool(crop and crop.inverted),
            sh_degree=min(edits.sh_degree, info.layout.sh_degree),
            by_level=edits.by_level,
            antialiased=info.antialiased,
        )

    def inputs(self, block: bytes) -> dict[str, object]:
        return {**self.splats.textures, "p": gpu.types.GPUUniformBuf(block)}
