"""The overlay's lines and labels, as arrays."""

from dataclasses import dataclass, field

import numpy as np

from . import boxes as box
from .arrays import Floats, Ints
from .octree import Octree, Overlap
from .splats.detail.tree import DetailTree
from .splats.edits import level_colours

_MOST_SPLAT_NODES = 4000  # more lines than this hide the capture

STATE_COLOURS = np.array(
    [
        [0.55, 0.55, 0.55, 0.5],  # Overlap.UNVISITED
        [1.0, 0.25, 0.2, 0.45],
        [1.0, 0.8, 0.1, 0.8],
        [0.2, 1.0, 0.35, 0.9],
    ]
)
DEPTH_COLOURS = np.array(
    [
        [1.0, 0.3, 0.3, 0.8],
        [1.0, 0.7, 0.15, 0.8],
        [0.35, 0.95, 0.3, 0.8],
        [0.15, 0.85, 0.95, 0.8],
        [0.4, 0.5, 1.0, 0.8],
        [0.95, 0.4, 1.0, 0.8],
    ]
)


@dataclass
class Lines:
    ends: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # in pairs
    colours: Floats = field(default_factory=lambda: np.zeros((0, 4)))  # of each end
    label_positions: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    label_counts: Ints = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def of_boxes(cls, corners: Floats, colours: Floats) -> "Lines":
        return cls(edges(corners), np.repeat(colours, box.EDGES.size, axis=0))

    @classmethod
    def joined(cls, parts: "list[Lines]") -> "Lines":
        columns = zip(*(vars(part).values() for part in (cls(), *parts)), strict=True)
        return cls(*map(np.concatenate, columns))

    def placed(self, matrix: Floats) -> "Lines":
        ends, labels = (
            each @ matrix[:3, :3].T + matrix[:3, 3] for each in (self.ends, self.label_positions)
        )
        return Lines(ends, self.colours, labels, self.label_counts)


def draw_nodes(tree: Octree, states: Ints | None, depths: range) -> Lines:
    """An octree's nodes, coloured by state where states are given, and otherwise by depth."""
    nodes, counts = tree.nodes, tree.counts()
    drawn = (nodes.depth >= depths.start) & (nodes.depth < depths.stop) & (counts > 0)
    if states is None:
        colours = DEPTH_COLOURS[nodes.depth % len(DEPTH_COLOURS)]
    else:
        colours = STATE_COLOURS[_inherited(states, tree)]
    labelled = drawn & ((nodes.child_count == 0) | (nodes.depth == depths.stop - 1))
    lines = Lines.of_boxes(box.corners(nodes.bounds[drawn]), colours[drawn])
    lines.label_positions, lines.label_counts = (
        box.centres(nodes.bounds[labelled]),
        counts[labelled],
    )
    return lines


def draw_cut(tree: DetailTree, rows: Ints, matrix: Floats) -> Lines:
    """A box around each of the largest merged splats among `rows`, coloured by level.

    The 3x3 matrix takes the tree to the space of the drawing.
    """
    radius = tree.radius[rows]
    if len(rows) > _MOST_SPLAT_NODES:
        largest = np.argpartition(-radius, _MOST_SPLAT_NODES)[:_MOST_SPLAT_NODES]
        rows, radius = rows[largest], radius[largest]
    centre = (matrix @ tree.centre[:, rows]).T
    half = radius[:, None] * np.linalg.norm(matrix, axis=1) / np.sqrt(3)
    colours = np.column_stack([level_colours(tree.level[rows]), np.full(len(rows), 0.6)])
    return Lines.of_boxes(box.corners(np.hstack([centre - half, centre + half])), colours)


def edges(corners: Floats) -> Floats:
    """(..., 8, 3) corners as pairs of line ends."""
    return corners[..., box.EDGES.ravel(), :].reshape(-1, 3)


def _inherited(states: Ints, tree: Octree) -> Ints:
    """States for all nodes: those that a query skipped take their parent's."""
    nodes, states = tree.nodes, states.copy()
    parent = np.concatenate([[0], np.repeat(np.arange(len(nodes)), nodes.child_count)])
    for depth in range(1, tree.depth + 1):
        skipped = (nodes.depth == depth) & (states == Overlap.UNVISITED)
        states[skipped] = states[parent[skipped]]
    return states
