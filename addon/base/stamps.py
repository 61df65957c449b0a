"""The custom properties by which features know each other's data. docs/format.md describes them."""

import bpy

SPLATS = "octant_splats"  # on a mesh
SEQUENCE = "octant_sequence_v6"  # on an object whose splats change with the frame
INSTANCER, INSTANCES = "octant_instances", "octant_instances_v2"  # on an object, its mesh
BAKED = "octant_baked_v1"
BAKE_PART = "octant_bake_part"  # on what a bake made for a scatter or a collection instance
STAND_IN = "octant_stand_in_v3"  # on a bake's collection, and on the text that names its original
DETAIL_PART = "octant_detail_part_v4"  # on what stands in for a mesh, a scatter or an image
ORIGINAL_IMAGE = "octant_original_v4"  # on a smaller one
PHOTO = "octant_photo_v6"  # on an image that was loaded to lie over a capture's camera
PROXY = "octant_proxy_v1"  # on the mesh that stands for a capture's surface
TILESET, FROZEN_TILESET = "octant_tileset", "octant_frozen_v1"  # on a root
TILE, FROZEN_TILE = "octant_tile", "octant_frozen_tile"
FROZEN_SPLATS_GROUP = "octant_frozen_splats_group"
UNLIT = "octant_unlit"  # on a tile's material: it shows its own colour, and is not a lamp
SPLAT_GROUP, CULLING_GROUP = "octant_splat_group", "octant_culling_group"
PICTURE_GROUP, BOUNCE_GROUP = "octant_picture_group", "octant_bounce_group"
MATCHED = "octant_matched_v5"  # on a scene whose renders show splats as the viewport does
SHADOW_LAYER = "octant_shadow_layer_v5"  # on a view layer that renders shadows on captures
TILESET_VERSION = 1


def is_instancer(obj: bpy.types.Object | None) -> bool:
    return bool(obj and obj.type == "MESH" and INSTANCER in obj)


def is_splats(obj: bpy.types.Object) -> bool:
    """Whether it is a capture, or what stands for one in reflections."""
    groups = (getattr(modifier, "node_group", None) or () for modifier in obj.modifiers)
    return any(SPLAT_GROUP in group or BOUNCE_GROUP in group for group in groups)


def is_tile(obj: bpy.types.Object) -> bool:
    return TILE in obj or FROZEN_TILE in obj


def is_tileset(obj: bpy.types.Object | None) -> bool:
    return bool(obj and TILESET in obj and obj[TILESET]["version"] <= TILESET_VERSION)


def is_streaming(obj: bpy.types.Object) -> bool:
    """Whether it is the root of tiles that come and go."""
    return is_tileset(obj) and FROZEN_TILESET not in obj


def culls_itself(obj: bpy.types.Object) -> bool:
    """Whether a modifier of ours thins it by the view, so its evaluated bounds say nothing."""
    return is_splats(obj) or any(map(is_culler, obj.modifiers))


def is_culler(modifier: bpy.types.Modifier) -> bool:
    return CULLING_GROUP in (getattr(modifier, "node_group", None) or ())


def is_own_modifier(modifier: bpy.types.Modifier) -> bool:
    tree = getattr(modifier, "node_group", None)
    return bool(tree and any(key.startswith("octant_") for key in tree.keys()))  # noqa: SIM118


def instanced_by(obj: bpy.types.Object) -> bpy.types.Collection | None:
    """The collection that the user has it instance, though a bake may stand in for that."""
    held = obj.instance_collection
    return original_of(held) if held and STAND_IN in held else held


def original_of(stand_in: bpy.types.Collection) -> bpy.types.Collection | None:
    return (text := stand_in[STAND_IN]) and text.get(STAND_IN)
