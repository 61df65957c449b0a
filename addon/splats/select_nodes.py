"""Which stored splats are drawn."""

from ..nodes.graph import Graph, Value
from . import controls


def selection(g: Graph, stored: Value) -> Value:
    with g.frame("Budget"):
        budget = g.choose(
            g.node("GeometryNodeIsViewport"),
            g.input(controls.VIEWPORT_BUDGET.name),
            g.input(controls.RENDER_BUDGET.name),
        )
        count = stored.then("GeometryNodeAttributeDomainSize")["Point Count"]
        stride = g.math("MAXIMUM", g.math("DIVIDE_CEIL", count, budget), 1)
        return g.math("MODULO", g.node("GeometryNodeInputIndex"), stride) < 1
