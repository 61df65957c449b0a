"""An octree over boxes that can be edited and queried."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from . import boxes as box
from . import octree_nodes
from .arrays import Floats, Ints, Mask, ranges
from .octree_nodes import Limits
from .shapes import Box, Ray, Shape, Sphere

ABSENT = -1


class Overlap(IntEnum):
    UNVISITED = 0
    OUTSIDE = 1
    CROSSING = 2
    INSIDE = 3


@dataclass(frozen=True)
class Hits:
    ids: Ints
    states: Ints  # an Overlap for each node
    tested: int  # boxes that needed a test of their own

    @property
    def visited(self) -> int:
        return int(np.count_nonzero(self.states))


class Octree:
    """Boxes under small non-negative integer ids, by default their row numbers.

    A box that is inserted, or leaves its node, is held by the root, which grows around it. Once a
    quarter of the boxes have changed places, all are sorted into nodes again.
    """

    _ids: Ints  # by slot, as are the boxes and the nodes that hold them
    _boxes: Floats
    _node_of: Ints
    _slot_of: Ints  # by id

    def __init__(
        self, boxes: ArrayLike = (), ids: ArrayLike | None = None, limits: Limits | None = None
    ) -> None:
        self.limits = limits or Limits()
        rows = _as_boxes(boxes)
        self._sort(np.arange(len(rows)) if ids is None else _as_ids(ids), rows)

    def __len__(self) -> int:
        return len(self._ids) - self._vacant

    @property
    def depth(self) -> int:
        return int(self.nodes.depth[-1])

    def holds(self, ids: ArrayLike) -> Mask:
        return self._slots_or_absent(_as_ids(ids)) != ABSENT

    def boxes_of(self, ids: ArrayLike) -> Floats:
        return self._boxes[self._slots(ids)]

    def counts(self) -> Ints:
        """The number of boxes in each node's subtree."""
        before = np.concatenate([[0], np.cumsum(self._ids != ABSENT)])
        counts = before[self.nodes.end] - before[self.nodes.start]
        counts[0] = len(self)
        return counts

    def insert(self, ids: ArrayLike, boxes: ArrayLike) -> None:
        new, rows = _as_ids(ids), _as_boxes(boxes)
        if self.holds(new).any():
            raise KeyError("an id is in the tree already")
        if not len(new):
            return
        first = len(self._ids)
        self._ids = np.concatenate([self._ids, new])
        self._boxes = np.concatenate([self._boxes, rows])
        self._node_of = np.pad(self._node_of, (0, len(new)))
        missing = max(int(new.max()) + 1 - len(self._slot_of), 0)
        self._slot_of = np.pad(self._slot_of, (0, missing), constant_values=ABSENT)
        self._slot_of[new] = np.arange(first, len(self._ids))
        self.nodes.bounds[0] = box.merged(self.nodes.bounds[0], box.union(rows))
        self._sort_if_untidy()

    def remove(self, ids: ArrayLike) -> None:
        slots = self._slots(ids)
        self._slot_of[self._ids[slots]] = ABSENT
        self._ids[slots] = ABSENT
        self._vacant += len(slots)
        self._sort_if_untidy()

    def move(self, ids: ArrayLike, boxes: ArrayLike) -> None:
        moved, rows, slots = _as_ids(ids), _as_boxes(boxes), self._slots(ids)
        stays = box.within(rows, self.nodes.bounds[self._node_of[slots]])
        self._boxes[slots[stays]] = rows[stays]
        if not stays.all():
            self.remove(moved[~stays])
            self.insert(moved[~stays], rows[~stays])

    def query(self, shape: Shape) -> Hits:
        """The boxes that touch `shape`, found level by level."""
        nodes = self.nodes
        states = np.zeros(len(nodes), np.int8)
        level: Ints = np.zeros(1, np.int64)
        while len(level):
            bounds = octree_nodes.padded(nodes.bounds[level])
            state = Overlap.OUTSIDE + shape.touches(bounds) * (1 + shape.contains(bounds))
            states[level] = state
            parents = level[state == Overlap.CROSSING]
            first = nodes.first_child[parents]
            level = ranges(first, first + nodes.child_count[parents])

        inside = np.flatnonzero(states == Overlap.INSIDE)
        crossing = np.flatnonzero(states == Overlap.CROSSING)
        unsorted = np.arange(nodes.end[0], len(self._ids))
        doubtful = np.concatenate(
            [ranges(nodes.start[crossing], nodes.own_end[crossing]), unsorted]
        )
        passed = doubtful[shape.touches(self._boxes.take(doubtful, axis=0))]
        ids = self._ids[np.concatenate([ranges(nodes.start[inside], nodes.end[inside]), passed])]
        return Hits(ids[ids != ABSENT], states, len(doubtful))

    def _slots_or_absent(self, ids: Ints) -> Ints:
        return np.where(ids < len(self._slot_of), self._slot_of.take(ids, mode="clip"), ABSENT)

    def _slots(self, ids: ArrayLike) -> Ints:
        slots = self._slots_or_absent(_as_ids(ids))
        if (slots == ABSENT).any():
            raise KeyError("an id is not in the tree")
        return slots

    def _sort_if_untidy(self) -> None:
        unsorted = len(self._ids) - self.nodes.end[0]
        if max(unsorted, self._vacant) > max(self.limits.capacity, len(self) // 4):
            used = self._ids != ABSENT
            self._sort(self._ids[used], self._boxes[used])

    def _sort(self, ids: Ints, boxes: Floats) -> None:
        if len(boxes):
            self.nodes, order = octree_nodes.build(boxes, self.limits)
        else:
            self.nodes, order = octree_nodes.empty(), np.zeros(0, np.int64)
        self._ids, self._boxes, self._vacant = ids[order], boxes.take(order, axis=0), 0
        self._slot_of = np.full(ids.max(initial=0) + 1, ABSENT)
        self._slot_of[self._ids] = np.arange(len(ids))
        depth_first = np.argsort(self.nodes.start, kind="stable")
        self._node_of = np.repeat(depth_first, (self.nodes.own_end - self.nodes.start)[depth_first])


class SceneTree:
    """Still and moving boxes in separate octrees, so that motion never re-sorts what is still."""

    def __init__(self, boxes: Floats, ids: Ints, limits: Limits) -> None:
        self.still = Octree(boxes, ids, limits)
        self.moving = Octree(limits=limits)

    @property
    def depth(self) -> int:
        return max(self.still.depth, self.moving.depth)

    def boxes_of(self, ids: Ints) -> Floats:
        boxes = np.empty((len(ids), 6))
        for tree in (self.still, self.moving):
            held = tree.holds(ids)
            boxes[held] = tree.boxes_of(ids[held])
        return boxes

    def move(self, ids: Ints, boxes: Floats) -> None:
        """Place boxes, known or new, among the moving ones."""
        known = self.moving.holds(ids)
        self.still.remove(ids[self.still.holds(ids)])
        self.moving.move(ids[known], boxes[known])
        self.moving.insert(ids[~known], boxes[~known])

    def remove(self, ids: Ints) -> None:
        for tree in (self.still, self.moving):
            tree.remove(ids[tree.holds(ids)])

    def query(self, shape: Shape) -> Hits:
        """The boxes that touch `shape`. The states are the still tree's, then the moving tree's."""
        still = self.still.query(shape)
        if not len(self.moving):
            return still
        moving = self.moving.query(shape)
        return Hits(
            np.concatenate([still.ids, moving.ids]),
            np.concatenate([still.states, moving.states]),
            still.tested + moving.tested,
        )


def query_box(tree: Octree | SceneTree, low: ArrayLike, high: ArrayLike) -> Ints:
    """The ids of the boxes that touch the box from `low` to `high`."""
    return tree.query(Box(np.array([low, high], float).ravel())).ids


def query_sphere(tree: Octree | SceneTree, centre: ArrayLike, radius: float) -> Ints:
    """The ids of the boxes that touch the sphere."""
    return tree.query(Sphere(np.array(centre, float), radius)).ids


def query_ray(
    tree: Octree | SceneTree, origin: ArrayLike, direction: ArrayLike, length: float = np.inf
) -> Ints:
    """The ids of the boxes that the ray meets within `length` of its origin, nearest first."""
    heading = np.array(direction, float)
    if not heading.any():
        raise ValueError("a ray needs a direction")
    ray = Ray(np.array(origin, float), heading / np.linalg.norm(heading), length)
    ids = tree.query(ray).ids
    return ids[np.argsort(ray.entries(tree.boxes_of(ids)), kind="stable")]


def _as_ids(ids: ArrayLike) -> Ints:
    return np.asarray(ids, np.int64).reshape(-1)


def _as_boxes(boxes: ArrayLike) -> Floats:
    rows = np.asarray(boxes, np.float64).reshape(-1, 6)
    if not np.isfinite(rows).all():
        raise ValueError("boxes must be finite")
    return rows
