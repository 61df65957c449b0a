"""Timers, handlers and the main thread, when something goes wrong in them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import bpy
import cities
import pytest
import tile_scenes
from messages import assert_our_bug, broken
from tile_scenes import faults, run_timer, shown, stream

from octant import OctantError
from octant.addon.base import handlers, main_thread
from octant.addon.features.tiles import building, views


def test_a_handler_logs_its_bug_once_and_gets_the_arguments_that_it_names(scene, bugs, caplog):
    def refuse(_scene, _depsgraph):
        raise OctantError("A thing failed; mend it.")

    seen = []
    attached = handlers.Handlers(frame_change_pre=broken(KeyError), frame_change_post=refuse)
    other = handlers.Handlers(frame_change_post=lambda scene: seen.append(scene.frame_current))
    for wanted in (True, False):
        attached.attach(wanted)
        other.attach(wanted)
        scene.frame_set(2)
        scene.frame_set(3)
    assert seen == [2, 3] and caplog.text.count("A thing failed") == 1
    assert bugs.pop().exc_info[0] is KeyError


def test_a_timer_outlives_its_bug(scene, bugs):
    handlers.run_timer(fail := broken(TypeError))
    timer = handlers._guards[fail]  # no timer fires without a window
    handlers.run_timer(fail)
    assert bpy.app.timers.is_registered(timer) and timer() > 0 and timer() > 0
    handlers.run_timer(fail, False)
    assert not bpy.app.timers.is_registered(timer)
    assert bugs.pop().exc_info[0] is TypeError


def test_a_tile_whose_commit_meets_a_bug_fails_alone(scene, tmp_path, monkeypatch, bugs):
    def fail(obj, geometry):
        fill(obj, geometry)
        return obj.nonsense if obj.name == "1-0-1.glb" else None

    fill = building.fill
    monkeypatch.setattr(building, "fill", fail)
    stream(cities.city(tmp_path, 2, refine="ADD"), refine_error=0)
    assert len(shown()) == len(bpy.data.meshes) == 4
    assert_our_bug(*faults(), bugs, AttributeError)
    monkeypatch.undo()
    bpy.ops.octant.retry_tiles()
    run_timer()
    assert len(shown()) == 5 and not faults()


def test_a_bug_in_one_tileset_leaves_the_others_streaming(scene, tmp_path, monkeypatch, bugs):
    def fail(root, depsgraph):
        return {}["rules"] if root.name == "a" else rules(root, depsgraph)

    rules = views.viewport_rules
    monkeypatch.setattr(views, "viewport_rules", fail)
    tile_scenes.flight(scene)
    for name in "ab":
        bpy.ops.octant.import_tileset(source=str(cities.city(tmp_path / name, 1)))
    run_timer()
    assert len(shown()) == 1
    assert_our_bug(*faults(), bugs, KeyError)
    monkeypatch.undo()
    run_timer()
    assert len(shown()) == 2 and not faults()


@pytest.fixture
def render_thread():
    main_thread._drop_requests()
    with ThreadPoolExecutor(1) as thread:
        yield thread
    main_thread._drop_requests()


def test_a_busy_main_thread_is_waited_for(render_thread, monkeypatch):
    monkeypatch.setattr(main_thread, "_IDLE_SECONDS", 0.3)
    ran = []
    asked = render_thread.submit(main_thread.call, lambda: ran.append(threading.current_thread()))
    time.sleep(0.8)
    assert not ran and not asked.done()
    main_thread._answer()
    assert asked.result() and ran == [threading.main_thread()]


def test_a_main_thread_that_waits_for_the_render_gets_only_the_tidying(
    render_thread, monkeypatch, caplog
):
    def render():
        return [
            main_thread.call(lambda: ran.append("cull")),
            main_thread.call(lambda: ran.append("restore"), or_later=True),
        ]

    monkeypatch.setattr(main_thread, "_IDLE_SCRIPT_SECONDS", 0.1)
    ran = []
    assert render_thread.submit(render).result(10) == [False, False] and not ran
    main_thread._answer()
    assert ran == ["restore"] and caplog.text.count("stopped answering") == 1
