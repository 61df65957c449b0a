"""Where a glTF document puts its meshes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import Floats
from ..reading import Damaged
from ..schema import LARGEST, check
from ..splats.covariance import rotation_matrices

_MOST_REPEATS = 10_000  # writers give a node several parents, though glTF forbids it


def mesh_nodes(document: Any) -> Iterator[tuple[Any, Floats]]:
    """Each node of the scene that has a mesh, with its matrix."""
    nodes, visits = document.get("nodes", []), 0
    if document.get("scenes"):
        check(document, {"scene": "scenes"})
        roots = document["scenes"][document.get("scene", 0)].get("nodes", [])
    else:
        roots = sorted(set(range(len(nodes))) - {c for n in nodes for c in n.get("children", [])})
    if not nodes:
        yield from (({"mesh": mesh}, np.eye(4)) for mesh in range(len(document.get("meshes", []))))
    pending = [(root, np.eye(4), 1) for root in reversed(roots)]
    while pending:
        index, above, depth = pending.pop()
        visits += 1
        if depth > len(nodes) or visits > len(nodes) + _MOST_REPEATS:
            raise Damaged("its nodes are not a tree")
        matrix = above @ _matrix(node := nodes[index])
        if "mesh" in node:
            if not np.abs(matrix).max() <= LARGEST:
                raise Damaged("a node's transform is out of range")
            yield node, matrix
        pending += [(child, matrix, depth + 1) for child in reversed(node.get("children", []))]


def _matrix(node: Any) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    turn = np.roll(np.array(node.get("rotation", (0, 0, 0, 1)), float), 1)
    matrix = np.eye(4)
    matrix[:3, :3] = rotation_matrices(turn / np.linalg.norm(turn)) * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix
