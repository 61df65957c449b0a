"""Splat objects in a test scene, and what their modifier gives."""

import bpy
import numpy as np
import pytest
import scenes
from mathutils import Matrix

HAS_NATIVE = bpy.app.version >= (5, 3)
needs_native = pytest.mark.skipif(not HAS_NATIVE, reason="Blender's own splats need 5.3")
OUTPUTS = ["INSTANCES", pytest.param("NATIVE", marks=needs_native)]


def import_splats(path, **options):
    assert bpy.ops.octant.import_splats(filepath=str(path), **options) == {"FINISHED"}
    return bpy.context.object


def drawn(obj):
    """The evaluated point attributes, by name."""
    geometry = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).evaluated_geometry()
    found = {}
    for attribute in (geometry.pointcloud or geometry.mesh).attributes:
        if attribute.domain == "POINT" and len(attribute.data) and attribute.name[0] != ".":
            field = next(f for f in ("value", "vector", "color") if hasattr(attribute.data[0], f))
            values = np.empty(
                (len(attribute.data), np.size(getattr(attribute.data[0], field))), "f4"
            )
            attribute.data.foreach_get(field, values.ravel())
            found[attribute.name] = values
    return found


def drawn_count(obj):
    attributes = drawn(obj)
    return len(attributes.get("position", ())) // (4 if "splat_corner" in attributes else 1)


def aim(camera_to_world):
    """A camera whose focal length is the frame's width, as the reference's is."""
    cam = scenes.camera()
    cam.matrix_world, cam.data.lens, cam.data.clip_start = Matrix(camera_to_world), 36, 0.01
    return cam


def linear_reference(reference, splats, camera, size):
    """Blended and averaged in linear light, as a path tracer does."""
    fine = reference.render(splats, camera, 3 * size, (3 * size,) * 2, 0, linear_blend=True)
    fine = np.where(fine < 0.04045, fine / 12.92, ((fine + 0.055) / 1.055) ** 2.4)
    light = fine.reshape(size, 3, size, 3, 3).mean(axis=(1, 3))
    return np.where(light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
