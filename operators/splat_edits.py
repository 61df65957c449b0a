"""Deleting, hiding, copying and recolouring the selected splats."""

from typing import TYPE_CHECKING

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty

from ..addon.features.splats.editing import changing
from ..core.progress import Job
from ..core.splats import grading, states
from .job import JobOperator
from .splat_base import OnSplats


class SplatEdit(OnSplats, JobOperator):
    bl_options = {"UNDO"}


class OCTANT_OT_delete_splats(SplatEdit):
    """Delete the selected splats"""

    bl_idname = "octant.delete_splats"
    bl_label = "Delete Splats"

    def job(self, context: bpy.types.Context) -> Job[None]:
        count = yield from changing.remove(context.object, states.DELETED)
        self.report({"INFO"}, f"Deleted {count:,} splats")


class OCTANT_OT_hide_splats(SplatEdit):
    """Hide the selected splats, in renders and exports too"""

    bl_idname = "octant.hide_splats"
    bl_label = "Hide Splats"

    if not TYPE_CHECKING:
        unselected: BoolProperty(
            name="Unselected", description="Hide all the others instead", options={"SKIP_SAVE"}
        )

    def job(self, context: bpy.types.Context) -> Job[None]:
        yield from changing.remove(context.object, states.HIDDEN, self.unselected)


class OCTANT_OT_reveal_splats(SplatEdit):
    """Show the hidden splats again"""

    bl_idname = "octant.reveal_splats"
    bl_label = "Reveal Splats"

    if not TYPE_CHECKING:
        select: BoolProperty(
            name="Select", description="Select the splats that come back", default=True
        )

    def job(self, context: bpy.types.Context) -> Job[None]:
        count = yield from changing.reveal(context.object, self.select)
        self.report({"INFO"}, f"Revealed {count:,} splats")


class OCTANT_OT_separate_splats(SplatEdit):
    """Move the selected splats to an object of their own. Object > Join puts them back"""

    bl_idname = "octant.separate_splats"
    bl_label = "Separate Splats"

    def job(self, context: bpy.types.Context) -> Job[None]:
        other = yield from changing.separate(context.object)
        self.report({"INFO"}, f'The splats are now "{other.name}"')


class OCTANT_OT_duplicate_splats(SplatEdit):
    """Copy the selected splats, and select the copies"""

    bl_idname = "octant.duplicate_splats"
    bl_label = "Duplicate Splats"

    if not TYPE_CHECKING:
        move: BoolProperty(
            description="Go on to move the copies with the mouse", options={"HIDDEN", "SKIP_SAVE"}
        )

    def job(self, context: bpy.types.Context) -> Job[None]:
        yield from changing.duplicate(context.object)
        if self.move and context.region_data:
            bpy.ops.octant.translate_splats("INVOKE_DEFAULT", True)


class OCTANT_OT_recolour_splats(SplatEdit):
    """Tint or paint the selected splats"""

    bl_idname = "octant.recolour_splats"
    bl_label = "Recolour Splats"
    bl_options = {"REGISTER", "UNDO"}

    if not TYPE_CHECKING:
        method: EnumProperty(
            name="Method",
            description="How the colour goes onto the splats",
            items=[
                ("COLOUR", "Colour", "Give them this hue, and keep their light and shade"),
                ("MULTIPLY", "Multiply", "Multiply their colours by this one"),
                ("MIX", "Mix", "Paint over them"),
            ],
        )
        colour: FloatVectorProperty(
            name="Colour",
            description="The colour to tint or paint with",
            subtype="COLOR_GAMMA",
            min=0,
            max=1,
            default=(0.8, 0.2, 0.2),
        )
        strength: FloatProperty(
            name="Strength",
            description="From no change at 0 to the full effect at 1",
            subtype="FACTOR",
            default=1,
            min=0,
            max=1,
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self, confirm_text="Recolour")

    def job(self, context: bpy.types.Context) -> Job[None]:
        grade = grading.painting(self.method, np.array(self.colour), self.strength)
        yield from changing.recolour(context.object, grade)


class OCTANT_OT_purge_splats(SplatEdit):
    """Free the memory and the file size that deleted splats still take"""

    bl_idname = "octant.purge_splats"
    bl_label = "Purge Deleted Splats"

    def job(self, context: bpy.types.Context) -> Job[None]:
        yield from changing.purge(context.object)


class OCTANT_OT_build_splat_levels(SplatEdit):
    """Build the levels of detail afresh. It takes about as long as importing"""

    bl_idname = "octant.build_splat_levels"
    bl_label = "Build Levels of Detail"

    def job(self, context: bpy.types.Context) -> Job[None]:
        yield from changing.purge(context.object, new_tree=True)


CLASSES = SplatEdit.__subclasses__()
