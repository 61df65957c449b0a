"""What Optimize Shot found, and the words for it. The sidebar, terminal and page share them."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from typing import Any

from ..pictures import IDENTICAL_DB
from .costs import Cost, duration, size
from .search import Check

VERSION = 1  # of the JSON
TOO_LARGE = "Failed"
_UNVERIFIED = (
    "The picture is not verified: the plain frame stopped Blender twice, "
    "probably for lack of memory"
)


class Outcome(StrEnum):
    OPTIMIZED = auto()
    UNVERIFIED = auto()  # the frame renders only with Octant
    NOTHING_PAYS = auto()
    PICTURE_DIFFERS = auto()


class State(StrEnum):
    ON = auto()
    OFF = auto()
    OFFERED = auto()
    TAKEN = auto()


@dataclass
class Step:
    name: str
    title: str
    state: State
    finding: str  # one or two sentences
    cost: Cost | None = None  # of the frame with this step
    psnr: float | None = None  # the lowest, of an offer that was verified


@dataclass(frozen=True)
class HeavyObject:
    name: str
    library: str | None
    triangles: int  # as rendered, instances included
    culled: bool
    role: str  # such as "Mirrored in Window"
    share: float | None = None  # of the picture's light, by that route
    pixels: float | None = None  # its width where it shows largest, up to the frame's
    splats: int = 0
    copies: tuple[str, ...] = ()  # others with its name and size, which give no more than it
    copies_culled: int = 0

    def title(self) -> str:
        return f"{self.name} and {len(self.copies):,} like it" if self.copies else self.name

    def weight(self) -> str:
        one = f"{self.splats:,} splats" if self.splats else f"{self.triangles:,} triangles"
        return f"{one} each" if self.copies else one

    def gives(self) -> str:
        unneeded = self.copies_culled and not self.culled
        return self._gives() + (f". Not needed: {self.copies_culled:,}" if unneeded else "")

    def _gives(self) -> str:
        if self.culled or not self.share:
            return self.role
        share = f"{self.share:.1%}" if self.share >= 0.001 else "under 0.1%"
        wide = f", {_width(self.pixels)}" if self.pixels else ""
        return f"{self.role}: {share} of the picture's light{wide}"


@dataclass(frozen=True)
class HeavyTexture:
    name: str
    width: int
    height: int
    memory_bytes: int
    objects: int  # that wear it
    objects_needed: int
    lights_scene: bool  # the world or a lamp has it
    pixels: float | None = None  # the width of the largest of those objects

    def gives(self) -> str:
        if self.lights_scene:
            return "Lights the scene"
        if not self.objects_needed:
            return "Only on objects that the picture does not need"
        many = self.objects_needed > 1
        on = f"On {self.objects_needed:,} needed object{'s' * many}"
        return f"{on}, {'the largest ' * many}{_width(self.pixels)}" if self.pixels else on


@dataclass
class Report:
    file: str
    scene: str
    frame: int
    resolution: tuple[int, int]
    engine: str
    blender: str
    outcome: Outcome
    before: Cost | None  # None if the frame does not fit in memory
    after: Cost | None  # None if nothing was chosen
    changes: list[str]  # such as "render culling"
    check: Check | None  # of what was chosen, or else of what was turned down
    steps: list[Step]
    objects: list[HeavyObject]
    textures: list[HeavyTexture]
    notes: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # what an earlier run had switched on

    @property
    def is_picture_in_doubt(self) -> bool:
        """Whether the scene is left with settings that failed their check, or had none."""
        is_on = any(step.state is State.ON for step in self.steps)
        return is_on and self.outcome in {Outcome.UNVERIFIED, Outcome.PICTURE_DIFFERS}

    def headline(self) -> str:
        if not self.after and self.is_picture_in_doubt:
            return "The scene's own settings change the picture"
        if not self.after:
            pays = self.outcome is Outcome.PICTURE_DIFFERS
            return (
                "The speed-ups would change the picture"
                if pays
                else "Nothing pays: no speed-up was found"
            )
        if not self.before:
            return "The frame now renders"
        gains = []
        if self.after.is_faster_than(self.before):
            gains.append(f"{self.before.seconds / self.after.seconds:.1f}x faster to start a frame")
        if self.after.is_smaller_than(self.before):
            gains.append(f"{1 - self.after.peak_bytes / self.before.peak_bytes:.0%} less memory")
        return ", with ".join(gains)

    def action(self) -> str:
        lists = {"Switched on": self.changes, "Took back": self.dropped}
        if said := [f"{verb} {listed(words)}" for verb, words in lists.items() if words]:
            return ". ".join(said)
        return "The scene's own settings are already the best" if self.after else "Nothing changed"

    def picture(self) -> str:
        if not self.check:
            unverified = self.outcome is Outcome.UNVERIFIED
            return _UNVERIFIED * unverified
        verdict = self.check.verdict
        if not verdict.passed:
            return verdict.fault() + f". {verdict.cause()}" * bool(verdict.blamed)
        count, psnr = len(verdict.decibels), verdict.lowest_psnr
        frames = f"in {count} frames" if count > 1 else "in one frame"
        if psnr >= IDENTICAL_DB:
            return f"The picture is the same: identical {frames}"
        worst = f"the worst spot is {verdict.difference.block:.1%} off"
        return f"The picture is the same: {frames}, {worst} ({psnr:.0f} dB, noise included)"

    def summary(self) -> str:
        offers = [step.title for step in self.steps if step.state is State.OFFERED]
        offered = (
            f"Offered, as it changes the scene's structure: {listed(offers)}" if offers else ""
        )
        parts = self.headline(), self.action(), self.picture(), offered
        return " ".join(f"{each}." for each in parts if each)

    def columns(self) -> tuple[str, ...]:
        return ("", "Before", "After") if self.after else ("", "Plain frame")

    def figures(self) -> list[tuple[str, ...]]:
        """The rows of a small table, with the figure before and, if there is one, after."""
        costs = [self.before, *filter(None, [self.after])]
        return [
            ("Time", *(duration(each.seconds) if each else TOO_LARGE for each in costs)),
            ("Memory", *(size(each.peak_bytes) if each else TOO_LARGE for each in costs)),
        ]

    def basis(self) -> str:
        return (
            f"Frame {self.frame} at {self.resolution[0]} by {self.resolution[1]} pixels and one "
            "sample, which is the cost of starting it. More samples take as long as ever. "
            f"{self.columns()[1]} has render culling and reduced detail off."
        )

    def as_data(self) -> dict[str, Any]:
        """Plain values for JSON."""
        data = {"version": VERSION, "summary": self.summary(), **asdict(self)}
        data["verification"] = None
        del data["check"]
        if self.check:
            verdict = self.check.verdict
            data["verification"] = {
                "passed": verdict.passed,
                "psnr_by_frame": {str(frame): psnr for frame, psnr in verdict.decibels.items()},
                "worst_frame": verdict.frame,
                "worst_block": verdict.difference.block,
                "brightness": verdict.difference.brightness,
                "blamed": verdict.blamed,
            }
        for name in ("objects", "textures"):
            for row, heavy in zip(data[name], getattr(self, name), strict=True):
                row["gives"] = heavy.gives()
        return data


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _width(pixels: float) -> str:
    return f"up to {pixels:,.0f} px wide" if pixels >= 1 else "under a pixel wide"
