"""Floaters, islands and visibility, on scenes whose parts are known and on real captures."""

from dataclasses import replace

import captures
import numpy as np
import pytest
import strays
from strays import joined

from octant.core.progress import finish
from octant.core.splats.covariance import rotation_matrices
from octant.core.splats.model import Splats, logit
from octant.core.splats.selecting import floaters, islands, neighbours, visibility
from octant.core.splats.selecting.front import on_surface

SIZE = (96, 64)


def discs(points, normals, width, opacity=0.9):
    rng, count = np.random.default_rng(0), points.shape[1]
    x, y, z = normals + rng.normal(0, 0.05, points.shape)
    log_scale = np.log(np.outer([1, 0.8, 0.1], width * rng.uniform(0.7, 1.3, count)))
    rotation, sh = np.array([1 + z, -y, x, 0 * x]), rng.normal(0, 1, (1, 3, count))
    return joined(Splats(points, log_scale, rotation, logit(np.full(count, opacity)), sh))


def ball(centre, radius=1.0, count=3000):
    ways = np.random.default_rng(count).normal(size=(3, count))
    ways /= np.linalg.norm(ways, axis=0)
    return discs(np.c_[list(centre)] + radius * ways, ways, 3 * radius / np.sqrt(count))


def wall(z, half=1.0, count=4000, thickness=0.02, overlap=2, **options):
    points = np.random.default_rng(count).uniform(-1, 1, (3, count)) * [[half], [half], [thickness]]
    return discs(
        points + np.c_[[0, 0, z]], np.c_[[0, 0, 1]], overlap * half / np.sqrt(count), **options
    )


def mist(centre, radii, count=1500):
    points = np.c_[list(centre)] + np.c_[list(radii)] * np.random.default_rng(1).uniform(
        -1, 1, (3, count)
    )
    haze = discs(points, np.c_[[0, 0, 1]], 0.08, opacity=0.06)
    return replace(haze, log_scale=haze.log_scale[[0, 0, 0]])


def scene_of(*parts):
    """The parts as one capture, and the number of each splat's part."""
    return joined(*parts), np.arange(len(parts)).repeat([len(each) for each in parts])


def elsewhere(splats, unit):
    """The capture in other units, turned and moved, and the matrix that takes it back."""
    w, x, y, z = turn = np.array([4, 1, -2, 2]) / 5
    matrix = np.eye(4)
    matrix[:3] = unit * np.c_[rotation_matrices(turn), [30, -20, 10]]
    product = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
    moved = replace(
        splats,
        position=matrix[:3, :3] @ splats.position + matrix[:3, 3:],
        log_scale=splats.log_scale + np.log(unit),
        rotation=product @ splats.rotation,
    )
    return joined(moved), np.linalg.inv(matrix)


def camera_at(x, z=4.0):
    camera = np.eye(4)
    camera[:3, 3] = x, 0, z
    return camera


def perspective(camera, size=SIZE):
    """With a focal length of the picture's width."""
    lens = [[2, 0, 0, 0], [0, 2 * size[0] / size[1], 0, 0], [0, 0, -1.002, -0.2002], [0, 0, -1, 0]]
    return lens @ np.linalg.inv(camera)


VIEWS = {"perspective": perspective(camera_at(0)), "orthographic": np.diag([0.5, 0.75, -0.01, 1])}


@pytest.fixture(scope="module")
def plant(samples):
    return captures.read(samples / "splats/plant.splat")


def test_most_neighbours_are_the_nearest():
    points = ball((0, 0, 0), count=1000).position
    points = points[:, neighbours.distinct(points)[0]]
    true = np.argsort(np.linalg.norm(points[:, None] - points[..., None], axis=0), axis=0)[1:9]
    assert (finish(neighbours.nearest(points))[:, None] == true).any(axis=1).mean() > 0.85


def assert_floaters_found(capture, unit=1.0):
    air = strays.Air(capture, seed=7)
    kinds = {name: make(air) for name, make in strays.IN_THE_AIR.items()}
    kinds = {name: each[:: len(each) // 1000 + 1] for name, each in kinds.items()}
    splats, part = scene_of(capture, *kinds.values())
    found = finish(floaters.find(elsewhere(splats, unit)[0]))
    own, *shares = np.bincount(part, found) / np.bincount(part)
    assert own < 0.005
    assert min(shares) > 0.95, list(kinds)[np.argmin(shares)]


def test_floaters_of_every_kind_are_found_around_a_plant(plant):
    assert_floaters_found(plant, unit=1000)


def test_floaters_of_every_kind_are_found_around_playbot(samples):
    assert_floaters_found(captures.read(samples / "splats/playbot/0_0/meta.json").with_sh_degree(0))


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_a_sky_a_wire_and_a_second_object_are_no_floaters(unit):
    subject = ball((0, 0, 0), count=8000)
    air = strays.Air(subject, seed=0)
    real = subject, strays.sky(air, 500), strays.wire(air), ball((0, 2, 0), 0.1, 200)
    false = (
        air.copies(air.places(200, 3)),
        ball((2, 0, 0), 0.03, 30),
        mist((0, -2.5, 0), [0.4] * 3, 500),
    )
    splats, part = scene_of(*real, *false)
    shares = np.bincount(part, finish(floaters.find(elsewhere(splats, unit)[0]))) / np.bincount(
        part
    )
    assert shares[:4].max() < 0.02
    assert shares[4:].min() > 0.95


def test_more_sensitivity_takes_larger_clumps():
    splats, part = scene_of(ball((0, 0, 0)), ball((2, 0, 0), 0.1, 50), ball((0, 2, 0), 0.1, 120))
    found = [set(part[finish(floaters.find(splats, each))]) - {0} for each in (0, 0.5, 1, 2)]
    assert found == [set(), set(), {1}, {1, 2}]


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_an_island_holds_across_densities_and_haze_is_no_bridge(unit):
    fine, coarse = ball((0, 0, 0), count=20_000), ball((0, 0, 0), count=400)
    halves = fine[fine.position[1] > 0], coarse[coarse.position[1] < 0]
    middle = ball((0, 0, 0), count=3000)
    uneven = joined(*halves, middle[np.abs(middle.position[1]) < 0.2])
    splats, part = scene_of(uneven, ball((3.2, 0, 0)), mist((1.6, 0, 0), (0.7, 0.2, 0.2)))
    splats = elsewhere(splats, unit)[0]
    for row in (0, len(uneven)):
        chosen = finish(islands.connected(splats, np.arange(len(part)) == row))
        np.testing.assert_array_equal(chosen[part < 2], part[part < 2] == part[row])
        assert chosen[part == 2].mean() < 0.5


def test_reach_scales_the_gap_and_a_seed_in_haze_takes_the_haze():
    splats, part = scene_of(ball((0, 0, 0)), ball((2.6, 0, 0)), mist((0, 5, 0), [0.3] * 3))
    rows = np.arange(len(part))
    for seed, reach, parts in ((0, 1, [0]), (0, 4, [0, 1]), (rows[-1], 1, [2])):
        chosen = finish(islands.connected(splats, rows == seed, reach))
        np.testing.assert_array_equal(chosen, np.isin(part, parts))


def test_a_plant_and_its_pot_are_one_island(plant):
    seeds = np.arange(len(plant)) == plant.logit_opacity.argmax()
    assert finish(islands.connected(plant, seeds)).mean() > 0.999


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("size", [SIZE, (1920, 1280)])
def test_the_surface_is_the_whole_front_wall_and_what_shows_beside_it(view, size):
    splats, part = scene_of(
        wall(0, 0.6, thickness=0.04), wall(-0.4, 1.2, 9000), wall(-30, 1.0, 100)
    )
    aside = np.abs(splats.position[:2]).max(axis=0)
    splats, back = elsewhere(splats, 100)
    chosen = on_surface(splats, VIEWS[view] @ back, size)
    assert chosen[part == 0].all()
    assert not chosen[(part > 0) & (aside < 0.55)].any()
    assert chosen[(part == 1) & (aside > 0.85)].all()


@pytest.mark.parametrize("view", VIEWS)
def test_a_stroke_takes_the_near_side_of_a_ball_through_haze(view):
    splats, part = scene_of(ball((0, 0, 0), count=20_000), mist((0, 0, 2), [0.3] * 3, 30))
    stroke = (np.hypot(*splats.position[:2]) < 0.4) & (part == 0)
    chosen = on_surface(splats, VIEWS[view], (960, 640), stroke)
    np.testing.assert_array_equal(chosen, stroke & (splats.position[2] > 0))


def test_a_floor_seen_at_a_low_angle_is_all_surface():
    floor = wall(0, 3.0, 20_000, thickness=0.01)
    camera = np.array([[1, 0, 0, 0], [0, 0, -1, -4], [0, 1, 0, 0.6], [0, 0, 0, 1.0]])
    ahead = (np.abs(floor.position[0]) < 0.9) & (floor.position[1] > -1.9)
    assert on_surface(floor, perspective(camera), (960, 640))[ahead].mean() > 0.95


@pytest.mark.parametrize("view", VIEWS)
def test_a_veil_hides_nothing_and_a_wall_does(view):
    behind = ball((0, 0, -1), 0.3, 300)
    for opacity, share in ((0.03, 0.5), (0.9, 0)):
        splats, part = scene_of(wall(0, overlap=5, opacity=opacity), behind)
        seen = finish(visibility.ever_seen(splats, [(VIEWS[view], SIZE)]))[part == 1].mean()
        assert seen > share if share else seen == 0


@pytest.mark.parametrize("samples_taken", [160_000, 1500])
def test_deleting_what_no_view_sees_changes_no_view(reference, monkeypatch, samples_taken):
    monkeypatch.setattr(visibility, "_SAMPLES", samples_taken)
    aside = discs(np.c_[[4.0, 0, -1]], np.c_[[0, 0, 1]], 1.0)
    hidden, behind_the_eye = ball((0, 0, -0.8), 0.3, 1000), ball((0, 0, 6), count=100)
    walls = wall(0, count=2000, overlap=5)
    splats, part = scene_of(walls, hidden, behind_the_eye, aside, wall(-2, 3.0, 1000))
    cameras = camera_at(-0.5), camera_at(0.5)
    kept = finish(visibility.ever_seen(splats, [(perspective(each), SIZE) for each in cameras]))
    assert not kept[(part == 1) | (part == 2)].any()
    assert kept[part == 3].all()
    for camera in cameras:
        both = (captures.for_reference(reference, each) for each in (splats, splats[kept]))
        assert (
            reference.psnr(*(reference.render(each, camera, SIZE[0], SIZE) for each in both)) > 55
        )


def test_faint_splats_that_add_up_are_kept():
    """Each gives less than one step of a pixel, and all together give a fifth of it."""
    veil = discs(np.c_[[0.0, 0, 1]], np.c_[[0, 0, 1]], 30.0, opacity=0.7)
    haze = discs(np.linspace([0, 0, 0], [0, 0, -1], 150).T, np.c_[[0, 0, 1]], 1.0, opacity=0.008)
    splats = joined(veil, ball((0, 0, 0.5), 0.01, 300), haze)
    assert finish(visibility.ever_seen(splats, [(VIEWS["perspective"], SIZE)]))[-150:].mean() > 0.9


def awkward():
    some = ball((0, 0, 0), count=300)
    far = replace(some[:3], position=np.diag([1e3, -1e6, 1e12]))
    return {
        **{f"{count} splats": some[:count] for count in (0, 1, 2, 10, 17, 40)},
        "one place": some[np.zeros(300, int)],
        "twenty of each": some[np.arange(6000) % 300],
        "flat": wall(0, count=300, thickness=0),
        "a line": replace(some, position=some.position * np.float32([[1], [0], [0]])),
        "outliers": joined(some, far),
        "no size": replace(some, log_scale=some.log_scale - np.inf),
        "huge": replace(some, log_scale=some.log_scale + 25),
        "transparent": replace(some, logit_opacity=some.logit_opacity - np.inf),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", awkward())
def test_awkward_captures(name):
    splats = awkward()[name]
    found, seeds = finish(floaters.find(splats)), np.arange(len(splats)) == 0
    linked = finish(islands.connected(splats, seeds))
    assert linked[seeds].all()
    if name == "outliers":
        assert found[-3:].all() and not linked[-3:].any()
    assert found.sum() <= 0.03 * len(splats)
    for to_clip in VIEWS.values():
        front = on_surface(splats, to_clip, (24, 16))
        seen = finish(visibility.ever_seen(splats, [(to_clip, (24, 16))]))
        assert front.shape == seen.shape == found.shape == (len(splats),)
        assert front.any() == (len(splats) > 0)
        assert seen.any() == (name not in ("0 splats", "transparent"))
