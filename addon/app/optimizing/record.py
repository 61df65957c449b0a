"""Changing a scene's settings so that they can be changed back, also after saving."""

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import bpy

from ....core.optimizing.search import Setup

STAMP = "octant_optimized_v8"  # on the scene, and on the objects that were changed or made


class Mark(StrEnum):
    SPARED = "never_cull"
    SCATTER = "scatters"
    INSTANCER = "instancing"


def exists(scene: bpy.types.Scene) -> bool:
    return STAMP in scene


def present_setup(scene: bpy.types.Scene) -> Setup:
    settings = scene.octant
    return Setup(settings.cull_render, settings.reduce_detail, settings.detail_error)


def own_setup(scene: bpy.types.Scene) -> Setup:
    """The settings as the user made them."""
    values = _settings(present_setup(scene))
    for name, before in _to_take_back(scene).items():
        values[name] = scene.octant.bl_rna.properties[name].default if before is None else before
    return Setup(*values.values())


def apply(scene: bpy.types.Scene, setup: Setup) -> None:
    take_back(scene)
    settings, written = scene.octant, {}
    for name, value in _settings(setup).items():
        if (before := getattr(settings, name)) != value:
            was_set = settings.is_property_set(name)
            setattr(settings, name, value)
            written[name] = [before if was_set else None, getattr(settings, name)]
    # One that is gone has become part of an instancer, which is then never culled.
    spared = [obj for name in setup.spared if (obj := bpy.data.objects.get((name, None)))]
    for obj in spared:
        obj.octant.never_cull = True
    if written or spared:
        mark(scene, spared, Mark.SPARED)
        scene[STAMP] = json.dumps(written)


def take_back(scene: bpy.types.Scene) -> None:
    """Undo `apply`. A setting that the user has changed since stays as they made it."""
    for name, before in _to_take_back(scene).items():
        _restore(scene.octant, name, before)
    others = [each for each in bpy.data.scenes if each != scene and exists(each)]
    spared = set(marked(scene, Mark.SPARED)).difference(*(each.objects for each in others))
    for obj in spared:
        _restore(obj.octant, "never_cull", None)
    unmark(spared, Mark.SPARED)
    scene.pop(STAMP, None)
    if any(marked(scene, kind) for kind in (Mark.SCATTER, Mark.INSTANCER)):
        scene[STAMP] = "{}"


def can_mark(obj: bpy.types.Object) -> bool:
    """A linked object saves nothing, and an override no custom property."""
    return not (obj.library or obj.override_library)


def mark(scene: bpy.types.Scene, objects: Iterable[bpy.types.Object], kind: Mark) -> None:
    for obj in objects:
        obj[STAMP] = " ".join(sorted({*obj.get(STAMP, "").split(), kind}))
        scene[STAMP] = scene.get(STAMP, "{}")


def marked(scene: bpy.types.Scene, kind: Mark) -> list[bpy.types.Object]:
    return [obj for obj in scene.objects if kind in obj.get(STAMP, "").split() and can_mark(obj)]


def unmark(objects: Iterable[bpy.types.Object], kind: Mark) -> None:
    for obj in objects:
        if left := set(obj.pop(STAMP, "").split()) - {kind}:
            obj[STAMP] = " ".join(sorted(left))


def _settings(setup: Setup) -> dict[str, Any]:
    return {"cull_render": setup.cull, "reduce_detail": setup.reduce, "detail_error": setup.error}


def _to_take_back(scene: bpy.types.Scene) -> dict[str, Any]:
    """The user's value of each setting that is still as it was written. None is the default."""
    written = json.loads(scene.get(STAMP, "{}"))
    return {
        name: before
        for name, (before, after) in written.items()
        if getattr(scene.octant, name) == after
    }


def _restore(settings: bpy.types.PropertyGroup, name: str, before: object) -> None:
    # Unsetting alone would not call the property's update.
    setattr(settings, name, settings.bl_rna.properties[name].default if before is None else before)
    if before is None:
        settings.property_unset(name)
