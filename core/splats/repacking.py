"""Converting stored splats of any encoding to the packed one, which the sorted viewport reads."""

import numpy as np

from .. import parallel
from . import packing, palette
from .detail import tree
from .model import BLOCK
from .packing import POSITION, Attributes, Encoding, Layout


def as_packed(attributes: Attributes, layout: Layout) -> Attributes:
    if layout.encoding is Encoding.PALETTE:
        return palette.expand(attributes, layout)
    if layout.encoding is Encoding.PACKED:
        return attributes

    def repack(start: int) -> Attributes:
        block = {name: values[start : start + BLOCK] for name, values in attributes.items()}
        links = {name: block[name] for name in (tree.PARENT, tree.NODE) if name in block}
        packed = Layout(Encoding.PACKED, layout.sh_degree)
        return packing.pack(packing.unpack(block, layout), packed) | links

    blocks = list(parallel.mapped(repack, range(0, len(attributes[POSITION]), BLOCK)))
    return {name: np.concatenate([block.pop(name) for block in blocks]) for name in list(blocks[0])}
