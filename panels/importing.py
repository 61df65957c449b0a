"""Bringing captures and tilesets in, and finding the scene's tilesets again."""

import bpy

from ..addon.base import bulk
from ..addon.features.tiles import registry
from .base import SidebarPanel
from .tiles import draw_credits


class OCTANT_PT_import(SidebarPanel):
    bl_label = "Import"

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        column.label(text="Gaussian Splats")
        row = column.row(align=True)
        row.operator("octant.import_splats", text="File", icon="FILEBROWSER")
        row.operator("octant.stream_splats", text="As Tiles", icon="MESH_GRID")
        row = column.row(align=True)
        row.operator("octant.import_sequence", text="Sequence", icon="RENDER_ANIMATION")
        row.operator("octant.import_cameras", text="Cameras", icon="CAMERA_DATA")
        column = self.layout.column(align=True)
        column.label(text="3D Tiles")
        row = column.row(align=True)
        row.operator("octant.import_tileset", text="File", icon="FILEBROWSER")
        row.operator("octant.import_tileset", text="Online", icon="URL").from_address = True
        others = [
            each
            for each in registry.existing()
            if each.root != context.object and bulk.contains(context.view_layer.objects, each.root)
        ]
        if others:
            self.layout.label(text="Tilesets in This Scene")
        for tileset in others:
            name, icon = tileset.root.name, "ERROR" if tileset.faults else "WORLD"
            self.layout.operator("octant.activate_tileset", text=name, icon=icon).name = name
            draw_credits(self.layout, tileset.stream.credits if tileset.stream else [])


ORDER = 9
CLASSES = [OCTANT_PT_import]
