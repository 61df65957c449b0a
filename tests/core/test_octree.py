import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octant.core.octree import Octree, Overlap, SceneTree, query_box, query_ray, query_sphere
from octant.core.octree_nodes import Limits
from octant.core.shapes import Box, Convex

seeds = st.integers(0, 2**32 - 1)
origins = st.sampled_from([0.0, -3e3, 6.4e6, 1e12])
limits = st.builds(Limits, st.integers(1, 16), st.integers(0, 19), st.sampled_from([0, 0.01, 30]))


def awkward_boxes(rng, count, origin=0.0):
    """Ordinary, coincident, flat, point-like and huge boxes; many share faces exactly."""
    low = rng.uniform(-100, 100, (count, 3))
    size = np.exp(rng.uniform(-5, 3, (count, 3)))
    kind = rng.integers(0, 8, count)
    low[kind == 0], size[kind == 0] = 25, 1
    size[kind == 1, 2] = 0
    size[kind == 2] = 0
    low[kind == 3], size[kind == 3] = np.round(low[kind == 3], -1), 10
    if count and rng.random() < 0.3:
        low[0], size[0] = -1e9, 2e9
    return np.hstack([low, low + size]) + origin


def overlapping(boxes, low, high):
    return [i for i, b in boxes if all(b[a] <= high[a] and b[a + 3] >= low[a] for a in range(3))]


def corners(box):
    return np.array([(x, y, z) for x in box[0::3] for y in box[1::3] for z in box[2::3]])


@given(seeds, st.integers(0, 300), origins, limits)
def test_frustum_query_equals_brute_force(seed, count, origin, limits):
    rng = np.random.default_rng(seed)
    boxes = awkward_boxes(rng, count, origin)
    normals = rng.normal(size=(rng.integers(0, 7), 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    offsets = rng.uniform(0, 120, len(normals)) - normals.sum(axis=1) * origin
    found = Octree(boxes, limits=limits).query(Convex(np.column_stack([normals, offsets]))).ids
    reaches = [(corners(box) @ normals.T + offsets >= 0).any(axis=0).all() for box in boxes]
    assert sorted(found) == np.flatnonzero(reaches).tolist()


@given(seeds, st.integers(0, 300), origins, limits)
def test_box_and_sphere_queries_equal_brute_force(seed, count, origin, limits):
    rng = np.random.default_rng(seed)
    boxes = awkward_boxes(rng, count, origin)
    tree = Octree(boxes, limits=limits)
    low, high = np.sort(rng.integers(-12, 12, (2, 3)) * 10.0, axis=0) + origin
    assert sorted(query_box(tree, low, high)) == overlapping(enumerate(boxes), low, high)

    radius = rng.uniform(0, 200)
    gaps = np.maximum(np.maximum(boxes[:, :3] - low, low - boxes[:, 3:]), 0)
    expected = np.flatnonzero((gaps**2).sum(axis=1) <= radius**2)
    assert sorted(query_sphere(tree, low, radius)) == expected.tolist()


def entry(box, origin, direction, length):
    enter, leave = 0.0, length
    for axis in range(3):
        low, high = box[axis] - origin[axis], box[axis + 3] - origin[axis]
        if direction[axis]:
            near, far = sorted([low / direction[axis], high / direction[axis]])
            enter, leave = max(enter, near), min(leave, far)
        elif low > 0 or high < 0:
            return None
    return enter if enter <= leave else None


@given(seeds, origins, limits, st.sampled_from([80.0, np.inf]), st.booleans())
def test_ray_query_equals_brute_force_nearest_first(seed, origin, limits, length, along_axis):
    rng = np.random.default_rng(seed)
    boxes = awkward_boxes(rng, 300, origin)
    start = rng.integers(-9, 9, 3) * 10.0 + origin
    direction = np.eye(3)[rng.integers(3)] if along_axis else boxes[7, :3] + 0.1 - start
    found = query_ray(Octree(boxes, limits=limits), start, direction, length)
    entries = [entry(box, start, direction / np.linalg.norm(direction), length) for box in boxes]
    assert sorted(found) == [i for i, t in enumerate(entries) if t is not None]
    assert [entries[i] for i in found] == sorted(entries[i] for i in found)


@given(seeds, limits, st.lists(st.sampled_from(["insert", "remove", "nudge", "jump"]), max_size=25))
def test_edits_keep_answers_exact(seed, limits, edits):
    rng = np.random.default_rng(seed)
    truth = dict(enumerate(awkward_boxes(rng, 60)))
    tree = Octree(list(truth.values()), limits=limits)
    for step, edit in enumerate(edits):
        ids = rng.permutation(list(truth))[: rng.integers(0, 12)].astype(int)
        boxes = awkward_boxes(rng, len(ids), rng.choice([0, 900]))
        if edit == "insert":
            ids = 100 + 20 * step + np.arange(len(ids))
            tree.insert(ids, boxes)
        elif edit == "remove":
            tree.remove(ids)
            truth = {i: box for i, box in truth.items() if i not in ids}
        else:
            boxes = [truth[i] + 0.1 for i in ids] if edit == "nudge" else boxes
            tree.move(ids, boxes)
        if edit != "remove":
            truth.update(zip(ids, boxes, strict=True))
        low, high = np.sort(rng.uniform(-200, 1200, (2, 3)), axis=0)
        assert sorted(query_box(tree, low, high)) == sorted(overlapping(truth.items(), low, high))
        assert sorted(query_box(tree, [-2e9] * 3, [2e9] * 3)) == sorted(truth)
        assert len(tree) == tree.counts()[0] == len(truth)


def grid(side=16):
    low = np.indices((side,) * 3).reshape(3, -1).T * 4.0
    return np.hstack([low, low + 1])


def test_inside_nodes_are_accepted_untested():
    hits = Octree(grid()).query(Box(np.array([-1, -1, -1, 34, 99, 99.0])))
    assert len(hits.ids) == 9 * 16 * 16
    assert hits.tested < len(hits.ids) / 2
    assert {Overlap.INSIDE, Overlap.CROSSING, Overlap.OUTSIDE} <= set(hits.states)


def test_a_move_within_the_node_changes_no_node_and_leaving_the_root_grows_it():
    boxes = grid()
    tree = Octree(boxes)
    bounds, counts = tree.nodes.bounds.copy(), tree.counts()
    tree.move([0], boxes[0] + 0.5)
    assert np.array_equal(tree.nodes.bounds, bounds) and np.array_equal(tree.counts(), counts)
    tree.move([0], boxes[0] + 500)
    assert tree.nodes.bounds[0].tolist() == [0, 0, 0, 501, 501, 501]


def test_limits_bound_the_depth():
    assert Octree(grid(), limits=Limits(capacity=1)).depth == 4
    assert Octree(grid(), limits=Limits(capacity=1, max_depth=2)).depth == 2
    assert Octree(grid(), limits=Limits(capacity=1, min_size=20)).depth == 1
    assert Octree(grid(), limits=Limits(capacity=5000)).depth == 0


def test_motion_leaves_the_still_tree_sorted_as_it_was():
    boxes = grid()
    tree = SceneTree(boxes, np.arange(len(boxes)), Limits())
    nodes, movers = tree.still.nodes, np.arange(100)
    for step in range(1, 30):
        tree.move(movers, boxes[movers] - 100 * step)
    assert tree.still.nodes is nodes
    assert sorted(query_box(tree, [-1e4] * 3, [-1] * 3)) == movers.tolist()


def test_misuse_is_refused():
    tree = Octree(grid(2))
    with pytest.raises(KeyError):
        tree.remove([99])
    with pytest.raises(KeyError):
        tree.insert([1], [0, 0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match="finite"):
        tree.move([1], [np.nan] * 6)
