"""Working on splat objects, and fixing the scene settings that spoil them."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import EnumProperty

from ..addon.features.splats import converting, scene_checks
from ..addon.geometry.splats import storage
from ..addon.geometry.splats.output_nodes import has_native_splats
from ..core.progress import Job
from ..core.splats.loading import Quality
from .base import Operator
from .job import JobOperator
from .splat_files import PackingOptions


class OCTANT_OT_fix_look(Operator):
    """Change this scene setting so that splats look as they were captured"""

    bl_idname = "octant.fix_look"
    bl_label = "Fix Splat Look"
    bl_options = {"UNDO", "INTERNAL"}

    if not TYPE_CHECKING:
        problem: EnumProperty(
            name="Problem",
            description="The setting to change",
            items=[(p.key, p.remedy, p.text) for p in scene_checks.PROBLEMS],
        )

    def run(self, context: bpy.types.Context) -> None:
        next(p for p in scene_checks.PROBLEMS if p.key == self.problem).fix(context.scene)


class OCTANT_OT_splats_from_native(PackingOptions, JobOperator):
    """Turn the selected objects' Blender splats into Octant's, packed and with levels of detail"""

    bl_idname = "octant.splats_from_native"
    bl_label = "Convert to Octant"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT" and any(map(converting.is_native, context.selected_objects))

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self, confirm_text="Convert")

    def job(self, context: bpy.types.Context) -> Job[None]:
        objects = list(filter(converting.is_native, context.selected_objects))
        yield from converting.to_octant(objects, Quality(self.quality), self.lod)


class OCTANT_OT_splats_to_native(JobOperator):
    """Turn the selected captures into Blender's own splats. Their crops and look become \
final, and their levels of detail are lost"""

    bl_idname = "octant.splats_to_native"
    bl_label = "Convert to Blender Splats"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not has_native_splats():
            cls.poll_message_set("Blender's own splats need Blender 5.3")
            return False
        return context.mode == "OBJECT" and any(map(storage.info, context.selected_objects))

    def job(self, context: bpy.types.Context) -> Job[None]:
        yield from converting.to_native(list(filter(storage.info, context.selected_objects)))


CLASSES = [
    OCTANT_OT_fix_look,
    OCTANT_OT_splats_from_native,
    OCTANT_OT_splats_to_native,
]
