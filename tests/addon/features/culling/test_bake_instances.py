"""A bake carries a scatter's cells and an instanced set's members to a farm without Octant."""

import awkward
import bpy
import numpy as np
import pytest
import scatters
import scenes
import snapshots
from scenes import AHEAD, BEHIND

import octant
from octant.addon.features.culling import bake_record, bake_watch

O = bpy.ops.octant  # noqa: E741
LAST = 4
LEFT, FAR = (-20, 0, 0), (8, 40, 0)  # the camera turns to the first; a wall can cover the second
PLACES = {AHEAD, BEHIND, LEFT}


@pytest.fixture
def shot(scene):
    scenes.set_up_render(scene, size=(32, 32), samples=4)
    scene.frame_end, scene.octant.keep_distance, scene.octant.keep_shadows = LAST, 0, False
    scenes.pan(scenes.camera(), LAST, 90)
    scene.frame_set(1)
    return scene


def instance(collection, name="Set", location=(0, 0, 0), home=None):
    return scenes.add(
        name, None, location, home, instance_type="COLLECTION", instance_collection=collection
    )


def kit(places, name="Kit"):
    made = scenes.collection(name, linked=False)
    for number, place in enumerate(places):
        scenes.add(f"{name}{number}", scenes.cube_mesh(), place, made)
    return made


def linked(folder, collection):
    (found,) = awkward.from_library(folder / "library.blend", [collection])
    bpy.context.scene.collection.children.unlink(found)
    return found


def scatter(_folder):
    return scatters.scatter(sorted(PLACES))


def local_set(_folder):
    return instance(kit(sorted(PLACES)))


def linked_set(folder):
    return instance(linked(folder, kit(sorted(PLACES))))


def on_a_farm(*frames):
    """The instances that each frame's render has with Octant off."""
    octant.unregister()
    try:
        return [scatters.rendered_places(frame) for frame in frames]
    finally:
        octant.register()


def reopen(path, handlers=True):
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(path, handlers)))
    return bpy.context.scene


def unbaked():
    return bake_record.of(bpy.context.scene).unbaked_names


def coloured_at_random(objects):
    tree = (material := scenes.material(objects[0])).node_tree
    random = tree.nodes.new("ShaderNodeObjectInfo").outputs["Random"]
    tree.links.new(random, tree.nodes["Principled BSDF"].inputs["Base Color"])
    for obj in objects[1:]:
        obj.data.materials.append(material)


def test_a_farm_renders_the_same_pictures_from_less(shot, tmp_path):
    shot.frame_end, shot.octant.keep_shadows = 2, True
    shot.cycles.max_bounces = 0  # so that no noise differs
    scenes.pan(shot.camera, 2, 90)
    scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0.5, 0.5, 0))
    grid = [(x, y) for x in range(-57, 60, 6) for y in range(-57, 60, 6)]
    town = kit([(x + 9, y, -3) for x, y in grid], "Town")
    town.instance_offset.x = 9
    coloured_at_random(list(town.objects)[::7])
    town.children.link(spare := kit([(9, 9, 0)], "Spare"))
    spare.hide_render = True
    instance(linked(tmp_path, town))
    scatters.scatter([(x, y, 4) for x, y in grid])
    library = (tmp_path / "library.blend").read_bytes()
    full = []
    with octant.unculled():
        for frame in (1, 2):
            shot.frame_set(frame)
            full.append(scenes.render(tmp_path))

    O.prepare(pack=False)
    code = f"""
        import scatters
        result, scene = [], bpy.context.scene
        scene.render.filepath, scene.render.use_persistent_data = {str(tmp_path / "#")!r}, True
        bpy.ops.render.render(animation=True)
        for frame in (2, 1):
            heights = [z for _, _, z in scatters.rendered_places(frame)]
            result += heights.count(-3), heights.count(4)
    """
    counts = scenes.in_new_process(code, scenes.save(tmp_path / "farm.blend"))
    assert max(counts) < len(grid) * 0.6 and (tmp_path / "library.blend").read_bytes() == library
    for frame, picture in enumerate(full, 1):
        assert picture.std() > 0.05
        assert scenes.psnr(picture, scenes.read_picture(tmp_path / f"{frame}.png")) > 60
    shot.octant.cull_render = True
    assert scenes.psnr(full[1], scenes.render(tmp_path)) > 60 and not bake_record.outdated_by(shot)


@pytest.mark.parametrize("build", [scatter, local_set, linked_set])
def test_each_frame_has_its_own_until_cleared(shot, tmp_path, build):
    build(tmp_path)
    on_a_farm()  # which gives Lock Interface back
    reopen(tmp_path / "before.blend")
    before = snapshots.of_file()
    O.bake()
    O.bake()
    scene = reopen(tmp_path / "baked.blend")
    assert bake_record.of(scene).instancers == 1 and not unbaked()
    assert on_a_farm(LAST, 1) == [{LEFT}, {AHEAD}]
    scene.frame_set(1)
    assert bake_record.outdated_by(scene) is None
    O.clear_bake()
    names = [each.name for kind in snapshots.KINDS for each in getattr(bpy.data, kind)]
    assert not [name for name in names if "Bake" in name]
    assert snapshots.differences(before, snapshots.of_file()) == {}


@pytest.mark.parametrize("build", [scatter, linked_set])
def test_frames_outside_the_bake_are_whole(shot, tmp_path, build):
    build(tmp_path)
    O.bake(frame_start=1, frame_end=1)
    assert on_a_farm(0, 1, 2) == [PLACES, {AHEAD}, PLACES]


@pytest.mark.parametrize("build", [scatter, linked_set])
def test_short_gaps_and_open_shutters_hide_nothing(shot, tmp_path, build):
    build(tmp_path)
    shot.frame_end, shot.render.use_motion_blur = 14, True
    ahead, back = scenes.camera(), scenes.camera(turn=180)
    for frame, camera in {1: ahead, 2: back, 4: ahead, 6: back}.items():
        shot.timeline_markers.new("Cut", frame=frame).camera = camera
    O.bake()
    assert [AHEAD in places for places in on_a_farm(3, 6, 8)] == [True, True, False]


@pytest.mark.parametrize("build", [scatter, linked_set])
def test_a_lifted_bake_shows_all_and_comes_back(shot, tmp_path, build):
    build(tmp_path)
    O.bake()
    with octant.unculled():
        assert scatters.places_in(bpy.context.evaluated_depsgraph_get()) == PLACES
        bpy.ops.export_scene.fbx(filepath=str(tmp_path / "a.fbx"))
    assert b"Octant" not in (tmp_path / "a.fbx").read_bytes()
    assert on_a_farm(LAST, 1) == [{LEFT}, {AHEAD}]

    scenes.animate(shot.camera, "rotation_euler", {1: (np.pi / 2, 0, np.pi)})  # now it is stale
    assert BEHIND in scatters.rendered_places() and on_a_farm(1) == [{AHEAD}]

    with bake_watch.rendering(shot):
        crashed = scenes.save(tmp_path / "autosave.blend", handlers=False)
    bpy.ops.wm.open_mainfile(filepath=str(crashed))
    assert on_a_farm(1) == [{AHEAD}]


@pytest.mark.parametrize("build", [scatter, linked_set])
def test_undo_takes_the_bake_back(shot, tmp_path, build):
    build(tmp_path)
    before = scenes.user_state(), bpy.data.collections.keys()
    bpy.ops.ed.undo_push(message="Built")
    O.bake()
    bpy.ops.ed.undo_push(message="Bake")
    bpy.ops.ed.undo()
    assert (scenes.user_state(), bpy.data.collections.keys()) == before
    bpy.ops.ed.redo()
    assert on_a_farm(1) == [{AHEAD}]


@pytest.mark.parametrize("build", [scatter, local_set])
@pytest.mark.parametrize("how", ["scene", "append", "link"])
def test_the_bake_stays_in_its_shot(shot, tmp_path, build, how):
    name = (obj := build(tmp_path)).name
    O.bake()
    if how == "scene":
        bpy.data.scenes.new("Other").collection.objects.link(obj)
        bpy.context.view_layer.update()
        assert unbaked() == {"In another scene": [name]}
    else:
        path = scenes.save(tmp_path / "shot.blend")
        bpy.ops.wm.read_homefile(use_empty=True)
        getattr(bpy.ops.wm, how)(directory=f"{path}/Object/", filename=name)
    scenes.camera(turn=180)
    assert BEHIND in scatters.rendered_places()
    blocks = (*bpy.data.objects, *bpy.data.collections, *bpy.data.texts)
    assert not [each for each in blocks if "Bake" in each.name and not each.library]


def wall():
    return scenes.cube("Wall", (0, 30, 0), scale=(30, 1, 30))


@pytest.mark.parametrize("place", [scatters.scatter, lambda places: instance(kit(places))])
def test_what_one_view_layer_needs_stays(shot, place):
    shot.frame_end = 1
    place([AHEAD, FAR, BEHIND])
    walls = scenes.collection("Walls")
    walls.objects.link(cover := wall())
    shot.collection.objects.unlink(cover)
    O.bake()
    assert on_a_farm(1) == [{AHEAD}]
    shot.view_layers.new("Open").layer_collection.children["Walls"].exclude = True
    O.bake()
    assert on_a_farm(1) == [{AHEAD, FAR}]


def test_cells_may_change_size(shot):
    shot.frame_end = 2
    obj = scatters.scatter([AHEAD, BEHIND])
    obj.shape_key_add()
    wide = obj.shape_key_add()
    wide.data[0].co.y, wide.data[1].co.y = 90, -900
    scenes.animate(wide, "value", {1: 0, 2: 1})
    scenes.camera()
    O.bake()
    assert on_a_farm(1, 2) == [{AHEAD}, {(0, 90, 0)}]


def test_verify_checks_the_baked_cells(shot):
    shot.frame_end, shot.world = 1, bpy.data.worlds.new("Sky")
    scatters.scatter([AHEAD, (0, -4, 0)])
    O.bake()
    scenes.camera(turn=180)
    O.verify(width=16)
    assert octant.stats(shot).verified_db < 40


def test_a_scatter_that_renders_differently_is_left_to_the_rules(shot):
    scatters.scatter([AHEAD, BEHIND]).modifiers[0].show_viewport = False
    O.bake(frame_start=1, frame_end=1)
    assert unbaked() == {"Differs in renders": ["Scatter"]} and on_a_farm(1) == [{AHEAD}]


def test_a_member_stays_while_any_instance_or_the_scene_needs_it(shot):
    shot.frame_end = 1
    props = kit([AHEAD, BEHIND, LEFT])
    instance(props)
    instance(props, "Turned").rotation_euler.z = np.pi
    guide = instance(props, "Guide")
    guide.hide_render = True
    shot.collection.objects.link(member := props.objects["Kit2"])
    instance(props, "Moved", (25, 30, 0))
    O.bake()
    assert on_a_farm(1)[0] >= {AHEAD, (5, 30, 0)} and guide.instance_collection == props
    bpy.data.objects.remove(bpy.data.objects["Moved"])
    O.bake()
    assert on_a_farm(1) == [{AHEAD, BEHIND}]
    assert not member.hide_render and unbaked() == {"Used by others": ["Kit2"]}


@pytest.mark.parametrize("random", [False, True])
def test_nested_instances_are_thinned_too(shot, tmp_path, random):
    town, house = kit([], "Town"), kit([(0, 20, -5), (-20, 0, -5), (20, 0, -5)], "House")
    instance(kit([BEHIND], "Shed"), "Shed", home=town)
    instance(house, "House", home=town).parent = scenes.add("Hill", None, (0, 0, 5), town)
    if random:
        coloured_at_random(house.objects[:])
    instance(linked(tmp_path, town))
    O.bake()
    reopen(tmp_path / "baked.blend")
    whole = {AHEAD, LEFT, (20, 0, 0)}
    assert on_a_farm(1, LAST) == ([whole, whole] if random else [{AHEAD}, {LEFT}])
    assert unbaked() == ({"Some of its members": ["Set"]} if random else {})
    assert bake_record.outdated_by(bpy.context.scene) is None


def test_a_deleted_scene_leaves_no_stand_in(shot, tmp_path):
    empty = local_set(tmp_path)
    O.bake()
    bpy.context.window.scene = bpy.data.scenes.new("Other")
    bpy.data.batch_remove([shot, empty])
    reopen(tmp_path / "other.blend")
    assert not [each for each in (*bpy.data.collections, *bpy.data.texts) if "Bake" in each.name]


def test_random_values_are_kept_at_the_price_of_a_member_needed_at_times(shot):
    def randoms():
        every = bpy.context.evaluated_depsgraph_get().object_instances
        return {each.object.name: each.random_id for each in every if each.object.type == "MESH"}

    props = kit([BEHIND, AHEAD, LEFT])
    coloured_at_random(props.objects[:])
    instance(props)
    before = randoms()
    O.bake()
    assert randoms() == {name: before[name] for name in ("Kit1", "Kit2")}
    assert unbaked() == {"Some of its members": ["Set"]}


def test_passes_colours_and_light_linking_are_as_they_were(shot, tmp_path):
    props = kit([BEHIND, AHEAD, LEFT, (4, 20, 0)])
    tree = scenes.material(timed := props.objects["Kit1"]).node_tree
    colour = tree.nodes.new("ShaderNodeObjectInfo").outputs["Color"]
    tree.links.new(colour, tree.nodes["Principled BSDF"].inputs["Base Color"])
    timed.parent, timed.pass_index = scenes.add("Root", collection=props), 3
    instance(linked(tmp_path, props)).color = (1, 0, 0, 1)
    sun = scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(1.2, 0, 0))
    unlit = sun.light_linking.receiver_collection = scenes.collection("Unlit", linked=False)
    unlit.objects.link(bpy.data.objects["Kit3"])
    unlit.collection_objects[0].light_linking.link_state = "EXCLUDE"
    layer, output = shot.view_layers[0], shot.render.image_settings
    layer.use_pass_cryptomatte_object = layer.use_pass_cryptomatte_asset = True
    layer.use_pass_object_index, shot.render.filepath = True, str(tmp_path / "a.exr")
    if bpy.app.version >= (5, 0):
        output.media_type, output.use_exr_interleave = "MULTI_LAYER_IMAGE", True
    output.file_format, output.exr_codec = "OPEN_EXR_MULTILAYER", "NONE"

    def pixels():
        bpy.ops.render.render(write_still=True)
        return (tmp_path / "a.exr").read_bytes()[-100_000:]  # the header tells the time

    full = pixels()
    O.bake()
    assert pixels() == full and on_a_farm(1) == [{AHEAD, (4, 20, 0)}]
    sun.light_linking.receiver_collection = None
    assert pixels() != full


@pytest.mark.parametrize("overridden", [False, True])
def test_an_empty_from_a_library_is_reported(shot, tmp_path, overridden):
    instance(kit([AHEAD, BEHIND]), home=(home := scenes.collection("Home")))
    (home,) = awkward.from_library(tmp_path / "library.blend", [home])
    if overridden:
        awkward.override(home)
    shot.frame_end = 1
    O.bake()
    assert unbaked() == {"Linked": ["Set"]} and on_a_farm(1) == [{AHEAD, BEHIND}]


def test_a_library_that_gains_an_object_makes_the_bake_stale(shot, tmp_path):
    linked_set(tmp_path)
    O.bake()
    path = scenes.save(tmp_path / "shot.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.context.scene.collection.children.link(held := bpy.data.collections["Kit"])
    scenes.add("New", scenes.cube_mesh(), (0, 10, 0), held)
    scenes.save(tmp_path / "library.blend")
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert bake_record.outdated_by(bpy.context.scene) == "Objects were added or removed"
    O.clear_bake()
    assert scatters.rendered_places() == {*PLACES, (0, 10, 0)}


def rewire():
    tree = bpy.data.materials["Wall"].node_tree
    for node in (each for each in tree.nodes if each.type == "BSDF_TRANSPARENT"):
        tree.links.new(node.outputs[0], tree.nodes["Material Output"].inputs["Surface"])


def test_a_change_to_what_covers_or_lights_makes_the_bake_stale(shot, tmp_path):
    shot.frame_end = 1
    scenes.material(wall()).node_tree.nodes.new("ShaderNodeBsdfTransparent")
    scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"))
    (props := kit([AHEAD, FAR])).children.link(kit([(0, 9, 0)], "Fence"))
    instance(props)
    for number in range(2):
        scenes.add(f"Rock{number}", bpy.data.meshes["Cube"].copy(), (number, 5, 0)).select_set(True)
    O.instance_duplicates()
    O.bake()
    path, data = scenes.save(tmp_path / "baked.blend"), bpy.data
    for change in (
        lambda: setattr(bpy.context.scene.octant, "method", "RULES"),
        lambda: setattr(bpy.context.scene.render, "engine", scenes.EEVEE),
        lambda: setattr(bpy.context.scene.view_settings, "exposure", 6),
        lambda: setattr(bpy.context.view_layer, "material_override", data.materials["Wall"]),
        lambda: setattr(data.objects["Wall"].data.polygons[0], "material_index", 1),
        lambda: setattr(data.materials["Wall"], "use_backface_culling", True),
        lambda: setattr(data.collections["Fence"], "hide_render", True),
        lambda: setattr(data.lights["Sun"], "exposure", 6),
        lambda: setattr(data.objects["Rock Source"].data.vertices[0].co, "x", 9),
        lambda: setattr(data.objects["Kit1"].location, "y", 9),
        rewire,
    ):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        assert bake_record.outdated_by(bpy.context.scene) is None
        change()
        assert bake_record.outdated_by(bpy.context.scene)
