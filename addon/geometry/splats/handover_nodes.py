"""What the splat modifier gives the picture modifier, in place of anything that can be seen.

The splats are vertices, so that a deform modifier between the two moves them. One point beside
them holds the settings.
"""

from ....core.splats import packing
from ....core.splats.detail import tree
from ...base.nodes import fields
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from . import anchor_edges, controls
from .applied_nodes import AppliedFields
from .unpack_nodes import SplatFields

# A viewer widens each splat a little, so merging shows sooner than in a path tracer. A picture gets
# this share of Pixel Error, and none at all while that is cheap: up to so many stored rows.
_FINER, _DRAWN_WHOLE = 0.5, 2_000_000
COLOUR = "splat_colour"  # in the capture's own encoding, with the opacity as alpha
AXES = "splat_x", "splat_y", "splat_z"  # one standard deviation long
BOUNCED = "splat_bounced"  # marks the coarser set, for every ray but the camera's
SETTINGS = {
    "relight": controls.RELIGHT,
    "receives": controls.RECEIVE_SHADOWS,
    "strength": controls.SHADOW_STRENGTH,
    "margin": controls.MARGIN,
}
ANTIALIASED, HANDED = "antialiased", "octant_handed"
_ANTIALIASED_BIT = 4


def share_of_error(g: Graph, mesh: Value) -> Value:
    return (mesh.then("GeometryNodeAttributeDomainSize") > _DRAWN_WHOLE) * _FINER


def handed_over(
    g: Graph,
    mesh: Value,
    points: Value,
    bounced: Value,
    splat: SplatFields,
    colour: Value,
    applied: AppliedFields,
) -> Value:
    with g.frame("For the picture modifier"):
        # A mirror sees the sides for which the camera's harmonics say nothing.
        bounced = _coloured(g, bounced, splat.colour, splat.opacity)
        bounced = g.store(bounced, BOUNCED, g.node("FunctionNodeInputBool", boolean=True))
        both = g.join(_coloured(g, points, colour, splat.opacity), bounced)
        both = _shaped(g, both, splat.scale, splat.rotation, applied.matrix)
        settings = _settings(g, mesh, *map(g.input, SETTINGS.values()))
        return g.join(both.then("GeometryNodePointsToVertices"), settings)


def setting(g: Graph, handed: Value, name: str) -> Value:
    point = handed.then("GeometryNodeSeparateComponents")["Point Cloud"]
    return g.sample(point, g.attribute(name, "FLOAT"), 0)


@grouped("Colour Splats")
def _coloured(g: Graph, points: Value, colour: Value, opacity: Value) -> Value:
    """Without the harmonics, which are most of a splat: joining copies all that is left."""
    points = fields.without(points, "radius", tree.PARENT, tree.NODE)
    bright = g.math("MAXIMUM", colour, 0).xyz()
    points = g.store(points, COLOUR, g.node("FunctionNodeCombineColor", *bright, opacity))
    return g.remove_attributes(points, packing.SH.format("*"))


@grouped("Shape Splats")
def _shaped(g: Graph, points: Value, scale: Value, rotation: Value, applied: Value) -> Value:
    for name, unit in zip(AXES, ((1, 0, 0), (0, 1, 0), (0, 0, 1)), strict=True):
        axis = g.node("FunctionNodeRotateVector", scale * unit, rotation)
        points = g.store(points, name, axis.then("FunctionNodeTransformDirection", applied))
    points = g.remove_attributes(points, "octant_*")
    moved = fields.position(g).then("FunctionNodeTransformPoint", applied)
    return points.then("GeometryNodeSetPosition", Position=moved)


@grouped("Picture Settings")
def _settings(
    g: Graph, mesh: Value, relight: Value, receives: Value, strength: Value, margin: Value
) -> Value:
    kind = g.attribute(anchor_edges.KIND, "INT")
    kind = g.node("GeometryNodeSampleIndex", mesh, kind, 0, data_type="INT", domain="EDGE")
    values = dict(zip(SETTINGS, (relight, receives, strength, margin), strict=True))
    point = g.node("GeometryNodePoints", 1, Radius=0.0)
    for name, value in (values | {ANTIALIASED: kind.bits(_ANTIALIASED_BIT, 1), HANDED: 1}).items():
        point = g.store(point, name, value, "FLOAT")
    return point
