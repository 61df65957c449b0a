"""Opaque chips in a capture's colours, for Solid mode and the Workbench engine.

Those read no shader and, by default, no attribute: only the one colour of each material. So a
chip takes its splat's colour from a palette of materials.
"""

import math

from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from . import controls, materials
from .unpack_nodes import SplatFields

SHADE = "splat_shade"  # a chip's place in the palette
FACES = 4  # of a chip
_FAINTEST = 0.2  # a fainter splat gets no chip, and a denser one a larger chip


def chips(g: Graph, points: Value, splat: SplatFields) -> Value:
    with g.frame("Chips for Solid mode"):
        return _chips(g, points, splat.colour, splat.opacity, splat.scale, splat.rotation)


def wants_chips(g: Graph) -> Value:
    """Whether the geometry is for Workbench, as the scene's engine or as Solid mode."""
    in_solid = g.node("GeometryNodeIsViewport") & (g.input(controls.DRAWN_SOLID) > 0.5)
    return in_solid | (g.input(controls.WORKBENCH) > 0.5)


@grouped("Chips")
def _chips(
    g: Graph, points: Value, colour: Value, opacity: Value, scale: Value, rotation: Value
) -> Value:
    # A tetrahedron in a cube looks like a square along each axis, so it suits any view and shape.
    chip = g.node("GeometryNodeMeshCone", 3, Radius_Top=0.0)
    corner = g.node("GeometryNodeInputIndex")
    x, y = corner.bits(0, 1) * 2 - 1, corner.bits(1, 1) * 2 - 1
    chip = _with_palette(g, chip.then("GeometryNodeSetPosition", Position=g.vector(y, x, x * y)))
    size = scale * g.math("SQRT", g.math("LOGARITHM", opacity / _FAINTEST, math.e))
    placed = g.store(points, SHADE, _shade(g, colour)).then(
        "GeometryNodeInstanceOnPoints", opacity > _FAINTEST, chip, Rotation=rotation, Scale=size
    )
    mesh = g.remove_attributes(placed, "octant_*").then("GeometryNodeRealizeInstances")
    first = g.node("GeometryNodeInputMaterialIndex") - (materials.PALETTE_STEPS**3 - 1)
    slot = first + g.attribute(SHADE, "INT")
    return mesh.then("GeometryNodeSetMaterialIndex", Material_Index=slot)


@grouped("Shade of Palette")
def _shade(g: Graph, colour: Value) -> Value:
    """Dithered by one number for all three channels, so that greys stay grey."""
    steps = materials.PALETTE_STEPS
    noise = g.node("ShaderNodeTexWhiteNoise", g.node("GeometryNodeInputPosition"))
    dithered = g.math("MULTIPLY_ADD", colour, steps - 1, noise)
    levels = g.math("MINIMUM", g.math("MAXIMUM", g.math("FLOOR", dithered), 0), steps - 1)
    return g.math("DOT_PRODUCT", levels, (steps**2, steps, 1)).then("FunctionNodeFloatToInt")


@grouped("Palette")
def _with_palette(g: Graph, mesh: Value) -> Value:
    for material in materials.palette():
        mesh = mesh.then("GeometryNodeSetMaterial", Material=material)
    return mesh
