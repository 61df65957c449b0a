"""Importing a folder of numbered splat files as one object, and what can be done to it."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..addon.features.splats.sequences import farm, importing
from ..addon.features.splats.settings import UP_AXES
from ..core.errors import OctantError
from ..core.progress import Job
from ..core.splats.formats.opening import EXTENSIONS
from ..core.splats.loading import Quality
from ..core.splats.sequences import numbering
from .base import Operator
from .job import JobOperator

_MOST_WARNINGS = 8


def import_if_folder(operator: JobOperator, paths: list[Path]) -> Job[bool]:
    """For Import Splats: import a folder of numbered files, and say whether it was one."""
    if len(paths) != 1 or not numbering.is_folder_of_frames(paths[0]):
        return False
    lod = operator.lod and operator.properties.is_property_set("lod")  # too slow as a default
    job = importing.import_sequence(paths[0], Quality(operator.quality), lod, operator.up_axis)
    _tell(operator, (yield from job)[1])
    return True


def _tell(operator: JobOperator, report: importing.Report) -> None:
    operator.report({"WARNING" if report.has_loss else "INFO"}, report.summary)
    for fault in report.faults[:_MOST_WARNINGS]:
        operator.report({"WARNING"}, fault)
    operator.warn_of(report.faults[_MOST_WARNINGS:])


class OCTANT_OT_import_sequence(JobOperator):
    """Import numbered splat files as one object that follows the timeline. \
Pick their folder, or any one of them"""

    bl_idname = "octant.import_sequence"
    bl_label = "Import Sequence"
    bl_options = {"UNDO", "PRESET"}
    blocks_input = False

    if TYPE_CHECKING:  # `invoke` assigns it
        filepath: str
    else:
        filepath: StringProperty(
            subtype="FILE_PATH", options={"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"}
        )
        filter_glob: StringProperty(
            default=";".join(f"*{end}" for end in (*EXTENSIONS, "meta.json")), options={"HIDDEN"}
        )
        quality: EnumProperty(
            name="Quality",
            description="How much memory to spend on each splat",
            items=[
                ("BALANCED", "Balanced", "Up to 56 bytes a splat, and no visible change"),
                ("LOSSLESS", "Lossless", "Every value as in the file, up to 236 bytes a splat"),
            ],
        )
        up_axis: EnumProperty(
            name="Up Axis",
            description="The axis of the files that points up. The sidebar can change it later",
            items=[("AUTO", "From the File", "What the first file says, or its format"), *UP_AXES],
        )
        lod: BoolProperty(
            name="Levels of Detail",
            description="Also merge splats for what is far away. Each frame then takes several "
            "times as long to read",
        )
        loop: BoolProperty(
            name="Loop",
            description="Repeat the sequence, instead of holding its first and last files",
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        # Or the browser fills in the .blend's name, and a folder cannot be picked.
        self.filepath = self.filepath or bpy.path.abspath("//")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        for name in ("quality", "up_axis", "lod", "loop"):
            self.layout.prop(self, name)

    def job(self, context: bpy.types.Context) -> Job[None]:
        if not self.filepath:
            raise OctantError("No folder was given; choose one, or one of its splat files.")
        picked, quality = Path(bpy.path.abspath(self.filepath)), Quality(self.quality)
        obj, report = yield from importing.import_sequence(picked, quality, self.lod, self.up_axis)
        obj.octant.sequence.loop = self.loop
        _tell(self, report)


class OCTANT_OT_reload_sequence(JobOperator):
    """Read the folder again, to take in new files. It drops stored frames and edits of the mesh"""

    bl_idname = "octant.reload_sequence"
    bl_label = "Reload Sequence"
    bl_options = {"UNDO"}

    def job(self, context: bpy.types.Context) -> Job[None]:
        _tell(self, (yield from importing.reload(context.view_layer.objects.active)))


class OCTANT_OT_make_still(Operator):
    """Keep the frame that the sequence shows as an ordinary capture, whose splats can be edited"""

    bl_idname = "octant.make_still"
    bl_label = "Make Still"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        importing.make_still(context.view_layer.objects.active)


class OCTANT_OT_clear_sequence(Operator):
    """Remove the frames that Prepare for Farm stored in the .blend for this sequence"""

    bl_idname = "octant.clear_sequence"
    bl_label = "Clear Stored Frames"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        importing.check_own(obj := context.view_layer.objects.active)
        farm.clear([obj])


def _import_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(OCTANT_OT_import_sequence.bl_idname, text="Splat Sequence, Octant")


CLASSES = [
    OCTANT_OT_import_sequence,
    OCTANT_OT_reload_sequence,
    OCTANT_OT_make_still,
    OCTANT_OT_clear_sequence,
]
MENU_ENTRIES = [(bpy.types.TOPBAR_MT_file_import, _import_entry)]
