"""The settings of tilesets. The next tick reads them, so none needs an update function."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ....core.tiles.selection import Rules
from . import origin, roots


class TilesetSettings(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        source: StringProperty(
            name="Source",
            description="A tileset file or address. A query or password moves to the preferences",
            get=lambda self: roots.source_of(self.id_data),
            set=lambda self, value: roots.set_source(self.id_data, value),
            options=set(),
        )
        refine_error: FloatProperty(
            name="Pixel Error",
            description="Load finer tiles where a tile is wrong by more than this on screen. "
            "Lower is sharper, and takes more time and memory",
            default=Rules.refine,
            min=0,
            subtype="PIXEL",
            options=set(),
        )
        collapse_error: FloatProperty(
            name="Coarsen Below",
            description="In the viewport, go back to a coarser tile once it is wrong by less than "
            "this. Lower flickers less, and keeps more in memory",
            default=Rules.collapse,
            min=0,
            subtype="PIXEL",
            options=set(),
        )
        memory_budget: IntProperty(
            name="Memory (MB)",
            description="The most that this tileset's meshes, splats and textures may take. A view "
            "that needs more gets coarser tiles",
            default=1024,
            min=1,
            options=set(),
        )
        follow: EnumProperty(
            name="Follow",
            description="The views that the viewport loads tiles for. More views load more",
            items=[
                ("BOTH", "Both", "Load for the active camera and every 3D viewport"),
                ("CAMERA", "Camera", "Load only for the active camera"),
                ("VIEWPORT", "Viewport", "Load only for the 3D viewports"),
            ],
            options=set(),
        )

    def set_pixel_error(self: Any, value: float) -> None:
        """Set the refine error, and the collapse error in proportion."""
        before = self.refine_error
        ratio = self.collapse_error / before if before else Rules.collapse / Rules.refine
        self.refine_error, self.collapse_error = value, value * ratio


class ObjectSettings:
    if not TYPE_CHECKING:
        tiles: PointerProperty(type=TilesetSettings)


class SceneSettings:
    if not TYPE_CHECKING:
        origin: StringProperty(
            name="Origin",
            description="The place on Earth that lies at each tileset's root object, as latitude "
            "and longitude in degrees. Tiles are most precise near it",
            get=lambda self: origin.as_text(self.id_data),
            set=lambda self, text: origin.set_text(self.id_data, text),
            options=set(),
        )
        origin_height: FloatProperty(
            name="Height (m)",
            description="The origin's height, in metres above the WGS 84 ellipsoid as GPS gives it",
            get=lambda self: origin.height(self.id_data),
            set=lambda self, value: origin.set_height(self.id_data, value),
            options=set(),
        )
        missing_tiles: EnumProperty(
            name="Missing Tiles",
            description="What a final render does when a tile that a frame needs has failed",
            items=[
                ("STOP", "Stop", "Fail before that frame is written, and name the tile"),
                ("WARN", "Warn", "Render it with coarser tiles or holes, and tell the console"),
            ],
            options=set(),
        )
        tile_attribution: EnumProperty(
            name="Attribution",
            description="Where a render shows the credits that Google and Cesium ion require",
            items=[
                ("PICTURE", "On the Picture", "Burn them into each frame, and into its metadata"),
                (
                    "METADATA",
                    "In the Metadata",
                    "Leave the picture clean for compositing. You must then add them yourself",
                ),
            ],
            options=set(),
        )
