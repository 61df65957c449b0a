"""A measured render tells a scatter's modifier which cells to leave out."""

import bpy
import numpy as np
import pytest
import scatters
import scenes
from scenes import AHEAD, BEHIND

import octant
from octant.addon.features.instancing import rules
from octant.addon.geometry import hidden_cells
from octant.core.tracing import cells
from octant.core.tracing.cells import Cells

LEFT, RIGHT = (-3, 20, 0), (3, 20, 0)


def around(*places):
    return Cells(2.0, np.floor_divide(places, 2).astype(int))


def in_viewport():
    return scatters.places_in(bpy.context.evaluated_depsgraph_get())


def blocks():
    return {block.name for block in (*bpy.data.objects, *bpy.data.meshes)}


def measuring(obj, by_frame):
    """Call `hide` when a measured render does."""

    def decide(scene, depsgraph):
        if depsgraph.mode == "RENDER":
            hidden_cells.hide(obj, by_frame[scene.frame_current])

    return scatters.handling(
        render_pre=lambda *_: hidden_cells.hide(obj, None), frame_change_post=decide
    )


def test_nodes_and_numpy_agree_on_every_instances_cell(scene):
    scenes.camera()
    places = np.random.default_rng(0).integers(-400, 400, (1500, 3)) / 8  # many on a cell's face
    obj = scatters.scatter(places)
    obj.location.x = 64
    occupied, cell_of = cells.of(places.astype("f4"))
    with measuring(obj, {1: Cells(occupied.size, occupied.coordinates[::2])}):
        assert scatters.rendered_places() == set(map(tuple, places[cell_of % 2 == 1] + (64, 0, 0)))


@pytest.mark.parametrize("persistent", [False, True])
def test_cells_are_hidden_in_the_frame_that_measured_them(scene, tmp_path, persistent):
    scenes.set_up_render(scene, "CYCLES", (16, 16), 1)
    scene.octant.method = "RULES"  # so that only this test names the cells
    scene.render.film_transparent, scene.render.use_persistent_data = True, persistent
    scene.frame_end, scene.render.filepath = 3, str(tmp_path / "#")
    scenes.camera()
    obj, before = scatters.scatter([LEFT, RIGHT]), blocks()
    with measuring(obj, {1: around(LEFT), 2: around(RIGHT), 3: None}):
        bpy.ops.render.render(animation=True)
    covered = [np.asarray(scenes.Image.open(tmp_path / f"{k}.png"))[..., 3] for k in (1, 2, 3)]
    halves = [(each[:, :8].any(), each[:, 8:].any()) for each in covered]
    assert halves == [(False, True), (True, False), (True, True)] and blocks() == before


def test_cells_replace_the_rules_but_not_the_limits(scene):
    scenes.camera()
    obj = scatters.scatter([AHEAD, BEHIND, LEFT, (0, 90, 0)])
    scene.octant.max_distance = 50
    assert in_viewport() == scatters.rendered_places() == {AHEAD, LEFT}
    with measuring(obj, {1: around(LEFT)}):
        assert scatters.rendered_places() == {AHEAD, BEHIND}
    with hidden_cells.showing_all([obj]):
        assert in_viewport() == {AHEAD, BEHIND, LEFT}
    assert in_viewport() == scatters.rendered_places() == {AHEAD, LEFT}


def test_hiding_the_same_cells_again_evaluates_nothing(scene):
    scenes.camera()
    obj, updates = scatters.scatter([LEFT, RIGHT]), []
    hidden_cells.hide(obj, around(LEFT))
    assert in_viewport() == {LEFT, RIGHT}
    with scatters.handling(depsgraph_update_post=lambda *_: updates.append(1)):
        hidden_cells.hide(obj, around(LEFT))
        in_viewport()
    assert not updates


@pytest.mark.parametrize("how", ["crash", "save", "disable"])
def test_nothing_is_left_of_an_interrupted_render(scene, tmp_path, how):
    scenes.camera()
    obj, before = scatters.scatter([LEFT, RIGHT, BEHIND]), blocks()
    hidden_cells.hide(obj, around(LEFT))
    if how == "disable":
        octant.unregister()
        assert blocks() == before
        octant.register()
    else:
        with hidden_cells.showing_all([obj]):
            path = scenes.save(tmp_path / "a.blend", handlers=how == "save")
        bpy.ops.wm.open_mainfile(filepath=str(path))
    assert blocks() == before and in_viewport() == scatters.rendered_places() == {LEFT, RIGHT}


def test_only_scatters_that_would_obey_are_offered(scene):
    scenes.camera()
    plain, never, off, moved = (scatters.scatter([AHEAD], name) for name in "ABCD")
    never.octant.never_cull = True
    hidden_cells.RENDER.set(hidden_cells.CULLERS.on(off), False)
    hidden_cells.CULLERS.on(moved).use_pin_to_last = False
    moved.modifiers.new("Later", "ARRAY")
    assert hidden_cells.scatters(scene) == [plain]
    other = bpy.data.scenes.new("Other")
    other.collection.objects.link(plain)
    assert not hidden_cells.scatters(other)


@pytest.mark.parametrize("override", [False, True])
def test_a_linked_scatter_obeys(scene, tmp_path, override):
    scenes.camera()
    scatters.scatter([LEFT, RIGHT])
    library = scenes.save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, brought):
        brought.objects = ["Scatter"]
    bpy.context.scene.collection.objects.link(obj := brought.objects[0])
    if override:
        obj = obj.override_create(remap_local_usages=True)
    scenes.camera()
    before = blocks()
    with measuring(obj, {1: around(LEFT)}):
        assert scatters.rendered_places() == {RIGHT}
    assert blocks() == before and scatters.rendered_places() == {LEFT, RIGHT}


def blurred(scene):
    scene.render.use_motion_blur = True


def lit_in_another_layer(scene):
    lights = scenes.collection("Lights")
    scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), collection=lights)
    scene.view_layers.new("Lit")
    scene.view_layers[0].layer_collection.children["Lights"].exclude = True


def mirrored_by_an_override(scene):
    chrome = scenes.material(scenes.cube("Wall", (0, 9, 0)), Metallic=1, Roughness=0)
    bpy.data.objects["Wall"].data.materials.clear()
    scene.view_layers[0].material_override = chrome


def lit_for_renders_only(_scene):
    sun = scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(1.57, 0, 0))
    sun.hide_viewport = True


@pytest.mark.parametrize(
    "cause", [blurred, lit_in_another_layer, mirrored_by_an_override, lit_for_renders_only]
)
def test_the_rules_alone_keep_what_they_cannot_judge(scene, cause):
    scenes.camera()
    scatters.scatter([AHEAD, BEHIND])
    assert scatters.rendered_places() == {AHEAD}
    cause(scene)
    assert scatters.rendered_places() == {AHEAD, BEHIND}


def test_a_farm_that_switches_motion_blur_on_gets_every_instance(scene):
    scenes.camera()
    scatters.scatter([AHEAD, BEHIND])
    octant.unregister()
    assert scatters.rendered_places() == {AHEAD}
    blurred(scene)
    assert scatters.rendered_places() == {AHEAD, BEHIND}
    octant.register()


@pytest.mark.parametrize("first", ["objects", "instances"])
def test_the_interface_stays_locked_while_either_culling_needs_it(scene, first):
    scenes.camera()
    scene.octant.cull_render = True
    mesh = scenes.cube_mesh()
    scenes.ring(2, lambda name, place: scenes.add(name, mesh, place))
    bpy.ops.octant.instance_duplicates(whole_scene=True)
    steps = [lambda: setattr(scene.octant, "cull_render", False), bpy.ops.octant.release_instances]
    for step, locked in zip(steps[:: 1 if first == "objects" else -1], (True, False), strict=True):
        step()
        assert scene.render.use_lock_interface == locked


def test_the_panel_gives_the_rules_verdict_only_where_they_judge(scene):
    scenes.camera()
    scene.render.use_motion_blur = True
    obj = scatters.scatter([AHEAD])
    assert scene.render.use_lock_interface and not rules.why_renders_keep_all(obj, scene)
    scene.octant.method = "RULES"
    assert rules.why_renders_keep_all(obj, scene) == "motion blur is on"
