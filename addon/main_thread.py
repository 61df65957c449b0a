"""Handing work from the render thread to the main thread, which owns Blender's data."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue

import bpy

from .handlers import run_timer

_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 3

_requests: SimpleQueue[tuple[Callable[[], None], Future[None]]] = SimpleQueue()
_clients: set[str] = set()


def is_current() -> bool:
    return threading.current_thread() is threading.main_thread()


def serve(client: str, wanted: bool) -> None:
    (_clients.add if wanted and not bpy.app.background else _clients.discard)(client)
    run_timer(_answer, bool(_clients))


def call(function: Callable[[], None]) -> None:
    """Returns once `function` has run."""
    if is_current() or not ask(function, _PATIENCE_SECONDS):
        function()


def ask(function: Callable[[], None], seconds: float) -> bool:
    """False if the main thread gave no answer: on quitting, it is waiting for this one."""
    done: Future[None] = Future()
    _requests.put((function, done))
    wait([done], seconds)
    if done.cancel():
        return False
    done.result()
    return True


def _answer() -> float:
    while not _requests.empty():
        function, done = _requests.get()
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(function())
            except Exception as error:
                done.set_exception(error)
    return _POLL_SECONDS
