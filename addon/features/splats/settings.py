"""A splat object's properties, most of which forward to its modifier."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty

from ....core.errors import OctantError
from ....core.splats.axes import UP_ROTATIONS
from ...base import stamps
from ...base.nodes.inputs import Input
from ...geometry.splats import controls, storage
from . import orientation
from .matching import colours, record
from .matching import scenes as matching
from .sorted import switching
from .sorted.params import AUTOMATIC_BUDGET
from .sorted.status import Status

_DISPLAYS = [
    ("SORTED", "Splats", "Draw them as a splat viewer does: fast, and true to the capture", 2),
    (
        "GEOMETRY",
        "Geometry",
        "Have Blender draw the splats, as plain renders do: slower and rougher",
        0,
    ),
    ("POINTS", "Points", "Plain coloured points: light, and only a preview", 1),
]
_MADE_OF = "What Blender is given in renders that are not matched, and for Show As: Geometry"
_AXIS_LABELS = {axis: axis.replace("NEGATIVE_", "-") for axis in UP_ROTATIONS}
UP_AXES = [(axis, text, f"The file's {text} axis points up") for axis, text in _AXIS_LABELS.items()]


def _on_modifier(control: Input, kind: type) -> dict[str, Any]:
    """Make a property forward to the modifier, where settings work without Octant."""

    def read(settings: bpy.types.PropertyGroup) -> Any:
        modifier = storage.modifier_of(settings.id_data)
        return kind(control.get(modifier) if modifier else control.options.get("default_value", 0))

    def write(settings: bpy.types.PropertyGroup, value: Any) -> None:
        if modifier := storage.modifier_of(settings.id_data):
            control.set(modifier, bool(value) if control.socket_type == "Bool" else value)

    return {"get": read, "set": write, "description": control.description, "options": set()}


def _pixel_error() -> dict[str, Any]:
    """One property for a capture's modifier input and for a tileset's refine error."""
    of_splats = _on_modifier(controls.PIXEL_ERROR, float)

    def read(settings: bpy.types.PropertyGroup) -> float:
        is_root = stamps.is_tileset(settings.id_data)
        return settings.tiles.refine_error if is_root else of_splats["get"](settings)

    def write(settings: bpy.types.PropertyGroup, value: float) -> None:
        if stamps.is_tileset(settings.id_data):
            settings.tiles.set_pixel_error(value)
        else:
            of_splats["set"](settings, value)

    return of_splats | {"get": read, "set": write}


def _of_light(control: Input, kind: type) -> dict[str, Any]:
    """A setting that only a matched render shows, so turning it on matches the scene."""
    plain = _on_modifier(control, kind)

    def write(settings: bpy.types.PropertyGroup, value: Any) -> None:
        plain["set"](settings, value)
        scene = bpy.context.scene
        if (
            value
            and not record.is_matched(scene)
            and settings.id_data in matching.captures_in(scene)
        ):
            with suppress(OctantError):  # Match Viewport, which the sidebar still offers, says why
                matching.match(scene)
        matching.sync()

    tooltip = f"{control.description}. Turning it on also does Match Viewport"
    return plain | {"set": write, "description": tooltip}


def _set_exact(settings: bpy.types.PropertyGroup, exact: bool) -> None:
    if record.is_matched(settings.id_data):
        colours.set_exact(settings.id_data, exact)
        matching.sync()


def _display(settings: bpy.types.PropertyGroup) -> int:
    if not (modifier := storage.modifier_of(settings.id_data)):
        return 0
    return 1 if controls.POINTS.get(modifier) else 2 if controls.SORTED.get(modifier) else 0


def _set_display(settings: bpy.types.PropertyGroup, value: int) -> None:
    if modifier := storage.modifier_of(settings.id_data):
        controls.POINTS.set(modifier, value == 1)
        controls.SORTED.set(modifier, value == 2)
        if value == 2:
            Status.get().failure = ""  # the user is trying again
        switching.sync()


def _set_automatic(settings: Any, automatic: bool) -> None:
    if automatic != settings.automatic_budget:
        settings.viewport_budget = AUTOMATIC_BUDGET if automatic else 2 * AUTOMATIC_BUDGET


class ObjectSettings:
    if not TYPE_CHECKING:
        pixel_error: FloatProperty(name="Pixel Error", min=0, **_pixel_error())
        viewport_budget: IntProperty(
            name="Max Splats in Viewport", min=0, **_on_modifier(controls.VIEWPORT_BUDGET, int)
        )
        automatic_budget: BoolProperty(
            name="Automatic Max Splats",
            description="Draw as many splats as the frame rate allows while the view moves, and "
            "all of them when it rests. Turn it off to set a fixed number",
            get=lambda self: self.viewport_budget == AUTOMATIC_BUDGET,
            set=_set_automatic,
            options=set(),
        )
        render_budget: IntProperty(
            name="Max Splats in Renders", min=0, **_on_modifier(controls.RENDER_BUDGET, int)
        )
        display: EnumProperty(
            name="Show As",
            items=_DISPLAYS,
            description="How the viewport shows these splats. Renders are unchanged",
            get=_display,
            set=_set_display,
            options=set(),
        )
        up_axis: EnumProperty(
            name="Up Axis",
            description="The axis of the capture that points up. Changing it turns the object",
            items=UP_AXES,
            get=lambda self: list(UP_ROTATIONS).index(orientation.up_axis(self.id_data)),
            set=lambda self, i: orientation.set_up_axis(self.id_data, list(UP_ROTATIONS)[i]),
            options=set(),
        )
        drawn_sorted: BoolProperty(
            description="Whether the sorted viewport stands in for the modifier. Octant sets it",
            options={"HIDDEN"},
        )
        drawn_solid: BoolProperty(
            description="Whether the modifier gives chips for Solid mode. Octant sets it",
            options={"HIDDEN"},
        )
        output: EnumProperty(
            name="Made Of",
            items=[
                ("NATIVE", "Native Splats", "Blender's own splats: faster, and only from 5.3", 1),
                ("INSTANCES", "Flat Cards", "A card for each splat: works in every version", 0),
            ],
            **_on_modifier(controls.NATIVE, int) | {"description": _MADE_OF},
        )
        receive_shadows: BoolProperty(
            name="Receive Shadows", **_of_light(controls.RECEIVE_SHADOWS, bool)
        )
        relight: FloatProperty(
            name="Relight", min=0, max=1, subtype="FACTOR", **_of_light(controls.RELIGHT, float)
        )


class Preferences:
    if not TYPE_CHECKING:
        splat_frame_rate: IntProperty(
            name="Splat Frame Rate",
            description="The frames a second that a moving view of splats aims for. "
            "Higher is smoother, and coarser until the view rests",
            default=30,
            min=1,
            max=1000,
            soft_max=144,
        )

    def draw(self: Any, _context: bpy.types.Context) -> None:
        self.layout.prop(self, "splat_frame_rate")


class SceneSettings:
    if not TYPE_CHECKING:
        exact_colours: BoolProperty(
            name="Exact Colours",
            description="Apply the view transform in the compositor, and set the scene's to "
            "Standard, so that a capture keeps even the pure colours that a tone curve cannot show",
            get=lambda self: colours.is_exact(self.id_data),
            set=_set_exact,
            options=set(),
        )
