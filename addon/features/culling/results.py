"""What the last render and the last check found in a scene. It is not saved with the file."""

from collections import defaultdict
from dataclasses import dataclass, field

import bpy

from ....core.arrays import Floats, Ints
from ....core.findings import Findings
from ....core.stats import Stats
from ....core.verdict import Verdict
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
    verdict: Verdict | None = None
    sheet: Floats | None = None  # its worst frame: unculled, culled, difference
    playback_ms: tuple[float, float] | None = None  # a frame, with culling off and on
    render_seconds: tuple[float, float] | None = None  # likewise, at one sample
    render_bytes: tuple[int, int] | None = None  # the peak of that render's process
    stale_bake: str | None = None  # why the last render did not use the bake

    def add_checks_to(self, stats: Stats) -> None:
        stats.playback_ms = self.playback_ms
        stats.render_seconds, stats.render_bytes = self.render_seconds, self.render_bytes
        if verdict := self.verdict:
            stats.verified, stats.verified_db = verdict.passed, verdict.lowest_psnr
            stats.verified_block = verdict.difference.block
            stats.verified_brightness = verdict.difference.brightness
            stats.blamed = list(verdict.blamed)


@dataclass
class _ByScene(State):
    survives_undo = True
    results: defaultdict[int, Results] = field(default_factory=lambda: defaultdict(Results))


def of(scene: bpy.types.Scene) -> Results:
    return _ByScene.get().results[scene.session_uid]
