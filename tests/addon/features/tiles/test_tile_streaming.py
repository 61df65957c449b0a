"""Streaming in a scene: the file, undo, renders, freezing and the network."""

import threading

import bpy
import cities
import pytest
import scenes
import tile_scenes
import tile_views
from tile_scenes import data_names, faults, look, run_timer, shown, stream
from tile_server import Server

import octant
from octant.addon.app.cli import parser, scene_setup
from octant.addon.features.tiles import freezing, keys, streaming

LEVELS = 4


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return cities.city(tmp_path_factory.mktemp("tiles") / "city", LEVELS, place=(48.8, 2.3))


@pytest.fixture
def root(scene, source):
    tile_scenes.flight(scene)
    return stream(source, refine_error=4, collapse_error=3)


def test_the_timer_follows_the_camera(scene, root):
    start = shown()
    assert cities.coverage(start, LEVELS).max() == 1 and "3-1-1.glb" in start
    scene.frame_set(6)
    run_timer()
    assert "3-6-5.glb" in shown() and "3-1-1.glb" not in shown()
    stats = octant.stats(scene)
    assert stats.tiles["VISIBLE"] == len(shown()) and stats.tile_credits == ["Generated city"]
    root.hide_set(True)
    run_timer()
    assert shown() == []


def test_evicted_tiles_leave_nothing(scene, root, tmp_path):
    root.octant.tiles.memory_budget, seen = 1, set()
    for frame in range(1, 7):
        scene.frame_set(frame)
        bpy.ops.octant.update_tiles()
        stats = octant.stats(scene)
        assert stats.tile_bytes <= 1 << 20
        loaded = stats.tiles["VISIBLE"]
        assert len(bpy.data.meshes) == len(bpy.data.materials) == len(bpy.data.images) == loaded
        seen.update(bpy.data.meshes.keys())
    assert len(seen) > 1.5 * loaded


@pytest.mark.parametrize("handlers", [True, False], ids=["save", "autosave"])
def test_the_file_holds_the_source_and_no_tiles(root, tmp_path, handlers):
    before, path = shown(), scenes.save(tmp_path / "a.blend", handlers)
    assert shown() == before
    with bpy.data.libraries.load(str(path)) as (stored, _):
        assert sorted(stored.objects) == ["Camera", "Sun", "city"]
        assert not (stored.meshes or stored.images or stored.collections)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    bpy.ops.octant.update_tiles()
    assert shown() == before


def test_tiles_that_a_file_caught_are_purged_on_load(root, tmp_path):
    for name in ("objects", "meshes", "materials", "images", "node_groups", "collections"):
        for block in getattr(bpy.data, name):
            block.is_runtime_data = False
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend", handlers=False)))
    assert not (bpy.data.meshes or bpy.data.images or bpy.data.materials or bpy.data.collections)


@pytest.mark.parametrize("ending", ["delete", "disable", "load"])
def test_tiles_and_workers_end_with_their_root(scene, source, ending):
    tile_scenes.flight(scene)
    before, threads = data_names(), set(threading.enumerate())
    root = stream(source)
    (worker,) = tile_views.workers()
    assert set(threading.enumerate()) <= threads
    if ending == "delete":
        bpy.data.objects.remove(root)
        streaming.tick()
    elif ending == "disable":
        octant.unregister()
        bpy.data.objects.remove(root)
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
    assert data_names() == before or (ending == "load" and not bpy.data.objects)
    assert worker not in tile_views.workers()


def test_undo_and_redo(scene, source):
    tile_scenes.flight(scene)
    bpy.ops.ed.undo_push(message="Start")
    before = data_names()
    stream(source, refine_error=4, collapse_error=4)
    first = shown()
    bpy.ops.ed.undo_push(message="Imported")
    scene.frame_set(6)
    bpy.ops.octant.update_tiles()
    last = shown()
    bpy.ops.ed.undo_push(message="Moved")
    for step, expected in (("undo", first), ("undo", []), ("redo", first), ("redo", last)):
        getattr(bpy.ops.ed, step)()
        bpy.context.scene.frame_set(bpy.context.scene.frame_current)
        bpy.ops.octant.update_tiles()
        assert shown() == expected and (expected or data_names() == before)


def test_what_the_user_deletes_returns_and_what_they_borrow_stays(root, tmp_path):
    before = shown()
    bpy.data.objects.remove(bpy.data.objects[before[0]])
    run_timer()
    assert shown() == before
    scenes.cube("Mine").data.materials.append(bpy.data.objects[before[1]].active_material)
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "a.blend")))
    nodes = bpy.data.objects["Mine"].active_material.node_tree.nodes
    assert nodes["Image Texture"].image.size[0] == 16


@pytest.mark.parametrize("persistent", [False, True])
def test_a_frame_renders_alike_whatever_came_before(scene, root, source, tmp_path, persistent):
    scene.render.filepath, scene.render.use_persistent_data = str(tmp_path / "shot"), persistent
    root.octant.tiles.memory_budget, scene.octant.cull_render = 2, True
    path = scenes.save(tmp_path / "a.blend")
    bpy.ops.render.render(animation=True)
    for frame in (5, 2):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        bpy.context.scene.frame_set(frame)
        in_sequence = scenes.read_picture(tmp_path / f"shot{frame:04}.png")
        assert in_sequence.std() > 0.1 and scenes.psnr(in_sequence, scenes.render(tmp_path)) > 50


def test_tiles_out_of_view_cast_shadows(scene, tmp_path):
    wall = cities.square((-30, 0), 60)[..., [0, 2, 1]] + (0, -20, 0)
    volume = cities.box((0, -20, 30), (30, 0, 30))
    tile_scenes.flight(scene).animation_data_clear()
    bpy.data.objects["Sun"].rotation_euler = (0.9, 0, 0)
    scenes.cube("Floor", (0, 0, -1), scale=(9, 9, 1))
    look((0, -5, 5), (0, 0, 0))
    stream(cities.single(tmp_path, cities.Glb().quads(wall).bytes(), volume=volume))
    assert scenes.render(tmp_path).mean() < 0.1
    scene.octant.keep_shadows = False
    assert scenes.render(tmp_path).mean() > 0.4


def test_a_frozen_shot_renders_without_octant(scene, root, tmp_path):
    scene.render.filepath, unfrozen = str(tmp_path / "live"), shown()
    bpy.ops.render.render(animation=True)
    bpy.ops.octant.freeze_tiles()
    assert scene.frame_current == 1 and not freezing.outdated_by(root, scene)
    for frame in range(1, 7):
        scene.frame_set(frame)
        assert cities.coverage(shown(), LEVELS).max() == 1
    scene.frame_set(1)
    scene.render.filepath = str(tmp_path / "farm")
    path = scenes.save(tmp_path / "farm.blend")
    assert scenes.in_new_process("result = list(bpy.ops.render.render(animation=True))", path)
    for frame in range(1, 7):
        live, farm = (
            scenes.read_picture(tmp_path / f"{n}{frame:04}.png") for n in ("live", "farm")
        )
        assert scenes.psnr(live, farm) > 50

    bpy.ops.wm.open_mainfile(filepath=str(path))
    bpy.context.scene.camera.data.lens = 20
    assert freezing.outdated_by(bpy.data.objects["city"], bpy.context.scene)
    bpy.context.scene.camera.data.lens = 50
    bpy.ops.octant.unfreeze_tiles()
    assert not (bpy.data.meshes or data_names()["images"]) and len(bpy.data.actions) == 1
    bpy.ops.octant.update_tiles()
    assert shown() == unfrozen


def test_a_root_that_is_only_instanced_stops_a_render(scene, root, tmp_path, caplog):
    (asset := bpy.data.collections.new("Asset")).objects.link(root)
    scene.collection.objects.unlink(root)
    holder = scenes.add("Instance", None)
    holder.instance_type, holder.instance_collection = "COLLECTION", asset
    with pytest.raises(RuntimeError):
        bpy.ops.render.render()
    assert '"city" is in an instanced collection' in caplog.text
    holder.hide_render = True
    assert bpy.ops.render.render() == {"FINISHED"}


def test_a_cancelled_freeze_leaves_nothing(scene, root):
    before, job = data_names(), freezing.freeze([root], scene, range(1, 7))
    while next(job) < 0.5:
        pass
    job.close()
    assert data_names() == before


def test_a_failed_import_leaves_nothing(scene, tmp_path):
    before = data_names()
    for source, cause in (
        (tmp_path / "absent.json", "absent.json does not exist"),
        ("http://127.0.0.1:9/tileset.json?key=1", "Allow Online Access"),
    ):
        with pytest.raises(RuntimeError, match=cause):
            bpy.ops.octant.import_tileset(source=str(source))
    assert data_names() == before and not keys.current().host_keys


def test_a_key_reaches_the_server_and_not_the_file(scene, source, tmp_path, capfd):
    tile_scenes.flight(scene)
    with Server(source.parent) as server, scene_setup.online(True):
        server.faults["1-0-0.glb"] = [404]
        stream(f"{server.address}/tileset.json?key=s3cret", refine_error=4)
        assert "error 404" in faults()[0]
        bpy.ops.octant.retry_tiles()
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), compress=False)
        bpy.ops.octant.update_tiles()
        assert not faults()
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
        bpy.ops.octant.update_tiles()
        assert shown()
    assert {query for _, query, _, _ in server.requests} == {"key=s3cret"}
    assert b"s3cret" not in (tmp_path / "a.blend").read_bytes()
    assert "s3cret" not in "".join(capfd.readouterr())


def test_command_line(scene, source, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(scene_setup, "PICTURE_SIZE", (96, 54))
    arguments = ["--render", str(tmp_path / "a.png"), "--pixel-error", "1"]
    assert parser.main(["tiles", str(source.parent), *arguments]) == 0
    assert scenes.read_picture(tmp_path / "a.png").std() > 0.03
    assert "Generated city" in capfd.readouterr().out
    assert parser.main(["tiles", str(cities.single(tmp_path, b"nonsense"))]) == 1
