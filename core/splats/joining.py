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
    """Splats that must be turned, scaled or tinted would be rounded twice, so it goes Lossless."""
    capture = finish(assemble(Path(name), pieces, "Z"))
    lossless = any(piece.stored.layout.encoding is Encoding.FLOAT for piece in pieces)
    lossless |= capture.count <= MOST_LOSSLESS and not all(map(_keeps_its_values, pieces))
    stored = finish(load(capture, Quality.LOSSLESS if lossless else Quality.BALANCED))
    if stored.count > 1 and any(_has_levels(piece.stored) for piece in pieces):
        finish(add_tree(stored.attributes, stored.layout))
    return stored


def _keeps_its_values(piece: Piece) -> bool:
    plain = piece.edits.scale == 1 and piece.edits.gain == (1, 1, 1)
    return plain and np.array_equal(piece.matrix, np.eye(4))


def _has_levels(stored: StoredSplats) -> bool:
    return tree.NODE in stored.attributes and bool(stored.attributes[tree.NODE].any())
