"""How far lamps spread their light, and where shadows can show."""

import math

import bpy
import numpy as np

from ...core.arrays import Floats
from .inventory import Inventory


def sun_spread(light: bpy.types.Light) -> float:
    return math.tan(min(light.angle / 2, 1.57))


def lamp_radius(light: bpy.types.Light, matrix: Floats) -> float:
    radius = light.shadow_soft_size
    if light.type == "AREA":
        oblong = light.shape in {"RECTANGLE", "ELLIPSE"}
        radius = math.hypot(light.size, light.size_y if oblong else light.size) / 2
    return radius * np.linalg.norm(matrix[:3, :3], axis=0).max(initial=1)


def is_boundless(inventory: Inventory, scene: bpy.types.Scene) -> bool:
    """Whether fog or streamed tiles can show shadows where the inventory has nothing."""
    if inventory.table["streams"].any():
        return True
    nodes = scene.world.node_tree.nodes if scene.world and scene.world.node_tree else ()
    return any(node.type == "OUTPUT_WORLD" and node.inputs["Volume"].is_linked for node in nodes)
