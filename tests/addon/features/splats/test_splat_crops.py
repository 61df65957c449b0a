"""Several crops of any shape, and the look, in the modifier and in exports."""

import bpy
import captures
import numpy as np
import pytest
import scenes
from mathutils import Matrix
from splat_edits import assert_unchanged, control, crop_of, join, select
from splat_scenes import drawn, import_splats

import bmesh  # isort: skip (as a module, it exists only after bpy)

import octant
from octant.addon.features.splats import cropping
from octant.addon.geometry.splats import controls, modifiers, storage

ops = bpy.ops.octant
LOOK = {"tint": (1, 0.8, 0.9, 1), "exposure": 0.3, "temperature": 0.5, "black_point": 0.1}
LOOK |= {"white_point": 0.9, "contrast": 0.7, "saturation": 1.4, "opacity": 0.6}


def assert_keeps(obj, look, every, wanted):
    assert 20 < wanted.sum() < len(wanted) - 20
    np.testing.assert_allclose(look(render=False)[1].position, every[:, wanted], atol=1e-4)
    obj.octant.display, obj.octant.pixel_error = "POINTS", 0
    matrix = np.array(obj.matrix_world)
    shown = drawn(obj)["position"] @ matrix[:3, :3].T + matrix[:3, 3]
    np.testing.assert_allclose(shown.T, every[:, wanted], atol=1e-4)


def test_crops_add_up_and_inverted_ones_cut_holes(add, look, scene):
    obj = add(2000, place=((0, 0, 0), (0.3, 0.2, 1), (1, 1, 1)))
    x, y, z = every = look(render=False)[1].position
    for name, kind, place in (("Box", "CUBE", (-1, 0, 0)), ("Ball", "SPHERE", (1, 0, 0))):
        scenes.add(name, location=place).empty_display_type = kind
        ops.add_mesh_crop(mesh=name)
    bpy.ops.mesh.primitive_torus_add(
        major_radius=1, minor_radius=0.4, major_segments=128, minor_segments=96
    )
    ring = bpy.context.object
    select(obj), ops.add_mesh_crop(mesh=ring.name)
    controls.CROPS[2].inverted.set(storage.modifier_of(obj), True)
    wanted = (np.abs([x + 1, y, z]).max(axis=0) < 1) | (np.linalg.norm([x - 1, y, z], axis=0) < 1)
    wanted &= np.hypot(np.hypot(x, y) - 1, z) > 0.4
    assert_keeps(obj, look, every, wanted)
    assert octant.stats(scene).splats_in_view == wanted.sum()

    twin = obj.copy()
    select(ring)
    assert cropping.capture_for(ring) == obj and ops.apply_crop() == {"FINISHED"}
    assert storage.info(obj).count == wanted.sum() and storage.info(obj).merged
    assert storage.info(twin).count == 2000 and not modifiers.crops(storage.modifier_of(obj))
    assert_keeps(obj, look, every, wanted)


@pytest.mark.parametrize("kind", ["overlapping", "hollow", "mixed normals", "mirrored"])
def test_a_mesh_crops_by_what_it_encloses(add, look, kind):
    obj = add(1500)
    every = look(render=False)[1].position
    wanted, mesh = np.abs(every).max(axis=0) < 1, bmesh.new()
    bmesh.ops.create_cube(mesh, size=2)
    if kind == "overlapping":
        bmesh.ops.translate(mesh, verts=bmesh.ops.create_cube(mesh, size=2)["verts"], vec=[0.5] * 3)
        wanted |= np.abs(every - 0.5).max(axis=0) < 1
    elif kind == "hollow":
        bmesh.ops.create_cube(mesh, size=1.5)
        bmesh.ops.reverse_faces(mesh, faces=mesh.faces[6:])
        wanted &= np.abs(every).max(axis=0) > 0.75
    else:
        bmesh.ops.create_cube(mesh, size=0.01, matrix=Matrix.Translation((3, 3, 3)))
        bmesh.ops.reverse_faces(mesh, faces=mesh.faces[:3] if kind == "mixed normals" else [])
    shape = scenes.cube("Shape")
    mesh.to_mesh(shape.data)
    shape.scale.x = -1 if kind == "mirrored" else 1
    ops.add_mesh_crop(mesh=shape.name)
    assert_keeps(obj, look, every, wanted)


@pytest.mark.parametrize("sphere", [False, True])
def test_a_new_crop_holds_the_whole_subject_and_stands_upright(add, look, tmp_path, sphere):
    values = captures.columns(3000)
    values["z"][:20], values["x"][:20] = np.linspace(3, 6, 20), 0  # a small head on a neck
    values["x"][20:30] += 500
    obj = import_splats(captures.write_ply(tmp_path / "a.ply", values), up_axis="Z")
    obj.rotation_euler = 0.3, 0.1, 1
    ops.add_crop(sphere=sphere)
    assert len(look(render=False)[1]) == 2990
    np.testing.assert_allclose(
        crop_of(obj).matrix_world.normalized().col[2][:3], (0, 0, 1), atol=1e-5
    )
    select(crop_of(obj)), ops.remove_crop(index=0)
    assert bpy.context.object == obj and not obj.children


def test_a_selected_crop_exports_its_capture(add, tmp_path):
    obj = add(200)
    ops.add_crop()
    crop_of(obj).scale *= 0.5
    ops.export_splats(filepath=str(tmp_path / "capture.ply"))
    select(crop_of(obj))
    ops.export_splats(filepath=str(tmp_path / "crop.ply"))
    assert 0 < len(captures.read(tmp_path / "crop.ply")) < 200
    assert (tmp_path / "crop.ply").read_bytes() == (tmp_path / "capture.ply").read_bytes()


def test_an_empty_crops_as_it_is_drawn_until_it_is_deleted(add, look):
    obj = add()
    every = look(render=False)[1].position
    ball = scenes.add("Ball", empty_display_type="SPHERE", empty_display_size=1.5)
    ops.add_mesh_crop(mesh=ball.name)
    assert_keeps(obj, look, every, np.linalg.norm(every, axis=0) < 1.5)
    select(ball), bpy.ops.object.delete()
    assert len(look(render=False)[1]) == 300


def test_the_look_is_the_same_in_renders_and_exports(add, look, tmp_path):
    obj = add(quality="LOSSLESS", lod=False)
    plain = look(render=False)[1]
    control(obj, **LOOK)
    before = look()
    light = np.array(LOOK["tint"][:3]) * 2 ** (0.3 + np.array([0.25, 0, -0.25]))
    colour = ((plain.colour.T * light ** (1 / 2.2) - 0.1) / 0.8 - 0.5) * 0.7 + 0.5
    grey = colour @ [[0.2126], [0.7152], [0.0722]]
    np.testing.assert_allclose(before[1].colour.T, grey + (colour - grey) * 1.4, atol=1e-4)
    np.testing.assert_allclose(before[1].opacity, plain.opacity * 0.6, atol=1e-5)
    bpy.data.objects.remove(obj)
    baked = import_splats(tmp_path / "out.ply", quality="LOSSLESS", lod=False)
    baked.octant.output = "INSTANCES"
    assert_unchanged(look(), before)


def test_join_keeps_each_captures_look(add, look):
    first, second = add(), add(seed=1)
    control(first, **LOOK), control(second, saturation=0.0, contrast=1.2)
    before = look(render=False)
    join(first, second)
    assert_unchanged(look(render=False), before)
