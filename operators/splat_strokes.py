"""Selecting splats with the mouse: by box, lasso, brush and sphere."""

from typing import TYPE_CHECKING, Any

import bpy
import gpu
import numpy as np
from bpy.props import (
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
)
from bpy_extras import view3d_utils
from gpu_extras.batch import batch_for_shader

from ..addon.base.handlers import DrawHandler
from ..addon.features.splats import picking
from ..addon.features.splats.editing import selecting
from ..addon.features.splats.editing.target import Target
from ..core.arrays import Floats, Mask
from ..core.splats.selecting import strokes
from .base import Operator
from .splat_base import Selects

_TRANSIENT = {"HIDDEN", "SKIP_SAVE"}
_LEAST_DRAG = 4  # pixels
_CIRCLE = np.column_stack([f(np.linspace(0, 2 * np.pi, 49)) for f in (np.cos, np.sin)])


class Stroke(Selects, Operator):
    """Follows the mouse until its button is let go. With no viewport, pixels are the camera's."""

    bl_options = {"UNDO"}

    if not TYPE_CHECKING:
        depth: EnumProperty(
            name="Depth",
            description="How deep into the capture the selection goes",
            items=[
                ("THROUGH", "Through", "Also select what is behind other splats", "XRAY", 0),
                ("SURFACE", "Surface", "Select only the visible surface", "SHADING_SOLID", 1),
            ],
            options={"SKIP_SAVE"},
        )

    def covered(self, size: strokes.Size) -> Mask:
        raise NotImplementedError

    def follow(self, context: bpy.types.Context, points: Floats) -> None:
        """Set the properties from the mouse's path so far."""
        self.path.add().loc = points[-1]

    def lines(self, points: Floats) -> list[Floats]:
        return [np.vstack([points, points[:1]])]

    def choose(self, target: Target, context: bpy.types.Context) -> Mask:
        screen = selecting.screen_of(context)
        return selecting.under_stroke(target, screen, self.covered(screen[1]))

    def run(self, context: bpy.types.Context) -> None:
        target = Target(context.object)
        chosen = self.choose(target, context)
        if self.depth == "SURFACE":
            chosen = selecting.on_surface(target, selecting.screen_of(context), chosen)
        selecting.apply(target, chosen, self.mode)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not context.region_data:
            return self.execute(context)
        self._region = context.region
        self._points = np.zeros((0, 2))
        if event.value == "CLICK_DRAG":
            self._add(context, event.mouse_prev_press_x, event.mouse_prev_press_y)
        self._add(context, event.mouse_x, event.mouse_y)
        self._drawing = DrawHandler(self._draw, "POST_PIXEL")
        self._drawing.attach()
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self._region.tag_redraw()
        if event.type in {"ESC", "RIGHTMOUSE"} and event.value == "PRESS":
            self.cancel(context)
            return {"CANCELLED"}
        self._add(context, event.mouse_x, event.mouse_y)
        if event.type == "LEFTMOUSE" and event.value == "RELEASE":
            self.cancel(context)
            return self.execute(context)
        return {"RUNNING_MODAL"}

    def cancel(self, _context: bpy.types.Context) -> None:
        self._drawing.attach(False)

    def _add(self, context: bpy.types.Context, x: int, y: int) -> None:
        point = x - self._region.x, y - self._region.y
        if not (self._points[-1:] == point).all(axis=1).any():
            self._points = np.vstack([self._points, point])
            self.follow(context, self._points)

    def _draw(self) -> None:
        if bpy.context.region == self._region:
            draw_lines(self.lines(self._points))

    def _path(self) -> Floats:
        return np.array([each.loc for each in self.path], float).reshape(-1, 2)


class OCTANT_OT_select_splats_box(Stroke):
    """Select the splats in a rectangle"""

    bl_idname = "octant.select_splats_box"
    bl_label = "Box Select Splats"

    if not TYPE_CHECKING:
        xmin: IntProperty(options=_TRANSIENT)
        xmax: IntProperty(options=_TRANSIENT)
        ymin: IntProperty(options=_TRANSIENT)
        ymax: IntProperty(options=_TRANSIENT)

    def covered(self: Any, size: strokes.Size) -> Mask:
        return strokes.box(size, np.array([[self.xmin, self.ymin], [self.xmax, self.ymax]]))

    def follow(self: Any, context: bpy.types.Context, points: Floats) -> None:
        (self.xmin, self.ymin), (self.xmax, self.ymax) = points[[0, -1]].astype(int).tolist()

    def lines(self, points: Floats) -> list[Floats]:
        (left, bottom), (right, top) = points[[0, -1]]
        return super().lines(np.array([(left, bottom), (right, bottom), (right, top), (left, top)]))


class OCTANT_OT_select_splats_lasso(Stroke):
    """Select the splats inside a line"""

    bl_idname = "octant.select_splats_lasso"
    bl_label = "Lasso Select Splats"

    if not TYPE_CHECKING:
        path: CollectionProperty(type=bpy.types.OperatorMousePath, options=_TRANSIENT)

    def covered(self, size: strokes.Size) -> Mask:
        return strokes.lasso(size, self._path())


class OCTANT_OT_select_splats_brush(Stroke):
    """Select the splats that a brush passes over"""

    bl_idname = "octant.select_splats_brush"
    bl_label = "Brush Select Splats"

    if not TYPE_CHECKING:
        path: CollectionProperty(type=bpy.types.OperatorMousePath, options=_TRANSIENT)
        radius: IntProperty(
            name="Radius",
            description="The size of the brush",
            subtype="PIXEL",
            default=30,
            min=1,
            max=2000,
            soft_max=300,
        )

    def covered(self, size: strokes.Size) -> Mask:
        return strokes.brush(size, self._path(), self.radius)

    def _draw(self) -> None:
        if bpy.context.region == self._region:
            _draw_band(self._points, self.radius)


class OCTANT_OT_select_splats_sphere(Stroke):
    """Select the splats in a sphere about a point of the surface. Drag to size it"""

    bl_idname = "octant.select_splats_sphere"
    bl_label = "Sphere Select Splats"
    bl_options = {"REGISTER", "UNDO"}

    if not TYPE_CHECKING:
        location: FloatVectorProperty(
            name="Location",
            description="The centre of the sphere",
            subtype="TRANSLATION",
            options={"SKIP_SAVE"},
        )
        radius: FloatProperty(
            name="Radius",
            description="The size of the sphere",
            subtype="DISTANCE",
            default=0.25,
            min=0,
        )

    def invoke(self: Any, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if context.region_data:
            at = context.region, context.region_data, (event.mouse_region_x, event.mouse_region_y)
            ray = view3d_utils.region_2d_to_origin_3d(*at), view3d_utils.region_2d_to_vector_3d(*at)
            if (point := picking.surface_point(context.object, *ray)) is None:
                self.report({"WARNING"}, "No splats are there; click on the capture.")
                return {"CANCELLED"}
            self.location = point
        return Stroke.invoke(self, context, event)

    def follow(self: Any, context: bpy.types.Context, points: Floats) -> None:
        def place(pixel: Floats) -> Any:
            at = context.region, context.region_data, pixel, self.location
            return view3d_utils.region_2d_to_location_3d(*at)

        if np.linalg.norm(points[-1] - points[0]) >= _LEAST_DRAG:
            self.radius = (place(points[-1]) - place(points[0])).length
        self._pixels = self.radius / (place(points[0] + (100, 0)) - place(points[0])).length * 100

    def lines(self, points: Floats) -> list[Floats]:
        return [points[0] + _CIRCLE * self._pixels]

    def choose(self, target: Target, context: bpy.types.Context) -> Mask:
        return selecting.in_sphere(target, np.array(self.location), self.radius)


def circle(centre: Floats, radius: float) -> Floats:
    return centre + _CIRCLE * radius


def draw_lines(lines: list[Floats]) -> None:
    """Draw in pixels, white on black, so that it shows on any capture."""
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    gpu.state.blend_set("ALPHA")
    for line in lines:
        batch = batch_for_shader(
            shader, "LINE_STRIP", {"pos": np.pad(line, ((0, 0), (0, 1))).tolist()}
        )
        for width, colour in ((3, (0, 0, 0, 0.6)), (1, (1, 1, 1, 1))):
            shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
            shader.uniform_float("lineWidth", width * bpy.context.preferences.system.pixel_size)
            shader.uniform_float("color", colour)
            batch.draw(shader)
    gpu.state.blend_set("NONE")


def _draw_band(points: Floats, radius: float) -> None:
    """Shade what the brush has passed over: a disc at each point, and a strip between them."""
    rim = points[:, None] + _CIRCLE[::2] * radius
    middles = np.broadcast_to(points[:, None], rim[:, 1:].shape)
    steps = np.diff(points, axis=0)
    aside = steps[:, ::-1] * (-radius, radius) / np.linalg.norm(steps, axis=1, keepdims=True)
    a, b, c, d = points[:-1] - aside, points[:-1] + aside, points[1:] + aside, points[1:] - aside
    parts = (
        np.stack([middles, rim[:, :-1], rim[:, 1:]], axis=2),
        np.stack([a, b, c, a, c, d], axis=1),
    )
    corners = np.vstack([each.reshape(-1, 2) for each in parts], dtype=np.float32)
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", (*bpy.context.preferences.themes[0].view_3d.vertex_select, 0.25))
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "TRIS", {"pos": corners}).draw(shader)
    draw_lines([circle(points[-1], radius)])


CLASSES = Stroke.__subclasses__()
