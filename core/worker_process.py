"""A process that works for this one, so that Blender keeps no thread and survives a decoder.

The caller's side is `WorkerProcess`, which only ever runs on the calling thread. The other side is
a function that is given its end of the pipe, and that returns when the pipe closes.
"""

import itertools
import logging
import logging.handlers
import math
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from threading import Lock
from typing import Any

from .errors import OctantError, log

Pipe = Any  # a multiprocessing connection, whose class depends on the platform
Launch = Callable[[], tuple[Pipe, Callable[[], object]]]  # gives the pipe, and a way to end it

_TRIAL_SECONDS, _MOST_DEATHS = 0.5, 3

# Pickles name our package, which Blender mounts under `bl_ext`, so it gets the same name there.
_BOOT = """
import importlib, multiprocessing.connection, os, sys, traceback, types
try:
    sys.path[:], sys.pycache_prefix, sys.dont_write_bytecode = {settings!a}
    name = ""
    for part in {package!a}.split("."):
        name += "." * bool(name) + part
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = []
    sys.modules[name].__path__.append({folder!a})
    pipe = multiprocessing.connection.{kind}({handle})
    importlib.import_module({module!a}).{function}(pipe)
except BaseException:
    traceback.print_exc()
os._exit(0)
"""


class Word(Enum):
    """What a message is. Each is (word, ticket, value)."""

    DO = auto()
    CANCEL = auto()
    TELL = auto()  # needs no answer
    HELLO = auto()
    HALFWAY = auto()
    DONE = auto()
    LOG = auto()


def launch(
    serve: Callable[[Pipe], None], interpreter: Sequence[str], **environment: str
) -> tuple[Pipe, Callable[[], object]]:
    """Run `serve` in a new process. `interpreter` is a command that takes Python code last.

    multiprocessing's own start would run the user's script a second time.
    """
    ours, theirs = multiprocessing.Pipe()
    code = _BOOT.format(
        settings=(list(map(str, sys.path)), sys.pycache_prefix, sys.dont_write_bytecode),
        package=__name__.rsplit(".", 2)[0],
        folder=str(Path(__file__).parent.parent),
        kind=type(theirs).__name__,
        handle=theirs.fileno(),
        module=serve.__module__,
        function=serve.__name__,
    )
    options: dict[str, Any]
    if sys.platform == "win32":
        os.set_handle_inheritable(theirs.fileno(), True)
        handles = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [theirs.fileno()]})
        options = {"startupinfo": handles, "creationflags": subprocess.CREATE_NO_WINDOW}
    else:  # in a session of its own, Ctrl C in a terminal does not reach it
        options = {"pass_fds": [theirs.fileno()], "start_new_session": True}
    with theirs:
        process = subprocess.Popen(
            [*interpreter, code],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=os.environ | environment,
            **options,
        )

    def end() -> None:
        process.kill()
        process.wait()

    return ours, end


@dataclass
class _Order:
    name: str
    request: Callable[[], object]
    future: Future[Any]
    sent_at: float | None = None
    is_halfway: bool = False
    deaths: int = 0  # of workers that had it, which make it a suspect


class WorkerProcess:
    """Starts on the first order, and again if it dies. Futures finish only inside `receive`."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._tickets = launch, itertools.count()
        self._orders: dict[int, _Order] = {}
        self._pipe: Pipe = None
        self._end: Callable[[], object] = lambda: None
        self._started_at = math.inf

    def submit(self, name: str, request: Callable[[], object]) -> tuple[int, Future[Any]]:
        """Order some work, and get its ticket. The future is running once the work is halfway.

        `request` makes the message, anew for each worker that is sent it.
        """
        order = self._orders[ticket := next(self._tickets)] = _Order(name, request, Future())
        self._dispatch()
        return ticket, order.future

    def cancel(self, ticket: int) -> None:
        """Ask for an early end. The future still finishes, once the worker has let go of it."""
        if not (order := self._orders.get(ticket)):
            return
        if order.sent_at is not None:
            self._send(Word.CANCEL, ticket)
        else:
            self._fail(ticket, "was cancelled; retry it")

    def tell(self, news: object) -> None:
        if self._pipe:
            self._send(Word.TELL, value=news)

    def receive(self, seconds: float, wait: float = 0.0) -> None:
        """Take in answers for about `seconds` at most, waiting up to `wait` for the first."""
        try:
            has_more = self._pipe and self._pipe.poll(wait)
            deadline = time.monotonic() + seconds
            while has_more:
                self._take(*self._pipe.recv())
                has_more = time.monotonic() < deadline and self._pipe.poll()
        except (EOFError, OSError):
            self._note_death()
        self._dispatch()

    def stop(self) -> None:
        self._hang_up()
        for ticket in list(self._orders):
            self._fail(ticket, "was cancelled; retry it")

    def _hang_up(self) -> None:
        if self._pipe:
            self._pipe.close()
            self._end()
        self._pipe, self._started_at = None, math.inf

    def _take(self, word: Word, ticket: int, value: Any) -> None:
        if word is Word.HELLO:
            self._started_at = time.monotonic()
        elif word is Word.LOG:
            log.handle(value)
        elif word is Word.DONE:
            self._orders.pop(ticket).future.set_result(value)
        else:
            order = self._orders[ticket]
            order.is_halfway = True
            if not order.future.running():
                order.future.set_running_or_notify_cancel()

    def _dispatch(self) -> None:
        # Suspects go alone, so that the next death tells which file is to blame.
        if any(map(self._is_on_trial, self._orders.values())):
            return
        unsent = {ticket: order for ticket, order in self._orders.items() if order.sent_at is None}
        for ticket in [ticket for ticket in unsent if unsent[ticket].deaths][:1] or unsent:
            try:
                if not self._pipe:
                    self._pipe, self._end = self._launch()
            except OSError as error:
                self._fail(ticket, _no_worker(error.strerror or "it was refused"))
                continue
            unsent[ticket].sent_at = time.monotonic()
            self._send(Word.DO, ticket, unsent[ticket].request())

    def _is_on_trial(self, order: _Order) -> bool:
        """Whether it is a suspect at work. One that only waits for a server holds up no other."""
        if not order.deaths or order.sent_at is None:
            return False
        since = max(order.sent_at, self._started_at)
        return order.is_halfway or time.monotonic() - since < _TRIAL_SECONDS

    def _send(self, word: Word, ticket: int = -1, value: object = None) -> None:
        with suppress(OSError):  # it has died, and the next `receive` finds that out
            self._pipe.send((word, ticket, value))

    def _note_death(self) -> None:
        crash = "crashed its decoder twice; copy it again, or close other programs"
        clause = crash if self._started_at < math.inf else _no_worker("see the console")
        for ticket, order in list(self._orders.items()):
            if self._is_on_trial(order) or order.deaths == _MOST_DEATHS:
                self._fail(ticket, clause)
            order.deaths += order.sent_at is not None
            order.sent_at, order.is_halfway = None, False
        self._hang_up()

    def _fail(self, ticket: int, clause: str) -> None:
        order = self._orders.pop(ticket)
        order.future.set_exception(OctantError(f"{order.name} {clause}."))


def _no_worker(cause: str) -> str:
    return (
        f"needs Octant's worker process, which could not start ({cause}); "
        "let Blender run its own Python, and retry"
    )


class Caller:
    """The worker's end of the pipe, which any of its threads may answer through."""

    def __init__(self, pipe: Pipe) -> None:
        self._pipe, self._lock = pipe, Lock()

    def send(self, word: Word, ticket: int = -1, value: object = None) -> None:
        with self._lock, suppress(OSError):  # the caller has gone, and the worker is ending
            self._pipe.send((word, ticket, value))

    def put_nowait(self, record: logging.LogRecord) -> None:
        self.send(Word.LOG, value=record)

    def take_the_log(self) -> None:
        log.addHandler(logging.handlers.QueueHandler(self))  # type: ignore[arg-type]

    def messages(self) -> Iterator[tuple[Word, int, Any]]:
        """What the caller sends, until it hangs up or dies."""
        self.send(Word.HELLO)
        while True:
            try:
                yield self._pipe.recv()
            except (EOFError, OSError):
                return
