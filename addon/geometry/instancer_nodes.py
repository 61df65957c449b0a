"""The modifier that instances one object on a mesh's vertices."""

from ..base.nodes.graph import Graph, Value
from ..base.nodes.groups import grouped
from ..base.nodes.inputs import HIDDEN, Input
from ..base.nodes.modifier_groups import ModifierGroup

MATRIX = "octant_matrix"
ROW = "octant_row"  # of the record; negative on an anchor
GROUP = "octant_group"
COLOUR = "instance_colour"
VARIATION = "instance_variation"
SOURCE_MARK = "octant_source"
# Apply Transform and Join move only vertices. Four anchors at these corners, after the instances
# that they belong to, show how the axes have changed.
ANCHORS = ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1))

SOURCE = Input("Source", "Object", "The object to repeat. It need not be in any scene")
GROUP_ID = Input("Group", "Int", "Set by Octant: which vertices are this modifier's", HIDDEN)


def _build(g: Graph, geometry: Value) -> Value:
    with g.frame("Own vertices"):
        vertices = geometry.then("GeometryNodeSeparateComponents")
        own = g.attribute(GROUP, "INT").equals(g.input(GROUP_ID.name))
        is_anchor = g.attribute(ROW, "INT") < 0
    with g.frame("Applied transforms"):
        matrices = _with_applied_axes(g, vertices, is_anchor)
    with g.frame("Instance"):
        source = g.input(SOURCE.name).then("GeometryNodeObjectInfo", As_Instance=True)["Geometry"]
        placed = matrices.then(
            "GeometryNodeInstanceOnPoints", own & ~is_anchor, source, Pick_Instance=True
        )
        # The vertex gives the place, so that Edit Mode can move an instance.
        matrix = _moved_to(g, g.attribute(MATRIX, "FLOAT4X4"), g.node("GeometryNodeInputPosition"))
        shaped = placed.then("GeometryNodeSetInstanceTransform", Transform=matrix)
    with g.frame("With whatever was joined to it"):
        rest = vertices.then("GeometryNodeDeleteGeometry", own)
        joined = g.add("GeometryNodeJoinGeometry")
        for part in (g.remove_attributes(shaped, "octant_*"), vertices["Instances"], rest):
            g.feed(joined.inputs[0], part)
        return g.value(joined.outputs[0])


@grouped("Matrix Moved to a Place")
def _moved_to(g: Graph, matrix: Value, place: Value) -> Value:
    cells = matrix.then("FunctionNodeSeparateMatrix").outputs()
    return g.node("FunctionNodeCombineMatrix", *cells[:12], *place.xyz(), 1)


@grouped("Matrices with Applied Axes")
def _with_applied_axes(g: Graph, vertices: Value, is_anchor: Value) -> Value:
    anchors = vertices.then("GeometryNodeSeparateGeometry", is_anchor)
    index, stored = g.node("GeometryNodeInputIndex"), g.attribute(MATRIX, "FLOAT4X4")
    first = index - g.math("MODULO", index, 4)
    a, b, c, d = (
        g.sample(anchors, g.node("GeometryNodeInputPosition"), first + k) for k in range(4)
    )
    reach = stored.then("FunctionNodeSeparateMatrix") * 4.0
    x, y, z = (a - c + (b - d)) / reach, (a - b + (c - d)) / reach, (a - b + (d - c)) / reach
    change = sum(
        g.math("DISTANCE", *pair) for pair in ((x, (1, 0, 0)), (y, (0, 1, 0)), (z, (0, 0, 1)))
    )
    moved = anchors.then("GeometryNodeAttributeStatistic", Attribute=change)["Max"] > 0.0
    count = anchors.then("GeometryNodeAttributeDomainSize")["Point Count"]

    axes = g.matrix(*zip(x.xyz(), y.xyz(), z.xyz(), (0, 0, 0), strict=True))
    passed = is_anchor.then("GeometryNodeAccumulateField", data_type="INT")["Trailing"]
    own_axes = g.node(
        "GeometryNodeSampleIndex", anchors, axes, passed, data_type="FLOAT4X4", clamp=True
    )
    turned = g.store(vertices, MATRIX, own_axes @ stored, "FLOAT4X4")
    return g.choose(moved & g.math("MODULO", count, 4).equals(0), turned, vertices)


INSTANCER = ModifierGroup(
    "octant_instancer_group",
    "Octant Instances",
    "Repeats an object on each vertex",
    [SOURCE, GROUP_ID],
    _build,
)
