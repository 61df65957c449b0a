"""Finding the few suspects, among many, that account for a fault."""

from collections.abc import Callable
from itertools import pairwise

from .progress import Job

_LEAST_SHARE = 0.15  # of the fault; a suspect that mends less is not named
_MOST_NAMED = 3


def culprits(count: int, mended: Callable[[int], float], most_trials: int) -> Job[list[int]]:
    """The suspects that mend the most, worst first.

    `mended(n)` is the share of the fault that goes when the first n suspects are put back. Trying
    only such runs also finds suspects that matter together, like a mirror and what it shows.
    """
    shares = {0: 0.0, count: 1.0}

    def runs() -> list[tuple[int, int]]:
        rises = {(a, b): shares[b] - shares[a] for a, b in pairwise(sorted(shares))}
        return sorted((run for run in rises if rises[run] >= _LEAST_SHARE), key=lambda r: -rises[r])

    for trial in range(most_trials):
        if not (wide := [run for run in runs()[:_MOST_NAMED] if run[1] - run[0] > 1]):
            break
        # The shortest first, so that the trials are enough to name at least one.
        middle = sum(min(wide, key=lambda run: run[1] - run[0])) // 2
        shares[middle] = mended(middle)
        yield (trial + 1) / most_trials
    return [start for start, end in runs() if end - start == 1][:_MOST_NAMED]
