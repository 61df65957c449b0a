"""Verify fails a picture that culling changes, says why, and passes one that only has noise."""

import bpy
import pytest
import scatters
import scenes
import shots
from scenes import cube, material

import octant
from octant.addon.app import verify
from octant.addon.app.cli import parser
from octant.addon.features.culling import results


def verified(scene, **options):
    before = scenes.user_state(), scenes.settings_of(scene)
    bpy.ops.octant.verify(**{"width": 48} | options)
    assert (scenes.user_state(), scenes.settings_of(scene)) == before
    return octant.stats(scene)


def far_cube(scene, pixels, name="Far"):
    """A cube so many pixels wide, standing against the sky beyond the distance limit."""
    scene.octant.max_distance, scene.camera.data.clip_end = 150, 1000
    half = pixels / scene.render.resolution_x * 200 * 36 / 50 / 2
    obj = cube(name, (40, 200 + half, 30), scale=(half,) * 3)
    material(obj, Base_Color=(0.3, 0.3, 0.3, 1))
    return obj


def sky(scene, level):
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (level, level, level, 1)


@pytest.mark.parametrize("way", ["render", "bake"])
def test_a_missing_cube_of_50_pixels_fails_and_is_named(scene, way):
    shots.street(scene)
    sky(scene, 0.4)
    scene.render.resolution_x, scene.render.resolution_y = 1920, 1080
    far_cube(scene, 50)
    for number in range(12):
        cube(f"Innocent {number}", (number * 9, -300, 0))
    if way == "bake":
        bpy.ops.octant.bake()
        scene.octant.max_distance = 0
    stats = verified(scene, width=320)
    assert stats.verified is False and stats.blamed == ['"Far"']
    assert stats.verified_db > 40 and abs(stats.verified_brightness) < 0.005  # the means miss it
    assert "top right" in results.of(scene).verdict.sentence()


def test_a_slightly_darker_picture_fails_by_its_brightness(scene):
    shots.street(scene)
    sky(scene, 0.2)
    scene.camera.location.z, scene.camera.rotation_euler.x = 6, 0
    scene.camera.location.y, scene.octant.max_distance = 25, 50
    lamp = cube("Glow", (0, 25, 300), scale=(100, 100, 1))
    lamp.visible_shadow = False
    material(lamp, Base_Color=(0, 0, 0, 1), Emission_Color=(1, 1, 1, 1), Emission_Strength=0.4)
    stats = verified(scene, width=96)
    assert not results.of(scene).verdict.difference.block_fails
    assert stats.verified is False and -0.02 < stats.verified_brightness < -0.005
    assert stats.blamed == ['"Glow"']


def test_other_noise_is_no_difference(scene):
    """A lamp too faint to see draws samples, so the frame without it has other noise."""
    shots.street(scene)
    sky(scene, 0.3)
    shots.light("POINT", (3, 10, 4), 2000).data.shadow_soft_size = 2
    glow = cube("Glow", (0, -400, -400))
    material(glow, Emission_Color=(1, 1, 1, 1), Emission_Strength=0.01)
    scene.octant.max_distance, scene.cycles.use_light_tree = 150, False
    stats = verified(scene, width=96)
    assert stats.render.objects_culled == 2
    assert stats.verified and stats.verified_db < 40 and not stats.blamed


def test_several_culprits_and_a_member_of_a_collection_are_named(scene):
    shots.street(scene)
    sky(scene, 1)
    member, second = far_cube(scene, 8, "Member"), far_cube(scene, 8, "Second")
    for obj, side in ((member, -1), (second, 1)):
        obj.location.x, obj.scale.x = 42 + 3 * side, 3
    held = scenes.collection("Held", linked=False)
    held.objects.link(member)
    scene.collection.objects.unlink(member)
    scenes.add("Instance", instance_type="COLLECTION", instance_collection=held)
    blamed = verified(scene).blamed
    assert '"Second"' in blamed and {'"Member"', '"Instance"'} & set(blamed)


def test_a_scatter_is_named_for_its_culled_instances(scene):
    shots.street(scene)
    scatters.scatter([(0, -300, 0)], "Innocent")
    scatters.scatter([(x, 50, z) for x in (-2, 0, 2) for z in (6, 8)], "Trees")
    scene.octant.max_distance = 40
    assert verified(scene).blamed == ['culled instances of "Trees"']


def test_eevee_is_judged_too(scene):
    shots.street(scene, scenes.EEVEE)
    scene.eevee.taa_render_samples, scene.eevee.use_shadows = 1, False
    bpy.data.objects.remove(bpy.data.objects["Distant"])
    far_cube(scene, 8)
    assert verified(scene).blamed == ['"Far"']


def test_the_command_finds_a_lost_shadow_and_shows_where(scene, tmp_path, capfd):
    shots.street(scene)
    shots.tower(scene)
    scene.render.image_settings.file_format, scene.frame_end = "OPEN_EXR", 9
    scene.frame_set(4)
    stats = verified(scene, frames=2)
    assert stats.verified and stats.verified_db > 45 and scene.frame_current == 4
    good = scenes.save(tmp_path / "good.blend")
    scene.octant.keep_shadows = False
    bad = scenes.save(tmp_path / "bad.blend")

    options = ["--width", "48", "--frames", "1", "-o", str(tmp_path / "where.png")]
    assert parser.main(["verify", str(good), *options]) == 0
    assert parser.main(["verify", str(bad), *options]) == 1
    assert 'It lacks "Witness"' in capfd.readouterr().out
    difference = scenes.read_picture(tmp_path / "where.png")[:, 96:, 0]
    assert difference[28:].max() == 1 and difference[:16].max() < 0.3  # the floor, not the sky


@pytest.mark.parametrize("done", [0, 0.5, 0.8])
def test_cancelling_restores_everything(scene, done):
    shots.street(scene)
    far_cube(scene, 8)
    scene.frame_end, scene.octant.cull_viewport = 3, True
    scene.frame_set(2)
    before = scenes.hidden(), scenes.user_state(), scenes.settings_of(scene)
    job = verify.verify(scene, 2, 32)
    while next(job) <= done:
        pass
    job.close()
    assert (scenes.hidden(), scenes.user_state(), scenes.settings_of(scene)) == before
    assert scene.frame_current == 2 and octant.stats(scene).verified is None
