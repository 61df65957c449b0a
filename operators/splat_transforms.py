"""Moving, turning and scaling the selected splats, with the keys of Blender's own transforms."""

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.props import FloatProperty, FloatVectorProperty
from bpy_extras import view3d_utils
from mathutils import Matrix, Vector, geometry

from ..addon.features.splats.editing import changing
from ..addon.features.splats.editing.target import Target
from ..addon.features.splats.sorted.status import Status
from ..addon.scene import cameras
from ..core.arrays import Floats
from ..core.progress import finish
from .base import Operator
from .splat_base import OnSplats

_HINT = "X, Y, Z: axis     Shift X, Y, Z: plane     Digits: value     Shift: slow     Ctrl: steps"
_SCALE_STEP, _ANGLE_STEP = 0.1, np.radians(5)  # while Ctrl is down, as Blender's own
_PRECISION = 0.1  # of the mouse's movement, while Shift is down
_TRANSIENT = {"SKIP_SAVE"}


class SplatTransform(OnSplats, Operator):
    """The sorted viewport previews it. The splats themselves change once, when it is confirmed."""

    bl_options = {"REGISTER", "UNDO", "BLOCKING"}

    def motion(self) -> tuple[Floats, Floats]:
        """The 3x3 matrix about the pivot, and the step, that the properties stand for."""
        raise NotImplementedError

    def follow(self, context: bpy.types.Context, typed: float | None) -> str:
        """Set the properties from the mouse or a typed number, and describe them."""
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> None:
        if note := finish(changing.transform(context.object, *self.motion())):
            self.report({"INFO"}, note)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if not context.region_data:
            return self.execute(context)
        try:
            self._target = target = Target(context.object)
            self._pivot = Vector(changing.pivot(target, target.required_selection(), context.scene))
        except Exception as error:
            return self.fail(error)
        self._start = self._last = Vector((event.mouse_region_x, event.mouse_region_y))
        self._mouse, self._axes, self._typed = self._start.copy(), np.ones(3), ""
        centre = view3d_utils.location_3d_to_region_2d(*self._view(context), self._pivot)
        self._centre = centre or Vector((context.region.width, context.region.height)) / 2
        context.workspace.status_text_set(_HINT)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.value == "PRESS" and event.type in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        self._take(event)
        number = self._typed.removeprefix("-").strip(".") and float(self._typed)
        context.area.header_text_set(self.follow(context, None if number == "" else float(number)))
        if event.value == "PRESS" and event.type in {"LEFTMOUSE", "RET", "NUMPAD_ENTER", "SPACE"}:
            self.cancel(context)
            return self.execute(context)
        linear, step = self.motion()
        matrix = changing.in_own_frame(self._target, linear, np.array(self._pivot), step)
        Status.get().dragged = {context.object.session_uid: matrix}
        cameras.redraw_viewports("WINDOW")
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        Status.get().dragged = {}
        del self._target
        cameras.redraw_viewports("WINDOW")
        if context.area:
            context.area.header_text_set(None)
            context.workspace.status_text_set(None)

    def _take(self, event: bpy.types.Event) -> None:
        mouse = Vector((event.mouse_region_x, event.mouse_region_y))
        self._mouse += (mouse - self._last) * (_PRECISION if event.shift else 1)
        self._last, self._in_steps = mouse, event.ctrl
        if event.value != "PRESS":
            return
        if event.type in {"X", "Y", "Z"}:
            axes = np.abs(np.eye(3)["XYZ".index(event.type)] - event.shift)
            self._axes = np.ones(3) if np.array_equal(axes, self._axes) else axes
        elif event.type == "BACK_SPACE":
            self._typed = self._typed[:-1]
        elif event.ascii == "-":
            self._typed = self._typed[1:] if self._typed.startswith("-") else "-" + self._typed
        elif event.ascii.isdigit():
            self._typed += event.ascii
        elif event.ascii in {".", ","} and "." not in self._typed:  # many numpads have a comma
            self._typed += "."

    def _stepped(self, value: Any, step: float) -> Any:
        return np.round(np.divide(value, step)) * step if self._in_steps else value

    def _view(self, context: bpy.types.Context) -> tuple[Any, Any]:
        return context.region, context.region_data

    def _along(self) -> str:
        names = " and ".join(name for name, free in zip("XYZ", self._axes, strict=True) if free)
        return "" if self._axes.all() else f" along global {names}"


class OCTANT_OT_translate_splats(SplatTransform):
    """Move the selected splats"""

    bl_idname = "octant.translate_splats"
    bl_label = "Move Splats"

    if not TYPE_CHECKING:
        value: FloatVectorProperty(
            name="Move",
            description="How far to move the splats",
            subtype="TRANSLATION",
            options=_TRANSIENT,
        )

    def motion(self: Any) -> tuple[Floats, Floats]:
        return np.eye(3), np.array(self.value)

    def follow(self: Any, context: bpy.types.Context, typed: float | None) -> str:
        units = context.scene.unit_settings
        if typed is None:
            moved = self._place(context, self._mouse) - self._place(context, self._start)
            # The power of ten that the view has room for about ten of, as the grid's lines.
            step = 10 ** np.round(np.log10(context.region_data.view_distance / 10 + 1e-9))
            self.value = self._stepped(moved, step)
        else:
            self.value = np.eye(3)[self._axes.argmax()] * typed / units.scale_length
        length = np.linalg.norm(self.value) * units.scale_length
        return f"Move {bpy.utils.units.to_string(units.system, 'LENGTH', length)}{self._along()}"

    def _place(self, context: bpy.types.Context, mouse: Vector) -> Vector:
        """Where the mouse would put the pivot, on its line or plane."""
        pixel, pivot = self._centre + mouse - self._start, self._pivot
        free = view3d_utils.region_2d_to_location_3d(*self._view(context), pixel, pivot)
        ray = free, free + view3d_utils.region_2d_to_vector_3d(*self._view(context), pixel)
        if self._axes.sum() == 1:
            nearest = geometry.intersect_line_line(pivot, pivot + Vector(self._axes), *ray)
            return nearest[0] if nearest else pivot
        if self._axes.sum() == 2:
            return geometry.intersect_line_plane(*ray, pivot, Vector(1 - self._axes)) or pivot
        return free


class OCTANT_OT_rotate_splats(SplatTransform):
    """Turn the selected splats about the pivot point, with their view-dependent colour"""

    bl_idname = "octant.rotate_splats"
    bl_label = "Rotate Splats"

    if not TYPE_CHECKING:
        value: FloatProperty(
            name="Angle",
            description="How far to turn the splats",
            subtype="ANGLE",
            options=_TRANSIENT,
        )
        axis: FloatVectorProperty(
            name="Axis",
            description="The direction to turn about",
            subtype="XYZ",
            default=(0, 0, 1),
            options=_TRANSIENT,
        )

    def motion(self: Any) -> tuple[Floats, Floats]:
        axis = Vector(self.axis) if any(self.axis) else "Z"
        return np.array(Matrix.Rotation(self.value, 3, axis)), np.zeros(3)

    def follow(self: Any, context: bpy.types.Context, typed: float | None) -> str:
        facing = context.region_data.view_rotation @ Vector((0, 0, 1))
        one = self._axes if self._axes.sum() == 1 else 1 - self._axes
        self.axis = axis = facing if self._axes.all() else Vector(one)
        angle = (self._mouse - self._centre).angle_signed(self._start - self._centre, 0)
        angle = self._stepped(angle, _ANGLE_STEP) * np.copysign(1, axis.dot(facing))
        self.value = angle if typed is None else np.radians(typed)
        about = "" if self._axes.all() else f" about global {'XYZ'[one.argmax()]}"
        return f"Rotate {np.degrees(self.value):.2f}°{about}"


class OCTANT_OT_resize_splats(SplatTransform):
    """Scale the selected splats about the pivot point"""

    bl_idname = "octant.resize_splats"
    bl_label = "Scale Splats"

    if not TYPE_CHECKING:
        value: FloatVectorProperty(
            name="Scale",
            description="How much to scale the splats along each axis",
            subtype="XYZ",
            default=(1, 1, 1),
            options=_TRANSIENT,
        )

    def motion(self: Any) -> tuple[Floats, Floats]:
        return np.diag(self.value), np.zeros(3)

    def follow(self: Any, context: bpy.types.Context, typed: float | None) -> str:
        dragged = (self._mouse - self._centre).length / max((self._start - self._centre).length, 1)
        factor = self._stepped(dragged, _SCALE_STEP) if typed is None else typed
        self.value = np.where(self._axes, factor, 1)
        return f"Scale {factor:.4f}{self._along()}"


CLASSES = SplatTransform.__subclasses__()
