"""Loops in geometry nodes, as functions."""

from collections.abc import Callable, Sequence

from .graph import Graph, Value


def repeat(
    g: Graph,
    times: Value | int,
    start: Sequence[Value | None],
    step: Callable[..., Sequence[Value]],
) -> list[Value]:
    """Pass geometries through `step(iteration, *geometries)` so many times."""
    end, begin = g.add("GeometryNodeRepeatOutput"), g.add("GeometryNodeRepeatInput")
    begin.pair_with_output(end)
    for _ in start[1:]:
        end.repeat_items.new("GEOMETRY", "Geometry")
    for socket, value in zip(begin.inputs, (times, *start), strict=False):
        g.feed(socket, value)
    stepped = step(*(g.value(socket) for socket in begin.outputs[: len(start) + 1]))
    for socket, value in zip(end.inputs, stepped, strict=False):
        g.feed(socket, value)
    return [g.value(socket) for socket in end.outputs[: len(start)]]


def joined(g: Graph, count: Value, make: Callable[[Value], Value]) -> Value:
    """Join `make(index)` for each index below `count`, in order. Blender makes them in parallel."""
    end = g.add("GeometryNodeForeachGeometryElementOutput")
    begin = g.add("GeometryNodeForeachGeometryElementInput")
    begin.pair_with_output(end)
    g.feed(begin.inputs["Geometry"], count.then("GeometryNodePoints"))
    into, result = (
        next(s for s in side if s.identifier == "Generation_0")
        for side in (end.inputs, end.outputs)
    )
    g.feed(into, make(g.value(begin.outputs["Index"])))
    return g.value(result)
