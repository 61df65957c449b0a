"""The materials of a matched capture, and the passes that its picture writes for the compositor."""

import bpy

from ...base.nodes import layout
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import GRAPH_VERSION
from ...base.nodes.srgb import decoded
from ..splats.handover_nodes import COLOUR
from ..splats.materials import CORNER

PICTURE, BOUNCE, CATCHER = "Octant Picture", "Octant Bounce", "Octant Shadow Catcher"
STAMP = "octant_picture_material"
FAINTEST = 0.02  # at the edge of a bounce quad

# A layer's attributes. Each is a colour with an alpha.
LIGHT = "splat_light"  # its colour as light; the weight of the layers before it
WHOLE = "splat_whole"  # the pixel's encoded colour, premultiplied; its opacity
# Relight, shadow strength, and in EEVEE 1 / samples, negative if it blurs; the pixel's class.
SHADE = "splat_settings"
SWEEP, RELIGHT = "splat_sweep", "splat_relight"

# A pixel's class is whether its column and its row are odd. Of the pixels within its filter, it is
# the only one of its class, so a sum for each class lets the compositor undo the filter.
CLASSES = [f"Octant Class {number}" for number in range(4)]  # WHOLE's colour
COUNTS, COVERS = "Octant Counts", "Octant Covers"  # 1, and WHOLE's opacity, for classes 1 to 3
TOTALS = "Octant Totals"  # those two for all classes, and the share of rays that reach a layer
WHOLE_LIGHT = "Octant Whole Light"
SEEN, SEEN_LIGHT = "Octant Seen", "Octant Seen Light"  # of the layers that write passes
WEIGHTS = "Octant Weights"  # of those layers and of the whole; 1 in EEVEE, or 2 if it blurs
SHADES = "Octant Shades"  # relight, shadow strength, and how far the cover can be off
PASSES = [*CLASSES, COUNTS, COVERS, TOTALS, WHOLE_LIGHT, SEEN, SEEN_LIGHT, WEIGHTS, SHADES]


def of_role(role: str) -> list[bpy.types.Material]:
    return [each for each in bpy.data.materials if each.get(STAMP, {}).get("role") == role]


def ensure(role: str) -> bpy.types.Material:
    material = next((each for each in of_role(role) if not each.library), None)
    material = material or bpy.data.materials.new(role)
    if material.get(STAMP, {}).get("graph") != GRAPH_VERSION:
        if material.node_tree is None:
            material.use_nodes = True
        material.use_transparent_shadow, material.surface_render_method = True, "DITHERED"
        if hasattr(material, "cycles"):
            material.cycles.emission_sampling = "NONE"  # or every quad would be a lamp
            material.cycles.use_bump_map_correction = False  # the normals are not the quads'
        material.node_tree.nodes.clear()
        g = Graph(material.node_tree)
        surface, alpha = {PICTURE: _picture, BOUNCE: _bounce, CATCHER: _catcher}[role](g)
        clear = g.node("ShaderNodeBsdfTransparent")
        g.add("ShaderNodeOutputMaterial", alpha.then("ShaderNodeMixShader", clear, surface))
        layout.arrange(material.node_tree)
        material[STAMP] = {"role": role, "graph": GRAPH_VERSION}
    return material


def _picture(g: Graph) -> tuple[Value, Value]:
    (colour, alpha), (light, before), (whole, cover), (shade, number) = (
        _attribute(g, name) for name in (COLOUR, LIGHT, WHOLE, SHADE)
    )
    relight, strength, step = shade.xyz()
    sharp, dithered = g.math("GREATER_THAN", step, 0.0), g.math("ABSOLUTE", g.math("SIGN", step))
    soft, weight = g.math("LESS_THAN", cover, 0.9999), alpha * (1.0 - before)
    # EEVEE shows one layer in each sample. Choosing it by the place in the pixel, not by chance,
    # leaves little noise, and at the centre gives the median depth. A soft pixel is shown in one
    # sample at least and open in another, so that the compositor learns of both.
    least = g.math("MINIMUM", step * 1.6, 0.45) * sharp * soft
    shown = g.node("ShaderNodeClamp", cover, least, 1.0 - least)
    sweep = g.math("FRACT", _attribute(g, SWEEP)[0].xyz()[0]) * 0.9999
    alpha = g.mix(dithered, alpha, g.math("LESS_THAN", sweep, (before + weight) * (shown / cover)))
    light, colour = light * (cover / shown), colour * (cover / shown)
    # In Cycles every layer up to the first thick one adds to a pass, whatever lets the ray through.
    first = g.math("MAXIMUM", dithered, g.math("LESS_THAN", before, 1e-6))
    weight = g.mix(dithered, weight, 1.0)
    classes = [g.math("COMPARE", number, float(each), 0.5) * first for each in range(4)]
    counts, captured = g.vector(*classes[1:]), 1.0 - relight
    passes = {name: whole * each for name, each in zip(CLASSES, classes, strict=True)} | {
        COUNTS: counts,
        COVERS: counts * cover,
        TOTALS: g.vector(1, cover, g.mix(dithered, 1.0, 1.0 / shown)) * first,
        WHOLE_LIGHT: decoded(g, whole / cover) * (cover * captured * first),
        SEEN: colour * weight,
        SEEN_LIGHT: light * (weight * captured),
        WEIGHTS: g.vector(weight, g.mix(dithered, cover, 1.0) * first, dithered * 2.0 - sharp),
        SHADES: g.vector(relight, strength, g.math("ABSOLUTE", step) * soft) * first,
    }
    for name, value in passes.items():
        g.add("ShaderNodeOutputAOV", value, aov_name=name)
    return _surface(g, light, relight), alpha * _seen_by_camera(g)


def _bounce(g: Graph) -> tuple[Value, Value]:
    (colour, opacity), (shade, relight) = _attribute(g, COLOUR), _attribute(g, SHADE)
    corner = g.node("ShaderNodeAttribute", attribute_name=CORNER)["Vector"]
    squared = g.math("DOT_PRODUCT", corner, corner)
    alpha = opacity * (FAINTEST / opacity) ** squared * g.math("LESS_THAN", squared, 1.0)
    # A relit surface lies among its own splats, and has their shadows in its colours already.
    path = g.node("ShaderNodeLightPath")
    near = g.math("LESS_THAN", path["Ray Length"], shade.xyz()[1]) * path["Is Diffuse Ray"]
    own = g.math("MAXIMUM", near, path["Is Shadow Ray"]) * g.math("GREATER_THAN", relight, 0.0)
    return _surface(g, decoded(g, colour), relight), alpha * (1.0 - own)


def _catcher(g: Graph) -> tuple[Value, Value]:
    return g.node("ShaderNodeBsdfDiffuse", (0.5, 0.5, 0.5, 1)), _seen_by_camera(g)


def _surface(g: Graph, light: Value, relight: Value) -> Value:
    lit = g.node("ShaderNodeBsdfDiffuse", g.math("MINIMUM", light, 1))
    return relight.then("ShaderNodeMixShader", g.node("ShaderNodeEmission", light), lit)


def _seen_by_camera(g: Graph) -> Value:
    path = g.node("ShaderNodeLightPath")
    return path["Is Camera Ray"] * (1.0 - path["Is Shadow Ray"])


def _attribute(g: Graph, name: str) -> tuple[Value, Value]:
    node = g.node("ShaderNodeAttribute", attribute_name=name)
    return node["Vector"], node["Alpha"]
