"""The modifier of a capture's bounce object, which shows what the camera does not see itself.

That is coarser splats, for mirrors, glass and light. In a shadow layer it is the visible surface,
to catch shadows, with a few wide lamps that stand for the sky.
"""

import math

from ...base import stamps
from ...base.nodes import fields
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ...base.nodes.inputs import Input
from ...base.nodes.modifier_groups import ModifierGroup
from ..splats.handover_nodes import AXES, COLOUR
from . import materials
from .node_group import SAMPLES, SHADOWS
from .quad_nodes import Quads

CAPTURE = Input("Capture", "Object", "Set by Octant: the splats that this object stands for")
SKY_LAMP = Input("Sky Lamp", "Object", "Set by Octant: the lamp that gives contact shadows")
_RING, _TILT = 4, math.radians(55)  # of the lamps around the one overhead
SKY_GAIN = 1 + _RING * math.cos(_TILT)  # their light on level ground, as a multiple of one's
_LEAST_AREA = 0.4  # of a splat's largest cross-section, for another to get a quad too
_CLEARANCE = 4.0  # typical splats' lengths


def _build(g: Graph, _mesh: Value) -> Value:
    with g.frame("From the capture"):
        capture = g.input(CAPTURE).then("GeometryNodeObjectInfo", transform_space="ORIGINAL")
        cargo = capture["Geometry"].then("GeometryNodeSeparateComponents")["Instances"]
        points = cargo.then("GeometryNodeRealizeInstances").then("GeometryNodeMeshToPoints")
        # Unmatched splats can be instances too.
        points = fields.only(points, g.attribute(AXES[0], "FLOAT_VECTOR")["Exists"])
    with g.frame("Output"):
        own = g.node("GeometryNodeSelfObject").then("GeometryNodeObjectInfo")
        lamp = g.input(SKY_LAMP).then("GeometryNodeObjectInfo", As_Instance=True)["Geometry"]
        ground = g.choose(g.input(SAMPLES) > 0.0, None, _ground(g, points, own))
        catcher = g.join(_catcher(g, points, own), ground, _sky(g, lamp, own))
        return g.choose(g.input(SHADOWS) > 0.5, catcher, _cross_sections(g, points, own))


@grouped("Quads of Splats")
def _cross_sections(g: Graph, splats: Value, to_world: Value) -> Value:
    """One quad in a flat splat, and up to three crossed in a round one, to show on all sides."""
    x, y, z = (g.attribute(name, "FLOAT_VECTOR") for name in AXES)
    colour = g.attribute(COLOUR, "FLOAT_COLOR")
    opacity = colour.then("FunctionNodeSeparateColor")["Alpha"]
    length = g.math("LENGTH", (x + y + z).then("FunctionNodeTransformDirection", to_world))
    clearance = fields.statistic(splats, length)["Median"] * _CLEARANCE

    splats = splats.then("GeometryNodeDuplicateElements", opacity > materials.FAINTEST, 3)
    second, third = splats["Duplicate Index"] > 0, splats["Duplicate Index"] > 1
    a, b = (g.choose(third, r, g.choose(second, q, p)) for p, q, r in ((x, y, z), (y, z, x)))
    own, *areas = (
        g.math("LENGTH", g.math("CROSS_PRODUCT", *pair))
        for pair in ((a, b), (x, y), (y, z), (z, x))
    )
    quads = Quads(fields.only(splats, own > g.vector(*areas).largest() * _LEAST_AREA))
    reach = g.math("SQRT", g.math("LOGARITHM", opacity / materials.FAINTEST, math.e) * 2.0)
    relight = g.attribute(materials.RELIGHT, "FLOAT")
    colours = {
        COLOUR: (colour.then("ShaderNodeVectorMath"), opacity),
        materials.SHADE: (g.vector(relight, clearance, 0), relight),
    }
    places = _corners(quads, a * reach, b * reach)
    return quads.finished(places, materials.ensure(materials.BOUNCE), colours)


@grouped("Shadow Catcher")
def _catcher(g: Graph, points: Value, to_world: Value) -> Value:
    quads = Quads(points)
    places = _corners(quads, *(g.attribute(name, "FLOAT_VECTOR") for name in AXES[:2]))
    # Leaning upwards steadies the normals, and leaves none that the sky's lamps cannot reach.
    to_own = to_world.then("FunctionNodeTransposeMatrix")
    up = g.math("NORMALIZE", g.node("FunctionNodeTransformDirection", (0, 0, 1), to_own))
    normal = g.math("NORMALIZE", g.attribute("normal", "FLOAT_VECTOR"))
    downward = g.math("MAXIMUM", g.math("DOT_PRODUCT", normal, up) * -1.0, 0.0)
    normal += up * (downward + 0.3)
    return quads.finished(places, materials.ensure(materials.CATCHER), {}, normal)


@grouped("Ground")
def _ground(g: Graph, points: Value, to_world: Value) -> Value:
    """A black plane far below, or the sky would light objects from there and they shade less."""
    spread = fields.statistic(
        points, fields.position(g).then("FunctionNodeTransformPoint", to_world)
    )
    depth = g.math("LENGTH", spread["Range"]) * 10.0
    plane = g.node("GeometryNodeMeshGrid", depth * 100.0, depth * 100.0, 2, 2)
    place = fields.position(g) + spread["Min"] - g.vector(0, 0, depth)
    place = place.then("FunctionNodeTransformPoint", to_world.then("FunctionNodeInvertMatrix"))
    plane = plane.then("GeometryNodeSetPosition", Position=place)
    return plane.then("GeometryNodeSetMaterial", Material=materials.ensure(materials.GROUND))


def _corners(quads: Quads, a: Value, b: Value) -> Value:
    along_a, along_b, _ = quads.corner.xyz()
    centre = quads.at_vertices(fields.position(a.graph))
    return centre + quads.at_vertices(a) * along_a + quads.at_vertices(b) * along_b


@grouped("Sky Lamps")
def _sky(g: Graph, lamp: Value, to_world: Value) -> Value:
    number = fields.index(g)
    turn = g.vector((number > 0) * _TILT, 0, number * (math.tau / _RING))
    pose = g.node("FunctionNodeCombineTransform", Rotation=turn)
    lamps = g.node("GeometryNodePoints", _RING + 1).then(
        "GeometryNodeInstanceOnPoints", Instance=lamp
    )
    pose = to_world.then("FunctionNodeInvertMatrix") @ pose
    return lamps.then("GeometryNodeSetInstanceTransform", Transform=pose)


BOUNCE = ModifierGroup(
    stamps.BOUNCE_GROUP,
    "Octant Bounce",
    "Shows a matched capture to mirrors, glass and light, and catches its shadows",
    (CAPTURE, SKY_LAMP, SHADOWS, SAMPLES),
    _build,
)
