"""What the command line shows while it works: its own progress, and Blender's log on request."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TextIO

from ....core.progress import Job, T, finish

_FIRST_SECONDS, _LATER_SECONDS = 3, 15  # between lines of progress in a log


@contextmanager
def without_blenders_log() -> Iterator[None]:
    """Silence what Blender and its children write from C. Python's `print` still shows."""
    with ExitStack() as undo, Path(os.devnull).open("w") as nowhere:
        _flush()
        for number, stream, redirect in (
            (1, sys.stdout, redirect_stdout),
            (2, sys.stderr, redirect_stderr),
        ):
            kept = undo.enter_context(
                os.fdopen(os.dup(number), "w", 1, stream.encoding, "backslashreplace")
            )
            undo.callback(os.dup2, kept.fileno(), number)
            os.dup2(nowhere.fileno(), number)
            if _writes_to(stream, number):
                undo.enter_context(redirect(kept))
        undo.callback(_flush)
        yield


class Progress:
    """One line that a terminal overwrites, or now and then a new line in a log."""

    def __init__(self, title: str) -> None:
        self.title, self._shown, self._due = title, "", time.monotonic() + _FIRST_SECONDS

    def retitle(self, title: str) -> None:
        self.title = title

    def run(self, job: Job[T]) -> T:
        try:
            with _noting_signals() as received:
                return finish(job, partial(self._show, received))
        finally:
            if sys.stderr.isatty():
                self._overwrite("")

    def _show(self, signals: list[int], done: float) -> None:
        if signals:
            raise KeyboardInterrupt
        if (line := f"{self.title}: {done:.0%}") == self._shown:
            return
        if sys.stderr.isatty():
            self._overwrite(line)
        elif time.monotonic() > self._due:
            self._shown, self._due = line, time.monotonic() + _LATER_SECONDS
            print(line, file=sys.stderr, flush=True)

    def _overwrite(self, line: str) -> None:
        print(line.ljust(len(self._shown)), end="\r", file=sys.stderr, flush=True)
        self._shown = line


def run(job: Job[T], title: str) -> T:
    return Progress(title).run(job)


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Let a job stop between its steps and tidy up. A second signal ends the process at once.

    The Blender program would swallow Ctrl-C, and a farm's SIGTERM would leave gigabytes behind.
    """
    received: list[int] = []

    def note(number: int, _frame: object) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)

    with ExitStack() as undo:
        for number in {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
            undo.callback(signal.signal, number, signal.signal(number, note) or signal.SIG_DFL)
        yield received


def _writes_to(stream: TextIO, number: int) -> bool:
    try:
        return stream.fileno() == number
    except OSError:  # a caller has redirected it into memory
        return False


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
