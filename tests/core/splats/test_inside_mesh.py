"""Points inside meshes, against the solid angle that each closed part fills."""

import numpy as np
import pytest

from octant.core.progress import finish
from octant.core.splats.selecting import inside


def wrapped(points):
    """The triangles of a (3, rows, columns) grid whose last column joins its first."""
    a = points.transpose(1, 2, 0)
    b = np.roll(a, -1, axis=1)
    halves = np.stack([a[:-1], a[1:], b[1:]], 2), np.stack([a[:-1], b[1:], b[:-1]], 2)
    return np.concatenate(halves).reshape(-1, 3, 3).round(9)


def lathed(radius, height, sides=12, centre=(0, 0, 0)):
    turn = np.arange(sides) * 2 * np.pi / sides
    rings = np.outer(radius, np.cos(turn)), np.outer(radius, np.sin(turn))
    return wrapped(np.array([*rings, np.outer(height, np.ones(sides))])) + centre


def ball(radius, centre=(0, 0, 0), rings=8):
    down = np.linspace(0, np.pi, rings + 1)
    return lathed(radius * np.sin(down), radius * np.cos(down), 2 * rings, centre)


def torus(rings=8):
    round_ = np.linspace(0, 2 * np.pi, rings + 1)
    return lathed(0.7 + 0.25 * np.sin(round_), 0.25 * np.cos(round_), 2 * rings)


def box(low, high):
    unit = lathed([0, 1, 1, 0], [1, 1, 0, 0], 4) @ [[0.5, 0.5, 0], [-0.5, 0.5, 0], [0, 0, 1]]
    return (unit + np.array([0.5, 0.5, 0])) * np.subtract(high, low) + low


def flipped(corners, share=1.0):
    chosen = np.random.default_rng(0).random(len(corners)) < share
    return np.where(chosen[:, None, None], corners[:, ::-1], corners)


def within(corners):
    a, b, c = corners.transpose(1, 0, 2)[:, None] - POINTS.T[:, None]
    la, lb, lc = (np.linalg.norm(each, axis=-1) for each in (a, b, c))
    below = la * lb * lc + (a * b).sum(-1) * lc + (b * c).sum(-1) * la + (c * a).sum(-1) * lb
    return np.abs(np.arctan2((a * np.cross(b, c)).sum(-1), below).sum(axis=1)) > np.pi


# The grid's points are in line with the vertices and edges of every shape, and on no surface.
GRID = np.mgrid[-3:4, -3:4, -3:4].reshape(3, -1) * 0.3
POINTS = np.hstack([GRID, np.random.default_rng(0).uniform(-1.1, 1.1, (3, 500))])
BIG, MIDDLE, SMALL, ASIDE = ball(1), ball(0.7), ball(0.4), ball(0.5, (0.7, 0.1, 0.2))
CUP = lathed([0, 0.5, 0.7, 1, 0.85, 0], [-0.4, -0.4, 0.8, 0.8, -0.8, -0.8])
CUBE, SLAB = box((-0.7,) * 3, (0.7,) * 3), box((-0.7,) * 3, (1.0, 0.7, 0.1))
SHAPES = {
    "cube": ([CUBE], lambda: within(CUBE)),
    "concave": ([CUP], lambda: within(CUP)),
    "torus": ([torus()], lambda: within(torus())),
    "inside out": ([flipped(CUP)], lambda: within(CUP)),
    "some faces flipped": ([flipped(torus(), 0.4)], lambda: within(torus())),
    "overlapping": ([BIG, ASIDE], lambda: within(BIG) | within(ASIDE)),
    "overlapping and mirrored": ([BIG, flipped(ASIDE)], lambda: within(BIG) | within(ASIDE)),
    "sharing corners": ([CUBE, SLAB], lambda: within(CUBE) | within(SLAB)),
    "doubled": ([CUBE, CUBE], lambda: within(CUBE)),
    "swallowed": ([BIG, SMALL], lambda: within(BIG)),
    "hollow": ([BIG, flipped(MIDDLE)], lambda: within(BIG) & ~within(MIDDLE)),
    "hollow and inside out": ([flipped(BIG), MIDDLE], lambda: within(BIG) & ~within(MIDDLE)),
    "hollow, some faces flipped": (
        [flipped(BIG, 0.3), flipped(MIDDLE, 0.3)],
        lambda: within(BIG) & ~within(MIDDLE),
    ),
    "ball in a hollow": (
        [BIG, flipped(MIDDLE), SMALL],
        lambda: within(BIG) & ~within(MIDDLE) | within(SMALL),
    ),
    "small openings": ([np.delete(BIG, [40, 100], axis=0)], lambda: within(BIG)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_holds_the_points_that_it_surrounds(name):
    parts, expected = SHAPES[name]
    np.testing.assert_array_equal(finish(inside.of_mesh(POINTS, np.concatenate(parts))), expected())


@pytest.mark.parametrize(("unit", "origin"), [(1e-4, 0), (30, 1e5)])
def test_many_points_in_a_fine_mesh_of_any_size(unit, origin):
    points = np.random.default_rng(0).uniform(-1, 1, (3, 150_000)) * [[1], [1], [0.3]]
    gap = np.hypot(np.hypot(*points[:2]) - 0.7, points[2]) - 0.25
    placed = ((each * unit + origin).astype("f4") for each in (points, torus(64)))
    clear = np.abs(gap) > 0.002
    np.testing.assert_array_equal(finish(inside.of_mesh(*placed))[clear], gap[clear] < 0)


def test_nothing_is_inside_what_has_no_volume():
    sheet = np.array([[[-1.0, -1, -1], [1, -1, 1], [0, 1, 0.1]]])
    for corners in (CUBE[:0], sheet, CUBE * 0, CUBE * np.nan):
        assert not finish(inside.of_mesh(POINTS[:, len(GRID.T) :], corners)).any()
    assert finish(inside.of_mesh(POINTS[:, :0], CUBE)).shape == (0,)
    assert finish(inside.of_mesh(np.array([[0, np.nan]] * 3), CUBE)).tolist() == [True, False]
