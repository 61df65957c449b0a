"""The passes that matching adds to view layers, and the layers that render shadows on captures."""

import bpy

from ....base import bulk
from ....base.stamps import MATCHED, SHADOW_LAYER
from ....geometry.picture import materials
from . import record

# By engine: light on the surface with other objects, as a share of that without them.
SHADOW_PASSES = {
    "CYCLES": "Shadow Catcher",
    "BLENDER_EEVEE": "Shadow",
    "BLENDER_EEVEE_NEXT": "Shadow",
}
_MATTE_LEVELS = 6
_FLAGS = "exclude", "holdout", "indirect_only"


def of_user(scene: bpy.types.Scene) -> dict[str, bpy.types.ViewLayer]:
    return {layer.name: layer for layer in scene.view_layers if SHADOW_LAYER not in layer}


def shadow_layers(scene: bpy.types.Scene) -> dict[str, bpy.types.ViewLayer]:
    """By the name of the user's layer that each serves."""
    return {each[SHADOW_LAYER]["of"]: each for each in scene.view_layers if SHADOW_LAYER in each}


def sync(scene: bpy.types.Scene, receivers: list[bpy.types.Object]) -> None:
    own, shadows = of_user(scene), shadow_layers(scene)
    for layer in own.values():
        _add_passes(layer)
    behind = not all(bulk.contains(scene.objects, obj) for obj in receivers)  # in a background set
    shaded = [
        layer
        for layer in own.values()
        if behind or any(bulk.contains(layer.objects, obj) for obj in receivers)
    ]
    for layer in list(scene.view_layers):
        if SHADOW_LAYER in layer and layer not in [shadows.get(each.name) for each in shaded]:
            _remove_layer(scene, layer)
    for layer in shaded:
        _follow(shadows.get(layer.name) or _add_shadow_layer(scene, layer), layer)


def remove(scene: bpy.types.Scene) -> None:
    for layer in list(scene.view_layers):
        if SHADOW_LAYER in layer:
            _remove_layer(scene, layer)
            continue
        for name in materials.PASSES:
            if aov := layer.aovs.get(name):
                layer.aovs.remove(aov)
        record.restore(layer)
        layer.pop(MATCHED, None)


def _add_passes(layer: bpy.types.ViewLayer) -> None:
    record.change(layer, "use_pass_cryptomatte_material", True)
    record.change(layer, "pass_cryptomatte_depth", max(layer.pass_cryptomatte_depth, _MATTE_LEVELS))
    if missing := [name for name in materials.PASSES if name not in layer.aovs]:
        for name in missing:
            layer.aovs.add().name = name
        layer.update_render_passes()


def _add_shadow_layer(scene: bpy.types.Scene, served: bpy.types.ViewLayer) -> bpy.types.ViewLayer:
    layer = scene.view_layers.new(f"{served.name} Splat Shadows")
    layer[SHADOW_LAYER] = {"on": 1, "of": served.name}
    layer.use_pass_shadow = True
    if hasattr(layer, "cycles"):
        layer.cycles.use_pass_shadow_catcher = True
    layer.update_render_passes()
    return layer


def _remove_layer(scene: bpy.types.Scene, layer: bpy.types.ViewLayer) -> None:
    if len(scene.view_layers) > 1:
        scene.view_layers.remove(layer)
    else:  # the user has deleted all others, so it is theirs now
        del layer[SHADOW_LAYER]
        _add_passes(layer)


def _follow(layer: bpy.types.ViewLayer, served: bpy.types.ViewLayer) -> None:
    _copy(served, layer, "samples", "material_override", "world_override", "use")
    pairs = list(
        zip(served.layer_collection.children, layer.layer_collection.children, strict=True)
    )
    while pairs:
        theirs, ours = pairs.pop()
        _copy(theirs, ours, *_FLAGS)
        pairs += zip(theirs.children, ours.children, strict=True)


def _copy(source: bpy.types.bpy_struct, target: bpy.types.bpy_struct, *names: str) -> None:
    for name in names:
        if getattr(target, name) != getattr(source, name):
            setattr(target, name, getattr(source, name))
