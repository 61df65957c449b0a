"""Which objects other data relies on."""

from collections.abc import Iterable

import bpy
import numpy as np

from ...core.arrays import Ints
from ..base import bulk, stamps


def used_by_others(but_instanced: bool = False) -> Ints:
    """The session uids of cutters, targets and instanced sources.

    Disabling an instanced source removes its instances too. A plain parent does not count, and
    with `but_instanced`, neither does light linking, or a collection instance that nothing uses.
    """
    found: set[int] = set()
    placed_by: dict[bpy.types.Collection, set[int]] = {}
    readers = {"OBJECT", "NODETREE", "PARTICLE", "CURVE", "CURVES", "MATERIAL", "LIGHT", "WORLD"}
    for block, users in bpy.data.user_map(
        key_types={"OBJECT", "COLLECTION"}, value_types=readers
    ).items():
        if not users:
            continue
        if block.id_type == "COLLECTION":
            if but_instanced and all(map(_only_places, users)):
                placed_by[block] = {user.session_uid for user in users}
            else:
                found.update(bulk.uids(block.all_objects).tolist())
            continue
        if block.type == "EMPTY":  # an override names its reference, and reads nothing from it
            users -= {
                u for u in users if u.override_library and u.override_library.reference == block
            }
        children = [user for user in users if getattr(user, "parent", None) == block]
        if len(children) < len(users - {block}):
            found.add(block.session_uid)
        if block.instance_type in {"VERTS", "FACES"}:
            found.update(child.session_uid for child in block.children_recursive)
    while used := [each for each, empties in placed_by.items() if not empties.isdisjoint(found)]:
        for collection in used:
            del placed_by[collection]
            found.update(bulk.uids(collection.all_objects).tolist())
    return np.array(list(found), np.int32)


def _only_places(user: bpy.types.ID) -> bool:
    """Whether it can use a collection only to instance it, or to link its light."""
    return user.id_type == "OBJECT" and not user.modifiers


def with_members(objects: Iterable[bpy.types.Object]) -> set[bpy.types.Object]:
    """The objects, and those in the collections that they instance, however deep."""
    found, pending, met = set(), list(objects), set()
    while pending:
        found.add(obj := pending.pop())
        if obj.instance_type == "COLLECTION" and (held := obj.instance_collection):
            pending += () if held in met else held.all_objects
            met.add(held)
    return found


def backgrounds(scene: bpy.types.Scene) -> list[bpy.types.Scene]:
    """Its background set, that scene's own, and so on."""
    behind = scene.background_set
    return [behind, *backgrounds(behind)] if behind else []


def in_other_scenes(scene: bpy.types.Scene) -> Ints:
    others = [bulk.uids(other.objects) for other in bpy.data.scenes if other != scene]
    if any(other.background_set == scene for other in bpy.data.scenes):
        others.append(bulk.uids(scene.objects))
    return np.concatenate([np.zeros(0, np.int32), *others])


def from_libraries() -> Ints:
    """The session uids of the linked and overridden objects."""
    objects = bpy.data.objects if bpy.data.libraries else ()
    return np.array([o.session_uid for o in objects if o.library or o.override_library], np.int32)


def in_assets() -> Ints:
    """The session uids of the objects that are assets, or in a collection that is one."""
    members = [bulk.uids(c.all_objects) for c in bpy.data.collections if c.asset_data]
    own = [obj.session_uid for obj in bpy.data.objects if obj.asset_data]
    return np.concatenate([np.array(own, np.int32), *members])


def opted_out_collections() -> Ints:
    """The session uids of the objects in collections that are never culled."""
    members = [bulk.uids(c.all_objects) for c in bpy.data.collections if never_cull(c)]
    return np.concatenate([np.zeros(0, np.int32), *members])


def never_cull(block: bpy.types.Object | bpy.types.Collection) -> bool:
    # Merely reading `octant` would add an empty group to every object in the file.
    return block.is_property_set("octant") and block.octant.never_cull


def instanced_among(objects: list[bpy.types.Object]) -> set[bpy.types.Object]:
    """Those whose geometry something else may repeat, directly or through a collection."""
    kinds = {"OBJECT", "NODETREE", "PARTICLE"}
    users = bpy.data.user_map(subset=[*objects, *bpy.data.collections], value_types=kinds)
    found = {obj for obj in objects if any(_reads_geometry(user) for user in users[obj] - {obj})}
    found |= {
        obj for obj in objects if obj.parent and obj.parent.instance_type in {"VERTS", "FACES"}
    }
    repeated = {obj for c in bpy.data.collections if users[c] for obj in c.all_objects}
    return found | repeated.intersection(objects)


def _reads_geometry(user: bpy.types.ID) -> bool:
    if not isinstance(user, bpy.types.Object):
        return True
    return any(m.type == "NODES" and not stamps.is_own_modifier(m) for m in user.modifiers)
