"""The user's limits and colour controls, applied to the splats that the cut chose."""

from dataclasses import replace
from math import isqrt

from ....core.splats import packing
from ....core.splats.detail import tree
from ....core.splats.edits import GAMMA, LEVEL_COLOURS
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from . import controls
from .crop_nodes import CropFields
from .select_nodes import merged_count
from .unpack_nodes import SplatFields

_ORIGIN = "octant_origin"


def kept_points(
    g: Graph, stored: Value, chosen: Value, splat: SplatFields, crop: CropFields
) -> Value:
    with g.frame("Crop and limits"):
        faintest, largest = g.input(controls.MIN_OPACITY), g.input(controls.MAX_SIZE)
        limited = (faintest > 0.0) | (largest > 0.0)
        word, index = g.attribute(tree.NODE, "INT"), g.node("GeometryNodeInputIndex")
        origin = g.choose(word < 0, g.sample(stored, word, index + merged_count(g, stored)), 0)
        needs_origin = limited | g.input(controls.SHOW_LEVELS)
        stored = g.choose(needs_origin, g.store(stored, _ORIGIN, origin), stored)
        points = stored.then("GeometryNodeMeshToPoints", chosen)

        size, origin = splat.scale.largest(), g.attribute(_ORIGIN, "INT")
        within = _within_limits(g, origin, splat.opacity, size, faintest, largest)
        kept = crop.touches(g.node("GeometryNodeInputPosition"), 0.0)
        kept &= g.choose(limited, within, True)
        filtered = limited | crop.exists
        return g.choose(filtered, points.then("GeometryNodeSeparateGeometry", kept), points)


def restyled(g: Graph, splat: SplatFields) -> SplatFields:
    with g.frame("Look"):
        gain = _gain(g, g.input(controls.TINT), g.input(controls.EXPOSURE))
        by_level = g.input(controls.SHOW_LEVELS)
        level = g.attribute(_ORIGIN, "INT").bits(0, tree.LEVEL_BITS)
        colour = _level_colour(g, level, splat.colour)
        degree = g.choose(by_level, 0, g.input(controls.SH_DEGREE))
        plain = g.math("DISTANCE", gain, 1) <= 0.0
        higher_sh = [
            _coefficient(g, value, gain, plain, degree, isqrt(k))
            for k, value in enumerate(splat.higher_sh, 1)
        ]
        colour = g.choose(by_level, colour, splat.colour * gain)
        scale = splat.scale * g.input(controls.SCALE)
        return replace(splat, colour=colour, scale=scale, higher_sh=higher_sh)


@grouped("Within Limits")
def _within_limits(
    g: Graph, origin: Value, opacity: Value, size: Value, faintest: Value, largest: Value
) -> Value:
    """Whether a splat passes the limits. A merged one is judged by its originals."""
    merged = origin > 0
    steps = origin.bits(tree.OWN_SIZE_BIT, 10)
    log_size = g.math("MULTIPLY_ADD", steps, packing.LOG_SCALE_STEP, packing.LOG_SCALE_MIN)
    size = g.choose(merged, g.math("EXPONENT", log_size), size)
    opacity = g.choose(merged, origin.bits(tree.LEVEL_BITS, 8) / 255, opacity)
    return (opacity >= faintest) & ((size <= largest) | (largest <= 0.0))


@grouped("Colour Gain")
def _gain(g: Graph, tint: Value, exposure: Value) -> Value:
    return g.vector(*((part * 2**exposure) ** (1 / GAMMA) for part in tint.xyz()))


@grouped("Scale SH")
def _coefficient(
    g: Graph, value: Value, gain: Value, plain: Value, degree: Value, band: int
) -> Value:
    return g.choose(degree >= band, g.choose(plain, value, value * gain), (0, 0, 0))


@grouped("Colour by Level")
def _level_colour(g: Graph, level: Value, colour: Value) -> Value:
    hues = len(LEVEL_COLOURS) - 1
    place = g.choose(level > 0, g.math("MODULO", level - 1, hues) + 1, 0)
    switch = g.add("GeometryNodeIndexSwitch", place, data_type="VECTOR")
    for _ in LEVEL_COLOURS[2:]:
        switch.index_switch_items.new()
    for socket, hue in zip(switch.inputs[1:], LEVEL_COLOURS, strict=False):
        socket.default_value = hue
    brightness = g.math("DOT_PRODUCT", colour, 0.2) + 0.4
    return Value(g, switch.outputs[0]) * brightness
