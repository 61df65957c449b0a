"""Octant's hiding stays in its shot: out of other files, other scenes, keys and exports."""

import logging

import awkward
import bpy
import pytest
import scenes
import snapshots
from scenes import AHEAD, BEHIND, cube, hidden, waving

import octant
from octant.addon.app import farm
from octant.addon.base import animation
from octant.addon.features.culling import bake_record
from octant.core.progress import finish

O = bpy.ops.octant  # noqa: E741


@pytest.fixture
def shot(scene):
    """`Never` is always behind the camera, and `Later` comes into view."""
    scene.frame_end, scene.octant.keep_distance = 20, 0
    scenes.set_up_render(scene, size=(16, 16), samples=1)
    scenes.pan(scenes.camera(), 20, 90)
    props = scenes.collection("Props")
    for obj in (waving("Never", (20, -20, 0)), waving("Later", (-20, 0, 0)), cube("Hero", AHEAD)):
        scene.collection.objects.unlink(obj)
        props.objects.link(obj)
    scene.frame_set(1)
    return bpy.data.objects["Never"], bpy.data.objects["Later"]


def flags(*objects):
    return [(obj.hide_viewport, obj.hide_render) for obj in objects]


def rendered_names():
    names = set()

    def note(_scene, *_):
        names.update(obj.name for obj in bpy.context.scene.objects if not obj.hide_render)

    bpy.app.handlers.render_post.append(note)
    bpy.ops.render.render()
    bpy.app.handlers.render_post.remove(note)
    return names


@pytest.mark.parametrize("how", ["append", "link", "instance", "override"])
def test_a_bake_stays_out_of_other_files(scene, shot, tmp_path, how):
    O.bake()
    library = scenes.save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    bring = bpy.ops.wm.append if how == "append" else bpy.ops.wm.link
    bring(
        directory=f"{library}/Collection/", filename="Props", instance_collections=how == "instance"
    )
    if how == "override":
        awkward.override(bpy.data.collections["Props"])
    for _ in range(2):
        bpy.context.scene.frame_set(2)
        assert set(flags(*bpy.data.objects)) == {(False, False)}
        bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "user.blend")))
    if how == "append":
        assert not bpy.data.actions and not any(obj.keys() for obj in bpy.data.objects)
    else:
        scenes.camera()
        notes = finish(farm.prepare(bpy.context.scene, range(1, 3))).notes
        assert any("library.blend has a bake" in note for note in notes)


def test_an_appended_scene_keeps_its_bake(scene, shot, tmp_path):
    O.bake()
    library = scenes.save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.name = "Mine"
    bpy.ops.wm.append(directory=f"{library}/Scene/", filename="Scene")
    assert bpy.data.objects["Never"].hide_render
    assert bake_record.outdated_by(bpy.data.scenes["Scene"]) is None


@pytest.mark.parametrize("when", ["before", "after"])
def test_assets_are_not_baked(scene, shot, tmp_path, when):
    steps = [bpy.data.collections["Props"].asset_mark, O.bake]
    for step in steps if when == "before" else steps[::-1]:
        step()
    code = "result = [o.name for o in bpy.data.objects if o.hide_render or o.keys()]"
    assert scenes.in_new_process(code, scenes.save(tmp_path / "kit.blend")) == []
    assert "Never" in bake_record.of(scene).unbaked_names["Asset"]


CULLINGS = {
    "bake": lambda: O.bake(),
    "once": lambda: O.cull(),
    "live": lambda: setattr(bpy.context.scene.octant, "cull_viewport", True),
}


@pytest.mark.parametrize("culling", CULLINGS)
@pytest.mark.parametrize("how", ["link", "background", "instance"])
@pytest.mark.parametrize("evaluated", ["own", "other"])
def test_another_scene_shows_what_this_one_hides(scene, shot, culling, how, evaluated):
    CULLINGS[culling]()
    assert hidden() == {"Never", "Later"}
    other = bpy.data.scenes.new("Other")
    if how == "link":
        other.collection.children.link(bpy.data.collections["Props"])
    elif how == "background":
        other.background_set = scene
    else:
        empty = scenes.add("Copy", collection=other.collection, instance_type="COLLECTION")
        empty.instance_collection = bpy.data.collections["Props"]
    other.frame_set(1) if evaluated == "other" else bpy.context.view_layer.update()
    assert set(flags(*shot)) == {(False, False)}


@pytest.mark.parametrize("culling", CULLINGS)
@pytest.mark.parametrize("update", [False, True])
def test_a_key_gets_the_users_value(scene, shot, culling, update):
    CULLINGS[culling]()
    for obj in shot:
        assert obj.hide_viewport
        obj.keyframe_insert("hide_viewport")
    if update:
        bpy.context.view_layer.update()
    scene.octant.cull_viewport = False
    O.clear_bake()
    assert [next(animation.curves(obj)).evaluate(1) for obj in shot] == [0, 0]
    assert hidden() == set()


@pytest.mark.parametrize("culling", CULLINGS)
def test_a_key_that_the_user_meant_is_kept(scene, shot, culling):
    CULLINGS[culling]()
    shot[0].hide_viewport = True
    shot[0].keyframe_insert("hide_viewport")
    O.restore()
    O.clear_bake()
    assert hidden() == {"Never"}


def test_clear_keeps_what_the_user_changed(scene, shot):
    never, later = shot
    never.select_set(True)
    O.bake()
    scene.frame_set(20)
    later.hide_render = True
    scene.frame_set(1)
    never.hide_render = False
    bpy.context.view_layer.update()
    never.hide_render = True
    hero = bpy.data.objects["Hero"]
    hero.select_set(True)
    own = hero.animation_data.nla_tracks[0].strips.new(
        "Own", 99, scene.camera.animation_data.action
    )
    O.clear_bake()
    assert flags(never, later) == [(False, True)] * 2
    assert bpy.context.selected_objects == [hero]
    assert list(hero.animation_data.nla_tracks[0].strips) == [own]


@pytest.mark.parametrize("before", ["nothing", "reopen", "other frame"])
def test_a_change_made_from_another_scene_is_kept_and_no_other(scene, shot, tmp_path, before):
    names = scene.name, shot[1].name
    O.bake()
    scene.frame_set(20)
    bpy.context.window.scene = bpy.data.scenes.new("Elsewhere")
    if before == "reopen":
        bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "shot.blend")))
    scene, later = bpy.data.scenes[names[0]], bpy.data.objects[names[1]]
    if before == "other frame":
        scene.frame_set(1)
    else:
        later.hide_render = True
    bpy.context.view_layer.update()
    with octant.unculled():
        assert flags(later) == [(False, before != "other frame")]


def test_keys_played_by_another_layer_are_not_taken_for_the_users(scene, shot):
    O.bake()
    bpy.context.window.view_layer = scene.view_layers.new("Second")
    bpy.context.view_layer.update()
    O.bake()
    for frame in (20, 1):
        with octant.unculled():
            pass
        scene.frame_set(frame)
    O.clear_bake()
    assert flags(*shot) == [(False, False)] * 2


def sun():
    return bpy.data.objects["Sun"]


def glow():
    inputs = bpy.data.materials["Hero"].node_tree.nodes["Principled BSDF"].inputs
    inputs["Emission Strength"].default_value = 5


def stretch():
    bpy.data.objects["Never"].data.vertices[0].co.y = 60


CHANGES = {
    "An object has moved or changed": [
        lambda: setattr(bpy.data.objects["Never"], "location", AHEAD),
        lambda: setattr(bpy.data.objects["Rig"].location, "x", 4),
        lambda: setattr(
            next(animation.curves(bpy.data.objects["Mover"])).keyframe_points[1].co, "y", 7
        ),
        lambda: setattr(bpy.data.objects["Hero"], "visible_camera", False),
        stretch,
    ],
    "Objects were added or removed": [lambda: cube("New", BEHIND)],
    "The lighting has changed": [
        lambda: setattr(sun().rotation_euler, "x", 1),
        lambda: setattr(sun().data, "type", "POINT"),
        lambda: setattr(sun().data, "energy", 99),
        lambda: setattr(sun(), "hide_render", True),
    ],
    "A modifier has changed": [
        lambda: setattr(bpy.data.objects["Never"].modifiers[0], "height", 90)
    ],
    "A material or the world has changed": [
        glow,
        lambda: setattr(bpy.context.scene, "world", bpy.data.worlds.new("Sky")),
    ],
}


def test_a_stale_bake_is_noticed(scene, shot, tmp_path):
    scenes.add("Sun", bpy.data.lights.new("Sun", "SUN"))
    scenes.material(bpy.data.objects["Hero"])
    shot[0].parent = scenes.add("Rig")
    scenes.animate(cube("Mover"), "location", {1: BEHIND, 20: AHEAD})
    scenes.animate(sun().data, "angle", {1: 0.1, 20: 0.2})
    scene.frame_set(1)
    O.bake()
    scene.octant.cull_viewport = True
    path = scenes.save(tmp_path / "baked.blend")
    for message, change in ((m, each) for m, changes in CHANGES.items() for each in changes):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        bpy.context.scene.frame_set(11)
        bpy.data.objects["Later"].name = "Renamed"
        assert bake_record.outdated_by(bpy.context.scene) is None
        change()
        assert bake_record.outdated_by(bpy.context.scene) == message


def test_a_render_says_so_and_does_without_a_stale_bake(scene, shot, caplog):
    O.bake()
    assert rendered_names() == {"Camera", "Hero"} and not caplog.records
    shot[0].location = AHEAD
    assert {"Never", "Later"} <= rendered_names()
    assert [(r.levelno, "stale" in r.message) for r in caplog.records] == [(logging.WARNING, True)]
    assert flags(*shot) == [(True, True)] * 2


@pytest.mark.parametrize("culling", CULLINGS)
def test_an_export_inside_unculled_is_whole(scene, shot, tmp_path, culling):
    shot[0].modifiers.new("Smooth", "SUBSURF")
    mesh = scenes.cube_mesh()
    for obj in scenes.ring(8, lambda name, place: scenes.add(name, mesh, place)):
        obj.select_set(True)

    def exported():
        bpy.ops.wm.obj_export(filepath=str(tmp_path / "a.obj"), export_materials=False)
        bpy.ops.export_scene.fbx(filepath=str(tmp_path / "a.fbx"), bake_anim=False)
        return (tmp_path / "a.obj").read_text().count("\nv "), (tmp_path / "a.fbx").stat().st_size

    O.instance_duplicates()
    with octant.unculled():
        whole = exported()
    CULLINGS[culling]()
    before = snapshots.of_file()
    assert exported()[0] < whole[0] == 26 + 10 * 8
    with octant.unculled():
        scene.frame_set(1)
        assert exported()[0] == whole[0] and exported()[1] == pytest.approx(whole[1], rel=0.02)
    assert snapshots.differences(before, snapshots.of_file()) == {}


@pytest.mark.parametrize("culling", CULLINGS)
def test_unculled_allows_any_edit(scene, shot, tmp_path, culling):
    cube("Gone", BEHIND)
    CULLINGS[culling]()
    with pytest.raises(KeyError), octant.unculled():
        shot[0].hide_viewport = True
        bpy.data.objects.remove(bpy.data.objects["Gone"])
        crashed = scenes.save(tmp_path / "autosave.blend", handlers=False)
        raise KeyError
    assert hidden() == {"Never", "Later"}
    O.restore()
    O.clear_bake()
    assert hidden() == {"Never"}
    bpy.ops.wm.open_mainfile(filepath=str(crashed))
    assert hidden() == ({"Never"} if culling == "once" else {"Never", "Later"})


def test_a_cut_shows_the_new_cameras_objects_at_once(scene, shot):
    for frame, camera in ((1, scene.camera), (4, scenes.camera("Back", turn=-135))):
        scene.timeline_markers.new("Cut", frame=frame).camera = camera
    scene.frame_set(1)
    scene.octant.cull_viewport = True
    scene.frame_set(4)
    assert shot[0].visible_get()


def driven(scene):
    control = scenes.add("Control")
    control["reach"] = 1.0
    driver = cube("Driven", BEHIND).driver_add("location", 1).driver
    target = driver.variables.new().targets[0]
    target.id, target.data_path, driver.expression = control, '["reach"]', "var - 30"
    return lambda: control.id_properties_ensure().update({"reach": 60.0})


def strip_of(obj):
    data = obj.animation_data
    strip = data.nla_tracks.new().strips.new("Move", 1, data.action)
    data.action = None
    return lambda: setattr(strip, "frame_start_ui", -10)


def mover():
    scenes.animate(cube("Mover"), "location", {1: BEHIND, 20: AHEAD})
    return bpy.data.objects["Mover"]


def targets_parent(scene):
    target = scenes.add("Target", location=BEHIND)
    target.parent = scenes.add("Above")
    cube("Follower").constraints.new("COPY_LOCATION").target = target
    return lambda: setattr(target.parent.location, "y", 50)


def shape_key(scene):
    obj = cube("Shaped", BEHIND)
    key = [obj.shape_key_add() for _ in range(2)][1]
    key.data[0].co.y, key.value = 60, 0
    return lambda: setattr(key, "value", 1)


def text(scene):
    words = scenes.add("Words", bpy.data.curves.new("Words", "FONT"), BEHIND).data
    return lambda: setattr(words, "body", "long " * 99)


def curve(scene):
    spline = scenes.add("Wire", bpy.data.curves.new("Wire", "CURVE")).data.splines.new("POLY")
    return lambda: setattr(spline.points[0].co, "y", 50)


def interpolation(scene):
    key = next(animation.curves(mover())).keyframe_points[0]
    return lambda: setattr(key, "interpolation", "CONSTANT")


def mirror_object(scene):
    plane = cube("Half", BEHIND).modifiers.new("Mirror", "MIRROR").mirror_object = scenes.add("At")
    return lambda: setattr(plane.location, "x", 9)


def swapped(scene):
    mesh = scenes.cube_mesh()
    a, b = (scenes.add("Twin", mesh, place) for place in ((20, -25, 0), AHEAD))

    def swap():
        a.location, b.location = b.location.copy(), a.location.copy()

    return swap


def hole(scene):
    return lambda: setattr(bpy.data.objects["Hero"].data.vertices[0], "co", (0, 0, 0))


@pytest.mark.parametrize(
    "build",
    [
        *(driven, targets_parent, shape_key, text, curve, interpolation, mirror_object),
        *(swapped, hole, lambda scene: strip_of(mover()), lambda scene: strip_of(scene.camera)),
    ],
)
def test_a_bake_notices_changes_behind_an_object(scene, shot, tmp_path, build):
    change = build(scene)
    O.bake()
    for frame in (11, 20):
        scene.frame_set(frame)
        assert bake_record.outdated_by(scene) is None
    change()
    assert bake_record.outdated_by(scene)


@pytest.mark.parametrize("culling", CULLINGS)
def test_applying_a_parents_transform_leaves_culled_children_in_place(scene, shot, culling):
    rig = shot[0].parent = shot[1].parent = cube("Rig", (0, 9, 0))
    CULLINGS[culling]()
    rig.location.z, rig.rotation_euler.x = 1, 0.1
    expected = [rig.matrix_basis @ obj.location for obj in shot]
    rig.select_set(True)
    bpy.ops.object.transform_apply()
    O.restore()
    O.clear_bake()
    for obj, place in zip(shot, expected, strict=True):
        assert obj.matrix_world.translation[:] == pytest.approx(place[:], abs=1e-4)


def test_clear_gives_an_override_its_librarys_new_value(scene, shot, tmp_path):
    library = tmp_path / "library.blend"
    awkward.override(*awkward.from_library(library, [bpy.data.collections["Props"]]))
    O.bake()
    path = scenes.save(tmp_path / "shot.blend")
    bpy.ops.wm.open_mainfile(filepath=str(library))
    bpy.context.scene.collection.children.link(bpy.data.collections["Props"])
    bpy.data.objects["Later"].hide_render = True
    scenes.save(library)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert bake_record.outdated_by(bpy.context.scene)
    O.clear_bake()
    assert flags(*(bpy.data.objects[name, None] for name in ("Never", "Later"))) == [
        (False, False),
        (False, True),
    ]


def test_an_fbx_gets_no_take_from_a_bake(scene, shot, tmp_path):
    O.bake()
    with octant.unculled():
        bpy.ops.export_scene.fbx(filepath=str(tmp_path / "a.fbx"))
    assert b"Octant" not in (tmp_path / "a.fbx").read_bytes()
    scene.frame_set(20)
    assert hidden() == {"Never", "Hero"}
