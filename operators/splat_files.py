"""Splats from files, and back to them."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, IntProperty, StringProperty
from bpy_extras.io_utils import poll_file_object_drop

from ..addon.base.layouts import limit
from ..addon.features.splats import cropping, exporting, file_frame, importing
from ..addon.features.splats.settings import UP_AXES
from ..addon.geometry.splats import storage
from ..core.errors import OctantError
from ..core.progress import Job
from ..core.reading import printable, reading
from ..core.splats.formats.opening import EXTENSIONS
from ..core.splats.formats.refusals import TooLarge
from ..core.splats.formats.saving import WRITERS
from ..core.splats.loading import Quality
from ..core.splats.model import Loss
from .job import JobOperator
from .splat_sequences import import_if_folder

TRANSIENT = {"HIDDEN", "SKIP_SAVE", "SKIP_PRESET"}


class PackingOptions:
    if not TYPE_CHECKING:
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


class SourceOptions:
    if not TYPE_CHECKING:
        filter_glob: StringProperty(
            default=";".join(f"*{end}" for end in (*EXTENSIONS, "meta.json")), options={"HIDDEN"}
        )
        up_axis: EnumProperty(
            name="Up Axis",
            description="The axis of the file that points up. The sidebar can change it later",
            items=[("AUTO", "From the File", "What the file says, or else its format"), *UP_AXES],
        )


class FileOperator(JobOperator):
    """Its reports name files, which may hold line breaks, or bytes that Blender cannot show."""

    blocks_input = False

    def tell(self, parts: list[str], warns: bool) -> None:
        self.report({"WARNING" if warns else "INFO"}, "".join(map(printable, "; ".join(parts))))

    def fail(self, error: Exception) -> set[str]:
        if isinstance(error, OctantError):
            error = OctantError("".join(map(printable, str(error))))
        return super().fail(error)


class _HandedOn(Exception):
    """Another operator's dialog has taken over."""


class OCTANT_OT_import_splats(PackingOptions, SourceOptions, FileOperator):
    """Import Gaussian splats (PLY, .splat, .ksplat, SPZ, SOG, glTF), packed to save memory"""

    bl_idname = "octant.import_splats"
    bl_label = "Import Splats"
    bl_options = {"UNDO", "PRESET"}

    if not TYPE_CHECKING:
        filepath: StringProperty(subtype="FILE_PATH", options=TRANSIENT)
        directory: StringProperty(subtype="DIR_PATH", options=TRANSIENT)
        files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=TRANSIENT)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if not (self.filepath or any(file.name for file in self.files)):
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        dropped = self._paths()
        title = dropped[0].name if len(dropped) == 1 else f"{len(dropped)} files"
        return context.window_manager.invoke_props_dialog(self, title=title, confirm_text="Import")

    def draw(self, _context: bpy.types.Context) -> None:
        _draw_options(self, "quality", "up_axis", "lod")

    def job(self, context: bpy.types.Context) -> Job[None]:
        for path in self._paths():
            with reading(path.name):
                path.stat()
        if (yield from import_if_folder(self, self._paths())):
            return
        job = importing.import_splats(
            self._paths(), Quality(self.quality), self.lod, self.up_axis, self.is_modal
        )
        try:
            objects, notes = yield from job
        except TooLarge as error:
            if not self.is_modal or len(self._paths()) > 1:
                raise
            offer = {"filepath": str(error.path), "up_axis": self.up_axis, "cause": error.cause}
            bpy.ops.octant.stream_splats("INVOKE_DEFAULT", **offer)
            raise _HandedOn from None
        lost = any(isinstance(note, Loss) for note in notes)
        self.tell([f"Imported {', '.join(obj.name for obj in objects)}", *notes], lost)

    def fail(self, error: Exception) -> set[str]:
        return {"CANCELLED"} if isinstance(error, _HandedOn) else super().fail(error)

    def _paths(self) -> list[Path]:
        picked = Path(bpy.path.abspath(self.filepath or self.directory))
        folder = Path(bpy.path.abspath(self.directory)) if self.directory else picked.parent
        named = [folder / file.name for file in self.files if file.name]
        return named or ([picked.absolute()] if self.filepath or self.directory else [])


class OCTANT_FH_splats(bpy.types.FileHandler):
    bl_idname = "OCTANT_FH_splats"
    bl_label = "Gaussian Splats (Octant)"
    bl_import_operator = OCTANT_OT_import_splats.bl_idname
    bl_file_extensions = ";".join(EXTENSIONS)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return poll_file_object_drop(context)


class OCTANT_OT_export_splats(FileOperator):
    """Write the selected splat objects to one file, cropped, coloured and placed as they are"""

    bl_idname = "octant.export_splats"
    bl_label = "Export Splats"
    bl_options = {"PRESET"}

    if TYPE_CHECKING:  # `check` assigns these
        filepath: str
        file_format: str
    else:
        filepath: StringProperty(subtype="FILE_PATH", options=TRANSIENT)
        check_existing: BoolProperty(default=True, options={"HIDDEN"})
        filter_glob: StringProperty(default="*.ply;*.spz;*.splat;*.sog", options={"HIDDEN"})
        file_format: EnumProperty(
            name="Format",
            description="The kind of file to write. It follows the extension of the file name",
            items=[(key, each.label, each.description) for key, each in WRITERS.items()],
            default="PLY",
        )
        up_axis: EnumProperty(
            name="Up Axis",
            description="The axis of the file that points up. Most viewers expect -Y in a PLY",
            items=[("AUTO", "Automatic", "As imported for PLY; Y for SPZ; else -Y"), *UP_AXES],
        )
        count: IntProperty(
            name="Max Splats",
            description="Make a smaller file by merging splats until there are no more than this. "
            "0 writes them all",
            min=0,
            options={"SKIP_SAVE"},
        )
        restore_place: BoolProperty(
            name="Original Coordinates",
            description="Put a far-off capture, which import brought to the world's origin, back "
            "at the coordinates of its file. Turn it off for viewers on the web",
            default=True,
        )

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if not (objects := _selected_splats(context)):
            self.report({"ERROR"}, "No splats are selected; select a splat object first.")
            return {"CANCELLED"}
        self.filepath = bpy.path.clean_name(objects[0].name) + WRITERS[self.file_format].extension
        self._shown_format = self.file_format
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """Keep the file browser's name and the format in step, whichever the user changed."""
        before = self.filepath, self.file_format
        named = [k for k, each in WRITERS.items() if self.filepath.lower().endswith(each.extension)]
        if named and self.file_format == getattr(self, "_shown_format", self.file_format):
            self.file_format = named[0]
        elif Path(self.filepath).name:
            stem = self.filepath[: -len(WRITERS[named[0]].extension)] if named else self.filepath
            self.filepath = stem + WRITERS[self.file_format].extension
        self._shown_format = self.file_format
        return before != (self.filepath, self.file_format)

    def draw(self, _context: bpy.types.Context) -> None:
        _draw_options(self, "file_format", "up_axis")
        limit(self.layout, self.properties, "count")
        self.layout.prop(self, "restore_place")

    def job(self, context: bpy.types.Context) -> Job[None]:
        if not bpy.path.basename(self.filepath):
            raise OctantError("No file name was given; type one, such as scan.ply.")
        path, objects = Path(bpy.path.abspath(self.filepath)), _selected_splats(context)
        job = exporting.export_splats(objects, path, self.up_axis, self.count, self.restore_place)
        count, notes = yield from job
        self.tell([f"Wrote {count:,} splats to {path.name}", *notes], bool(notes))


class OCTANT_OT_line_up_splats(JobOperator):
    """Move this far-off capture to where its file has it beside a neighbour, as after appending"""

    bl_idname = "octant.line_up_splats"
    bl_label = "Line Up"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        active = context.view_layer.objects.active
        return bool(active and storage.info(active))

    def job(self, context: bpy.types.Context) -> Job[None]:
        yield 0
        other = file_frame.line_up(context.view_layer.objects.active, context.scene)
        self.report({"INFO"}, f'Lined up with "{other.name}"')


def _selected_splats(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The selected splat objects, the active one first, or else the one whose crop is selected."""
    objects = context.view_layer.objects
    found = sorted(filter(storage.info, objects.selected), key=lambda obj: obj != objects.active)
    cropped = objects.active in objects.selected[:] and cropping.capture_for(objects.active)
    return found or ([cropped] if cropped else [])


def _draw_options(operator: bpy.types.Operator, *names: str) -> None:
    operator.layout.use_property_split, operator.layout.use_property_decorate = True, False
    for name in names:
        operator.layout.prop(operator, name)


def _import_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    text = "Gaussian Splats, Octant (.ply, .spz, .sog...)"
    menu.layout.operator(OCTANT_OT_import_splats.bl_idname, text=text)


def _export_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    text = "Gaussian Splats, Octant (.ply, .spz, .sog, .splat)"
    menu.layout.operator(OCTANT_OT_export_splats.bl_idname, text=text)


CLASSES = [
    OCTANT_OT_import_splats,
    OCTANT_FH_splats,
    OCTANT_OT_export_splats,
    OCTANT_OT_line_up_splats,
]
MENU_ENTRIES = [
    (bpy.types.TOPBAR_MT_file_import, _import_entry),
    (bpy.types.TOPBAR_MT_file_export, _export_entry),
]
