"""From a file to the attributes that a .blend stores, block by block."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, take
from ..errors import OctantError
from ..progress import Job, part
from . import origins, packing, palette, precision
from .detail.building import add_tree, room_for
from .model import Capture, Loss, NothingToDraw, Splats
from .origins import ZERO, Point
from .packing import LOG_SCALE_MAX, LOG_SCALE_MIN, POSITION, Attributes, Encoding, Layout

_SAMPLED = 8192
_TYPICAL_SIZE = 0.05  # leaves the packed encoding room on both sides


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
    unit: float = 1.0  # the length in the file of 1 in the centres and scales


def load(
    capture: Capture,
    quality: Quality,
    lod: bool = False,
    origin: Point | None = ZERO,
    own_unit: bool = False,
) -> Job[StoredSplats]:
    """Read a capture, relative to `origin`. With None, a far-off capture gets one of its own.

    With `own_unit`, one that is too huge or tiny to pack is stored in another unit.
    """
    encoding = Encoding.FLOAT if quality is Quality.LOSSLESS else Encoding.PACKED
    layout = Layout(encoding, capture.sh_degree)
    compact = quality is Quality.COMPACT
    read, built, _ = np.cumsum([1, 5 * lod, 4 * compact]) / (1 + 5 * lod + 4 * compact)
    only_visible = lod and quality is not Quality.LOSSLESS
    room = room_for(capture.count) if lod else 0
    stored, roomy, places, sizes = yield from part(
        _read(capture, layout, only_visible, room), 0, read
    )
    subject = precision.subject(places, sizes)
    typical = precision.typical_size(sizes[subject])
    if encoding is Encoding.PACKED:
        if own_unit and (unit := _unit_for(sizes, typical)) != 1:
            again = _read(capture, layout, only_visible, room, unit)
            stored, roomy, *_ = yield from part(again, read, read)
        packed = sizes - math.log(stored.unit)
        clamped = precision.resized(packed, LOG_SCALE_MIN, LOG_SCALE_MAX, typical / stored.unit)
        if share := precision.share_of(clamped):
            stored.notes.append(
                Loss(f"{share} are too large or small to pack; Lossless keeps them")
            )
    if origin is None:
        has_sky = len(subject) < len(precision.sampled(len(places)))
        origin = origins.choose(places[subject] if has_sky else stored.attributes[POSITION])
    if any(origin) or stored.unit != 1 or roomy[POSITION].dtype != np.float32:
        _move_to(stored, origin)
        del roomy[POSITION]
    places = places - np.array(origin)
    rounded = (places / stored.unit).astype(np.float32).astype(float) * stored.unit
    allowed = precision.tolerance(sizes, typical)
    if share := precision.share_of(precision.moved(places, rounded, allowed)):
        stored.notes.append(
            Loss(
                f"{share} are too far from the rest for Blender's precision, and moved visibly; "
                "split the file to keep them"
            )
        )
    if lod and stored.count > 1:
        yield from part(add_tree(stored.attributes, layout, roomy), read, built)
    roomy.clear()
    if compact and palette.pays_off(layout, stored.count):
        yield from part(palette.compress(stored.attributes, layout), built, 1)
        stored.layout = replace(layout, encoding=Encoding.PALETTE)
    return stored


def load_as_placed(capture: Capture) -> Job[StoredSplats]:
    """Pack a capture where it is, such as a tile. Judging its precision would take half as long."""
    stored, *_ = yield from _read(capture, Layout(Encoding.PACKED, capture.sh_degree), False, 0)
    _move_to(stored, ZERO)
    return stored


def _unit_for(sizes: Floats, typical: float) -> float:
    """The power of two in which log scales like these fit the packed encoding."""
    if (
        precision.resized(sizes, LOG_SCALE_MIN + 2, LOG_SCALE_MAX, typical).mean()
        <= precision.FEW / 10
    ):
        return 1.0
    return 2.0 ** round(math.log2(typical / _TYPICAL_SIZE))


def _move_to(stored: StoredSplats, origin: Point) -> None:
    centres, stored.origin = stored.attributes[POSITION], origin
    if any(origin) or stored.unit != 1:
        centres = (centres - np.array(origin)) / stored.unit
    stored.attributes[POSITION] = centres.astype(np.float32, copy=False)


def _read(
    capture: Capture, layout: Layout, only_visible: bool, room: int, unit: float = 1.0
) -> Job[tuple[StoredSplats, Attributes, Floats, Floats]]:
    """The splats with their centres as in the file.

    Also the same arrays with `room` rows before them, and a sample of centres and log scales.
    """
    names: list[str] = []
    invalid: list[int] = []  # of each block
    samples: list[Floats] = []

    def pack(splats: Splats) -> tuple[NDArray[Any], ...]:
        valid = splats.is_valid()
        invalid.append(len(splats) - int(valid.sum()))
        wanted = valid & splats.is_visible() if only_visible else valid
        if not valid.all():
            splats, wanted = splats[valid], wanted[valid]
        rows = np.flatnonzero(wanted)
        some = rows[:: capture.count // _SAMPLED + 1]
        samples.append(np.hstack([splats.position.T[some], splats.log_scale.T[some]]))
        if unit != 1:
            splats = replace(splats, log_scale=splats.log_scale - math.log(unit))
        packed = packing.pack(splats, layout)
        names[:] = packed
        # The invisible are dropped once they are packed, when each is a fifth of the values.
        return tuple(v if len(v) == len(rows) else take(v, rows, 0) for v in packed.values())

    columns = yield from capture.gathered(pack, room)
    kept, valid = len(columns[0]) - room if columns else 0, capture.count - sum(invalid)
    if not kept:
        unusable = "only invisible splats" if valid else "only splats with NaN"
        what = unusable if valid or invalid else "no splats"
        kind = NothingToDraw if valid or not invalid else OctantError
        raise kind(f"{capture.path.name} holds {what}; train or export it again.")
    notes = list(capture.notes)
    if capture.file_sh_degree > capture.sh_degree:
        notes.append(f"SH degree {capture.file_sh_degree} was cut to {capture.sh_degree}")
    if valid < capture.count:
        notes.append(Loss(f"{capture.count - valid:,} splats with NaN were dropped"))
    if kept < valid:
        notes.append(f"{valid - kept:,} invisible splats were dropped")
    roomy = dict(zip(names, columns, strict=True))
    attributes = {name: values[room:] for name, values in roomy.items()}
    stored = StoredSplats(attributes, layout, kept, notes, capture.antialiased, unit=unit)
    sample = np.concatenate(samples)
    return stored, roomy, sample[:, :3], sample[:, 3:]
