"""The materials of a matched capture, and the passes that its picture writes for the compositor."""

import bpy

from ...base.nodes import layout
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import GRAPH_VERSION
from ...base.nodes.srgb import decoded
from ..splats.handover_nodes import COLOUR
from ..splats.materials import CORNER

BLENDED, DITHERED = "Octant Picture", "Octant EEVEE Picture"
BOUNCE, CATCHER, GROUND = "Octant Bounce", "Octant Shadow Catcher", "Octant Ground"
STAMP = "octant_picture_material"
FAINTEST = 0.02  # at the edge of a bounce quad

# A layer's attributes. Each is a colour with an alpha.
LIGHT = "splat_light"  # its colour as light; the weight of the layers before it
WHOLE = "splat_whole"  # the pixel's encoded colour, premultiplied; its opacity
# Relight, shadow strength, and in EEVEE 1 / samples, negative if it blurs; the layer's opacity.
SHADE = "splat_settings"
CLASS, SWEEP, RELIGHT = "splat_class", "splat_sweep", "splat_relight"

# A pixel's class is whether its column and its row are odd. Of the pixels within its filter, it is
# the only one of its class, so a sum for each class lets the compositor undo the filter.
CLASSES = [f"Octant Class {number}" for number in range(4)]  # WHOLE's colour
COUNTS, COVERS = "Octant Counts", "Octant Covers"  # 1, and WHOLE's opacity, for classes 1 to 3
TOTALS = "Octant Totals"  # those two for all classes, and the share of rays that reach a layer
SEEN_LIGHT = "Octant Seen Light"  # of the layers that write passes
SHADES = "Octant Shades"  # relight, shadow strength, and SHADE's third where the cover can be off
# Only in Cycles: the light of the whole pixel, and the weights of the seen layers and of the whole.
WHOLE_LIGHT, WEIGHTS = "Octant Whole Light", "Octant Weights"
PASSES = [*CLASSES, COUNTS, COVERS, TOTALS, WHOLE_LIGHT, SEEN_LIGHT, WEIGHTS, SHADES]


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
        builders = {BLENDED: _blended, DITHERED: _dithered, BOUNCE: _bounce, CATCHER: _catcher}
        builders[GROUND] = _ground
        surface, alpha = builders[role](g)
        clear = g.node("ShaderNodeBsdfTransparent")
        g.add("ShaderNodeOutputMaterial", alpha.then("ShaderNodeMixShader", clear, surface))
        layout.arrange(material.node_tree)
        material[STAMP] = {"role": role, "graph": GRAPH_VERSION}
    return material


def _blended(g: Graph) -> tuple[Value, Value]:
    """For Cycles, where every layer up to the first thick one adds to a pass, all unweighted."""
    (light, before), (whole, cover), (shade, alpha) = _layer(g)
    relight, strength, _ = shade.xyz()
    weight, first = alpha * (1.0 - before), g.math("LESS_THAN", before, 1e-6)
    passes = {
        TOTALS: g.vector(1, cover, 1) * first,
        SEEN_LIGHT: light * (weight * (1.0 - relight)),
        SHADES: g.vector(relight, strength, 0) * first,
        WHOLE_LIGHT: decoded(g, whole / cover) * (cover * (1.0 - relight) * first),
        WEIGHTS: g.vector(weight, cover * first, 0),
    }
    _write(g, passes, first)
    return _surface(g, light, relight), alpha * _seen_by_camera(g)


def _dithered(g: Graph) -> tuple[Value, Value]:
    """For EEVEE, which shows one layer in each sample.

    Choosing it by the place in the pixel, not by chance, leaves little noise, and at the centre
    gives the median depth. Software drivers take four times as long to compile each further pass.
    """
    (light, before), (_, cover), (shade, alpha) = _layer(g)
    relight, strength, step = shade.xyz()
    soft = g.math("LESS_THAN", cover, 0.9999)
    noise = g.math("MINIMUM", step, step * soft)
    # A soft pixel is shown in one sample and open in another, so the compositor learns of both.
    least = g.node("ShaderNodeClamp", noise * 1.6, 0.0, 0.45)
    shown = g.node("ShaderNodeClamp", cover, least, 1.0 - least)
    sweep = g.math("FRACT", _attribute(g, SWEEP)[0].xyz()[0]) * 0.9999
    reached = g.math("LESS_THAN", sweep, g.mix(alpha, before, 1.0) * (shown / cover))
    light *= cover / shown
    passes = {
        TOTALS: g.vector(1, cover, 1.0 / shown),
        SEEN_LIGHT: light * (1.0 - relight),
        SHADES: g.vector(relight, strength, noise),
    }
    _write(g, passes, 1.0)
    return _surface(g, light, relight), reached * _seen_by_camera(g)


def _layer(g: Graph) -> list[tuple[Value, Value]]:
    return [_attribute(g, name) for name in (LIGHT, WHOLE, SHADE)]


def _write(g: Graph, passes: dict[str, Value], counted: Value | float) -> None:
    """Write these passes, and those of the pixel's class."""
    (whole, cover), number = _attribute(g, WHOLE), _attribute(g, CLASS)[0].xyz()[0]
    classes = [g.math("COMPARE", number, float(each), 0.5) * counted for each in range(4)]
    by_class = {name: whole * each for name, each in zip(CLASSES, classes, strict=True)}
    counts = g.vector(*classes[1:])
    for name, value in (passes | by_class | {COUNTS: counts, COVERS: counts * cover}).items():
        g.add("ShaderNodeOutputAOV", value, aov_name=name)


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


def _ground(g: Graph) -> tuple[Value, Value]:
    return g.node("ShaderNodeBsdfDiffuse", (0, 0, 0, 1)), 1.0 - _seen_by_camera(g)


def _surface(g: Graph, light: Value, relight: Value) -> Value:
    lit = g.node("ShaderNodeBsdfDiffuse", g.math("MINIMUM", light, 1))
    return relight.then("ShaderNodeMixShader", g.node("ShaderNodeEmission", light), lit)


def _seen_by_camera(g: Graph) -> Value:
    path = g.node("ShaderNodeLightPath")
    return path["Is Camera Ray"] * (1.0 - path["Is Shadow Ray"])


def _attribute(g: Graph, name: str) -> tuple[Value, Value]:
    node = g.node("ShaderNodeAttribute", attribute_name=name)
    return node["Vector"], node["Alpha"]
