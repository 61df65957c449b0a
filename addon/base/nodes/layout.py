"""Placing generated nodes so that a person can read them."""

from collections import defaultdict
from functools import cache

import bpy

_COLUMN_WIDTH = 200
_ROW_HEIGHT = 22
_GAP = 120


def arrange(tree: bpy.types.NodeTree) -> None:
    """Lay a tree out: frames left to right in the order made, data flowing rightwards."""
    nodes, links = tree.nodes[:], tree.links[:]
    number = {node: k for k, node in enumerate(nodes)}
    frames = [number.get(node.parent) for node in nodes]
    readers: list[list[int]] = [[] for _ in nodes]
    for link in links:
        start, end = number[link.from_node], number[link.to_node]
        if frames[start] == frames[end]:
            readers[start].append(end)

    @cache
    def steps_to_end(k: int) -> int:
        return max(map(steps_to_end, readers[k]), default=-1) + 1

    blocks = defaultdict(list)
    for k, kind in enumerate(node.type for node in nodes):
        if kind == "GROUP_INPUT":
            outputs = nodes[k].outputs
            outputs.foreach_set("hide", [not socket.is_linked for socket in outputs])
        if kind != "FRAME":
            blocks[frames[k]].append(k)
    right, places = 0, [(0, 0)] * len(nodes)
    for block in blocks.values():
        # From the last made, whose readers are known already, so that the recursion stays shallow.
        right += (max(map(steps_to_end, reversed(block))) + 1) * _COLUMN_WIDTH + _GAP
        heights: dict[int, int] = defaultdict(int)
        above: dict[int, int] = {}
        for k in block:
            if (column := steps_to_end(k)) in above:  # the last of a column need not be measured
                heights[column] += _height(nodes[above[column]])
            places[k], above[column] = (right - column * _COLUMN_WIDTH, -heights[column]), k
    # In bulk, because each single write updates the whole tree.
    tree.nodes.foreach_set("location_absolute", [each for place in places for each in place])
    tree.nodes.foreach_set("select", [False] * len(nodes))


def _height(node: bpy.types.Node) -> int:
    shown = [s for s in (*node.inputs, *node.outputs) if s.enabled and not s.hide]
    open_vectors = sum(s.type == "VECTOR" and not s.is_output and not s.is_linked for s in shown)
    return (len(shown) + 3 * open_vectors + 4) * _ROW_HEIGHT
