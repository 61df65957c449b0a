"""Importing splats, and mending the scene settings that spoil them."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy_extras.io_utils import poll_file_object_drop

from ..addon.splats import cropping, importing, look, storage
from ..core.progress import Job
from ..core.splats.loading import Quality
from .job import JobOperator


class OCTANT_OT_import_splats(JobOperator):
    """Import a Gaussian splat capture, packed to a fraction of its size"""

    bl_idname = "octant.import_splats"
    bl_label = "Import Splats"
    bl_options = {"UNDO", "PRESET"}
    blocks_input = False

    if TYPE_CHECKING:
        filepath: str
        quality: str
        lod: bool
        up_axis: str
    else:
        filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", "SKIP_PRESET"})
        filter_glob: StringProperty(default="*.ply", options={"HIDDEN"})
        quality: EnumProperty(
            name="Quality",
            description="How much memory and file size to spend on each splat",
            items=[
                ("BALANCED", "Balanced", "Up to 56 bytes a splat, and no visible change"),
                ("COMPACT", "Compact", "Up to 32 bytes a splat; highlights are coarser"),
                ("LOSSLESS", "Lossless", "Every value as in the file, up to 236 bytes a splat"),
            ],
        )
        lod: BoolProperty(
            name="Levels of Detail",
            description="Also store merged splats for what is far away. Importing takes longer, "
            "and drawing and rendering cost only what the screen needs",
            default=True,
        )
        up_axis: EnumProperty(
            name="Up Axis",
            description="The axis of the file that points up",
            items=[
                ("AUTO", "From the File", "What the file says, or else -Y, as trainers write it"),
                *((axis, axis.replace("NEGATIVE_", "-"), "") for axis in importing.UP_ROTATIONS),
            ],
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if self.filepath:  # dropped
            title = Path(self.filepath).name
            return context.window_manager.invoke_props_dialog(
                self, title=title, confirm_text="Import"
            )
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in ("quality", "up_axis", "lod"):
            self.layout.prop(self, name)

    def job(self, context: bpy.types.Context) -> Job[None]:
        path = Path(bpy.path.abspath(self.filepath))
        quality = Quality(self.quality)
        obj, notes = yield from importing.import_splats(path, quality, self.lod, self.up_axis)
        self.report({"INFO"}, "; ".join([f"Imported {obj.name}", *notes]))


class OCTANT_FH_splats(bpy.types.FileHandler):
    bl_idname = "OCTANT_FH_splats"
    bl_label = "Gaussian Splats (Octant)"
    bl_import_operator = OCTANT_OT_import_splats.bl_idname
    bl_file_extensions = ".ply"

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return poll_file_object_drop(context)


class OCTANT_OT_fix_look(bpy.types.Operator):
    """Change this scene setting so that splats look as they were captured"""

    bl_idname = "octant.fix_look"
    bl_label = "Fix Splat Look"
    bl_options = {"UNDO", "INTERNAL"}

    if TYPE_CHECKING:
        problem: str
    else:
        problem: EnumProperty(items=[(p.key, p.remedy, p.text) for p in look.PROBLEMS])

    def execute(self, context: bpy.types.Context) -> set[str]:
        next(p for p in look.PROBLEMS if p.key == self.problem).fix(context.scene)
        return {"FINISHED"}


class OCTANT_OT_add_crop(bpy.types.Operator):
    """Add an empty around the capture and crop by it. Move and scale it to choose what stays"""

    bl_idname = "octant.add_crop"
    bl_label = "Add Crop"
    bl_options = {"UNDO"}

    if TYPE_CHECKING:
        sphere: bool
    else:
        sphere: BoolProperty(name="Sphere", description="A sphere instead of a box")

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        usable = context.mode == "OBJECT" and storage.info(obj) and obj.is_editable
        return bool(usable and storage.modifier_of(obj))

    def execute(self, context: bpy.types.Context) -> set[str]:
        cropping.add_shape(storage.modifier_of(context.object), self.sphere)
        return {"FINISHED"}


def _import_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(OCTANT_OT_import_splats.bl_idname, text="Gaussian Splats, Octant (.ply)")


CLASSES = [OCTANT_OT_import_splats, OCTANT_FH_splats, OCTANT_OT_fix_look, OCTANT_OT_add_crop]
MENU_ENTRIES = [(bpy.types.TOPBAR_MT_file_import, _import_entry)]
