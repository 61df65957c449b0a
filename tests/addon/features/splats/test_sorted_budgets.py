"""How the sorted viewport spends a budget while the view moves, and refines at rest."""

import bpy
import captures
import gpu
import numpy as np
import pytest
import scenes
from sorted_views import expected, picture, stored_for, view_and_window
from splat_scenes import import_splats

from octant.addon.features.splats import statistics
from octant.addon.features.splats.sorted import (
    pacing,
    textures,
)
from octant.addon.features.splats.sorted.params import Placed
from octant.addon.features.splats.sorted.renderer import Renderer
from octant.core.splats.detail import budgets

pytestmark = pytest.mark.skipif(not hasattr(gpu, "init"), reason="a headless GPU needs Blender 5.2")


@pytest.fixture
def shells(scene, tmp_path):
    """Shells within shells, of which only the front of the outermost can be seen."""
    layers = [captures.surface(8000, seed) for seed in range(3)]
    for depth, layer in enumerate(layers):
        layer |= {axis: layer[axis] * 0.7**depth for axis in "xyz"}
    values = {name: np.concatenate([layer[name] for layer in layers]) for name in layers[0]}
    obj = import_splats(captures.write_ply(tmp_path / "shells.ply", values), up_axis="Z")
    obj.octant.pixel_error, obj.octant.viewport_budget = 0, 4000
    scenes.camera(location=(0, -4, 0)).data.lens = 36
    return obj


def favouring_seen(renderer, obj, size=(320, 240)):
    renderer.render([Placed.of(obj).favouring_seen()], *view_and_window(size))
    return textures.read(renderer.picture, 4).reshape(*size[::-1], 4)[::-1, :, :3].clip(0, 1)


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_favouring_what_is_seen_leaves_nothing_out(device, shells, kind):
    cam, renderer = bpy.context.scene.camera, Renderer(device)
    cam.data.type, cam.data.ortho_scale = kind, 4
    favouring_seen(renderer, shells)
    tree, (count,) = statistics.read_tree(shells), renderer.counts
    is_drawn = np.zeros(len(tree.parent), int)
    is_drawn[device.read_words(renderer.ellipses.sorter._images["rows"])[:count, 0]] = 1
    rows, times = np.arange(len(tree), len(tree.parent)), 0
    while (rows >= 0).any():
        times += is_drawn[rows.clip(0)] * (rows >= 0)
        rows = tree.parent[rows.clip(0)]
    assert 3600 < count <= 4000 and (times == 1).all()


def test_favouring_what_is_seen_gives_a_better_picture_that_moves_smoothly(
    device, shells, reference
):
    size, renderer = (320, 240), Renderer(device)
    favoured, plain = favouring_seen(renderer, shells), picture(device, shells, size=size)
    whole = expected(reference, every := stored_for(reference, shells), size)
    assert scenes.psnr(favoured, whole) > scenes.psnr(plain, whole) + 3
    bpy.context.scene.camera.location.x += 0.0125  # a pixel
    step = scenes.psnr(favouring_seen(renderer, shells), favoured)
    assert step > scenes.psnr(expected(reference, every, size), whole) - 1


@pytest.fixture
def paced(device, cloud, monkeypatch):
    """Updates a viewport's picture on a machine that affords 600 splats, and gives its pixels."""
    monkeypatch.setattr(budgets, "FEWEST", 600)
    monkeypatch.setattr(pacing, "REST_SECONDS", 0)
    monkeypatch.setattr(pacing, "_LONGEST_SECONDS", 0)
    own, depth = pacing.PacedPicture(device), np.ones(160 * 120, "f4")
    cloud.octant.pixel_error, own.budget.splats = 1, 600
    bpy.context.view_layer.update()

    def update(seconds=1e-6):
        own.update([Placed.of(cloud)], *view_and_window((160, 120)), depth, seconds)
        return textures.read(own.shown.picture, 4).reshape(120, 160, 4)[::-1, :, :3].clip(0, 1)

    return own, update


def test_a_view_at_rest_refines_in_steps_to_the_whole_capture(paced, cloud, reference, monkeypatch):
    (own, update), whole = paced, expected(reference, stored_for(reference, cloud))
    quick, redraws = update(), 0
    while own.wait() is not None:
        refined, redraws = update(), redraws + 1
        assert own.wait() is None or np.array_equal(refined, quick)
    assert redraws > 15 and scenes.psnr(quick, whole) < 35 and scenes.psnr(refined, whole) > 45
    with monkeypatch.context() as patch:
        patch.setattr(own._device, "_bound", None)  # nothing may run
        np.testing.assert_array_equal(update(), refined)

    for _ in range(2):  # once from a finished picture, and once from the midst of refining
        bpy.context.scene.camera.location.x += 0.5
        moved = update()
        assert sum(own.shown.counts) <= 600 and scenes.psnr(moved, quick) < 25
        update(), update()
    assert scenes.psnr(update(60), expected(reference, stored_for(reference, cloud))) > 45


def test_a_fast_machine_draws_more_while_moving_unless_a_budget_is_set(paced, cloud):
    def counts(frames):
        for _ in range(frames):
            bpy.context.scene.camera.location.x += 0.01
            update(seconds=60)
            yield sum(own.shown.counts)

    own, update = paced
    first, *_, last = counts(7)
    assert cloud.octant.automatic_budget and first <= 600 and last > 4000
    cloud.octant.viewport_budget = 900
    assert 600 < max(counts(2)) <= 900 and own.wait() is None and not cloud.octant.automatic_budget
    cloud.octant.automatic_budget = True
    assert next(counts(1)) > 4000


def test_without_memory_to_refine_the_quick_picture_stays(paced, monkeypatch):
    def refuse(*_, **__):
        raise MemoryError

    own, update = paced
    quick = update()
    monkeypatch.setattr(textures, "empty", refuse)
    assert np.array_equal(update(), quick) and own.wait() is None
