"""The shader nodes of a tile's materials."""

import bpy

from ....core.tiles.content.model import MaterialSpec
from ...base.nodes.graph import Graph, Value
from ...base.stamps import UNLIT

COLOUR = "Color"  # the name that Blender's glTF importer gives vertex colours


def fill_material(
    material: bpy.types.Material, spec: MaterialSpec, image: bpy.types.Image | None
) -> None:
    if material.node_tree is None:
        material.use_nodes = True
    g = Graph(material.node_tree)
    g.tree.nodes.clear()
    colour, alpha = _colour(g, spec, image)
    if spec.alpha_mode == "MASK":
        alpha = g.math("GREATER_THAN", alpha, spec.alpha_cutoff - 1e-6)
    inputs = {"Color": colour} | ({} if spec.alpha_mode == "OPAQUE" else {"Alpha": alpha})
    if spec.unlit:
        surface, material[UNLIT] = _unlit(g, *inputs.values()), True
        if hasattr(material, "cycles"):
            material.cycles.emission_sampling = "NONE"  # or every triangle would be a lamp
    elif image:
        surface = g.node("ShaderNodeGroup", node_tree=_lit_group(spec, list(inputs)), **inputs)
    else:
        surface = _lit(g, spec, *inputs.values())
    g.add("ShaderNodeOutputMaterial", surface)
    _line_up(g.tree)
    material.diffuse_color, material.use_backface_culling = spec.colour, not spec.double_sided


def _lit(g: Graph, spec: MaterialSpec, colour: object, alpha: object = None) -> Value:
    values = {"Metallic": spec.metallic, "Roughness": spec.roughness, "Alpha": alpha}
    if any(spec.emission):
        values |= {"Emission_Color": (*spec.emission, 1), "Emission_Strength": 1}
    return g.node("ShaderNodeBsdfPrincipled", colour, **values)


def _lit_group(spec: MaterialSpec, names: list[str]) -> bpy.types.NodeTree:
    """The lit shader as a group to share, since every material's sockets slow the depsgraph."""
    g = Graph(bpy.data.node_groups.new(".Octant Tile Surface", "ShaderNodeTree"))
    g.tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    for name, kind in zip(names, ("NodeSocketColor", "NodeSocketFloat"), strict=False):
        g.tree.interface.new_socket(name, socket_type=kind)
    g.add("NodeGroupOutput", _lit(g, spec, *map(g.input, names)))
    _line_up(g.tree)
    return g.tree


def _line_up(tree: bpy.types.NodeTree) -> None:
    for column, node in enumerate(tree.nodes):
        node.location.x = 300 * (column - len(tree.nodes) + 2)


def _colour(
    g: Graph, spec: MaterialSpec, image: bpy.types.Image | None
) -> tuple[Value | tuple[float, ...], Value | float]:
    factors = []
    if image:
        interpolation = "Linear" if spec.smooth else "Closest"
        options = {"image": image, "extension": spec.wrap, "interpolation": interpolation}
        factors.append(g.node("ShaderNodeTexImage", **options))
    if spec.vertex_colours:
        factors.append(g.node("ShaderNodeVertexColor", layer_name=COLOUR))
    if not factors:
        return spec.colour, spec.colour[3]
    colour, alpha = factors[0], factors[0]["Alpha"]
    others = [(each, each["Alpha"]) for each in factors[1:]]
    tint = [(spec.colour[:3], spec.colour[3])] if min(spec.colour) < 1 else []
    for other, other_alpha in (*others, *tint):
        colour = g.node("ShaderNodeVectorMath", colour, other, operation="MULTIPLY")
        alpha = alpha if spec.alpha_mode == "OPAQUE" else alpha * other_alpha
    return colour, alpha


def _unlit(g: Graph, colour: object, alpha: object = None) -> Value:
    surface = g.node("ShaderNodeEmission", colour)
    if alpha is None:
        return surface
    return g.node("ShaderNodeMixShader", alpha, g.node("ShaderNodeBsdfTransparent"), surface)
