"""The tiles that npm's 3d-tiles-renderer selects, to compare with Octant's."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import cities
import numpy as np
import tile_views
from tile_server import Server

from octant.core.tiles import addresses

MODULES = Path(os.environ.get("NODE_MODULES", "node_modules")).resolve()
IS_PRESENT = (MODULES / "3d-tiles-renderer").is_dir() and bool(shutil.which("node"))
PIXEL_ERROR = 18


def cameras(middle, size):
    """Eight pairs of an eye and a target."""
    rng = np.random.default_rng(8)
    eyes, targets = middle + rng.normal(0, size, (2, 8, 3)) * [[(2, 2, 1)], [(1, 1, 0)]]
    return list(zip(eyes, targets, strict=True))


def city(folder):
    """A tileset and its cameras. It has no textures, which Node cannot decode."""
    source, plain = cities.city(folder, 5, 4, 0), cities.Glb().quads(cities.square()).bytes()
    for path in folder.glob("*.glb"):
        path.write_bytes(plain)
    return source, cameras(0, 400)


def shown(source, cameras, scratch):
    """The names of the tiles that each camera is given."""
    (scratch / "node_modules").symlink_to(MODULES)
    script = shutil.copy(Path(__file__).with_name("select_tiles.mjs"), scratch)
    with Server(source.parent) as server:
        common = {"address": f"{server.address}/{source.name}", "threshold": PIXEL_ERROR}
        common |= {"size": tile_views.SIZE, "halfHeight": tile_views.HALF_HEIGHT}
        poses = [tile_views.view(*camera).to_world.T.ravel().tolist() for camera in cameras]
        asked = json.dumps([common | {"pose": pose} for pose in poses])
        output = subprocess.check_output(["node", script], input=asked, text=True, timeout=200)
    return [set(map(addresses.name_of, uris)) for uris in json.loads(output)]
