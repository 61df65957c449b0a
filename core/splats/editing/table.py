"""A capture's attributes during one edit. It reads what is needed, and notes what changed."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from .. import anchors, packing, states
from ..assembling import Piece
from ..detail import tree
from ..loading import StoredSplats
from ..model import Splats
from ..packing import COLOUR, OPACITY, POSITION, ROTATION, ROTATION_W, SCALE, Attributes, Layout
from ..states import STATE

_LINKED = POSITION, tree.PARENT, tree.NODE
_SPAN = np.int32(-(2**30))  # the bits of SCALE that belong to the colour


@dataclass
class Table:
    """Positions are the mesh's own, so that those of untouched splats keep every bit."""

    layout: Layout
    attributes: Attributes = field(default_factory=dict)
    applied: Floats = field(default_factory=lambda: np.eye(3))
    read: Callable[[list[str]], Attributes] = lambda _names: {}
    changed: set[str] = field(default_factory=set)
    touched: list[Ints] = field(default_factory=list)  # rows in which more than the state changed

    def __post_init__(self) -> None:
        self.need([*_LINKED, STATE])
        self.attributes[STATE] = states.of(self.attributes)
        self.tree = tree.DetailTree.of(self.attributes)
        self._is_lent = False

    def lent(self, read: Callable[[list[str]], Attributes]) -> "Table":
        """A table for the next edit, which spares it reading again. Only its states are its own."""
        wanted = {*_LINKED, *self.layout.without_harmonics().data_types}
        shared = {name: values for name, values in self.attributes.items() if name in wanted}
        for values in shared.values():
            values.flags.writeable = False
        other = copy(self)
        other.attributes, other.read = shared | {STATE: self.states.copy()}, read
        other.changed, other.touched, other._is_lent = set(), [], True
        other.tree = self.tree and self.tree.with_states(other.states)
        return other

    def take_over(self) -> None:
        """Read what was lent afresh, to change it. A script may have changed it with no notice."""
        if self._is_lent:
            self.attributes = {STATE: self.states}
            self.__post_init__()

    def __len__(self) -> int:
        return len(self.states)

    @property
    def states(self) -> Ints:
        return self.attributes[STATE]

    def need(self, names: Iterable[str]) -> None:
        if missing := [name for name in names if name not in self.attributes]:
            self.attributes |= self.read(missing)

    def reader(self, layout: Layout) -> Callable[[Ints], Splats]:
        """A function, for any thread, that gives rows as splats in the capture's own frame."""
        self.need(layout.data_types)
        attributes = {name: self.attributes[name] for name in (POSITION, *layout.data_types)}
        piece = Piece(StoredSplats(attributes, layout, len(self), [], False))
        to_own = np.linalg.inv(self.applied)

        def splats(rows: Ints) -> Splats:
            found = piece.splats(rows)
            found.position = anchors.moved(found.position.T, to_own).T
            return found

        return splats

    def packed(
        self, rows: Ints, before: Splats | None, after: Splats, layout: Layout
    ) -> Attributes:
        """The attributes that make some rows `after`. What has not changed is not rounded again."""
        values = packing.pack(after, layout)
        values[POSITION] = anchors.moved(values[POSITION], self.applied)
        if before is None:
            return values
        higher = [name for name in values if name.startswith(packing.SH.format(""))]
        for names, old, new in (
            ([POSITION], before.position, after.position),
            ([ROTATION, ROTATION_W], before.rotation, after.rotation),
            (higher, before.sh[1:], after.sh[1:]),
            ([OPACITY], before.logit_opacity, after.logit_opacity),
        ):
            if np.array_equal(old, new):
                values = {name: each for name, each in values.items() if name not in names}
        if np.allclose(before.sh[0], after.sh[0], rtol=0, atol=1e-5):
            del values[COLOUR]
            if values[SCALE].ndim == 1:
                values[SCALE] = values[SCALE] & ~_SPAN | self.attributes[SCALE][rows] & _SPAN
        return values

    def write(self, rows: Ints, values: dict[str, NDArray[Any]]) -> None:
        for name, new in values.items():
            if not np.array_equal(self.attributes[name][rows], new):
                self.attributes[name][rows] = new
                self.changed.add(name)
        if values.keys() - {STATE}:
            self.touched.append(rows)
