import math
from itertools import pairwise

import bpy
import pytest
import scenes
from scenes import AHEAD, BEHIND, add, animate, camera, collection, cube, hidden, user_state, waving

import octant
from octant.addon.features.culling import hidden_set


@pytest.fixture(params=["eye", "parked"])
def street(request, scene):
    """Two objects that Octant hides in one of its two ways, and two that the user has hidden."""
    make = cube if request.param == "eye" else waving
    camera(), make("Ahead", AHEAD), make("Behind", BEHIND)
    make("Closed", BEHIND).hide_set(True)
    make("Disabled", AHEAD).hide_viewport = True
    return user_state()


USERS = {"Closed", "Disabled"}


def turn(degrees):
    bpy.context.scene.camera.rotation_euler.z = math.radians(degrees)


def switch(on):
    bpy.context.scene.octant.cull_viewport = on


def test_cull_and_restore(street):
    bpy.ops.octant.build_tree()
    assert hidden() == USERS
    bpy.ops.octant.cull()
    assert hidden() == USERS | {"Behind"}
    stats = octant.stats(bpy.context.scene)
    assert (stats.objects_shown, stats.objects_culled, stats.triangles_saved) == (1, 1, 12)
    turn(180)
    assert hidden() == USERS | {"Behind"}
    bpy.ops.octant.cull()
    assert hidden() == USERS | {"Ahead"}
    bpy.ops.octant.restore()
    assert user_state() == street


def test_live_culling_follows_the_camera_and_stops_cleanly(street):
    switch(True)
    turn(180)
    assert hidden() == USERS | {"Ahead"}
    switch(False)
    assert user_state() == street
    events = ("frame_change_pre", "frame_change_post", "depsgraph_update_post")
    assert not [f for e in events for f in getattr(bpy.app.handlers, e) if "octant" in f.__module__]


def test_disabling_the_addon_restores(street):
    switch(True)
    octant.unregister()
    assert user_state() == street


def test_rename_and_delete(street):
    switch(True)
    bpy.data.objects["Behind"].name = "Renamed"
    bpy.data.objects.remove(bpy.data.objects["Ahead"])
    cube("Behind", BEHIND).hide_set(True)
    assert hidden() == USERS | {"Behind", "Renamed"}
    turn(180)
    assert hidden() == USERS | {"Behind"}
    turn(0)
    hidden()
    bpy.data.objects.remove(bpy.data.objects["Renamed"])
    bpy.context.scene.frame_set(3)
    switch(False)
    assert hidden() == USERS | {"Behind"}


def test_undo_and_redo(street):
    bpy.ops.ed.undo_push(message="Start")
    switch(True)
    bpy.ops.ed.undo_push(message="On")
    turn(180)
    hidden()
    bpy.ops.ed.undo_push(message="Turned")
    turn(90)
    hidden()
    bpy.ops.ed.undo()
    assert hidden() == USERS | {"Behind"}
    bpy.ops.ed.undo()
    assert user_state() == street
    bpy.ops.ed.redo()
    bpy.ops.ed.redo()
    assert hidden() == USERS | {"Ahead"}
    switch(False)
    assert user_state() == street


@pytest.mark.parametrize("live", [True, False])
def test_a_saved_file_is_whole_without_octant(street, tmp_path, live):
    switch(True) if live else bpy.ops.octant.cull()
    path = scenes.save(tmp_path / "saved.blend")
    assert hidden() == USERS | {"Behind"}
    assert scenes.in_new_process("result = scenes.user_state()", path) == street
    bpy.ops.octant.restore()
    assert user_state() == street


def test_an_autosave_is_restored_on_load(street, tmp_path):
    switch(True)
    bpy.data.objects["Behind"].name = "Renamed"
    path = scenes.save(tmp_path / "autosave.blend", handlers=False)
    code = """
        result = [sorted(scenes.hidden())]
        bpy.context.scene.octant.cull_viewport = False
        bpy.data.objects["Renamed"].name = "Behind"
        result.append(scenes.user_state())
    """
    assert scenes.in_new_process(code, path, with_octant=True) == [
        sorted(USERS | {"Renamed"}),
        street,
    ]


def test_what_the_user_reveals_and_then_hides_is_theirs(street):
    bpy.ops.octant.cull()
    behind = bpy.data.objects["Behind"]
    behind.hide_viewport = False
    behind.hide_set(False)
    assert hidden() == USERS
    behind.hide_set(True)
    bpy.ops.octant.restore()
    assert hidden() == USERS | {"Behind"}


def test_what_the_user_reveals_is_culled_like_the_rest(street):
    switch(True)
    bpy.data.objects["Disabled"].hide_viewport = False
    assert hidden() == {"Closed", "Behind"}
    turn(180)
    assert hidden() == {"Closed", "Ahead", "Disabled"}


@pytest.mark.parametrize("update", ["update", "frame"])
@pytest.mark.parametrize("edit", ["location", "mesh", "parent", "modifier"])
def test_an_edit_brings_a_hidden_object_back(street, edit, update):
    scene, behind = bpy.context.scene, bpy.data.objects["Behind"]
    behind.parent = add("Parent")
    switch(True)
    assert "Behind" in hidden()
    if edit == "location":
        behind.location = AHEAD
    elif edit == "parent":
        behind.parent.location.y = 40
    elif edit == "modifier":
        behind.modifiers.new("Array", "ARRAY").relative_offset_displace = (0, 20, 0)
    else:
        behind.data.vertices[0].co.y = 40
    scene.frame_set(2) if update == "frame" else bpy.context.view_layer.update()
    assert behind.visible_get()


def test_each_view_layer_and_scene_is_handled(street):
    scene, window = bpy.context.scene, bpy.context.window
    second = scene.view_layers.new("Second")
    other = bpy.data.scenes.new("Other")
    before = user_state()
    switch(True)
    window.view_layer = second
    scene.frame_set(2)
    assert hidden() == {"Behind", "Closed", "Disabled"}
    turn(180)
    assert hidden() == {"Ahead", "Disabled"}
    other.collection.objects.link(bpy.data.objects["Ahead"])
    window.scene = other
    other.frame_set(2)
    assert hidden() == set()
    other.collection.objects.unlink(bpy.data.objects["Ahead"])
    scene.octant.cull_viewport = False
    assert user_state() == before


def test_a_full_copy_of_a_culled_scene_loses_nothing(street):
    switch(True)
    bpy.ops.scene.new(type="FULL_COPY")
    hidden()
    switch(False)
    assert "Behind.001" not in hidden()


def test_excluding_a_collection_leaves_nothing_behind(street):
    group, behind = collection("Group"), bpy.data.objects["Behind"]
    group.objects.link(behind)
    bpy.context.scene.collection.objects.unlink(behind)
    switch(True)
    for excluded in (True, False, True):
        bpy.context.view_layer.layer_collection.children["Group"].exclude = excluded
        hidden()
    switch(False)
    bpy.context.view_layer.layer_collection.children["Group"].exclude = False
    assert user_state() == street


def test_opting_out(street):
    behind = bpy.data.objects["Behind"]
    parent, child = collection("Parent"), collection("Child", linked=False)
    parent.children.link(child)
    cube("Member", BEHIND, collection=child)
    switch(True)
    behind.octant.never_cull = True
    assert hidden() == USERS | {"Member"}
    parent.octant.never_cull = True
    assert hidden() == USERS


def test_selected_and_edited_objects_are_kept_and_counted(scene):
    camera(), cube("Plain", BEHIND)
    cube("Selected", BEHIND).select_set(True)
    bpy.context.view_layer.objects.active = edited = cube("Edited", BEHIND)
    bpy.ops.object.mode_set(mode="EDIT")
    edited.select_set(False)
    switch(True)
    assert hidden() == {"Plain"}
    assert octant.stats(scene).kept_selected == 2
    assert bpy.data.objects["Selected"].select_get()


def test_the_margin_keeps_what_is_just_outside(scene):
    camera(), cube("Edge", (10, 20, 0))
    for margin, expected in ((0, {"Edge"}), (0.2, set())):
        scene.octant.margin = margin
        bpy.ops.octant.cull()
        assert hidden() == expected


def test_parking_spares_instanced_sources(scene):
    camera()
    sources = collection("Sources")
    sources.objects.link(source := waving("Source", BEHIND))
    switch(True)
    assert source.hide_viewport
    add("Instance", None, (0, 40, 0), instance_type="COLLECTION", instance_collection=sources)
    assert hidden() == {"Source"}
    assert "Instance" in scenes.really_in_view()


def test_heavy_objects_leave_the_depsgraph_and_cheap_or_moving_ones_do_not(scene):
    camera(), cube("Cheap", BEHIND), waving("Heavy", BEHIND)
    animate(waving("Moving", BEHIND), "location", {1: BEHIND, 9: (0, -30, 0)})
    switch(True)
    assert hidden() == {"Cheap", "Heavy", "Moving"}
    assert {obj.name for obj in scene.objects if obj.hide_viewport} == {"Heavy"}


@pytest.mark.parametrize("large", [False, True])
def test_playback_never_hides_what_is_in_view_and_changes_seldom(scene, monkeypatch, large):
    if large:
        monkeypatch.setattr(hidden_set, "LARGE_LAYER", 40)
    scenes.pan(camera(), 91, 90)
    scenes.ring(180), scenes.ring(30, waving, 50)
    mover = cube("Mover")
    animate(mover, "location", {1: BEHIND, 40: (-10, 20, 0), 91: (60, 0, 0)})
    cube("Rider", (0, 0, 3), parent=mover)
    frames, truth, seen = range(1, 92), [], []
    for frame in frames:
        scene.frame_set(frame)
        truth.append(scenes.really_in_view())
    scene.frame_set(1)
    switch(True)
    for frame, in_view in zip(frames, truth, strict=True):
        scene.frame_set(frame)
        seen.append({obj.name for obj in scene.objects if not obj.visible_get()})
        assert not seen[-1] & in_view
        assert len(seen[-1]) > 130
    assert "Mover" in seen[0]
    assert sum(a != b for a, b in pairwise(seen)) < 15


def test_race_track(scene, samples):
    bpy.ops.wm.open_mainfile(filepath=str(samples / "scenes/race_track.blend"))
    camera(location=(0, 0, 2))
    scene, before = bpy.context.scene, user_state()
    truth = {}
    for degrees in range(0, 360, 60):
        turn(degrees)
        truth[degrees] = scenes.really_in_view()
    switch(True)
    most = 0
    for degrees, in_view in truth.items():
        turn(degrees)
        assert not hidden() & in_view
        most = max(most, octant.stats(scene).objects_culled)
    assert most > 100
    switch(False)
    assert user_state() == before


def test_deleting_an_image_that_is_in_use(street):
    """Listing the depsgraph's updates would then read freed memory."""
    obj = scenes.cube("Textured", scenes.AHEAD)
    node = scenes.material(obj).node_tree.nodes.new("ShaderNodeTexImage")
    switch(True)
    before = scenes.hidden()
    for frame in range(20):
        node.image = bpy.data.images.new("Image", 4, 4)
        bpy.context.scene.frame_set(frame)
        bpy.data.images.remove(node.image)
        filling = [bytes([255]) * size for size in range(1000, 3000, 8)]
        bpy.context.scene.frame_set(1)
        assert filling and scenes.hidden() == before
