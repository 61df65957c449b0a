"""What Workbench draws of a capture: chips in its colours, and nothing of its dots."""

import bpy
import captures
import numpy as np
import pytest
import scenes
from splat_scenes import drawn, import_splats

import octant

LEFT, RIGHT = np.array([0.9, 0.5, 0.1]), np.array([0.1, 0.3, 0.7])


@pytest.fixture
def wall(scene, tmp_path):
    values = captures.columns(2000, 3)
    values = {name: column * ("rest" not in name) for name, column in values.items()}
    values["y"] /= 50
    for k in range(3):
        values[f"f_dc_{k}"][:] = (np.where(values["x"] < 0, LEFT[k], RIGHT[k]) - 0.5) / 0.28209479
    scenes.set_up_render(scene, "BLENDER_WORKBENCH", (48, 48))
    scene.display.shading.light, scene.display.render_aa = "FLAT", "OFF"
    scenes.camera(location=(0, -3, 0))
    return import_splats(captures.write_ply(tmp_path / "wall.ply", values), up_axis="Z")


@pytest.mark.parametrize("output", ["INSTANCES", "NATIVE"])
def test_workbench_shows_colour_also_under_a_deform_modifier(wall, tmp_path, output):
    wall.octant.output = output
    wall.modifiers.new("Twist", "SIMPLE_DEFORM").angle = 0.1
    for place in (1, 0):
        wall.modifiers.move(1, place)
        picture = scenes.render(tmp_path)
        assert picture[8:40, 4:16].mean(axis=(0, 1)) == pytest.approx(LEFT, abs=0.1)
        assert picture[8:40, 32:44].mean(axis=(0, 1)) == pytest.approx(RIGHT, abs=0.1)


def test_chips_for_solid_mode_stay_out_of_renders(scene, wall, tmp_path):
    scenes.set_up_render(scene, size=(24, 24), samples=1)
    wall.octant.output = "INSTANCES"
    before, quads = scenes.render(tmp_path), octant.stats(scene).splats_drawn
    wall.octant.drawn_solid = True
    wall.update_tag()
    assert "splat_corner" not in drawn(wall)
    assert 0.7 * quads < octant.stats(scene).splats_drawn < quads
    np.testing.assert_array_equal(scenes.render(tmp_path), before)


def test_dots_have_no_size_and_nothing_loose(wall):
    wall.octant.drawn_sorted = True
    wall.update_tag()
    mesh = wall.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert len(mesh.vertices) == len(mesh.edges) == len(mesh.loops)
    assert 1800 < len(mesh.polygons) == len(mesh.loops) / 3 <= 2000  # the loneliest have none
    assert not np.ptp(drawn(wall)["position"].reshape(-1, 3, 3), axis=1).any()
