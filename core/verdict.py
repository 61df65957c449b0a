"""What Verify found, and the words for it."""

from dataclasses import dataclass

from .differences import Difference

DETAIL = "detail in"  # before the name of what was reduced


@dataclass(frozen=True)
class Verdict:
    decibels: dict[int, float]  # the PSNR by frame, noise included
    frame: int  # the worst
    difference: Difference  # in that frame
    blamed: list[str]  # such as '"Tower"' or 'culled instances of "Forest"'

    @property
    def passed(self) -> bool:
        return self.difference.severity <= 1

    @property
    def lowest_psnr(self) -> float:
        return min(self.decibels.values())

    def fault(self) -> str:
        found = self.difference
        if not found.block_fails:
            way = "brighter" if found.brightness > 0 else "darker"
            return f"Frame {self.frame} is {abs(found.brightness):.1%} {way}"
        region = found.region
        row = ("bottom", "middle", "top")[int(1.5 * (region.bottom + region.top))]
        column = (" left", "", " right")[int(1.5 * (region.left + region.right))]
        return f"Frame {self.frame} is {found.block:.0%} off at the {row}{column}"

    def cause(self) -> str:
        return f"It lacks {', '.join(self.blamed)}" if self.blamed else "No one object is to blame"

    def sentence(self) -> str:
        if self.passed:
            frame = min(self.decibels, key=self.decibels.__getitem__)
            return (
                f"The picture is the same: at worst {self.decibels[frame]:.1f} dB at frame {frame}"
            )
        if self.blamed and self.blamed[0].startswith(DETAIL):
            return (
                f"Reduced detail changes the picture. {self.fault()}. {self.cause()}; "
                "lower Pixel Error or set Never Reduce, and prepare again if it is prepared"
            )
        remedy = "set Never Cull on that" if self.blamed else "cull less"
        return (
            f"Culling changes the picture. {self.fault()}. "
            f"{self.cause()}; {remedy}, and bake again if the scene is baked"
        )
