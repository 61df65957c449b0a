"""What the last render, verification and measurement found. It is not saved with the file."""

from collections import defaultdict
from dataclasses import dataclass

import bpy

from ..core.arrays import Ints
from ..core.stats import Stats
from .instancing.report import Report


@dataclass
class Pass:
    stats: Stats
    uids: Ints
    reasons: Ints


@dataclass
class Results:
    render: Pass | None = None
    verified_db: dict[int, float] | None = None  # by frame
    playback_ms: tuple[float, float] | None = None  # a frame, with culling off and on
    stale_bake: str | None = None  # why the last render did not use the bake
    duplicates: Report | None = None


_by_scene: defaultdict[int, Results] = defaultdict(Results)


def of(scene: bpy.types.Scene) -> Results:
    return _by_scene[scene.session_uid]


def forget() -> None:
    _by_scene.clear()
