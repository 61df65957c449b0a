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


def fill_material(material: bpy.types.Material, look: Look, image: bpy.types.Image | None) -> None:
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    g, principled = Graph(tree), next(n for n in tree.nodes if n.type == "BSDF_PRINCIPLED")
    colour, alpha = _colour(g, look, image)
    if look.alpha_mode == "MASK":
        alpha = g.math("GREATER_THAN", alpha, look.alpha_cutoff - 1e-6)
    if look.unlit:
        _glow(g, principled, colour, None if look.alpha_mode == "OPAQUE" else alpha)
        material[UNLIT] = True
    else:
        values = {"Base Color": colour, "Metallic": look.metallic, "Roughness": look.roughness}
        if look.alpha_mode != "OPAQUE":
            values["Alpha"] = alpha
        if any(look.emission):
            values |= {"Emission Color": (*look.emission, 1), "Emission Strength": 1}
        for name, value in values.items():
            g.feed(principled.inputs[name], value)
    added = [node for node in tree.nodes if node.type not in {"BSDF_PRINCIPLED", "OUTPUT_MATERIAL"}]
    for column, node in enumerate(reversed(added), 2):
        node.location = (-300 * column, 100)
    material.diffuse_color, material.use_backface_culling = look.colour, not look.double_sided
    if look.unlit and hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # or every triangle would be a lamp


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


def _glow(
    g: Graph, principled: bpy.types.Node, colour: object, alpha: Value | float | None
) -> None:
    output = principled.outputs[0].links[0].to_socket
    g.tree.nodes.remove(principled)
    surface = g.node("ShaderNodeEmission", colour)
    if alpha is not None:
        surface = g.node("ShaderNodeMixShader", alpha, g.node("ShaderNodeBsdfTransparent"), surface)
    g.feed(output, surface)
