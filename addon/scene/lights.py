"""Lamps: how far they spread their light, and where shadows can show."""

import math

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.tracing.lighting import Lamp
from .finishes import glow
from .inventory import Inventory
from .shader_nodes import output_of


def sun_spread(light: bpy.types.Light) -> float:
    return math.tan(min(light.angle / 2, 1.57))


def lamp_radius(light: bpy.types.Light, matrix: Floats) -> float:
    radius = light.shadow_soft_size
    if light.type == "AREA":
        oblong = light.shape in {"RECTANGLE", "ELLIPSE"}
        radius = math.hypot(light.size, light.size_y if oblong else light.size) / 2
    return radius * np.linalg.norm(matrix[:3, :3], axis=0).max(initial=1)


def is_linked(obj: bpy.types.Object) -> bool:
    return bool(obj.light_linking.receiver_collection or obj.light_linking.blocker_collection)


def lamp_of(obj: bpy.types.Object, eevee: bool) -> Lamp:
    """A lamp in its own space."""
    light = obj.data
    power = abs(light.energy) * sum(light.color) / 3 * 2**light.exposure
    shader = not eevee and (output := output_of(light, eevee)) and output.source()
    plain = shader and shader.node.type == "EMISSION"
    nodes = glow(shader["Color"], shader["Strength"]) if shader and plain else None
    power *= nodes.emission if nodes else 1
    unsure = nodes.unsure if nodes else bool(shader)
    lamp = Lamp(power, shadows=light.use_shadow, linked=is_linked(obj), unsure=unsure)
    if light.type == "SUN":
        return lamp._replace(sun=True, radius=sun_spread(light))
    radius = float(lamp_radius(light, np.eye(4)))
    if not light.normalize:
        power *= light.area(matrix_world=obj.matrix_world)
    if light.type == "AREA":
        half = math.pi / 2 if eevee else max(light.spread / 2, 0.02)
        power /= math.pi * math.sin(half) ** 2
        return lamp._replace(intensity=power, radius=radius, flat=True, cone=math.cos(half))
    cone = math.cos(light.spot_size / 2) if light.type == "SPOT" else -1
    return lamp._replace(intensity=power / (4 * math.pi), radius=radius, cone=cone)


def is_boundless(inventory: Inventory, scene: bpy.types.Scene) -> bool:
    """Whether fog or streamed tiles can show shadows where the inventory has nothing."""
    if inventory.table["streams"].any():
        return True
    nodes = scene.world.node_tree.nodes if scene.world and scene.world.node_tree else ()
    return any(node.type == "OUTPUT_WORLD" and node.inputs["Volume"].is_linked for node in nodes)
