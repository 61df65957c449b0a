"""The points that the user has clicked on a capture, drawn over every viewport."""

from dataclasses import dataclass, field

import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ...base.handlers import DrawHandler
from ...base.session import State
from ...scene import cameras

_RADIUS = 6  # pixels
_RING = np.exp(1j * np.linspace(0, 2 * np.pi, 17)).view(float).reshape(-1, 2)


@dataclass
class _Markers(State):
    points: list[Vector] = field(default_factory=list)

    def close(self) -> None:
        _HANDLER.attach(False)


def show(points: list[Vector]) -> None:
    """Ring these points of the world and join them. An empty list ends the drawing."""
    if points != _Markers.get().points:
        _Markers.get().points = list(points)
        _HANDLER.attach(bool(points))
        cameras.redraw_viewports("WINDOW")


def _draw() -> None:
    region, preferences = bpy.context.region, bpy.context.preferences
    places = (location_3d_to_region_2d(region, region.data, p) for p in _Markers.get().points)
    spots = np.reshape([place for place in places if place], (-1, 2))
    scale = preferences.system.ui_scale
    strips = [np.vstack([spots, spots[:1]]), *(spots[:, None] + _RING * _RADIUS * scale)]
    ends = np.vstack([np.repeat(strip, 2, axis=0)[1:-1] for strip in strips])
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    batch = batch_for_shader(shader, "LINES", {"pos": np.pad(ends, ((0, 0), (0, 1))).astype("f4")})
    shader.uniform_float("viewportSize", (region.width, region.height))
    gpu.state.blend_set("ALPHA")
    # The dark edge shows on a pale capture.
    for width, colour in (4, (0, 0, 0)), (2, preferences.themes[0].view_3d.object_active):
        shader.uniform_float("lineWidth", width * scale)
        shader.uniform_float("color", (*colour, 1))
        batch.draw(shader)
    gpu.state.blend_set("NONE")


_HANDLER = DrawHandler(_draw, "POST_PIXEL")
