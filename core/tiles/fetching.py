"""The bytes at an address. No message here quotes a library's, which would show the query."""

import gzip
import hashlib
import io
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

import diskcache
import requests
import tenacity

from .. import errors
from ..errors import OctantError
from ..reading import decompressing, embedded_bytes, reading
from . import addresses
from .tile import File

LARGEST_FILE = 256 << 20  # bytes, also once unzipped
CACHE_SECONDS = 24 * 3600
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


class _Unavailable(OctantError):
    """A failure that the next attempt may not meet."""


class _Session(requests.Session):
    def rebuild_auth(self, prepared: requests.PreparedRequest, response: requests.Response) -> None:
        """Drop our headers on a redirect to another host; requests drops only Authorization."""
        if addresses.site(prepared.url or "") != addresses.site(response.url):
            prepared.headers.clear()
            prepared.headers.update(requests.utils.default_headers())


class Fetcher:
    def __init__(self, network: Network) -> None:
        self._network, self._session = network, _Session()
        self._cache = None
        for key in network.keys:
            values = [pair.partition("=")[2] for pair in key.query.split("&")]
            values += [value.rpartition(" ")[2] for _, value in key.headers]
            errors.secrets.update(values)
        if network.cache_folder:
            with self._caching():
                self._cache = diskcache.Cache(
                    network.cache_folder,
                    size_limit=network.cache_bytes,
                    eviction_policy="least-recently-used",
                )

    def get(self, address: str, cancelled: Event, fresh: bool = False) -> File:
        name = addresses.name_of(address)
        with reading(name):
            if address.startswith("data:"):
                file = File(address, embedded_bytes(address))
            else:
                addresses.check(address)
                remote = addresses.is_remote(address)
                file = self._remote(address, cancelled, fresh) if remote else _local(address)
            if not file.data.startswith(b"\x1f\x8b"):
                return file
            unzipping = gzip.GzipFile(fileobj=io.BytesIO(file.data))
            with decompressing():
                return File(file.address, _joined(iter(lambda: unzipping.read(_CHUNK), b""), name))

    def close(self) -> None:
        self._session.close()
        if self._cache is not None:
            self._cache.close()

    @contextmanager
    def _caching(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, diskcache.Timeout):
            raise OctantError(
                f"The tile cache in {self._network.cache_folder} is damaged or cannot be written; "
                "delete that folder, or set its size to 0 in Octant's preferences."
            ) from None

    def _remote(self, address: str, cancelled: Event, fresh: bool) -> File:
        network, site = self._network, addresses.site(address)
        keys = [key for key in network.keys if addresses.site(key.host) == site]
        secrets = [(key.query, key.headers) for key in keys]
        slot = hashlib.sha256(repr((address, secrets)).encode()).digest()
        with self._caching():
            kept = self._cache is not None and not fresh and self._cache.get(slot)
        if kept:
            final, _, data = kept.partition(b"\n")
            return File(final.decode(), data)
        if not network.online:
            raise OctantError(
                f"{addresses.name_of(address)} is online, and Blender is not; "
                "tick Allow Online Access in Preferences > System."
            )
        file = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Unavailable),
            stop=tenacity.stop_after_attempt(network.attempts),
            wait=tenacity.wait_exponential(network.first_wait, max=network.longest_wait),
            sleep=tenacity.sleep_using_event(cancelled),
            reraise=True,
        )(self._download, address, keys, cancelled)
        if self._cache is not None:
            with self._caching():
                self._cache.set(slot, file.address.encode() + b"\n" + file.data, CACHE_SECONDS)
        return file

    def _download(self, address: str, keys: list[Key], cancelled: Event) -> File:
        name, host = addresses.name_of(address), urlsplit(address).hostname
        query = "&".join(key.query for key in keys if key.query)
        headers = dict(header for key in keys for header in key.headers)
        _check_cancelled(cancelled, name)
        try:
            with self._request(addresses.with_query(address, query), headers) as response:
                _check_status(response.status_code, name, host)
                _check_size(response.raw.length_remaining or 0, name)
                response.raw.enforce_content_length = True  # urllib3 1 lets a short body pass
                data = _joined(response.iter_content(_CHUNK), name, cancelled)
        except requests.exceptions.SSLError:
            raise OctantError(
                f"{name} is on {host}, whose certificate is not trusted; check the address."
            ) from None
        except _TRANSIENT:
            raise _Unavailable(
                f"{name} did not arrive from {host}; check the connection, and retry."
            ) from None
        except requests.RequestException:
            raise OctantError(
                f"{name} cannot be fetched from {host}, as its address, its key or the server's "
                "answer is not valid; check the first two, or tell its publisher."
            ) from None
        final = addresses.without_query(response.url, query) if response.history else address
        return File(final, data)

    def _request(self, address: str, headers: dict[str, str]) -> requests.Response:
        timeout = self._network.timeout
        try:
            return self._session.get(address, headers=headers, timeout=timeout, stream=True)
        except ValueError:  # requests passes on what urllib says of a header or a redirect
            raise requests.exceptions.InvalidURL from None


def _local(address: str) -> File:
    path, name = addresses.local_path(address), addresses.name_of(address)
    if not path.is_file():
        raise OctantError(f"{name} does not exist; check its path, or copy the whole tileset.")
    _check_size(path.stat().st_size, name)
    return File(address, path.read_bytes())


def _check_status(status: int, name: str, host: str | None) -> None:
    answer = f"{name} got error {status} from {host}"
    if status in {408, 429} or status >= 500:
        raise _Unavailable(f"{answer}; retry later.")
    if status in {401, 403}:
        raise OctantError(f"{answer}; give that host's key in Octant's preferences.")
    if status >= 300:
        raise OctantError(f"{answer}; check the address, or tell its publisher.")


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
