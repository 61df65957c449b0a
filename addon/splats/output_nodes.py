"""The three things that unpacked splats become: Blender's own splats, quads or points."""

import math
from collections.abc import Iterator

import bpy

from ...core.splats.model import MIN_OPACITY, SH_C0
from ..nodes.graph import Graph, Value, set_menu
from . import materials
from .camera_nodes import CameraFields, view_ray
from .unpack_nodes import SplatFields

_PACKED_ATTRIBUTES = "octant_*"


def has_native_splats() -> bool:
    return hasattr(bpy.types, "GeometryNodePointsSetType")


def native(g: Graph, points: Value, splat: SplatFields) -> Value:
    with g.frame("Native splats"):
        constant_term = (splat.colour - 0.5) / SH_C0
        # Blender reads a colour as FLOAT4; storing a FLOAT4 would lose its fourth part.
        base = g.node("FunctionNodeCombineColor", *constant_term.xyz(), splat.opacity)
        points = g.store(points, "radiance:base", base)
        points = g.store(points, "scale", splat.scale)
        points = g.store(points, "rotation", splat.rotation, "QUATERNION")
        for k, coefficient in enumerate(splat.higher_sh):
            points = g.store(points, f"radiance:sh_{k}", coefficient)
        splats = g.remove_attributes(points, _PACKED_ATTRIBUTES).then("GeometryNodePointsSetType")
        set_menu(splats.socket.node, "Type", "3D Gaussian Splat")
        return splats


def quads(g: Graph, points: Value, splat: SplatFields, camera: CameraFields) -> Value:
    with g.frame("Colour from the camera"):
        ray = view_ray(g, camera)
        colour = splat.colour
        for coefficient, weight in zip(splat.higher_sh, _sh_basis(*ray.xyz()), strict=False):
            colour = g.math("MULTIPLY_ADD", coefficient, weight, colour)
        points = g.store(points, materials.COLOUR, _linear(g, colour, splat.opacity))

    with g.frame("Plane of greatest response"):
        # Where the splat is a unit sphere, that plane is perpendicular to the view ray.
        rotate = "FunctionNodeRotateVector"
        scale = g.math("MAXIMUM", splat.scale, g.math("LENGTH", splat.scale) * 1e-4)
        normal = g.node(rotate, ray, splat.rotation.then("FunctionNodeInvertRotation")) / scale
        normal = g.math("NORMALIZE", normal)
        helper = g.choose(g.math("ABSOLUTE", normal.xyz()[0]) > 0.8, (0, 1, 0), (1, 0, 0))
        across = g.math("NORMALIZE", g.math("CROSS_PRODUCT", normal, helper))
        along = g.math("CROSS_PRODUCT", normal, across)
        reach = g.math("SQRT", 2 * g.math("LOGARITHM", splat.opacity / MIN_OPACITY, math.e))
        x, y = (g.node(rotate, axis * (scale * reach), splat.rotation) for axis in (across, along))
        centre = g.node("GeometryNodeInputPosition")
        z = g.math("NORMALIZE", g.math("CROSS_PRODUCT", x, y))
        columns = [*x.xyz(), 0, *y.xyz(), 0, *z.xyz(), 0, *centre.xyz(), 1]
        points = g.store(
            points, "placement", g.node("FunctionNodeCombineMatrix", *columns), "FLOAT4X4"
        )

    with g.frame("Quads"):
        quad = g.node("GeometryNodeMeshGrid", 2, 2, 2, 2)
        quad = g.store(quad, materials.CORNER, g.node("GeometryNodeInputPosition"), "FLOAT2")
        quad = quad.then("GeometryNodeSetMaterial", Material=materials.ensure(materials.QUAD))
        points = g.remove_attributes(g.remove_attributes(points, _PACKED_ATTRIBUTES), "radius")
        placed = points.then("GeometryNodeInstanceOnPoints", Instance=quad).then(
            "GeometryNodeSetInstanceTransform", Transform=g.attribute("placement", "FLOAT4X4")
        )
        # One mesh draws and renders many times faster than an object for each quad.
        return g.remove_attributes(placed, "placement").then("GeometryNodeRealizeInstances")


def plain_points(g: Graph, points: Value, splat: SplatFields) -> Value:
    with g.frame("Points"):
        x, y, z = splat.scale.xyz()
        # The middle axis, so that neither a needle nor a disc becomes a huge ball.
        middle = g.math(
            "MAXIMUM", g.math("MINIMUM", x, y), g.math("MINIMUM", g.math("MAXIMUM", x, y), z)
        )
        typical = points.then("GeometryNodeAttributeStatistic", Attribute=middle)["Median"]
        radius = g.math("MINIMUM", middle, typical * 2) * splat.opacity
        points = points.then("GeometryNodeSetPointRadius", Radius=radius * 1.5)
        points = g.store(points, materials.COLOUR, _linear(g, splat.colour, 1.0))
        return g.remove_attributes(points, _PACKED_ATTRIBUTES).then(
            "GeometryNodeSetMaterial", Material=materials.ensure(materials.POINT)
        )


def _linear(g: Graph, srgb: Value, alpha: Value | float) -> Value:
    channels = [
        g.choose(part < 0.04045, part / 12.92, ((part + 0.055) / 1.055) ** 2.4)
        for part in g.math("MAXIMUM", srgb, 0).xyz()
    ]
    return g.node("FunctionNodeCombineColor", *channels, alpha)


def _sh_basis(x: Value, y: Value, z: Value) -> Iterator[Value]:
    """Real spherical harmonics from degree 1, in the order and signs that trainers use."""
    first = math.sqrt(3 / (4 * math.pi))
    yield from (y * -first, z * first, x * -first)
    xx, yy, zz, xy = x * x, y * y, z * z, x * y
    second = math.sqrt(15 / (4 * math.pi))
    yield from (xy * second, y * z * -second, (3 * zz - 1) * math.sqrt(5 / (16 * math.pi)))
    yield from (x * z * -second, (xx - yy) * (second / 2))
    outer, middle, inner = (math.sqrt(n / (32 * math.pi)) for n in (35, 840, 21))
    yield from (y * (yy - 3 * xx) * outer, xy * z * middle, y * (1 - 5 * zz) * inner)
    yield z * (5 * zz - 3) * math.sqrt(7 / (16 * math.pi))
    yield from (x * (1 - 5 * zz) * inner, z * (xx - yy) * (middle / 2), x * (3 * yy - xx) * outer)
