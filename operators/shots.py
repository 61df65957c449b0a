"""Operators over a frame range: bake, verify and measure."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import IntProperty

from ..addon.culling import bake, measure, verify
from ..core.progress import Job
from .job import FrameRange, JobOperator


class OCTANT_OT_bake(FrameRange, JobOperator):
    """Write each frame's visibility as keyframes, which play and render fast without Octant"""

    bl_idname = "octant.bake"
    bl_label = "Bake"
    bl_options = {"UNDO"}

    def job(self, context: bpy.types.Context) -> Job[None]:
        frames = self.frames(context.scene)
        start, end = frames.start, frames.stop - 1
        record = yield from bake.bake(context.scene, start, end)
        self.report({"INFO"}, f"Baked {record.objects:,} objects, frames {start} to {end}")


class OCTANT_OT_clear_bake(bpy.types.Operator):
    """Remove the baked visibility, leaving the objects as they were before"""

    bl_idname = "octant.clear_bake"
    bl_label = "Clear Bake"
    bl_options = {"UNDO"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        bake.clear(context.scene)
        return {"FINISHED"}


class OCTANT_OT_verify(JobOperator):
    """Render a few small frames with and without culling, and compare them"""

    bl_idname = "octant.verify"
    bl_label = "Verify"

    if TYPE_CHECKING:
        frames: int
        width: int
    else:
        frames: IntProperty(name="Frames", description="Spread over the range", default=5, min=1)
        width: IntProperty(name="Width", subtype="PIXEL", default=320, min=16, max=8192)

    def job(self, context: bpy.types.Context) -> Job[None]:
        decibels = yield from verify.verify(context.scene, self.frames, self.width)
        passed, message = verify.verdict(decibels)
        self.report({"INFO" if passed else "WARNING"}, message)


class OCTANT_OT_show_difference(bpy.types.Operator):
    """Open the worst verified frame: without culling, with it, and where they differ"""

    bl_idname = "octant.show_difference"
    bl_label = "Show Difference"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        return verify.IMAGE in bpy.data.images and not bpy.app.background

    def execute(self, context: bpy.types.Context) -> set[str]:
        bpy.ops.wm.window_new()
        area = context.window_manager.windows[-1].screen.areas[0]
        area.ui_type = "IMAGE_EDITOR"
        area.spaces.active.image = bpy.data.images[verify.IMAGE]
        return {"FINISHED"}


class OCTANT_OT_measure(JobOperator):
    """Play some frames with viewport culling off and on, to see whether it helps in this scene"""

    bl_idname = "octant.measure"
    bl_label = "Measure"

    if TYPE_CHECKING:
        frames: int
    else:
        frames: IntProperty(name="Frames", description="From the current one", default=40, min=1)

    def job(self, context: bpy.types.Context) -> Job[None]:
        off, on = yield from measure.measure(context.scene, self.frames)
        self.report({"INFO"}, f"A frame takes {off:.1f} ms without culling and {on:.1f} ms with it")


CLASSES = [
    OCTANT_OT_bake,
    OCTANT_OT_clear_bake,
    OCTANT_OT_verify,
    OCTANT_OT_show_difference,
    OCTANT_OT_measure,
]
