"""The add-on's preferences: keys, which must never reach a .blend, and the disk cache."""

import base64
import uuid
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import bpy
from bpy.props import CollectionProperty, IntProperty, StringProperty

from ..core.tiles import addresses
from ..core.tiles.fetching import Key, Network

MODULE = (__package__ or "").rpartition(".")[0]


class HostKey(bpy.types.PropertyGroup):
    """One that has a name belongs to the tilesets that hold that name."""

    if not TYPE_CHECKING:
        host: StringProperty(name="Host", description="Such as tiles.example.com")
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


class Preferences(bpy.types.AddonPreferences):
    bl_idname = MODULE

    if not TYPE_CHECKING:
        host_keys: CollectionProperty(type=HostKey)
        cache_megabytes: IntProperty(
            name="Tile Cache (MB)",
            description="Keep downloaded tiles on disk for a day. It spares the network, may show "
            "old data, and some publishers forbid it. 0 keeps none",
            min=0,
            soft_max=50_000,
        )

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "cache_megabytes")
        for index, key in enumerate(self.host_keys):
            row = self.layout.box().row()
            column = row.column(align=True)
            for name in ("host", "query", "header"):
                column.prop(key, name)
            row.operator("octant.remove_key", text="", icon="X", emboss=False).index = index
        self.layout.operator("octant.add_key", icon="ADD")


def current() -> Preferences:
    """The wheel is not an installed add-on, so its preferences last as long as the process."""
    addons = bpy.context.preferences.addons
    if MODULE not in addons:
        addons.new().module = MODULE
    return addons[MODULE].preferences


def network(key_name: str) -> Network:
    settings, keys = current(), []
    for each in settings.host_keys:
        host = each.host.strip() if "://" in each.host else f"https://{each.host.strip()}"
        name, _, value = each.header.partition(":")
        headers = ((name.strip(), value.strip()),) if value else ()
        usable = addresses.is_remote(host) and addresses.is_valid(host)  # it may be half typed
        if usable and each.name in {"", key_name}:
            keys.append(Key(host, each.query.strip("?& "), headers))
    size = settings.cache_megabytes << 20
    return Network(bpy.app.online_access, tuple(keys), _cache_folder() if size else None, size)


def take_secrets(source: str) -> tuple[str, str]:
    """Gives the source without its query and password, and the name of the key that has them."""
    scheme, login, place, path, query = addresses.parts_of(source).values()
    if len(scheme) < 2 or scheme == "file":  # one letter is a drive
        return source, ""
    host = f"{scheme.lower()}://{place}"
    bare = host + path
    if not (login or query):
        return bare, ""
    header = login and f"Authorization: Basic {base64.b64encode(unquote(login).encode()).decode()}"
    values, keys = (host, query, header), current().host_keys
    key = next((k for k in keys if k.name and (k.host, k.query, k.header) == values), None)
    if not key:
        key = keys.add()
        key.name, (key.host, key.query, key.header) = uuid.uuid4().hex, values
        bpy.context.preferences.is_dirty = True
    return bare, key.name


def _cache_folder() -> Path:
    if MODULE.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(MODULE, path="tiles"))
    return Path(bpy.utils.user_resource("DATAFILES", path="octant_tiles"))


CLASSES = [HostKey, Preferences]
