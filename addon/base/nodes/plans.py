"""Nodes and links that wait to be added to a tree together, which is far faster than one by one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy

from . import updates


class Port(NamedTuple):
    """A socket of a node that may not exist yet."""

    place: int
    name: str
    type: str
    enabled: bool


class Ports(NamedTuple):
    inputs: list[Port]
    outputs: list[Port]

    @classmethod
    def of(cls, node: bpy.types.Node) -> "Ports":
        sides = map(enumerate, (node.inputs, node.outputs))
        return cls(*([Port(k, s.name, s.type, s.enabled) for k, s in side] for side in sides))


@dataclass(eq=False)
class PlannedNode:
    node_type: str
    properties: dict[str, Any]
    ports: Ports
    frame: "PlannedNode | None" = None
    made: bpy.types.Node = None

    @classmethod
    def of(cls, node: bpy.types.Node) -> "PlannedNode":
        return cls(node.bl_idname, {}, Ports.of(node), made=node)


class End(NamedTuple):
    """An output that a link will start from."""

    node: PlannedNode
    port: Port


_KNOWN: dict[object, Ports] = {}


class Plan:
    """Changes to one tree. They wait only in a plan that is made during `updates.batching`."""

    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self._tree, self._waits = tree, updates.is_batching()
        self._nodes: list[PlannedNode] = []
        self._feeds: list[tuple[PlannedNode, Port, Any]] = []
        self._known: dict[object, Ports] = {}  # of nodes whose sockets depend on other data

    def node(
        self, node_type: str, properties: dict[str, Any], frame: PlannedNode | None
    ) -> PlannedNode:
        if not self._waits:
            return PlannedNode.of(self._new(node_type, properties, frame))
        ports = self.ports(node_type, properties)
        self._nodes.append(PlannedNode(node_type, properties, ports, frame))
        return self._nodes[-1]

    def feed(self, node: PlannedNode, port: Port, value: Any) -> None:
        """Link an `End` to an input, or set its value."""
        if port.type == "VECTOR" and isinstance(value, int | float):
            value = (value,) * 3
        if value is not None:
            self._feeds.append((node, port, value))
        if not self._waits:
            self._add_feeds()

    def carry_out(self) -> None:
        if self._nodes:
            updates.at_once(self._tree, self._add_nodes)
        if self._feeds:
            updates.at_once(self._tree, self._add_feeds)

    def _add_nodes(self) -> None:
        planned, self._nodes = self._nodes, []
        for node in planned:
            node.made = self._new(node.node_type, node.properties, node.frame)

    def _add_feeds(self) -> None:
        feeds, self._feeds = self._feeds, []
        for node, port, value in feeds:
            socket = node.made.inputs[port.place]
            if isinstance(value, End):
                self._tree.links.new(value.node.made.outputs[value.port.place], socket)
            else:
                socket.default_value = value

    def _new(
        self, node_type: str, properties: dict[str, Any], frame: PlannedNode | None = None
    ) -> bpy.types.Node:
        node = self._tree.nodes.new(node_type)
        if frame:
            node.parent = frame.made
        for name, value in properties.items():
            setattr(node, name, value)
        return node

    def ports(self, node_type: str, properties: dict[str, Any]) -> Ports:
        """Only Blender knows a node's sockets, so the first of each kind is tried out."""
        settings = tuple(item for item in properties.items() if item[0] != "label")
        plain = all(isinstance(value, str | int | float) for _, value in settings)
        known = _KNOWN if plain and not node_type.startswith("NodeGroup") else self._known
        if (key := (self._tree.bl_idname, node_type, settings)) not in known:
            known[key] = Ports.of(trial := self._new(node_type, properties))
            self._tree.nodes.remove(trial)
        return known[key]
