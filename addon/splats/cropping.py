"""Giving a splat object a shape to crop by."""

import bpy
import numpy as np

from . import census, controls


def add_shape(modifier: bpy.types.NodesModifier, sphere: bool) -> bpy.types.Object:
    """An empty around the bulk of the capture, which follows it."""
    obj = modifier.id_data
    low, high = census.bulk_bounds(obj)
    half = np.maximum((high - low) / 2, 1e-3)
    shape = bpy.data.objects.new(f"{obj.name} Crop", None)
    shape.empty_display_type, shape.parent = "SPHERE" if sphere else "CUBE", obj
    shape.location, shape.scale = (low + high) / 2, [half.max()] * 3 if sphere else half
    editable = (
        each for each in obj.users_collection if each.is_editable and not each.override_library
    )
    next(editable, bpy.context.scene.collection).objects.link(shape)
    controls.CROP.set(modifier, shape)
    controls.CROP_SPHERE.set(modifier, sphere)
    return shape
