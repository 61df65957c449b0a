"""Threads that never keep Blender from quitting, as an executor's do while a disk is silent."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

T = TypeVar("T")

_unfinished: set[Future[Any]] = set()  # of the process: a task can outlive its file's session


def wait_for_all() -> None:
    """Wait until no worker runs. That holds until the main thread submits again."""
    wait(_unfinished.copy())
    time.sleep(0.001)  # for the last to get back to its queue


class Workers:
    def __init__(self, count: int) -> None:
        self._count = count
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        for _ in range(count):
            Thread(target=self._work, name="Octant", daemon=True).start()

    def submit(self, task: Callable[..., T], *arguments: object) -> Future[T]:
        future: Future[T] = Future()
        _unfinished.add(future)
        future.add_done_callback(_unfinished.discard)
        self._tasks.put((partial(task, *arguments), future))
        return future

    def stop(self) -> None:
        for _ in range(self._count):
            self._tasks.put(None)

    def _work(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        """Run one task. It is a call of its own so that an idle thread holds no result."""
        if not (given := self._tasks.get()):
            return False
        task, future = given
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)
        return True
