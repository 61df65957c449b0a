"""Adding, changing, removing and applying a capture's crops."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from ..addon.base import stamps
from ..addon.base.selection import select_only
from ..addon.features.splats import cropping
from ..addon.features.splats.editing import changing, target
from ..addon.features.splats.sequences import reach
from ..addon.geometry.splats import controls, storage
from ..core.errors import OctantError
from ..core.progress import Job
from .base import Operator
from .job import JobOperator

KINDS = [
    ("BOX", "Box", "Crop by the object's box", "CUBE", 0),
    ("SPHERE", "Sphere", "Crop by the sphere inside its box", "SPHERE", 1),
    ("MESH", "Mesh", "Crop by a closed mesh itself", "MESH_MONKEY", 2),
]


class OnCrops:
    """Acts on the active capture, or on the one whose crop is active."""

    bl_options = {"UNDO"}

    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        obj = cropping.capture_for(context.object)
        if obj and stamps.TILE in obj:
            cls.poll_message_set(f'"{obj.name}" is streamed; freeze its tileset first.')
            return False
        return bool(
            context.mode == "OBJECT" and obj and obj.is_editable and storage.modifier_of(obj)
        )

    def modifier(self, context: bpy.types.Context) -> bpy.types.NodesModifier:
        return storage.modifier_of(cropping.capture_for(context.object))


class OnOneCrop(OnCrops):
    if not TYPE_CHECKING:
        index: IntProperty(min=0, max=len(controls.CROPS) - 1, options={"HIDDEN"})


def _closed_objects(_self: Any, context: bpy.types.Context, _text: str) -> list[str]:
    kinds = {"MESH", "EMPTY", "CURVE", "FONT"}
    return [
        obj.name for obj in context.scene.objects if obj.type in kinds and not storage.info(obj)
    ]


class OCTANT_OT_add_crop(OnCrops, Operator):
    """Add a crop around the whole subject. Move and scale it to choose what stays"""

    bl_idname = "octant.add_crop"
    bl_label = "Add Crop"

    if not TYPE_CHECKING:
        sphere: BoolProperty(
            name="Sphere", description="A sphere instead of a box", options={"SKIP_SAVE"}
        )

    def run(self, context: bpy.types.Context) -> None:
        shape = cropping.add_shape(self.modifier(context), self.sphere)
        if caution := reach.caution(shape.parent):
            self.report({"WARNING"}, caution)
        if self.options.is_invoke:  # a script goes on with the capture
            select_only([shape])


class OCTANT_OT_add_mesh_crop(OnCrops, Operator):
    """Crop by the shape of a closed mesh, which is then drawn as wire and not rendered"""

    bl_idname = "octant.add_mesh_crop"
    bl_label = "Crop by Mesh"

    if TYPE_CHECKING:
        mesh: str
    else:
        mesh: StringProperty(
            name="Mesh",
            description="The closed object whose inside is kept",
            search=_closed_objects,
            options={"SKIP_SAVE"},
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        others = (obj for obj in context.selected_objects if not cropping.capture_for(obj))
        self.mesh = self.mesh or next((obj.name for obj in others), "")
        return context.window_manager.invoke_props_dialog(self, confirm_text="Crop")

    def run(self, context: bpy.types.Context) -> None:
        if not (shape := bpy.data.objects.get(self.mesh)):
            raise OctantError(f'No object is called "{self.mesh}"; give the name of a closed mesh.')
        cropping.add_object(self.modifier(context), shape)


class OCTANT_OT_set_crop_shape(OnOneCrop, Operator):
    """Choose what this crop takes from its object"""

    bl_idname = "octant.set_crop_shape"
    bl_label = "Set Crop Shape"

    if not TYPE_CHECKING:
        shape: EnumProperty(
            name="Shape", description="What the crop takes from its object", items=KINDS
        )

    def run(self: Any, context: bpy.types.Context) -> None:
        cropping.set_kind(self.modifier(context), controls.CROPS[self.index], self.shape)


class OCTANT_OT_remove_crop(OnOneCrop, Operator):
    """Remove this crop, so that the splats it left out come back"""

    bl_idname = "octant.remove_crop"
    bl_label = "Remove Crop"

    def run(self: Any, context: bpy.types.Context) -> None:
        cropping.remove(self.modifier(context), controls.CROPS[self.index])


class OCTANT_OT_apply_crop(JobOperator):
    """Delete the splats that the crops leave out, free their memory, and remove the crops"""

    bl_idname = "octant.apply_crop"
    bl_label = "Apply Crop"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if reason := target.why_not(cropping.capture_for(context.object)):
            cls.poll_message_set(reason)
        return not reason

    def job(self, context: bpy.types.Context) -> Job[None]:
        if context.mode != "OBJECT":  # of the crop's mesh, perhaps
            bpy.ops.object.mode_set(mode="OBJECT")
        count = yield from changing.apply_crop(cropping.capture_for(context.object))
        self.report({"INFO"}, f"Deleted {count:,} splats")


CLASSES = [
    OCTANT_OT_add_crop,
    OCTANT_OT_add_mesh_crop,
    OCTANT_OT_set_crop_shape,
    OCTANT_OT_remove_crop,
    OCTANT_OT_apply_crop,
]
