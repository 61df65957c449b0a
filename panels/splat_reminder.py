"""Match Viewport for a user who has gone on from the capture to place a lamp or an object."""

import bpy

from ..addon.base import bulk
from ..addon.features.splats import registry
from ..addon.features.splats.matching import record
from .base import SidebarPanel
from .splats import capture_of, offer_match


class OCTANT_PT_unmatched(SidebarPanel):
    bl_label = "Splats in Renders"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if capture_of(context) or record.is_matched(context.scene):
            return False
        rendered = (obj for obj in registry.objects() if obj.is_editable and not obj.hide_render)
        return any(bulk.contains(context.scene.objects, obj) for obj in rendered)

    def draw(self, _context: bpy.types.Context) -> None:
        offer_match(self.layout)


ORDER = 5.9
CLASSES = [OCTANT_PT_unmatched]
