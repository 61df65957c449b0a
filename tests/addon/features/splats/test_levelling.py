"""Levelling and scaling splat objects, and the bounds by which Blender frames them."""

import bpy
import captures
import known_shapes as shapes
import numpy as np
import pytest
import scenes
from mathutils import Euler, Matrix, Vector
from splat_scenes import import_splats

from octant.addon.features.splats import picking, statistics
from octant.addon.geometry.splats import controls, storage

TOP = Vector((0, 0, 1))


@pytest.fixture
def place(scene, tmp_path):
    """A ball on a ground at Z = 0, among floaters."""
    parts = shapes.ground(24, 2), shapes.ball(300, 0.5, (0, 0, 0.5)), shapes.strays(20, 9, 0.01)
    values = shapes.together(*parts)
    path = captures.write_ply(tmp_path / "place.ply", captures.columns(len(values["x"])) | values)
    return import_splats(path, up_axis="Z", lod=False)


def world(obj):
    bpy.context.view_layer.update()
    return obj.matrix_world.copy()


def assert_level(matrix):
    corners = [matrix @ Vector(each) for each in ((2, 2, 0), (-2, 2, 0), (0, -2, 0))]
    assert max(abs(corner.z) for corner in corners) < 0.01 and (matrix @ TOP).z > 0.3


def test_it_turns_the_least_and_children_follow(place):
    place.location, place.rotation_euler = (5, 6, 7), (2.5, 0.4, 1)
    child, before = scenes.add("Child", None, (1, 2, 3), parent=place), world(place)
    assert bpy.ops.octant.level_splats() == {"FINISHED"}
    assert_level(level := world(place))
    turn = (level @ before.inverted()).to_quaternion()
    assert turn.angle == pytest.approx(before.col[2].xyz.angle(TOP), abs=0.01)
    assert (level.translation - Vector((5, 6, 0))).length < 0.2
    assert (world(child).translation - level @ Vector((1, 2, 3))).length < 1e-5
    bpy.ops.octant.level_splats()
    np.testing.assert_allclose(world(place), level, atol=1e-3)


def test_a_mesh_crop_goes_along_unless_another_capture_uses_it(place):
    place.rotation_euler.x, shape = 0.4, scenes.cube("Shape", (0, 0, 0), scale=(3, 2, 2))
    bpy.ops.octant.add_mesh_crop(mesh=shape.name)
    before = world(place).inverted() @ world(shape)
    bpy.ops.octant.level_splats()
    bpy.ops.octant.scale_splats_by_points(point_1=(0, 0, 0), point_2=(1, 0, 0), length=5)
    assert_level(world(place))
    np.testing.assert_allclose(world(place).inverted() @ world(shape), before, atol=1e-4)

    bpy.context.scene.collection.objects.link(other := place.copy())
    before = world(shape)
    controls.CROP.set(storage.modifier_of(other), shape)
    bpy.ops.octant.scale_splats_by_points(point_1=(0, 0, 0), point_2=(1, 0, 0), length=2)
    assert world(shape) == before


def test_under_an_uneven_parent_and_after_applying_a_mirrored_transform(place):
    applied = Matrix.LocRotScale((1, 2, 3), Euler((1, 2, 0.5)), (-2, 1, 1.5))
    place.matrix_world = applied
    bpy.ops.object.transform_apply()
    place.parent = scenes.add("Parent", None, (3, 0, 1), rotation_euler=(1, 0, 1), scale=(1, 3, 2))
    place.rotation_mode, place.delta_location = "QUATERNION", (0, 1, 0)
    before, parent = world(place), world(place.parent)
    bpy.ops.octant.level_splats()
    assert_level(world(place) @ applied)
    assert (world(place) @ before.inverted()).to_3x3().is_orthogonal_axis_vectors
    assert world(place.parent) == parent


def test_three_points_in_any_order_and_then_a_length(place):
    place.rotation_euler, corners = (2.8, 0.3, 0), ((1, 1, 0), (-1, 1, 0), (0, -1, 0))
    for order in corners, corners[::-1]:
        points = {f"point_{n + 1}": world(place) @ Vector(p) for n, p in enumerate(order)}
        bpy.ops.octant.level_splats_by_points(**points)
        assert_level(world(place))
    ends = world(place) @ Vector((1, 1, 0)), world(place) @ Vector((1, 1, 2))
    bpy.ops.octant.scale_splats_by_points(point_1=ends[0], point_2=ends[1], length=5)
    assert_level(world(place))
    assert tuple(place.scale) == pytest.approx((2.5,) * 3)
    assert picking.surface_point(place, world(place) @ (3 * TOP), -TOP).z == pytest.approx(
        2.5, 0.05
    )
    flat = {"point_1": (0, 0, 0), "point_2": (1, 0, 0), "point_3": (0, 1, 0)}
    bpy.ops.octant.level_splats_by_points(**flat, flip=True)
    assert (world(place) @ TOP).z == pytest.approx(-2.5, abs=0.01)


def test_refusals_change_nothing(place, tmp_path):
    def refused(words, operator=bpy.ops.octant.level_splats, **options):
        obj = bpy.context.object
        before = world(obj), obj.matrix_basis.copy()
        with pytest.raises(RuntimeError, match=words):
            operator(**options)
        assert (world(obj), obj.matrix_basis) == before

    place.rotation_euler.x, ends = 0.5, {"point_1": (0, 0, 0), "point_2": (1, 1, 1)}
    refused("in a line", bpy.ops.octant.level_splats_by_points, **ends, point_3=(2, 2, 2))
    refused("point_3", bpy.ops.octant.level_splats_by_points, **ends)
    refused("The length must", bpy.ops.octant.scale_splats_by_points, **ends, length=0)
    place.constraints.new("LIMIT_ROTATION").use_limit_x = True
    place.constraints[0].min_x = place.constraints[0].max_x = 0.5
    refused("constraint")
    place.constraints.clear()
    controls.MAX_SIZE.set(storage.modifier_of(place), 0.12)  # which leaves out the ground
    refused("No ground")
    place.keyframe_insert("location")
    refused("keys")

    bpy.data.libraries.write(str(tmp_path / "library.blend"), {place})
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["place"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    bpy.context.view_layer.objects.active = linked.objects[0]
    refused("is linked")


def test_the_bounds_are_the_shown_subjects(place):
    def assert_bounds(low, high):
        place.update_tag()
        evaluated = place.evaluated_get(bpy.context.evaluated_depsgraph_get())
        for corners in np.array(evaluated.bound_box), statistics.subject_corners(place):
            np.testing.assert_allclose([corners.min(0), corners.max(0)], [low, high], atol=0.2)

    place.octant.drawn_sorted, modifier = True, storage.modifier_of(place)
    assert_bounds((-2, -2, 0), (2, 2, 1))
    controls.MAX_SIZE.set(modifier, 0.12)
    assert_bounds((-0.5, -0.5, 0), (0.5, 0.5, 1))
    controls.MAX_SIZE.set(modifier, 0)
    controls.CROPS[0][0].set(modifier, scenes.add("Crop", None, (2, 2, 0)))
    assert_bounds((1, 1, 0), (2, 2, 0))
