"""The sidebar's warning that two far-off captures do not stand as their files have them."""

import bpy

from ..addon.features.splats import file_frame
from .base import notice, wrapped
from .splats import SplatSubpanel, capture_of

ORDER = 1.1


class OCTANT_PT_splat_site(SplatSubpanel):
    bl_label = "Far-Off Neighbour"
    bl_options = {"HIDE_HEADER"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = capture_of(context)
        return bool(obj and obj == context.object and file_frame.lost_neighbour(obj, context.scene))

    def draw(self, context: bpy.types.Context) -> None:
        if other := file_frame.lost_neighbour(context.object, context.scene):
            box = notice(self.layout, *wrapped(f'Not lined up with "{other.name}"'), icon="ERROR")
            box.operator("octant.line_up_splats")


CLASSES = [OCTANT_PT_splat_site]
