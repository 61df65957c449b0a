"""Rendering a saved shot as F12 does, and what that cost. It runs in a second Blender."""

import time
from dataclasses import dataclass
from pathlib import Path

from ....core import process_memory
from ....core.optimizing import costs
from ...base.render_result import save_render
from .. import small_renders
from ..cli import scene_setup
from ..statistics import scene_stats


@dataclass(frozen=True)
class Frame:
    picture: Path
    seconds: float
    peak_bytes: int
    objects_culled: int

    @property
    def time(self) -> str:
        return costs.duration(self.seconds)

    @property
    def memory(self) -> str:
        return costs.size(self.peak_bytes)


def render(blend: Path, picture: Path, with_octant: bool) -> Frame:
    """The time is the whole frame's: Octant's work, Cycles' preparing, sampling and denoising."""
    scene = scene_setup.open_file(blend)
    scene.octant.cull_render = scene.octant.reduce_detail = with_octant
    start = time.perf_counter()
    small_renders.run(scene)
    cost = time.perf_counter() - start, process_memory.peak_bytes()
    save_render(scene, picture)
    stats = scene_stats(scene).render
    return Frame(picture, *cost, stats.objects_culled if stats else 0)


def gains(before: Frame, after: Frame) -> tuple[str, str]:
    """How time and memory compare, in words that are true of a loss too."""

    def words(ratio: float, better: str, worse: str) -> str:
        times = f"{max(ratio, 1 / ratio):.1f}"
        return "the same" if times == "1.0" else f"{times}x {better if ratio > 1 else worse}"

    return (
        words(before.seconds / after.seconds, "faster", "slower"),
        words(before.peak_bytes / after.peak_bytes, "less", "more"),
    )
