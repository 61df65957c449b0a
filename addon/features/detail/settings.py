"""The detail settings of scenes, objects and collections, and the cache's preferences."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty

from ...base import feature, interface_lock
from . import viewport


def _switched(settings: Any, _context: bpy.types.Context) -> None:
    switch = interface_lock.lock if settings.reduce_detail else interface_lock.unlock
    switch(settings.id_data, interface_lock.Need.DETAIL)
    feature.announce()


def _restart(_settings: Any, _context: bpy.types.Context) -> None:
    viewport.restart()


def _budget_changed(_settings: Any, _context: bpy.types.Context) -> None:
    viewport.fit()


_OPT_OUT: dict[str, Any] = {
    "name": "Never Reduce",
    "update": _restart,
    "options": set(),
    "override": {"LIBRARY_OVERRIDABLE"},
}


class SceneSettings:
    if not TYPE_CHECKING:
        reduce_detail: BoolProperty(
            name="Reduce Detail",
            description="In final renders and Prepare, give meshes, scatters and textures only the "
            "detail that the picture can show. It locks the interface while rendering",
            update=_switched,
            options=set(),
        )
        detail_error: FloatProperty(
            name="Pixel Error",
            description="How far a reduced shape may be from the full one in a render, whether "
            "seen directly, in a mirror or as a shadow. More is faster and coarser",
            default=0.4,
            min=0.01,
            soft_max=4,
            subtype="PIXEL",
            options=set(),
        )
        limit_triangles: BoolProperty(
            name="Limit Triangles",
            description="Draw dense meshes and scatters as simplified stand-ins, to fit a number "
            "of triangles. What is selected keeps its full detail",
            update=_restart,
            options=set(),
        )
        triangle_budget: IntProperty(
            name="Max Triangles",
            description="How many triangles the viewport aims to stay under. Fewer is faster and "
            "coarser",
            default=2_000_000,
            min=1000,
            soft_max=50_000_000,
            update=_budget_changed,
            options=set(),
        )


class ObjectSettings:
    if not TYPE_CHECKING:
        never_reduce: BoolProperty(description="Keep this object's full detail", **_OPT_OUT)


class CollectionSettings:
    if not TYPE_CHECKING:
        never_reduce: BoolProperty(
            description="Keep the full detail of the objects in this collection", **_OPT_OUT
        )


class Preferences:
    if not TYPE_CHECKING:
        detail_folder: StringProperty(
            name="Detail Cache Folder",
            description="Where stand-ins and smaller images are kept, if not in Octant's folder",
            subtype="DIR_PATH",
        )
        detail_gigabytes: IntProperty(
            name="Detail Cache (GB)",
            description="The disk space for stand-ins and smaller images. Beyond it, what was "
            "built longest ago is removed",
            default=20,
            min=1,
        )

    def draw(self: Any, _context: bpy.types.Context) -> None:
        self.layout.prop(self, "detail_folder", placeholder="Octant's own folder")
        row = self.layout.row()
        row.prop(self, "detail_gigabytes")
        row.operator("octant.clear_detail_cache", text="", icon="TRASH")


BY_OWNER = {
    "Scene": SceneSettings,
    "Object": ObjectSettings,
    "Collection": CollectionSettings,
    "Preferences": Preferences,
}
