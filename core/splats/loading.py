"""From a file to the attributes that a .blend stores, block by block."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from .. import parallel
from ..errors import OctantError
from ..progress import Job, part
from . import packing, palette
from .model import Capture, Splats
from .packing import Attributes, Encoding, Layout


class Quality(StrEnum):
    BALANCED = "BALANCED"
    COMPACT = "COMPACT"
    LOSSLESS = "LOSSLESS"


@dataclass
class StoredSplats:
    attributes: Attributes
    layout: Layout
    count: int
    notes: list[str]


def load(capture: Capture, quality: Quality) -> Job[StoredSplats]:
    encoding = Encoding.FLOAT if quality is Quality.LOSSLESS else Encoding.PACKED
    layout = Layout(encoding, capture.sh_degree)
    compact = quality is Quality.COMPACT
    stored = yield from part(_read(capture, layout), 0, 0.2 if compact else 1)
    if compact and palette.pays_off(layout, stored.count):
        yield from part(palette.compress(stored.attributes, layout), 0.2, 1)
        stored.layout = replace(layout, encoding=Encoding.PALETTE)
    return stored


def _read(capture: Capture, layout: Layout) -> Job[StoredSplats]:
    def pack(decode: Callable[[], Splats]) -> tuple[Attributes, int]:
        splats = decode()
        valid = splats.is_valid()
        return packing.pack(splats if valid.all() else splats[valid], layout), len(splats)

    attributes: Attributes = {}
    kept = read = 0
    for block, size in parallel.mapped(pack, capture.blocks()):
        end = kept + len(block[packing.POSITION])
        for name, values in block.items():
            if name not in attributes:
                attributes[name] = np.empty((capture.count, *values.shape[1:]), values.dtype)
            attributes[name][kept:end] = values
        kept, read = end, read + size
        yield read / capture.count

    if not kept:
        raise OctantError(
            f"{capture.path.name} holds only splats with NaN; train or export it again."
        )
    notes = list(capture.notes)
    if kept < read:
        notes.append(f"{read - kept:,} splats with NaN were dropped")
    attributes = {name: values[:kept] for name, values in attributes.items()}
    return StoredSplats(attributes, layout, kept, notes)
