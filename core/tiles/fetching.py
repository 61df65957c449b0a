"""The bytes at an address. No message here quotes a library's, which would show the query."""

import gzip
import hashlib
import io
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import requests
import tenacity
import urllib3

from .. import errors
from ..errors import OctantError
from ..reading import decompressing, embedded_bytes, reading
from . import addresses
from .http_cache import Answer, HttpCache
from .tile import File

LARGEST_FILE = 256 << 20  # bytes, also once unzipped
_MOST_REDIRECTS = 20
_CHUNK = 1 << 18
_TRANSIENT = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,  # also any body that is cut off
)


@dataclass(frozen=True)
class Key:
    """What one host is sent with every request."""

    host: str  # as scheme://name:port
    query: str = field(default="", repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def hide(self) -> None:
        """Keep it out of this process's log."""
        errors.secrets.update(pair.partition("=")[2] for pair in self.query.split("&"))
        errors.secrets.update(value.rpartition(" ")[2] for _, value in self.headers)


@dataclass(frozen=True)
class Network:
    online: bool = False
    keys: tuple[Key, ...] = ()
    cache_folder: Path | None = None
    cache_bytes: int = 0
    timeout: float = 20.0  # seconds of silence
    attempts: int = 5
    first_wait: float = 0.5
    longest_wait: float = 8.0
    longest_pause: float = 300.0  # a server that asks for more fails its files until then


class Refused(OctantError):
    """A server's last word on a file."""

    status = 0


class _Unavailable(OctantError):
    """A failure that the next attempt may not meet."""


class _Session(requests.Session):
    def resolve_redirects(self, *_: Any, **__: Any) -> Any:
        """Leave redirects to the fetcher, which chooses the keys for each host on the way."""
        return iter(())


class Fetcher:
    def __init__(self, network: Network) -> None:
        self._network, self._session = network, _Session()
        self._paused_until: dict[object, float] = {}  # by site
        for key in network.keys:
            key.hide()
        folder = network.cache_folder
        self._cache = HttpCache(folder, network.cache_bytes) if folder else None

    def get(
        self,
        address: str,
        cancelled: Event,
        fresh: bool = False,
        keys: tuple[Key, ...] | None = None,
        cached: bool = True,
    ) -> File:
        """`keys` replace the network's. A `fresh` file may enter the cache, but is fetched."""
        name = addresses.name_of(address)
        with reading(name):
            if address.startswith("data:"):
                file = File(address, embedded_bytes(address))
            else:
                addresses.check(address)
                keys = self._network.keys if keys is None else keys
                if addresses.is_remote(address):
                    file = self._remote(address, cancelled, fresh, keys, cached)
                else:
                    file = _local(address)
            if not file.data.startswith(b"\x1f\x8b"):
                return file
            unzipping = gzip.GzipFile(fileobj=io.BytesIO(file.data))
            with decompressing():
                return File(file.address, _joined(iter(lambda: unzipping.read(_CHUNK), b""), name))

    def close(self) -> None:
        self._session.close()
        if self._cache:
            self._cache.close()

    def _remote(
        self, address: str, cancelled: Event, fresh: bool, keys: tuple[Key, ...], cached: bool
    ) -> File:
        name, host = addresses.name_of(address), urlsplit(address).hostname
        for _ in range(_MOST_REDIRECTS):
            own = _keys_for(address, keys)
            send = partial(self._persistently, address, name, own, cancelled)
            if self._cache and cached:
                answer = self._cache.get(self._slot(address), send, self._network.online, fresh)
            else:
                answer = send({})
            if not answer.response.is_redirect:
                _check_status(answer.response.status_code, name, urlsplit(address).hostname)
                return File(address, answer.data)
            if not (address := addresses.redirected(address, _location(answer.response))):
                break
            for key in _keys_for(address, keys):  # an echo of it would outlive its renewal
                address = addresses.without_pairs(address, key.query)
        raise _not_valid(name, host)

    def _slot(self, address: str) -> bytes:
        """One user's place for a file in the cache. A key that a service lends is left out."""
        secrets = [(key.query, key.headers) for key in _keys_for(address, self._network.keys)]
        return hashlib.sha256(repr(("answer", address, secrets)).encode()).digest()

    def _persistently(
        self, address: str, name: str, keys: list[Key], cancelled: Event, conditions: dict[str, str]
    ) -> Answer:
        network, headers = self._network, dict(conditions)
        if not network.online:
            raise OctantError(
                f"{name} is online, and Blender is not; "
                "tick Allow Online Access in Preferences > System."
            )
        for key in keys:  # the first has the last word
            address, headers = addresses.with_query(address, key.query), dict(key.headers) | headers
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Unavailable),
            stop=tenacity.stop_after_attempt(network.attempts),
            wait=tenacity.wait_exponential(network.first_wait, max=network.longest_wait),
            sleep=tenacity.sleep_using_event(cancelled),
            reraise=True,
        )(self._download, address, name, headers, cancelled)

    def _download(
        self, address: str, name: str, headers: dict[str, str], cancelled: Event
    ) -> Answer:
        host = urlsplit(address).hostname
        self._wait_for_host(address, name, cancelled)
        try:
            with self._request(address, headers) as response:
                if (status := response.status_code) in {408, 429} or status >= 500:
                    self._note_pause(address, response.headers.get("Retry-After", ""))
                    raise _Unavailable(f"{name} got error {status} from {host}; retry later.")
                if status >= 300:
                    return Answer(response, b"")
                _check_size(response.raw.length_remaining or 0, name)
                response.raw.enforce_content_length = True  # urllib3 1 lets a short body pass
                return Answer(response, _joined(response.iter_content(_CHUNK), name, cancelled))
        except requests.exceptions.SSLError:
            raise OctantError(
                f"{name} is on {host}, whose certificate is not trusted; check the address."
            ) from None
        except _TRANSIENT:
            raise _Unavailable(
                f"{name} did not arrive from {host}; check the connection, and retry."
            ) from None
        except requests.RequestException:
            raise _not_valid(name, host) from None

    def _request(self, address: str, headers: dict[str, str]) -> requests.Response:
        timeout = self._network.timeout
        try:
            return self._session.get(
                address, headers=headers, timeout=timeout, stream=True, allow_redirects=False
            )
        except ValueError:  # requests passes on what urllib says of a header
            raise requests.exceptions.InvalidURL from None

    def _note_pause(self, address: str, retry_after: str) -> None:
        """Retry-After holds for every file of its host, or seven other threads would ignore it."""
        try:
            until = time.monotonic() + urllib3.Retry().parse_retry_after(retry_after)
        except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
            return
        site = addresses.site(address)
        self._paused_until[site] = max(until, self._paused_until.get(site, until))

    def _wait_for_host(self, address: str, name: str, cancelled: Event) -> None:
        while True:
            _check_cancelled(cancelled, name)
            left = self._paused_until.get(addresses.site(address), -math.inf) - time.monotonic()
            if left <= 0:
                return
            if left > self._network.longest_pause:
                raise OctantError(
                    f"{name} is on {urlsplit(address).hostname}, which asks for a pause of "
                    f"{math.ceil(left / 60):,} minutes; retry after that."
                )
            cancelled.wait(left)


def _keys_for(address: str, keys: Iterable[Key]) -> list[Key]:
    return [key for key in keys if addresses.may_learn(address, key.host)]


def _location(response: requests.Response) -> str:
    return response.headers["Location"].encode("latin1").decode(errors="replace")


def _not_valid(name: str, host: str | None) -> OctantError:
    return OctantError(
        f"{name} cannot be fetched from {host}, as its address, its key or the server's "
        "answer is not valid; check the first two, or tell its publisher."
    )


def _local(address: str) -> File:
    path, name = addresses.local_path(address), addresses.name_of(address)
    if not path.is_file():
        raise OctantError(f"{name} does not exist; check its path, or copy the whole tileset.")
    _check_size(path.stat().st_size, name)
    return File(address, path.read_bytes())


def _check_status(status: int, name: str, host: str | None) -> None:
    if status >= 300:
        advice = "check the address, or tell its publisher"
        if status in {401, 403}:
            advice = "give that host's key in Octant's preferences"
        refusal = Refused(f"{name} got error {status} from {host}; {advice}.")
        refusal.status = status
        raise refusal


def _check_size(size: int, name: str) -> None:
    if size > LARGEST_FILE:
        raise OctantError(f"{name} is over {LARGEST_FILE >> 20} MB; tile it into smaller files.")


def _check_cancelled(cancelled: Event | None, name: str) -> None:
    if cancelled and cancelled.is_set():
        raise OctantError(f"{name} was cancelled; retry it.")


def _joined(chunks: Iterable[bytes], name: str, cancelled: Event | None = None) -> bytes:
    whole = io.BytesIO()
    for chunk in chunks:
        _check_cancelled(cancelled, name)
        _check_size(whole.tell() + len(chunk), name)
        whole.write(chunk)
    return whole.getvalue()
