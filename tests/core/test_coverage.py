"""Proofs of cover, against rays cast one by one."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from octant.core import boxes as box
from octant.core.tracing.coverage import Cover, Occluders
from octant.core.tracing.shapes import BOX_TRIANGLES
from octant.core.view import Projection, View


def view_of(projection):
    half = 4.0 if projection is Projection.ORTHOGRAPHIC else 0.5
    return View(np.eye(4), projection, np.full(2, -half), np.full(2, half), 0.1, 100, (640, 640))


def slabs(rng, count):
    """Tilted slabs before a camera that looks down -Z. Some reach behind it."""
    turns = np.linalg.qr(np.eye(3) * 2 + rng.normal(size=(count, 3, 3)))[0]
    corners = (box.CORNER_SIDES * 2 - 1) * rng.uniform((1, 1, 0), (7, 7, 0.3), (count, 1, 3))
    places = rng.uniform((-6, -6, -12), (6, 6, -2), (count, 1, 3))
    triangles = BOX_TRIANGLES + 8 * np.arange(count)[:, None, None]
    return (corners @ turns + places).reshape(-1, 3), triangles.reshape(-1, 3)


def is_blocked(starts, ends, corners):
    """Whether each segment meets a triangle, by solving for the crossing."""
    a, b, c = corners.swapaxes(0, 1)
    sides = np.broadcast_arrays((starts - ends)[:, None], b - a, c - a)
    along, u, v = np.linalg.solve(np.stack(sides, -1), (starts[:, None] - a)[..., None])[..., 0].T
    return ((along > 0) & (along < 1) & (u >= 0) & (v >= 0) & (u + v <= 1)).any(axis=0)


@settings(max_examples=30)
@example(119, Projection.PERSPECTIVE, 0)  # just past the tip of a triangle that passes the eye
@given(st.integers(0, 2**32), st.sampled_from(Projection), st.sampled_from([0, 0.05]))
def test_no_ray_reaches_a_covered_box(seed, projection, error):
    rng, view = np.random.default_rng(seed), view_of(projection)
    vertices, triangles = slabs(rng, 5)
    centres = rng.uniform((-8, -8, -25), (8, 8, -3), (200, 3))
    boxes = box.grown(np.tile(centres, 2), 10 ** rng.uniform(-4, 0, 200))
    occluders = Occluders(vertices, triangles, np.full(len(triangles), error))
    offset = 0 if projection is Projection.ORTHOGRAPHIC else error
    covered = boxes[~Cover(view, offset, occluders).may_show(boxes)]

    ends = box.corners(covered).reshape(-1, 3)
    ends = ends[view.frustum().touches(np.tile(ends, 2))]
    starts = ends * (1, 1, 0) * (projection is Projection.ORTHOGRAPHIC)
    starts += rng.uniform(-1, 1, ends.shape) * offset / 3**0.5
    moved = vertices + rng.uniform(-1, 1, vertices.shape) * error / 3**0.5
    assert is_blocked(starts, ends, moved[triangles]).all()


def test_most_of_what_is_covered_is_shown_to_be():
    rng, view = np.random.default_rng(1), view_of(Projection.PERSPECTIVE)
    vertices, triangles = slabs(rng, 5)
    points = rng.uniform((-7, -7, -25), (7, 7, -15), (500, 3))
    blocked = is_blocked(points * 0, points, vertices[triangles])
    occluders = Occluders(vertices, triangles, np.zeros(len(triangles)))
    seen = Cover(view, 0, occluders).may_show(box.grown(np.tile(points, 2), 0.01))
    assert blocked.sum() > 100 and seen[blocked].mean() < 0.05
