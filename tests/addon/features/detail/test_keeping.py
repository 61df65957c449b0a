"""All that is reduced comes back, and Prepare carries it to a farm."""

import awkward
import bpy
import detailed
import pytest
import scans
import scatters
import scenes
import snapshots
from detailed import rendered, triangles

import octant
from octant.addon.app import verify
from octant.addon.features.culling import bake_record
from octant.addon.features.detail import applying, farm, planning
from octant.addon.features.detail.plan import Purpose
from octant.core.progress import finish


@pytest.fixture
def shot(scene, studio, tmp_path):
    """One of each thing that can be reduced, which the camera nears."""
    studio.frame_end, studio.render.filepath = 3, str(tmp_path / "frame")
    scenes.animate(studio.camera, "location", {1: (0, -200, 0), 2: (0, -20, 0), 3: (0, 0, 0)})
    detailed.subdivided("Ball", (-2, 9, 0))
    detailed.cable("Cable", (2, 9, 0))
    (image := scans.picture(tmp_path / "a.png", 1024)).pack()
    scans.wear(detailed.scan("Scan", (0, 9, 2), 4000 + 100), image)
    source = bpy.data.objects.new("Source", scans.mesh(600, 1))
    obj = scatters.scatter([(x, 120, -9) for x in range(-9, 9, 3)], source=source)
    obj.modifiers.remove(obj.modifiers[-1])
    obj.select_set(False)
    studio.frame_set(1)
    return studio


def state():
    found = snapshots.of_file()
    return found | {"images": sorted(i.name for i in bpy.data.images if i.source != "VIEWER")}


@pytest.fixture
def before(shot, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "shot.blend")))
    return state()


def test_all_comes_back_after_a_render_a_save_in_it_and_a_crash(before, tmp_path):
    def save(_depsgraph):
        for name in ("saved", "crashed"):
            scenes.save(tmp_path / f"{name}.blend", handlers=name == "saved")

    triangles()
    reduced = octant.stats(bpy.context.scene).reduced
    assert reduced == dict.fromkeys(["subdivisions", "curves", "meshes", "scatters", "images"], 1)
    assert snapshots.differences(before, state()) == {}
    rendered(save)
    for name in ("saved", "crashed"):
        if name == "saved":
            octant.unregister()
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / f"{name}.blend"))
        if name == "saved":
            assert bpy.data.objects["Ball"].modifiers[0].render_levels == 4
            assert not bpy.data.objects["Scan"].modifiers
            octant.register()
        assert snapshots.differences(before, state()) == {}


def test_a_fault_costs_no_picture_and_leaves_nothing(before, monkeypatch, bugs):
    with octant.unculled():
        full = triangles()
    plan = planning.Planner.plan

    def failing(*arguments):
        yield from plan(*arguments)
        raise ZeroDivisionError

    monkeypatch.setattr(planning.Planner, "plan", failing)
    assert triangles() == full and snapshots.differences(before, state()) == {}
    bugs.pop()


def test_a_prepared_file_has_each_frames_detail_without_octant(before, tmp_path):
    scene = bpy.context.scene
    live = [triangles(each) for each in rendered(animation=True)]
    bpy.ops.octant.prepare()
    assert bake_record.outdated_by(scene) is None
    with farm.lifted():
        assert bake_record.outdated_by(scene) is None
    assert [triangles(each) for each in rendered(animation=True)] == live
    path = scenes.save(tmp_path / "farm.blend")
    octant.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(path))
    alone = [triangles(each) for each in rendered(animation=True)]
    for name in ("Ball", "Cable", "Scan"):
        assert [each[name] for each in alone] == [each[name] for each in live]
        assert alone[0][name] < alone[2][name]
    assert alone[2]["Scatter"] == live[2]["Scatter"]
    assert bpy.data.materials["Scan"].node_tree.nodes["Image Texture"].image.size[0] < 1024
    octant.register()
    bpy.context.scene.frame_set(1)
    bpy.ops.octant.clear_bake()
    assert snapshots.differences(before, state()) == {}


@pytest.mark.parametrize("prepared", [False, True])
def test_verify_names_what_lacks_detail(studio, prepared):
    detailed.subdivided("Ball", (0, 5, 0))
    detailed.subdivided("Far", (60, 300, 60))
    for error, blamed in ((0.4, []), (200, ['detail in "Ball"'])):
        studio.octant.detail_error = error
        if prepared:
            bpy.ops.octant.prepare()
        verdict = finish(verify.verify(studio, 1, 96))
        assert (verdict.passed, verdict.blamed) == (not blamed, blamed)
    assert "Never Reduce" in verdict.sentence()


def test_the_viewport_fits_its_budget_and_the_file_does_not_show_it(before, tmp_path):
    scene = bpy.context.scene
    full, settings = detailed.in_viewport(), scene.octant
    settings.triangle_budget, settings.limit_triangles = 9000, True
    fitted = detailed.in_viewport()
    assert fitted["Scan"] < full["Scan"] and fitted["Scatter"] < full["Scatter"]
    assert octant.stats(scene).triangles_drawn == pytest.approx(sum(fitted.values()), rel=0.02)
    assert sum(fitted.values()) <= 9000
    with octant.unculled():
        assert detailed.in_viewport() == full
    settings.reduce_detail = False
    assert triangles()["Scan"] == full["Scan"]
    settings.reduce_detail = True

    paths = [scenes.save(tmp_path / f"{n}.blend", n == "saved") for n in ("saved", "crashed")]
    assert detailed.in_viewport() == fitted
    octant.unregister()
    assert detailed.in_viewport() == full
    bpy.ops.wm.open_mainfile(filepath=str(paths[0]))
    assert detailed.in_viewport() == full
    octant.register()
    bpy.ops.wm.open_mainfile(filepath=str(paths[1]))
    assert detailed.in_viewport() == fitted
    bpy.context.scene.octant.limit_triangles = False
    assert [each for each in snapshots.differences(before, state()) if "octant]" not in each] == []


@pytest.mark.parametrize("action", ["convert", "join", "duplicate", "edit"])
def test_a_user_works_on_the_real_mesh(studio, action):
    first, second = detailed.scan("First", (0, 90, 0)), detailed.scan("Second", (9, 90, 0))
    count = len(first.data.polygons)
    studio.octant.triangle_budget, studio.octant.limit_triangles = 1000, True
    assert sum(detailed.in_viewport().values()) <= 1000
    bpy.context.view_layer.objects.active = first
    bpy.ops.object.select_all(action="SELECT")
    if action == "edit":
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.transform.translate(value=(0, 0, 5))
        bpy.ops.object.mode_set(mode="OBJECT")
    else:
        getattr(bpy.ops.object, action)()
    bpy.ops.object.select_all(action="DESELECT")
    bpy.ops.octant.fit_viewport()
    drawn = detailed.meshes_in(bpy.context.evaluated_depsgraph_get())
    assert len(drawn["First"][0]) < 1000
    assert drawn["First"][0][..., 2].mean() == pytest.approx(5 * (action == "edit"), abs=0.5)
    studio.octant.limit_triangles = False
    assert sum(detailed.in_viewport().values()) == count * (4 if action == "duplicate" else 2)
    assert not any(obj.modifiers for obj in bpy.data.objects) and second


def test_a_linked_shot_is_reduced_and_left_as_it_was(shot, tmp_path):
    home = scenes.collection("Set")
    for obj in [obj for obj in shot.objects if obj.type in {"MESH", "CURVE"}]:
        obj.users_collection[0].objects.unlink(obj)
        home.objects.link(obj)
    local = triangles()
    (linked,) = awkward.from_library(tmp_path / "library.blend", [home])
    bpy.ops.outliner.orphans_purge(do_recursive=True)
    before, full = state(), detailed.in_viewport()
    assert triangles() == local
    assert rendered(lambda _: bpy.data.materials["Scan"].node_tree.nodes[-1].image.size[0]) < 1024
    assert snapshots.differences(before, state()) == {}

    shot.octant.triangle_budget, shot.octant.limit_triangles = 9000, True
    assert detailed.in_viewport()["Scan"] < full["Scan"]
    shot.collection.children.unlink(linked)
    scenes.add("Set", instance_type="COLLECTION", instance_collection=linked)
    bpy.ops.octant.fit_viewport()
    fitted = detailed.in_viewport()["Set"]
    assert fitted <= 9000 < sum(full.values())
    for step in (bpy.ops.ed.undo_push, bpy.ops.ed.undo_push, bpy.ops.ed.undo):
        step()
    assert detailed.in_viewport()["Set"] == fitted
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "saved.blend"), compress=False)
    assert b"octant_detail_part" not in path.read_bytes()


def test_each_scene_is_prepared_and_cleared_apart(shot, tmp_path):
    def prepared():
        return {each.name for each in applying.in_file(Purpose.FARM).blocks()}

    bpy.ops.octant.prepare()
    first = prepared()
    bpy.context.window.scene = second = bpy.data.scenes.new("Second")
    detailed.studio(second, tmp_path)
    (image := scans.picture(tmp_path / "b.png", 256)).pack()
    scans.wear(detailed.scan("Other", (0, 90, 0), 4100), image)
    bpy.ops.octant.prepare()
    assert prepared() == first | {"Other", "b.png"} and "a.png" in first
    bpy.ops.octant.clear_bake()
    assert prepared() == first


@pytest.mark.parametrize("position", ["START", "CENTER", "END"])
def test_a_prepared_level_holds_while_the_shutter_is_open(shot, position):
    render, modifier = shot.render, bpy.data.objects["Ball"].modifiers[0]
    render.use_motion_blur, render.motion_blur_shutter = True, 0.9
    render.motion_blur_position = position
    bpy.ops.octant.prepare()
    levels = []
    for frame in (1, 2, 3):
        opens = frame - {"START": 0, "CENTER": 0.45, "END": 0.9}[position]
        for moment in (opens, opens + 0.9):
            shot.frame_set(int(moment), subframe=moment % 1)
            levels.append(modifier.render_levels)
    assert levels[::2] == levels[1::2] and levels[0] < levels[-1]


def test_prepared_detail_says_when_it_is_stale_and_stays_out_of_other_files(shot, tmp_path):
    bpy.ops.octant.prepare()
    assert not farm.outdated_by(shot)
    shot.render.resolution_percentage = 200
    assert "resolution" in farm.outdated_by(shot)
    path = scenes.save(tmp_path / "farm.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    for name in ("Scan", "Ball"):
        bpy.ops.wm.append(directory=f"{path}/Object/", filename=name)
    scan, ball = bpy.data.objects
    assert sorted(bpy.data.objects.keys()) == ["Ball", "Scan"]
    assert [m.render_levels for obj in (scan, ball) for m in obj.modifiers] == [4]
    assert [each.size[0] for each in bpy.data.images] == [1024]


def test_the_target_of_a_selected_objects_modifier_is_whole(studio):
    target, decal = detailed.scan("Target", (0, 90, 0)), scenes.cube("Decal", (0, 80, 0))
    studio.octant.triangle_budget, studio.octant.limit_triangles = 1000, True
    decal.select_set(True)
    decal.modifiers.new("Wrap", "SHRINKWRAP").target = target
    bpy.context.view_layer.update()
    assert detailed.in_viewport()["Target"] == len(target.data.polygons)


@pytest.mark.parametrize("keyed", ["location", "hide_render"])
def test_what_changes_its_detail_keeps_its_animation(studio, tmp_path, keyed):
    """Blender gives a data-block that is written during a frame the viewport's keyed values."""
    studio.frame_end, studio.octant.cull_render = 4, True
    scan = detailed.scan("Scan", (0, 20, 0))
    scans.wear(scan, image := scans.picture(tmp_path / "scan.jpg", 512))
    image.pack()
    roughness = scan.active_material.node_tree.nodes["Principled BSDF"].inputs["Roughness"]
    scenes.animate(roughness, "default_value", {1: 0, 4: 1})
    others = detailed.subdivided("Ball", (3, 20, 0)), detailed.cable("Cable", (0, 20, 3))
    for obj in (scan, *others):
        flight = {1: obj.location[:], 4: (obj.location.x * 2, 119, obj.location.z * 3)}
        scenes.animate(obj, keyed, flight if keyed == "location" else {1: True, 3: False})
    studio.frame_set(1)

    def look(depsgraph):
        shown = (each.object for each in depsgraph.object_instances)
        worn = scan.active_material.evaluated_get(depsgraph).node_tree
        places = {obj.name: obj.matrix_world.translation[:] for obj in shown}
        return places, worn.path_resolve(roughness.path_from_id()).default_value

    with octant.unculled():
        full = rendered(look, animation=True)
    assert rendered(look, animation=True) == full and full[0] != full[-1]
    assert {"meshes", "subdivisions", "curves", "images"} <= set(octant.stats(studio).reduced)
