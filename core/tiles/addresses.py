"""Parsing, checking and resolving addresses. Every file of a tileset has a URL, local ones too."""

import os
import re
from functools import lru_cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

from ..errors import OctantError
from ..reading import printable

_PORTS = {"http": 80, "https": 443}
_ASK = "ask its publisher for a tileset with relative or HTTP addresses"
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_PASSWORD_OR_QUERY = re.compile(r"(?<=:)[^/\\?]*(?=@)|(?<=\?).*", re.DOTALL)
# Unlike urlsplit it takes any text, so a mistyped address can be named, and kept from its secrets.
_PARTS = re.compile(
    r"(?:(?P<scheme>[^:/?#]+)://(?:(?P<login>[^/?#]*)@)?(?P<place>[^/?#]*))?"
    r"(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?"
    r".*",
    re.DOTALL,
)


def of_source(source: str) -> str:
    """The address for what a user types: a URL, a tileset file, or its folder."""
    if _SCHEME.match(source) or source.startswith("file:"):
        return source
    if "\0" not in source:
        # Unlike pathlib's, these take an unknown ~user, a loop of links and too long a name.
        path = Path(os.path.realpath(os.path.expanduser(source)))  # noqa: PTH111
        if os.path.exists(path) or not _PASSWORD_OR_QUERY.search(source):  # noqa: PTH110
            return (_index_in(path) if os.path.isdir(path) else path).as_uri()  # noqa: PTH112
    return f"//{without_secrets(source)}"  # a URL with no scheme, which fetching refuses


def _index_in(folder: Path) -> Path:
    usual, streamed_sog = folder / "tileset.json", folder / "lod-meta.json"
    return next(filter(os.path.exists, (usual, streamed_sog)), usual)


def without_secrets(mistyped: str) -> str:
    """Drop a password and a query, but not their marks, so that it never passes for a path."""
    return _PASSWORD_OR_QUERY.sub("", mistyped)


def parts_of(address: str) -> dict[str, str]:
    """An address's scheme, login, place, path and query, however mistyped it is."""
    found = _PARTS.match(address)
    assert found
    return found.groupdict("")


def is_valid(address: str) -> bool:
    """Whether it names a file, or a host and a port. Only then may urlsplit be given it."""
    try:
        parts = urlsplit(address)
        host, _ = parts.hostname or "", parts.port
        address.encode()
    except ValueError:
        return False
    if parts.scheme == "file":
        return "\0" not in unquote(address)
    return is_remote(address) and bool(host) and host.isprintable() and " " not in host


def check(address: str) -> None:
    if not is_valid(address):
        raise OctantError(
            f"{name_of(address)} has an address that is not valid; "
            "give a file's path, or write it as https://host:port/path."
        )


def as_typed(address: str) -> str:
    return address if is_remote(address) else str(local_path(address))


def local_path(address: str) -> Path:
    parts = urlsplit(address)
    return Path(url2pathname(f"//{parts.netloc}" * bool(parts.netloc) + parts.path))


def is_remote(address: str) -> bool:
    return address.partition("://")[0].lower() in _PORTS


def site(address: str) -> tuple[str, str, int] | None:
    """The scheme, host and port, which agree for two addresses on the same host."""
    parts = urlsplit(address)
    if parts.scheme not in _PORTS:
        return None
    return parts.scheme, parts.hostname or "", parts.port or _PORTS[parts.scheme]


def may_learn(address: str, other: str) -> bool:
    """Whether it may be sent the secrets of `other`: on the same site, or its host over https."""
    here, there = site(address), site(other)
    if not (here and there):
        return False
    return here == there or (here[0], there[0], here[1]) == ("https", "http", there[1])


@lru_cache(maxsize=256)
def name_of(address: str) -> str:
    """A file's name for messages, without its query, which may hold a key."""
    if address.startswith("data:"):
        return "Embedded content"
    parts = parts_of(address)
    path = PurePosixPath(unquote(parts["path"]).partition("?")[0].lstrip("/"))
    numbered = path.stem.isdigit()  # implicit tiles differ by their folders
    name = "/".join(path.parts[-3 if numbered else -1 :]) or parts["place"].partition(":")[0]
    return printable(name).strip() or "The tileset"


def resolve(base: str, uri: str) -> str:
    """The address of a file that `base` names. Its query carries over, on its own host."""
    if uri.startswith("data:"):
        return uri
    try:
        address = urljoin(base, uri.replace("\\", "/"))
    except ValueError:
        address = ""
    if not is_valid(address):
        raise OctantError(
            f"{name_of(base)} names {name_of(uri)} by an address that is not valid; {_ASK}."
        )
    if is_remote(address):
        return _inheriting(address, base)
    if is_remote(base) or urlsplit(address).netloc != urlsplit(base).netloc:
        raise OctantError(
            f"{name_of(base)} names {name_of(address)} in a place that it may not read from; "
            f"{_ASK}."
        )
    return address


def redirected(address: str, location: str) -> str:
    """Where a redirect leads, or "" if not to a server. The query carries over as in `resolve`."""
    try:
        target = urljoin(address, location)
    except ValueError:
        return ""
    return _inheriting(target, address) if is_valid(target) and is_remote(target) else ""


def _inheriting(address: str, base: str) -> str:
    return with_query(address, urlsplit(base).query) if may_learn(address, base) else address


def with_query(address: str, query: str) -> str:
    """Add the parameters that an address lacks, as written, since a server may have signed them."""
    parts = urlsplit(address)
    pairs = [*filter(None, parts.query.split("&")), *_without(query, parts.query)]
    return parts._replace(query="&".join(pairs)).geturl()


def without_pairs(address: str, query: str) -> str:
    """Drop the parameters that have the same name and value in `query`."""
    parts, going = urlsplit(address), query.split("&")
    kept = [pair for pair in parts.query.split("&") if pair not in going]
    return parts._replace(query="&".join(kept)).geturl()


def parameter(address: str, name: str) -> str:
    """The value of one parameter of the query, as it is written."""
    pairs = (pair.partition("=") for pair in parts_of(address)["query"].split("&"))
    return next((value for key, _, value in pairs if key == name), "")


def _without(query: str, other: str) -> list[str]:
    taken = {pair.partition("=")[0] for pair in other.split("&")}
    return [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in taken]
