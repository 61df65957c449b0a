"""The empty that stands for a tileset. It is all that a .blend stores of one."""

import bpy

from ....core.tiles import addresses
from ...base import bulk
from ...base.stamps import TILESET, TILESET_VERSION, is_tileset
from . import keys


def in_scene(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return list(filter(is_tileset, scene.objects))


def is_rendered(root: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """Whether a render of the scene would show its tiles."""

    def shows(layer: bpy.types.LayerCollection) -> bool:
        holds = not layer.exclude and bulk.contains(layer.collection.objects, root)
        return not layer.collection.hide_render and (holds or any(map(shows, layer.children)))

    used = (layer for layer in scene.view_layers if layer.use or scene.render.use_single_layer)
    return not root.hide_render and any(shows(layer.layer_collection) for layer in used)


def may_be_rendered(root: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """Like `is_rendered`, and also true where keys or an instance of its collection may show it."""
    if root.animation_data or is_rendered(root, scene):
        return True
    instanced = (each for each in bpy.data.collections if each.users > 1)
    return not root.hide_render and any(bulk.contains(each.all_objects, root) for each in instanced)


def is_instanced_in(root: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """Whether a rendered object of the scene instances a collection that holds it."""
    holding = (each for each in bpy.data.collections if bulk.contains(each.all_objects, root))
    instances = (obj for each in holding for obj in each.users_dupli_group)
    return not root.hide_render and any(
        bulk.contains(scene.objects, obj) and is_rendered(obj, scene) for obj in instances
    )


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


def make_absolute(home: str) -> None:
    """For a file that leaves the folder `home`. Saving mends all relative paths but these."""
    for root in filter(is_tileset, bpy.data.objects):
        if not root.library and (source := source_of(root)).startswith("//"):
            set_source(root, bpy.path.abspath(source, start=home))


def address_of(source: str, library: bpy.types.Library | None = None) -> str:
    return addresses.of_source(bpy.path.abspath(source, library=library))
