"""Selecting splats by what they are."""

from typing import TYPE_CHECKING

import bpy
import numpy as np
from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty

from ..addon.base.layouts import limit
from ..addon.features.splats import statistics
from ..addon.features.splats.editing import selecting
from ..addon.features.splats.editing.target import Target
from ..addon.geometry.splats import storage
from ..core.arrays import Mask
from ..core.errors import OctantError
from ..core.progress import Job
from .base import Operator
from .job import FrameRange, JobOperator
from .splat_base import OnSplats, Selects

_SHARE = {"min": 0, "max": 1, "subtype": "FACTOR"}


class OCTANT_OT_select_all_splats(OnSplats, Operator):
    """Select all the splats that are shown, none of them, or the others"""

    bl_idname = "octant.select_all_splats"
    bl_label = "Select All Splats"
    bl_options = {"UNDO"}

    if not TYPE_CHECKING:
        action: EnumProperty(
            name="Action",
            description="What happens to the selection",
            items=[
                ("TOGGLE", "Toggle", "Select all splats if none is selected, and otherwise none"),
                ("SELECT", "Select", "Select all the splats that are shown"),
                ("DESELECT", "Deselect", "Deselect all splats"),
                ("INVERT", "Invert", "Select the other splats instead"),
            ],
            options={"SKIP_SAVE"},
        )

    def run(self, context: bpy.types.Context) -> None:
        target = Target(context.object)
        target.select(selecting.everything(target, self.action))


class SelectionJob(Selects, JobOperator):
    def choose(self, target: Target, context: bpy.types.Context) -> Job[Mask]:
        raise NotImplementedError

    def job(self, context: bpy.types.Context) -> Job[None]:
        target = Target(context.object)
        count = selecting.apply(target, (yield from self.choose(target, context)), self.mode)
        self.report({"INFO"}, f"{count:,} splats are selected")


class OCTANT_OT_select_floaters(SelectionJob):
    """Select the isolated splats and the haze that float in the air"""

    bl_idname = "octant.select_floaters"
    bl_label = "Select Floaters"

    if not TYPE_CHECKING:
        sensitivity: FloatProperty(
            name="Sensitivity",
            description="More takes larger clumps, and goes closer to surfaces",
            default=1,
            min=0.1,
            max=10,
            soft_max=4,
        )

    def choose(self, target: Target, context: bpy.types.Context) -> Job[Mask]:
        return selecting.floating(target, self.sensitivity)


class OCTANT_OT_select_unseen_splats(FrameRange, SelectionJob):
    """Select the splats that the camera shows on no frame. Mirrors and shadows may need them"""

    bl_idname = "octant.select_unseen_splats"
    bl_label = "Select Unseen"
    bl_options = {"UNDO"}

    if not TYPE_CHECKING:
        frame_step: IntProperty(
            name="Frame Step",
            description="Look at every so many frames. It is faster, and may miss a brief glimpse",
            default=1,
            min=1,
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self, confirm_text="Select")

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "frame_step")

    def choose(self, target: Target, context: bpy.types.Context) -> Job[Mask]:
        frames = self.frames(context.scene)
        return selecting.unseen(target, context.scene, [*frames[:: self.frame_step], *frames[-1:]])


class OCTANT_OT_select_splats_by_colour(SelectionJob):
    """Select the splats whose colour is like this one"""

    bl_idname = "octant.select_splats_by_colour"
    bl_label = "Select by Colour"

    if not TYPE_CHECKING:
        colour: FloatVectorProperty(
            name="Colour",
            description="The colour to look for",
            subtype="COLOR_GAMMA",
            min=0,
            max=1,
            default=(1, 1, 1),
        )
        tolerance: FloatProperty(
            name="Tolerance", description="How far any channel may differ", default=0.15, **_SHARE
        )

    def choose(self, target: Target, context: bpy.types.Context) -> Job[Mask]:
        return selecting.by_colour(target, np.array(self.colour), self.tolerance)


class OCTANT_OT_select_splats_by_size(SelectionJob):
    """Select splats by their largest radius"""

    bl_idname = "octant.select_splats_by_size"
    bl_label = "Select by Size"

    if TYPE_CHECKING:
        least: float
    else:
        least: FloatProperty(
            name="Min Radius",
            description="Select only splats that are at least this large",
            subtype="DISTANCE",
            min=0,
            precision=4,
            step=0.1,
            options={"SKIP_SAVE"},
        )
        most: FloatProperty(
            name="Max Radius",
            description="Select only splats that are no larger than this. 0 is no limit",
            subtype="DISTANCE",
            min=0,
            precision=4,
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if not self.properties.is_property_set("least"):
            self.least = statistics.large_size(context.object)
        return self.execute(context)

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "mode")
        self.layout.prop(self, "least")
        limit(self.layout, self.properties, "most")

    def choose(self, target: Target, context: bpy.types.Context) -> Job[Mask]:
        return selecting.by_size(target, self.least, self.most)


class OCTANT_OT_select_splats_by_opacity(SelectionJob):
    """Select splats by how opaque they are"""

    bl_idname = "octant.select_splats_by_opacity"
    bl_label = "Select by Opacity"

    if not TYPE_CHECKING:
        least: FloatProperty(
            name="Min Opacity",
            description="Select only splats that are at least this opaque",
            **_SHARE,
        )
        most: FloatProperty(
            name="Max Opacity",
            description="Select only splats that are no more opaque than this",
            default=0.1,
            **_SHARE,
        )

    def choose(self, target: Target, context: bpy.types.Context) -> Job[Mask]:
        return selecting.by_opacity(target, self.least, self.most)


class OCTANT_OT_select_splats_inside(SelectionJob):
    """Select the splats inside the closed meshes that are selected with the capture"""

    bl_idname = "octant.select_splats_inside"
    bl_label = "Select Inside Mesh"

    if not TYPE_CHECKING:
        mesh: StringProperty(
            name="Mesh",
            description="The name of an object to use instead of the selected ones",
            options={"SKIP_SAVE", "HIDDEN"},
        )

    def choose(self, target: Target, context: bpy.types.Context) -> Job[Mask]:
        others = (obj for obj in context.view_layer.objects.selected if obj.type != "EMPTY")
        shapes = [obj for obj in others if not storage.info(obj)]
        if self.mesh and not (shapes := list(filter(None, [bpy.data.objects.get(self.mesh)]))):
            raise OctantError(f'No object is called "{self.mesh}"; give the name of a closed mesh.')
        return selecting.inside_of(target, shapes)


class OCTANT_OT_select_linked_splats(SelectionJob):
    """Select the whole islands of splats that the selection is part of"""

    bl_idname = "octant.select_linked_splats"
    bl_label = "Select Linked"

    if not TYPE_CHECKING:
        reach: FloatProperty(
            name="Reach",
            description="How wide a gap still connects, against the capture's usual spacing",
            default=1,
            min=0.1,
            max=100,
            soft_max=5,
        )

    def choose(self, target: Target, context: bpy.types.Context) -> Job[Mask]:
        return selecting.linked(target, self.reach)


CLASSES = [OCTANT_OT_select_all_splats, *SelectionJob.__subclasses__()]
