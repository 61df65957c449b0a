"""3D Tiles: importing, waiting, retrying, placing and freezing."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy_extras.io_utils import poll_file_object_drop

from ..addon.base import preferences, stamps
from ..addon.base.selection import select_only
from ..addon.features.tiles import freezing, importing, keys, origin, registry, roots, streaming
from ..addon.features.tiles.stream import Stream
from ..addon.scene import cameras
from ..core.errors import OctantError
from ..core.progress import Job, finish
from ..core.tiles import services
from ..core.tiles.geodesy import Origin
from ..core.tiles.services import Service
from .base import Operator
from .job import FrameRange, JobOperator

_TRANSIENT = {"HIDDEN", "SKIP_SAVE"}
_SECRET_LABELS = {Service.GOOGLE: "API Key", Service.ION: "Access Token"}
_TOKEN: dict[str, Any] = {
    "name": "Key",
    "description": "Google's API key or Cesium ion's access token. It goes to the preferences, "
    "and never into a .blend",
    "subtype": "PASSWORD",
    "options": {"SKIP_SAVE"},
}


class OCTANT_OT_import_tileset(JobOperator):
    """Add a 3D Tiles tileset or a streamed SOG, which loads around the camera and the viewport"""

    bl_idname = "octant.import_tileset"
    bl_label = "Import 3D Tiles"
    bl_options = {"UNDO"}  # with REGISTER, the Info editor would show a key in the address

    if not TYPE_CHECKING:
        source: StringProperty(
            name="Address",
            description="The web address or path of a tileset.json or a lod-meta.json. A query or "
            "password in it goes to the preferences",
            options={"SKIP_SAVE"},
        )
        service: EnumProperty(
            name="Service",
            description="Where the tiles come from",
            items=[
                ("ADDRESS", "Address", "A tileset.json on any server"),
                ("GOOGLE", "Google", "Photorealistic 3D Tiles, from Google's Map Tiles API"),
                ("ION", "Cesium ion", "A 3D Tiles asset of a Cesium ion account"),
            ],
            options={"SKIP_SAVE"},
        )
        asset_id: IntProperty(
            name="Asset ID",
            description="The number that Cesium ion shows for it in My Assets",
            min=0,
            options={"SKIP_SAVE"},
        )
        token: StringProperty(**_TOKEN)
        place: StringProperty(
            name="Place",
            description="The place on Earth to put at each tileset's root object, as latitude and "
            "longitude in degrees. A set that covers the whole Earth needs it",
            options={"SKIP_SAVE"},
        )
        height: FloatProperty(
            name="Height (m)",
            description="The ground's height at that place, in metres above the WGS 84 ellipsoid",
            options={"SKIP_SAVE"},
        )
        filepath: StringProperty(subtype="FILE_PATH", options=_TRANSIENT)
        filter_glob: StringProperty(default="*.json;*.json.gz", options={"HIDDEN"})
        from_address: BoolProperty(options=_TRANSIENT)

    @classmethod
    def description(cls, _context: bpy.types.Context, options: bpy.types.OperatorProperties) -> str:
        online = "Stream 3D Tiles from a web address, from Google or from Cesium ion"
        return online if options.from_address else ""

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if self.source or self.filepath or not (self.from_address or self.service == "ADDRESS"):
            return self.execute(context)
        manager = context.window_manager
        if self.from_address:
            self.place, self.height = origin.as_text(context.scene), origin.height(context.scene)
            return manager.invoke_props_dialog(self, width=480, confirm_text="Import")
        manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: bpy.types.Context) -> None:
        layout, service = self.layout, Service.__members__.get(self.service)
        if self.from_address:
            layout.row().prop(self, "service", expand=True)
            layout.separator()
        layout.use_property_split, layout.use_property_decorate = True, False
        if service:
            if service is Service.ION:
                layout.prop(self, "asset_id")
            saved = "The saved one" * keys.is_known(services.address_of(service, 1))
            layout.prop(self, "token", text=_SECRET_LABELS[service], placeholder=saved)
        elif self.from_address:
            layout.prop(self, "source")
        example = "48.858, 2.294" if service is Service.GOOGLE else "The tileset's own"
        layout.prop(
            self,
            "place",
            text="Latitude, Longitude" if self.from_address else "Place",
            placeholder=example,
        )
        row = layout.row()
        row.active = bool(self.place.strip())
        row.prop(self, "height")
        if service is Service.GOOGLE:
            layout.label(
                text="Google's terms apply: its tiles are not cached or frozen", icon="INFO"
            )
        if self.from_address and not bpy.app.online_access:
            layout.label(text="Tick Allow Online Access in Preferences > System", icon="ERROR")

    def job(self, context: bpy.types.Context) -> Job[None]:
        source, place = self.source or self.filepath, self._place(context.scene)
        if service := Service.__members__.get(self.service):
            source = services.address_of(service, self.asset_id)
            if self.token.strip():
                source += f"?{services.query_for(service, self.token)}"
            if service is Service.GOOGLE and not (place or origin.of(context.scene)):
                raise OctantError(
                    f"{service.value} cover the whole Earth; give a latitude and longitude."
                )
        tileset = yield from importing.import_tileset(source, place)
        if warning := tileset.lacks_place(context.scene):
            self.report({"WARNING"}, warning)
        else:
            self.report({"INFO"}, f"Streaming {tileset.root.name}")

    def _place(self, scene: bpy.types.Scene) -> Origin | None:
        """The origin that was asked for. The dialog shows the scene's own only rounded."""
        unchanged = self.place == origin.as_text(scene) and (
            abs(self.height - origin.height(scene)) < 1e-3
            or not self.properties.is_property_set("height")
        )
        if unchanged or not self.place.strip():
            return None
        return replace(origin.parse(self.place), height=self.height)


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


class OCTANT_OT_set_service_key(OnActiveTileset):
    """Give this tileset another API key or access token"""

    bl_idname = "octant.set_service_key"
    bl_label = "Set Key"
    bl_options = {"UNDO"}
    bl_property = "token"

    if not TYPE_CHECKING:
        token: StringProperty(**_TOKEN)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(services.of(roots.source_of(context.object)))

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self, width=400)

    def run(self, context: bpy.types.Context) -> None:
        source = roots.source_of(context.object)
        if not (self.token.strip() and (service := services.of(source))):
            raise OctantError("No key was given; paste the one that the service shows you.")
        roots.set_source(context.object, f"{source}?{services.query_for(service, self.token)}")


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
        name: StringProperty(options={"HIDDEN"})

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
        index: IntProperty(options={"HIDDEN"})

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
    menu.layout.operator(name, text="3D Tiles (tileset.json, lod-meta.json)")
    menu.layout.operator(name, text="3D Tiles from a Service or Address").from_address = True


CLASSES = [
    OCTANT_OT_import_tileset,
    OCTANT_FH_tileset,
    OCTANT_OT_update_tiles,
    OCTANT_OT_retry_tiles,
    OCTANT_OT_view_tileset,
    OCTANT_OT_origin_to_cursor,
    OCTANT_OT_set_service_key,
    OCTANT_OT_freeze_tiles,
    OCTANT_OT_unfreeze_tiles,
    OCTANT_OT_activate_tileset,
    OCTANT_OT_add_key,
    OCTANT_OT_remove_key,
]
MENU_ENTRIES = [(bpy.types.TOPBAR_MT_file_import, _import_entries)]
