"""How the add-on runs its features, and who owns their runtime state."""

from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import pytest
import scenes

import octant
from octant.addon.base import feature, session
from octant.addon.base.feature import Feature
from octant.addon.base.handlers import Handlers
from octant.addon.scene import evaluation


class Recorder(Feature):
    def __init__(self, name, calls, fails=""):
        self.name, self.calls, self.fails = name, calls, fails

    def note(self, hook):
        self.calls.append(f"{self.name} {hook}")
        if hook == self.fails:
            raise KeyError(hook)

    def acts_in_renders(self):
        return True

    @contextmanager
    def rendering(self, scene):
        self.note("begin")
        yield
        self.note("end")

    def before_frame(self, scene):
        self.note("frame")
        yield 1.0

    def after_evaluation(self, depsgraph):
        self.note("evaluated")
        yield 1.0


@pytest.mark.parametrize("fails", ["", "begin", "frame", "evaluated", "end"])
def test_render_hooks_run_in_order_and_culling_restores_whichever_fails(scene, bugs, fails):
    scenes.camera()
    behind = scenes.cube("Behind", (0, -50, 0))
    scenes.set_up_render(scene, size=(8, 8), samples=1)
    calls = []
    feature.active[:] = [Recorder("a", calls, fails), *feature.active, Recorder("z", calls, fails)]
    scene.octant.cull_render = True
    bpy.ops.render.render()

    expected = [f"{name} {hook}" for hook in ("begin", "frame", "evaluated") for name in "az"]
    assert calls == expected + ([] if fails == "begin" else ["z end", "a end"])
    assert octant.stats(scene).render.objects_culled == 1 and not behind.hide_render
    assert [record.exc_info[0] for record in bugs] == [KeyError] * bool(fails)
    bugs.clear()


def test_undo_and_load_reset_the_state(scene):
    @dataclass
    class Cache(session.State):
        value: int = 0

    @dataclass
    class Figures(Cache):
        survives_undo = True

    Cache.get().value = Figures.get().value = 1
    bpy.ops.ed.undo_push()
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert (Cache.get().value, Figures.get().value) == (0, 1)
    bpy.ops.wm.read_homefile(use_empty=True)
    assert Figures.get().value == 0


def test_evaluating_other_frames_leaves_foreign_handlers_attached_and_uncalled(scene):
    cube, calls = scenes.cube("Mover"), []
    scenes.animate(cube, "location", {1: (1, 0, 0), 3: (3, 0, 0)})
    handlers = bpy.app.handlers.frame_change_post
    handlers.append(foreign := lambda *_: calls.append(1))
    with evaluation.at_other_frames([cube], scene) as depsgraph_at:
        assert cube.evaluated_get(depsgraph_at(2)).location.x == pytest.approx(2)
        assert foreign in handlers
    handlers.remove(foreign)
    assert not calls


def test_a_handler_that_detaches_itself_hides_no_event_from_the_next(scene):
    calls, listed = [], bpy.app.handlers.frame_change_post
    own = Handlers(frame_change_post=lambda *_: (calls.append("own"), own.attach(False)))
    own.attach()
    listed.append(foreign := lambda *_: calls.append("foreign"))
    scene.frame_set(2), scene.frame_set(3)
    listed.remove(foreign)
    own.attach(False)
    assert calls == ["own", "foreign", "foreign"] and not listed


def test_a_failing_feature_is_logged_once_and_leaves_the_others_their_statistics(scene, bugs):
    class Broken(Feature):
        def acts_in_renders(self):
            raise KeyError("renders")

        def add_stats(self, stats, view_layer):
            raise KeyError("statistics")

    scenes.camera()
    scenes.cube("Behind", (0, -50, 0))
    scenes.set_up_render(scene, size=(8, 8), samples=1)
    feature.active.insert(0, Broken())
    scene.octant.cull_render = True
    for _ in range(2):
        bpy.ops.render.render()
        assert octant.stats(scene).render.objects_culled == 1
    assert sorted(str(record.exc_info[1]) for record in bugs) == ["'renders'", "'statistics'"]
    bugs.clear()
