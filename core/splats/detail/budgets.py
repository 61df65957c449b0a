"""Budgets of splats that follow how fast a machine draws them."""

from dataclasses import dataclass

FEWEST = 100_000  # below this a capture is hard to recognise, and little faster


@dataclass
class AdaptiveBudget:
    splats: int
    ceiling: int = 2**31

    def adapt(self, load: float, wanted: int) -> None:
        """Learn from a frame that took `load` times its allowance, with `wanted` splats to show.

        It falls quickly and rises slowly. Near the target it stays, so that the picture is steady.
        """
        factor = 1 if 0.75 <= load <= 1.1 else min(max(0.9 / max(load, 1e-9), 0.25), 1.5)
        lowered = min(self.splats, wanted) if factor < 1 else self.splats
        most = min(max(wanted, self.splats), self.ceiling)
        self.splats = max(min(int(lowered * factor), most), FEWEST)

    def lower_ceiling(self) -> bool:
        """Stay well under a budget for which memory ran out. False if there is no lower one."""
        before = self.splats
        self.splats = self.ceiling = max(before // 2, FEWEST)
        return self.splats < before


def shared_out(budget: int, wanted: list[int]) -> list[int]:
    """A budget as shares in proportion to what each wants. Only one that wants none gets none."""
    total = max(sum(wanted), budget)
    return [max(count * budget // total, min(count, 1)) for count in wanted]
