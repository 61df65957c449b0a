"""The points of a pnts file or a glTF primitive."""

import numpy as np

from ...arrays import Floats
from ...pictures import to_linear
from .. import geodesy
from .model import Part, Points, centred
from .tables import Table

_SMALLEST_RADIUS = 0.001


def parts(table: Table, to_local: Floats) -> list[Part]:
    if not table.count:
        return []
    table.decompress()
    positions = geodesy.moved(table.positions(), to_local)
    colours = np.ones((table.count, 4), np.float32)
    stored = _colours(table)
    colours[:, : stored.shape[-1]] = stored
    rgb = colours[:, :3]
    rgb[:] = to_linear(rgb)
    return [part_of(positions, colours)]


def part_of(positions: Floats, colours: Floats) -> Part:
    """A cloud whose points are sized to about close the surface that they sample."""
    offsets, centre = centred(positions)
    _, width, length = np.sort(np.ptp(offsets, axis=0))
    radius = max(0.6 * float(np.sqrt(width * length / len(offsets))), _SMALLEST_RADIUS)
    return Part(Points(offsets, colours, radius), geodesy.translation(centre)[None])


def _colours(table: Table) -> Floats:
    for key in ("RGBA", "RGB"):
        if table.has_column(key):
            return table.column(key, "u1", len(key)) / np.float32(255)
    if table.has_column("RGB565"):
        largest = np.array([31, 63, 31])
        return (table.column("RGB565", "<u2", 1) >> np.array([11, 5, 0]) & largest) / largest
    if "CONSTANT_RGBA" in table:
        return table.constant("CONSTANT_RGBA", "u1", 4) / 255
    return np.full(3, 0.66)
