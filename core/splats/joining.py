"""Several captures as one stored capture."""

from pathlib import Path

import numpy as np

from ..progress import finish
from .assembling import Piece, assemble
from .detail import tree
from .detail.building import add_tree
from .loading import Quality, StoredSplats, load
from .packing import Encoding

MOST_LOSSLESS = 2_000_000  # beyond this many splats, four times the memory is the greater harm


def joined(name: str, pieces: list[Piece]) -> StoredSplats:
    """Join pieces. The result is Lossless where an edit would round their values twice."""
    capture = finish(assemble(Path(name), pieces, "Z"))
    lossless = any(piece.stored.layout.encoding is Encoding.FLOAT for piece in pieces)
    lossless |= capture.count <= MOST_LOSSLESS and not all(map(_keeps_its_values, pieces))
    stored = finish(load(capture, Quality.LOSSLESS if lossless else Quality.BALANCED))
    has_tree = any(np.any(piece.stored.attributes.get(tree.NODE, 0)) for piece in pieces)
    if stored.count > 1 and has_tree:
        finish(add_tree(stored.attributes, stored.layout))
    return stored


def _keeps_its_values(piece: Piece) -> bool:
    plain = piece.edits.scale == 1 and piece.edits.gain == (1, 1, 1)
    return plain and np.array_equal(piece.matrix, np.eye(4))
