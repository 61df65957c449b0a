"""Each shot is rendered whole, culled, and without its witness."""

import bpy
import lit_shots
import pytest
import scenes
import shots
from scenes import psnr, render, user_state
from shots import reason_of


@pytest.mark.parametrize("trap", lit_shots.TRAPS)
def test_what_the_picture_needs_is_kept(scene, tmp_path, trap):
    shots.street(scene)
    scene.eevee.taa_render_samples = 1
    trap(scene)
    bpy.context.view_layer.update()  # Blender 4.5 crashes in listing a stale layer
    before, full = user_state(), render(tmp_path)
    scene.octant.cull_render = True
    assert psnr(full, render(tmp_path)) > 45
    assert reason_of("Witness") in lit_shots.TRAPS[trap]
    assert reason_of("Distant") in {"OUTSIDE", "COVERED"}
    assert user_state() == before

    scene.octant.cull_render, bpy.data.objects["Witness"].hide_render = False, True
    assert psnr(full, render(tmp_path)) < 40, "the trap does not bite"


def holdout(wall):
    wall.is_holdout = True


def bevelled(wall):
    wall.modifiers.new("Bevel", "BEVEL").width = 0.01


def seen_in_parallel(_wall):
    bpy.context.scene.camera.data.type = "ORTHO"


def out_of_focus(_wall):
    bpy.context.scene.camera.data.dof.use_dof = True


def from_a_moving_camera(_wall):
    bpy.context.scene.render.use_motion_blur = True
    scenes.animate(bpy.context.scene.camera, "location", {0: (-1, 0, 2), 2: (1, 0, 2)})


@pytest.mark.parametrize(
    "change", [holdout, bevelled, seen_in_parallel, out_of_focus, from_a_moving_camera]
)
def test_what_a_wall_covers_is_hidden(scene, tmp_path, change):
    shots.street(scene)
    change(lit_shots.walled())
    full, scene.octant.cull_render = render(tmp_path), True
    assert psnr(full, render(tmp_path)) > 45
    assert reason_of("Witness") == "COVERED"
