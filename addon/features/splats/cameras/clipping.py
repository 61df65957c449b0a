"""Clipping distances that suit a capture's size, and follow its scale as Blender's do not."""

import bpy
import numpy as np

from .....core.arrays import Floats
from .....core.splats import origins

_CAMERAS, _SPLATS = 32, 20_000  # that are measured


def distances(places: Floats, centres: Floats | None) -> tuple[float, float]:
    """The near and the far distance for cameras at these places, in their own units."""
    middle, size = origins.bulk(places)
    if centres is None or not len(centres):
        return size / 1000, size * 1000
    sample = centres[:: len(centres) // _SPLATS + 1]
    away = np.linalg.norm(sample - middle, axis=1)
    size = max(size * bool(np.ptp(places, axis=0).any()), float(np.median(away))) or 1.0
    some = places[:: len(places) // _CAMERAS + 1]
    # On a long walk, what is in view is far nearer than the capture is large.
    clearance = np.median([np.linalg.norm(sample - each, axis=1).min() for each in some])
    near = np.clip(clearance / 20, size / 1e5, size / 1000)
    return float(near), float(np.clip(2 * away.max(), 100 * size, 1e4 * size))


def follow(camera: bpy.types.Camera, root: bpy.types.Object, near: float, far: float) -> None:
    """Drive the clipping by the root's scale. Simple expressions need no Python, nor Octant."""
    for name, distance in (("clip_start", near), ("clip_end", far)):
        driver = camera.driver_add(name).driver
        scale = driver.variables.new()
        scale.name, scale.type = "scale", "TRANSFORMS"
        scale.targets[0].id, scale.targets[0].transform_type = root, "SCALE_AVG"
        driver.expression = f"abs(scale) * {distance:.3g}"
