"""The user's limits and colour controls, applied to the splats that the cut chose."""

from dataclasses import replace
from math import isqrt

from ....core.splats import packing
from ....core.splats.detail import tree
from ....core.splats.edits import LEVEL_COLOURS
from ....core.splats.grading import GAMMA, LEAST_RANGE, LUMA, WARMTH
from ...base.nodes import fields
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
        return crop.keeps(g.choose(limited, fields.only(points, within), points))


def restyled(g: Graph, splat: SplatFields) -> SplatFields:
    with g.frame("Look"):
        grade = _grade(g, *map(g.input, controls.GRADE))
        by_level = g.input(controls.SHOW_LEVELS)
        level = g.attribute(_ORIGIN, "INT").bits(0, tree.LEVEL_BITS)
        degree = g.choose(by_level, 0, g.input(controls.SH_DEGREE))
        higher_sh = [
            _coefficient(g, value, grade, grade["Plain"], degree, isqrt(k))
            for k, value in enumerate(splat.higher_sh, 1)
        ]
        colour = splat.colour.then("FunctionNodeTransformPoint", grade)
        colour = g.choose(by_level, _level_colour(g, level, splat.colour), colour)
        scale = splat.scale * g.input(controls.SCALE)
        opacity = g.math("MINIMUM", splat.opacity * g.input(controls.OPACITY), 1.0)
        return replace(splat, colour=colour, opacity=opacity, scale=scale, higher_sh=higher_sh)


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


@grouped("Grade")
def _grade(
    g: Graph,
    tint: Value,
    exposure: Value,
    temperature: Value,
    black_point: Value,
    white_point: Value,
    contrast: Value,
    saturation: Value,
) -> dict[str, Value]:
    """`core.splats.grading.grade`, in nodes."""
    slope = contrast / g.math("MAXIMUM", white_point - black_point, LEAST_RANGE)
    gains = [
        (g.math("MAXIMUM", part, 0.0) * 2 ** (temperature * warmth + exposure)) ** (1 / GAMMA)
        * slope
        for part, warmth in zip(tint.xyz(), WARMTH, strict=True)
    ]
    greys = [(1 - saturation) * luma for luma in LUMA]
    lift = (1 - contrast) / 2 - black_point * slope
    rows = [
        [*((greys[k] + saturation if k == row else greys[k]) * gains[k] for k in range(3)), lift]
        for row in range(3)
    ]
    change = g.math("DISTANCE", g.vector(*gains), 1) + g.math("ABSOLUTE", 1 - saturation)
    return {"Matrix": g.matrix(*rows), "Plain": change <= 0.0}


@grouped("Grade SH")
def _coefficient(
    g: Graph, value: Value, grade: Value, plain: Value, degree: Value, band: int
) -> Value:
    value = g.choose(plain, value, value.then("FunctionNodeTransformDirection", grade))
    return g.choose(degree >= band, value, (0, 0, 0))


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
    return g.value(switch.outputs[0]) * brightness
