"""What a scene stores of its bake, and whether that still fits the scene."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

import bpy

from ....core.progress import Job, finish
from ...scene.camera_fingerprint import fingerprint
from . import scene_fingerprint

RECORD = "octant_bake_v3"
_RECORDS = RECORD, "octant_bake_v2", "octant_bake_v1"


class Unbaked(StrEnum):
    """Why an object that the shot does not always need is left shown."""

    LINKED = "Linked"
    ASSET = "Asset"
    SHARED = "In another scene"
    USED = "Used by others"
    KEYED = "Keyed visibility"
    BLENDED = "Blended animation"
    IN_LIBRARY = "Baked in its library"
    EDITED = "Changed by you"
    MEMBERS = "Some of its members"
    UNLIKE_RENDER = "Differs in renders"


@dataclass
class Bake:
    start: int
    end: int
    objects: int
    camera: str
    id: str = ""
    contents: dict[str, str] = field(default_factory=dict)  # the scene's fingerprints
    selection: str = ""  # a digest of what stayed selected
    lifted: bool = False  # so that a file saved meanwhile can be mended
    unbaked: str = "{}"  # JSON, of the objects' names by reason
    instancers: int = 0  # the scatters and collection instances whose instances it hides

    @property
    def unbaked_names(self) -> dict[str, list[str]]:
        return json.loads(self.unbaked)

    def leave_unbaked(self, reasons: Iterable[tuple[bpy.types.Object, Unbaked]]) -> None:
        names = self.unbaked_names
        for obj, reason in dict.fromkeys(reasons):
            names.setdefault(reason, []).append(obj.name)
        self.unbaked = json.dumps(names)

    def summary(self) -> str:
        more = f" and the instances of {self.instancers:,}" if self.instancers else ""
        return f"{self.objects:,} objects{more}"

    def notes(self) -> list[str]:
        return [
            f'"{first}"{f" and {len(more):,} more" if more else ""} not baked: {reason.lower()}.'
            for reason, (first, *more) in self.unbaked_names.items()
        ]


def of(scene: bpy.types.Scene) -> Bake | None:
    stored = next(filter(None, map(scene.get, _RECORDS)), None)
    return Bake(**stored.to_dict()) if stored else None


def store(scene: bpy.types.Scene, record: Bake | None) -> None:
    for name in _RECORDS:
        scene.pop(name, None)
    if record:
        scene[RECORD] = vars(record)


def outdated_by(scene: bpy.types.Scene) -> str | None:
    """What has changed since the bake, if anything has. It reads every object."""
    return camera_or_range_change(scene) or finish(content_change(scene))


def camera_or_range_change(scene: bpy.types.Scene) -> str | None:
    record = of(scene)
    if record and record.camera != fingerprint(scene):
        return "The camera has changed"
    if record and (scene.frame_start < record.start or scene.frame_end > record.end):
        return "The shot exceeds the bake"
    return None


def content_change(scene: bpy.types.Scene) -> Job[str | None]:
    record = of(scene)
    if not record or not record.contents:
        return None
    return scene_fingerprint.change(record.contents, (yield from scene_fingerprint.of(scene)))
