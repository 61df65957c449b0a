"""The dots that stand in for a sorted capture, so that it can be clicked and framed.

Their bounds are what Frame Selected shows, and what Orbit Around Selection turns about.
"""

from ....core.splats import crowds, packing, states
from ....core.splats.packing import Encoding, Layout
from ...base.nodes import fields
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from .crop_nodes import CropFields
from .edit_nodes import kept_points
from .select_nodes import count_of, is_gone, merged_count
from .unpack_nodes import SplatFields

_MOST_TRIED = 32768  # enough to leave some in a small crop
_MOST_DOTS = 4096


def dots(g: Graph, stored: Value, layout: Layout, splat: SplatFields, crop: CropFields) -> Value:
    """Triangles of no size: Blender widens them for a click, but draws no colour or depth.

    Loose vertices would be drawn, and their depth would hide the splats behind them.
    """
    with g.frame("Sample for the sorted viewport"):
        tried, present = _sample(g, stored, layout), ~is_gone(g)
    shown = kept_points(g, tried, present, splat, crop)
    with g.frame("Dots for the sorted viewport"):
        return _dots(g, shown)


def _sample(g: Graph, stored: Value, layout: Layout) -> Value:
    """Some of the originals, still packed: sampling an unpacked field would unpack them all."""
    merged = merged_count(g, stored)
    count = count_of(stored) - merged
    tried = g.math("MINIMUM", count, _MOST_TRIED)
    row = merged + fields.whole(fields.index(g) * (count / tried))
    points = tried.then("GeometryNodePoints", g.sample(stored, fields.position(g), row))
    opacity = packing.OPACITY if layout.encoding is Encoding.FLOAT else packing.COLOUR
    kinds = {name: layout.data_types[name] for name in (packing.SCALE, opacity)}
    kinds |= {layout.stored_name(packing.SCALE): kinds[packing.SCALE], states.STATE: "INT"}
    for name, kind in kinds.items():
        points = g.store(points, name, g.sample(stored, g.attribute(name, kind), row))
    return points.then("GeometryNodePointsToVertices")


@grouped("Dots")
def _dots(g: Graph, points: Value) -> Value:
    """Keep what `core.splats.crowds.crowded` does, and thin it."""
    offset = fields.position(g) - fields.statistic(points, fields.position(g))["Median"]
    distance = fields.statistic(points, g.math("LENGTH", offset))["Median"]
    cell = g.math("FLOOR", offset / g.math("MAXIMUM", distance / crowds.CELLS, 1e-12))
    key = cell.then("FunctionNodeHashValue", data_type="VECTOR")
    crowd = g.node("GeometryNodeAccumulateField", 1, key, data_type="INT")["Total"]
    usual = fields.statistic(points, crowd)["Median"]
    subject = fields.only(
        points, crowd > g.math("MINIMUM", usual * 0.4, 1 + usual / crowds.THINNEST)
    )
    rate = _MOST_DOTS / fields.count(subject)
    chosen = g.math("FRACT", (fields.index(g) + 0.5) * rate) < rate
    dot = g.node("GeometryNodeMeshCircle", 3, 0.0, fill_type="NGON")
    placed = subject.then("GeometryNodeInstanceOnPoints", chosen, dot)
    return g.remove_attributes(placed.then("GeometryNodeRealizeInstances"), "octant_*")
