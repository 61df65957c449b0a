"""Writing a playblast with sorted splats."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import StringProperty

from ..addon.app.playblast import playblast
from ..core.errors import OctantError
from ..core.progress import Job
from .job import JobOperator


class OCTANT_OT_playblast(JobOperator):
    bl_idname = "octant.playblast"
    bl_label = "Playblast with Splats"
    bl_description = (
        "Write the scene's frames through its camera at its output settings, with the splats "
        "drawn as the viewport draws them"
    )

    if not TYPE_CHECKING:
        filepath: StringProperty(
            name="Output Path",
            description="Where to write, as in the Output properties. By default the scene's path",
            subtype="FILE_PATH",
            options={"SKIP_SAVE", "PATH_SUPPORTS_BLEND_RELATIVE"},
        )

    def job(self, context: bpy.types.Context) -> Job[None]:
        if bpy.app.is_job_running("RENDER"):
            raise OctantError("A render is running; wait for it, or cancel it.")
        if context.screen and context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        written = yield from playblast(context.view_layer, context.area, self.filepath)
        if not written:
            self.report({"WARNING"}, "Every frame exists already, and Overwrite is off")
            return
        where = written[0] if len(set(written)) == 1 else written[0].parent
        frames = f"{len(written):,} frame{'s' * (len(written) > 1)}"
        self.report({"INFO"}, f"Wrote {frames} to {where}")


def _view_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    menu.layout.operator(OCTANT_OT_playblast.bl_idname, icon="RENDER_ANIMATION")


CLASSES = [OCTANT_OT_playblast]
MENU_ENTRIES = [(bpy.types.VIEW3D_MT_view, _view_entry)]
