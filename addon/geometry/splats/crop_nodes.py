"""The crop object: `core.splats.edits.Crop`, in nodes."""

from dataclasses import dataclass
from typing import Any

from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ..camera_nodes import stretch_of
from . import controls


@dataclass
class CropFields:
    exists: Value
    to_unit: Value
    stretch: Value

    def touches(self, centre: Value, radius: Any) -> Value:
        g = centre.graph
        place = centre.then("FunctionNodeTransformPoint", self.to_unit)
        sphere, inverted = g.input(controls.CROP_SPHERE), g.input(controls.CROP_INVERT)
        touching = _touches(g, place, self.stretch * radius, sphere, inverted)
        return g.choose(self.exists, touching, True)


def crop_object(g: Graph, applied: Value) -> CropFields:
    """The crop's fields, for centres in the mesh's space and radii in the capture's own."""
    with g.frame("Crop object"):
        info = g.input(controls.CROP).then("GeometryNodeObjectInfo")
        own = g.node("GeometryNodeSelfObject").then("GeometryNodeObjectInfo")
        # With no object the scale is zero, and yet the matrix is the identity.
        collapsed = ~info.then("FunctionNodeInvertMatrix")["Invertible"]
        exists = (g.math("LENGTH", info["Scale"]) > 0.0) | collapsed
        to_unit = _to_unit(g, info, info["Geometry"]) @ own
        return CropFields(exists, to_unit, stretch_of(g, to_unit @ applied))


@grouped("To Crop Space")
def _to_unit(g: Graph, to_world: Value, geometry: Value) -> Value:
    bounds = geometry.then("GeometryNodeBoundBox")
    middle, half = (bounds["Max"] + bounds["Min"]) / 2, (bounds["Max"] - bounds["Min"]) / 2
    half = g.choose(g.math("LENGTH", half) > 0.0, half, (1, 1, 1))
    shape = to_world @ middle.then("FunctionNodeCombineTransform", Scale=half)
    inverse = shape.then("FunctionNodeInvertMatrix")
    nothing_inside = g.matrix(*[(0, 0, 0, 2)] * 3)
    return g.choose(inverse["Invertible"], inverse, nothing_inside)


@grouped("Touches Crop")
def _touches(g: Graph, place: Value, radius: Value, sphere: Value, inverted: Value) -> Value:
    size = g.choose(sphere, g.math("LENGTH", place), g.math("ABSOLUTE", place).largest())
    return g.choose(inverted, 1 - size, size - 1) <= radius
