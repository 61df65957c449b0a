"""Short names for what geometry nodes do to lists of points."""

from .graph import Graph, Value


def index(g: Graph) -> Value:
    return g.node("GeometryNodeInputIndex")


def position(g: Graph) -> Value:
    return g.node("GeometryNodeInputPosition")


def count(points: Value) -> Value:
    return points.then("GeometryNodeAttributeDomainSize", component="POINTCLOUD")


def only(points: Value, selection: Value) -> Value:
    return points.then("GeometryNodeSeparateGeometry", selection)


def grouped_by(points: Value, key: Value) -> Value:
    """Order points by a whole number. Equal ones keep their order, which Blender alone may not."""
    return points.then("GeometryNodeSortElements", Group_ID=key, Sort_Weight=index(points.graph))


def summed(value: Value, group: Value | None = None) -> Value:
    """The sum up to and with each element. Outputs "Trailing" and "Total" are the others."""
    kinds = {"VALUE": "FLOAT", "VECTOR": "FLOAT_VECTOR"}
    kind = kinds.get(value.type, "INT")
    return value.then("GeometryNodeAccumulateField", group, data_type=kind)


def differs(key: Value, step: int) -> Value:
    """Whether the element so many places on has another whole number, or there is none."""
    g = key.graph
    other = g.node(
        "GeometryNodeFieldAtIndex", Index=index(g) + step, Value=key + 1, data_type="INT"
    )
    return ~other.equals(key + 1)


def whole(value: Value, rounding: str = "FLOOR") -> Value:
    return value.then("FunctionNodeFloatToInt", rounding_mode=rounding)


def statistic(points: Value, value: Value) -> Value:
    kind = "FLOAT_VECTOR" if value.type == "VECTOR" else "FLOAT"
    return points.then("GeometryNodeAttributeStatistic", Attribute=value, data_type=kind)


def stored(points: Value, **values: Value) -> Value:
    """Store fields as attributes of these names, one after another."""
    for name, value in values.items():
        points = points.graph.store(points, name, value)
    return points


def without(points: Value, *names: str) -> Value:
    for name in names:
        points = points.then("GeometryNodeRemoveAttribute", Name=name)
    return points
