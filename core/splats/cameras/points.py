"""A sample of the points that were reconstructed with the cameras, to check them against splats."""

import struct
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...errors import OctantError
from ..formats import ply_header

_READ, _KEPT = 20_000, 4_000
_RECORD, _TRACK_BYTES = struct.Struct("<Q3d3BdQ"), 8


def sample(*paths: Path) -> Floats:
    """Some (n, 3) points of the first file that has any. Cameras can do without, so none fails."""
    readers = {".bin": _binary, ".txt": _text, ".ply": _ply}
    for path in (each for each in paths if each.suffix in readers):
        unreadable = suppress(OSError, ValueError, OverflowError, struct.error, OctantError)
        with unreadable, warnings.catch_warnings(action="ignore"):  # of a file with no rows
            points = readers[path.suffix](path).reshape(-1, 3)
            if len(points := points[(np.abs(points) < 1e30).all(axis=1)]):
                return points[:: len(points) // _KEPT + 1]
    return np.zeros((0, 3))


def of_model(folder: Path) -> Floats:
    return sample(*(folder / f"points3D{end}" for end in (".bin", ".txt", ".ply")))


def _binary(path: Path) -> Floats:
    points = []
    with path.open("rb") as file:
        for _ in range(min(int.from_bytes(file.read(8), "little"), _READ)):
            _, x, y, z, *_, track = _RECORD.unpack(file.read(_RECORD.size))
            points.append((x, y, z))
            file.seek(track * _TRACK_BYTES, 1)
    return np.array(points)


def _text(path: Path) -> Floats:
    return np.loadtxt(path, usecols=(1, 2, 3), max_rows=_READ, encoding="utf-8-sig")


def _ply(path: Path) -> Floats:
    header = ply_header.read(path)
    columns = [header.names("vertex").index(axis) for axis in "xyz"]
    count = min(header.counts["vertex"], _READ)
    with path.open("rb") as file:
        file.seek(header.length)
        if header.data.text:
            return np.loadtxt(file, usecols=columns, max_rows=count)
        rows = np.fromfile(file, header.data["vertex"].dtype(header.data.byte_order), count)
    return np.column_stack([rows[axis] for axis in "xyz"]).astype(float)
