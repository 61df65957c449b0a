"""One splat object in one view, as the uniform block of params.glsl."""

import re
from dataclasses import dataclass, replace
from typing import Any

import bpy
import gpu
import numpy as np

from .....core.arrays import Floats
from .....core.splats.crops import MOST_SHAPES, Crop, stretch_of
from .....core.splats.detail import cut
from .....core.splats.edits import LEVEL_COLOURS, Edits
from .....core.view import Projection, View
from ....geometry.splats import controls, storage
from .. import modifier_values, registry
from . import programs, textures
from .flags import flags_of
from .status import Status
from .upload import Uploaded, upload

AUTOMATIC_BUDGET = controls.VIEWPORT_BUDGET.options["default_value"]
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

    obj: bpy.types.Object  # None for a sketch of a capture that is being imported
    splats: Uploaded
    to_world: Floats
    detail: cut.Detail
    edits: Edits
    as_points: bool
    flags: gpu.types.GPUTexture
    selection_tint: tuple[float, ...] = (0, 0, 0, 0)
    favours_seen: bool = False

    @classmethod
    def of(cls, obj: bpy.types.Object) -> "Placed":
        modifier = storage.modifier_of(obj)
        detail, edits = modifier_values.viewport_detail(modifier), modifier_values.edits(modifier)
        splats, as_points = registry.derived(obj, upload), obj.octant.display == "POINTS"
        return cls(
            obj, splats, registry.to_world(obj), detail, edits, as_points, flags_of(obj, edits.crop)
        )

    def in_full(self) -> "Placed":
        """The object with all the detail that its render budget affords."""
        budget = controls.RENDER_BUDGET.get(storage.modifier_of(self.obj))
        detail = replace(self.detail, pixel_error=0, budget=budget)
        return replace(self, detail=detail, as_points=False)

    @property
    def key(self) -> object:
        """With `block`, all that the picture depends on."""
        return self.splats, self.flags, self.detail.budget, self.favours_seen

    @property
    def is_automatic(self) -> bool:
        """Whether the budget is left to the viewport, as it is until the user sets one."""
        return self.detail.budget == AUTOMATIC_BUDGET

    def within(self, budget: int) -> "Placed":
        edits = self.edits
        if not self.obj:  # a sketch's splats are of one size, so fewer can grow to fill the gaps
            edits = replace(edits, scale=max(self.splats.rows / budget, 1) ** 0.5)
        return replace(self, detail=replace(self.detail, budget=budget), edits=edits)

    def favouring_seen(self) -> "Placed":
        """The object with its budget spent on what is in the frame, and not behind other splats."""
        detail = replace(self.detail, margin=_BLUR_MARGIN, outside=0)
        return replace(self, detail=detail, favours_seen=True)

    def at_rest(self, budget: int) -> "Placed":
        """The object in a view that has time. Settings that ask for less detail still hold."""
        if self.detail.pixel_error > cut.Detail().pixel_error or self.edits.by_level:
            return self.within(budget)
        return replace(self, detail=replace(self.detail, pixel_error=0, budget=budget))

    @property
    def most_drawn(self) -> int:
        return min(self.detail.budget or textures.most_slots(), self.splats.info.count)

    @property
    def budget(self) -> int:
        """The budget if it leaves anything out, or else 0."""
        return self.most_drawn * (self.most_drawn < self.splats.info.count)

    @property
    def thinning_rate(self) -> int:
        info = self.splats.info
        return cut.thinning_rate(self.splats.rows - info.hidden - info.deleted, self.budget)

    def block(self, view: View, window: Floats) -> bytes:
        info, edits = self.splats.info, self.edits
        sight = cut.Sight.of(view, self.to_world, self.detail.margin)
        eye = view.to_world[:, 2 if view.projection is Projection.ORTHOGRAPHIC else 3]
        drag = Status.get().dragged.get(self.obj.session_uid) if self.obj else None
        return pack(
            to_view=(np.linalg.inv(view.to_world) @ self.to_world).T,
            window=window.T,
            grade=edits.grade.T,
            drag=np.eye(4) if drag is None else drag.T,
            detail_planes=sight.planes,
            frame_planes=cut.Sight.of(view, self.to_world, _BLUR_MARGIN).planes,
            from_eye=sight.from_eye,
            eye=np.linalg.pinv(self.to_world) @ eye,
            selection_tint=self.selection_tint,
            level_colours=np.pad(LEVEL_COLOURS, ((0, 0), (0, 1))),
            stretch=sight.stretch,
            nearest=sight.nearest,
            focal=sight.focal,
            outside=self.detail.outside,
            least_rank=cut.least_rank(self.detail.pixel_error),
            opacity=edits.opacity,
            min_opacity=edits.min_opacity,
            max_size=edits.max_size,
            scale=edits.scale,
            width=view.size[0],
            height=view.size[1],
            point_sigma=_POINT_SIGMA * self.as_points,
            rows=self.splats.rows,
            merged=info.merged,
            row_shift=self.splats.row_shift,
            thinning_rate=self.thinning_rate,
            dragging=drag is not None,
            sh_degree=min(edits.sh_degree, info.layout.sh_degree),
            by_level=edits.by_level,
            antialiased=info.antialiased,
            **_crop_values(edits.crop or Crop(())),
        )

    def inputs(self, block: bytes) -> dict[str, object]:
        return {**self.splats.textures, "flags": self.flags, "p": gpu.types.GPUUniformBuf(block)}


def _crop_values(crop: Crop) -> dict[str, Any]:
    to_crop, kinds = np.zeros((MOST_SHAPES, 4, 4)), np.zeros((MOST_SHAPES, 4))
    for k, shape in enumerate(crop.shapes):
        to_crop[k] = shape.to_unit.T
        kinds[k] = stretch_of(shape.to_unit), shape.sphere, shape.inverted, bool(shape.triangles)
    counts = {"crops": len(crop.shapes), "crop_encloses": crop.encloses}
    return {"to_crop": to_crop, "crop_kinds": kinds, **counts}
