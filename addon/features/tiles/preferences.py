"""The preferences for streaming: host keys and the disk cache."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import CollectionProperty, IntProperty, StringProperty

from ...base.layouts import limit

_EXAMPLES = {"host": "tiles.example.com", "query": "key=123", "header": "Authorization: Bearer 123"}


class HostKey(bpy.types.PropertyGroup):
    """What one host is sent. A key with a name serves only the tilesets that hold that name."""

    if not TYPE_CHECKING:
        host: StringProperty(
            name="Host", description="The server that gets this key, such as tiles.example.com"
        )
        query: StringProperty(
            name="Query",
            description="Added to every address on this host, such as key=123",
            subtype="PASSWORD",
        )
        header: StringProperty(
            name="Header",
            description="Sent to this host alone, such as Authorization: Bearer 123",
            subtype="PASSWORD",
        )


class TilePreferences:
    if not TYPE_CHECKING:
        host_keys: CollectionProperty(type=HostKey)
        cache_megabytes: IntProperty(
            name="Tile Cache (MB)",
            description="Keep downloaded tiles on disk for as long as their server allows, or for "
            "a day if it does not say. Google's are never kept. 0 keeps none",
            min=0,
            soft_max=50_000,
        )

    def draw(self: Any, _context: bpy.types.Context) -> None:
        limit(self.layout, self, "cache_megabytes", zero="Off")
        for index, key in enumerate(self.host_keys):
            row = self.layout.box().row()
            column = row.column(align=True)
            for name, example in _EXAMPLES.items():
                column.prop(key, name, placeholder=example)
            row.operator("octant.remove_key", text="", icon="X", emboss=False).index = index
        self.layout.operator("octant.add_key", icon="ADD")
