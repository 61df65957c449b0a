"""Finding the ground of places that are turned at random."""

import captures
import grounds
import numpy as np
import pytest

from octant.core.progress import finish
from octant.core.splats.assembling import Piece
from octant.core.splats.ground import find_ground

UP = np.array([0, 0, 1.0])


def found(rows, turn):
    """The ground in the frame of the rows, found in a turned copy of them."""
    turned = np.c_[rows[:, :3] @ turn.T, rows[:, 3]]
    ground = finish(find_ground(grounds.piece(turned), UP))
    return ground and ground.plane.moved(np.pad(turn.T, (0, 1)))


def degrees(normal, truth):
    return np.degrees(np.arccos(min(normal @ truth / np.linalg.norm(truth), 1)))


@pytest.mark.parametrize(
    ("place", "most_degrees", "most_height"),
    [
        (grounds.room, 0.2, 0.01),
        (grounds.street, 0.2, 0.02),
        (grounds.statue, 0.2, 0.01),
        (grounds.terrain, 3, 0.3),
    ],
)
def test_it_is_not_a_wall_a_ceiling_or_the_sky(place, most_degrees, most_height):
    rng = np.random.default_rng(1)
    ground = found(grounds.with_strays(rng, place(rng)), grounds.rotation(rng))
    assert degrees(ground.normal, UP) < most_degrees and abs(ground.point[2]) < most_height


def test_with_nothing_on_it_the_side_that_is_up_stays_up():
    rng, tilt = np.random.default_rng(0), np.array([[1, 0, 0], [0, 0.96, -0.28], [0, 0.28, 0.96]])
    for rows in grounds.room(rng, furniture=0), grounds.terrain(rng, trees=0):
        assert degrees(found(rows, tilt).normal, UP) < 2
    assert degrees(found(rows, tilt * [1, -1, -1]).normal, -UP) < 2


@pytest.mark.parametrize("seed", [11, 12])
def test_a_corridor_whose_wall_is_more_like_a_floor_stays_up_and_is_in_doubt(seed):
    rng = np.random.default_rng(seed)
    size = [rng.uniform(1.5, 2.5), rng.uniform(8, 15), rng.uniform(2.4, 3)]
    rows = grounds.room(rng, size, rng.integers(1, 6))
    ground = finish(find_ground(grounds.piece(rows), np.array([0.5, 0, 0.87])))
    assert degrees(ground.plane.normal, UP) < 0.5 and not ground.is_sure


def test_a_box_whose_side_is_up_leaves_no_doubt_of_its_floor():
    rows = grounds.statue(np.random.default_rng(0))
    ground = finish(find_ground(grounds.piece(rows), np.array([0, 1.0, 0])))
    assert degrees(ground.plane.normal, UP) < 0.5 and ground.is_sure


def test_a_floor_of_few_splats_beside_a_dense_subject():
    rng = np.random.default_rng(0)
    floor = grounds.patch(rng, (-10, -10, 0), (20, 0, 0), (0, 20, 0), 10)
    rows = np.vstack([floor, grounds.ball(rng, (0, 0, 0.5), 0.5, 40000)])
    assert degrees(found(rows, grounds.rotation(rng)).normal, UP) < 0.2


def test_some_captures_have_none():
    rng = np.random.default_rng(0)
    cloud = np.c_[rng.normal(size=(1500, 3)), np.full(1500, 0.05)]
    line = np.linspace((0, 0, 0, 0.1), (1, 2, 3, 0.1), 100)
    for rows in grounds.ball(rng, 0, 1, 2000), cloud, cloud[:5], line, np.ones((50, 4)):
        assert found(rows, np.eye(3)) is None


@pytest.mark.parametrize(
    ("name", "truth", "most_degrees"),
    [
        ("plant.splat", (0, -1, 0), 2),  # which has only the foot of its pot
        ("scaniverse-yashica-t4.v2.spz", (0, 1, 0), 3),
        ("brush-yashica-t4.ply", (0.07, -0.74, -0.67), 6),  # as far as a plot of it shows
    ],
)
def test_real_captures_upside_down(samples, name, truth, most_degrees):
    piece = Piece(captures.stored(samples / "splats" / name))
    ground = finish(find_ground(piece, -np.array(truth, float)))
    assert degrees(ground.plane.normal, truth) < most_degrees
