"""Copying a scene's culling rules into the modifiers, which must work without Octant.

That happens when a modifier is added or a rule changes, and before each save and render.
"""

import math
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ....core import boxes as box
from ...base import bulk, interface_lock
from ...base.interface_lock import Need
from ...base.nodes.inputs import Input
from ...base.session import Hold, State
from ...geometry import hidden_cells
from ...geometry.hidden_cells import HOME, NEVER_CULL, SCENE_ID
from ...scene import bounds, evaluation, links, method, surfaces, view_layers
from ...scene.inventory import Inventory
from ...scene.lights import is_boundless, lamp_radius, sun_spread
from . import cull_nodes as inputs
from .cull_nodes import CULLER, MOST_LIGHTS

_NO_FLOOR = -1e9

_SHOWING_ALL = Hold()


@dataclass
class KeptInRenders(State):
    """Why renders keep all of an object's instances, for the sidebar."""

    survives_undo = True
    reasons: dict[int, str] = field(default_factory=dict)


def copy_settings(scene: bpy.types.Scene) -> None:
    """Copy only the plain numbers into the modifiers, quickly enough to follow a slider."""
    settings = scene.octant
    values = {inputs.MARGIN: settings.margin, inputs.KEEP_DISTANCE: settings.keep_distance}
    values |= {inputs.MAX_DISTANCE: settings.max_distance, inputs.MIN_PIXELS: settings.min_pixels}
    for obj in CULLER.users_in(scene):
        _write(obj, values)


def refresh(scene: bpy.types.Scene) -> None:
    """Copy all rules into the modifiers. Lights, mirrors and bounds take reading the scene."""
    if objects := _admit(scene):
        _copy_surroundings(scene, objects)


@contextmanager
def rendering(scene: bpy.types.Scene) -> Iterator[None]:
    """Get the modifiers ready for a render. Those that it measures need little of the scene."""
    objects, settings = _admit(scene), scene.octant
    is_measured = method.is_measured(scene) and method.may_change_render(scene)
    measured = hidden_cells.scatters(scene) if is_measured and objects else []
    ruled = [obj for obj in set(objects) - set(measured) if _culls_renders(obj)]
    if ruled or (measured and (settings.max_distance or settings.min_pixels)):
        _copy_surroundings(scene, objects)
    try:
        for obj in measured:  # should no measurement come, their rules are out of date
            hidden_cells.hide(obj, None)
        yield
    finally:
        hidden_cells.release()


def why_renders_keep_all(obj: bpy.types.Object, scene: bpy.types.Scene) -> str:
    """What the rules cannot judge about the object's instances, unless those are measured."""
    measured = scene.render.use_lock_interface and is_measurable(obj, scene)
    return "" if measured else KeptInRenders.get().reasons.get(obj.session_uid, "")


def is_measurable(obj: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    return method.is_measured(scene) and hidden_cells.obeys(obj, scene)


def _culls_renders(obj: bpy.types.Object) -> bool:
    modifier = CULLER.on(obj)
    return bool(modifier and modifier.show_render and not NEVER_CULL.get(modifier))


def _admit(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Make the scene the home of its modifiers, say which may cull, and return their objects."""
    exempt_instanced(scene)
    if not (objects := CULLER.users_in(scene)):
        return []
    if SCENE_ID not in scene:
        _identify(scene)
    copy_settings(scene)
    opted_out = set(links.opted_out_collections().tolist())
    repeated = links.instanced_among(objects)  # a copy would show what was culled for this place
    for obj in objects:
        never = links.never_cull(obj) or obj.session_uid in opted_out or obj in repeated
        _write(obj, {HOME: float(scene[SCENE_ID]), NEVER_CULL: never or bool(_SHOWING_ALL)})
    return objects


def _copy_surroundings(scene: bpy.types.Scene, objects: list[bpy.types.Object]) -> None:
    layer = view_layers.active_in(scene)
    depsgraph = view_layers.evaluated(layer)
    inventory = Inventory(depsgraph, lit=True)
    lights = _lights(inventory) if scene.octant.keep_shadows else []
    floor = inventory.boxes[inventory.known, 2].min(initial=-_NO_FLOOR)
    shared: dict[Input, Any] = {
        inputs.FLOOR: _NO_FLOOR if is_boundless(inventory, scene) else float(floor)
    }
    for slots, light in zip(inputs.LIGHTS, [*lights, *[(None, 0.0)] * MOST_LIGHTS], strict=False):
        shared |= dict(zip(slots, light, strict=True))
    has_mirrors, layers_differ = bool(inventory.table["reflects"].any()), _renders_more_than(layer)

    for obj, (padding, surface) in zip(objects, _sources(objects, depsgraph), strict=True):
        causes = {
            "motion blur is on": scene.render.use_motion_blur,
            "view layers differ": layers_differ,
            "they give light": surface.emits,
            "the scene has mirrors": (has_mirrors or surface.reflects)
            and scene.octant.keep_distance,
            f"over {MOST_LIGHTS} lights shine": len(lights) > MOST_LIGHTS,
        }
        reason = KeptInRenders.get().reasons[obj.session_uid] = next(filter(causes.get, causes), "")
        known = padding if math.isfinite(padding) else -1.0
        _write(obj, shared | {inputs.PADDING: known, inputs.RENDER_NEEDS_ALL: bool(reason)})


def _renders_more_than(read: bpy.types.ViewLayer) -> bool:
    """Whether a rendered layer may have lights or mirrors that reading this one does not find."""
    rendered = [layer for layer in read.id_data.view_layers if layer.use]
    known = bulk.uids(read.objects)
    return any(
        surfaces.Materials().surface(filter(None, [layer.material_override])) != surfaces.Surface()
        or not np.isin(bulk.uids(layer.objects), known).all()
        for layer in rendered
    )


def exempt_instanced(scene: bpy.types.Scene) -> None:
    """Stop the culling of whatever is repeated elsewhere, as in a collection instance."""
    users = CULLER.users()
    for obj in links.instanced_among(users) if users else ():
        _write(obj, {NEVER_CULL: True})
        # That is not saved for a linked one, whose file this scene may have been copied from.
        if obj.library and HOME.get(CULLER.on(obj)) == scene.get(SCENE_ID, 0):
            _identify(scene)


def start_culling(scene: bpy.types.Scene) -> None:
    """Follow the adding of modifiers. A render in a window is measured only under the lock."""
    refresh(scene)
    interface_lock.lock(scene, Need.INSTANCES)


def stop_culling() -> None:
    """Follow the removal of modifiers, taking back what no scene needs any more."""
    for scene in bpy.data.scenes:
        if not CULLER.users_in(scene):
            interface_lock.unlock(scene, Need.INSTANCES)
    for scene in () if CULLER.users() else bpy.data.scenes:
        scene.pop(SCENE_ID, None)


def _identify(scene: bpy.types.Scene) -> None:
    before, scene[SCENE_ID] = scene.get(SCENE_ID, 0), random.SystemRandom().randrange(1, 2**24)
    scene.update_tag()
    for obj in CULLER.users_in(scene):
        if HOME.get(CULLER.on(obj)) == before:
            _write(obj, {HOME: float(scene[SCENE_ID])})


@contextmanager
def showing_all() -> Iterator[None]:
    """Show every instance, in the viewport and in renders. The block may change anything."""
    culling = {o.session_uid for o in CULLER.users() if not NEVER_CULL.get(CULLER.on(o))}

    def write(never: bool) -> None:
        for obj in CULLER.users():
            if obj.session_uid in culling:
                _write(obj, {NEVER_CULL: never})

    try:
        with _SHOWING_ALL:
            write(True)
            yield
    finally:
        write(False)


def _write(obj: bpy.types.Object, values: dict[Input, Any]) -> None:
    modifier = CULLER.on(obj)
    for control, value in values.items():
        control.update(modifier, value)


def _lights(inventory: Inventory) -> list[tuple[bpy.types.Object, float]]:
    """The light sources, suns first, each with the size that the modifier expects."""
    found = []
    for obj in inventory.pick(inventory.table["is_light"]):
        light, to_world = obj.data, np.array(obj.matrix_world)
        size = -1 - sun_spread(light) if light.type == "SUN" else lamp_radius(light, to_world)
        found.append((obj, float(size)))
    glowing = (inventory.table["emits"] | inventory.table["holds_lights"]) & inventory.known
    for obj, around in zip(inventory.pick(glowing), inventory.boxes[glowing], strict=True):
        offset = np.linalg.norm(box.centres(around) - obj.matrix_world.translation)
        found.append((obj, float(offset + box.radii(around))))
    return sorted(found, key=lambda light: light[1] >= 0)


def _sources(
    objects: list[bpy.types.Object], depsgraph: bpy.types.Depsgraph
) -> list[tuple[float, surfaces.Surface]]:
    """How far the instanced things reach past the bounds that nodes give, and their materials."""
    with ExitStack() as undo:
        for obj in objects:
            undo.enter_context(inputs.VIEWPORT.overridden(CULLER.on(obj), False))
        depsgraph.update()
        measurer, materials = bounds.Measurer(depsgraph), surfaces.Materials()
        return [_source(obj.evaluated_get(depsgraph), measurer, materials) for obj in objects]


def _source(
    obj: bpy.types.Object, measurer: bounds.Measurer, known: surfaces.Materials
) -> tuple[float, surfaces.Surface]:
    if not (geometry := evaluation.geometry_of(obj)):
        modifier = CULLER.on(obj)
        emits = inputs.RENDER_NEEDS_ALL.get(modifier)
        return inputs.PADDING.get(modifier), surfaces.Surface(emits)
    padding, lit = 0.0, False
    materials: set[bpy.types.Material] = set()
    for source in geometry.instance_references():
        whole, own = measurer.extent(source), measurer.without_instances(source)
        materials, lit = materials | whole.materials, lit or whole.has_lights
        if whole.box is not None:
            padding = np.max([padding, *(own[:3] - whole.box[:3]), *(whole.box[3:] - own[3:])])
    surface = known.surface(materials)
    emits = surface.emits or lit
    return float(padding + surface.displacement), surfaces.Surface(emits, surface.reflects)
