"""The modifier that instances one object on a mesh's vertices."""

from ..nodes.graph import Graph, Value
from ..nodes.inputs import Input
from ..nodes.modifier_groups import ModifierGroup

MATRIX = "octant_matrix"
ROW = "octant_row"  # of the record
COLOUR = "instance_colour"
VARIATION = "instance_variation"
SOURCE_MARK = "octant_source"

SOURCE = Input("Source", "Object", "The object to repeat. It need not be in any scene")


def _build(g: Graph, vertices: Value) -> Value:
    with g.frame("Instance"):
        source = g.input(SOURCE.name).then("GeometryNodeObjectInfo", As_Instance=True)["Geometry"]
        placed = vertices.then("GeometryNodeInstanceOnPoints", Instance=source, Pick_Instance=True)
        # The vertex gives the place, so that Edit Mode can move an instance.
        shaped = placed.then(
            "GeometryNodeSetInstanceTransform", Transform=g.attribute(MATRIX, "FLOAT4X4")
        )
        place = g.sample(
            vertices, g.node("GeometryNodeInputPosition"), g.node("GeometryNodeInputIndex")
        )
        return g.remove_attributes(shaped, "octant_*").then(
            "GeometryNodeSetPosition", Position=place
        )


INSTANCER = ModifierGroup(
    "octant_instancer_group",
    "Octant Instances",
    "Repeats an object on each vertex",
    [SOURCE],
    _build,
)
