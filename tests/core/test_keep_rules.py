"""The geometry behind the keep rules, against sampled rays and plain loops."""

from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from octant.core import indirect, timeline
from octant.core.view import Projection, View

seeds = st.integers(0, 2**32 - 1)
HALF = np.array([0.4, 0.25])
VIEW = View(np.eye(4), Projection.PERSPECTIVE, -HALF, HALF, 0.1, 60, (160, 100))


def points_in_view(rng, count):
    depth = rng.uniform(VIEW.near, VIEW.far, (count, 1))
    return np.hstack([rng.uniform(-HALF, HALF, (count, 2)) * depth, -depth])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def specks(points):
    return np.hstack([points - 1e-6, points + 1e-6])


@given(seeds, st.sampled_from([0, 0.2]))
def test_whatever_blocks_light_on_its_way_into_view_is_kept(seed, softness):
    rng = np.random.default_rng(seed)
    lit, jitter = points_in_view(rng, 200), unit(rng.normal(size=(200, 3))) * softness
    sun = indirect.Sun(unit(rng.normal(size=3)), softness)
    blockers = lit - (sun.direction + jitter) * rng.uniform(0, 500, (200, 1))
    assert indirect.shades(specks(blockers), [sun], VIEW.frustum()).all()

    lamp = indirect.Lamp(rng.uniform(-90, 90, 3), 20 * softness)
    blockers = lit + (lamp.position + 20 * jitter - lit) * rng.uniform(0, 0.99, (200, 1))
    assert indirect.shades(specks(blockers), [lamp], VIEW.frustum()).all()


def test_shadows_that_fall_elsewhere_keep_nothing():
    boxes = specks(np.array([[0, 50, -20.0], [0, -50, -20], [90, 50, -20], [0, 120, -20]]))
    from_above = indirect.Sun(np.array([0, -1.0, 0]), 0.01)
    assert indirect.shades(boxes, [from_above], VIEW.frustum()).tolist() == [
        True,
        False,
        False,
        True,
    ]
    lamp = indirect.Lamp(np.array([0, 100, -20.0]), 1)
    assert indirect.shades(boxes, [lamp], VIEW.frustum()).tolist() == [True, False, False, False]


@given(seeds, st.floats(0, 3), st.floats(0, 0.4))
def test_a_widened_view_covers_every_offset_and_turn(seed, offset, angle):
    rng = np.random.default_rng(seed)
    points, axis = points_in_view(rng, 300), unit(rng.normal(size=3))
    turned = points * np.cos(angle) + np.cross(axis, points) * np.sin(angle)
    turned += np.outer(points @ axis, axis) * (1 - np.cos(angle))
    moved = turned + unit(rng.normal(size=3)) * offset
    assert VIEW.widened(offset, angle).frustum().touches(specks(moved)).all()


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(0, 6))
def test_gaps_and_keys(flags, longest):
    runs = [(shown, len(list(run))) for shown, run in groupby(flags)]
    expected = [
        shown or (length <= longest and 0 < place < len(runs) - 1)
        for place, (shown, length) in enumerate(runs)
        for _ in range(length)
    ]
    assert timeline.without_short_gaps(np.array(flags)[:, None], longest)[:, 0].tolist() == expected

    keys = list(zip(*timeline.keys(np.array(flags), 10), strict=True))
    held = [
        next((h for f, h in reversed(keys) if f <= frame), False)
        for frame in range(9, 11 + len(flags))
    ]
    assert held == [False, *(not flag for flag in flags), False]


@given(st.lists(st.booleans(), min_size=1, max_size=40), st.integers(0, 6), st.integers(0, 2))
def test_spans_agree_with_masks(flags, longest, extension):
    spans, shown = timeline.Spans(), np.ones(len(flags), bool)
    for flag in flags:
        spans.add(set() if flag else {"cell"})
    for _, start, stop in spans.steady(longest, extension):
        shown[start:stop] = False
    steady = timeline.without_short_gaps(np.array(flags)[:, None], longest)
    assert shown.tolist() == timeline.extended(steady, extension)[:, 0].tolist()
