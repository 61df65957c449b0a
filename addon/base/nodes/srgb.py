"""sRGB's encoding of light, in a node tree of any kind."""

from .graph import Graph, Value
from .groups import grouped


@grouped("sRGB to Light")
def decoded(g: Graph, colour: Value) -> Value:
    parts = g.math("MAXIMUM", colour, 0).xyz()
    curves = ((x, x / 12.92, ((x + 0.055) / 1.055) ** 2.4) for x in parts)
    return g.vector(*(g.mix(g.math("LESS_THAN", x, 0.04045), top, toe) for x, toe, top in curves))


@grouped("Light to sRGB")
def encoded(g: Graph, light: Value) -> Value:
    parts = g.math("MAXIMUM", light, 0).xyz()
    curves = ((x, x * 12.92, x ** (1 / 2.4) * 1.055 - 0.055) for x in parts)
    return g.vector(*(g.mix(g.math("LESS_THAN", x, 0.0031308), top, toe) for x, toe, top in curves))
