"""Digests of a scene's objects and lighting, by which a bake knows that it is stale."""

from collections import defaultdict
from collections.abc import Iterator

import bpy

from ....core.progress import Job, part
from ...base import animation, stamps, visibility
from ...scene import bounds, links
from ...scene.camera_fingerprint import animation_parts, settings
from ...scene.digests import Digests, digest
from . import bake_keys, surroundings_fingerprint

_STEP = 256  # objects between reports of progress
_LAMP = (
    *("type", "energy", "color", "angle", "shadow_soft_size", "shape", "size", "size_y"),
    *("spot_size", "spread", "use_shadow"),
)
_RAYS = (
    *("visible_camera", "visible_diffuse", "visible_glossy", "visible_transmission"),
    *("visible_shadow", "is_holdout", "is_shadow_catcher"),
)
# Settings differ between versions of Blender, so those digests are compared only within one.
_VERSION = " {}.{}".format(*bpy.app.version)
_CHANGES = {
    "method": "The method or the render engine has changed",
    "members": "Objects were added or removed",
    "objects": "An object has moved or changed",
    "lamps": "The lighting has changed",
    "shading" + _VERSION: "A material or the world has changed",
    "modifiers" + _VERSION: "A modifier has changed",
    "rigs" + _VERSION: "A shape, an animation or a rig has changed",
    "surroundings" + _VERSION: "Something that covers or lights has changed",
}


def change(before: dict[str, str], now: dict[str, str]) -> str | None:
    return next(
        (text for key, text in _CHANGES.items() if before.get(key, now[key]) != now[key]), None
    )


def of(scene: bpy.types.Scene) -> Job[dict[str, str]]:
    reader, found = Digests(scene.objects), defaultdict(list)
    objects = [obj for obj in _with_instanced(scene) if _counts(obj)]
    for number, obj in enumerate(objects):
        if not number % _STEP:
            yield number / len(objects) / 2
        place = reader.pose(obj), _is_disabled(obj), links.never_cull(obj), *settings(obj, _RAYS)
        found["rigs" + _VERSION].append(digest((place, reader.rig(obj))))
        if obj.type == "LIGHT":
            lamp = *settings(obj.data, _LAMP), *animation_parts(obj.data)
            found["lamps"].append(digest((place, lamp)))
            continue
        found["objects"].append(
            digest((place, reader.shape(obj), _identity(obj, reader.pose(obj))))
        )
        if modifiers := reader.modifiers(obj):
            found["modifiers" + _VERSION].append(digest(modifiers))
        shading = [reader.nodes(slot.material) for slot in obj.material_slots]
        found["shading" + _VERSION].append(digest((place, shading)))
    markers = (marker.camera for marker in scene.timeline_markers)
    found["rigs" + _VERSION] += map(reader.rig, set(filter(None, markers)) or [scene.camera])
    found["members"].append(digest(len(objects)))
    found["shading" + _VERSION].append(reader.nodes(scene.world))
    for layer in (layer for layer in scene.view_layers if layer.use):
        found["objects"].append(digest(sorted(_collection_states(layer.layer_collection))))
    if scene.octant.method == "MEASURED":
        found["method"].append(digest(scene.render.engine.removesuffix("_NEXT")))  # 4.5's EEVEE
        more = surroundings_fingerprint.of(scene, objects, reader)
        found["surroundings" + _VERSION] = yield from part(more, 0.5, 1)
    return {key: digest(sorted(found[key])).hex() for key in _CHANGES}


def note_poses(scene: bpy.types.Scene, baked: list[bpy.types.Object]) -> None:
    """Store each baked object's pose: copies that swap places leave the scene's digest alike."""
    reader = Digests(scene.objects)
    for obj in (each for each in baked if stamps.BAKED in each):
        obj[stamps.BAKED]["pose"] = reader.pose(obj).hex()


def _identity(obj: bpy.types.Object, pose: bytes) -> object:
    if obj.override_library:  # which cannot store its pose
        return obj.override_library.reference.name
    return obj.get(stamps.BAKED, {}).get("pose") in {None, pose.hex()}


def _with_instanced(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    found, seen = list(scene.objects), set()
    for obj in found:
        if (collection := stamps.instanced_by(obj)) and collection not in seen:
            seen.add(collection)
            found += collection.all_objects
    return found


def _counts(obj: bpy.types.Object) -> bool:
    """Whether a bake depends on the object. Tiles come and go by their own rules."""
    return not stamps.is_tile(obj) and (obj.type == "LIGHT" or bounds.draws(obj))


def _is_disabled(obj: bpy.types.Object) -> bool:
    """Whether the user has disabled it for renders on every frame."""
    if (baked := bake_keys.of(obj)) and "hide_render" in baked.flags:
        return bake_keys.unbaked_value(obj, "hide_render")
    if not obj.hide_render or visibility.FLAG_RECORDS["hide_render"] in obj:
        return False
    return "hide_render" not in animation.paths(obj)


def _collection_states(layer: bpy.types.LayerCollection) -> Iterator[tuple[int, ...]]:
    collection = layer.collection
    state = layer.exclude, layer.holdout, layer.indirect_only, collection.hide_render
    if any(state) and (count := sum(map(_counts, collection.all_objects))):
        yield *state, count
    for child in layer.children:
        yield from _collection_states(child)
