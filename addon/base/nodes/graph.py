"""A small expression language over node trees: arithmetic on a Value adds the nodes for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import bpy

from .inputs import Input
from .plans import End, Plan, PlannedNode

_SOCKET_TO_DATA = {"VALUE": "FLOAT", "VECTOR": "FLOAT_VECTOR", "RGBA": "FLOAT_COLOR"}
_SCALAR_VECTOR_MATH = {"LENGTH", "DISTANCE", "DOT_PRODUCT"}


@dataclass(frozen=True, eq=False)
class Value:
    """An output socket, on which operators and methods add the nodes that compute with it."""

    graph: "Graph"
    end: End

    @property
    def type(self) -> str:
        return self.end.port.type

    @property
    def socket(self) -> bpy.types.NodeSocket:
        """Blender's own socket. Asking for it adds the nodes that have been waiting."""
        return self.graph.made(self.end.node).outputs[self.end.port.place]

    def _math(self, operation: str, other: Any, reflected: bool = False) -> "Value":
        return self.graph.math(operation, *((other, self) if reflected else (self, other)))

    def _compare(self, operation: str, other: Any) -> "Value":
        kind = "INT" if _kind(self) == _kind(other) == "INT" else "FLOAT"
        return self.then("FunctionNodeCompare", other, data_type=kind, operation=operation)

    def _logic(self, operation: str, *others: Any) -> "Value":
        return self.then("FunctionNodeBooleanMath", *others, operation=operation)

    __add__ = __radd__ = partialmethod(_math, "ADD")
    __mul__ = __rmul__ = partialmethod(_math, "MULTIPLY")
    __sub__ = partialmethod(_math, "SUBTRACT")
    __rsub__ = partialmethod(_math, "SUBTRACT", reflected=True)
    __truediv__ = partialmethod(_math, "DIVIDE")
    __rtruediv__ = partialmethod(_math, "DIVIDE", reflected=True)
    __pow__ = partialmethod(_math, "POWER")
    __rpow__ = partialmethod(_math, "POWER", reflected=True)
    __lt__ = partialmethod(_compare, "LESS_THAN")
    __le__ = partialmethod(_compare, "LESS_EQUAL")
    __gt__ = partialmethod(_compare, "GREATER_THAN")
    __ge__ = partialmethod(_compare, "GREATER_EQUAL")
    equals = partialmethod(_compare, "EQUAL")
    __and__ = partialmethod(_logic, "AND")
    __or__ = partialmethod(_logic, "OR")
    __invert__ = partialmethod(_logic, "NOT")

    def __matmul__(self, other: "Value") -> "Value":
        return self.graph.node("FunctionNodeMatrixMultiply", self, other)

    def __getitem__(self, output: str) -> "Value":
        """Another output of the same node."""
        node = self.end.node
        port = next(port for port in node.ports.outputs if port.enabled and port.name == output)
        return Value(self.graph, End(node, port))

    def outputs(self) -> list["Value"]:
        return [Value(self.graph, End(self.end.node, port)) for port in self.end.node.ports.outputs]

    def largest(self) -> "Value":
        """The largest of a vector's components."""
        x, y, z = self.xyz()
        return self.graph.math("MAXIMUM", self.graph.math("MAXIMUM", x, y), z)

    def xyz(self) -> tuple["Value", "Value", "Value"]:
        parts = self.graph.node("ShaderNodeSeparateXYZ", self)
        return parts["X"], parts["Y"], parts["Z"]

    def bits(self, first: int, count: int) -> "Value":
        """Extract an unsigned bit field from an integer."""
        bit_math = "FunctionNodeBitMath"
        shifted = self.then(bit_math, Shift=-first, operation="SHIFT") if first else self
        return shifted.then(bit_math, 2**count - 1, operation="AND")

    def then(self, node_type: str, *inputs: Any, **named: Any) -> "Value":
        """Feed this into the first input of a new node."""
        return self.graph.node(node_type, self, *inputs, **named)


class Graph:
    """Adds nodes to a tree. While updates are batched, they wait for the next `add` or `feed`."""

    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree
        self._plan = Plan(tree)
        self._frame: PlannedNode | None = None
        self._inputs: dict[PlannedNode | None, Value] = {}

    @contextmanager
    def frame(self, label: str) -> Iterator[None]:
        self._frame = self._plan.node("NodeFrame", {"label": label}, None)
        yield
        self._frame = None

    def add(self, node_type: str, *inputs: Any, **named: Any) -> bpy.types.Node:
        """Add a node. Lower-case keywords set properties; capitalised ones feed that input."""
        return self.made(self._planned(node_type, inputs, named))

    def node(self, node_type: str, *inputs: Any, **named: Any) -> Value:
        """Add a node as `add` does, and return its first output."""
        node = self._planned(node_type, inputs, named)
        return Value(self, End(node, next(port for port in node.ports.outputs if port.enabled)))

    def made(self, node: PlannedNode) -> bpy.types.Node:
        self._plan.carry_out()
        return node.made

    def value(self, socket: bpy.types.NodeSocket) -> Value:
        """An output that is in the tree already."""
        node = PlannedNode.of(socket.node)
        return Value(self, End(node, node.ports.outputs[socket.node.outputs[:].index(socket)]))

    def feed(self, socket: bpy.types.NodeSocket, value: Any) -> None:
        node = PlannedNode.of(socket.node)
        self._plan.feed(node, node.ports.inputs[socket.node.inputs[:].index(socket)], _end(value))
        self._plan.carry_out()

    def _planned(self, node_type: str, inputs: Sequence[Any], named: dict[str, Any]) -> PlannedNode:
        properties = {name: value for name, value in named.items() if name.islower()}
        if node_type.endswith("NodeGroup"):
            properties["label"] = properties["node_tree"].name.lstrip(".")
        node = self._plan.node(node_type, properties, self._frame)
        ports = [port for port in node.ports.inputs if port.enabled]
        for port, value in zip(ports, inputs, strict=False):
            self._plan.feed(node, port, _end(value))
        for name, value in named.items():
            if not name.islower():
                port = next(port for port in ports if port.name == name.replace("_", " "))
                self._plan.feed(node, port, _end(value))
        return node

    def input(self, which: Input | str) -> Value:
        """Read a group input. Each frame has one node for them all, so links stay short."""
        if self._frame not in self._inputs:
            self._inputs[self._frame] = self.node("NodeGroupInput")
        return self._inputs[self._frame][which if isinstance(which, str) else which.name]

    def math(self, operation: str, *operands: Any) -> Value:
        """Add a vector, integer or float maths node, by what the operands are."""
        kinds = set(map(_kind, operands))
        if "VECTOR" in kinds:
            result = self.node("ShaderNodeVectorMath", *operands, operation=operation)
            return result["Value"] if operation in _SCALAR_VECTOR_MATH else result
        whole = kinds == {"INT"} and operation not in {"DIVIDE", "POWER"}
        node_type = "FunctionNodeIntegerMath" if whole else "ShaderNodeMath"
        return self.node(node_type, *operands, operation=operation)

    def mix(self, share: Value, at_0: Any, at_1: Any) -> Value:
        """Blend two numbers or vectors, in a tree of any kind."""
        return self.math("MULTIPLY_ADD", self.math("SUBTRACT", at_1, at_0), share, at_0)

    def vector(self, x: Any, y: Any, z: Any) -> Value:
        return self.node("ShaderNodeCombineXYZ", x, y, z)

    def matrix(self, *rows: Any) -> Value:
        """Build a matrix from its top three rows."""
        columns = zip(*rows, (0, 0, 0, 1), strict=True)
        return self.node("FunctionNodeCombineMatrix", *(cell for c in columns for cell in c))

    def choose(self, condition: Value, if_true: Any, if_false: Any) -> Value:
        """Add a Switch. With a single condition, not a field, only one side is computed."""
        kind = _kind(if_true if isinstance(if_true, Value) else if_false)
        kind = "FLOAT" if kind == "VALUE" else kind
        return self.node("GeometryNodeSwitch", condition, if_false, if_true, input_type=kind)

    def attribute(self, name: str, data_type: str) -> Value:
        return self.node("GeometryNodeInputNamedAttribute", name, data_type=data_type)

    def store(
        self,
        geometry: Value,
        name: str,
        value: Any,
        data_type: str = "",
        domain: str = "POINT",
        only: Value | None = None,
    ) -> Value:
        data_type = data_type or _SOCKET_TO_DATA.get(_kind(value), _kind(value))
        store = "GeometryNodeStoreNamedAttribute"
        return geometry.then(
            store, only, Name=name, Value=value, data_type=data_type, domain=domain
        )

    def sample(self, geometry: Value, value: Value, index: Any) -> Value:
        data_type = _SOCKET_TO_DATA.get(_kind(value), _kind(value))
        return self.node("GeometryNodeSampleIndex", geometry, value, index, data_type=data_type)

    def join(self, *geometries: Value) -> Value:
        """Join geometries, with their elements in this order."""
        joined = self.node("GeometryNodeJoinGeometry")
        for geometry in reversed(geometries):  # each new link goes to the top
            self._plan.feed(joined.end.node, joined.end.node.ports.inputs[0], geometry.end)
        return joined

    def remove_attributes(self, geometry: Value, pattern: str) -> Value:
        kind = "GeometryNodeRemoveAttribute"
        return geometry.then(kind, Name=pattern, **self.menu(kind, "Pattern Mode", "Wildcard"))

    def menu(self, node_type: str, name: str, choice: str) -> dict[str, Any]:
        """The keyword for a node's menu, which may be a property or, from Blender 5, an input."""
        if any(port.name == name for port in self._plan.ports(node_type, {}).inputs):
            return {name: choice}
        return {name.lower().replace(" ", "_"): choice.upper()}


def _end(value: Any) -> Any:
    return value.end if isinstance(value, Value) else value


def _kind(operand: Any) -> str:
    if isinstance(operand, Value):
        return operand.type
    return {tuple: "VECTOR", int: "INT", bool: "BOOLEAN"}.get(type(operand), "VALUE")
