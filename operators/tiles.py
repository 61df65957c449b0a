"""3D Tiles: importing, waiting, retrying, placing and freezing."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy_extras.io_utils import poll_file_object_drop

from ..addon.base import preferences, stamps
from ..addon.base.selection import select_only
from ..addon.features.tiles import freezing, importing, registry, roots, streaming
from ..addon.features.tiles.stream import Stream
from ..addon.scene import cameras
from ..core.errors import OctantError
from ..core.progress import Job, finish
from .base import Operator
from .job import FrameRange, JobOperator

_TRANSIENT = {"HIDDEN", "SKIP_SAVE"}


class OCTANT_OT_import_tileset(JobOperator):
    """Add a 3D Tiles tileset, which then loads around the camera and the viewport"""

    bl_idname = "octant.import_tileset"
    bl_label = "Import 3D Tiles"
    bl_options = {"UNDO"}  # with REGISTER, the Info editor would show a key in the address

    if not TYPE_CHECKING:
        source: StringProperty(
            name="Address",
            description="Of a tileset.json. Its query and password go to the preferences",
            options={"SKIP_SAVE"},
        )
        filepath: StringProperty(subtype="FILE_PATH", options=_TRANSIENT)
        filter_glob: StringProperty(default="*.json;*.json.gz", options={"HIDDEN"})
        from_address: BoolProperty(options=_TRANSIENT)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if self.source or self.filepath:
            return self.execute(context)
        manager = context.window_manager
        if self.from_address:
            return manager.invoke_props_dialog(self, width=480, confirm_text="Import")
        manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: bpy.types.Context) -> None:
        if self.from_address:
            self.layout.activate_init = True
            self.layout.prop(self, "source")

    def job(self, context: bpy.types.Context) -> Job[None]:
        tileset = yield from importing.import_tileset(self.source or self.filepath)
        self.report({"INFO"}, f"Streaming {tileset.root.name}")


class OCTANT_FH_tileset(bpy.types.FileHandler):
    bl_idname = "OCTANT_FH_tileset"
    bl_label = "3D Tiles (Octant)"
    bl_import_operator = OCTANT_OT_import_tileset.bl_idname
    bl_file_extensions = ".json"

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return poll_file_object_drop(context)


class OCTANT_OT_update_tiles(JobOperator):
    """Wait until every tileset has the tiles that the views need"""

    bl_idname = "octant.update_tiles"
    bl_label = "Load Tiles"

    def job(self, context: bpy.types.Context) -> Job[None]:
        self.warn_of((yield from streaming.update(context.scene, context.view_layer)))


class OCTANT_OT_retry_tiles(Operator):
    """Ask again for the tiles that failed"""

    bl_idname = "octant.retry_tiles"
    bl_label = "Retry"

    def run(self, context: bpy.types.Context) -> None:
        for tileset in registry.in_scene(context.scene):
            tileset.retry()


class OnActiveTileset(Operator):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return stamps.is_tileset(context.object)

    def stream(self, context: bpy.types.Context) -> Stream:
        registry.refresh_if_edited()
        if not (tileset := registry.of(context.object)):
            raise OctantError(f'"{context.object.name}" is frozen; unfreeze it first.')
        return finish(tileset.opened(context.scene))


class OCTANT_OT_view_tileset(OnActiveTileset):
    """Move the viewport to see the whole tileset, and extend its clip range to reach it"""

    bl_idname = "octant.view_tileset"
    bl_label = "View All"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(context.area and context.area.type == "VIEW_3D")

    def run(self, context: bpy.types.Context) -> None:
        cameras.frame_sphere(context.space_data, *self.stream(context).bounds())


class OCTANT_OT_origin_to_cursor(OnActiveTileset):
    """Make the place under the 3D cursor the origin. Every tileset moves, and loads again"""

    bl_idname = "octant.origin_to_cursor"
    bl_label = "Origin to 3D Cursor"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        self.stream(context).move_origin_to_cursor(context.object, context.scene)


class OCTANT_OT_freeze_tiles(FrameRange, JobOperator):
    """Keep the tiles that the frame range needs in the file, with keyed visibility. The file \
grows, and renders without Octant or a network"""

    bl_idname = "octant.freeze_tiles"
    bl_label = "Freeze"
    bl_options = {"UNDO"}

    def job(self, context: bpy.types.Context) -> Job[None]:
        job = freezing.freeze(_targets(context), context.scene, self.frames(context.scene))
        objects, faults = yield from job
        self.report({"INFO"}, f"Froze {objects:,} objects")
        self.warn_of(faults)


class OCTANT_OT_unfreeze_tiles(JobOperator):
    """Delete the frozen tiles, and stream again"""

    bl_idname = "octant.unfreeze_tiles"
    bl_label = "Unfreeze"
    bl_options = {"UNDO"}

    def job(self, context: bpy.types.Context) -> Job[None]:
        freezing.unfreeze(_targets(context), context.scene)
        yield from ()


class OCTANT_OT_activate_tileset(Operator):
    """Select this tileset's root object, and show its settings"""

    bl_idname = "octant.activate_tileset"
    bl_label = "Select Tileset"
    bl_options = {"INTERNAL", "UNDO"}

    if not TYPE_CHECKING:
        name: StringProperty()

    def run(self, context: bpy.types.Context) -> None:
        select_only([context.scene.objects[self.name]])


class OCTANT_OT_add_key(Operator):
    """Add a query or a header that one host is sent with every request"""

    bl_idname = "octant.add_key"
    bl_label = "Add Host Key"
    bl_options = {"INTERNAL"}

    def run(self, context: bpy.types.Context) -> None:
        preferences.current().host_keys.add()
        context.preferences.is_dirty = True


class OCTANT_OT_remove_key(Operator):
    """Forget this key"""

    bl_idname = "octant.remove_key"
    bl_label = "Remove Host Key"
    bl_options = {"INTERNAL"}

    if not TYPE_CHECKING:
        index: IntProperty()

    def run(self, context: bpy.types.Context) -> None:
        preferences.current().host_keys.remove(self.index)
        context.preferences.is_dirty = True


def _targets(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The active tileset, or else all of the scene's."""
    if stamps.is_tileset(context.object):
        return [context.object]
    if not (targets := roots.in_scene(context.scene)):
        raise OctantError(f'Scene "{context.scene.name}" has no tileset; import one first.')
    return targets


def _import_entries(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    name = OCTANT_OT_import_tileset.bl_idname
    menu.layout.operator(name, text="3D Tiles (tileset.json)")
    menu.layout.operator(name, text="3D Tiles from an Address").from_address = True


CLASSES = [
    OCTANT_OT_import_tileset,
    OCTANT_FH_tileset,
    OCTANT_OT_update_tiles,
    OCTANT_OT_retry_tiles,
    OCTANT_OT_view_tileset,
    OCTANT_OT_origin_to_cursor,
    OCTANT_OT_freeze_tiles,
    OCTANT_OT_unfreeze_tiles,
    OCTANT_OT_activate_tileset,
    OCTANT_OT_add_key,
    OCTANT_OT_remove_key,
]
MENU_ENTRIES = [(bpy.types.TOPBAR_MT_file_import, _import_entries)]
