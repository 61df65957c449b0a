"""Repeated objects to instances, and back."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty

from ..addon.base import feature, stamps
from ..addon.base.selection import select_only
from ..addon.features.instancing import finding, merging, releasing, report, rules
from ..core.errors import OctantError
from ..core.progress import Job, part
from .base import Operator
from .job import JobOperator


class InObjectMode(JobOperator):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"


class DuplicatesOperator(InObjectMode):
    if not TYPE_CHECKING:
        whole_scene: BoolProperty(
            name="Whole Scene",
            description="Look through every object, not only the selected ones",
            options={"SKIP_SAVE"},
        )
        tolerance: FloatProperty(
            name="Tolerance",
            description="How far, as a share of its size, a copy with an applied transform may "
            "differ. More finds more copies, and may move vertices by that much",
            default=finding.DEFAULT_TOLERANCE,
            min=0,
            max=0.1,
            precision=5,
        )

    def objects(self, context: bpy.types.Context) -> list[bpy.types.Object]:
        selected = context.view_layer.objects.selected
        return list(context.scene.objects if self.whole_scene else selected)


class OCTANT_OT_find_duplicates(DuplicatesOperator):
    """List the objects that are copies of each other, and what merging them would save"""

    bl_idname = "octant.find_duplicates"
    bl_label = "Find Duplicates"

    def job(self, context: bpy.types.Context) -> Job[None]:
        found = report.of((yield from finding.find(self.objects(context), self.tolerance)))
        report.keep(context.scene, found)
        self.report({"INFO"}, found.sentence("can become"))


class OCTANT_OT_instance_duplicates(DuplicatesOperator):
    """Replace each group of copies with one object that instances them, which is lighter. \
Release Instances gives the objects back"""

    bl_idname = "octant.instance_duplicates"
    bl_label = "Instance Duplicates"
    bl_options = {"UNDO"}

    if not TYPE_CHECKING:
        link_only: BoolProperty(
            name="Link Only",
            description="Keep the objects and only make identical meshes one. It saves memory, "
            "and no time",
            options={"SKIP_SAVE"},
        )

    @classmethod
    def description(
        cls, _context: bpy.types.Context, properties: bpy.types.OperatorProperties
    ) -> str:
        return properties.bl_rna.properties["link_only"].description if properties.link_only else ""

    def job(self, context: bpy.types.Context) -> Job[None]:
        objects = self.objects(context)
        duplicates = yield from part(finding.find(objects, self.tolerance), 0, 0.5)
        if self.link_only:
            report.keep(context.scene, None)
            self.report({"INFO"}, f"{merging.link(objects, duplicates):,} meshes were merged away")
            return
        found = report.of(duplicates)
        if duplicates.groups:
            yield from part(merging.instance(duplicates.groups), 0.5, 1)
        self.report({"INFO"}, found.sentence("became"))
        report.keep(context.scene, report.Report([], found.staying))


class OCTANT_OT_release_instances(InObjectMode):
    """Turn the selected instancers back into the objects that they replaced"""

    bl_idname = "octant.release_instances"
    bl_label = "Release Instances"
    bl_options = {"UNDO"}

    def job(self, context: bpy.types.Context) -> Job[None]:
        instancers = list(filter(stamps.is_instancer, context.view_layer.objects.selected))
        if not instancers:
            raise OctantError("No instancer is selected; select one that Octant made.")
        objects = yield from releasing.release(instancers)
        self.report({"INFO"}, f"{len(objects):,} objects were given back")


class OCTANT_OT_cull_instances(Operator):
    """Add a modifier to the selected objects that leaves out instances the camera does not need"""

    bl_idname = "octant.cull_instances"
    bl_label = "Add Instance Culling"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        editable = (obj for obj in context.view_layer.objects.selected if obj.is_editable)
        objects = [obj for obj in editable if any(m.type == "NODES" for m in obj.modifiers)]
        if not objects:
            raise OctantError("No selected object has geometry nodes; select a scatter.")
        for obj in objects:
            merging.add_culling(obj)
        rules.start_culling(context.scene)
        feature.announce()


class OCTANT_OT_select_duplicates(Operator):
    """Select the objects that this line counts"""

    bl_idname = "octant.select_duplicates"
    bl_label = "Select Duplicates"
    bl_options = {"UNDO", "INTERNAL"}

    if not TYPE_CHECKING:
        line: IntProperty(min=0, options={"HIDDEN"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return report.last(context.scene) is not None

    def run(self, context: bpy.types.Context) -> None:
        found = report.last(context.scene)
        wanted = [*found.groups, *found.staying][self.line].uids if found else frozenset()
        select_only([obj for obj in context.scene.objects if obj.session_uid in wanted])


CLASSES = [
    OCTANT_OT_find_duplicates,
    OCTANT_OT_instance_duplicates,
    OCTANT_OT_release_instances,
    OCTANT_OT_cull_instances,
    OCTANT_OT_select_duplicates,
]
