"""PlayCanvas's streamed SOG, a lod-meta.json, translated to a tileset.

Each leaf of its tree holds the same place at several levels, which become a chain of tiles. Levels
with few splats go to an ancestor, so that a distant view needs few tiles. A tile's content is a
data: address that lists stretches of SOG files, which `content/sog_stretches.py` reads.
"""

import json
import math
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np

from ..errors import OctantError
from ..reading import Damaged
from ..schema import LARGEST, check, numbers, text, whole
from ..splats.axes import upright
from ..splats.formats import ply_header, sog
from .selection import Rules

STRETCHES = "sogStretches"  # in a content's JSON: files, each with [first, count] rows or with none

_MOST_LEVELS, _DEEPEST = 32, 64  # together they stay within a tileset's depth
_FEW = 32_768  # splats of one level that an ancestor takes from its leaves
_SPACING_PIXELS = 0.5  # between a level's splats, at which the default error leaves that level
_HEADER = {"lodLevels!": whole, "version": whole, "comments": [text], **sog.STREAMED}
_NODE = {
    "bound!": {"min!": numbers(3), "max!": numbers(3)},
    "children": [{}],
    "lods": {"*": sog.STRETCH},
}


@dataclass
class _Node:
    low: list[float]
    high: list[float]
    children: "list[_Node]"
    stretches: dict[int, list[tuple[int, int, int]]]  # by level: file, first row and count
    errors: dict[int, float]

    def count(self, level: int) -> int:
        return sum(count for _, _, count in self.stretches.get(level, ()))


def fits(about: Any) -> bool:
    return "lodLevels" in about and "root" not in about


def as_tileset(about: Any, name: str) -> Any:
    """The JSON of a tileset with the same splats, with Z up."""
    check(about, {"version": whole})
    if about.get("version", 1) > 1:
        raise OctantError(
            f"{name} is streamed SOG version {about['version']}, and Octant reads 1; "
            "convert it with splat-transform."
        )
    check(about, _HEADER)
    if not 0 < about["lodLevels"] <= _MOST_LEVELS:
        raise Damaged(f"it has no levels, or over {_MOST_LEVELS}")
    tree = _read(about["tree"], about, 0)
    root = _holder(tree, _tiles(tree, about["lodLevels"] - 1, about))
    if environment := about.get("environment"):
        content = _content({environment: []}, about)
        root |= {"content": content, "refine": "ADD", "geometricError": LARGEST}
    elif not tree.stretches:
        raise OctantError(f"{name} holds no splats; export it again.")
    root["transform"] = upright(ply_header.up_axis(about.get("comments", []))).T.ravel().tolist()
    return {"asset": {"version": "1.1"}, "root": root}


def _read(about: Any, document: Any, depth: int) -> _Node:
    if depth > _DEEPEST:
        raise Damaged(f"its tree is over {_DEEPEST} levels deep")
    check(about, _NODE, document, "tree")
    ends = about["bound"]["min"], about["bound"]["max"]
    node = _Node(list(map(min, *ends)), list(map(max, *ends)), [], {}, {})
    if "lods" not in about:
        node.children = [_read(each, document, depth + 1) for each in about.get("children", ())]
    for child in node.children:
        for level, stretches in child.stretches.items():
            node.stretches.setdefault(level, []).extend(stretches)
            node.errors[level] = max(node.errors.get(level, 0), child.errors[level])
    for level in range(document["lodLevels"]) if "lods" in about else ():
        if (each := about["lods"].get(str(level))) and each["count"]:
            node.stretches[level] = [(each["file"], each["offset"], each["count"])]
            node.errors[level] = _spacing(node, each["count"]) * Rules.refine / _SPACING_PIXELS
    return node


def _spacing(node: _Node, count: int) -> float:
    """The distance between splats, if they covered the largest side of their box."""
    _, middle, longest = np.sort(np.subtract(node.high, node.low)).tolist()
    return max(math.sqrt(middle * longest / count), longest / count)


def _tiles(node: _Node, coarsest: int, document: Any) -> list[Any]:
    """The tiles for a node's levels from `coarsest` to the finest."""
    finest = 0
    if node.children:
        too_many = (level for level in range(coarsest, -1, -1) if node.count(level) > _FEW)
        finest = next(too_many, -1) + 1
    below = [
        tile for each in node.children if finest for tile in _tiles(each, finest - 1, document)
    ]
    levels = [level for level in range(finest, coarsest + 1) if level in node.stretches]
    if not levels:
        return [_holder(node, below)] if len(below) > 1 else below
    if not below and levels[0]:  # the finest level has nothing here
        below = [_holder(node, [])]
    for level in levels:
        content = _content(_by_file(node.stretches[level], document["filenames"]), document)
        error = node.errors[level] if below else 0
        below = [_holder(node, below) | {"content": content, "geometricError": error}]
    return below


def _holder(node: _Node, children: list[Any]) -> Any:
    """A tile with no content. With no error either, it always gives way to its children."""
    centre, halves = np.add(node.high, node.low) / 2, np.subtract(node.high, node.low) / 2
    return {
        "boundingVolume": {"box": [*centre.tolist(), *np.diag(halves).ravel().tolist()]},
        "geometricError": 0,
        "refine": "REPLACE",
        "children": children,
    }


def _by_file(stretches: list[tuple[int, int, int]], names: list[str]) -> dict[str, Any]:
    joined: dict[str, list[list[int]]] = {}
    for file, first, count in sorted(stretches):
        rows = joined.setdefault(names[file], [])
        if rows and sum(rows[-1]) == first:
            rows[-1][1] += count
        else:
            rows.append([first, count])
    return joined


def _content(rows_by_file: dict[str, Any], document: Any) -> Any:
    listed = {STRETCHES: rows_by_file, "model": str(document.get("model") or "")[:32]}
    return {"uri": f"data:application/json,{quote(json.dumps(listed))}"}
