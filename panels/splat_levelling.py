"""The sidebar's panel for levelling and scaling a capture."""

import bpy

from .splats import SplatSubpanel


class OCTANT_PT_splat_level(SplatSubpanel):
    bl_label = "Level and Scale"

    def draw(self, _context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        column.operator("octant.level_splats", icon="AXIS_TOP")
        column.operator("octant.level_splats_by_points", icon="MESH_DATA")
        self.layout.operator("octant.scale_splats_by_points", icon="DRIVER_DISTANCE")


ORDER = 1.25
CLASSES = [OCTANT_PT_splat_level]
