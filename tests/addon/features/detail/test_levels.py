"""Subdivision, Multires and curves, against the distance to their full surfaces."""

import awkward
import bpy
import detailed
import numpy as np
import pytest
import scenes
import shots
from detailed import displaced, rendered, subdivided, triangles

import octant

FULL = 6 * 4**4 * 2


def multires(place):
    obj = scenes.cube("Thing", place)
    modifier = obj.modifiers.new("Multires", "MULTIRES")
    detail = displaced(subdivided("Sculpt", place), 0.1)
    detail.modifiers[0].levels, detail.modifiers[0].boundary_smooth = 4, "ALL"
    bpy.context.view_layer.objects.active = obj
    for _ in range(4):
        bpy.ops.object.multires_subdivide(modifier=modifier.name)
    with bpy.context.temp_override(selected_editable_objects=[obj, detail]):
        bpy.ops.object.multires_reshape(modifier=modifier.name)
    bpy.data.objects.remove(detail)


def arrayed(place):
    obj = subdivided("Thing", place)
    obj.modifiers.new("Array", "ARRAY").relative_offset_displace = (0, 0, 1.1)
    obj.modifiers.move(1, 0)


def twisted(place):
    subdivided("Thing", place).modifiers.new("Twist", "SIMPLE_DEFORM").angle = 2


def cone(place):
    bpy.ops.mesh.primitive_cone_add(vertices=5, location=place)
    mesh = bpy.context.object.data
    bpy.data.objects.remove(bpy.context.object)
    subdivided("Thing", place, mesh=mesh).modifiers.new("Wave", "WAVE").height = 0.1


def text(place):
    words = bpy.data.curves.new("Words", "FONT")
    words.body, words.extrude, words.resolution_u = "So", 0.1, 24
    scenes.add("Thing", words, place, rotation_euler=(1.5, 0, 0))


KINDS = {
    "smooth": lambda place: subdivided("Thing", place),
    "scaled": lambda place: subdivided("Thing", place, scale=(3, 0.2, 1)),
    "displaced": lambda place: displaced(subdivided("Thing", place)),
    "cable": lambda place: detailed.cable("Thing", place),
    **{each.__name__: each for each in (multires, arrayed, twisted, cone, text)},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_surface_stays_within_the_error(studio, kind):
    KINDS[kind]((0, 5, 0))
    counts = []
    for away in (4, 20, 90, 400):
        bpy.data.objects["Thing"].location.y = away
        with octant.unculled():
            (full,) = rendered()["Thing"]
        (reduced,) = rendered()["Thing"]
        assert detailed.pixels_between(full, reduced) <= studio.octant.detail_error
        counts.append(len(reduced))
    assert counts == sorted(counts, reverse=True) and counts[0] <= len(full) >= 4 * counts[-1]


def test_displacement_keeps_levels_that_a_smooth_surface_loses(studio):
    subdivided("Smooth", (-3, 30, 0))
    displaced(subdivided("Rough", (3, 30, 0)), 0.6)
    found = triangles()
    assert found["Rough"] >= 4 * found["Smooth"]


def test_the_error_and_the_resolution_decide(studio):
    subdivided("Ball", (0, 60, 0))
    coarse = triangles()["Ball"]
    studio.octant.detail_error /= 16
    fine = triangles()["Ball"]
    studio.octant.detail_error *= 16
    studio.render.resolution_x = studio.render.resolution_y = 96 * 16
    assert triangles()["Ball"] == fine > coarse
    studio.octant.reduce_detail = False
    assert triangles()["Ball"] == FULL


def test_what_shows_only_in_a_mirror_or_a_shadow_keeps_its_detail(studio):
    scenes.material(scenes.cube("Mirror", (-1, 3, 0), scale=(1, 0.01, 1)), Metallic=1, Roughness=0)
    subdivided("Mirrored", (-2, -3, 0))
    scenes.cube("Wall", (2, 6, 0), scale=(2, 0.1, 3))
    bpy.data.objects["Sun"].rotation_euler, bpy.data.objects["Sun"].data.angle = (1.2, 0, 0), 0
    subdivided("Shading", (1, 6 - 200 * np.sin(1.2), 200 * np.cos(1.2)))
    subdivided("Unseen", (60, -186, 72))
    found = triangles()
    assert min(found["Mirrored"], found["Shading"]) >= 16 * found["Unseen"]


def test_no_crack_opens_between_pieces_of_ground(studio):
    studio.camera.location.z = 3
    for row in range(3):
        mesh, near = bpy.data.meshes.new("Ground"), 6 + 80 * row
        points = [
            (x, y, np.sin(x) * np.cos(y + near) / 3) for y in range(0, 81, 20) for x in (-9, 0, 9)
        ]
        mesh.from_pydata(points, [], [(k, k + 1, k + 4, k + 3) for k in range(11) if k % 3 < 2])
        subdivided(f"Ground {row}", (0, near, 0), mesh=mesh)
    subdivided("Island", (30, 166, 0), mesh=mesh.copy())
    found = rendered()
    for row in (0, 1):
        sides = [found[f"Ground {row + k}"][0].reshape(-1, 3) for k in (0, 1)]
        edges = [np.unique(s[abs(s[:, 1] - 86 - 80 * row) < 1e-3].round(3), axis=0) for s in sides]
        np.testing.assert_allclose(*edges, atol=2e-3)
    assert len(found["Island"][0]) < len(found["Ground 2"][0])


def test_never_reduce_and_what_others_depend_on(studio):
    kept = scenes.collection("Heroes")
    kept.children.link(inner := scenes.collection("Inner", linked=False))
    kept.octant.never_reduce = subdivided("Hero", (0, 300, 0)).octant.never_reduce = True
    subdivided("Member", (9, 300, 0), collection=inner)
    wrap = scenes.cube("Decal", (0, 9, 0)).modifiers.new("Wrap", "SHRINKWRAP")
    wrap.target = subdivided("Target", (-9, 300, 0))
    subdivided("Extra", (20, 300, 0))
    found = triangles()
    assert found["Hero"] == found["Member"] == found["Target"] == FULL > found["Extra"]


def test_linked_overridden_and_instanced_objects_are_reduced(studio, tmp_path):
    homes = [scenes.collection(name) for name in ("Linked", "Overridden", "Kit")]
    for number, home in enumerate(homes):
        subdivided(home.name, (9 * number, 300, 0), collection=home)
        detailed.scan(f"{home.name} Scan", (9 * number, 300, 9), collection=home)
    _, overridden, kit = awkward.from_library(tmp_path / "library.blend", homes)
    awkward.override(overridden)
    studio.collection.children.unlink(kit)
    scenes.add("Kit Copy", instance_type="COLLECTION", instance_collection=kit)
    found = triangles()
    assert len(found) == 5 and max(found.values()) < 800
    assert [each.name for each in bpy.data.libraries] == ["library.blend"]
    studio.octant.reduce_detail = False
    assert min(triangles().values()) == FULL


def test_a_frame_is_the_same_alone_and_in_an_animation(studio, tmp_path):
    studio.frame_end, studio.octant.cull_render = 5, True
    studio.render.filepath = str(tmp_path / "frame")
    scenes.animate(studio.camera, "location", {1: (0, -300, 0), 3: (0, 0, 0), 5: (0, -90, 0)})
    subdivided("Ball", (-1, 6, 0))
    twisted((1, 7, 0))
    detailed.cable("Cable", (0, 7, 1))
    detailed.scan("Scan", (0, 7, -1))
    film = [triangles(each) for each in rendered(animation=True)]
    assert all(film[0][name] < film[2][name] > film[4][name] for name in film[2])
    for frame in (4, 1, 3, 5, 2):
        studio.frame_set(frame)
        assert triangles() == film[frame - 1]


@pytest.mark.parametrize("disc", [False, True])
def test_only_a_smooth_sky_gets_a_smaller_sampling_map(studio, disc):
    studio.world = world = bpy.data.worlds.new("Sky")
    if not world.node_tree:
        world.use_nodes = True
    (sky := world.node_tree.nodes.new("ShaderNodeTexSky")).sun_disc = disc
    world.node_tree.links.new(sky.outputs[0], world.node_tree.nodes["Background"].inputs[0])
    shots.street(studio)
    method = rendered(lambda depsgraph: depsgraph.scene_eval.world.cycles.sampling_method)
    assert method == ("AUTOMATIC" if disc else "MANUAL")
    assert not world.cycles.is_property_set("sampling_method")


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="with no window, 4.5 cannot add the modifier")
def test_smooth_by_angle_after_a_subdivision_is_no_obstacle(studio):
    bpy.context.view_layer.objects.active = obj = subdivided("Ball", (0, 200, 0))
    obj.select_set(True)
    bpy.ops.object.shade_auto_smooth()
    assert len(obj.modifiers) == 2 and triangles()["Ball"] < FULL / 4
