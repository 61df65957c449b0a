"""Levelling a capture and setting its scale."""

import math
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty
from mathutils import Vector

from ..addon.features.splats import cropping, levelling, markers, picking
from ..addon.scene import cameras
from ..core.arrays import Floats
from ..core.errors import OctantError
from ..core.progress import Job
from .base import Operator
from .job import JobOperator

# How the names of the events that move the view start.
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "MOUSE", "NDOF", "NUMPAD", "HOME", "TIMER")


def _point(
    name: str, description: str = "A point on the capture, in world space", *options: str
) -> Any:
    return FloatVectorProperty(
        name=name, description=description, subtype="TRANSLATION", options={"SKIP_SAVE", *options}
    )


def _capture(context: bpy.types.Context) -> Any:
    return cropping.capture_for(context.object)


class _OnCapture:
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        if not _capture(context):
            cls.poll_message_set("The active object must be a splat object, or its crop")
            return False
        if context.mode != "OBJECT":
            cls.poll_message_set("A capture is moved in Object Mode")
            return False
        return True

    def report_turn(self: Any, obj: bpy.types.Object, angle: float) -> None:
        degrees = round(math.degrees(angle), 1)
        done = f"was turned by {degrees}°" if degrees else "was level already"
        self.report({"INFO"}, f'"{obj.name}" {done}, and its ground is at Z = 0')


class OCTANT_OT_level_splats(_OnCapture, JobOperator):
    """Find the capture's ground, and turn and move the object so that it lies level at Z = 0"""

    bl_idname = "octant.level_splats"
    bl_label = "Level"

    def job(self, context: bpy.types.Context) -> Job[None]:
        obj = _capture(context)
        angle, is_sure = yield from levelling.level(obj)
        self.report_turn(obj, angle)
        if not is_sure:
            doubt = f'Level is unsure which side of "{obj.name}" is its floor'
            self.report({"WARNING"}, f"{doubt}; if it is wrong, use Level by Three Points.")


class _ByClicks(_OnCapture, Operator):
    """Has the user click the points that the caller did not give."""

    prompts: dict[str, str]  # by the name of each point's property

    def points(self) -> Floats:
        if not self.has_points():
            raise OctantError(f"{self.bl_label} needs {', '.join(self.prompts)}; give them all.")
        return np.array([getattr(self, name) for name in self.prompts])

    def has_points(self) -> bool:
        return all(map(self.properties.is_property_set, self.prompts))

    def clicked(self, context: bpy.types.Context, _region: bpy.types.Region) -> set[str]:
        return self.execute(context)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if self.has_points() or not any(cameras.viewports(context.view_layer)):
            return self.execute(context)
        try:
            levelling.require_movable(_capture(context))
        except Exception as error:
            return self.fail(error)
        self._clicks: list[Vector] = []
        self._prompt(context)
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        try:
            return self._handle(context, event)
        except Exception as error:
            self.cancel(context)
            return self.fail(error)

    def cancel(self, context: bpy.types.Context) -> None:
        markers.show([])
        if context.window:
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)

    def _handle(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        region = cameras.region_under(context.window, event.mouse_x, event.mouse_y)
        point = None
        if region and event.type in {"MOUSEMOVE", "LEFTMOUSE"}:
            ray = picking.pixel_ray(region, event.mouse_x, event.mouse_y)
            point = picking.surface_on([_capture(context)], ray)
        if event.type == "MOUSEMOVE":
            markers.show(self._clicks + ([] if point is None else [point]))
        # With Alt, the other buttons navigate too in some keymaps.
        if event.type.startswith(_NAVIGATION) or (event.alt and event.type.endswith("MOUSE")):
            is_for_view = region or event.type.startswith("TIMER")
            return {"PASS_THROUGH" if is_for_view else "RUNNING_MODAL"}
        if event.value != "PRESS":
            return {"RUNNING_MODAL"}
        if event.type in {"ESC", "RIGHTMOUSE"}:
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "BACK_SPACE":
            del self._clicks[-1:]
        elif point is not None and point not in self._clicks:
            self._clicks.append(point)
        if len(self._clicks) < len(self.prompts):
            markers.show(self._clicks)
            self._prompt(context, missed=event.type == "LEFTMOUSE" and point is None)
            return {"RUNNING_MODAL"}
        self.cancel(context)
        for name, place in zip(self.prompts, self._clicks, strict=True):
            setattr(self, name, place)
        return self.clicked(context, region)

    def _prompt(self, context: bpy.types.Context, missed: bool = False) -> None:
        prompt = list(self.prompts.values())[len(self._clicks)]

        def draw(header: bpy.types.Header, _context: bpy.types.Context) -> None:
            header.layout.label(text=prompt, icon="MOUSE_LMB")
            for text, key in ("Remove Last", "EVENT_BACKSPACE"), ("Cancel", "EVENT_ESC"):
                header.layout.label(icon=key)
                header.layout.separator(factor=0.5)  # these keys are wider than an icon
                header.layout.label(text=text)
            if missed:
                header.layout.label(text="That click was not on the capture", icon="ERROR")

        context.workspace.status_text_set(draw)


class OCTANT_OT_level_splats_by_points(_ByClicks):
    """Click three points of the capture's ground, far apart, to lay them level at Z = 0"""

    bl_idname = "octant.level_splats_by_points"
    bl_label = "Level by Three Points"
    prompts = {f"point_{n}": f"Point {n} of 3 on the Ground" for n in (1, 2, 3)}

    if not TYPE_CHECKING:
        point_1: _point("Point 1")
        point_2: _point("Point 2")
        point_3: _point("Point 3")
        above: _point(
            "Above",
            "A point over the ground. By default, the side with the most splats is up",
            "HIDDEN",
        )
        flip: BoolProperty(name="Flip", description="Turn the other side up", options={"SKIP_SAVE"})

    def clicked(self, context: bpy.types.Context, region: bpy.types.Region) -> set[str]:
        # The side that the user sees is the upper one.
        pose = region.data.view_matrix.inverted_safe()
        far_back = self.point_3 + pose.col[2].xyz * region.data.view_distance
        self.above = pose.translation if region.data.is_perspective else far_back
        return self.execute(context)

    def run(self, context: bpy.types.Context) -> None:
        above = np.array(self.above) if self.properties.is_property_set("above") else None
        angle = levelling.level_by_points(_capture(context), self.points(), above, self.flip)
        self.report_turn(_capture(context), angle)


class OCTANT_OT_scale_splats_by_points(_ByClicks):
    """Click two points of the capture and type their real distance, to give it its true size"""

    bl_idname = "octant.scale_splats_by_points"
    bl_label = "Scale by Two Points"
    bl_property = "length"  # so that it can be typed at once
    prompts = {"point_1": "One End of a Known Length", "point_2": "The Other End"}

    if not TYPE_CHECKING:
        point_1: _point("Point 1")
        point_2: _point("Point 2")
        length: FloatProperty(
            name="Length",
            description="How far apart the two points really are",
            subtype="DISTANCE",
            default=1,
            min=0,
            precision=4,
            options={"SKIP_SAVE"},
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if bpy.app.background or not self.has_points() or self.properties.is_property_set("length"):
            return super().invoke(context, event)
        self.length = (self.point_2 - self.point_1).length
        markers.show([self.point_1.copy(), self.point_2.copy()])
        return context.window_manager.invoke_props_dialog(self, confirm_text="Scale")

    def clicked(self, context: bpy.types.Context, _region: bpy.types.Region) -> set[str]:
        if self.properties.is_property_set("length"):
            return self.execute(context)
        # A running operator cannot become a dialog, so another takes over and makes the undo step.
        points = {name: getattr(self, name) for name in self.prompts}
        bpy.ops.octant.scale_splats_by_points("INVOKE_DEFAULT", True, **points)
        return {"CANCELLED"}

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "length")

    def run(self, context: bpy.types.Context) -> None:
        markers.show([])
        factor = levelling.scale_by_points(_capture(context), self.points(), self.length)
        self.report({"INFO"}, f'"{_capture(context).name}" was scaled by {factor:.4g}')


CLASSES = [
    OCTANT_OT_level_splats,
    OCTANT_OT_level_splats_by_points,
    OCTANT_OT_scale_splats_by_points,
]
