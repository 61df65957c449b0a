"""Putting shapes together into objects, scatters, collections and whole scenes."""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import IntFlag
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Columns, Floats, Ints, Mask
from .caster import Ray
from .cells import Cells
from .lighting import LAMP, placed
from .shapes import Copies, Shape, stretches
from .soup import merged

# A model that is repeated beyond these is drawn as one shape.
_MOST_COPIES, _MOST_UNITS = 2_000_000, 200_000
_IDENTITY = np.eye(4, dtype=np.float32)


class Trait(IntFlag):
    EMITS = 1
    BOUNDLESS = 2  # it may draw outside its shape's bounds
    MISSING = 4  # it could not be read, so nothing is known of what falls on it
    DEFORMS = 8  # while the shutter is open, in a way that cannot be followed
    PORTAL = 16
    OPTED_OUT = 32
    KEYED = 64  # it has visibility keys
    FUSED = 128  # it is part of a larger shape somewhere


@dataclass(eq=False)
class Units(Columns):
    """What can be hidden as one: an object, a scatter's cell, or a member of an instance."""

    owners: Ints  # the placement that brought it
    members: Ints  # the id of its object within an instanced collection, or -1
    cells: Ints  # or -1
    traits: Ints
    triangles: Ints
    scales: Floats  # the most by which the model lengthens anything in the object's own space

    @classmethod
    def of(cls, traits: Ints | list[int], triangles: Ints | list[int]) -> "Units":
        none = np.full(len(traits), -1, np.int32)
        columns = np.array(traits, np.uint8), np.array(triangles, np.int64), np.ones(len(none))
        return cls(none, none, none, *columns)

    def have(self, traits: int) -> Mask:
        return self.traits & int(traits) != 0


class Piece(NamedTuple):
    """One unit with one shape, as most objects are."""

    shape: Shape | None = None
    traits: int = 0
    triangles: int = 0
    lamps: NDArray[Any] | None = None


@dataclass(eq=False)
class Model:
    shapes: list[Shape]
    copies: Copies
    lamps: NDArray[Any]
    units: Units
    cells: Cells | None = None

    @cached_property
    def fused(self) -> Piece:
        traits = int(np.bitwise_or.reduce(self.units.traits, initial=0))
        shape = merged(self.shapes, self.copies)
        lamps = self.lamps if len(self.lamps) else None
        return Piece(shape, traits & ~int(Trait.FUSED), int(self.units.triangles.sum()), lamps)


class Placement(NamedTuple):
    what: Piece | Model
    matrix: Floats = _IDENTITY
    rays: int = Ray.ANY
    steady: bool = True
    traits: int = 0
    member: int = -1


def scattered(
    sources: list[Placement], source_of: Ints, matrices: Floats, unit_of: Ints, unit_count: int
) -> Model:
    """Instances of the sources, whose own matrices are not used, grouped into units."""
    pieces = [s.what.fused if isinstance(s.what, Model) else s.what for s in sources]
    shapes = [piece.shape for piece in pieces if piece.shape]
    drawn = np.array([piece.shape is not None for piece in pieces], bool)
    rays = np.array([source.rays for source in sources], np.uint8)
    steady = np.array([source.steady for source in sources], bool)
    index = np.cumsum(drawn) - 1
    copies = Copies.of(index[source_of], matrices, unit_of, rays[source_of], steady[source_of])
    traits, lamps = np.zeros(unit_count, np.uint8), [np.zeros(0, LAMP)]
    for number, piece in enumerate(pieces):
        if piece.traits:
            rows = np.flatnonzero(source_of == number)
            traits[unit_of[rows]] |= np.uint8(piece.traits)
            if piece.lamps is not None:
                lamps.append(placed(piece.lamps, matrices[rows], unit_of[rows]))
    sizes = np.array([piece.triangles for piece in pieces], float)
    units = Units.of(traits, np.bincount(unit_of, sizes[source_of], unit_count).astype(int))
    copies = copies if drawn.all() else copies[drawn[source_of]]
    return Model(shapes, copies, np.concatenate(lamps), units)


def assembled(placements: list[Placement]) -> Model:
    """The placements in one space. A unit's owner is the index of the one that it came with."""
    groups: defaultdict[Model, list[int]] = defaultdict(list)
    models, single = [], list[int]()
    for index, (what, *_) in enumerate(placements):
        (groups[what] if isinstance(what, Model) else single).append(index)
    for model, owners in groups.items():
        count, units = len(owners), model.units
        if count == 1 or (
            count * len(model.copies) <= _MOST_COPIES and count * len(units) <= _MOST_UNITS
        ):
            models.append(_repeated(model, [placements[i] for i in owners], owners))
            continue
        single += owners
        left = units[units.members >= 0]
        left.owners[:], left.traits[:], left.triangles[:] = owners[0], Trait.FUSED, 0
        models.append(replace(EMPTY, units=left))
    return joined([_of_pieces([placements[i] for i in single], single), *models])


def joined(models: list[Model]) -> Model:
    if len(full := [model for model in models if len(model.units)]) < 2:
        return (full or models)[0]
    shapes: list[Shape] = []
    copies, lamps, first = [], [], 0
    for model in full:
        own = model.copies
        copies.append(replace(own, shapes=own.shapes + len(shapes), units=own.units + first))
        lamps.append(model.lamps.copy())
        lamps[-1]["unit"] += first
        shapes += model.shapes
        first += len(model.units)
    units = Units.joined([model.units for model in full])
    return Model(shapes, Copies.joined(copies), np.concatenate(lamps), units)


def _columns(placements: list[Placement]) -> tuple[Floats, Ints, Mask, Ints, Ints]:
    matrices = np.array([each.matrix for each in placements], np.float32).reshape(-1, 4, 4)
    rays, steady, traits, members = np.array([p[2:] for p in placements], int).reshape(-1, 4).T
    return matrices, rays.astype(np.uint8), steady > 0, traits.astype(np.uint8), members


def _of_pieces(placements: list[Placement], owners: list[int]) -> Model:
    pieces = [p.what.fused if isinstance(p.what, Model) else p.what for p in placements]
    matrices, rays, steady, traits, members = _columns(placements)
    numbers: dict[Shape, int] = {}
    shapes = [numbers.setdefault(p.shape, len(numbers)) if p.shape else -1 for p in pieces]
    copies = Copies.of(shapes, matrices, np.arange(len(pieces)), rays, steady)
    lamps = [
        placed(piece.lamps, matrices[row : row + 1], np.array([row]))
        for row, piece in enumerate(pieces)
        if piece.lamps is not None
    ]
    units = Units.of([p.traits for p in pieces], [p.triangles for p in pieces])
    units.owners, units.members = np.array(owners, np.int32), members
    units.traits |= traits
    units.scales = stretches(matrices)
    lit = np.concatenate([np.zeros(0, LAMP), *lamps])
    return Model(list(numbers), copies[copies.shapes >= 0], lit, units)


def _repeated(model: Model, placements: list[Placement], owners: list[int]) -> Model:
    matrices, rays, steady, traits, members = _columns(placements)
    count, own, size = len(placements), model.copies, len(model.units)
    firsts = np.arange(count, dtype=np.int32) * size
    in_place = count == 1 and np.array_equal(matrices[0], _IDENTITY)
    copies = Copies.of(
        np.tile(own.shapes, count),
        own.matrices if in_place else matrices[:, None] @ own.matrices,
        (firsts[:, None] + own.units).ravel(),
        (rays[:, None] & own.rays).ravel(),
        (steady[:, None] & own.steady).ravel(),
    )
    units = model.units[np.tile(np.arange(size), count)]
    units.owners = np.repeat(np.array(owners, np.int32), size)
    units.members = np.where(units.members < 0, np.repeat(members, size), units.members)
    units.traits |= np.repeat(traits, size)
    units.scales *= np.repeat(stretches(matrices), size)
    lamps = placed(model.lamps, matrices, firsts, keep_units=True)
    return Model(model.shapes, copies, lamps, units)


EMPTY = _of_pieces([], [])
