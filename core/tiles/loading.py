"""From a tile to what the store commits, in two steps off the main thread."""

from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Event

import numpy as np

from ..arrays import Floats
from ..errors import OctantError
from ..reading import reading
from . import addresses, tileset
from .access import Access, Outdated
from .content import containers, gltf, points, sog_stretches
from .content.containers import Content, Linked
from .content.tables import Table
from .fetching import Network, Refused
from .scheduler import Decoded, Limits
from .services import Terms
from .tile import File, Tile
from .workers import Workers

_DECODERS = 2  # more would only take the interpreter from the main thread
_PARSED_BYTES = 8  # for each byte of JSON
_RECENT_FILES, _RECENT_BYTES = 16, 4 << 20


@dataclass
class _Fetched:
    contents: list[Content] = field(default_factory=list)
    children: list[Tile] = field(default_factory=list)
    link_bytes: int = 0


class TileLoader:
    def __init__(self, network: Network) -> None:
        self.to_local: Floats = np.eye(4)
        self.distrusted: set[Tile] = set()  # their next fetch passes the caches by
        self.is_outdated = False  # its service has renamed the files, so it must be opened again
        self._cancelled = Event()
        self._access = Access(network, self._cancelled)
        self._fetchers, self._decoders = Workers(Limits.fetches), Workers(_DECODERS)
        self._recent: deque[tuple[str, File]] = deque(maxlen=_RECENT_FILES)

    @property
    def terms(self) -> Terms:
        """What the publisher asks, once the tileset is open."""
        return self._access.terms

    def open(self, address: str, fresh: bool = False) -> Future[Tile]:
        return self._fetchers.submit(self._open, address, fresh)

    def fetch(self, tile: Tile, cancelled: Event) -> Future[_Fetched]:
        fresh = tile in self.distrusted
        self.distrusted.discard(tile)
        return self._fetchers.submit(self._fetch, tile, cancelled, fresh)

    def decode(self, tile: Tile, fetched: _Fetched) -> Future[Decoded]:
        return self._decoders.submit(self._decode, tile, fetched)

    def close(self) -> None:
        self._cancelled.set()
        self._fetchers.stop()
        self._decoders.stop()
        self._access.close()

    def _open(self, address: str, fresh: bool) -> Tile:
        file = self._access.open(address, fresh)
        with reading(file.name):
            if not (about := containers.as_tileset(file)):
                raise OctantError(
                    f"{file.name} is not a 3D Tiles tileset, which is plain JSON with a root tile; "
                    "give the tileset.json as it was exported."
                )
            return tileset.root_of(file, about)

    def _get(self, address: str, cancelled: Event, fresh: bool) -> File:
        try:
            return self._access.get(address, cancelled, fresh)
        except Outdated:
            self.is_outdated = True
            raise

    def _fetch(self, tile: Tile, cancelled: Event, fresh: bool) -> _Fetched:
        fetched, outages = _Fetched(), list[OctantError]()

        def beside(address: str) -> File:
            try:
                return self._shared_file(cancelled, fresh, address)
            except OctantError as error:
                if addresses.is_remote(address) and not isinstance(error, Refused):
                    outages.append(error)
                raise

        for uri in tile.uris:
            address = addresses.resolve(tile.document.address, uri)
            file = self._get(address, cancelled, fresh)
            with reading(file.name):
                if tile.read_subtree:
                    fetched.children = tile.read_subtree(tile, file, beside)
                    fetched.link_bytes += len(file.data)
                else:
                    base = tile.document.address if address.startswith("data:") else file.address
                    fetched.contents += containers.unpack(file, base, beside)
        if outages:  # a tile does without a texture that is absent, but not one that may yet come
            raise outages[0]
        return fetched

    def _shared_file(self, cancelled: Event, fresh: bool, address: str) -> File:
        """Fetch a file that a tile names, keeping a few: neighbours often share a texture."""
        if not fresh and (known := dict(self._recent.copy()).get(address)):
            return known
        file = self._get(address, cancelled, fresh)
        if len(file.data) < _RECENT_BYTES and addresses.is_remote(address):
            self._recent.append((address, file))
        return file

    def _decode(self, tile: Tile, fetched: _Fetched) -> Decoded:
        decoded, own_bytes = Decoded(children=fetched.children), fetched.link_bytes
        credits = {tile.document.copyright}
        for content in fetched.contents:
            with reading(content.name):
                if isinstance(content, Linked):
                    decoded.children.append(tileset.root_of(content.file, content.about, tile))
                    own_bytes += _PARSED_BYTES * len(content.file.data)
                elif isinstance(content, Table):
                    decoded.parts += points.parts(content, self.to_local @ tile.transform)
                elif isinstance(content, sog_stretches.Stretches):
                    decoded.parts += sog_stretches.parts(content, self.to_local @ tile.transform)
                else:
                    decoded.parts += gltf.parts(content, tile, self.to_local)
                    credits.add(tileset.credit_of(content.buffers.document["asset"]))
                    for flaw in content.textures.flaws:
                        with tile.document.bugs.logged(content.name):
                            raise OctantError(flaw)
        pictures = {each.key: each.bytes for part in decoded.parts for each in part.pictures}
        decoded.costs = {tile: own_bytes + sum(part.bytes for part in decoded.parts), **pictures}
        # Publishers join the names of their sources with semicolons.
        decoded.credits = frozenset(n.strip() for line in credits for n in line.split(";")) - {""}
        return decoded
