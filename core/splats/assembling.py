"""From stored splats back to a capture, edited and placed: for export, or to join several."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from .. import parallel
from ..arrays import Floats, Ints, Mask
from ..errors import OctantError
from ..progress import Job, finish, in_turn, part
from . import packing, palette, states
from .detail import cut, tree
from .detail.building import add_tree
from .edits import Edits
from .loading import Quality, StoredSplats, load
from .model import BLOCK, Capture, Lazy, Splats
from .origins import translation
from .packing import Encoding
from .transforming import Transform

_MOST_LOGIT = 12  # eight bits of opacity reach 1, whose logit not every reader can take
MOST_LOSSLESS = 2_000_000  # beyond this many splats, four times the memory is the greater harm


@dataclass
class Piece:
    stored: StoredSplats
    matrix: Floats = field(default_factory=lambda: np.eye(4))
    edits: Edits = field(default_factory=Edits)

    def splats(self, rows: Ints) -> Splats:
        attributes, layout = self.stored.attributes, self.stored.layout
        names = attributes.keys() - {packing.PALETTE}
        block = {name: attributes[name].take(rows, axis=0) for name in names}
        if layout.encoding is Encoding.PALETTE:
            block = palette.expand(block | {packing.PALETTE: attributes[packing.PALETTE]}, layout)
        splats = packing.unpack(block, layout)
        if layout.encoding is not Encoding.FLOAT:
            splats.logit_opacity = splats.logit_opacity.clip(-_MOST_LOGIT, _MOST_LOGIT)
        return splats

    def without_harmonics(self) -> "Piece":
        """The same piece with only base colours, which is several times faster to read."""
        full, plain = self.stored.layout, self.stored.layout.without_harmonics()
        unused = full.data_types.keys() - plain.data_types.keys()
        attributes = {k: v for k, v in self.stored.attributes.items() if k not in unused}
        return replace(self, stored=replace(self.stored, attributes=attributes, layout=plain))

    def keeps(self, rows: Ints) -> Mask:
        """Which of some originals are shown: not hidden, deleted, cropped or past a limit."""
        attributes, edits = self.stored.attributes, self.edits
        kept = states.present(states.of(attributes).take(rows))
        if edits.crop:
            kept &= edits.crop.keeps(attributes[packing.POSITION].take(rows, axis=0).T)
        if edits.has_limits:
            kept[kept] = edits.within_limits(self.without_harmonics().splats(rows[kept]))
        return kept

    def keeping(self, rows: Ints) -> Iterator[Mask]:
        """`keeps`, block by block."""
        # A mesh is prepared anew for each block.
        size = BLOCK * (64 if self.edits.crop and self.edits.crop.has_mesh else 4)
        return parallel.mapped(self.keeps, np.split(rows, range(size, len(rows), size)))

    def kept_rows(self) -> Job[Ints]:
        rows, kept = tree.originals(self.stored.attributes), []
        for block in self.keeping(rows):
            kept.append(block)
            yield sum(map(len, kept)) / max(len(rows), 1)
        return rows[np.concatenate(kept)]


def assemble(path: Path, pieces: list[Piece], up_axis: str, most: int = 0) -> Job[Capture]:
    """The pieces as one capture. With `most`, merged splats keep it within that count."""
    rows = yield from part(in_turn([piece.kept_rows() for piece in pieces]), 0, 0.2 if most else 1)
    capture = _capture_of(path, pieces, rows, up_axis)
    if not capture.count:
        raise OctantError(
            f"{path.name} would hold no splats; widen the crop or the limits, or reveal some."
        )
    if not 0 < most < capture.count:
        return capture
    stored = yield from part(load(capture, Quality.LOSSLESS, lod=True, origin=None), 0.2, 1)
    chosen = tree.originals(stored.attributes)
    if detail_tree := tree.DetailTree.of(stored.attributes):
        chosen = cut.of_count(detail_tree, most)
    return _capture_of(path, [Piece(stored, translation(stored.origin))], [chosen], up_axis)


def _capture_of(path: Path, pieces: list[Piece], rows: list[Ints], up_axis: str) -> Capture:
    degree = max(min(each.stored.layout.sh_degree, each.edits.sh_degree) for each in pieces)

    def decode(piece: Piece, transform: Transform, block: Ints) -> Splats:
        return transform(piece.edits.restyled(piece.splats(block))).with_sh_degree(degree)

    def blocks() -> Iterator[Lazy[Splats]]:
        for piece, kept in zip(pieces, rows, strict=True):
            transform = Transform(piece.matrix, doubles=True)
            for start in range(0, len(kept), BLOCK):
                yield partial(decode, piece, transform, kept[start : start + BLOCK])

    antialiased = all(piece.stored.antialiased for piece in pieces)
    return Capture(path, sum(map(len, rows)), degree, up_axis, blocks, antialiased)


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
    return not piece.edits.changes_values and np.array_equal(piece.matrix, np.eye(4))
