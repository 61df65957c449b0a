"""Reading a converted tileset back, for tests and benchmarks."""

import json
from pathlib import Path

import numpy as np

from octant.core.splats.axes import upright
from octant.core.splats.formats.opening import open_capture
from octant.core.splats.model import Splats
from octant.core.splats.transforming import Transform
from octant.core.tiles import selection, tileset
from octant.core.tiles.tile import File


def whole(path):
    """A tileset's JSON with those that it names put in, and a full path as each tile's `uri`."""
    path = Path(path)

    def expanded(tile):
        file = path.parent / tile["content"]["uri"]
        if file.suffix == ".json":
            return whole(file)["root"]
        children = [expanded(child) for child in tile.get("children", ())]
        return tile | {"content": {"uri": str(file)}, "children": children}

    document = json.loads(path.read_text())
    return document | {"root": expanded(document["root"])}


def tiles_under(tile):
    return [tile, *(each for child in tile["children"] for each in tiles_under(child))]


def leaves(path):
    tiles = tiles_under(whole(path)["root"])
    return [tile["content"]["uri"] for tile in tiles if not tile["children"]]


def selected(path, view, up_axis, pixels=18.0):
    """The files that Octant shows for a view in the capture's own axes, those around it too."""
    root = tileset.root_of(File(Path(path).as_uri(), b""), whole(path))
    viewer = selection.Viewer(view, upright(up_axis).T)
    found = selection.survey(root, [viewer], selection.Rules(pixels, pixels))
    return [tile.uris[0] for tile, sighting in found.items() if not sighting.refined]


def blocks_of(files, up_axis="Z"):
    """The tiles' splats, turned so that this axis is up."""
    turn = Transform(upright(up_axis).T @ upright("Y"))
    return (turn(read()) for file in files for read in open_capture(Path(file)).blocks())


def joined(blocks):
    arrays = zip(*(vars(each).values() for each in blocks), strict=True)
    return Splats(*(np.concatenate(each, axis=-1) for each in arrays))
