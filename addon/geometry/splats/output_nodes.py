"""The three things that unpacked splats become: Blender's own splats, quads or points."""

import math
from collections.abc import Callable

import bpy

from ....core.splats.model import MIN_OPACITY, SH_C0, sh_count
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ...base.nodes.srgb import decoded
from ..camera_nodes import CameraFields, view_ray
from . import materials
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
        points, kind = g.remove_attributes(points, _PACKED_ATTRIBUTES), "GeometryNodePointsSetType"
        return points.then(kind, **g.menu(kind, "Type", "3D Gaussian Splat"))


def seen_colour(g: Graph, splat: SplatFields, camera: CameraFields) -> Value:
    """Each splat's colour from the camera, in the capture's own encoding."""
    with g.frame("Colour from the camera"):
        ray = view_ray(g, camera)
        colour = splat.colour
        bands: list[Callable[..., Value]] = [_sh_band_1, _sh_band_2, _sh_band_3]
        for degree, sh_band in enumerate(bands, 1):
            if coefficients := splat.higher_sh[degree**2 - 1 : sh_count(degree) - 1]:
                colour += sh_band(g, ray, *coefficients)
        return colour


def quads(
    g: Graph, points: Value, splat: SplatFields, colour: Value, camera: CameraFields
) -> Value:
    with g.frame("Shape from the camera"):
        ray = view_ray(g, camera)
        points = g.store(points, materials.COLOUR, _linear(g, colour, splat.opacity))
        placement = _placement(g, ray, splat.scale, splat.rotation, splat.opacity)
        points = g.store(points, "placement", placement, "FLOAT4X4")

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
        low, high = g.math("MINIMUM", x, y), g.math("MAXIMUM", x, y)
        middle = g.math("MAXIMUM", low, g.math("MINIMUM", high, z))
        typical = points.then("GeometryNodeAttributeStatistic", Attribute=middle)["Median"]
        radius = g.math("MINIMUM", middle, typical * 2) * splat.opacity
        points = points.then("GeometryNodeSetPointRadius", Radius=radius * 1.5)
        points = g.store(points, materials.COLOUR, _linear(g, splat.colour, splat.opacity))
        points = g.remove_attributes(points, _PACKED_ATTRIBUTES)
        return points.then("GeometryNodeSetMaterial", Material=materials.ensure(materials.POINT))


@grouped("Plane of Greatest Response")
def _placement(g: Graph, ray: Value, scale: Value, rotation: Value, opacity: Value) -> Value:
    """A quad's matrix: perpendicular to the view ray where the splat is a unit sphere."""
    rotate = "FunctionNodeRotateVector"
    scale = g.math("MAXIMUM", scale, g.math("LENGTH", scale) * 1e-4)
    own_ray = g.node(rotate, ray, rotation.then("FunctionNodeInvertRotation"))
    normal = g.math("NORMALIZE", own_ray / scale)
    helper = g.choose(g.math("ABSOLUTE", normal.xyz()[0]) > 0.8, (0, 1, 0), (1, 0, 0))
    across = g.math("NORMALIZE", g.math("CROSS_PRODUCT", normal, helper))
    along = g.math("CROSS_PRODUCT", normal, across)
    size = scale * g.math("SQRT", 2 * g.math("LOGARITHM", opacity / MIN_OPACITY, math.e))
    x, y = (g.node(rotate, axis * size, rotation) for axis in (across, along))
    z = g.math("NORMALIZE", g.math("CROSS_PRODUCT", x, y))
    centre = g.node("GeometryNodeInputPosition")
    return g.matrix(*zip(x.xyz(), y.xyz(), z.xyz(), centre.xyz(), strict=True))


def _linear(g: Graph, srgb: Value, alpha: Value) -> Value:
    return g.node("FunctionNodeCombineColor", *decoded(g, srgb).xyz(), alpha)


# Real spherical harmonics, in the order and with the signs that trainers use.


@grouped("SH Degree 1")
def _sh_band_1(g: Graph, ray: Value, a: Value, b: Value, c: Value) -> Value:
    x, y, z = ray.xyz()
    return (b * z - a * y - c * x) * math.sqrt(3 / (4 * math.pi))


@grouped("SH Degree 2")
def _sh_band_2(g: Graph, ray: Value, a: Value, b: Value, c: Value, d: Value, e: Value) -> Value:
    x, y, z = ray.xyz()
    zonal = (z * z * 3 - 1) / math.sqrt(12)
    total = a * (x * y) - b * (y * z) + c * zonal - d * (x * z) + e * ((x * x - y * y) / 2)
    return total * math.sqrt(15 / (4 * math.pi))


@grouped("SH Degree 3")
def _sh_band_3(
    g: Graph, ray: Value, a: Value, b: Value, c: Value, d: Value, e: Value, f: Value, h: Value
) -> Value:
    x, y, z = ray.xyz()
    xx, yy, polar = x * x, y * y, 1 - 5 * z * z
    outer = a * (y * (yy - 3 * xx)) + h * (x * (3 * yy - xx))
    middle = b * (x * y * z) + f * (z * (xx - yy) / 2)
    inner = c * (y * polar) + e * (x * polar)
    zonal = d * (z * (polar + 2) * -math.sqrt(14))
    total = outer * math.sqrt(35) + middle * math.sqrt(840) + inner * math.sqrt(21) + zonal
    return total / math.sqrt(32 * math.pi)
