"""Answers kept on disk, for as long as their HTTP headers allow.

requests-cache decides what may be kept and reused. Its own session is not used, as that reads a
whole body with no limit and no way to cancel, and stores each request with its key.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import diskcache
import requests
from requests.structures import CaseInsensitiveDict

from ..errors import OctantError

DEFAULT_SECONDS = 24 * 3600  # for an answer that does not say
_LASTING = {200, 204, 301, 308}
_KEPT_HEADERS = ("Cache-Control", "Expires", "ETag", "Last-Modified", "Location")


@dataclass(frozen=True)
class Answer:
    response: requests.Response  # its body has been read
    data: bytes


Send = Callable[[dict[str, str]], Answer]  # is given the headers of a conditional request


class HttpCache:
    def __init__(self, folder: Path, size: int) -> None:
        self._folder = folder
        with self._guarded():
            self._disk = diskcache.Cache(
                folder, size_limit=size, eviction_policy="least-recently-used"
            )

    def get(self, slot: bytes, send: Send, online: bool, fresh: bool) -> Answer:
        """The kept answer if it may be used, and otherwise the server's."""
        # They take long to import, and the cache is off by default.
        from requests_cache.models.response import CachedResponse
        from requests_cache.policy.actions import CacheActions
        from requests_cache.policy.settings import CacheSettings

        # With no connection a stale answer will do, unless its headers forbid that.
        settings = CacheSettings(
            cache_control=True,
            allowable_codes=(*_LASTING, 302, 303, 307),
            only_if_cached=not online,
            stale_if_error=not online,
        )
        actions = CacheActions.from_request("", _blank_request(), settings)
        kept, before = None if fresh else self._read(slot), None
        if kept:
            (status, headers, expiry), data = kept
            before = CachedResponse(
                status_code=status,
                headers=CaseInsensitiveDict(headers),
                expires=None if expiry is None else datetime.fromtimestamp(expiry, UTC),
            )
        actions.update_from_cached_response(before)
        asks = actions.send_request or actions.resend_request or actions.resend_async
        if before is not None and not (asks or actions.error_504):
            return Answer(before, data)

        conditions = actions.update_request(_blank_request()).headers
        answer = send({name: str(value) for name, value in conditions.items()})
        unchanged = before is not None and answer.response.status_code == 304
        status = status if unchanged else answer.response.status_code
        # A passing redirect is kept only to be followed offline.
        actions.expire_after = DEFAULT_SECONDS if status in _LASTING else 1e-3
        actions.update_from_response(answer.response, before)
        if unchanged and before is not None:
            before = actions.update_revalidated_response(answer.response, before)
            answer = replace(answer, response=before, data=data)
        if "*" in answer.response.headers.get("Vary", ""):  # all else is in the slot
            actions.skip_write = True
        if not actions.skip_write:
            self._write(slot, answer, actions.expires)
        elif status < 400:
            with self._guarded():
                self._disk.delete(slot)
        return answer

    def close(self) -> None:
        self._disk.close()

    def _read(self, slot: bytes) -> tuple[tuple[int, dict[str, str], float | None], bytes] | None:
        with self._guarded():
            kept = self._disk.get(slot)
        head, _, data = (kept or b"").partition(b"\n")
        try:
            status, headers, expiry = json.loads(head)
        except ValueError:
            return None
        return (status, headers, expiry), data

    def _write(self, slot: bytes, answer: Answer, expires: datetime | None) -> None:
        given = answer.response.headers
        headers = {name: given[name] for name in _KEPT_HEADERS if name in given}
        expiry = expires and min(max(expires.timestamp(), 0), 2**32)
        head = json.dumps([answer.response.status_code, headers, expiry])
        with self._guarded():
            self._disk.set(slot, head.encode() + b"\n" + answer.data)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, diskcache.Timeout):
            raise OctantError(
                f"The tile cache in {self._folder} is damaged or cannot be written; "
                "delete that folder, or set its size to 0 in Octant's preferences."
            ) from None


def _blank_request() -> requests.PreparedRequest:
    """The library logs a request's address, so it is given one that has none."""
    request = requests.PreparedRequest()
    request.method, request.url, request.headers = "GET", "", CaseInsensitiveDict()
    return request
