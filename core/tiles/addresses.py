"""Every file of a tileset has a URL, local ones too."""

from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

from ..errors import OctantError

_PORTS = {"http": 80, "https": 443}


def of_source(source: str) -> str:
    """From what a user types: an address, a tileset file, or its folder."""
    if is_remote(source) or source.startswith("file:"):
        return source
    path = Path(source).expanduser().resolve()
    return (path / "tileset.json" if path.is_dir() else path).as_uri()


def as_typed(address: str) -> str:
    return address if is_remote(address) else str(local_path(address))


def local_path(address: str) -> Path:
    parts = urlsplit(address)
    return Path(url2pathname(f"//{parts.netloc}" * bool(parts.netloc) + parts.path))


def is_remote(address: str) -> bool:
    return address.partition("://")[0].lower() in _PORTS


def site(address: str) -> tuple[str, str, int] | None:
    """Two addresses are on the same host when these agree."""
    parts = urlsplit(address)
    if parts.scheme not in _PORTS:
        return None
    return parts.scheme, parts.hostname or "", parts.port or _PORTS[parts.scheme]


def name_of(address: str) -> str:
    """For messages. A query may hold a key, so it is left out."""
    if address.startswith("data:"):
        return "Embedded content"
    parts = urlsplit(address)
    path = PurePosixPath(unquote(parts.path).lstrip("/"))
    numbered = path.stem.isdigit()  # implicit tiles differ by their folders
    return "/".join(path.parts[-3 if numbered else -1 :]) or parts.hostname or "The tileset"


def resolve(base: str, uri: str) -> str:
    """The query of `base` carries over, on its own host."""
    if uri.startswith("data:"):
        return uri
    address = urljoin(base, uri.replace("\\", "/"))
    if is_remote(address):
        return with_query(address, urlsplit(base).query) if site(address) == site(base) else address
    parts = urlsplit(address)
    if is_remote(base) or parts.scheme != "file" or parts.netloc != urlsplit(base).netloc:
        raise OctantError(
            f"{name_of(base)} names {name_of(address)} in a place that it may not read from; "
            "ask its publisher for a tileset with relative or HTTP addresses."
        )
    return address


def with_query(address: str, query: str) -> str:
    """Parameters stay as they were written, since a server may have signed them."""
    parts = urlsplit(address)
    pairs = [*filter(None, parts.query.split("&")), *_without(query, parts.query)]
    return parts._replace(query="&".join(pairs)).geturl()


def without_query(address: str, query: str) -> str:
    parts = urlsplit(address)
    return parts._replace(query="&".join(_without(parts.query, query))).geturl()


def _without(query: str, other: str) -> list[str]:
    taken = {pair.partition("=")[0] for pair in other.split("&")}
    return [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in taken]
