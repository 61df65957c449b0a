"""Giving a splat object a shape to crop by."""

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from . import census, controls, readout, storage
from .snapshots import Snapshot


def add_shape(modifier: bpy.types.NodesModifier, sphere: bool) -> bpy.types.Object:
    """An empty around the bulk of the capture, which follows it."""
    obj = modifier.id_data
    low, high = census.bulk_bounds(obj)
    half = np.maximum((high - low) / 2, 1e-3)
    shape = bpy.data.objects.new(f"{obj.name} Crop", None)
    shape.empty_display_type, shape.parent = "SPHERE" if sphere else "CUBE", obj
    shape.location, shape.scale = (low + high) / 2, [half.max()] * 3 if sphere else half
    _crop_by(obj, shape)
    controls.CROP_SPHERE.set(modifier, sphere)
    return shape


def copy_shape(source: bpy.types.Object, duplicate: bpy.types.Object) -> None:
    """Give a duplicate a crop of its own, which lies on it as the source's lies on the source."""
    modifier = storage.modifier_of(source)
    shared, name = controls.CROP.get(modifier), f"{duplicate.name} Crop"
    if shared.parent == source:
        shape = shared.copy()
        shape.name, shape.parent = name, duplicate
        shape.matrix_parent_inverse = shared.matrix_parent_inverse
    else:  # it belongs to the scene, and a copy of a mesh would be rendered
        shape, box = bpy.data.objects.new(name, None), readout.shape_matrix(shared)
        shape.empty_display_type = "SPHERE" if controls.CROP_SPHERE.get(modifier) else "CUBE"
        shape.matrix_basis, shape.parent = Matrix(box), duplicate
        _place(shape, source, box)
    _crop_by(duplicate, shape)


def attach(shape: bpy.types.Object, obj: bpy.types.Object, to_world: Floats) -> None:
    shape.parent = obj
    _place(shape, obj, to_world)


def keep_through_apply(shape: bpy.types.Object, before: Snapshot) -> None:
    """Applying a parent's uneven scale drops the shear of a child that is turned against it."""
    obj = shape.parent
    applied = storage.last_applied(obj.data)
    if not before.shape or np.allclose(applied, before.applied):
        return
    was, now = before.to_world[:3, :3] @ before.applied, np.array(obj.matrix_world)[:3, :3] @ applied
    stayed = np.abs(was - now).max() <= 1e-4 * np.abs(was).max()
    if stayed and not np.allclose(shape.matrix_world, before.shape.to_world, atol=1e-5):
        _place(shape, obj, before.shape.to_world)


def _place(shape: bpy.types.Object, parent: bpy.types.Object, to_world: Floats) -> None:
    """Through the parent inverse, which can hold a shear and leaves the shape's keys alone."""
    inverse = parent.matrix_world.inverted_safe()
    shape.matrix_parent_inverse = inverse @ Matrix(to_world) @ shape.matrix_basis.inverted_safe()


def _crop_by(obj: bpy.types.Object, shape: bpy.types.Object) -> None:
    editable = (
        each for each in obj.users_collection if each.is_editable and not each.override_library
    )
    next(editable, bpy.context.scene.collection).objects.link(shape)
    controls.CROP.set(storage.modifier_of(obj), shape)
