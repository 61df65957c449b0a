"""From a file to the attributes that a .blend stores, block by block."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from .. import parallel
from ..errors import OctantError
from ..progress import Job, part
from . import packing, palette
from .detail.building import add_tree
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
    count: int  # of original splats
    notes: list[str]


def load(capture: Capture, quality: Quality, lod: bool = False) -> Job[StoredSplats]:
    encoding = Encoding.FLOAT if quality is Quality.LOSSLESS else Encoding.PACKED
    layout = Layout(encoding, capture.sh_degree)
    compact = quality is Quality.COMPACT
    read, built, _ = np.cumsum([1, 7 * lod, 4 * compact]) / (1 + 7 * lod + 4 * compact)
    only_visible = lod and quality is not Quality.LOSSLESS
    stored = yield from part(_read(capture, layout, only_visible), 0, read)
    if lod and stored.count > 1:
        yield from part(add_tree(stored.attributes, layout), read, built)
    if compact and palette.pays_off(layout, stored.count):
        yield from part(palette.compress(stored.attributes, layout), built, 1)
        stored.layout = replace(layout, encoding=Encoding.PALETTE)
    return stored


def _read(capture: Capture, layout: Layout, only_visible: bool) -> Job[StoredSplats]:
    def pack(decode: Callable[[], Splats]) -> tuple[Attributes, int, int]:
        splats = decode()
        valid = splats.is_valid()
        wanted = valid & splats.is_visible() if only_visible else valid
        chosen = splats if wanted.all() else splats[wanted]
        return packing.pack(chosen, layout), len(splats), int(valid.sum())

    attributes: Attributes = {}
    kept = read = valid = 0
    for block, size, valid_in_block in parallel.mapped(pack, capture.blocks()):
        end = kept + len(block[packing.POSITION])
        for name, values in block.items():
            if name not in attributes:
                attributes[name] = np.empty((capture.count, *values.shape[1:]), values.dtype)
            attributes[name][kept:end] = values
        kept, read, valid = end, read + size, valid + valid_in_block
        yield read / capture.count

    if not kept:
        what = "invisible splats" if valid else "splats with NaN"
        raise OctantError(f"{capture.path.name} holds only {what}; train or export it again.")
    notes = list(capture.notes)
    if valid < read:
        notes.append(f"{read - valid:,} splats with NaN were dropped")
    if kept < valid:
        notes.append(f"{valid - kept:,} invisible splats were dropped")
    attributes = {name: values[:kept] for name, values in attributes.items()}
    return StoredSplats(attributes, layout, kept, notes)
