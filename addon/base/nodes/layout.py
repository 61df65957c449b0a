"""Placing generated nodes so that a person can read them."""

from collections import defaultdict
from graphlib import TopologicalSorter

import bpy

_COLUMN_WIDTH = 200
_ROW_HEIGHT = 22
_GAP = 120


def arrange(tree: bpy.types.NodeTree) -> None:
    """Lay a tree out: frames left to right in the order made, data flowing rightwards."""
    readers: dict[bpy.types.Node, set[bpy.types.Node]] = {
        node: set() for node in tree.nodes if node.type != "FRAME"
    }
    used = {link.from_socket for link in tree.links}
    for node in (node for node in readers if node.type == "GROUP_INPUT"):
        node.outputs.foreach_set("hide", [socket not in used for socket in node.outputs])
    for link in tree.links:
        if link.from_node.parent == link.to_node.parent:
            readers[link.from_node].add(link.to_node)
    steps_to_end: dict[bpy.types.Node, int] = {}
    for node in TopologicalSorter(readers).static_order():
        steps_to_end[node] = max((steps_to_end[reader] + 1 for reader in readers[node]), default=0)

    blocks = defaultdict(list)
    for node in readers:
        blocks[node.parent].append(node)
    right, places = 0, {}
    for nodes in blocks.values():
        right += (max(steps_to_end[node] for node in nodes) + 1) * _COLUMN_WIDTH + _GAP
        heights: dict[int, int] = defaultdict(int)
        for node in nodes:
            column = steps_to_end[node]
            places[node] = (right - column * _COLUMN_WIDTH, -heights[column])
            heights[column] += _height(node)
    # In bulk, because each single write updates the whole tree.
    coordinates = [each for node in tree.nodes for each in places.get(node, (0, 0))]
    tree.nodes.foreach_set("location_absolute", coordinates)
    tree.nodes.foreach_set("select", [False] * len(tree.nodes))


def _height(node: bpy.types.Node) -> int:
    shown = [s for s in (*node.inputs, *node.outputs) if s.enabled and not s.hide]
    open_vectors = sum(s.type == "VECTOR" and not s.is_output and not s.is_linked for s in shown)
    return (len(shown) + 3 * open_vectors + 4) * _ROW_HEIGHT
