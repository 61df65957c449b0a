"""A tile's materials and images."""

import bpy

from ...core.tiles.content.model import Look
from ...core.tiles.content.pictures import Picture
from ..culling.surfaces import UNLIT
from ..nodes.graph import Graph, Value

COLOUR = "Color"  # the name that Blender's glTF importer gives vertex colours


def fill_image(image: bpy.types.Image, picture: Picture) -> None:
    image.pack(data=picture.data, data_len=len(picture.data))
    image.source, image.alpha_mode = "FILE", "CHANNEL_PACKED"


def set_image(material: bpy.types.Material, image: bpy.types.Image | None) -> None:
    for node in material.node_tree.nodes:
        if node.type == "TEX_IMAGE":
            node.image = image


def groups_of(material: bpy.types.Material) -> list[bpy.types.NodeTree]:
    return [node.node_tree for node in material.node_tree.nodes if node.type == "GROUP"]


def fill_material(material: bpy.types.Material, look: Look, image: bpy.types.Image | None) -> None:
    if material.node_tree is None:
        material.use_nodes = True
    g = Graph(material.node_tree)
    g.tree.nodes.clear()
    colour, alpha = _colour(g, look, image)
    if look.alpha_mode == "MASK":
        alpha = g.math("GREATER_THAN", alpha, look.alpha_cutoff - 1e-6)
    inputs = {"Color": colour} | ({} if look.alpha_mode == "OPAQUE" else {"Alpha": alpha})
    if look.unlit:
        surface, material[UNLIT] = _glow(g, *inputs.values()), True
        if hasattr(material, "cycles"):
            material.cycles.emission_sampling = "NONE"  # or every triangle would be a lamp
    elif image:
        surface = g.node("ShaderNodeGroup", node_tree=_lit_group(look, list(inputs)), **inputs)
    else:
        surface = _lit(g, look, *inputs.values())
    g.add("ShaderNodeOutputMaterial", surface)
    _line_up(g.tree)
    material.diffuse_color, material.use_backface_culling = look.colour, not look.double_sided


def _lit(g: Graph, look: Look, colour: object, alpha: object = None) -> Value:
    values = {"Metallic": look.metallic, "Roughness": look.roughness, "Alpha": alpha}
    if any(look.emission):
        values |= {"Emission_Color": (*look.emission, 1), "Emission_Strength": 1}
    return g.node("ShaderNodeBsdfPrincipled", colour, **values)


def _lit_group(look: Look, names: list[str]) -> bpy.types.NodeTree:
    """Every socket of every material slows the depsgraph, so textured tiles share the shader's."""
    g = Graph(bpy.data.node_groups.new(".Octant Tile Surface", "ShaderNodeTree"))
    g.tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    for name, kind in zip(names, ("NodeSocketColor", "NodeSocketFloat"), strict=False):
        g.tree.interface.new_socket(name, socket_type=kind)
    g.add("NodeGroupOutput", _lit(g, look, *map(g.input, names)))
    _line_up(g.tree)
    return g.tree


def _line_up(tree: bpy.types.NodeTree) -> None:
    for column, node in enumerate(tree.nodes):
        node.location.x = 300 * (column - len(tree.nodes) + 2)


def _colour(
    g: Graph, look: Look, image: bpy.types.Image | None
) -> tuple[Value | tuple[float, ...], Value | float]:
    factors = []
    if image:
        interpolation = "Linear" if look.smooth else "Closest"
        options = {"image": image, "extension": look.wrap, "interpolation": interpolation}
        factors.append(g.node("ShaderNodeTexImage", **options))
    if look.vertex_colours:
        factors.append(g.node("ShaderNodeVertexColor", layer_name=COLOUR))
    if not factors:
        return look.colour, look.colour[3]
    colour, alpha = factors[0], factors[0]["Alpha"]
    others = [(each, each["Alpha"]) for each in factors[1:]]
    tint = [(look.colour[:3], look.colour[3])] if min(look.colour) < 1 else []
    for other, other_alpha in (*others, *tint):
        colour = g.node("ShaderNodeVectorMath", colour, other, operation="MULTIPLY")
        alpha = alpha if look.alpha_mode == "OPAQUE" else alpha * other_alpha
    return colour, alpha


def _glow(g: Graph, colour: object, alpha: object = None) -> Value:
    surface = g.node("ShaderNodeEmission", colour)
    if alpha is None:
        return surface
    return g.node("ShaderNodeMixShader", alpha, g.node("ShaderNodeBsdfTransparent"), surface)
