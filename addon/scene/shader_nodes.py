"""Following shader links back through reroutes, muted nodes and groups."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Optional

import bpy
import numpy as np

from ...core.arrays import Floats
from . import surfaces

_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DIVIDE": lambda a, b: a / np.where(b == 0, np.inf, b),
    "RADIANS": lambda a, _: np.radians(a),
}


@dataclass(frozen=True)
class Socket:
    """A socket, with the group nodes that it lies in. Indexing gives its node's inputs."""

    socket: bpy.types.NodeSocket
    groups: tuple[bpy.types.Node, ...] = ()

    @property
    def node(self) -> bpy.types.Node:
        return self.socket.node

    def __getitem__(self, key: str | int) -> "Socket":
        return Socket(self.node.inputs[key], self.groups)

    def source(self) -> Optional["Socket"]:
        """The output that feeds this input, if a node does."""
        end = self._end()
        return end if end.socket.is_output else None

    def grey(self, unknown: float) -> float:
        """This input as one number, or `unknown` if it is not the same everywhere and always."""
        end = self._end()
        socket = end.socket
        plain = not socket.is_output or end.node.type in {"VALUE", "RGB"}
        if not plain or surfaces.is_animated(socket) or not hasattr(socket, "default_value"):
            return unknown
        value = socket.default_value
        return sum(value[:3]) / 3 if socket.type in {"RGBA", "VECTOR"} else float(value)

    def now(self) -> Floats:
        """This input as three numbers at this frame, or NaN unless plain arithmetic gives it."""
        end = self._end()
        socket, node = end.socket, end.node
        if not socket.is_output or node.type in {"VALUE", "RGB"}:
            return np.resize(np.array(getattr(socket, "default_value", np.nan), float), 3)
        if node.type == "COMBXYZ":
            return np.array([end[axis].now().mean() for axis in range(3)])
        if node.type in {"MATH", "VECT_MATH"} and node.operation in _ARITHMETIC:
            found = _ARITHMETIC[node.operation](end[0].now(), end[1].now())
            return found.clip(0, 1) if getattr(node, "use_clamp", False) else found
        return np.full(3, np.nan)

    def _end(self) -> "Socket":
        """The output that gives this input its value, or the unlinked input that holds it."""
        if not self.socket.is_linked:
            return self
        link = self.socket.links[0]
        if link.is_muted or not link.is_valid:
            return self
        node, output, groups = link.from_node, link.from_socket, self.groups
        if node.mute:
            passed = [each.from_socket for each in node.internal_links if each.to_socket == output]
            return Socket(passed[0], groups)._end() if passed else self
        if node.type == "REROUTE":
            inputs = list(node.inputs)
        elif node.type == "GROUP_INPUT" and groups:
            inputs, groups = _matching(groups[-1], output), groups[:-1]
        elif node.type == "GROUP" and node.node_tree:
            ends = [n for n in node.node_tree.nodes if getattr(n, "is_active_output", False)]
            ends = [n for n in ends if n.type == "GROUP_OUTPUT"]
            inputs, groups = _matching(ends[0], output) if ends else [], (*groups, node)
        else:
            inputs = []
        return Socket(inputs[0], groups)._end() if inputs else Socket(output, self.groups)


def _matching(node: bpy.types.Node, output: bpy.types.NodeSocket) -> list[bpy.types.NodeSocket]:
    return [each for each in node.inputs if each.identifier == output.identifier]


def output_of(owner: bpy.types.ID, eevee: bool) -> Socket | None:
    """An input of the output node that the engine uses, of a material, a world or a lamp."""
    if not surfaces.has_nodes(owner):
        return None
    node = owner.node_tree.get_output_node("EEVEE" if eevee else "CYCLES")
    return Socket(node.inputs[0]) if node else None
