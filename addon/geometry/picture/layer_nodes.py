"""Gathering what a pixel sees into a few layers, between which other objects can come."""

from ...base.nodes import fields
from ...base.nodes.graph import Graph, Value
from ...base.nodes.groups import grouped
from ...base.nodes.srgb import decoded

OPAQUE = 0.995
# The main layer reaches this far from the median depth. Each further one is twice as thick.
_THICKNESS = 0.025
_FAINTEST = 0.03  # a fainter layer joins its neighbour


@grouped("Gather Layers")
def layers(g: Graph, slices: Value) -> Value:
    """A point for each layer, front to back in each pixel, with its depth as z.

    It has the `weight` that it has in the pixel, `rgb` and `normal` times that, and `main`.
    """
    pixel, run = g.attribute("pixel", "INT"), g.attribute("run", "INT")
    weight, moment, _ = g.attribute("mass", "FLOAT_VECTOR").xyz()
    depth, before = moment / weight, g.attribute("before", "FLOAT")
    slices = fields.grouped_by(slices, pixel)
    running = fields.summed(weight, pixel)
    slices = fields.stored(slices, before=running["Trailing"], half=running["Total"] / 2)
    half = g.attribute("half", "FLOAT")
    is_median = (before < half) & (before + weight >= half)
    away = depth - fields.summed(depth * is_median, pixel)["Total"]
    doublings = g.math("LOGARITHM", g.math("ABSOLUTE", away) / _THICKNESS + 1.0, 2.0)
    band = fields.whole(g.math("FLOOR", doublings) * g.math("SIGN", away))
    slices = fields.without(fields.stored(slices, band=band), "before", "half")

    band, major = g.attribute("band", "INT"), g.attribute("major", "BOOLEAN")
    new_pixel = fields.differs(pixel, -1)
    heavy = fields.summed(weight, run)["Total"] >= _FAINTEST
    slices = fields.stored(
        slices,
        run=fields.summed(new_pixel | fields.differs(band, -1)),
        major=heavy | (band.equals(0) & (weight > 0.0)),
    )
    nth = fields.summed(major & fields.differs(run, -1), pixel)
    slices = fields.stored(slices, run=g.math("MAXIMUM", nth, 1))
    slices = fields.stored(slices, run=fields.summed(new_pixel | fields.differs(run, -1)))
    sums = {name: g.attribute(name, "FLOAT_VECTOR") for name in ("rgb", "normal")}
    sums |= {"weight": weight, "mass": g.vector(weight, moment, weight * band.equals(0)) * major}
    slices = fields.stored(slices, **{k: fields.summed(v, run) for k, v in sums.items()})
    found = fields.only(slices, fields.differs(run, 1))

    found = found.then("GeometryNodeSetPosition", Offset=g.vector(0, 0, depth))
    found = fields.stored(found, main=g.attribute("mass", "FLOAT_VECTOR").xyz()[2] > 0.0)
    return _with_totals(g, fields.without(found, "run", "band", "major", "mass"))


@grouped("Totals of Pixels")
def _with_totals(g: Graph, layers: Value) -> Value:
    """Add the pixel's `whole` colour and `cover`, the weight `before` the layer, and `last`."""
    pixel, weight = g.attribute("pixel", "INT"), g.attribute("weight", "FLOAT")
    rgb, cover = g.attribute("rgb", "FLOAT_VECTOR"), g.attribute("cover", "FLOAT")
    layers = fields.stored(layers, cover=fields.summed(weight, pixel)["Total"])
    filled = g.choose(cover > OPAQUE - 1e-3, 1.0 / cover, 1.0)
    layers = fields.stored(layers, rgb=rgb * filled, weight=weight * filled, cover=cover * filled)
    whole, light = g.attribute("whole", "FLOAT_VECTOR"), decoded(g, rgb / weight)
    # Blended as light, the layers give the colour that a viewer gets by blending them encoded.
    gain = decoded(g, whole / cover) * cover / fields.summed(light * weight, pixel)["Total"]
    layers = fields.stored(
        layers,
        whole=fields.summed(rgb, pixel)["Total"],
        light=light * gain,
        before=fields.summed(weight, pixel)["Trailing"],
        last=fields.differs(pixel, 1),
    )
    return fields.without(layers, "pixel")
