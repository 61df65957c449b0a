"""The tile services that Octant knows: their addresses, their terms and ion's assets.

A service is known by the path of its first file, so a proxy or a self-hosted ion is known too.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from html.parser import HTMLParser
from urllib.parse import quote

from ..errors import OctantError
from ..reading import Damaged, parse_json, printable, reading
from ..schema import check, text
from . import addresses
from .fetching import Key
from .tile import File

_GOOGLE_PATH = "/v1/3dtiles/root.json"
_ION_PATH = re.compile(r"/v1/assets/([0-9]+)/endpoint$")
_ENDPOINT = {
    **dict.fromkeys(("type", "externalType", "url", "accessToken"), text),
    "options": {"url": text},
    "attributions": [{"html": text}],
}


class Service(Enum):
    GOOGLE = "Google Photorealistic 3D Tiles"
    ION = "Cesium ion"


HOSTS = {Service.GOOGLE: "https://tile.googleapis.com", Service.ION: "https://api.cesium.com"}
PARAMETERS = {Service.GOOGLE: "key", Service.ION: "access_token"}  # that carry the user's secret
SECRET_NAMES = {Service.GOOGLE: "API key", Service.ION: "access token"}
VARIABLES = {Service.GOOGLE: "OCTANT_GOOGLE_KEY", Service.ION: "OCTANT_ION_TOKEN"}


@dataclass(frozen=True)
class Terms:
    """What a publisher asks of those who show its tiles."""

    credits: tuple[str, ...] = ()  # on the picture, before those of the tiles
    may_keep: bool = True  # whether tiles may be fetched ahead, cached on disk and frozen


@dataclass(frozen=True)
class Asset:
    """Where an ion asset is, and how to get at it for about an hour."""

    address: str = field(repr=False)
    key: Key
    credits: tuple[str, ...]


def of(address: str) -> Service | None:
    if not (addresses.is_remote(address) and addresses.is_valid(address)):
        return None
    path = addresses.parts_of(address)["path"]
    if path.endswith(_GOOGLE_PATH) or address.startswith(f"{HOSTS[Service.GOOGLE]}/"):
        return Service.GOOGLE
    return Service.ION if _ION_PATH.search(path) else None


def is_official(address: str) -> bool:
    """Whether it is on its service's own host, and so may be sent a key that names no host."""
    service = of(address)
    return bool(service and addresses.site(address) == addresses.site(HOSTS[service]))


def query_for(service: Service, secret: str) -> str:
    return f"{PARAMETERS[service]}={quote(secret.strip(), safe='')}"


def address_of(service: Service, asset_id: int = 0) -> str:
    if service is Service.GOOGLE:
        return HOSTS[service] + _GOOGLE_PATH
    if asset_id < 1:
        raise OctantError("No Cesium ion asset was named; give the ID that My Assets shows for it.")
    return f"{HOSTS[service]}/v1/assets/{asset_id}/endpoint"


def expanded(source: str) -> str:
    """The address for `google` or `ion:ID`. Anything else is left as it is."""
    if source == "google":
        return address_of(Service.GOOGLE)
    found = re.fullmatch(r"ion:([0-9]{1,18})", source)
    return address_of(Service.ION, int(found[1])) if found else source


def title(address: str) -> str:
    """What a service's tileset is called, or "" for any other."""
    if not (service := of(address)):
        return ""
    found = _ION_PATH.search(addresses.parts_of(address)["path"])
    return f"{service.value} asset {found[1]}" if found else service.value


def terms_of(address: str, credits: tuple[str, ...] = ()) -> Terms:
    """The terms that an address tells of, with those credits that ion has given for it."""
    service = of(address)
    brand = {Service.GOOGLE: ("Google Maps",), Service.ION: ("Cesium ion",), None: ()}[service]
    return Terms(tuple(dict.fromkeys(brand + credits)), service is not Service.GOOGLE)


def ranked(terms: Terms, of_tiles: Iterable[Iterable[str]]) -> list[str]:
    """A service's credits, then those of the tiles with the commonest first, as Google asks."""
    counts = Counter(name for names in of_tiles for name in names if name)
    return list(dict.fromkeys([*terms.credits, *sorted(counts, key=lambda n: (-counts[n], n))]))


def asset_in(endpoint: File, name: str) -> Asset:
    """Read the answer of ion's endpoint. An external asset has its own key, in its address."""
    with reading(name):
        check(about := parse_json(endpoint.data), _ENDPOINT)
        external = about.get("externalType")
        if (kind := external or about.get("type", "3DTILES")) != "3DTILES":
            raise OctantError(
                f"{name} is {printable(kind)}, and not 3D Tiles; give the ID of a 3D Tiles asset."
            )
        address = (about.get("options", {}) if external else about).get("url", "")
        if not (addresses.is_remote(address) and addresses.is_valid(address)):
            raise Damaged("it names no address on a server")
    parts = addresses.parts_of(address)
    host = f"{parts['scheme']}://{parts['place']}"
    if external:
        address, key = host + parts["path"], Key(host, parts["query"])
    else:
        token = about.get("accessToken")
        key = Key(host, headers=(("Authorization", f"Bearer {token}"),) if token else ())
    credits = (_words(each.get("html", "")) for each in about.get("attributions", ()))
    return Asset(address, key, ("Cesium ion", *filter(None, credits)))


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.written: list[str] = []
        self.pictured: list[str] = []

    def handle_data(self, data: str) -> None:
        self.written.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "img":
            self.pictured.append(f" {dict(attrs).get('alt') or dict(attrs).get('title') or ''}")
        elif tag in {"br", "p", "div"}:
            self.written.append(" ")


def _words(html: str) -> str:
    """An attribution as plain text. One that is only a logo gives that picture's description."""
    parser = _Words()
    parser.feed(html.replace("<![", "<!"))  # older Pythons assert on an unknown marked section
    parser.close()
    words = "".join(parser.written).split() or "".join(parser.pictured).split()
    return " ".join(map(printable, words))
