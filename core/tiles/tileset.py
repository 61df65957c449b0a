"""Reading tileset JSON, versions 1.0 and 1.1."""

import math
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from ..errors import Bugs, OctantError
from ..reading import Damaged, printable, reading
from ..schema import LARGEST, check, numbers, numeral, text
from . import addresses, implicit, s2, volumes
from .tile import Document, File, Tile

_UNDERSTOOD = {
    *("3DTILES_content_gltf", "3DTILES_implicit_tiling", "3DTILES_multiple_contents"),
    *("3DTILES_metadata", "3DTILES_batch_table_hierarchy", "3DTILES_draco_point_compression"),
    s2.EXTENSION,
}
_OF_CONTENT = "KHR_", "EXT_", "CESIUM_"  # glTF's extensions, which each tile answers for
_ROOT_ERROR = 1e7  # where nothing states one
_TILESET = {"extensionsRequired": [text], "asset": {}, "root!": {}}
_CONTENT = {"uri": text, "url": text}
_CONTENTS = dict.fromkeys(("content", "contents"), (_CONTENT, [_CONTENT]))
# Each tile is checked when a view comes to it.
_TILE = {
    "geometricError": numeral,
    "boundingVolume": volumes.SCHEMA,
    "viewerRequestVolume": volumes.SCHEMA,
    "transform": numbers(16, numeral),
    "children": (lambda v: isinstance(v, list), {}),
    "implicitTiling": {},
    "extensions": {"3DTILES_multiple_contents": _CONTENTS, "3DTILES_implicit_tiling": {}},
    **_CONTENTS,
}


def root_of(file: File, about: Any, link: Tile | None = None) -> Tile:
    """A tileset's root tile. For an external tileset, `link` is the tile that names it."""
    check(about, _TILESET)
    required = set(about.get("extensionsRequired", ())) - _UNDERSTOOD
    if unknown := sorted(name for name in required if not name.startswith(_OF_CONTENT)):
        raise OctantError(
            f"{file.name} needs {printable(', '.join(unknown))}, which Octant does not read; "
            "tile it without."
        )
    above = link.document if link else None
    address = above.address if above and file.address.startswith("data:") else file.address
    if _is_among(file.address, above):
        raise OctantError(f"{file.name} includes itself; remove that cycle from the tileset.")
    asset = about.get("asset", {})
    credit = credit_of(asset) or (above.copyright if above else "")
    up_axis, bugs = str(asset.get("gltfUpAxis")).upper(), above.bugs if above else Bugs()
    up_axis = up_axis if up_axis in {"X", "Z"} else "Y"
    document = Document(address, above, up_axis, credit, bugs, _origin_of(asset))
    if about["root"].get("geometricError") is None and numeral(about.get("geometricError")):
        about["root"]["geometricError"] = about["geometricError"]
    root = _tile(about["root"], document, link)
    if not link and not volumes.is_in_range(root.volume):  # the whole set is placed by it
        raise Damaged("its bounding volume is out of range")
    return root


def credit_of(asset: Any) -> str:
    return asset["copyright"] if text(asset.get("copyright")) else ""


def _origin_of(asset: Any) -> tuple[float, ...]:
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        x, y, z = origin = tuple(map(float, asset["extras"]["Octant"]["origin"]))
        return origin if abs(x) + abs(y) + abs(z) <= LARGEST else ()
    return ()


def _is_among(address: str, document: Document | None) -> bool:
    if address.startswith("data:"):
        return False
    while document and urlsplit(document.address)[:4] != urlsplit(address)[:4]:
        document = document.above
    return document is not None


def _tile(about: Any, document: Document, parent: Tile | None) -> Tile:
    check(about, _TILE, name="children")
    transform = parent.transform if parent else np.eye(4)
    if "transform" in about:
        transform = transform @ np.array(about["transform"], float).reshape(4, 4).T
    scale = math.sqrt((transform[:3, :3] ** 2).sum(axis=0).max())
    if "geometricError" in about:
        error = max(float(about["geometricError"]), 0) * scale
    else:
        error = parent.error / 2 if parent else _ROOT_ERROR
    if not (error < math.inf and np.abs(transform).max() <= LARGEST):
        raise Damaged("a geometric error or a transform is out of range")
    inherited = bool(parent and parent.additive)
    additive = {"ADD": True, "REPLACE": False}.get(str(about.get("refine")).upper(), inherited)
    if about.get("boundingVolume"):
        volume = volumes.parse(about["boundingVolume"], transform)
    elif parent:
        volume = parent.volume  # which holds all of its content
    else:
        raise Damaged("it lacks 'boundingVolume'")
    tile = Tile(document, parent, volume, error, additive, transform)
    if about.get("viewerRequestVolume"):
        tile.request_volume = volumes.parse(about["viewerRequestVolume"], transform)

    extensions = about.get("extensions", {})
    uris = _uris(extensions.get("3DTILES_multiple_contents", about))
    if tiling := about.get("implicitTiling") or extensions.get("3DTILES_implicit_tiling"):
        implicit.make_root(tile, tiling, uris)
    else:
        tile.uris = uris
        if children := about.get("children"):
            listed = children if isinstance(children, list) else [children]
            tile.make_children = partial(_children, listed)
    return tile


def _children(listed: list[Any], parent: Tile) -> list[Tile]:
    """The children that can be read. The parent's fault tells of one that cannot."""
    children, name = [], addresses.name_of(parent.document.address)
    for about in filter(None, listed):
        try:
            with reading(name):
                children.append(_tile(about, parent.document, parent))
        except OctantError as error:
            parent.fault = str(error)
    return children


def _uris(about: Any) -> tuple[str, ...]:
    contents = about.get("contents") or about.get("content") or []
    contents = contents if isinstance(contents, list) else [contents]
    # Before 1.0 the key was "url", and such tilesets are still published.
    uris = (each.get("uri") or each.get("url", "") for each in contents)
    return tuple(filter(None, map(str.strip, uris)))
