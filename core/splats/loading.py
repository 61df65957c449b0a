"""From a file to the attributes that a .blend stores, block by block."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import OctantError
from ..progress import Job, part
from . import origins, packing, palette
from .detail.building import add_tree
from .model import Capture, Splats
from .origins import ZERO, Point
from .packing import POSITION, Attributes, Encoding, Layout


class Quality(StrEnum):
    BALANCED = "BALANCED"
    COMPACT = "COMPACT"
    LOSSLESS = "LOSSLESS"


@dataclass
class StoredSplats:
    attributes: Attributes
    layout: Layout
    count: int  # of original splats
    notes: list[str]
    antialiased: bool
    origin: Point = ZERO  # the point of the file that the centres are relative to


def load(
    capture: Capture, quality: Quality, lod: bool = False, origin: Point | None = ZERO
) -> Job[StoredSplats]:
    """Read a capture, relative to `origin`. With None, a far-off capture gets one of its own."""
    encoding = Encoding.FLOAT if quality is Quality.LOSSLESS else Encoding.PACKED
    layout = Layout(encoding, capture.sh_degree)
    compact = quality is Quality.COMPACT
    read, built, _ = np.cumsum([1, 7 * lod, 4 * compact]) / (1 + 7 * lod + 4 * compact)
    only_visible = lod and quality is not Quality.LOSSLESS
    stored = yield from part(_read(capture, layout, only_visible), 0, read)
    _move_to(stored, origins.choose(stored.attributes[POSITION]) if origin is None else origin)
    if lod and stored.count > 1:
        yield from part(add_tree(stored.attributes, layout), read, built)
    if compact and palette.pays_off(layout, stored.count):
        yield from part(palette.compress(stored.attributes, layout), built, 1)
        stored.layout = replace(layout, encoding=Encoding.PALETTE)
    return stored


def _move_to(stored: StoredSplats, origin: Point) -> None:
    centres, stored.origin = stored.attributes[POSITION], origin
    moved = centres - np.array(origin) if any(origin) else centres
    stored.attributes[POSITION] = moved.astype(np.float32, copy=False)


def _read(capture: Capture, layout: Layout, only_visible: bool) -> Job[StoredSplats]:
    names: list[str] = []
    invalid: list[int] = []  # of each block

    def pack(splats: Splats) -> tuple[NDArray[Any], ...]:
        valid = splats.is_valid()
        invalid.append(len(splats) - int(valid.sum()))
        wanted = valid & splats.is_visible() if only_visible else valid
        packed = packing.pack(splats if wanted.all() else splats[wanted], layout)
        names[:] = packed
        return tuple(packed.values())

    columns = yield from capture.gathered(pack)
    kept, valid = len(columns[0]) if columns else 0, capture.count - sum(invalid)
    if not kept:
        unusable = "only invisible splats" if valid else "only splats with NaN"
        what = unusable if valid or invalid else "no splats"
        raise OctantError(f"{capture.path.name} holds {what}; train or export it again.")
    notes = []
    if capture.file_sh_degree > capture.sh_degree:
        notes.append(f"SH degree {capture.file_sh_degree} was cut to {capture.sh_degree}")
    if valid < capture.count:
        notes.append(f"{capture.count - valid:,} splats with NaN were dropped")
    if kept < valid:
        notes.append(f"{valid - kept:,} invisible splats were dropped")
    attributes = dict(zip(names, columns, strict=True))
    return StoredSplats(attributes, layout, kept, notes, capture.antialiased)
