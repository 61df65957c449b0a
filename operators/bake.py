"""Operators over a frame range: bake, prepare, verify and measure."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from ..addon.app import farm, measure, verify
from ..addon.base.selection import select_only
from ..addon.features.culling import bake, bake_record, results
from ..addon.features.detail import farm as prepared_detail
from ..addon.features.detail import viewport
from ..addon.features.splats.sequences import farm as prepared_sequences
from ..core.progress import Job
from .base import Operator
from .job import FrameRange, JobOperator


class OCTANT_OT_bake(FrameRange, JobOperator):
    """Write what each frame culls as keyframes, which play and render fast without Octant"""

    bl_idname = "octant.bake"
    bl_label = "Bake Culling"
    bl_options = {"UNDO"}

    def job(self, context: bpy.types.Context) -> Job[None]:
        frames = self.frames(context.scene)
        start, end = frames.start, frames.stop - 1
        with viewport.lifted(), prepared_detail.lifted():
            record = yield from bake.bake(context.scene, start, end)
        prepared_detail.clear(context.scene)  # it was chosen for the bake that this replaces
        self.report({"INFO"}, f"Baked {record.summary()}, frames {start} to {end}")
        for note in record.notes():
            self.report({"WARNING"}, note)


class OCTANT_OT_clear_bake(Operator):
    """Remove the baked visibility, prepared detail and stored splat frames from this scene"""

    bl_idname = "octant.clear_bake"
    bl_label = "Clear Bake"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        bake.clear(context.scene)
        prepared_detail.clear(context.scene)
        prepared_sequences.clear_scene(context.scene)


class OCTANT_OT_select_unbaked(Operator):
    """Select the objects that the bake leaves shown for this reason"""

    bl_idname = "octant.select_unbaked"
    bl_label = "Select Unbaked"
    bl_options = {"UNDO", "INTERNAL"}

    if TYPE_CHECKING:
        reason: str
    else:
        reason: StringProperty(name="Reason", description="Why the objects were not baked")

    def run(self, context: bpy.types.Context) -> None:
        record = bake_record.of(context.scene)
        names = set(record.unbaked_names.get(self.reason, ()) if record else ())
        select_only([obj for obj in context.scene.objects if obj.name in names])


class OCTANT_OT_prepare(FrameRange, JobOperator):
    """Bake culling and detail, freeze tiles and pack files, so that the saved file renders \
without Octant. It grows, and must be prepared again when the shot changes"""

    bl_idname = "octant.prepare"
    bl_label = "Prepare for Farm"
    bl_options = {"UNDO"}

    if TYPE_CHECKING:
        older_blender: bool
        pack: bool
    else:
        older_blender: BoolProperty(
            name="Farm's Blender Is Older Than 5.3",
            description="Render splats as flat cards, which every version has. "
            "They are slower than Blender's own splats",
        )
        pack: BoolProperty(
            name="Pack Files",
            description="Put images, fonts and libraries into the .blend. It grows, "
            "which is needless if the farm can reach them",
            default=True,
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self, confirm_text="Prepare")

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.prop(self, "pack")
        self.layout.prop(self, "older_blender")

    def job(self, context: bpy.types.Context) -> Job[None]:
        scene = context.scene
        done = yield from farm.prepare(scene, self.frames(scene), self.older_blender, self.pack)
        self.report({"INFO"}, done.summary)
        self.warn_of(done.faults)
        for note in done.notes:
            self.report({"WARNING"}, note)


class OCTANT_OT_verify(JobOperator):
    """Render a few small frames with and without culling and reduced detail, and name \
whatever changes the picture"""

    bl_idname = "octant.verify"
    bl_label = "Verify Picture"

    if TYPE_CHECKING:
        frames: int
        width: int
    else:
        frames: IntProperty(
            name="Frames",
            description="How many frames to compare, spread over the range",
            default=5,
            min=1,
        )
        width: IntProperty(
            name="Width",
            description="How wide to render. Wider finds smaller differences, and takes longer",
            subtype="PIXEL",
            default=320,
            min=16,
            max=8192,
        )

    def job(self, context: bpy.types.Context) -> Job[None]:
        verdict = yield from verify.verify(context.scene, self.frames, self.width)
        self.report({"INFO" if verdict.passed else "WARNING"}, verdict.sentence())


class OCTANT_OT_show_difference(Operator):
    """Open the worst verified frame: without culling, with it, and where they differ"""

    bl_idname = "octant.show_difference"
    bl_label = "Show Difference"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return results.of(context.scene).sheet is not None and not bpy.app.background

    def run(self, context: bpy.types.Context) -> None:
        if (sheet := results.of(context.scene).sheet) is not None:
            verify.as_image(verify.IMAGE, sheet).pack()
        bpy.ops.wm.window_new()
        area = context.window_manager.windows[-1].screen.areas[0]
        area.ui_type = "IMAGE_EDITOR"
        area.spaces.active.image = bpy.data.images[verify.IMAGE]


class OCTANT_OT_measure(JobOperator):
    """Time this scene with culling off and on, to see whether it helps"""

    bl_idname = "octant.measure"
    bl_label = "Measure Speed"

    if TYPE_CHECKING:
        frames: int
        render: bool
    else:
        frames: IntProperty(
            name="Frames",
            description="How many frames to play, from the current one",
            default=40,
            min=1,
        )
        render: BoolProperty(
            name="Render",
            description="Also compare the time and memory of the current frame at one sample",
            options={"SKIP_SAVE"},
        )

    @classmethod
    def description(cls, _context: bpy.types.Context, options: bpy.types.OperatorProperties) -> str:
        what = "playback, and a render's time and memory," if options.render else "only playback"
        return f"Compare {what} with culling off and on, to see whether it helps in this scene"

    def job(self, context: bpy.types.Context) -> Job[None]:
        found = yield from measure.measure(context.scene, self.frames, self.render)
        text = "A frame takes {:.1f} ms without culling and {:.1f} ms with it"
        text = text.format(*found.playback_ms or ())
        if found.render_seconds and found.render_bytes:
            off, on = (
                f"{seconds:.2f} s and {size / 2**20:,.0f} MB"
                for seconds, size in zip(found.render_seconds, found.render_bytes, strict=True)
            )
            text += f"; its render takes {off} without, and {on} with"
        self.report({"INFO"}, text)


CLASSES = [
    OCTANT_OT_bake,
    OCTANT_OT_clear_bake,
    OCTANT_OT_select_unbaked,
    OCTANT_OT_prepare,
    OCTANT_OT_verify,
    OCTANT_OT_show_difference,
    OCTANT_OT_measure,
]
