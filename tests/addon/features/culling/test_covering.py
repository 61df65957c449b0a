"""Occlusion culling in the viewport."""

import bpy
import pytest
import scenes
from mathutils import Vector
from scenes import animate, cube, hidden, user_state

from octant.core.payback import Payback


@pytest.fixture
def wall(scene):
    scenes.camera()
    cube("Behind", (0, 20, 0))
    made = cube("Wall", (0, 5, 0), scale=(4, 0.1, 4))
    scene.octant.cull_covered = scene.octant.cull_viewport = True
    assert hidden() == {"Behind"}
    return made


def test_it_is_off_by_default_and_leaves_nothing(scene):
    scenes.camera(), cube("Behind", (0, 20, 0)), cube("Wall", (0, 5, 0), scale=(4, 0.1, 4))
    before, scene.octant.cull_viewport = user_state(), True
    assert not hidden()
    scene.octant.cull_covered = True
    assert hidden() == {"Behind"}
    bpy.ops.octant.restore()
    assert user_state() == before


def edit(wall):
    bpy.context.view_layer.objects.active = wall
    bpy.ops.object.mode_set(mode="EDIT")


def draw_in_front(_wall):
    bpy.data.objects["Behind"].show_in_front = True
    bpy.context.scene.update_tag()  # as deselecting it would


CHANGES = {
    "moved": lambda wall: setattr(wall.location, "x", 9),
    "wire": lambda wall: setattr(wall, "display_type", "WIRE"),
    "masked": lambda wall: wall.modifiers.new("Build", "BUILD"),
    "deleted": lambda wall: bpy.data.objects.remove(wall),
    "hidden": lambda wall: wall.hide_set(True),
    "emptied": lambda wall: wall.data.clear_geometry(),
    "clear": lambda wall: scenes.material(wall, Alpha=0.5),
    "edited": edit,
    "in front": draw_in_front,
    "zoomed out": lambda _: setattr(bpy.context.scene.camera.data, "clip_start", 8),
    "never": lambda _: setattr(bpy.data.objects["Behind"].octant, "never_cull", True),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_edit_uncovers_at_once(wall, change):
    CHANGES[change](wall)
    assert "Behind" not in hidden()
    bpy.ops.octant.cull()
    assert "Behind" not in hidden()


@pytest.mark.parametrize("mover", ["Camera", "Wall", "Behind"])
def test_nothing_in_sight_is_hidden_during_playback(scene, wall, mover):
    obj = bpy.data.objects[mover]
    animate(obj, "location", {1: obj.location[:], 30: obj.location + Vector((5.5, 0, 0))})
    wall.scale.x, scene.camera.data.lens = 1, 20
    scene.frame_set(1)
    scene.octant.margin = 0.06  # a pause
    behind, in_sight, covered = bpy.data.objects["Behind"], 0, 0
    for frame in range(1, 31):
        scene.frame_set(frame)
        eye = wall.matrix_world.inverted() @ scene.camera.location
        points = (
            wall.matrix_world.inverted() @ behind.matrix_world @ v.co for v in behind.data.vertices
        )
        sees = not all(wall.ray_cast(eye, point - eye)[0] for point in points)
        assert not (sees and "Behind" in hidden())
        in_sight, covered = in_sight + sees, covered + ("Behind" in hidden())
    assert in_sight and (covered or mover == "Wall")


def time_spent(cost, saving):
    """On 4,000 frames of 20 ms, by work that lasts 20 frames and claims to halve them."""
    payback, now, left = Payback(), 0.0, 0
    for _ in range(4000):
        now += 0.02 - saving * (left > 0)
        payback.frame(now, helped=left > 0)
        if (left := left - 1) <= 0 and payback.is_worth_trying(20):
            payback.worked(now, now + cost, 0.5, in_a_pause=False)
            now, left = now + cost, 20
    return now / 80


def test_work_goes_on_only_while_it_pays():
    assert time_spent(0.05, saving=0.01) < 0.7
    assert time_spent(0.05, saving=0) < 1.015
    assert time_spent(0.5, saving=0.01) < 1.02


def test_savings_are_not_spent_on_work_that_has_stopped_paying():
    payback = Payback()
    for now in (0, 0.1):
        payback.frame(now, helped=False)
    payback.worked(0.1, 0.2, 0.9, in_a_pause=False)
    for step in range(1, 21):
        payback.frame(0.2 + step / 100, helped=True)
    assert payback.is_worth_trying(20)
    payback.worked(0.4, 0.5, 0.9, in_a_pause=False)
    payback.frame(0.6, helped=True)
    assert not payback.is_worth_trying(20)
