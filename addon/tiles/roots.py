"""The empty that stands for a tileset. It is all that a .blend stores of one."""

import bpy

from ...core.tiles import addresses
from .. import preferences

STAMP = "octant_tileset"
FROZEN = "octant_frozen_v1"
VERSION = 1


def is_root(obj: bpy.types.Object | None) -> bool:
    return bool(obj and STAMP in obj and obj[STAMP]["version"] <= VERSION)


def is_live(obj: bpy.types.Object) -> bool:
    return is_root(obj) and FROZEN not in obj


def in_scene(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return list(filter(is_root, scene.objects))


def create(name: str, source: str, key: str, scene: bpy.types.Scene) -> bpy.types.Object:
    root = bpy.data.objects.new(name, None)
    root[STAMP] = {"version": VERSION, "source": source, "key": key}
    root.scale = (1 / scene.unit_settings.scale_length,) * 3  # tiles are in metres
    return root


def source_of(root: bpy.types.Object) -> str:
    return root[STAMP]["source"] if is_root(root) else ""


def key_of(root: bpy.types.Object) -> str:
    return root[STAMP]["key"]


def set_source(root: bpy.types.Object, source: str) -> None:
    if is_root(root):
        bare, key = preferences.take_secrets(source.strip())
        root[STAMP].update({"source": bare, "key": key or key_of(root)})


def address_of(source: str, library: bpy.types.Library | None = None) -> str:
    return addresses.of_source(bpy.path.abspath(source, library=library))
