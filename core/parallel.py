"""Block-wise numpy work on every core. numpy releases the interpreter lock while it computes."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

from .progress import Job

In = TypeVar("In")
Out = TypeVar("Out")

WORKERS = min(os.cpu_count() or 1, 4)  # more than this queue up for the lock


def mapped(function: Callable[[In], Out], blocks: Iterable[In]) -> Iterator[Out]:
    """`map` on threads. Unlike `Executor.map` it takes blocks as needed, which bounds memory."""
    # glibc keeps freed memory only up to the largest buffer yet freed. Freeing a large one first
    # saves each block from faulting its pages in anew, which is a third of an import's time.
    np.empty(30 << 20, np.uint8)
    with ThreadPoolExecutor(WORKERS) as pool:
        running: deque[Future[Out]] = deque()
        for block in blocks:
            running.append(pool.submit(function, block))
            if len(running) > WORKERS:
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
    """Run a job's steps on another thread, so that a long one does not freeze the caller."""
    done = 0.0
    try:
        with ThreadPoolExecutor(1) as thread:
            while True:
                step = thread.submit(next, job)
                while not wait([step], timeout=0.02).done:
                    yield done
                done = step.result()
                yield done
    except StopIteration as end:
        end.__traceback__ = None  # a cycle through it would keep the result in memory
        return end.value
    finally:
        job.close()
