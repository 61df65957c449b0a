"""Giving a splat object a shape to crop by."""

import bpy
import numpy as np
from mathutils import Matrix

from ....core.arrays import Floats
from ...geometry.splats import controls, storage
from ...geometry.splats.anchor_edges import Anchors
from . import modifier_values, statistics
from .snapshots import Snapshot


def add_shape(modifier: bpy.types.NodesModifier, sphere: bool) -> bpy.types.Object:
    """Crop by a new empty around the bulk of the capture, parented to it."""
    obj = modifier.id_data
    low, high = statistics.bulk_bounds(obj)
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
        shape, box = bpy.data.objects.new(name, None), modifier_values.shape_matrix(shared)
        shape.empty_display_type = "SPHERE" if controls.CROP_SPHERE.get(modifier) else "CUBE"
        shape.matrix_basis, shape.parent = Matrix(box), duplicate
        _place(shape, source, box)
    _crop_by(duplicate, shape)


def attach(shape: bpy.types.Object, obj: bpy.types.Object, to_world: Floats) -> None:
    shape.parent = obj
    _place(shape, obj, to_world)


def keep_through_apply(shape: bpy.types.Object, before: Snapshot, anchors: Anchors) -> None:
    """Restore the shear that Apply and Set Origin drop under an unevenly scaled parent."""
    to_world = np.array(shape.parent.matrix_world)
    if not before.shape or before.shape.uid != shape.session_uid:
        return
    applied = anchors is not before.anchors and before.distance_to(anchors, to_world) == 0
    if applied and not np.array_equal(to_world, before.to_world):
        drift = np.abs(np.array(shape.matrix_world) - before.shape.to_world)[:3, :3].max()
        if drift > 1e-5 * np.abs(before.shape.to_world[:3, :3]).max():
            _place(shape, shape.parent, before.shape.to_world)


def _place(shape: bpy.types.Object, parent: bpy.types.Object, to_world: Floats) -> None:
    """Place a shape by its parent inverse, which can hold a shear and leaves its keys alone."""
    inverse = parent.matrix_world.inverted_safe()
    shape.matrix_parent_inverse = inverse @ Matrix(to_world) @ shape.matrix_basis.inverted_safe()


def _crop_by(obj: bpy.types.Object, shape: bpy.types.Object) -> None:
    editable = (c for c in obj.users_collection if c.is_editable and not c.override_library)
    next(editable, bpy.context.scene.collection).objects.link(shape)
    controls.CROP.set(storage.modifier_of(obj), shape)
