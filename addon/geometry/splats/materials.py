"""The materials of splat quads and preview points."""

import bpy

from ....core.splats.model import MIN_OPACITY
from ...base.nodes import layout
from ...base.nodes.graph import Graph

QUAD = "Octant Splat"
POINT = "Octant Point"
COLOUR = "splat_colour"  # linear, with the opacity at the centre as alpha
CORNER = "splat_corner"  # -1 to 1 across a quad

_ROLE = "octant_material"


def ensure(role: str) -> bpy.types.Material:
    for material in bpy.data.materials:
        if material.get(_ROLE) == role and not material.library:
            return material
    material = bpy.data.materials.new(role)
    material[_ROLE] = role
    if material.node_tree is None:
        material.use_nodes = True
    material.node_tree.nodes.clear()
    material.use_transparent_shadow = True
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # or every splat would be a lamp

    g = Graph(material.node_tree)
    colour = g.node("ShaderNodeAttribute", attribute_name=COLOUR)
    surface = g.node("ShaderNodeEmission", colour)
    if role == QUAD:
        # A Gaussian that has fallen to MIN_OPACITY at the quad's edge.
        corner = g.node("ShaderNodeAttribute", attribute_name=CORNER)["Vector"]
        squared = g.math("DOT_PRODUCT", corner, corner)
        alpha = colour["Alpha"] * (MIN_OPACITY / colour["Alpha"]) ** squared
        alpha *= g.math("LESS_THAN", squared, 1)
        surface = alpha.then("ShaderNodeMixShader", g.node("ShaderNodeBsdfTransparent"), surface)
    g.add("ShaderNodeOutputMaterial", surface)
    layout.arrange(material.node_tree)
    return material
