"""Fields that unpack the stored attributes: `core.splats.packing.unpack`, in nodes."""

from dataclasses import dataclass

from ....core.splats import packing
from ....core.splats.model import SH_C0, sh_count
from ....core.splats.packing import SLOT_BITS, Encoding, Layout
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped


@dataclass
class SplatFields:
    colour: Value  # the constant SH term as a colour, in the capture's own encoding
    opacity: Value
    scale: Value
    rotation: Value
    higher_sh: list[Value]


def unpack(g: Graph, layout: Layout, stored: Value) -> SplatFields:
    if layout.encoding is Encoding.FLOAT:
        with g.frame("Read"):
            return _floats(g, layout, stored)
    with g.frame("Unpack colour and shape"):
        word = g.attribute(packing.COLOUR, "INT")
        span = packing.COLOUR_RANGE_GROWTH ** g.attribute(packing.SCALE, "INT").bits(30, 2)
        colour = (_three(g, word, 0, 8) / 255 - 0.5) * span + 0.5
        rotation = _rotation(g, g.attribute(packing.ROTATION, "INT"))
        opacity, steps = word.bits(24, 8) / 255, _three(g, g.attribute(packing.SCALE, "INT"), 0, 10)
        log_scale = g.math("MULTIPLY_ADD", steps, packing.LOG_SCALE_STEP, packing.LOG_SCALE_MIN)
        fields = SplatFields(colour, opacity, _exp(g, log_scale), rotation, [])
    if layout.sh_degree:
        with g.frame("Unpack view-dependent colour"):
            fields.higher_sh = _higher_sh(g, layout, stored)
    return fields


def _exp(g: Graph, logs: Value) -> Value:
    return g.vector(*(g.math("EXPONENT", part) for part in logs.xyz()))


def _floats(g: Graph, layout: Layout, stored: Value) -> SplatFields:
    # A linked mesh of format 1 cannot be given today's names.
    is_old = g.sample(stored, g.attribute(packing.SCALE, "FLOAT_VECTOR")["Exists"], 0)

    def vector(name: str) -> Value:
        names = name, layout.stored_name(name)
        return g.choose(is_old, *(g.attribute(each, "FLOAT_VECTOR") for each in names))

    w, xyz = g.attribute(packing.ROTATION_W, "FLOAT"), vector(packing.ROTATION)
    w += (g.math("LENGTH", xyz) <= 0.0) * 1e-3  # a zero quaternion means no rotation
    higher = range(sh_count(layout.sh_degree) - 1)
    return SplatFields(
        colour=vector(packing.COLOUR) * SH_C0 + 0.5,
        opacity=g.math("TANH", g.attribute(packing.OPACITY, "FLOAT") / 2) * 0.5 + 0.5,
        scale=_exp(g, vector(packing.SCALE)),
        rotation=g.node("FunctionNodeQuaternionToRotation", w, *xyz.xyz()),
        higher_sh=[vector(packing.SH.format(k)) for k in higher],
    )


@grouped("Three Bit Fields")
def _three(g: Graph, word: Value, first: int, bits: int) -> Value:
    return g.vector(*(word.bits(first + bits * k, bits) for k in range(3)))


@grouped("Unpack Rotation")
def _rotation(g: Graph, word: Value) -> Value:
    three = (_three(g, word, 0, 10) - 511) * packing.ROTATION_STEP
    a, b, c = three.xyz()
    largest = g.math("SQRT", 1 - g.math("DOT_PRODUCT", three, three))
    place = word.bits(30, 2)
    after_w, after_x, after_y = place > 0, place > 1, place > 2
    return g.node(
        "FunctionNodeQuaternionToRotation",
        g.choose(after_w, a, largest),
        g.choose(after_x, b, g.choose(after_w, largest, a)),
        g.choose(after_y, c, g.choose(after_x, largest, b)),
        g.choose(after_y, largest, c),
    )


def _higher_sh(g: Graph, layout: Layout, stored: Value) -> list[Value]:
    if layout.encoding is Encoding.PALETTE:
        with_gain = g.attribute(packing.PALETTE_ENTRY, "INT")
        first = with_gain.bits(SLOT_BITS, 16) * layout.sh_words
        palette = g.attribute(packing.PALETTE, "INT")
        words = [g.sample(stored, palette, first + k) for k in range(layout.sh_words)]
    else:
        words = [g.attribute(packing.SH.format(k), "INT") for k in range(layout.sh_words)]
        with_gain = words[0]
    tables, value = _slot_tables(g), g.node("GeometryNodeInputPosition")
    step = g.sample(tables["Steps"], value, with_gain.bits(0, SLOT_BITS))
    slots = [
        words[k // 2].bits(k % 2 * SLOT_BITS, SLOT_BITS)
        for k in range(1, sh_count(layout.sh_degree))
    ]
    return [g.sample(tables["Levels"], value, slot) * step for slot in slots]


@grouped("SH Slot Tables")
def _slot_tables(g: Graph) -> dict[str, Value]:
    """What every slot means, as points. Looking one up is far quicker than working it out."""
    slot = g.node("GeometryNodeInputIndex")
    gain = 2 ** ((slot - packing.GAIN_ONE) / packing.GAIN_STEPS_PER_OCTAVE)
    meanings = {
        "Levels": _three(g, slot, 0, 5) - packing.SH_LEVELS,
        "Steps": gain / packing.SH_LEVELS,
    }
    return {
        name: g.node("GeometryNodePoints", 2**SLOT_BITS, each) for name, each in meanings.items()
    }
