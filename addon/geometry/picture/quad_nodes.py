"""A quad for each of many points, without the cost of instancing one."""

from collections.abc import Mapping

import bpy

from ...base.nodes import fields
from ...base.nodes.graph import Value
from ..splats.materials import CORNER


class Quads:
    """The fields that its methods take are evaluated on the points."""

    def __init__(self, points: Value) -> None:
        self._points, self._g = points, points.graph
        g = self._g
        quad = g.store(
            g.node("GeometryNodeMeshGrid", 2, 2, 2, 2), CORNER, fields.position(g), "FLOAT2"
        )
        amount = fields.count(points)
        self.mesh = quad.then("GeometryNodeDuplicateElements", Amount=amount, domain="FACE")
        self.corner = g.attribute(CORNER, "FLOAT_VECTOR")

    def at_vertices(self, value: Value) -> Value:
        g = self._g
        return g.sample(self._points, value, g.math("DIVIDE_FLOOR", fields.index(g), 4))

    def store(self, name: str, value: Value) -> None:
        g = self._g
        on_faces = g.sample(self._points, value, fields.index(g))
        self.mesh = g.store(self.mesh, name, on_faces, domain="FACE")

    def finished(
        self,
        places: Value,
        material: bpy.types.Material | Value,
        colours: Mapping[str, tuple[Value, Value]],
        normal: Value | None = None,
    ) -> Value:
        """The mesh, with its vertices at `places`, and each colour and alpha on its faces."""
        g = self._g
        for name, (colour, alpha) in colours.items():
            self.store(name, g.node("FunctionNodeCombineColor", *colour.xyz(), alpha))
        mesh = self.mesh.then("GeometryNodeSetPosition", Position=places)
        if normal:
            unit = self.at_vertices(g.math("NORMALIZE", normal))
            mesh, kind = mesh.then("GeometryNodeSetShadeSmooth"), "GeometryNodeSetMeshNormal"
            mesh = mesh.then(kind, Custom_Normal=unit, **g.menu(kind, "Mode", "Free"))
        return mesh.then("GeometryNodeSetMaterial", Material=material)
