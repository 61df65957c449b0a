"""Points on the surface of splat objects."""

import bpy
import captures
import pytest
from mathutils import Vector
from splat_scenes import import_splats

from octant.addon.features.splats import picking
from octant.addon.geometry.splats import controls, storage


@pytest.mark.parametrize("quality", ["BALANCED", "LOSSLESS"])
def test_a_ray_follows_the_object_its_limits_and_an_applied_transform(scene, tmp_path, quality):
    path = captures.write_ply(tmp_path / "shell.ply", captures.surface(1500))
    obj = import_splats(path, quality=quality, up_axis="Z")
    top = picking.surface_point(obj, (0, 0, 9), (0, 0, -3))
    assert (top - Vector((0, 0, 1.126))).length < 0.04
    assert picking.surface_point(obj, (0, 0, 9), (0, 0, 1)) is None

    obj.location, obj.rotation_euler, obj.scale = (5, 1, 2), (1, 2, 3), (2, 3, -0.5)
    bpy.context.view_layer.update()
    eye, top = obj.matrix_world @ Vector((0, 0, 9)), obj.matrix_world @ top
    assert (picking.surface_point(obj, eye, top - eye) - top).length < 1e-4
    bpy.ops.object.transform_apply()
    assert (picking.surface_point(obj, eye, top - eye) - top).length < 1e-3

    controls.OPACITY.set(storage.modifier_of(obj), 0.002)
    assert picking.surface_point(obj, eye, top - eye) is None
    controls.OPACITY.set(storage.modifier_of(obj), 1.0)
    controls.MAX_SIZE.set(storage.modifier_of(obj), 1e-4)
    assert picking.surface_point(obj, eye, top - eye) is None
