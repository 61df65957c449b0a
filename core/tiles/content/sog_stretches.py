"""The content of a streamed SOG's tile: stretches of SOG files, which many tiles share."""

import posixpath
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import quote

from ...arrays import Floats
from ...errors import OctantError
from ...reading import printable, reading
from ...schema import check, numbers, text, whole
from ...splats.formats import sog
from ...splats.formats.folders import Folder
from ...splats.model import MAX_SH_DEGREE, Capture, Lazy, Splats
from ...splats.transforming import Transform
from .. import addresses
from ..streamed_sog import STRETCHES
from ..tile import Fetch
from .model import Part, check_count

_SCHEMA = {f"{STRETCHES}!": {"*": [numbers(2, whole)]}, "model": text}
_KEPT_BYTES = 256 << 20  # about ten files of the usual half a million splats


@dataclass
class Stretches:
    name: str
    units: list[tuple[sog.Unit, sog.Pixels]]
    antialiased: bool


@dataclass(frozen=True)
class _Served(Folder):
    """The files beside an address, as a folder."""

    base: str
    fetch: Fetch

    def locate(self, name: str) -> str:
        return addresses.resolve(self.base, name if "://" in name else quote(name, safe="/\\"))

    def read(self, name: str) -> bytes:
        address = self.locate(name)
        try:
            return self.fetch(address).data
        except OctantError as error:  # every folder has files of these names
            if folder := printable(posixpath.dirname(name).rpartition("/")[2]):
                raise OctantError(f"In {folder}, {error}") from None
            raise


@dataclass
class _Entry:
    pixels: sog.Pixels | None = None
    lock: Lock = field(default_factory=Lock)


class _Recent:
    """The files that were last used, decoded. Threads that want the same one wait for the first."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = Lock()

    def get(self, key: Hashable, decode: Callable[[], sog.Pixels]) -> sog.Pixels:
        with self._lock:
            entry = self._entries[key] = self._entries.pop(key, _Entry())
        with entry.lock:
            entry.pixels = entry.pixels or decode()
        with self._lock:
            sizes = {key: each.pixels.bytes for key, each in self._entries.items() if each.pixels}
            while sum(sizes.values()) > _KEPT_BYTES and len(sizes) > 1:
                del sizes[oldest := next(iter(sizes))], self._entries[oldest]
        return entry.pixels


_RECENT = _Recent()


def read(about: Any, base: str, fetch: Fetch) -> Stretches:
    """Fetch and decode the files that a content lists, unless that has just been done."""
    check(about, _SCHEMA)
    units, total = [], 0
    for name, listed in about[STRETCHES].items():
        shown = printable("/".join(name.partition("?")[0].split("/")[-2:]))
        folder = _Served(Path(addresses.name_of(base)), Path(), base, fetch)
        with reading(shown):
            unit = sog.Unit.named(folder, name, [range(at, at + count) for at, count in listed])
            total += sum(map(len, unit.wanted))
            check_count(max(total, unit.meta["count"]), shown)
            key = folder.locate(name), hash(repr(unit.meta))  # which a new export changes
            units.append((unit, _RECENT.get(key, unit.pixels)))
    model = about.get("model")
    antialiased = model == "antialiased" if model else any(u.is_antialiased for u, _ in units)
    return Stretches(addresses.name_of(base), units, antialiased)


def parts(content: Stretches, to_local: Floats) -> list[Part]:
    transform = Transform(to_local, doubles=True)
    degree = max((unit.sh_degree for unit, _ in content.units), default=0)

    def placed(decode: Lazy[Splats]) -> Splats:
        return transform(decode().with_sh_degree(min(degree, MAX_SH_DEGREE)))

    def blocks() -> Iterator[Lazy[Splats]]:
        for unit, pixels in content.units:
            yield from (partial(placed, decode) for decode in unit.blocks(pixels))

    count = sum(len(rows) for unit, _ in content.units for rows in unit.wanted)
    capture = Capture(Path(content.name), count, degree, "Z", blocks, content.antialiased)
    return [Part.of_splats(capture)]
