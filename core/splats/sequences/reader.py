"""Reading a sequence's coming frames on a thread, within a memory budget."""

from concurrent.futures import CancelledError, Future
from dataclasses import replace

from ...errors import OctantError
from ...progress import finish
from ...threads import Workers
from ..loading import StoredSplats
from .frames import Source


class Reader:
    """Keeps the frames that are due, and with the room that is left, those last shown."""

    def __init__(self, frame_bytes: int) -> None:
        self._frame_bytes = frame_bytes  # of the largest, which sets how many fit
        self._held: dict[Source, Future[StoredSplats | None]] = {}  # the first to go comes first
        self._faults: dict[Source, str] = {}
        self._workers: Workers | None = None

    @property
    def bytes(self) -> int:
        done = (each for each in self._held.values() if each.done() and not each.exception())
        return sum(map(size_of, filter(None, (each.result() for each in done))))

    def get(self, source: Source) -> StoredSplats:
        """A frame's splats, waiting for them if need be. The arrays are shared, so only read."""
        if source not in self._faults:
            future = self._held.get(source)
            if not future or future.cancel():  # it would wait behind others
                self._held[source] = future = Future()
                self._read(source, future)
            try:
                stored = future.result()
            finally:
                del self._held[source]
            if stored:
                self._held[source] = future
                return replace(stored, attributes=dict(stored.attributes))
        raise OctantError(self.fault_of(source))

    def fault_of(self, source: Source) -> str:
        """Why it could not be read, if that has been tried."""
        return self._faults.get(source, "")

    def expect(self, due: list[Source], budget: int) -> None:
        """Start on as many of these as fit, the first first, and drop what no longer does."""
        room = budget // max(self._frame_bytes, 1)
        due = [each for each in dict.fromkeys(due) if each not in self._faults][:room]
        others = [each for each in self._held if each not in due]
        finished = [each for each in others if self._held[each].done()]
        spared = finished[max(len(finished) - (room - len(due)), 0) :]
        for source in set(others).difference(spared):
            self._held.pop(source).cancel()
        for source in (each for each in due if each not in self._held):
            self._workers = self._workers or Workers(1)
            self._held[source] = Future()
            self._workers.submit(self._read, source, self._held[source])

    def close(self) -> None:
        self.expect([], 0)
        if self._workers:
            self._workers.stop()
            self._workers = None

    def _read(self, source: Source, future: Future[StoredSplats | None]) -> None:
        def stop_if_dropped(_done: float) -> None:
            if self._held.get(source) is not future:
                raise CancelledError

        if not future.set_running_or_notify_cancel():
            return
        try:
            stored = finish(source.read(), stop_if_dropped)
            self._frame_bytes = max(self._frame_bytes, size_of(stored))
            future.set_result(stored)
        except OctantError as error:
            self._faults[source] = str(error)
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)


def size_of(stored: StoredSplats) -> int:
    return sum(values.nbytes for values in stored.attributes.values())
