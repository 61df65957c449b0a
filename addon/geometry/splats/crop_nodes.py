"""The crop objects: `core.splats.crops`, in nodes."""

from dataclasses import dataclass

from ...base.nodes import fields, zones
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ..camera_nodes import stretch_of
from . import controls
from .applied_nodes import transformed

_TO_UNIT, _KIND = "to_unit", "kind"  # of each shape's instance
_SPHERE, _INVERTED, _MESH = range(3)  # the bits of a kind
_VERDICT = "octant_verdict"  # of a point: the largest of 0, kept 1 and removed 2
_MARCH, _MARCHING, _VOTES = "octant_march", "octant_marching", "octant_votes"
_MOST_CROSSINGS = 24


@dataclass
class CropFields:
    """For centres in the mesh's space and radii in the capture's own."""

    shapes: Value  # an instance for each, which holds its mesh if it has one
    applied: Value

    @property
    def exists(self) -> Value:
        return _count(self.shapes) > 0

    def keeps(self, points: Value) -> Value:
        """The points that the crop keeps."""
        return _kept(points.graph, points, self.shapes)

    def reaches(self, points: Value, centre: Value, radius: Value) -> tuple[Value, Value]:
        """The points, and a field on them: whether any part of each one's sphere may be kept."""
        judged = _reached(points.graph, points, self.shapes, centre, radius, self.applied)
        return judged, judged["Kept"]


def crop_objects(g: Graph, applied: Value) -> CropFields:
    with g.frame("Crop objects"):
        shapes = (_shape(g, *map(g.input, slot)) for slot in controls.CROPS)
        return CropFields(g.join(*shapes), applied)


@grouped("Crop Shape")
def _shape(g: Graph, shape: Value, sphere: Value, inverted: Value, by_mesh: Value) -> Value:
    info = shape.then("GeometryNodeObjectInfo")
    own = g.node("GeometryNodeSelfObject").then("GeometryNodeObjectInfo")
    # With no object the scale is zero, and yet the matrix is the identity.
    collapsed = ~info.then("FunctionNodeInvertMatrix")["Invertible"]
    exists = (g.math("LENGTH", info["Scale"]) > 0.0) | collapsed

    bounds = info["Geometry"].then("GeometryNodeBoundBox")
    middle, half = (bounds["Max"] + bounds["Min"]) / 2, (bounds["Max"] - bounds["Min"]) / 2
    half = g.choose(g.math("LENGTH", half) > 0.0, half, (1, 1, 1))
    box = middle.then("FunctionNodeCombineTransform", Scale=half)
    inverse = (info @ box).then("FunctionNodeInvertMatrix")
    to_unit = g.choose(inverse["Invertible"], inverse, g.matrix(*[(0, 0, 0, 2)] * 3)) @ own

    mesh = info["Geometry"].then("GeometryNodeSeparateComponents")
    by_mesh &= ~sphere & (mesh.then("GeometryNodeAttributeDomainSize")["Face Count"] > 0)
    mesh = g.choose(by_mesh, transformed(mesh, box.then("FunctionNodeInvertMatrix")), None)
    instance = g.node("GeometryNodePoints", 1).then("GeometryNodeInstanceOnPoints", Instance=mesh)
    instance = g.store(instance, _TO_UNIT, to_unit, "FLOAT4X4", "INSTANCE")
    kind = sphere * 2**_SPHERE + inverted * 2**_INVERTED + by_mesh * 2**_MESH
    return g.choose(exists, g.store(instance, _KIND, kind, "INT", "INSTANCE"), None)


@grouped("Crop")
def _kept(g: Graph, points: Value, shapes: Value) -> Value:
    def judge(number: Value, points: Value) -> list[Value]:
        to_unit, sphere, inverted, by_mesh = _nth(g, shapes, number)
        place = fields.position(g).then("FunctionNodeTransformPoint", to_unit)
        held = _beyond(g, place, sphere) <= 0.0
        mesh = shapes.then(
            "GeometryNodeSeparateGeometry", fields.index(g).equals(number), domain="INSTANCE"
        )
        voted = _voted(g, points, mesh.then("GeometryNodeRealizeInstances"), place, held)
        held = g.choose(by_mesh, g.attribute(_VOTES, "INT") > 1, held)
        return [_with_verdict(g, g.choose(by_mesh, voted, points), held, inverted)]

    (judged,) = zones.repeat(g, _count(shapes), [points], judge)
    kept = g.remove_attributes(fields.only(judged, _is_kept(g, shapes)), _VERDICT)
    return g.choose(_count(shapes) > 0, kept, points)


@grouped("Reaches Crop")
def _reached(
    g: Graph, points: Value, shapes: Value, centre: Value, radius: Value, applied: Value
) -> dict[str, Value]:
    def judge(number: Value, points: Value) -> list[Value]:
        to_unit, sphere, inverted, by_mesh = _nth(g, shapes, number)
        beyond = _beyond(g, centre.then("FunctionNodeTransformPoint", to_unit), sphere)
        reach = radius * stretch_of(g, to_unit @ applied)
        held = g.choose(inverted, ~by_mesh & (beyond + reach <= 0.0), beyond <= reach)
        return [_with_verdict(g, points, held, inverted)]

    (judged,) = zones.repeat(g, _count(shapes), [points], judge)
    return {"Points": judged, "Kept": _is_kept(g, shapes)}


@grouped("Votes for Inside")
def _voted(g: Graph, points: Value, mesh: Value, place: Value, wanted: Value) -> Value:
    """Follow three rays out of a mesh. Two outvote one that left by a hole or met an edge."""
    wound = _is_wound(g, mesh)

    def vote(number: Value, points: Value) -> list[Value]:
        angle = g.math("MULTIPLY_ADD", number, 2.094, 0.377)
        ray = g.math("NORMALIZE", g.vector(g.math("COSINE", angle), g.math("SINE", angle), 0.31))
        march, marching = g.attribute(_MARCH, "FLOAT_VECTOR"), g.attribute(_MARCHING, "BOOLEAN")
        travelled, winding, going = march.xyz()

        def cross(_number: Value, points: Value) -> list[Value]:
            start = g.math("MULTIPLY_ADD", ray, travelled, place)
            hit = mesh.then("GeometryNodeRaycast", Source_Position=start, Ray_Direction=ray)
            side = g.math("SIGN", g.math("DOT_PRODUCT", hit["Hit Normal"], ray)) * hit
            step = g.vector(travelled + hit["Hit Distance"] + 1e-5, winding + side, hit)
            points = g.store(points, _MARCH, step, only=marching)
            return [g.store(points, _MARCHING, going > 0.5, only=marching)]

        points = g.store(g.store(points, _MARCH, g.vector(0, 0, 0)), _MARCHING, wanted)
        (points,) = zones.repeat(g, _MOST_CROSSINGS, [points], cross)
        turns = g.math("ABSOLUTE", winding)
        votes = g.attribute(_VOTES, "INT") + (
            g.choose(wound, turns, g.math("MODULO", turns, 2)) > 0.5
        )
        return [g.store(points, _VOTES, votes, "INT")]

    (voted,) = zones.repeat(g, 3, [g.store(points, _VOTES, 0, "INT")], vote)
    return fields.without(voted, _MARCH, _MARCHING)


def _is_wound(g: Graph, mesh: Value) -> Value:
    """Whether a mesh's faces agree on which side is out. If not, only an odd count means inside."""
    ahead = g.node("GeometryNodeOffsetCornerInFace", Offset=1).then("GeometryNodeVertexOfCorner")
    way = g.math("SIGN", ahead - g.node("GeometryNodeVertexOfCorner"))
    edge = g.node("GeometryNodeEdgesOfCorner")
    excess = way.then("GeometryNodeAccumulateField", edge, data_type="INT", domain="CORNER")[
        "Total"
    ]
    worst = mesh.then("GeometryNodeAttributeStatistic", Attribute=excess * excess, domain="CORNER")
    return worst["Max"] < 1.5


def _count(shapes: Value) -> Value:
    return shapes.then("GeometryNodeAttributeDomainSize", component="INSTANCES")


def _nth(g: Graph, shapes: Value, number: Value) -> tuple[Value, Value, Value, Value]:
    to_unit, kind = (
        shapes.then(
            "GeometryNodeSampleIndex",
            g.attribute(*its),
            number,
            data_type=its[1],
            domain="INSTANCE",
        )
        for its in ((_TO_UNIT, "FLOAT4X4"), (_KIND, "INT"))
    )
    return to_unit, kind.bits(_SPHERE, 1) > 0, kind.bits(_INVERTED, 1) > 0, kind.bits(_MESH, 1) > 0


def _beyond(g: Graph, place: Value, sphere: Value) -> Value:
    return g.choose(sphere, g.math("LENGTH", place), g.math("ABSOLUTE", place).largest()) - 1


def _with_verdict(g: Graph, points: Value, held: Value, inverted: Value) -> Value:
    verdict = g.math("MAXIMUM", g.attribute(_VERDICT, "FLOAT"), held * (inverted + 1.0))
    return g.store(points, _VERDICT, verdict)


def _is_kept(g: Graph, shapes: Value) -> Value:
    plain = 1 - g.attribute(_KIND, "INT").bits(_INVERTED, 1)
    encloses = shapes.then("GeometryNodeAttributeStatistic", Attribute=plain, domain="INSTANCE")
    verdict = g.attribute(_VERDICT, "FLOAT")
    return (verdict < 1.5) & (verdict >= encloses["Max"])
