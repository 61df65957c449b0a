"""Implicit quadtrees and octrees. Each subtree hangs from a link, as an external tileset does."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..errors import OctantError
from ..gltf.buffers import Buffers, Span, lenient_json
from ..gltf.schema import BUFFERS
from ..reading import Damaged, fields
from ..schema import check, one_of, text, whole
from . import addresses
from .tile import Fetch, File, Tile, span_beside

Availability = bool | bytes  # of all, or a bit for each

MOST_LEVELS = 53  # float64 cannot tell the cells of a further one apart

_TILING = {
    "subdivisionScheme!": one_of("QUADTREE", "OCTREE"),
    "subtreeLevels!": whole,
    "availableLevels": whole,
    "maximumLevel": whole,  # the draft's name, for one less
    "subtrees!": {"uri!": text},
}
_BITS = {"constant": one_of(0, 1), "bitstream": "bufferViews", "bufferView": "bufferViews"}
_CONTENTS = {"contentAvailability": (_BITS, [_BITS])}
_SUBTREE = {
    **BUFFERS,
    **_CONTENTS,
    "extensions": {"3DTILES_multiple_contents": _CONTENTS},
    "tileAvailability!": _BITS,
    "childSubtreeAvailability!": _BITS,
}


@dataclass(frozen=True)
class _Tiling:
    root: Tile
    axes: int
    subtree_levels: int
    levels: int
    subtree_uri: str
    content_uris: tuple[str, ...]


@dataclass(frozen=True)
class _Cell:
    level: int
    place: tuple[int, ...]

    def fill(self, template: str) -> str:
        for name, value in zip(("level", "x", "y", "z"), (self.level, *self.place), strict=False):
            template = template.replace(f"{{{name}}}", str(value))
        return template

    def child(self, index: int) -> "_Cell":
        place = tuple(2 * p + (index >> axis & 1) for axis, p in enumerate(self.place))
        return _Cell(self.level + 1, place)


@dataclass(frozen=True)
class Availabilities:
    """What a subtree's file holds."""

    tiles: Availability
    contents: list[Availability]
    subtrees: Availability


@dataclass(frozen=True)
class _Subtree:
    tiling: _Tiling
    has: Availabilities


def make_root(tile: Tile, about: Any, content_uris: tuple[str, ...]) -> None:
    check(about, _TILING)
    if "maximumLevel" not in about:
        check(about, {"availableLevels!": whole})
    axes = {"QUADTREE": 2, "OCTREE": 3}[about["subdivisionScheme"]]
    levels = about["availableLevels"] if "availableLevels" in about else about["maximumLevel"] + 1
    if levels > MOST_LEVELS:
        raise OctantError(
            f"{addresses.name_of(tile.document.address)} has {levels:,} implicit levels, and "
            f"Octant reads {MOST_LEVELS}; set its availableLevels to the number that hold tiles."
        )
    if about["subtreeLevels"] < 1:
        raise Damaged("its subtrees have no levels")
    subtree_uri = about["subtrees"]["uri"]
    tiling = _Tiling(tile, axes, about["subtreeLevels"], levels, subtree_uri, content_uris)
    _make_link(tile, tiling, _Cell(0, (0,) * axes))


def _make_link(tile: Tile, tiling: _Tiling, cell: _Cell) -> Tile:
    tile.uris, tile.is_link = (cell.fill(tiling.subtree_uri),), True
    tile.make_subtree = partial(_subtree_root, tiling, cell)
    return tile


def read_subtree(file: File, fetch: Fetch) -> Availabilities | None:
    if file.is_empty_answer:
        return None
    stored, embedded = Span.of_bytes(file.data), None
    if file.data.startswith(b"subt"):
        length, binary = fields("<8xQQ", file.data)
        stored, embedded = stored.within(24, length), stored.within(24 + length, binary)
    about = lenient_json(stored.read())
    check(about, _SUBTREE)
    buffers = Buffers(file.name, about, embedded, partial(span_beside, file.address, fetch))

    def availability(entry: Any) -> Availability:
        if "constant" in entry:
            return bool(entry["constant"])
        if (view := entry.get("bitstream", entry.get("bufferView"))) is None:
            raise Damaged("it lacks 'bitstream'")
        return bytes(buffers.view(view).read())

    several = about.get("extensions", {}).get("3DTILES_multiple_contents", about)
    contents = several.get("contentAvailability", [])
    return Availabilities(
        availability(about["tileAvailability"]),
        [availability(each) for each in (contents if isinstance(contents, list) else [contents])],
        availability(about["childSubtreeAvailability"]),
    )


def _subtree_root(tiling: _Tiling, cell: _Cell, link: Tile, has: Availabilities) -> list[Tile]:
    return [_available_tile(_Subtree(tiling, has), cell, 0, link)] if _bit(has.tiles, 0) else []


def _bit(bits: Availability, index: int) -> bool:
    if isinstance(bits, bool):
        return bits
    if index >> 3 >= len(bits):
        raise Damaged("a subtree has too few bits for its levels")
    return bool(bits[index >> 3] >> (index & 7) & 1)


def _available_tile(subtree: _Subtree, cell: _Cell, index: int, parent: Tile) -> Tile:
    """The tile at an index, which runs level by level and along the Morton curve in each."""
    tile = _tile_at(subtree.tiling, cell, parent)
    templates = zip(subtree.tiling.content_uris, subtree.has.contents, strict=False)
    tile.uris = tuple(cell.fill(uri) for uri, bits in templates if _bit(bits, index))
    if cell.level + 1 < subtree.tiling.levels:
        tile.make_children = partial(_children, subtree, cell, index)
    return tile


def _children(subtree: _Subtree, cell: _Cell, index: int, parent: Tile) -> list[Tile]:
    tiling = subtree.tiling
    count = 2**tiling.axes
    cells = {index * count + 1 + number: cell.child(number) for number in range(count)}
    if (cell.level + 1) % tiling.subtree_levels:
        present = (i for i in cells if _bit(subtree.has.tiles, i))
        return [_available_tile(subtree, cells[i], i, parent) for i in present]
    inside = (count**tiling.subtree_levels - 1) // (count - 1)
    return [
        _make_link(_tile_at(tiling, below, parent), tiling, below)
        for i, below in cells.items()
        if _bit(subtree.has.subtrees, i - inside)
    ]


def _tile_at(tiling: _Tiling, cell: _Cell, parent: Tile) -> Tile:
    root, share = tiling.root, 0.5**cell.level
    low, high = np.zeros(3), np.ones(3)
    low[: tiling.axes] = np.array(cell.place, float) * share
    high[: tiling.axes] = low[: tiling.axes] + share
    volume = root.volume.part(low, high)
    return Tile(root.document, parent, volume, root.error * share, root.additive, root.transform)
