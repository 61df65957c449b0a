"""The matrix that Apply Transform gave a capture's centres: `core.splats.anchors`, in nodes."""

from dataclasses import dataclass, replace

from ....core.splats import anchors
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ..camera_nodes import CameraFields

_TOLERANCE = 0.02  # looser than the core's, which anchors a mesh afresh before this is reached
_NOISE = 1e-4


@dataclass
class AppliedFields:
    exists: Value
    matrix: Value  # from the capture's own frame to the mesh's
    inverse: Value

    def to_own(self, geometry: Value) -> Value:
        return geometry.graph.choose(self.exists, transformed(geometry, self.inverse), geometry)

    def to_mesh(self, geometry: Value, as_instance: bool = False) -> Value:
        """Move geometry to the mesh's frame. Native shapes and harmonics turn only as instances."""
        moved = geometry.then("GeometryNodeGeometryToInstance") if as_instance else geometry
        return geometry.graph.choose(self.exists, transformed(moved, self.matrix), geometry)

    def own_camera(self, camera: CameraFields) -> CameraFields:
        eye, forward = (
            each.then("FunctionNodeTransformDirection", self.inverse)
            for each in (camera.eye, camera.forward)
        )
        return replace(camera, eye=eye, forward=forward)


def applied_transform(g: Graph, mesh: Value) -> AppliedFields:
    with g.frame("Applied transform"):
        matrix = _fit(g, mesh)
        exists = _departure(g, matrix) > _NOISE
        matrix = g.choose(exists, matrix, g.node("FunctionNodeCombineMatrix"))
        return AppliedFields(exists, matrix, matrix.then("FunctionNodeInvertMatrix"))


def without_spares(g: Graph, mesh: Value) -> Value:
    with g.frame("Spare vertices"):
        # Mesh to Points would spread each attribute of the edges over every vertex.
        mesh = g.remove_attributes(mesh, f"{anchors.STEP}*")
        spare = g.attribute(anchors.SPARE, "BOOLEAN")
        splats = mesh.then("GeometryNodeDeleteGeometry", spare)
        return g.choose(g.sample(mesh, spare["Exists"], 0), splats, mesh)


@grouped("Matrix from Anchors")
def _fit(g: Graph, mesh: Value) -> Value:
    ends = g.node("GeometryNodeInputMeshEdgeVertices")
    own, now = g.attribute(anchors.STEP, "FLOAT_VECTOR"), ends["Position 2"] - ends["Position 1"]
    sample = "GeometryNodeSampleIndex"
    before, after = (
        [g.node(sample, mesh, step, k, data_type="FLOAT_VECTOR", domain="EDGE") for k in range(3)]
        for step in (own, now)
    )
    # Blender takes a matrix of tiny numbers for one that has no inverse.
    unit = g.math("LENGTH", before[0])
    own_axes, axes = (
        g.matrix(*zip(*((step / unit).xyz() for step in steps), (0, 0, 0), strict=True))
        for steps in (before, after)
    )
    inverse = own_axes.then("FunctionNodeInvertMatrix")
    matrix = axes @ inverse
    miss = g.math("DISTANCE", own.then("FunctionNodeTransformDirection", matrix), now)
    miss /= g.math("LENGTH", now) + g.math("LENGTH", after[0])
    worst = mesh.then("GeometryNodeAttributeStatistic", Attribute=miss, domain="EDGE")["Max"]
    sound = inverse["Invertible"] & matrix.then("FunctionNodeInvertMatrix")["Invertible"]
    return g.choose(sound & (worst < _TOLERANCE), matrix, g.node("FunctionNodeCombineMatrix"))


@grouped("Departure from Identity")
def _departure(g: Graph, matrix: Value) -> Value:
    x, y, z = (
        g.math("DISTANCE", g.node("FunctionNodeTransformDirection", axis, matrix), axis)
        for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    )
    return x + y + z


def transformed(geometry: Value, matrix: Value) -> Value:
    kind = "GeometryNodeTransform"
    return geometry.then(kind, Transform=matrix, **geometry.graph.menu(kind, "Mode", "Matrix"))
