"""From a capture of any size to a tileset."""

import hashlib
import itertools
from pathlib import Path

import numpy as np

from ...errors import OctantError
from ...progress import Job, part
from .. import origins, precision
from ..axes import upright
from ..formats import gltf_writing
from ..model import Capture
from . import describing, levels, sorting
from . import rows as records
from .destination import Destination

NAME = "tileset.json"


def is_tileset(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def check_output(path: Path) -> None:
    """Refuse a name that asks for a folder of splats in a way that Octant does not write."""
    if path.is_dir() or not path.suffix:
        raise OctantError(
            f"{path} is a folder or has no extension; give {path / NAME} for 3D Tiles, "
            f"or a file such as {path / 'scan.spz'}."
        )
    if path.name.lower() in {"meta.json", "lod-meta.json"}:
        raise OctantError(
            f"{path.name} names a SOG of several files, which Octant only reads; give "
            f"{path.with_name(NAME)} for tiles that stream, or a name that ends in .sog."
        )


def beside(source: Path) -> Path:
    """The usual place for a file's tileset. It is outside a SOG's folder, which is all one file."""
    whole = source.parent if source.suffix.lower() == ".json" and source.parent.name else source
    return whole.with_name(f"{whole.name.replace('.', '-')}-tiles") / NAME


def is_current(capture: Capture, path: Path, up_axis: str) -> bool:
    """Whether there is a whole tileset that `convert` made of this file, with no other option."""
    destination = Destination(path)
    noted, tiles = destination.earlier(), destination.earlier_tiles()
    if not tiles or noted.get("source") != _fingerprint(capture, up_axis, 0, True):
        return False
    return _bytes_in(tiles) == noted.get("bytes")


def free_place(capture: Capture, path: Path, up_axis: str) -> Path:
    """`path`, or a place in a subfolder if the tiles of another file are there."""
    own, path_hash = path.with_name(beside(capture.path).parent.name), _path_hash(capture)
    below = (own.with_name(f"{own.name}-{number}") / NAME for number in itertools.count(2))
    return next(
        each
        for each in itertools.chain([path, own / NAME], below)
        if Destination(each).earlier().get("path", path_hash) == path_hash
        or is_current(capture, each, up_axis)
    )


def disk_needed(capture: Capture) -> int:
    """The most bytes that converting takes at any time. The tiles replace the sorted splats."""
    return int(1.25 * capture.count * records.record(capture.sh_degree).itemsize) + (1 << 20)


def convert(
    capture: Capture, path: Path, up_axis: str = "AUTO", most: int = 0, restore_place: bool = True
) -> Job[tuple[int, list[str]]]:
    """Write a tileset, whose finest level has at most `most` splats unless that is 0.

    `up_axis` is the capture's. Returns the count of the finest level, and notes for the user.
    """
    up_axis = capture.up_axis if up_axis == "AUTO" else up_axis
    gltf_writing.gzip_library()  # to fail now, and not after the reading
    (destination := Destination(path)).check(disk_needed(capture))
    with destination.opened():
        source = _fingerprint(capture, up_axis, most, restore_place)
        spooled = yield from part(sorting.spool(capture, destination.work), 0, 0.1)
        cells = yield from part(sorting.into_buckets(spooled, destination.work), 0.1, 0.17)
        origin, is_drawable = _origin_of(spooled.sample)
        folder = destination.work / destination.tiles.name
        content = levels.Content(folder, spooled.kind, origin, up_axis, capture.antialiased)
        root = yield from part(levels.build(content, cells, spooled.count, most), 0.17, 1)
        for tile in describing.prune(root, most) if most else ():
            (folder / tile.name).unlink()
        place = origin * restore_place
        # As an import does, Octant shows a capture at the world's origin if it could not elsewhere.
        shown_from = upright(up_axis)[:3, :3] @ place * (not is_drawable)
        tiles = list(describing.every(root))
        extras: dict[str, object] = {"tiles": folder.name, "bytes": _bytes_in(folder)}
        extras |= {"source": source, "path": _path_hash(capture)}
        extras["origin"] = (shown_from + 0.0).tolist()
        text = describing.describe(root, content, place, extras)
        yield 1
        destination.publish(text)
    notes = [*capture.notes, *spooled.notes]
    if capture.file_sh_degree > capture.sh_degree:
        notes.append(f"SH degree {capture.file_sh_degree} was cut to {capture.sh_degree}")
    if origin.any() and not restore_place:
        notes.append(f"its point {origins.spelled(origin)} was moved to the origin")
    elif not is_drawable:
        notes.append(
            f"it is far off, so Octant shows its point {origins.spelled(origin)} at the origin"
        )
    return sum(tile.count for tile in tiles if not tile.children), notes


def _bytes_in(tiles: Path) -> int:
    return sum(each.stat().st_size for each in tiles.glob("*/*.glb"))


def _path_hash(capture: Capture) -> str:
    return _digest(str(capture.path.resolve()))


def _fingerprint(capture: Capture, *options: object) -> str:
    """It names no file, since a tileset may be published."""
    status = capture.path.stat()
    facts = capture.path.name, capture.count, status.st_size, status.st_mtime_ns, options
    return _digest(facts)


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def _origin_of(sample: records.Rows) -> tuple[np.ndarray, bool]:
    """The point that an import would store it relative to, and whether it can be shown there."""
    centres = sample["position"]
    origin = origins.choose(
        centres[precision.subject(centres, np.log(records.sizes(sample))[:, None])]
    )
    return np.array(origin), origins.is_drawable(origin, origins.bulk(centres)[1])
