"""The base of the panels that can come first in the sidebar."""

import bpy

from .base import SidebarPanel
from .statistics import OCTANT_PT_statistics


class FirstPanel(SidebarPanel):
    """It can push Statistics out of the window, so its header offers that and the overlay."""

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        row = self.layout.row(align=True)
        row.emboss = "NORMAL"
        row.prop(context.scene.octant, "show_overlay", text="", icon="CUBE")
        row.popover(OCTANT_PT_statistics.bl_idname, text="", icon="INFO")
        self.layout.separator()
