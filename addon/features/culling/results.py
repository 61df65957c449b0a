"""What the last render and the last check found in a scene. It is not saved with the file."""

from collections import defaultdict
from dataclasses import dataclass, field

import bpy

from ....core.arrays import Ints
from ....core.findings import Findings
from ....core.stats import Stats
from ...base.session import State


@dataclass
class RenderPass:
    stats: Stats
    uids: Ints
    reasons: Ints


@dataclass
class Results:
    render: RenderPass | None = None
    findings: Findings | None = None  # of the last frame that was measured
    verified_db: dict[int, float] | None = None  # by frame
    playback_ms: tuple[float, float] | None = None  # a frame, with culling off and on
    stale_bake: str | None = None  # why the last render did not use the bake


@dataclass
class _ByScene(State):
    survives_undo = True
    results: defaultdict[int, Results] = field(default_factory=lambda: defaultdict(Results))


def of(scene: bpy.types.Scene) -> Results:
    return _ByScene.get().results[scene.session_uid]
