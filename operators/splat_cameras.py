"""Importing the cameras from which a capture was trained."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..addon.features.splats.cameras import importing
from ..core.errors import OctantError
from ..core.progress import Job
from .job import JobOperator

_TURNS = [
    ("AUTO", "Automatic", "Choose by the file's points, or else by how the cameras stand"),
    ("NONE", "None", "The splat file has the axes that it was trained in"),
    ("HALF_X", "Half about X", "As in most SPZ files that were made from a PLY"),
    ("HALF_Z", "Half about Z", "As in splat-transform's GLB"),
    ("UPRIGHT", "Upright", "From the cameras' usual up axis to the capture's, as Octant exports"),
]


class OCTANT_OT_import_cameras(JobOperator):
    """Import a capture's own cameras (COLMAP, transforms.json, cameras.json), for the \
active splat object. Pick their folder, or any of their files"""

    bl_idname = "octant.import_cameras"
    bl_label = "Import Cameras"
    bl_options = {"UNDO", "PRESET"}

    if TYPE_CHECKING:  # `invoke` assigns it
        filepath: str
    else:
        filepath: StringProperty(
            subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"}
        )
        filter_glob: StringProperty(default="*.json;*.bin;*.txt", options={"HIDDEN"})
        animated: BoolProperty(
            name="Animated",
            description="Make one camera that visits a photo at each frame, in their names' order",
        )
        set_resolution: BoolProperty(
            name="Set Resolution",
            description="Give the scene the photos' size and shape of pixel, so the frames agree",
            default=True,
        )
        backgrounds: BoolProperty(
            name="Photos",
            description="Lay each photo over its camera's view in the viewport",
            default=True,
        )
        photo_folder: StringProperty(
            name="Photo Folder",
            description="Where the photos are, if not in the usual places around the cameras",
            options={"SKIP_SAVE"},
        )
        as_written: BoolProperty(
            name="Poses as Written",
            description="For splats that were trained straight from a transforms.json: keep its "
            "applied_transform, instead of going back to COLMAP's coordinates",
        )
        turn: EnumProperty(
            name="Turn",
            description="How the splat file was turned after training, which the cameras follow",
            items=_TURNS,
            options={"SKIP_SAVE"},
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        # Or the browser fills in the .blend's name, and a folder cannot be picked.
        self.filepath = self.filepath or bpy.path.abspath("//")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in ("animated", "set_resolution", "as_written", "turn", "backgrounds"):
            self.layout.prop(self, name)
        row = self.layout.row()
        row.active = self.backgrounds
        row.prop(self, "photo_folder", text="Folder", placeholder="Automatic")

    def job(self, context: bpy.types.Context) -> Job[None]:
        if not self.filepath:
            raise OctantError("No file of cameras was given; choose one, or its folder.")
        photos = Path(bpy.path.abspath(self.photo_folder)) if self.photo_folder else None
        options = importing.Options(
            self.animated, self.backgrounds, photos, self.set_resolution, self.as_written, self.turn
        )
        picked, capture = (
            Path(bpy.path.abspath(self.filepath)),
            importing.capture_for(context.view_layer),
        )
        summary, warnings = yield from importing.import_cameras(picked, capture, options)
        self.report({"INFO"}, summary)
        for warning in warnings:
            self.report({"WARNING"}, warning)


def _import_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    text = "Splat Cameras, Octant (COLMAP, .json)"
    menu.layout.operator(OCTANT_OT_import_cameras.bl_idname, text=text)


CLASSES = [OCTANT_OT_import_cameras]
MENU_ENTRIES = [(bpy.types.TOPBAR_MT_file_import, _import_entry)]
