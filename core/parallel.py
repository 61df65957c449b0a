"""Block-wise numpy work on every core. numpy releases the interpreter lock while it computes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

import numpy as np

from .progress import Job, finish

In = TypeVar("In")
Out = TypeVar("Out")

_POLL_SECONDS = 0.02
WORKERS = min(os.cpu_count() or 1, 4)  # more than this queue up for the lock
MOST_WORKERS = min(os.cpu_count() or 1, 8)  # for blocks so large that they seldom hold it


def mapped(function: Callable[[In], Out], blocks: Iterable[In], workers: int = 0) -> Iterator[Out]:
    """`map` on threads. Unlike `Executor.map` it takes blocks as needed, which bounds memory.

    It uses WORKERS threads, or more `workers`.
    """
    # glibc keeps freed memory only up to the largest buffer yet freed. Freeing a large one first
    # saves each block from faulting its pages in anew, which is a third of an import's time.
    np.empty(30 << 20, np.uint8)
    workers = max(workers, WORKERS)
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[Out]] = deque()
        for block in blocks:
            running.append(pool.submit(function, block))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def each_block(count: int, work: Callable[[slice], Out], size: int) -> Job[list[Out]]:
    """Run `work` on the slices of `size` rows that make up `count`. Its results come in order."""
    blocks = [slice(at, min(at + size, count)) for at in range(0, count, size)]
    results = []
    for result in mapped(work, blocks):
        results.append(result)
        yield len(results) / len(blocks)
    return results


def in_background(job: Job[Out]) -> Job[Out]:
    """Run a job on another thread, so that it neither freezes its caller nor waits for it.

    It waits only when it has yielded 1, so that what follows can still be cancelled.
    """
    done, cancelled, arrived, may_end = 0.0, False, Event(), Event()

    def note(share: float) -> None:
        nonlocal done
        if (done := share) >= 1:
            arrived.set()
            may_end.wait()
        if cancelled:
            raise CancelledError

    with ThreadPoolExecutor(1) as thread:
        try:
            outcome = thread.submit(finish, job, note)
            outcome.add_done_callback(lambda _outcome: arrived.set())
            while not arrived.wait(_POLL_SECONDS):
                yield done
            yield done
            may_end.set()
            while not wait([outcome], _POLL_SECONDS).done:
                yield done
            return outcome.result()
        finally:
            cancelled = True
            may_end.set()
