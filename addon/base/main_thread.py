"""Handing work from the render thread to the main thread, which owns Blender's data.

A busy main thread is waited for. One that quits or loads a file is itself waiting for the render
thread, so the work is left undone. It never runs on another thread.
"""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from queue import SimpleQueue

import bpy

from ...core.errors import as_user_error, log
from .handlers import Handlers, run_timer

_POLL_SECONDS = 0.02
_WATCH_SECONDS = 0.25
_IDLE_SHARE = 0.05  # of one core
_IDLE_SECONDS, _IDLE_SCRIPT_SECONDS, _MOST_SECONDS = 3, 60, 600


@dataclass
class _Request:
    function: Callable[[], None]
    done: Future[None] = field(default_factory=Future)
    late: bool = False  # nobody waits for it any more


_requests: SimpleQueue[_Request] = SimpleQueue()
_away = threading.Event()  # the main thread will not answer until the render has ended


def is_current() -> bool:
    return threading.current_thread() is threading.main_thread()


def serve(wanted: bool) -> None:
    wanted = wanted and not bpy.app.background
    if wanted != _HANDLERS.is_attached:
        (_drop_requests if wanted else _leave)()
        run_timer(_answer, wanted)
        _HANDLERS.attach(wanted)


def call(function: Callable[[], None], or_later: bool = False) -> bool:
    """Run `function` on the main thread. Returns False if that thread will not answer.

    It is then dropped, since the render's data may be gone by the time that it could run. With
    `or_later`, which is for tidying up, it runs when the main thread is free, in the same file.
    """
    if is_current():
        function()
        return True
    _requests.put(request := _Request(function))
    _wait_for(request.done)
    request.late = or_later and not request.done.done()
    if request.late or request.done.cancel():
        return False
    request.done.result()
    return True


def _wait_for(done: Future[None]) -> None:
    """Wait for a request, unless the process goes idle: Blender is then waiting for us."""
    started = computed_at = in_script_at = time.monotonic()
    while not _away.is_set():
        used = time.process_time()
        if wait([done], _WATCH_SECONDS).done:
            return
        now = time.monotonic()
        if done.running() or time.process_time() - used > _IDLE_SHARE * _WATCH_SECONDS:
            computed_at = now
        if threading.main_thread().ident in sys._current_frames():  # a script may only be asleep
            in_script_at = now
        if (
            now - max(computed_at, in_script_at) > _IDLE_SECONDS
            or now - computed_at > _IDLE_SCRIPT_SECONDS
            or now - started > _MOST_SECONDS
        ):
            log.warning(
                "Octant: Blender stopped answering, so this frame may lack objects or tiles; "
                "render it again if you need it."
            )
            _away.set()


def _answer() -> float:
    _come_back()
    while not _requests.empty():
        request = _requests.get()
        if request.done.set_running_or_notify_cancel():
            try:
                request.function()
                request.done.set_result(None)
            except Exception as error:
                request.done.set_exception(error)
                if request.late:
                    as_user_error(error, "Tidying up after a render")
    return _POLL_SECONDS


def _leave(*_: object) -> None:
    _away.set()


def _come_back(*_: object) -> None:
    _away.clear()


def _drop_requests(*_: object) -> None:
    """Cancel what was asked for another file, or before Octant was last stopped."""
    while not _requests.empty():
        (done := _requests.get().done).cancel()
        done.set_running_or_notify_cancel()
    _come_back()


_HANDLERS = Handlers(
    load_pre=_leave,
    load_post=_drop_requests,
    load_post_fail=_come_back,
    **({"exit_pre": _leave} if hasattr(bpy.app.handlers, "exit_pre") else {}),
)
