"""Scene.octant, Object.octant and Collection.octant."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..core.octree_nodes import DEEPEST, Limits
from ..core.splats.axes import UP_ROTATIONS
from . import overlay
from .culling import render, viewport
from .instancing import rules
from .instancing.cull_nodes import CULLER
from .nodes.inputs import Input
from .splats import controls, orientation, storage
from .splats.sorted import switching
from .tiles import origin, roots
from .tiles.settings import TilesetSettings, set_pixel_error


def _switched(settings: "SceneSettings", _context: bpy.types.Context) -> None:
    viewport.switched(settings.id_data)


def _render_switched(settings: "SceneSettings", _context: bpy.types.Context) -> None:
    render.switched(settings.id_data)


def _rule_changed(settings: "SceneSettings", _context: bpy.types.Context) -> None:
    viewport.settings_changed(settings.id_data)
    rules.copy_settings(settings.id_data)


def _shadows_changed(settings: "SceneSettings", _context: bpy.types.Context) -> None:
    viewport.settings_changed(settings.id_data)
    rules.refresh(settings.id_data)


def _tree_changed(settings: "SceneSettings", _context: bpy.types.Context) -> None:
    viewport.settings_changed(settings.id_data, reread=True)


def _overlay_changed(_settings: "SceneSettings", _context: bpy.types.Context) -> None:
    overlay.sync()


def _opt_out_changed(settings: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    block = settings.id_data
    viewport.opt_out_changed(block)
    if any(map(CULLER.on, block.all_objects if block.id_type == "COLLECTION" else [block])):
        rules.refresh(bpy.context.scene)


# None can be animated: a change must go through its update function.
_RULE: dict[str, Any] = {"update": _rule_changed, "options": set()}
_TREE: dict[str, Any] = {"update": _tree_changed, "options": set()}
_OVERLAY: dict[str, Any] = {"update": _overlay_changed, "options": set()}
_OPT_OUT: dict[str, Any] = {
    "name": "Never Cull",
    "update": _opt_out_changed,
    "options": set(),
    "override": {"LIBRARY_OVERRIDABLE"},
}


class SceneSettings(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        cull_viewport: BoolProperty(
            name="Viewport",
            description="Hide objects that are out of view, on every frame change and camera move",
            update=_switched,
            options=set(),
        )
        cull_render: BoolProperty(
            name="Render",
            description="Leave out of final renders what each frame does not need. "
            "It locks the interface while rendering",
            update=_render_switched,
            options=set(),
        )
        follow: EnumProperty(
            name="Follow",
            description="The view that decides what the viewport shows",
            items=[
                ("CAMERA", "Camera", "Show what the active camera sees"),
                ("VIEWPORT", "Viewport", "Show what any 3D viewport sees"),
            ],
            **_RULE,
        )
        margin: FloatProperty(
            name="Margin",
            description="Extra view on every side, as a share of the frame. More is safer "
            "against flicker at the edge, and culls less",
            default=0.05,
            min=0,
            soft_max=1,
            subtype="FACTOR",
            **_RULE,
        )
        keep_shadows: BoolProperty(
            name="Shadows",
            description="In renders and rendered viewports, keep objects that can cast a shadow "
            "into view. Turning it off culls more, and loses those shadows",
            default=True,
            update=_shadows_changed,
            options=set(),
        )
        keep_distance: FloatProperty(
            name="Within",
            description="In renders and rendered viewports, keep objects this close to the view "
            "for bounce light, and those that a mirror in view shows. 0 keeps neither",
            default=5,
            min=0,
            subtype="DISTANCE",
            **_RULE,
        )
        max_distance: FloatProperty(
            name="Beyond",
            description="Also cull objects farther from the camera than this, which changes the "
            "picture. 0 is no limit",
            min=0,
            subtype="DISTANCE",
            **_RULE,
        )
        min_pixels: FloatProperty(
            name="Below",
            description="Also cull objects smaller on screen than this, which changes the "
            "picture. 0 is no limit",
            min=0,
            soft_max=20,
            subtype="PIXEL",
            **_RULE,
        )
        node_capacity: IntProperty(
            name="Capacity",
            description="The objects that a node holds before it splits. Fewer means more nodes "
            "to visit and fewer objects to test",
            default=Limits.capacity,
            min=1,
            soft_max=256,
            **_TREE,
        )
        max_depth: IntProperty(
            name="Max Depth",
            description="The most levels below the root. More separates dense clusters",
            default=Limits.max_depth,
            min=0,
            max=DEEPEST,
            **_TREE,
        )
        min_node_size: FloatProperty(
            name="Min Size",
            description="Nodes are never smaller than this, however many objects they hold",
            default=Limits.min_size,
            min=0,
            subtype="DISTANCE",
            **_TREE,
        )
        duplicates_in: EnumProperty(
            name="Look In",
            description="Where to look for duplicates",
            items=[
                ("SCENE", "Scene", "Every object"),
                ("SELECTION", "Selection", "Selected objects"),
            ],
            options=set(),
        )
        origin: StringProperty(
            name="Origin",
            description="The latitude and longitude, in degrees, that all tilesets have at their "
            "root. Tiles are most precise near it",
            get=lambda self: origin.as_text(self.id_data),
            set=lambda self, text: origin.set_text(self.id_data, text),
            options=set(),
        )
        origin_height: FloatProperty(
            name="Height",
            description="Of the origin, in metres above the WGS 84 ellipsoid",
            get=lambda self: origin.height(self.id_data),
            set=lambda self, value: origin.set_height(self.id_data, value),
            options=set(),
        )
        show_overlay: BoolProperty(
            name="Overlay",
            description="Draw the octree's nodes and the tiles' volumes in the viewport",
            **_OVERLAY,
        )
        overlay_colour: EnumProperty(
            name="Colour",
            description="What the colour of a node shows",
            items=[
                (
                    "STATE",
                    "State",
                    "Green: in view, shown. Yellow: crossing, due. Red: out, failed",
                ),
                ("DEPTH", "Depth", "One colour for each level of the tree"),
                (
                    "ERROR",
                    "Error",
                    "Tiles from green to yellow by their error, and red above the limit",
                ),
            ],
            **_OVERLAY,
        )
        overlay_min_depth: IntProperty(
            name="Depth From", description="The first level drawn", min=0, max=DEEPEST, **_OVERLAY
        )
        overlay_max_depth: IntProperty(
            name="To",
            description="The last level drawn. Deep levels are many lines",
            default=6,
            min=0,
            max=DEEPEST,
            **_OVERLAY,
        )
        overlay_counts: BoolProperty(
            name="Counts", description="Write how many objects each end node holds", **_OVERLAY
        )
        overlay_splats: BoolProperty(
            name="Splat Nodes",
            description="Draw the largest merged splats that the camera chose, coloured by level. "
            "It slows playback with large captures",
            default=True,
            **_OVERLAY,
        )
        overlay_frustum: BoolProperty(
            name="Frustum", description="Draw what the camera sees", default=True, **_OVERLAY
        )


def _on_modifier(control: Input, kind: type) -> dict[str, Any]:
    """Splat settings live on the modifier, where they work without Octant. These only forward."""

    def read(settings: bpy.types.PropertyGroup) -> Any:
        modifier = storage.modifier_of(settings.id_data)
        return kind(control.get(modifier) if modifier else control.options.get("default_value", 0))

    def write(settings: bpy.types.PropertyGroup, value: Any) -> None:
        if modifier := storage.modifier_of(settings.id_data):
            control.set(modifier, bool(value) if control.socket_type == "Bool" else value)

    return {"get": read, "set": write, "description": control.description, "options": set()}


def _pixel_error() -> dict[str, Any]:
    """A tileset's root has one too."""
    of_splats = _on_modifier(controls.PIXEL_ERROR, float)

    def read(settings: bpy.types.PropertyGroup) -> float:
        is_root = roots.is_root(settings.id_data)
        return settings.tiles.refine_error if is_root else of_splats["get"](settings)

    def write(settings: bpy.types.PropertyGroup, value: float) -> None:
        if roots.is_root(settings.id_data):
            set_pixel_error(settings.tiles, value)
        else:
            of_splats["set"](settings, value)

    return of_splats | {"get": read, "set": write}


def _display(settings: bpy.types.PropertyGroup) -> int:
    modifier = storage.modifier_of(settings.id_data)
    if not modifier:
        return 0
    return 1 if controls.POINTS.get(modifier) else 2 if controls.SORTED.get(modifier) else 0


def _set_display(settings: bpy.types.PropertyGroup, value: int) -> None:
    if modifier := storage.modifier_of(settings.id_data):
        controls.POINTS.set(modifier, value == 1)
        controls.SORTED.set(modifier, value == 2)
        switching.display_changed(value == 2)


class ObjectSettings(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        never_cull: BoolProperty(description="Keep this object wherever it is", **_OPT_OUT)
        tiles: PointerProperty(type=TilesetSettings)
        pixel_error: FloatProperty(name="Pixel Error", min=0, **_pixel_error())
        viewport_budget: IntProperty(
            name="Viewport Budget", min=0, **_on_modifier(controls.VIEWPORT_BUDGET, int)
        )
        render_budget: IntProperty(
            name="Render Budget", min=0, **_on_modifier(controls.RENDER_BUDGET, int)
        )
        display: EnumProperty(
            name="Display",
            items=[
                (
                    "SORTED",
                    "Sorted",
                    "Blend as a splat viewer does: fast, and true to the capture",
                    2,
                ),
                ("GEOMETRY", "Geometry", "Show what renders get: slower, and noisy or grey", 0),
                ("POINTS", "Points", "Plain coloured points: light, and only a preview", 1),
            ],
            description="How the viewport shows these splats. Renders are unchanged",
            get=_display,
            set=_set_display,
            options=set(),
        )
        up_axis: EnumProperty(
            name="Up Axis",
            description="The axis of the capture that points up. Changing it turns the object",
            items=[(axis, axis.replace("NEGATIVE_", "-"), "") for axis in UP_ROTATIONS],
            get=lambda self: list(UP_ROTATIONS).index(orientation.up_axis(self.id_data)),
            set=lambda self, i: orientation.set_up_axis(self.id_data, list(UP_ROTATIONS)[i]),
            options=set(),
        )
        drawn_sorted: BoolProperty(
            description="Whether the sorted viewport stands in for the modifier. Octant sets it",
            options={"HIDDEN"},
        )
        output: EnumProperty(
            name="Output",
            items=[
                ("NATIVE", "Native", "Blender's own splats: faster, and only in 5.3 or later", 1),
                ("INSTANCES", "Instances", "A quad for each splat: works in every version", 0),
            ],
            **_on_modifier(controls.NATIVE, int),
        )


class CollectionSettings(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        never_cull: BoolProperty(
            description="Keep the objects in this collection wherever they are", **_OPT_OUT
        )


OWNERS = {
    bpy.types.Scene: SceneSettings,
    bpy.types.Object: ObjectSettings,
    bpy.types.Collection: CollectionSettings,
}
CLASSES = [TilesetSettings, *OWNERS.values()]
