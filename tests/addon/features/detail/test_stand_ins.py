"""Simplified dense meshes, and scatters, against the full ones."""

import bpy
import detailed
import numpy as np
import pytest
import scans
import scatters
import scenes
from detailed import rendered, scan, triangles
from mathutils import Vector

import octant
from octant.addon.base import preferences
from octant.addon.features.detail import mesh_arrays, meshoptimizer
from octant.addon.geometry.meshes import delete_vertices
from octant.core.pictures import to_linear


@pytest.fixture(params=["meshoptimizer", "Decimate"])
def simplifier(request, monkeypatch):
    if request.param == "Decimate":
        monkeypatch.setattr(meshoptimizer, "simplifier", lambda: None)
    elif not meshoptimizer.simplifier():
        pytest.skip("this Blender has no meshoptimizer")


def test_a_stand_in_stays_within_the_error_and_keeps_its_border(studio, simplifier):
    obj = scenes.add("Scan", scans.mesh(8000, opening=0.8), (0, 30, 0))
    with octant.unculled():
        (full,) = rendered()["Scan"]
    (reduced,) = rendered()["Scan"]
    assert len(reduced) < len(full) / 3
    assert detailed.pixels_between(full, reduced) <= studio.octant.detail_error
    border = np.array([each.co for each in obj.data.vertices[-90:]]) + obj.location
    gaps = np.linalg.norm(reduced.reshape(-1, 1, 3) - border, axis=2).min(axis=0)
    assert gaps.max() < 1e-4


def shade_by(obj, kind, output, **settings):
    tree = scenes.material(obj).node_tree
    node = tree.nodes.new(f"ShaderNode{kind}")
    for name, value in settings.items():
        setattr(node, name, value)
    tree.links.new(node.outputs[output], tree.nodes["Principled BSDF"].inputs["Base Color"])


def test_stand_ins_look_like_their_meshes(studio, tmp_path, simplifier):
    studio.octant.detail_error = 1
    made = [scan(f"Scan {k}", (2.2 * (k % 3 - 1), 11, 2.2 * (k // 3 - 1))) for k in range(9)]
    scans.wear(made[0], scans.picture(tmp_path / "a.png", 128))
    shade_by(made[1], "TexCoord", "Generated")
    shade_by(made[2], "TexCoord", "Object")
    colours = made[3].data.color_attributes.new("Paint", "BYTE_COLOR", "POINT")
    colours.data.foreach_set("color", [c for v in made[3].data.vertices for c in (*v.co, 1)])
    made[3].data.attributes.default_color_name = "Paint"
    shade_by(made[3], "VertexColor", "Color")
    for colour in ((1, 0, 0, 1), (0, 0, 1, 1)):
        scenes.material(made[4], Base_Color=colour)
    made[4].data.polygons.foreach_set(
        "material_index", [face.center.x > 0 for face in made[4].data.polygons]
    )
    leaning = [vertex.normal + Vector((0.3, 0, 0.3)) for vertex in made[5].data.vertices]
    made[5].data.normals_split_custom_set_from_vertices([each.normalized() for each in leaning])
    made[6].data.shade_flat()
    shade_by(made[7], "ObjectInfo", "Random")
    shade_by(made[8], "ObjectInfo", "Color")
    made[8].color, made[8].scale.x = (0, 1, 0, 1), -1
    assert max(triangles().values()) < 4000
    assert detailed.likeness(tmp_path) > 40


def test_objects_that_share_a_mesh_share_its_stand_in_and_keep_their_look(studio, tmp_path):
    first = scan("First", (-3, 20, 0))
    shade_by(first, "TexCoord", "Generated")
    scenes.add("Second", first.data, (0, 20, 0))
    scenes.add("Unseen", first.data, (0, 19, 3), visible_camera=False)
    scenes.add("Holdout", first.data, (-3, 17, 1), is_holdout=True)
    slot = scenes.add("Own Colour", first.data, (3, 20, 0)).material_slots[0]
    slot.link, slot.material = "OBJECT", scenes.material(scenes.cube("Far", (0, -9, 0)))

    def drawn(depsgraph):
        every = (each.object for each in depsgraph.object_instances if each.object.type == "MESH")
        sizes = {obj.data.as_pointer(): len(obj.data.polygons) for obj in every}
        return [each for each in sizes.values() if each > 6]

    assert sum(rendered(drawn)) < 8000
    assert detailed.likeness(tmp_path) > 48


def test_deforming_meshes_keep_their_topology_and_still_modifiers_do_not(studio):
    keyed, waving, mirrored = (
        scan(name, (len(name) * 9 - 60, 200, 0)) for name in ("Keyed", "Waving", "Mirrored")
    )
    keyed.shape_key_add()
    waving.modifiers.new("Wave", "WAVE")
    mirrored.modifiers.new("Array", "ARRAY")
    mirrored.keyframe_insert("location")
    found = rendered()
    assert len(found["Keyed"][0]) == len(found["Waving"][0]) == len(keyed.data.polygons)
    assert len(found["Mirrored"][0]) < 2000 and np.ptp(found["Mirrored"][0][..., 0]) > 3.5


def test_the_cache_goes_by_content(studio, monkeypatch):
    built, read = [], mesh_arrays.read
    obj = scan("Scan", (0, 90, 0))
    assert bpy.ops.octant.build_stand_ins() == {"FINISHED"}
    monkeypatch.setattr(mesh_arrays, "read", lambda mesh: built.append(1) or read(mesh))
    scan("Copy", (9, 90, 0))
    assert max(triangles().values()) < 2000 and not built
    obj.data.transform(np.diag([1, 1, 5, 1]).tolist())
    assert np.ptp(rendered()["Scan"][0][..., 2]) > 8 and built
    built.clear()
    bpy.ops.octant.clear_detail_cache()
    assert max(triangles().values()) < 8000 and built


def test_a_cache_that_cannot_be_written_costs_no_picture(studio, tmp_path, caplog):
    (tmp_path / "file").touch()
    preferences.current().detail_folder = str(tmp_path / "file/cache")
    obj = scan("Scan", (0, 90, 0))
    assert triangles() == {"Scan": len(obj.data.polygons)}
    assert "choose another folder" in caplog.text
    with pytest.raises(RuntimeError, match="choose another folder"):
        bpy.ops.octant.build_stand_ins()


@pytest.mark.parametrize("culled", [False, True])
def test_each_instance_gets_its_own_level(scene, studio, culled):
    places = [(x * (4 + y) / 20, 4 + y, 0) for y in range(0, 400, 10) for x in (-4, 4)]
    source = bpy.data.objects.new("Source", scans.mesh(8000))
    obj = scatters.scatter(places, source=source)
    if not culled:
        obj.modifiers.remove(obj.modifiers[-1])
    found = sorted(rendered()["Scatter"], key=lambda each: each[..., 1].mean())
    np.testing.assert_allclose([f[..., 1].mean() for f in found], np.array(places)[:, 1], atol=0.5)
    assert len(found[0]) >= 2000 and len(found[-1]) < 600


@pytest.mark.parametrize(("depth", "tolerance"), [(0, 0.03), (2, 0.06)], ids=["layer", "cloud"])
def test_thinning_keeps_coverage_and_colour(scene, studio, tmp_path, depth, tolerance):
    rng = np.random.default_rng(0)
    places = rng.uniform((-8, 99, -8), (8, 99 + depth, 8), (40_000, 3))
    source = bpy.data.objects.new("Speck", scans.mesh(100))
    source.data.transform(np.diag([0.03, 0.03, 0.03, 1]).tolist())
    scenes.material(source, Base_Color=(0.2, 0.8, 0.1, 1))
    scatters.scatter(places, source=source)
    studio.cycles.samples, studio.octant.detail_error = 64, 0.8
    assert rendered(lambda depsgraph: len(depsgraph.object_instances)) < 10_000
    full, thinned = map(to_linear, detailed.both_pictures(tmp_path))
    np.testing.assert_allclose(thinned.mean(axis=(0, 1)), full.mean(axis=(0, 1)), rtol=tolerance)


def test_a_decal_keeps_the_mesh_under_it_whole(studio):
    hull, _ = scan("Hull", (-3, 30, 0), scale=(3, 3, 3)), scan("Boulder", (3, 30, 0))
    scenes.cube("Ground", (0, 30, -1), scale=(20, 20, 0.5))
    assert max(triangles().values()) < 8000
    patch = scans.mesh(8000)
    patch.transform(np.diag([1.002] * 3 + [1]).tolist())
    delete_vertices(patch, np.array([each.co.y > -0.7 for each in patch.vertices]))
    scenes.add("Decal", patch, parent=hull)
    found = triangles()
    assert found["Hull"] == len(hull.data.polygons) > found["Boulder"]


@pytest.mark.parametrize("matte", ["use_pass_object_index", "use_pass_cryptomatte_object"])
def test_objects_stay_themselves_in_a_matte(studio, matte):
    scenes.add("Second", scan("First", (-3, 90, 0)).data, (3, 90, 0))
    setattr(studio.view_layers[0], matte, True)
    assert max(triangles().values()) < 2000
    drawn = rendered(lambda depsgraph: {each.object.name for each in depsgraph.object_instances})
    assert drawn == {"First", "Second", "Camera", "Sun"}


def test_a_source_that_is_lit_apart_gets_no_stand_in(scene, studio):
    source = scan("Source", (0, -9, 0), 600, hide_render=True)
    obj = scatters.scatter([(x, 200, 0) for x in range(-9, 9, 3)], source=source)
    obj.modifiers[0].node_group.nodes["Object Info"].inputs["As Instance"].default_value = True
    reduced = triangles()["Scatter"]
    bpy.data.objects["Sun"].light_linking.receiver_collection = lit = scenes.collection(
        "Lit", False
    )
    lit.objects.link(source)
    assert triangles()["Scatter"] == 6 * len(source.data.polygons) > reduced
