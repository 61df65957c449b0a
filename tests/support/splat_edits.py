"""Editing splat objects as a user does, and comparing what they look like afterwards."""

import bpy
import numpy as np
import scenes

import bmesh  # isort: skip (as a module, it exists only after bpy)

from octant.addon.geometry.splats import controls, storage
from octant.core.splats.covariance import covariance_of

SAME_DB = 45


def select(*objects):
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def join(*objects):
    select(*objects)
    assert bpy.ops.object.join("EXEC_DEFAULT", True) == {"FINISHED"}
    return objects[0]


def control(obj, **values):
    for name, value in values.items():
        getattr(controls, name.upper()).set(storage.modifier_of(obj), value)


def crop_of(obj):
    return controls.CROP.get(storage.modifier_of(obj))


def add_crop(obj):
    select(obj)
    bpy.ops.octant.add_crop()
    crop_of(obj).scale *= 0.6
    return crop_of(obj)


def edit(obj, change):
    select(obj)
    bpy.ops.object.mode_set(mode="EDIT")
    mesh = bmesh.from_edit_mesh(obj.data)
    mesh.verts.ensure_lookup_table()
    bpy.ops.mesh.select_all(action="DESELECT")
    change(mesh)
    bpy.ops.object.mode_set(mode="OBJECT")


def assert_among(splats, others, tolerance=1e-3):
    rows = np.square(splats.position[:, :, None] - others.position[:, None]).sum(0).argmin(1)
    ours, theirs = (
        (
            s.position,
            covariance_of(np.exp(s.log_scale), s.unit_rotation),
            s.opacity,
            s.with_sh_degree(3).sh,
        )
        for s in (splats, others[rows])
    )
    for pair in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(*pair, atol=tolerance, rtol=tolerance)


def assert_unchanged(after, before, least_db=SAME_DB, tolerance=1e-3):
    assert len(after[1]) == len(before[1])
    assert_among(after[1], before[1], tolerance)
    if after[0] is not None:
        assert before[0].max() > 0.1 and scenes.psnr(after[0], before[0]) > least_db
