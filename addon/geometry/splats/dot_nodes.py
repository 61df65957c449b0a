"""The dots that stand in for a sorted capture, so that it can be clicked and framed."""

from ...base.nodes.graph import Graph, Value
from .crop_nodes import CropFields
from .select_nodes import count_of, is_gone, merged_count

_MOST_DOTS = 4096


def dots(g: Graph, stored: Value, crop: CropFields) -> Value:
    """Triangles of no size: Blender widens them for a click, but draws no colour or depth.

    Loose vertices would be drawn, and their depth would hide the splats behind them.
    """
    with g.frame("Dots for the sorted viewport"):
        rows, position = count_of(stored), g.node("GeometryNodeInputPosition")
        count = rows - merged_count(g, stored)
        stride = g.math("MAXIMUM", g.math("DIVIDE_FLOOR", count, _MOST_DOTS), 1)
        places = g.sample(stored, position, rows - 1 - g.node("GeometryNodeInputIndex") * stride)
        points = g.math("MINIMUM", count, _MOST_DOTS).then("GeometryNodePoints", places)
        gone = g.sample(stored, is_gone(g), rows - 1 - g.node("GeometryNodeInputIndex") * stride)
        points = crop.keeps(points.then("GeometryNodeDeleteGeometry", gone))
        dot = g.node("GeometryNodeMeshCircle", 3, 0.0, fill_type="NGON")
        placed = points.then("GeometryNodeInstanceOnPoints", Instance=dot)
        return placed.then("GeometryNodeRealizeInstances")
