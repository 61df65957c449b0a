"""All that is to be reduced, for one frame or for a range of them."""

from dataclasses import dataclass, field
from enum import IntEnum

import bpy

from ...base import stamps

Steps = tuple[tuple[int, int], ...]  # each value, after the frame from which it holds


class Purpose(IntEnum):
    RENDER = 1  # a running one
    VIEWPORT = 2
    FARM = 3  # the only one that is saved

    def mark(self, *parts: bpy.types.ID) -> None:
        for part in parts:
            part[stamps.DETAIL_PART], part.is_runtime_data = self.value, self is not Purpose.FARM


@dataclass
class StandIn:
    holders: dict[int, bpy.types.Object]  # by level; one that has none is the mesh itself
    steps: Steps
    vertices: int  # of the mesh that they stand for
    as_instance: bool


@dataclass
class Instances:
    table: bpy.types.Object  # a vertex for each instance: its scale, and its stand-in or -1
    stand_ins: bpy.types.Collection | None


@dataclass
class Plan:
    values: dict[tuple[bpy.types.ID, str], Steps] = field(default_factory=dict)  # by data path
    stand_ins: dict[bpy.types.Object, StandIn] = field(default_factory=dict)
    scatters: dict[bpy.types.Object, Instances] = field(default_factory=dict)
    images: dict[bpy.types.Image, bpy.types.Image] = field(default_factory=dict)

    def blocks(self) -> set[bpy.types.ID]:
        return {*(block for block, _ in self.values), *self.stand_ins, *self.scatters, *self.images}

    def parts(self) -> set[bpy.types.ID]:
        """What Octant has made for it."""
        found = {holder for each in self.stand_ins.values() for holder in each.holders.values()}
        found |= {part for each in self.scatters.values() for part in (each.table, each.stand_ins)}
        return (found | {*self.images.values()}) - {None}

    def without(self, blocks: set[bpy.types.ID]) -> "Plan":
        """An object takes its curve with it."""
        blocks = blocks | {each.data for each in blocks if each.id_type == "OBJECT"}
        return Plan(
            {key: steps for key, steps in self.values.items() if key[0] not in blocks},
            {obj: each for obj, each in self.stand_ins.items() if obj not in blocks},
            {obj: each for obj, each in self.scatters.items() if obj not in blocks},
            {image: each for image, each in self.images.items() if image not in blocks},
        )

    def counts(self) -> dict[str, int]:
        """How many of each kind of thing it reduces."""
        kinds = [block.id_type for block in {block for block, _ in self.values}]
        found = {"subdivisions": kinds.count("OBJECT"), "curves": kinds.count("CURVE")}
        found |= {"meshes": len(self.stand_ins), "scatters": len(self.scatters)}
        smaller = [each for each in self.images.values() if not each.filepath]
        found |= {"images": len(smaller), "skies": kinds.count("WORLD")}
        return {kind: n for kind, n in found.items() if n}
