"""A capture's proxy: where it lies, what it leaves in the file, and each of its uses."""

import awkward
import bpy
import captures
import numpy as np
import pytest
import scenes
import surface_distances
from known_shapes import ball, ground, together, without
from mathutils import Vector
from messages import assert_our_bug, assert_sentence, broken
from splat_edits import select
from splat_scenes import import_splats

from octant.addon.features.splats import proxy as making
from octant.addon.geometry import capture_proxies
from octant.addon.geometry.splats import controls, storage
from octant.addon.scene import cameras
from octant.core.tracing.coverage import Cover, Occluders, Proxy


@pytest.fixture
def capture_of(scene, tmp_path):
    def imported(values, **options):
        path = captures.write_ply(tmp_path / "scan.ply", values)
        return import_splats(path, **{"up_axis": "Z", "lod": False} | options)

    return imported


def make(obj, **options):
    select(obj)
    assert bpy.ops.octant.make_proxy(**{"resolution": 40, "triangles": 800} | options) == {
        "FINISHED"
    }
    return bpy.context.object


def in_world(proxy):
    bpy.context.view_layer.update()
    return np.array([proxy.matrix_world @ vertex.co for vertex in proxy.data.vertices])


def cast(start, direction):
    for capture in storage.splat_objects():
        capture.hide_set(True)  # with no window, its quads would be hit first
    return bpy.context.scene.ray_cast(bpy.context.evaluated_depsgraph_get(), start, direction)


def blocks():
    return {*bpy.data.objects, *bpy.data.meshes, *bpy.data.scenes}


def change(obj, control, value):
    control.set(storage.modifier_of(obj), value)


def test_it_lies_on_what_the_reference_shows(scene, generated, reference):
    mesh = make(import_splats(generated), resolution=96, triangles=4000).data
    found = surface_distances.measure(reference.read_ply(generated), mesh, 2, 128, 1500)
    assert np.median(found.to_mesh) < 0.01 and np.median(found.to_capture) < 0.01
    assert found.facing > 0.99 and 3800 < len(mesh.polygons) <= 4000 and not mesh.validate()


def test_playbot_is_within_half_a_percent(scene, playbot, reference):
    import_splats(playbot, lod=False)
    bpy.ops.octant.make_proxy()
    mesh = bpy.context.object.data
    found = surface_distances.measure(reference.read_ply(playbot), mesh, views=1, size=256)
    assert np.median(found.to_mesh) < 0.005 and np.median(found.to_capture) < 0.005
    assert found.facing > 0.99 and len(mesh.polygons) <= 20_000


@pytest.mark.parametrize("quality", ["BALANCED", "COMPACT", "LOSSLESS"])
def test_rays_meet_it_after_a_mirroring_transform_is_applied(capture_of, quality):
    capture = capture_of(ball(1000), quality=quality, lod=True)
    capture.location, capture.rotation_euler.z, capture.scale = (5, 0, 0), 1, (-2, 2, 3)
    bpy.ops.object.transform_apply()
    proxy = make(capture)
    assert proxy.parent == capture and proxy.select_get() and not capture.select_get()
    capture.location.z = 1
    _, place, normal, _, hit, _ = cast((5, 0, 9), (0, 0, -1))
    assert hit == proxy and place.z == pytest.approx(4, abs=0.12) and normal.z > 0.9


def test_crop_limits_and_splat_scale(capture_of):
    capture = capture_of(together(ball(1000), ground(12, 2, -1.5), ground(40, 2, 1.5, opacity=0.5)))

    def heights():
        return list(np.percentile(in_world(make(capture))[:, 2], [0, 100]))

    assert heights() == pytest.approx([-1.5, 1.5], abs=0.15)
    change(capture, controls.MIN_OPACITY, 0.7)
    change(capture, controls.MAX_SIZE, 0.2)
    assert heights() == pytest.approx([-1, 1], abs=0.1)
    change(capture, controls.CROP, scenes.add("Crop", location=(0, 0, 1)))
    assert heights() == pytest.approx([-0.2, 1], abs=0.1)
    change(capture, controls.SCALE, 0.01)
    with pytest.raises(RuntimeError, match="too sparse"):
        make(capture)


def test_a_second_run_renews_it_and_undo_removes_it(capture_of):
    name = capture_of(ball(1000)).name
    bpy.ops.ed.undo_push()
    proxy = make(bpy.data.objects[name])
    proxy.is_holdout, proxy.location.x, count = True, 3, len(blocks())
    assert make(proxy, triangles=200) == proxy and len(blocks()) == count
    assert proxy.is_holdout and len(proxy.data.polygons) <= 200 and in_world(proxy).max() < 1.1
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert [obj.name for obj in bpy.data.objects] == [name]


def test_refusals_failures_and_esc_leave_nothing(capture_of, monkeypatch, bugs):
    assert not bpy.ops.octant.make_proxy.poll()
    capture = capture_of(ball(1000))
    bpy.ops.object.mode_set(mode="EDIT")
    assert not bpy.ops.octant.make_proxy.poll()
    bpy.ops.object.mode_set(mode="OBJECT")
    before, job = blocks(), making.make_proxy(capture, 32, 200)
    while next(job) < 0.9:
        pass
    job.close()
    monkeypatch.setattr(capture_proxies, "record", broken(KeyError))
    with pytest.raises(RuntimeError) as failure:
        make(capture)
    assert_our_bug(str(failure.value), bugs, KeyError)
    change(capture, controls.MIN_OPACITY, 1)
    with pytest.raises(RuntimeError, match="shows no splats") as refusal:
        make(capture)
    assert_sentence(str(refusal.value).strip())
    assert blocks() == before and bpy.context.object == capture


def test_a_linked_capture_in_two_scenes(scene, capture_of, tmp_path):
    capture, home = capture_of(ball(1000)), scenes.collection("Set")
    home.objects.link(capture)
    (home,) = awkward.from_library(tmp_path / "library.blend", [home])
    (other := bpy.data.scenes.new("Other")).collection.children.link(home)
    proxy = make(make(home.objects[0]))
    assert proxy.parent.library and proxy.users_scene == (scene,) and len(other.objects) == 1
    bpy.ops.wm.open_mainfile(filepath=str(scenes.save(tmp_path / "shot.blend")))
    assert cast((0, 0, 9), (0, 0, -1))[1].z == pytest.approx(1, abs=0.05)


def test_a_rigid_body_lands_on_thin_ground(scene, capture_of):
    capture = capture_of(ground(30, 2))
    capture.location.z = 1
    proxy = make(capture)
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    proxy.rigid_body.collision_shape = "MESH"
    select(crate := scenes.cube("Crate", (0, 0, 2), scale=(0.3,) * 3))
    bpy.ops.rigidbody.object_add()
    make(capture)
    for frame in range(1, 40):
        scene.frame_set(frame)
    assert crate.matrix_world.translation.z == pytest.approx(1.3, abs=0.1)


def test_it_is_not_rendered_until_it_is_a_holdout(scene, capture_of, tmp_path):
    scenes.set_up_render(scene, size=(32, 32), samples=1)
    scenes.camera(location=(0, -6, 0))
    scenes.material(scenes.cube("Card", (0, 3, 0), scale=(9, 1, 9)), Emission_Strength=1)
    capture = capture_of(ball(1000))
    capture.hide_render = True
    before = scenes.render(tmp_path)
    proxy = make(capture)
    assert np.array_equal(scenes.render(tmp_path), before)
    drawn = bpy.context.evaluated_depsgraph_get().object_instances
    assert not any(each.show_self for each in drawn if each.object.original == proxy)
    proxy.hide_render, proxy.is_holdout = False, True
    radius = 32 * 50 / 36 / np.sqrt(6**2 - 1)
    assert (scenes.render(tmp_path)[..., 0] < 0.5).sum() == pytest.approx(np.pi * radius**2, 0.12)


@pytest.fixture
def behind(scene, capture_of):
    """Makes a wall's proxy, and says whether culling hides a cube behind its middle."""
    scenes.camera(location=(0, 0, 4)).rotation_euler = 0, 0, 0
    scenes.cube("Behind", (0, 0, -3), scale=(0.4,) * 3)
    scene.octant.cull_covered = scene.octant.cull_viewport = True

    def is_hidden(values):
        make(capture_of(values), resolution=64)
        select()
        bpy.ops.octant.cull()
        return "Behind" in scenes.hidden()

    return is_hidden


def test_a_faint_or_pierced_capture_covers_nothing(behind):
    wall = ground(80)
    assert not behind(without(wall, np.hypot(wall["x"], wall["y"]) < 0.08))
    bpy.data.batch_remove([bpy.data.objects["scan"]])
    assert not behind(ground(opacity=0.25))


def test_a_change_to_the_capture_uncovers_at_once(scene, behind):
    assert behind(ground())
    capture, proxy = bpy.data.objects["scan"], bpy.data.objects["scan Proxy"]
    crop = scenes.add("Crop", location=(5, 0, 0))
    changes = [
        (capture.hide_set, True, False),
        (lambda value: setattr(capture.octant, "display", value), "POINTS", "SORTED"),
        (lambda value: setattr(capture.octant, "viewport_budget", value), 100, 0),
        (lambda value: change(capture, controls.CROP, value), crop, None),
        (lambda value: change(capture, controls.SCALE, value), 0.1, 1),
        (lambda value: setattr(capture.location, "x", value), 3, 0),
        (lambda value: setattr(proxy.location, "x", value), 0.1, 0),
    ]
    for number, (setter, changed, usual) in enumerate(changes):
        setter(changed)
        assert "Behind" not in scenes.hidden(), number
        setter(usual)
        bpy.ops.octant.cull()
        assert "Behind" in scenes.hidden(), number
    proxy.data.vertices[0].co += Vector((0, 0, 0.1))
    proxy.data.update()
    assert "Behind" not in scenes.hidden()


def test_a_keyed_crop_uncovers_on_its_frame_and_so_does_deleting_the_proxy(scene, behind):
    behind(ground())
    capture, crop = bpy.data.objects["scan"], scenes.add("Crop", scale=(2, 2, 2))
    scenes.animate(crop, "location", {1: (0, 0, 0), 2: (5, 0, 0)})
    scene.frame_set(1)
    change(capture, controls.CROP, crop)
    make(capture)
    bpy.ops.octant.cull()
    assert "Behind" in scenes.hidden()
    scene.frame_set(2)
    assert "Behind" not in scenes.hidden()
    scene.frame_set(1)
    bpy.ops.octant.cull()
    assert "Behind" in scenes.hidden()
    bpy.data.objects.remove(bpy.data.objects["scan Proxy"])
    assert "Behind" not in scenes.hidden()


def pane(left, right, depth, opacity=1.0):
    corners = np.array([(x, depth, z) for x in (left, right) for z in (-20, 20)], float)
    return corners, np.array([(0, 1, 2), (2, 1, 3)]), np.full(2, opacity)


@pytest.mark.parametrize(
    ("panes", "step", "shows"),
    [
        ([pane(-20, 20, 9)], 0.1, False),
        ([pane(-20, 0.011, 9), pane(0.013, 20, 9)], 0, True),  # a slit, far thinner than a cell
        ([pane(-20, 0.001, 2), pane(0, 20, 9)], 0, False),
        ([pane(-20, 0.001, 2), pane(0, 20, 9)], 0.1, True),  # a step to the right parts them
        ([pane(-20, 20, 8, 0.9), pane(-20, 20, 9, 0.9)], 0, False),
        ([pane(-20, 20, 9, 0.9), pane(-20, 20, 9.01, 0.9)], 0, True),  # two sides of one sheet
    ],
)
def test_what_a_proxy_covers(scene, panes, step, shows):
    view = cameras.camera_view(scenes.camera(), scene, bpy.context.evaluated_depsgraph_get())
    vertices, triangles, opacities = zip(*panes, strict=True)
    triangles = np.vstack([each + 4 * number for number, each in enumerate(triangles)])
    proxy = Proxy(np.vstack(vertices), triangles, np.concatenate(opacities), 0.02)
    cover = Cover(view, step, Occluders(np.zeros((0, 3)), triangles[:0], np.zeros(0)), [proxy])
    assert cover.may_show(np.array([[-1, 20, -1, 1, 22, 1.0]])) == shows
