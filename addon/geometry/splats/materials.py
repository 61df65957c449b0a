"""The materials of splat quads, preview points and chips."""

from itertools import product

import bpy
from mathutils import Color

from ....core.splats.model import MIN_OPACITY
from ...base.nodes import layout
from ...base.nodes.digest import digest
from ...base.nodes.graph import Graph

QUAD = "Octant Splat"
POINT = "Octant Point"
COLOUR = "splat_colour"  # linear, with the opacity at the centre as alpha
CORNER = "splat_corner"  # -1 to 1 across a quad
PALETTE_STEPS = 6

_ROLE = "octant_material"
# The digest of each version's nodes, the current one last. Any other is the user's own work.
VERSIONS = {QUAD: ["384364af63f0"], POINT: ["920ceeb22cfa"]}


def ensure(role: str) -> bpy.types.Material:
    """The file's material for a role. One of an earlier version is rebuilt, unless it is edited."""
    found = [each for each in bpy.data.materials if each.get(_ROLE) == role and not each.library]
    for material in found:
        if material.node_tree and digest(material.node_tree) in VERSIONS[role][:-1]:
            _build(material.node_tree, role)
    if found:
        return found[0]
    material = _new(role)
    _build(material.node_tree, role)
    return material


def palette() -> list[bpy.types.Material]:
    """The materials of the chips: a cube of sRGB colours, in which blue changes fastest."""
    found = {each.get(_ROLE): each for each in bpy.data.materials if not each.library}
    levels = [step / (PALETTE_STEPS - 1) for step in range(PALETTE_STEPS)]
    shades: list[bpy.types.Material] = []
    made = None
    for colour in map(Color, product(levels, repeat=3)):
        role = "Octant Shade " + bytes(round(255 * part) for part in colour).hex()
        if role not in found:
            made = found[role] = made.copy() if made else _new_shade()  # copying is far quicker
            made.name, made[_ROLE] = f".{role}", role  # a dot keeps it out of menus
            made.diffuse_color = (*colour.from_srgb_to_scene_linear(), 1)
            made.node_tree.nodes[0].inputs[0].default_value = made.diffuse_color
        shades.append(found[role])
    return shades


def _new(role: str) -> bpy.types.Material:
    material = bpy.data.materials.new(role)
    material[_ROLE] = role
    if material.node_tree is None:
        material.use_nodes = True
    material.use_transparent_shadow = True
    if hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # or every splat would be a lamp
    return material


def _new_shade() -> bpy.types.Material:
    material = _new("Octant Shade")
    material.roughness = 1
    material.node_tree.nodes.clear()
    g = Graph(material.node_tree)
    g.add("ShaderNodeOutputMaterial", g.node("ShaderNodeEmission"))
    layout.arrange(material.node_tree)
    return material


def _build(tree: bpy.types.NodeTree, role: str) -> None:
    tree.nodes.clear()
    g = Graph(tree)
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
    layout.arrange(tree)
