"""Captures that are too large to import: turning them into tiles, and streaming those."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
import numpy as np
from bpy.props import StringProperty
from mathutils import Matrix

from ..addon.features.splats import file_frame, importing
from ..addon.features.splats.arrival import Arrival, pause_in_work
from ..addon.features.tiles import registry
from ..addon.features.tiles.importing import import_tileset
from ..addon.features.tiles.registry import Tileset
from ..addon.features.tiles.stream import Source
from ..core.arrays import Floats
from ..core.errors import OctantError
from ..core.parallel import in_background
from ..core.progress import Job, finish
from ..core.reading import printable
from ..core.splats import origins
from ..core.splats.formats.refusals import in_words
from ..core.splats.model import Loss
from ..core.splats.tiling import converting
from .splat_files import TRANSIENT, FileOperator, SourceOptions


class OCTANT_OT_stream_splats(SourceOptions, FileOperator):
    """Turn a splat file of any size into 3D Tiles on disk, and load only what the views need"""

    bl_idname = "octant.stream_splats"
    bl_label = "Import Splats as Tiles"
    bl_options = {"UNDO"}

    if TYPE_CHECKING:  # `invoke` assigns it
        folder: str
    else:
        filepath: StringProperty(
            subtype="FILE_PATH", options={*TRANSIENT, "PATH_SUPPORTS_BLEND_RELATIVE"}
        )
        folder: StringProperty(
            name="Folder",
            description="Where the tiles are kept, by default in a new folder beside the file. The "
            ".blend needs them there. Tiles that were made of the same file are used again",
            options={"SKIP_SAVE"},
        )
        cause: StringProperty(description="Why it could not be imported", options=TRANSIENT)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        manager = context.window_manager
        if not self.filepath:
            manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        try:
            capture = importing.open_file(self._source(), whole=False)
        except Exception as error:
            return self.fail(error)
        self.folder = self.folder or _showable(self._tileset().parent)
        self._lines = [
            f"{capture.count:,} splats can be turned into tiles, which load as views need them.",
            f"That takes up to {in_words(converting.disk_needed(capture))} of disk. "
            "Tiles render and freeze, but cannot be edited.",
        ]
        title = printable(capture.path.name) + " Is Too Large to Import" * bool(self.cause)
        return manager.invoke_props_dialog(self, width=480, title=title, confirm_text="Make Tiles")

    def draw(self, _context: bpy.types.Context) -> None:
        layout = self.layout
        if lines := getattr(self, "_lines", None):
            if self.cause:
                layout.label(text=f"It {self.cause}.", icon="ERROR")
            column = layout.column(align=True)
            for line in lines:
                column.label(text=line)
            layout.separator()
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "folder", placeholder="Beside the file")
        layout.prop(self, "up_axis")

    def job(self, context: bpy.types.Context) -> Job[None]:
        if not self.filepath:
            raise OctantError("No splat file was given; choose one.")
        capture, path = importing.open_file(self._source(), whole=False), self._tileset()
        up_axis = capture.up_axis if self.up_axis == "AUTO" else self.up_axis
        if path != converting.beside(self._source()):  # one folder may serve a whole project
            path = converting.free_place(capture, path, up_axis)
        arrival, notes = Arrival(), ["its tiles were there already"]
        if is_new := not converting.is_current(capture, path, up_axis):
            _, notes = yield from in_background(converting.convert(capture, path, up_axis))
        if self.is_modal:
            yield from pause_in_work()
        with arrival.in_its_scene():
            tileset = finish(import_tileset(self._as_stored(path)))
            tileset.root.name = importing.name_of(capture.path)
            _place(tileset, up_axis)
        source = Source.of(tileset.root)
        for other in registry.existing() if is_new else ():
            if other is not tileset and Source.of(other.root) == source:
                other.restart(source, fresh=True)  # its tiles have just been replaced
        lost = any(isinstance(note, Loss) for note in notes)
        self.tell([f"Streaming {tileset.root.name} from {path.parent}", *notes], lost)

    def _source(self) -> Path:
        return Path(bpy.path.abspath(self.filepath)).absolute()

    def _tileset(self) -> Path:
        if folder := self.folder.strip():
            # A bare name is meant to lie beside the file, and not wherever Blender was started.
            chosen = self._source().parent / Path(bpy.path.abspath(folder)).expanduser()
            return chosen if converting.is_tileset(chosen) else chosen / converting.NAME
        return converting.beside(self._source())

    def _as_stored(self, path: Path) -> str:
        if (self.folder or self.filepath).startswith("//") and bpy.data.filepath:
            with suppress(ValueError):  # on another drive
                return bpy.path.relpath(str(path))
        return str(path)


def _showable(path: Path) -> str:
    return str(path) if str(path).isprintable() else ""


def _place(tileset: Tileset, up_axis: str) -> None:
    """As an import is: in the scene's units, and lined up with a far-off capture from nearby."""
    scene, root = bpy.context.scene, tileset.root
    root.scale = 1, 1, 1
    if not tileset.stream or not (point := _moved_point(tileset)).any():
        return
    bpy.context.view_layer.update()
    matrix = file_frame.beside_neighbour(point, up_axis)
    for other in registry.in_scene(scene) if matrix is None else ():
        step = point - (known := _moved_point(other))
        if other is not tileset and known.any() and origins.is_drawable(step / 2, 1):
            matrix = np.array(other.root.matrix_world) @ origins.translation(step)
            break
    if matrix is not None:
        root.matrix_world = Matrix(matrix)


def _moved_point(tileset: Tileset) -> Floats:
    """The point of a far-off capture's tiles that is at their root, or else zero."""
    stream = tileset.stream
    return np.array((stream and stream.scheduler.root.document.origin) or origins.ZERO)


def _import_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(OCTANT_OT_stream_splats.bl_idname, text="Gaussian Splats as Tiles, Octant")


CLASSES = [OCTANT_OT_stream_splats]
MENU_ENTRIES = [(bpy.types.TOPBAR_MT_file_import, _import_entry)]
