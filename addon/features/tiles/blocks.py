"""The data-blocks of streamed tiles. Blender saves none of them, except for undo."""

from collections.abc import Iterable

import bpy

from ...base import visibility
from ...base.membership import every_collection
from ...base.nodes import modifier_groups
from ...base.stamps import TILE
from ...geometry.instancer_nodes import INSTANCER
from ...geometry.point_nodes import POINTS
from ...geometry.splats.node_group import SPLATS


def mark(block: bpy.types.ID) -> None:
    block[TILE], block.is_runtime_data = block.get(TILE, True), True
    if block.id_type == "OBJECT":
        block.use_fake_user = True  # or Purge Unused Data would take those that are not shown


def of_tile_kinds() -> list[bpy.types.ID]:
    """Every data-block in the file of a kind that tiles are made of."""
    kinds = "objects", "meshes", "materials", "images", "node_groups", "collections"
    return [block for kind in kinds for block in getattr(bpy.data, kind)]


def present() -> dict[int, bpy.types.ID]:
    """The tiles' data-blocks by session uid, less those that the user's data has come to use."""
    blocks = [block for block in of_tile_kinds() if TILE in block and block.is_editable]
    if blocks:
        for collection in every_collection():
            if TILE not in collection:
                _make_ordinary([obj for obj in collection.objects if TILE in obj])
        hand_over_borrowed(blocks)
    return {block.session_uid: block for block in blocks if TILE in block}


def remove_unborrowed(blocks: list[bpy.types.ID]) -> None:
    if blocks := [block for block in blocks if TILE in block]:
        _make_ordinary([each for each in blocks if each.id_type == "OBJECT" and is_linked(each)])
        hand_over_borrowed(blocks)
        remove(block for block in blocks if TILE in block)


def is_linked(obj: bpy.types.Object) -> bool:
    """Whether a tile's object is in a collection of the user's."""
    # Its own users are its fake user and its tileset's collection, or the instancer that shows it.
    return obj.users > 2 and any(TILE not in each for each in obj.users_collection)


def remove(blocks: Iterable[bpy.types.ID]) -> None:
    if blocks := list(blocks):
        has_nodes = any(block.id_type == "OBJECT" and block.modifiers for block in blocks)
        bpy.data.batch_remove(blocks)
        visibility.resync_all()
        if has_nodes:
            remove_unused_nodes()


def remove_unused_nodes() -> None:
    modifier_groups.remove_unused([INSTANCER, SPLATS, POINTS])


def hand_over_borrowed(blocks: list[bpy.types.ID]) -> None:
    """Make ordinary data of those that the user's data refers to."""
    users = bpy.data.user_map(
        subset=[block for block in blocks if block.id_type != "COLLECTION"],
        value_types={"OBJECT", "MESH", "MATERIAL", "NODETREE", "WORLD"},
    )
    while borrowed := [
        block
        for block, others in users.items()
        if TILE in block and any(TILE not in other for other in others)
    ]:
        _make_ordinary(borrowed)


def _make_ordinary(blocks: list[bpy.types.ID]) -> None:
    for block in blocks:
        if block.id_type == "OBJECT" and block.parent and TILE in block.parent:
            block.parent = block.parent.parent  # the root, since the anchor is not saved
        del block[TILE]
        block.is_runtime_data = block.use_fake_user = False
        if block.id_type == "OBJECT":
            for home in [each for each in block.users_collection if TILE in each]:
                home.objects.unlink(block)
            block.use_fake_user = not block.users  # a modifier's target would not be saved
        block.rename(block.name.lstrip("."))
