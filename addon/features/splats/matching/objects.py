"""What matching adds to each capture: a picture modifier, and a bounce object as its child."""

import math

import bpy

from ....base import stamps
from ....base.nodes.inputs import Driven
from ....base.nodes.modifier_groups import remove_unused
from ....geometry.picture.bounce_nodes import BOUNCE, CAPTURE, SKY_GAIN, SKY_LAMP
from ....geometry.picture.node_group import IN_SHADOW_LAYER, PICTURE, SEED
from ....geometry.splats import controls, storage
from ....scene import sky

_LAMP = "octant_sky_lamp"
_OWN_GLOW = 0.1  # the least light that is taken to come from all around, as a radiance
_RAYS = "diffuse", "glossy", "transmission", "volume_scatter", "shadow"
_HIDDEN_WITH = Driven("hidden", {"hidden": "hide_render"}, own=True)


def why_plain(obj: bpy.types.Object) -> str:
    """Why a capture is rendered as plain splats in a matched scene, if it is."""
    if controls.INSTANCED.get(storage.modifier_of(obj)):
        return f'"{obj.name}" is instanced, so it is not matched; use linked duplicates instead.'
    if not (PICTURE.on(obj) or obj.is_editable):
        return f'"{obj.name}" is linked, so it is not matched; match its own file, or override it.'
    return ""


def sync(captures: list[bpy.types.Object], scenes: list[bpy.types.Scene]) -> None:
    """Equip the captures of the matched scenes, and no others."""
    wanted = [obj for obj in captures if any(scene in obj.users_scene for scene in scenes)]
    for obj in PICTURE.users():
        if obj not in wanted and _is_own(obj):
            PICTURE.remove(PICTURE.on(obj))
    for number, obj in enumerate(wanted):
        if obj.is_editable:
            _equip(obj, number)
    bounces: dict[bpy.types.Object, bpy.types.Object] = {}
    matched = [obj for obj in wanted if PICTURE.on(obj)]
    for bounce in BOUNCE.users():
        capture = CAPTURE.get(BOUNCE.on(bounce))
        if capture in matched and capture not in bounces and bounce.users_scene:
            bounces[capture] = bounce
        elif _is_own(bounce):
            _delete(bounce)
    for obj in matched:
        bounces[obj] = bounces.get(obj) or _add_bounce(obj)
        if _is_own(bounces[obj]):
            _follow(bounces[obj], obj, scenes)
    receivers = [bounces[obj] for obj in matched if obj.octant.receive_shadows]
    _light(list(bounces.values()), receivers, scenes)
    if not matched:
        remove_unused([PICTURE, BOUNCE])


def _equip(obj: bpy.types.Object, number: int) -> None:
    if not (modifier := PICTURE.on(obj)):
        active, modifier = obj.modifiers.active, PICTURE.add_to(obj)
        modifier.show_viewport = modifier.show_in_editmode = modifier.show_expanded = False
        modifier.use_pin_to_last, obj.modifiers.active = True, active
    if modifier.name != controls.PICTURE_MODIFIER:  # by which the splat modifier finds it
        modifier.name = controls.PICTURE_MODIFIER
    SEED.update(modifier, number)


def _add_bounce(capture: bpy.types.Object) -> bpy.types.Object:
    name = f"{capture.name} Bounce"
    bounce = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    bounce.hide_viewport = bounce.hide_select = True
    bounce.parent = capture
    if hasattr(bounce, "cycles"):
        bounce.cycles.use_deform_motion = False
    CAPTURE.set(BOUNCE.add_to(bounce), capture)
    _HIDDEN_WITH.add_to(bounce, "hide_render", capture)
    for path in ("visible_camera", "is_shadow_catcher"):
        IN_SHADOW_LAYER.add_to(bounce, path)
    bounce.visible_camera = False
    if stamps.TILE in capture:  # then it is not saved either, and its tileset removes it
        for block in (bounce, bounce.data):
            block[stamps.TILE] = block.is_runtime_data = True
    elif stamps.FROZEN_TILE in capture:
        bounce[stamps.FROZEN_TILE] = True
    return bounce


def _follow(
    bounce: bpy.types.Object, capture: bpy.types.Object, scenes: list[bpy.types.Scene]
) -> None:
    homes = {each for each in capture.users_collection if _is_own(each)}
    homes = homes or {scene.collection for scene in scenes if scene in capture.users_scene}
    present = set(bounce.users_collection)
    for collection in homes - present:
        collection.objects.link(bounce)
    for collection in present - homes:
        collection.objects.unlink(bounce)
    for name in ("parent", *(f"visible_{ray}" for ray in _RAYS)):
        value = capture if name == "parent" else getattr(capture, name)
        if getattr(bounce, name) != value:
            setattr(bounce, name, value)


def _is_own(block: bpy.types.ID) -> bool:
    return block.is_editable and not block.override_library


def _light(
    bounces: list[bpy.types.Object],
    receivers: list[bpy.types.Object],
    scenes: list[bpy.types.Scene],
) -> None:
    """Give the receivers the lamp that stands for the sky, shared between them."""
    lamp = next((obj for obj in _lamps()), None)
    if receivers and not lamp:
        lamp = bpy.data.objects.new("Octant Sky", bpy.data.lights.new("Octant Sky", "SUN"))
        lamp.data[_LAMP], lamp.data.angle, lamp.data.specular_factor = True, math.radians(70), 0
    for bounce in filter(lambda each: each.is_editable, bounces):
        SKY_LAMP.update(BOUNCE.on(bounce), lamp if bounce in receivers else None)
    if lamp and receivers:
        scene = next(scene for scene in scenes if scene in receivers[0].users_scene)
        # EEVEE's shadow pass knows only lamps, where Cycles' has the world's light already.
        world = sky.radiance_of(scene.world) if scene.render.engine != "CYCLES" else 0.0
        energy = math.pi * (world + _OWN_GLOW) / SKY_GAIN / len(receivers)
        if not math.isclose(lamp.data.energy, energy, rel_tol=1e-4):
            lamp.data.energy = energy
    elif lamp:
        _delete(lamp)


def _lamps() -> list[bpy.types.Object]:
    lights = [each for each in bpy.data.lights if _LAMP in each and not each.library]
    users = bpy.data.user_map(subset=lights, value_types={"OBJECT"}) if lights else {}
    return [obj for each in users.values() for obj in each]


def _delete(obj: bpy.types.Object) -> None:
    bpy.data.batch_remove([obj, *([obj.data] if obj.data.users == 1 else [])])
