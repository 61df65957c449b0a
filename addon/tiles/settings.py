"""Object.octant.tiles. The next tick reads these, so none needs an update function."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty

from ...core.tiles.selection import Rules
from . import roots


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
            name="Refine Above",
            description="Load finer tiles where a tile is wrong by more than this on screen. "
            "Lower is sharper, and takes more time and memory",
            default=Rules.refine,
            min=0,
            subtype="PIXEL",
            options=set(),
        )
        collapse_error: FloatProperty(
            name="Collapse Below",
            description="In the viewport, go back to a coarser tile once it is wrong by less than "
            "this. Lower flickers less, and keeps more in memory",
            default=Rules.collapse,
            min=0,
            subtype="PIXEL",
            options=set(),
        )
        memory_budget: IntProperty(
            name="Budget (MB)",
            description="The memory for meshes and textures. Less makes large views coarser",
            default=1024,
            min=1,
            options=set(),
        )
        follow: EnumProperty(
            name="Follow",
            description="The views that the viewport loads tiles for. More views load more",
            items=[
                ("BOTH", "Both", "The active camera and every 3D viewport"),
                ("CAMERA", "Camera", "Only the active camera"),
                ("VIEWPORT", "Viewport", "Only the 3D viewports"),
            ],
            options=set(),
        )


def set_pixel_error(settings: TilesetSettings, value: float) -> None:
    """The two thresholds keep their ratio."""
    before = settings.refine_error
    ratio = settings.collapse_error / before if before else Rules.collapse / Rules.refine
    settings.refine_error, settings.collapse_error = value, value * ratio
