"""Long work is a generator of the share done, so that its caller can show progress or stop it."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

T = TypeVar("T")
Job = Generator[float, None, T]


def finish(job: Job[T], show: Callable[[float], None] = lambda _done: None) -> T:
    """Run a job to its end."""
    try:
        while True:
            show(next(job))
    except StopIteration as end:
        return end.value
    finally:
        job.close()


def part(job: Job[T], start: float, end: float) -> Job[T]:
    """A job as the stretch from `start` to `end` of a longer one."""
    try:
        while True:
            yield start + (end - start) * next(job)
    except StopIteration as done:
        return done.value
    finally:
        job.close()


def in_turn(jobs: Sequence[Job[T]]) -> Job[list[T]]:
    """Several jobs as one, each an equal share of it."""
    results = []
    for number, job in enumerate(jobs):
        results.append((yield from part(job, number / len(jobs), (number + 1) / len(jobs))))
    return results
