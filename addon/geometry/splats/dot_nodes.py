"""The dots that stand in for a sorted capture, so that it can be clicked and framed."""

from ...base.nodes.graph import Graph, Value
from .crop_nodes import CropFields
from .select_nodes import count_of, merged_count

MOST_DOTS = 4096


def dots_of(count: int) -> tuple[int, int]:
    """How many of `count` original splats get a dot, and how far apart, from the last row back."""
    return min(count, MOST_DOTS), max(count // MOST_DOTS, 1)


def dots(g: Graph, stored: Value, crop: CropFields) -> Value:
    with g.frame("Dots for the sorted viewport"):
        rows, position = count_of(stored), g.node("GeometryNodeInputPosition")
        count = rows - merged_count(g, stored)
        stride = g.math("MAXIMUM", g.math("DIVIDE_FLOOR", count, MOST_DOTS), 1)
        places = g.sample(stored, position, rows - 1 - g.node("GeometryNodeInputIndex") * stride)
        points = g.math("MINIMUM", count, MOST_DOTS).then("GeometryNodePoints", places)
        return points.then("GeometryNodePointsToVertices", crop.touches(position, 0.0))
