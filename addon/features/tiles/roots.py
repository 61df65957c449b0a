"""The empty that stands for a tileset. It is all that a .blend stores of one."""

import bpy

from ....core.tiles import addresses
from ...base.stamps import TILESET, TILESET_VERSION, is_tileset
from . import keys


def in_scene(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return list(filter(is_tileset, scene.objects))


def create(name: str, source: str, key: str, scene: bpy.types.Scene) -> bpy.types.Object:
    root = bpy.data.objects.new(name, None)
    root[TILESET] = {"version": TILESET_VERSION, "source": source, "key": key}
    root.scale = (1 / scene.unit_settings.scale_length,) * 3  # tiles are in metres
    return root


def source_of(root: bpy.types.Object) -> str:
    return root[TILESET]["source"] if is_tileset(root) else ""


def set_source(root: bpy.types.Object, source: str) -> None:
    if is_tileset(root):
        bare, key = keys.take_secrets(source.strip())
        if not addresses.is_valid(address_of(bare, root.library)):
            bare = addresses.without_secrets(bare)
        root[TILESET].update({"source": bare, "key": key or root[TILESET]["key"]})


def address_of(source: str, library: bpy.types.Library | None = None) -> str:
    return addresses.of_source(bpy.path.abspath(source, library=library))
