"""The modifier that shows a tile's vertices as coloured points."""

from ..base.nodes.graph import Graph, Value
from ..base.nodes.inputs import Input
from ..base.nodes.modifier_groups import ModifierGroup
from .splats import materials

RADIUS = Input("Radius", "Float", "Of each point", {"subtype": "DISTANCE", "min_value": 0.0})


def _build(g: Graph, vertices: Value) -> Value:
    with g.frame("Points"):
        points = vertices.then("GeometryNodeMeshToPoints", Radius=g.input(RADIUS.name))
        return points.then("GeometryNodeSetMaterial", Material=materials.ensure(materials.POINT))


POINTS = ModifierGroup(
    "octant_points_group", "Octant Points", "Shows each vertex as a point", [RADIUS], _build
)
