"""The JSON of a tree of tiles."""

import heapq
import json
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from ...arrays import Floats
from ..axes import upright
from ..formats.gltf_writing import EXTENSIONS
from ..origins import translation
from .levels import Content, Tile

GENERATOR = "Octant"
_PIXELS = 16.0  # so that the default of 16 or 18 px draws about as many splats as an import's
_MOST_WHOLE, _MOST_IN_TWIG = 4096, 512  # tiles in one file
_GLTF = "3DTILES_content_gltf"  # by which CesiumJS knows that a tileset is of splats


def every(tile: Tile) -> Iterator[Tile]:
    yield tile
    for child in tile.children:
        yield from every(child)


def prune(root: Tile, most: int) -> list[Tile]:
    """Keep the tiles with the least error whose finest level has at most so many splats.

    Returns the others.
    """
    numbers, total, dropped = count(), root.count, []
    waiting = [(0.0, next(numbers), root)]
    while waiting:
        tile = heapq.heappop(waiting)[2]
        gained = sum(child.count for child in tile.children) - tile.count
        if tile.children and total + gained <= most:
            total += gained
            for child in tile.children:
                heapq.heappush(waiting, (-child.error, next(numbers), child))
        else:
            dropped += list(every(tile))[1:]
            tile.children, tile.error = [], 0.0
    return dropped


def describe(root: Tile, content: Content, place: Floats, extras: dict[str, Any]) -> str:
    """The text of the tileset, whose origin is at `place` in the file's axes.

    The twigs of a large tree go into files of their own, so that the first is quick to read.
    """
    turn, names = upright(content.up_axis)[:3, :3], count()
    sizes: dict[Tile, int] = {}
    for tile in reversed(list(every(root))):
        sizes[tile] = 1 + sum(sizes[child] for child in tile.children)

    def entry(tile: Tile, prefix: str, is_in_twig: bool) -> dict[str, Any]:
        halves = np.abs(turn @ (tile.high - tile.low)) / 2
        box = [*turn @ (tile.low + tile.high) / 2, *np.diag(halves).ravel()]
        about: dict[str, Any] = {
            "boundingVolume": {"box": [float(value) or 0 for value in box]},
            "geometricError": float(f"{tile.error * _PIXELS:.5g}"),
            "content": {"uri": prefix + tile.name},
        }
        if not is_in_twig and _MOST_IN_TWIG / 16 < sizes[tile] <= _MOST_IN_TWIG:
            name = f"{next(names)}.json"
            (content.folder / name).write_text(_document(entry(tile, "", True)))
            # A viewer opens it only if its error shows, and it is all that stands for the tile.
            above = float(f"{parents[tile].error * _PIXELS:.5g}")
            return about | {"geometricError": above, "content": {"uri": prefix + name}}
        if tile.children:
            about["children"] = [entry(child, prefix, is_in_twig) for child in tile.children]
        return about

    parents = {child: tile for tile in sizes for child in tile.children}
    top = entry(root, f"{extras['tiles']}/", sizes[root] <= _MOST_WHOLE)
    if place.any():
        top["transform"] = translation(turn @ place).T.ravel().tolist()
    return _document(top, {"extras": {GENERATOR: extras}})


def _document(root: dict[str, Any], asset: dict[str, Any] | None = None) -> str:
    size = 2 * max(root["boundingVolume"]["box"][3:])
    document = {
        "asset": {"version": "1.1", **(asset or {})},
        "extensionsUsed": [_GLTF],
        "extensions": {_GLTF: {"extensionsUsed": EXTENSIONS, "extensionsRequired": EXTENSIONS}},
        # Under this error nothing is drawn: from where the whole set is about a pixel.
        "geometricError": max(16 * size, 2 * root["geometricError"]),
        "root": {"refine": "REPLACE", **root},
    }
    return json.dumps(document, separators=(",", ":"))
