"""Verify fails a picture that culling changes, says why, and passes one that only has noise."""

import itertools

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


def test_a_slightly_brighter_picture_fails_by_its_brightness(scene):
    shots.street(scene)
    sky(scene, 0.3)
    bpy.data.objects.remove(bpy.data.objects["Sun"])
    scene.camera.location, scene.camera.rotation_euler.x = (0, 25, 6), 0
    material(cube("Cloud", (0, 25, 300), scale=(45, 45, 1)), Base_Color=(0, 0, 0, 1))
    scene.octant.max_distance = 50
    stats = verified(scene, width=96)
    assert not results.of(scene).verdict.difference.block_fails
    assert stats.verified is False and 0.005 < stats.verified_brightness < 0.02
    assert stats.blamed == ['"Cloud"']


@pytest.mark.parametrize("lacking", [False, True])
def test_noise_is_no_difference_and_hides_none(scene, lacking):
    shots.street(scene)
    sky(scene, 1)
    shots.light("POINT", (3, 10, 4), 2000).data.shadow_soft_size = 2
    scene.cycles.samples, seeds = 1, itertools.count()
    if lacking:
        far_cube(scene, 3)
    with scatters.handling(render_init=lambda *_: setattr(scene.cycles, "seed", next(seeds))):
        bpy.ops.octant.verify(width=96)
    stats = octant.stats(scene)
    assert stats.verified_db < 40
    assert (stats.verified, stats.blamed) == ((False, ['"Far"']) if lacking else (True, []))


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
    scatters.scatter([(3, 20, 1), *((x, 50, 8) for x in (-2, 0, 2))], "Trees")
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


def test_both_stereo_views_are_judged(scene):
    shots.street(scene)
    shots.tower(scene)
    scene.render.use_multiview, scene.octant.keep_shadows = True, False
    bpy.ops.octant.verify(frames=1, width=48)
    assert octant.stats(scene).verified_db < 40
