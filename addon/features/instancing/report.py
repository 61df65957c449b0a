"""What a search for duplicates found, in a form that outlives the objects."""

from collections import defaultdict
from dataclasses import dataclass, field

import bpy

from ...base.session import State
from .finding import Duplicates


@dataclass(frozen=True)
class Line:
    label: str
    uids: frozenset[int]
    meshes_saved: int = 0
    bytes_saved: int = 0


@dataclass(frozen=True)
class Report:
    groups: list[Line]
    staying: list[Line]  # by reason

    @property
    def objects(self) -> int:
        return sum(len(line.uids) for line in self.groups)

    @property
    def meshes_saved(self) -> int:
        return sum(line.meshes_saved for line in self.groups)

    @property
    def megabytes_saved(self) -> float:
        return sum(line.bytes_saved for line in self.groups) / 1e6

    def sentence(self, verb: str) -> str:
        merged = f"{self.objects:,} objects {verb} {len(self.groups):,} instancer"
        merged += "s" * (len(self.groups) > 1)
        saved = f"saving {self.meshes_saved:,} meshes and about {self.megabytes_saved:,.1f} MB"
        stay = ", ".join(f"{line.label.lower()} {len(line.uids):,}" for line in self.staying)
        found = f"{merged}, {saved}" if self.groups else "No duplicates can be instanced"
        return f"{found}; staying: {stay}" if stay else found


@dataclass
class _Reports(State):
    survives_undo = True
    by_scene: dict[int, Report | None] = field(default_factory=dict)


def last(scene: bpy.types.Scene) -> Report | None:
    return _Reports.get().by_scene.get(scene.session_uid)


def keep(scene: bpy.types.Scene, found: Report | None) -> None:
    _Reports.get().by_scene[scene.session_uid] = found


def of(duplicates: Duplicates) -> Report:
    groups = [
        Line(each.objects[0].name, _uids(each.objects), each.meshes_saved, each.bytes_saved)
        for each in duplicates.groups
    ]
    by_reason = defaultdict(list)
    for obj, reason in duplicates.staying.items():
        by_reason[reason.value].append(obj)
    return Report(groups, [Line(label, _uids(by_reason[label])) for label in sorted(by_reason)])


def _uids(objects: list[bpy.types.Object]) -> frozenset[int]:
    return frozenset(obj.session_uid for obj in objects)
